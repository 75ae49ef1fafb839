"""One recording, from file to files."""

import inspect
import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._arrays.inputs import add_knowledge, as_options
from .._arrays.notes import ChannelWarning, Refusal
from .._arrays.talkers import Talkers
from .outputs import (
    RESIDUAL,
    SEPARATED,
    SOURCES,
    TURNS,
    OutputExistsError,
    Outputs,
    identity,
    output_paths,
    protect_inputs,
)
from .passes import Passes
from .progress import check_stop
from .reading import AudioFiles, PathLike
from .rttm import Guide, read_guide
from .tags import digest_of_command, digest_of_files
from .team import Team, holding_team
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
    speakers: list[str] = field(default_factory=list)
    """Each source's name in the guide, if there is one."""


@dataclass(frozen=True)
class Saving:
    """The options that concern files alone."""

    images: bool = False
    turns: bool = False
    residual: bool = False
    overwrite: bool = False
    resume: bool = False


@dataclass(frozen=True)
class Knowledge:
    """The files that say who is who."""

    guide: Path | None
    talkers: Path | None

    @classmethod
    def of(
        cls, guide: PathLike | None, talkers: PathLike | None, options: Mapping[str, Any]
    ) -> "Knowledge":
        """The core refuses the same, but only once the file of talkers exists."""
        if guide and talkers:
            raise Refusal("option", "{guide} and {talkers} both number the sources; give one")
        if (guide or talkers) and options.get("method", "auto") != "auto":
            raise Refusal("option", "{guide} and {talkers} need the method auto")
        return cls(*(None if path is None else Path(path) for path in (guide, talkers)))


@dataclass(frozen=True)
class Task:
    """One recording's work, in a form that can be sent to another process."""

    inputs: list[Path]
    stem: Path
    saving: Saving
    options: dict[str, Any]
    knowledge: Knowledge
    recording_name: str | None = None
    """In RTTM files, if not the stem's."""
    in_batch: bool = False
    """If so, a guide must name the recording even if it holds no other."""

    def run(self, show_progress: bool = False, stop: threading.Event | None = None) -> Outcome:
        path = self.knowledge.talkers
        with holding_team(path, lambda: check_stop(stop)) if path else nullcontext() as team:
            return self._run(team, show_progress, stop)

    def _run(self, team: Team | None, show_progress: bool, stop: threading.Event | None) -> Outcome:
        audio, options = AudioFiles(self.inputs), as_options(**self.options)
        rttm = self.knowledge.guide
        guide = read_guide(rttm, self._name, self.in_batch) if rttm else None
        add_knowledge(options, guide.turns if guide else None, team.talkers if team else None)
        speakers, images = guide.speakers if guide else [], self.saving.images
        self._protect_inputs()
        input_digest = digest_of_files(self.inputs)
        earlier = team.earlier_digests.get(input_digest) if team else None
        if earlier and (kept := self._outputs(input_digest, guide, earlier).finished()):
            return self._outcome(kept, skipped=True)

        outputs = self._outputs(input_digest, guide, team.digest if team else None)
        # Outputs alone are not enough: a kill may have come before the talkers were written.
        with Passes(audio, options, [outputs], may_skip=not team) as passes:
            if finished := passes.prepare(show_progress, stop):
                return self._outcome(finished[0], skipped=True, speakers=speakers)
            channel = None if images else passes.session.first_channel
            writer = Writer(outputs, audio, channel, passes)
            summary = passes.separate(writer.add, self.options.get("backend", "cpp"), images)
            if team:
                team.draft(Talkers._from_core(summary.talkers), input_digest)
            written = writer.finish(summary, speakers)
            if team:
                team.publish()
            misplaced = 0 if images else passes.session.misplaced_energy
            return self._outcome(
                written,
                notes=passes.notes(summary),
                microphones=[audio.name_of(channel) for channel in summary.microphones],
                left_out=(writer.residual_energy + misplaced) / passes.energy,
                speakers=speakers,
            )

    @property
    def _name(self) -> str:
        return self.recording_name or self.stem.name

    def _parts(self) -> tuple[str, ...]:
        """The guide may be an earlier run's turns. Those stay, unless new ones are asked for."""
        keeps_turns = self.knowledge.guide and not self.saving.turns
        return tuple(part for part in SEPARATED if not (keeps_turns and part == TURNS))

    def _protect_inputs(self) -> None:
        guide, talkers = self.knowledge.guide, self.knowledge.talkers
        inputs = {identity(path) for path in [*self.inputs, guide] if path}
        protect_inputs(self.stem, inputs, self._parts())
        if talkers and talkers.resolve() in output_paths(self.stem.resolve(), SEPARATED).values():
            raise ValueError(f"{talkers} is an output's name; give the talkers another")

    def _outputs(self, input_digest: str, guide: Guide | None, talkers: str | None) -> Outputs:
        """talkers: the digest of those that the run is given."""
        options, saving = inspect.signature(as_options).bind(**self.options), self.saving
        options.apply_defaults()
        extras = (RESIDUAL,) * bool(saving.residual) + (TURNS,) * bool(saving.turns)
        command = options.arguments | {
            "threads": None,
            "images": bool(saving.images),
            "extras": extras,
        }
        command["channels"] = sorted(map(int, as_options(**self.options).channels))
        command |= {name: one for name, one in (("guide", guide), ("talkers", talkers)) if one}
        digests = input_digest, digest_of_command(command)
        return Outputs(
            self.stem, extras, *digests, saving.overwrite, saving.resume, self._name, self._parts()
        )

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
    guide: PathLike | None = None,
    talkers: PathLike | None = None,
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
        guide: An RTTM file of who speaks when. The sources follow its speakers' sorted names.
        talkers: A file of `Talkers`, which is read if it is there, and written afterwards.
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
    knowledge = Knowledge.of(guide, talkers, options)
    outcome = Task(inputs, Path(out_dir) / inputs[0].stem, saving, options, knowledge).run(progress)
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
