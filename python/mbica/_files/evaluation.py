"""Scores of estimates in files against references in files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from .._arrays.inputs import Samples
from .._arrays.notes import Note
from .._arrays.scoring import Array, Scores, score_images, score_pesq
from .reading import AudioFiles


class Evaluation:
    """Beside mono files, the others count by their first channel."""

    def __init__(self, references: list[Path], estimates: list[Path]) -> None:
        self._paths, self._sources = references + estimates, len(references)
        self._files = [AudioFiles([path]) for path in self._paths]
        self._require_alike("sample rates", [file.sample_rate for file in self._files])
        channels = [file.channels for file in self._files]
        self._channels, self._samples = min(channels), 0
        if self._channels > 1:
            self._require_alike("channel counts", channels)

    def scores(self, with_pesq: bool) -> tuple[dict[str, Array], Scores]:
        """Each measure for each pair, and the scores that say what the pairs are."""
        estimates = len(self._paths) - self._sources
        scores = score_images(self._pieces(), self._sources, estimates, self._channels)
        columns = {name: getattr(scores, name) for name in ("sdr", "isr", "sir", "sar")}
        if with_pesq:
            rows = [*scores.references, *(self._sources + scores.permutation)]
            paired, rate = (piece[rows] for piece in self._pieces()), self._files[0].sample_rate
            columns["pesq"] = score_pesq(paired, len(scores.references), self._samples, rate)
        return columns, scores

    @property
    def notes(self) -> list[Note]:
        notes = [note for file in self._files for note in file.notes]
        if any(file.channels > self._channels for file in self._files):
            message = "some files are mono, so only the first channel of the others is scored"
            notes.append(Note("first_channel", message))
        return notes

    def _pieces(self) -> Iterator[Samples]:
        readers = [file.pieces() for file in self._files]
        lengths = np.zeros(len(readers), np.int64)
        nothing = np.zeros((0, self._channels), np.float32)
        while any(map(len, pieces := [next(reader, nothing) for reader in readers])):
            lengths += [len(piece) for piece in pieces]
            if lengths.min() == lengths.max():
                yield np.stack([piece[:, : self._channels] for piece in pieces])
        self._require_alike("lengths in samples", lengths.tolist())
        self._samples = int(lengths[0])

    def _require_alike(self, what: str, values: Sequence[int]) -> None:
        if len(set(values)) > 1:
            each = (f"{path} has {value}" for path, value in zip(self._paths, values, strict=True))
            raise ValueError(f"the {what} differ: {', '.join(each)}")
