"""Keeps each talker on one output across the segments of a long recording."""

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays.inputs import Samples
from .._arrays.stft import Stft

Covariances = NDArray[np.complex128]  # (sources, bins, channels, channels)

_WINDOW_SECONDS = 0.064
_BAND_HZ = (80, 4000)
_MOST_CHANNELS = 4


class Talkers:
    """Remembers where each output's talker was and how they sounded, through any silence."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._memory: Covariances | None = None

    def in_order(self, images: Samples, channels: tuple[int, ...]) -> Samples:
        """Reorder a segment's (sources, samples, channels) to match the earlier segments."""
        from scipy.optimize import linear_sum_assignment

        if self._memory is None:
            self._channels = list(channels[:_MOST_CHANNELS])
            self._memory = self._covariances(images)
            return images
        heard = self._covariances(images)
        shares = _powers(heard).sum(axis=1) / (_powers(heard).sum() or 1)
        likeness = _place_likeness(self._memory, heard) + _voice_likeness(self._memory, heard)
        # An output that holds only leftovers has little say, and leaves the memory as it is.
        order: NDArray[np.intp] = linear_sum_assignment(likeness * shares, maximize=True)[1]
        fading = np.minimum(0.5, len(images) * shares[order])[:, None, None, None]
        self._memory += fading * (heard[order] - self._memory)
        return images[order]

    def _covariances(self, images: Samples) -> Covariances:
        sources, samples, _ = images.shape
        signals = images[..., self._channels].swapaxes(1, 2).reshape(-1, samples)
        length = _core.coarse_fft_length(_WINDOW_SECONDS * self._rate)
        stft = Stft([signals - signals[:, :1]], _core.Window.sine, length, length)
        low, high = (round(hz * length / self._rate) for hz in _BAND_HZ)
        spectra = stft.analyse(np.arange(0, samples, length))[..., low:high].astype(complex)
        x = spectra.reshape(sources, -1, *spectra.shape[1:]).transpose(0, 3, 1, 2)
        covariances: Covariances = x @ x.conj().swapaxes(2, 3)
        return covariances / (_powers(covariances).sum() or 1)


def _powers(covariances: Covariances) -> NDArray[np.float64]:
    return np.asarray(np.einsum("nkii->nk", covariances).real)


def _place_likeness(old: Covariances, new: Covariances) -> NDArray[np.float64]:
    """(old, new). Whitening makes small differences between close microphones count."""
    total = old.sum(axis=0) + new.sum(axis=0)
    floor = 1e-9 * _powers(total[None])[0] + 1e-30
    whitener = np.linalg.inv(total + floor[:, None, None] * np.eye(total.shape[1]))
    old, new = (c / (_powers(c)[..., None, None] + 1e-30) for c in (whitener @ old, whitener @ new))
    return np.asarray(np.einsum("akij,bkji->ab", old, new).real / old.shape[1])


def _voice_likeness(old: Covariances, new: Covariances) -> NDArray[np.float64]:
    """(old, new): the overlap of the long-term spectra, which a move hardly changes."""
    a, b = (np.sqrt(p / (p.sum(axis=1, keepdims=True) + 1e-30)) for p in map(_powers, (old, new)))
    return np.asarray(a @ b.T)
