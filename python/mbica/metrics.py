"""Measures of separation, as the field reports them."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike, NDArray

from ._inputs import as_samples

__all__ = ["Scores", "bss_eval_images", "pesq"]

Array = NDArray[np.float64]

_TAPS = 512  # of the distortion filters that BSS Eval allows
_MOST_SIGNALS = 32  # sources times channels: their Gram matrix then takes 2 GB
_PESQ_PIECE_SECONDS = 20  # the ITU's code overruns its tables on long signals


@dataclass(frozen=True, eq=False)
class Scores:
    """In dB, one for each reference source. estimate[permutation[j]] matches reference[j]."""

    sdr: Array
    isr: Array
    sir: Array
    sar: Array
    permutation: NDArray[np.intp]


def bss_eval_images(reference: ArrayLike, estimate: ArrayLike) -> Scores:
    """BSS Eval's measures for source images (Vincent and others 2007), under the best mean SIR.

    Both arrays are (sources, samples, channels), or (sources, samples) for one channel.
    """
    from scipy.optimize import linear_sum_assignment

    truth, found = _as_pair(reference, estimate)
    sources, _, channels = truth.shape
    if sources * channels > _MOST_SIGNALS:
        raise ValueError(
            f"{sources} sources in {channels} channels are more than the {_MOST_SIGNALS} signals "
            "that can be scored together; pass fewer channels"
        )
    # Every measure is a ratio of the estimates' energies in subspaces: those of the delayed
    # references. So the projections themselves are never formed.
    gram, overlaps = _normal_equations(truth, found)
    size = channels * _TAPS
    blocks = [slice(j * size, (j + 1) * size) for j in range(sources)]
    in_own = np.array([_projected_energy(gram[b, b], overlaps[b], channels) for b in blocks])
    in_any = _projected_energy(gram, overlaps, channels)

    order = linear_sum_assignment(_ratio_db(in_own, in_any - in_own), maximize=True)[1]
    found, in_own, in_any = found[order], in_own[range(sources), order], in_any[order]
    truth_energy = _inner(truth, truth)
    return Scores(
        sdr=_ratio_db(truth_energy, _inner(found - truth, found - truth)),
        isr=_ratio_db(truth_energy, in_own - 2 * _inner(found, truth) + truth_energy),
        sir=_ratio_db(in_own, in_any - in_own),
        sar=_ratio_db(in_any, _inner(found, found) - in_any),
        permutation=order,
    )


def pesq(reference: ArrayLike, estimate: ArrayLike, sample_rate: int) -> Array:
    """PESQ of each estimate against the reference at the same index, in the first channel.

    It is narrow-band below 16 kHz, and wide-band otherwise. It needs the `pesq` extra.
    """
    import pesq as itu
    from scipy.signal import resample_poly

    rate, mode = (16000, "wb") if sample_rate >= 16000 else (8000, "nb")
    pair = (
        resample_poly(x[..., 0], rate, sample_rate, axis=1) for x in _as_pair(reference, estimate)
    )
    scores = []
    for truth, found in zip(*pair, strict=True):
        count = -(-len(truth) // (_PESQ_PIECE_SECONDS * rate))
        pieces = zip(np.array_split(truth, count), np.array_split(found, count), strict=True)
        values = [
            itu.pesq(rate, a, b, mode, itu.PesqError.RETURN_VALUES) for a, b in pieces if a.any()
        ]
        if not (valid := [value for value in values if value > 0]):  # the others are error codes
            raise ValueError("PESQ needs a quarter of a second or more of speech in each source")
        scores.append(np.mean(valid))
    return np.array(scores)


def _as_pair(reference: ArrayLike, estimate: ArrayLike) -> tuple[Array, Array]:
    truth, found = _as_images(reference, "reference"), _as_images(estimate, "estimate")
    for what, a, b in zip(
        ("sources", "samples", "channels"), truth.shape, found.shape, strict=True
    ):
        if a != b:
            raise ValueError(
                f"the reference has {a} {what} but the estimate has {b}; they must match"
            )
    return truth, found


def _as_images(images: ArrayLike, name: str) -> Array:
    array = np.asarray(images)
    array = np.asarray(array if array.dtype.kind == "f" else as_samples(array), float)
    if array.ndim not in (2, 3) or array.size == 0:
        raise ValueError(f"the {name} must be (sources, samples, channels), not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"the {name} holds NaN or infinite samples")
    for number, image in enumerate(array, 1):
        if not image.any():
            raise ValueError(
                f"{name} {number} is silent, so its scores are undefined; leave it out"
            )
    return np.atleast_3d(array)


def _normal_equations(truth: Array, found: Array) -> tuple[Array, Array]:
    """The delayed references' products with each other, and with the estimates' channels."""
    references, estimates = (x.swapaxes(1, 2).reshape(-1, x.shape[1]) for x in (truth, found))
    references = references / (np.linalg.norm(references, axis=1, keepdims=True) + 1e-300)
    count = len(references)
    ahead = _correlate(references, np.concatenate([references, estimates]))
    both_ways = np.concatenate([ahead[:, :count, :0:-1].swapaxes(0, 1), ahead[:, :count]], axis=2)
    toeplitz = np.lib.stride_tricks.sliding_window_view(both_ways, _TAPS, axis=2)[..., ::-1]
    gram = toeplitz.swapaxes(1, 2).reshape(count * _TAPS, -1)
    return gram, ahead[:, count:].swapaxes(1, 2).reshape(count * _TAPS, -1)


def _correlate(a: Array, b: Array) -> Array:
    """result[i, j, lag] = sum over t of a[i, t] * b[j, t + lag], by overlap-save."""
    length = 16 * _TAPS
    step = length - _TAPS
    total = np.zeros((len(a), len(b), length // 2 + 1), complex)
    for start in range(0, a.shape[1], step):
        early = scipy.fft.rfft(a[:, start : start + step], length)
        total += early.conj()[:, None] * scipy.fft.rfft(b[:, start : start + length], length)
    return np.asarray(scipy.fft.irfft(total)[..., :_TAPS])


def _projected_energy(gram: Array, overlaps: Array, channels: int) -> Array:
    """Of each estimate. Pivoting copes with references whose channels depend on each other."""
    from scipy.linalg import lapack, solve_triangular

    factor, pivots, rank, _ = lapack.dpstrf(gram.T, lower=True, tol=1e-14)
    coordinates = solve_triangular(factor[:rank, :rank], overlaps[pivots[:rank] - 1], lower=True)
    return np.asarray(np.sum(coordinates**2, axis=0).reshape(-1, channels).sum(axis=1))


def _inner(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("nsc,nsc->n", a, b))


def _ratio_db(signal: Array, error: Array) -> Array:
    """An error below rounding counts as rounding, so a perfect estimate scores about 150 dB."""
    return 10 * np.log10(signal / np.maximum(error, 1e-15 * signal))
