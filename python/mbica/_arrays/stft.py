"""The STFT and its exact inverse, in batches of frames that stay in the processor's cache."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .inputs import Samples, Spectra

Starts = NDArray[np.int64]  # each frame's first sample; zeros lie before and after the signal

# Over all signals and frames. Small batches stay in cache, and large ones pass the GIL less often.
_LEAST_BATCH_SAMPLES, _MOST_BATCH_SAMPLES = 1 << 16, 1 << 18


class Stft:
    """Transforms `signals`: equally long (rows, samples) arrays, as if they were stacked.

    Spectra are (rows, frames, bins). With `workers`, batches run on several threads at once.
    """

    def __init__(
        self,
        signals: list[Samples],
        window: _core.Window,
        length: int,
        hop: int,
        workers: _core.Workers | None = None,
    ) -> None:
        self._signals, self._length, self._hop = signals, length, hop
        self._for_each = workers.for_each if workers else _in_turn
        self._framing = _core.Framing(window, length, hop, signals[0].shape[1])
        rows = sum(map(len, signals))
        batch = min(max(rows * signals[0].shape[1] // 4, _LEAST_BATCH_SAMPLES), _MOST_BATCH_SAMPLES)
        self._batch_frames = max(1, batch // (rows * length))

    def analyse(self, starts: Starts) -> Spectra:
        return self._framing.analyse(self._signals, starts)

    def visit(self, starts: Starts, visitor: Callable[[Spectra, int, int], object]) -> None:
        """Call visitor(spectra, first frame, worker) for each batch."""
        size = self._batch_frames

        def visit_batch(first: int, worker: int) -> None:
            visitor(self.analyse(starts[first : first + size]), first, worker)

        self._for_each(visit_batch, range(0, len(starts), size))

    def filter(
        self,
        change: Callable[[Spectra, Spectra, int, int], object],
        out: Samples,
        wanted_from: int = 0,
    ) -> None:
        """Overlap-add into `out` what change(spectra, changed, first frame, worker) writes.

        If it only copies, that is the input. It passes over frames that end by `wanted_from`.
        """
        starts = _core.all_frames(self._length, self._hop, out.shape[1])
        fitting = min(self._batch_frames, _MOST_BATCH_SAMPLES // (len(out) * self._length))
        size = max(fitting, -(-self._length // self._hop))
        skipped = np.count_nonzero(starts + self._length <= wanted_from)

        def add_batch(first: int, worker: int) -> None:
            own = starts[first : first + size]
            spectra = self.analyse(own)
            changed = np.empty((len(out), *spectra.shape[1:]), np.complex64)
            change(spectra, changed, first, worker)
            # Clears its own span and the next batch's, while in cache. Bytes are cleared fastest.
            if (first - skipped) % (2 * size) == 0:
                out[:, max(0, own[0]) : own[0] + 2 * size * self._hop].view(np.uint8).fill(0)
            self._framing.add(changed, own, out)

        # A batch overlaps only its neighbours, so the even ones run together, then the odd ones.
        for first in (skipped, skipped + size):
            self._for_each(add_batch, range(first, len(starts), 2 * size))


def _in_turn(call: Callable[[int, int], None], items: Sequence[int]) -> None:
    for item in items:
        call(item, 0)
