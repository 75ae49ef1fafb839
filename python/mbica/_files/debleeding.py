"""A file for each person in, and the same files out, each without the others."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from .._arrays.driver import Piece
from .._arrays.inputs import Samples, as_options
from .drafts import WavDraft
from .naming import name_outputs
from .outputs import Outputs, identity, protect_inputs, publish
from .passes import Passes
from .reading import AudioFiles, Placed
from .tags import DEBLEED, digest_of_command, digest_of_files
from .task import Outcome


def debleed_files(
    paths: Sequence[Path],
    out_dir: Path,
    *,
    denoise: bool,
    overwrite: bool,
    resume: bool,
    threads: int | None,
) -> Outcome:
    """The files, and those in any folder, are the tracks of one recording."""
    options, stems = as_options(denoise=denoise, threads=threads), name_outputs(paths, out_dir)
    inputs = list(stems)
    if empty := next(filter(Path.is_dir, inputs), None):
        raise ValueError(f"{empty}: the folder holds no audio files")
    audio, input_digest = AudioFiles(inputs, whole=True), digest_of_files(inputs)
    outputs = []
    for number, stem in enumerate(stems.values()):
        protect_inputs(stem, set(map(identity, inputs)), (DEBLEED,))
        digests = input_digest, digest_of_command({"file": number, "denoise": denoise})
        outputs.append(Outputs(stem, (), *digests, overwrite, resume, "", (DEBLEED,)))

    with Passes(audio, options, outputs, tracks=True) as passes:
        if finished := passes.prepare(show_progress=True):
            return Outcome(inputs[0], [own[DEBLEED] for own in finished], skipped=True)
        writers = [
            _FileWriter(own, audio.placed(path), audio.sample_rate, len(inputs), passes)
            for own, path in zip(outputs, inputs, strict=True)
        ]

        def write(piece: Piece) -> None:
            for writer in writers:
                writer.add(piece.residual)

        summary = passes.separate(write)
        written = publish({writer.outputs: {DEBLEED: writer.finish()} for writer in writers})
    return Outcome(inputs[0], [own[DEBLEED] for own in written], notes=passes.notes(summary))


class _FileWriter:
    """Takes one file's channels from the timeline, at the file's own rate and up to its own end."""

    def __init__(
        self, outputs: Outputs, placed: Placed, timeline_rate: int, files: int, stack: ExitStack
    ) -> None:
        import soxr

        self.outputs, self._tag = outputs, outputs.tag(files, DEBLEED)
        self._channels, self._unwritten = placed.channels, placed.samples
        self._width = placed.channels.stop - placed.channels.start
        form = placed.sample_rate, self._width, placed.time_reference
        draft = WavDraft(outputs.draft_path(DEBLEED), *form, self._tag)
        self._draft, self._resampler = stack.enter_context(closing(draft)), None
        if placed.sample_rate != timeline_rate:
            self._resampler = soxr.ResampleStream(
                timeline_rate, placed.sample_rate, self._width, quality="VHQ"
            )

    def add(self, tracks: Samples) -> None:
        """(samples, channels), of all the files"""
        if self._unwritten:
            self._append(np.ascontiguousarray(tracks[:, self._channels]), last=False)

    def finish(self) -> Path:
        self._append(np.zeros((0, self._width), np.float32), last=True)
        self._draft.finish(self._tag)
        return self._draft.path

    def _append(self, own: Samples, last: bool) -> None:
        if self._resampler:
            own = self._resampler.resample_chunk(own, last)
        self._draft.append(own := own[: self._unwritten])
        self._unwritten -= len(own)
