"""One recording, from file to files."""

import inspect
import os
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from .._arrays.inputs import Samples, as_options
from .._arrays.notes import ChannelWarning, Refusal
from .outputs import OutputExistsError, Outputs, source_paths
from .reading import AudioFiles, PathLike
from .segments import Segments
from .tags import digest_of_files, digest_of_text


@dataclass(frozen=True)
class Outcome:
    """What became of one input."""

    input: Path
    outputs: list[Path] = field(default_factory=list)
    """Loudest first. Empty after an error."""
    error: str | None = None
    skipped: bool = False
    """It was finished already, and `resume` was set."""
    notes: list[str] = field(default_factory=list)
    """What the user should know, such as a channel that was left out."""
    cause: BaseException | None = field(default=None, repr=False, compare=False)
    """The exception behind `error`."""


@dataclass(frozen=True)
class Task:
    """One recording's work, in a form that can be sent to another process."""

    inputs: list[Path]
    stem: Path
    images: bool
    overwrite: bool
    resume: bool
    options: dict[str, Any]

    def run(self, progress: bool = False, stop: threading.Event | None = None) -> Outcome:
        audio = AudioFiles(self.inputs)
        as_options(**self.options).check_format(audio.channels, audio.sample_rate)
        protect_inputs(self.stem, {identity(path) for path in self.inputs})
        digests = digest_of_files(self.inputs), self._command_digest()
        outputs = Outputs(self.stem, *digests, self.overwrite, self.resume)
        if finished := outputs.finished():
            return Outcome(self.inputs[0], finished, skipped=True)
        outputs.check_room(1)

        def read() -> Iterator[Samples]:
            for piece in audio.pieces():
                if stop and stop.is_set():
                    raise CancelledError
                yield piece

        segments = Segments(read, audio.sample_rate, self.options)
        with outputs.locked():
            if finished := outputs.finished():  # by the run that this one waited for
                return Outcome(self.inputs[0], finished, skipped=True)
            outputs.check_room(segments.sources)
            pieces = self._pieces(segments, audio.sample_rate, progress)
            written = outputs.write(
                pieces, segments.sources, audio.sample_rate, audio.time_reference
            )
        notes = [note.message for note in audio.notes + segments.notes]
        return Outcome(self.inputs[0], written, notes=notes)

    def _command_digest(self) -> str:
        """Of all that decides the outputs, apart from the input."""
        options = inspect.signature(as_options).bind(**self.options)
        options.apply_defaults()
        chosen = options.arguments | {"threads": None, "images": bool(self.images)}
        return digest_of_text(
            " ".join([version("mbica"), *(f"{k}={v}" for k, v in chosen.items())])
        )

    def _pieces(self, segments: Segments, rate: int, progress: bool) -> Iterator[Samples]:
        with progress_bar(progress, round(segments.samples / rate), "s") as bar:
            done = 0
            for images in segments.images():
                yield images if self.images else images[..., segments.first_channel, None]
                done += images.shape[1]
                bar.update(round(done / rate) - bar.n)


def separate_file(
    path: PathLike | Sequence[PathLike],
    out_dir: PathLike,
    *,
    images: bool = False,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool = True,
    **options: Any,
) -> list[Path]:
    """Separate an audio file of any length, in bounded memory, into float WAV files.

    Args:
        path: The recording, or a list with one file for each microphone.
        out_dir: Where NAME_source1.wav, NAME_source2.wav, ... go. It is made if it is missing.
        images: Write every microphone's channel, instead of the first usable one.
        overwrite: Replace outputs that exist.
        resume: Do nothing if the outputs are complete.
        progress: Show a progress bar, if standard error is a terminal.
        options: As for `separate`.

    Returns:
        The files, loudest source first. They appear whole or not at all.

    Raises:
        ValueError: The recording cannot be read or separated.
        OSError: A file is missing, exists already, or cannot be written.
    """
    inputs = [Path(path)] if isinstance(path, str | os.PathLike) else [Path(one) for one in path]
    if not inputs:
        raise ValueError("no file was given")
    outcome = Task(inputs, Path(out_dir) / inputs[0].stem, images, overwrite, resume, options).run(
        progress
    )
    for note in outcome.notes:
        warnings.warn(note, ChannelWarning, stacklevel=2)
    return outcome.outputs


def identity(path: Path) -> tuple[int, int]:
    """The same for every name and link that leads to one file."""
    status = path.stat()
    return status.st_dev, status.st_ino


def protect_inputs(stem: Path, inputs: set[tuple[int, int]]) -> None:
    for path in source_paths(stem):
        if path.exists() and identity(path) in inputs:
            raise ValueError(f"the output {path} is also an input; choose another output folder")


def progress_bar(wanted: bool, total: int, unit: str) -> Any:
    """Shown only on a terminal."""
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, disable=None if wanted else True, leave=False)


def describe(error: BaseException, option_names: Mapping[str, str] | None = None) -> str:
    """One line for people, who may know the options by other names."""
    names = option_names or {}
    if isinstance(error, Refusal):
        return error.spelt(names)
    if isinstance(error, OutputExistsError):
        return error.spelt(names.get("overwrite", "overwrite"))
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__
