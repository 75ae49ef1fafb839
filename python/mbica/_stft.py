"""The STFT and its exact inverse, in batches of frames that stay in the processor's cache."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from ._inputs import Samples, Spectra

Starts = NDArray[np.int64]  # each frame's first sample; zeros lie before and after the signal

_BATCH_SAMPLES = 1 << 17  # over all signals and frames


class Stft:
    """Transforms `signals`: equally long (rows, samples) arrays, as if they were stacked."""

    def __init__(self, signals: Sequence[Samples], window: Samples, threads: int = 1) -> None:
        self._signals = signals
        self._window = window
        self._threads = threads
        self._rows = sum(len(signal) for signal in signals)
        self._samples = signals[0].shape[1]
        self._batch_frames = max(4, _BATCH_SAMPLES // (self._rows * len(window)))
        self.bins = len(window) // 2 + 1

    def visit(self, starts: Starts, visitor: Callable[[Spectra, int], object]) -> None:
        """Call visitor(spectra, first frame) for each batch: (rows, frames, bins)."""
        size = self._batch_frames
        self._run(
            lambda first: visitor(self._transform(starts[first : first + size]), first),
            range(0, len(starts), size),
        )

    def analyse(self, starts: Starts) -> Spectra:
        """Return (rows, frames, bins)."""
        spectra = np.empty((self._rows, len(starts), self.bins), np.complex64)
        self.visit(starts, lambda batch, at: np.copyto(spectra[:, at : at + batch.shape[1]], batch))
        return spectra

    def filter(self, hop: int, outputs: int, change: Callable[[Spectra], Spectra]) -> Samples:
        """Analyse, change (rows, frames, bins) into (outputs, frames, bins), and overlap-add.

        Returns (outputs, samples). If nothing is changed, that is the input.
        """
        length = len(self._window)
        starts = np.arange(hop - length, self._samples, hop)
        synthesis = _synthesis_window(self._window, hop)
        result = np.zeros((outputs, self._samples), np.float32)
        size = max(self._batch_frames, -(-length // hop))

        def add_batch(first: int) -> None:
            frames = scipy.fft.irfft(change(self._transform(starts[first : first + size])), length)
            frames *= synthesis
            start = int(starts[first])
            piece = _overlap_add(frames, hop)[:, max(0, -start) : self._samples - start]
            result[:, max(0, start) : max(0, start) + piece.shape[1]] += piece

        # A batch overlaps only its neighbours, so the even ones run together, then the odd ones.
        batches = range(0, len(starts), size)
        self._run(add_batch, batches[::2], batches[1::2])
        return result

    def _transform(self, starts: Starts) -> Spectra:
        length = len(self._window)
        frames = np.empty((self._rows, len(starts), length), np.float32)
        row = 0
        for signal in self._signals:
            np.multiply(_cut(signal, starts, length), self._window, frames[row : row + len(signal)])
            row += len(signal)
        return scipy.fft.rfft(frames)

    def _run(self, job: Callable[[int], object], *rounds: Iterable[int]) -> None:
        with ThreadPoolExecutor(self._threads) as pool:
            for items in rounds:
                list(pool.map(job, items) if self._threads > 1 else map(job, items))


def _cut(signal: Samples, starts: Starts, length: int) -> Samples:
    """(rows, samples) to (rows, frames, length): a view, where the frames are evenly spaced."""
    first, end = int(starts[0]), int(starts[-1]) + length
    piece = signal[:, max(0, first) : end]
    if piece.shape[1] < end - first:
        padded = np.zeros((len(signal), end - first), np.float32)
        padded[:, max(0, -first) : max(0, -first) + piece.shape[1]] = piece
        piece = padded
    shape = (len(piece), end - first - length + 1, length)
    every_start = as_strided(piece, shape, (*piece.strides, piece.strides[1]), writeable=False)
    steps = set(np.diff(starts).tolist())
    return every_start[:, :: steps.pop()] if len(steps) == 1 else every_start[:, starts - first]


def _synthesis_window(window: Samples, hop: int) -> Samples:
    """The least-squares inverse of the analysis window at this hop."""
    squares = np.zeros(-(-len(window) // hop) * hop, np.float32)
    squares[: len(window)] = window**2
    return window / np.resize(squares.reshape(-1, hop).sum(0), len(window))


def _overlap_add(frames: Samples, hop: int) -> Samples:
    """(rows, frames, length) to (rows, samples)."""
    rows, count, length = frames.shape
    pieces = -(-length // hop)
    total = np.zeros((rows, count + pieces - 1, hop), np.float32)
    for i in range(pieces):
        piece = frames[..., i * hop : (i + 1) * hop]
        total[:, i : i + count, : piece.shape[2]] += piece
    return total.reshape(rows, -1)
