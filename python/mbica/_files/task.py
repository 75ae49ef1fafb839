"""One recording, from file to files."""

import inspect
import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._arrays.inputs import as_options
from .._arrays.notes import ChannelWarning, Refusal
from .outputs import RESIDUAL, SOURCES, TURNS, OutputExistsError, Outputs, identity, protect_inputs
from .passes import Passes
from .reading import AudioFiles, PathLike
from .tags import digest_of_command, digest_of_files
from .writing import Writer


@dataclass(frozen=True)
class Outcome:
    """What became of one input."""

    input: Path
    outputs: list[Path] = field(default_factory=list)
    """The sources, in the order of `separate`. Empty after an error."""
    error: str | None = None
    skipped: bool = False
    """It was finished already, and `resume` was set."""
    notes: list[str] = field(default_factory=list)
    """What the user should know, such as a channel that was left out."""
    extras: list[Path] = field(default_factory=list)
    """The residual and the turns, where they were asked for."""
    microphones: list[str] = field(default_factory=list)
    """Where each source is taken from, in words. Empty if it was skipped."""
    left_out: float = 0.0
    """The share of the recording's energy that the sources' files lack."""
    cause: BaseException | None = field(default=None, repr=False, compare=False)
    """The exception behind `error`."""


@dataclass(frozen=True)
class Saving:
    """The options that concern files alone."""

    images: bool = False
    turns: bool = False
    residual: bool = False
    overwrite: bool = False
    resume: bool = False


@dataclass(frozen=True)
class Task:
    """One recording's work, in a form that can be sent to another process."""

    inputs: list[Path]
    stem: Path
    saving: Saving
    options: dict[str, Any]
    recording_name: str | None = None
    """In the RTTM file, if not the stem's."""

    def run(self, show_progress: bool = False, stop: threading.Event | None = None) -> Outcome:
        audio, options = AudioFiles(self.inputs), as_options(**self.options)
        protect_inputs(self.stem, {identity(path) for path in self.inputs})
        outputs, images = self._outputs(), self.saving.images
        with Passes(audio, options, [outputs]) as passes:
            if finished := passes.prepare(show_progress, stop):
                return self._outcome(finished[0], skipped=True)
            writer = Writer(
                outputs, audio, None if images else passes.session.first_channel, passes
            )
            summary = passes.separate(writer.add, self.options.get("backend", "cpp"), images)
            misplaced = 0 if images else passes.session.misplaced_energy
            return self._outcome(
                writer.finish(summary),
                notes=passes.notes(summary),
                microphones=[audio.name_of(channel) for channel in summary.microphones],
                left_out=(writer.residual_energy + misplaced) / passes.energy,
            )

    def _outputs(self) -> Outputs:
        options = inspect.signature(as_options).bind(**self.options)
        options.apply_defaults()
        extras = (RESIDUAL,) * bool(self.saving.residual) + (TURNS,) * bool(self.saving.turns)
        command = options.arguments | {
            "threads": None,
            "images": bool(self.saving.images),
            "extras": extras,
        }
        command["channels"] = sorted(map(int, as_options(**self.options).channels))
        digests = digest_of_files(self.inputs), digest_of_command(command)
        name = self.recording_name or self.stem.name
        return Outputs(self.stem, extras, *digests, self.saving.overwrite, self.saving.resume, name)

    def _outcome(self, paths: Mapping[str, Path], **fields: Any) -> Outcome:
        sources = [path for part, path in paths.items() if part in SOURCES]
        extras = [path for part, path in paths.items() if part not in SOURCES]
        return Outcome(self.inputs[0], sources, extras=extras, **fields)


def separate_file(
    path: PathLike | Sequence[PathLike],
    out_dir: PathLike,
    *,
    images: bool = False,
    turns: bool = False,
    residual: bool = False,
    overwrite: bool = False,
    resume: bool = False,
    progress: bool = True,
    **options: Any,
) -> list[Path]:
    """Separate an audio file of any length, in bounded memory, into float WAV files.

    Args:
        path: The recording, or a list of files from separate microphones or recorders.
        out_dir: Where NAME_source1.wav, NAME_source2.wav, ... go. It is made if it is missing.
        images: Write every microphone's channel, instead of the source's own.
        turns: Also write who speaks when, to NAME.rttm.
        residual: Also write what was left out, to NAME_residual.wav.
        overwrite: Replace outputs that exist.
        resume: Do nothing if the outputs are complete.
        progress: Show a progress bar, if standard error is a terminal.
        options: As for `separate`.

    Returns:
        The sources' files, in the order of `separate`. All outputs appear together or not at all.

    Raises:
        ValueError: The recording cannot be read or separated.
        OSError: A file is missing, exists already, or cannot be written.
    """
    inputs = [Path(path)] if isinstance(path, str | os.PathLike) else [Path(one) for one in path]
    if not inputs:
        raise ValueError("no file was given")
    saving = Saving(images, turns, residual, overwrite, resume)
    outcome = Task(inputs, Path(out_dir) / inputs[0].stem, saving, options).run(progress)
    for note in outcome.notes:
        warnings.warn(note, ChannelWarning, stacklevel=2)
    return outcome.outputs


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
