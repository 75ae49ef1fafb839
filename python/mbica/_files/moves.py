"""Finds the moment at which a talker moved, so that a long recording can be cut there.

After a move, no single set of demixing matrices explains both sides nearly as well as one set for
each side. A change of turns can pass this test too, which costs only a needless cut.
"""

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._arrays.inputs import Samples, Spectra, workers_for
from .._arrays.selection import select_bins
from .._arrays.stft import Stft

_WINDOW_SECONDS = 0.384
_BAND_HZ = (200, 3000)
_BIN_STEP = 4  # neighbouring bins would say the same
_LEAST_GAIN = 0.06  # in log-likelihood per source, bin and frame; overfitting alone gains less


def find_move(mixture: Samples, rate: int, margin: int) -> int | None:
    """The sample of the clearest move, at least `margin` samples from each end.

    mixture: (samples, channels), with one channel for each source.
    """
    centred = np.ascontiguousarray(mixture.T) - mixture[:1].T
    centred /= np.abs(centred).max() or 1
    length = _core.coarse_fft_length(_WINDOW_SECONDS * rate)
    starts = np.arange(0, len(mixture) - length, length // 2)
    low, high = (round(hz * length / rate) for hz in _BAND_HZ)
    spectra = Stft([centred], _core.Window.sine, length, length // 2).analyse(starts)
    x = np.ascontiguousarray(spectra[..., low:high:_BIN_STEP].transpose(1, 2, 0))

    edge = margin // (length // 2)
    preference = np.cumsum(_misfit(x, slice(None, edge)) - _misfit(x, slice(-edge, None)))
    cut = edge + int(np.argmin(preference[edge - 1 : len(x) - edge]))
    if cut > len(x) - 1.2 * edge:  # it may lie among the fitted frames, so leave it for next time
        return None
    x = x[cut - edge : cut + edge]
    apart = _misfit(x[:edge], slice(None)).sum() + _misfit(x[edge:], slice(None)).sum()
    gain = (_misfit(x, slice(None)).sum() - apart) / len(x)
    return int(starts[cut]) + length // 4 if gain > _LEAST_GAIN else None


def _misfit(x: Spectra, fitted: slice) -> NDArray[np.float64]:
    """Each frame's negative log-likelihood under matrices fitted to some of the frames.

    x: (frames, bins, channels). The measure ignores order and scale, so nothing needs aligning.
    """
    matrices = _core.paper_ica(
        x[fitted], None, select_bins(0, 1), workers_for(0), _core.PaperPhase.natural_gradient
    )
    w = matrices.demixing.transpose(2, 0, 1).astype(complex)
    w /= np.linalg.norm(w, axis=2, keepdims=True) + 1e-30
    floor = 1e-5 * np.sum(np.abs(x) ** 2, axis=2).T[:, None]
    power = np.abs(w @ x.transpose(1, 2, 0)) ** 2
    misfit = np.log(power + floor + 1e-30).mean(axis=1)
    misfit -= np.log(np.abs(np.linalg.det(w)) ** 2 + 1e-30)[:, None] / x.shape[2]
    return np.asarray(np.mean(misfit * (floor[:, 0] > 1e-16), axis=0))  # silence says nothing
