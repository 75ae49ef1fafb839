"""Writes the pieces of a separation to its output files."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from .. import _core
from .._arrays.driver import Piece
from .._arrays.pieces import silence
from .drafts import WavDraft
from .outputs import RESIDUAL, SOURCES, TURNS, Outputs, publish
from .reading import AudioFiles
from .rttm import format_turns


class Writer:
    """Needs the outputs' lock. `stack` closes the files."""

    def __init__(
        self, outputs: Outputs, audio: AudioFiles, channel: int | None, stack: ExitStack
    ) -> None:
        """With `channel`, the files are mono, and that is the residual's."""
        self._outputs, self._audio, self._channel, self._stack = outputs, audio, channel, stack
        self._width = audio.channels if channel is None else 1
        self._sources: list[WavDraft] = []
        self._residual = self._open(RESIDUAL) if RESIDUAL in outputs.extras else None
        self._samples = 0
        self.residual_energy = 0.0

    def add(self, piece: Piece) -> None:
        for part in SOURCES[len(self._sources) : len(piece.sources)]:
            self._sources.append(self._open(part))
            for zeros in silence(self._samples, self._width):
                self._sources[-1].append(zeros)
        signals = piece.sources if piece.images is None else piece.images
        for draft, signal in zip(self._sources, signals, strict=True):
            draft.append(signal)
        if self._residual:
            self._residual.append(
                piece.residual if self._channel is None else piece.residual[:, self._channel]
            )
        self._samples += len(piece.residual)
        self.residual_energy += np.einsum("sc,sc->", piece.residual, piece.residual, dtype=float)

    def finish(self, summary: _core.Summary, speakers: Sequence[str]) -> dict[str, Path]:
        """speakers: the names of the first sources, if they have any."""
        wants_turns, names = TURNS in self._outputs.extras, [*speakers, *SOURCES[len(speakers) :]]
        name = self._outputs.recording_name
        turns = format_turns(name, summary.turns, names) if wants_turns else b""
        drafts = {part: self._sources[n] for part, n in zip(SOURCES, summary.order, strict=False)}
        drafts |= {RESIDUAL: self._residual} if self._residual else {}
        for part, draft in drafts.items():
            draft.finish(self._outputs.tag(len(self._sources), part, turns))
        paths = {part: draft.path for part, draft in drafts.items()}
        if wants_turns:
            paths[TURNS] = self._outputs.draft_path(TURNS)
            with paths[TURNS].open("xb") as file:
                file.write(turns)
                file.flush()
                os.fsync(file)
        return publish({self._outputs: paths})[0]

    def _open(self, part: str) -> WavDraft:
        form = self._audio.sample_rate, self._width, self._audio.time_reference
        draft = WavDraft(self._outputs.draft_path(part), *form, self._outputs.tag(0, part))
        return self._stack.enter_context(closing(draft))
