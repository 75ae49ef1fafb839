"""The STFT and its exact inverse, in batches of frames that stay in the processor's cache."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._inputs import Samples, Spectra

Starts = NDArray[np.int64]  # each frame's first sample; zeros lie before and after the signal
ForEach = Callable[[Callable[[int], None], Sequence[int]], object]  # may call on many threads

_BATCH_SAMPLES = 1 << 18  # over all signals and frames


def _in_turn(call: Callable[[int], None], items: Sequence[int]) -> None:
    for item in items:
        call(item)


class Stft:
    """Transforms `signals`: equally long (rows, samples) arrays, as if they were stacked."""

    def __init__(
        self,
        signals: list[Samples],
        window: _core.Window,
        length: int,
        hop: int,
        for_each: ForEach = _in_turn,
    ) -> None:
        self.bins = length // 2 + 1
        self._signals, self._length, self._hop, self._for_each = signals, length, hop, for_each
        self._rows, self._samples = sum(map(len, signals)), signals[0].shape[1]
        self._framing = _core.Framing(window, length, hop, self._samples)
        self._batch_frames = max(1, _BATCH_SAMPLES // (self._rows * length))
        self._known: tuple[Starts, Spectra] | None = None

    def visit(self, starts: Starts, visitor: Callable[[Spectra, int], object]) -> None:
        """Call visitor(spectra, first frame) for each batch: (rows, frames, bins)."""
        size = self._batch_frames

        def visit_batch(first: int) -> None:
            visitor(self._transform(starts[first : first + size]), first)

        self._for_each(visit_batch, range(0, len(starts), size))

    def analyse(self, starts: Starts) -> Spectra:
        """Return (rows, frames, bins), and keep them for `filter` to reuse."""
        spectra = np.empty((self._rows, len(starts), self.bins), np.complex64)
        self.visit(starts, lambda batch, at: np.copyto(spectra[:, at : at + batch.shape[1]], batch))
        self._known = starts, spectra
        return spectra

    def filter(self, outputs: int, change: Callable[[Spectra], Spectra]) -> Samples:
        """Analyse, change (rows, frames, bins) into (outputs, frames, bins), and overlap-add.

        Returns (outputs, samples). If nothing is changed, that is the input.
        """
        starts = np.arange(self._hop - self._length, self._samples, self._hop)
        result = np.empty((outputs, self._samples), np.float32)
        size = max(self._batch_frames, -(-self._length // self._hop))

        def add_batch(first: int) -> None:
            own = starts[first : first + size]
            if first % (2 * size) == 0:  # clears its own span and the next batch's, while in cache
                result[:, max(0, own[0]) : own[0] + 2 * size * self._hop] = 0
            self._framing.add(change(self._recall(own)), own, result)

        # A batch overlaps only its neighbours, so the even ones run together, then the odd ones.
        for first in (0, size):
            self._for_each(add_batch, range(first, len(starts), 2 * size))
        return result

    def _recall(self, starts: Starts) -> Spectra:
        """A view of what `analyse` kept, if these frames are among it at an even step."""
        if self._known is not None:
            known_starts, spectra = self._known
            first, last = known_starts.searchsorted(starts[[0, -1]]).tolist()
            frames = slice(first, last + 1, max(1, (last - first) // max(1, len(starts) - 1)))
            if known_starts[frames].tolist() == starts.tolist():
                return spectra[:, frames]
        return self._transform(starts)

    def _transform(self, starts: Starts) -> Spectra:
        return self._framing.analyse(self._signals, starts)
