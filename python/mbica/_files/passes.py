"""The passes through a recording's files that `separate` and `debleed` share."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from .. import _core
from .._arrays.driver import Piece, run_segments
from .._arrays.inputs import Samples
from .._arrays.notes import Refusal
from .._arrays.pieces import PIECE_SAMPLES
from .ahead import made_ahead
from .outputs import Outputs
from .progress import Progress
from .reading import AudioFiles
from .wording import naming_files, summarise

_ANY_SIZE = 1 << 31
_VALUES_AHEAD = 1 << 21  # 8 MB


class Passes(ExitStack):
    """It holds the progress bar, the outputs' locks and the open drafts until it is left."""

    session: _core.Session

    def __init__(
        self,
        audio: AudioFiles,
        options: _core.Options,
        outputs: Sequence[Outputs],
        tracks: bool = False,
        may_skip: bool = True,
    ) -> None:
        """With `tracks`, each piece's residual is the debled tracks."""
        super().__init__()
        options.check_format(audio.channels, audio.sample_rate)
        self._audio, self._options, self._outputs, self._tracks = audio, options, outputs, tracks
        self._may_skip, self.energy = may_skip, 0.0

    def prepare(
        self, show_progress: bool, stop: threading.Event | None = None
    ) -> list[dict[str, Path]]:
        """Do all that comes before writing, or else return the outputs, if they are finished."""
        if finished := self._finished():
            return finished
        lengths_s = [track.expected_s for track in self._audio.tracks]
        lengths_s = sorted(lengths_s, reverse=True) if self._tracks else lengths_s
        progress = self.enter_context(closing(Progress(show_progress, lengths_s, stop)))
        self._progress, self._workers = progress, _core.Workers(self._options, _ANY_SIZE)
        self._audio.align(
            lambda track: progress.watch(track.pieces(), track.sample_rate, "aligning")
        )
        try:
            self._survey()
        except Refusal as refusal:
            raise naming_files(refusal, self._audio.owners) from None
        # In one order, or two runs could each wait for the other.
        for outputs in sorted(self._outputs, key=lambda one: str(one.stem.resolve()).casefold()):
            self.enter_context(outputs.locked(lambda: progress.advance(0, None)))
        return self._finished()  # by a run that this one waited for

    def separate(
        self, write: Callable[[Piece], None], backend: str = "cpp", with_images: bool = False
    ) -> _core.Summary:
        audio = self._audio
        again = self._progress.watch(self._read(audio.pieces()), audio.sample_rate)
        pieces = run_segments(
            self.session, again, audio.channels, self._workers, backend, with_images
        )
        with ThreadPoolExecutor(1) as scribe:  # writes a piece while the next is made
            writing = scribe.submit(lambda: None)
            for piece in pieces:
                writing.result()
                writing = scribe.submit(write, piece)
                self._progress.advance(len(piece.residual) / audio.sample_rate, "separating")
                del piece
            writing.result()
        return self.session.summarise()

    def notes(self, summary: _core.Summary) -> list[str]:
        messages = [note.message for note in self._audio.notes]
        return summarise(messages + [note.message for note in summary.notes], self._audio.owners)

    def _finished(self) -> list[dict[str, Path]]:
        """If they are not, this refuses where there is no leave to make them."""
        if self._may_skip and all(finished := [outputs.finished() for outputs in self._outputs]):
            return finished
        for outputs in self._outputs:
            outputs.check_room(1)
        return []

    def _read(self, pieces: Iterator[Samples]) -> Iterator[Samples]:
        count = max(1, _VALUES_AHEAD // (PIECE_SAMPLES * self._audio.channels))
        return self.enter_context(closing(made_ahead(pieces, count)))

    def _add_energy(self, piece: Samples) -> Samples:
        with np.errstate(all="ignore"):  # the core refuses what is not finite
            self.energy += np.einsum("sc,sc->", piece, piece, dtype=float)
        return piece

    def _survey(self) -> None:
        """The first reading, which refuses a bad recording before anything is written."""
        audio = self._audio
        self.session = _core.Session(
            audio.channels,
            audio.sample_rate,
            self._options,
            self._workers,
            lossy=any(track.lossy for track in audio.tracks),
            first_microphone=audio.first_microphone,
            tracks=self._tracks,
        )
        pieces = self._read(map(self._add_energy, audio.pieces()))
        for piece in self._progress.watch(pieces, audio.sample_rate, "listening"):
            self.session.survey(piece, False)
        self.session.survey(np.zeros((0, audio.channels), np.float32), True)
        self._progress.set_length(self.session.samples / audio.sample_rate)
