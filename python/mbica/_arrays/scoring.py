"""BSS Eval and PESQ of signals that arrive in pieces, so that length costs no memory.

A piece is (references + estimates, samples, channels): the references, then the estimates.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Pieces = Iterable[NDArray[np.floating[Any]]]

_TAPS = 512  # of the distortion filters that BSS Eval allows
_BLOCK_SAMPLES = 16 * _TAPS
_MOST_SIGNALS = 32  # sources times channels: their Gram matrix then takes 2 GB
_PESQ_PIECE_SECONDS = 20  # the ITU's code overruns its tables on long signals
_WORST_PESQ = 1.0
_LOST_LEVEL = 1e-3  # of an estimate's usual power against its reference


@dataclass(frozen=True, eq=False)
class Scores:
    """In dB, one for each pair: estimate[permutation[j]] matches reference[references[j]]."""

    sdr: Array
    isr: Array
    sir: Array
    sar: Array
    permutation: NDArray[np.intp]
    references: NDArray[np.intp]
    """In rising order. All of them, unless there are fewer estimates."""
    missed: NDArray[np.intp]
    """The references that have no estimate."""
    extra: NDArray[np.intp]
    """The estimates that have no reference."""


def score_images(pieces: Pieces, sources: int, estimates: int, channels: int) -> Scores:
    """Every measure is a ratio of the estimates' energies in subspaces: those of the delayed
    references. So correlations are enough, and the projections are never formed."""
    from scipy.optimize import linear_sum_assignment

    count = sources * channels
    if count > _MOST_SIGNALS:
        raise ValueError(
            f"{sources} sources in {channels} channels are more than the {_MOST_SIGNALS} signals "
            "that can be scored together; pass fewer channels"
        )
    ahead, energies = _correlate(_checked(pieces, sources), count, estimates * channels)
    truth, found = np.split(energies.reshape(-1, channels).sum(axis=1), [sources])
    _refuse_silence("reference", truth)
    if np.count_nonzero(found) < min(sources, estimates):  # one that is left over may be silent
        _refuse_silence("estimate", found)
    shared = np.einsum("icjc->ij", ahead[:, count:, 0].reshape(sources, channels, estimates, -1))

    scale = 1 / np.sqrt(energies[:count] + (energies[:count] == 0))
    ahead = ahead * scale[:, None, None]
    ahead[:, :count] *= scale[:, None]
    own = [slice(j * channels, (j + 1) * channels) for j in range(sources)]
    in_own = np.array([_projected_energy(ahead, rows, channels) for rows in own])
    in_any = _projected_energy(ahead, slice(count), channels)

    heard = np.flatnonzero(found)
    if sources == estimates:
        fit = _ratio_db(in_own, in_any - in_own)
    else:  # SIR would prefer a clean scrap of a source, and tells nothing with one reference
        fit = _ratio_db(truth[:, None], found - 2 * shared + truth[:, None])
    paired, order = linear_sum_assignment(fit[:, heard], maximize=True)
    order = heard[order]
    in_own, shared = in_own[paired, order], shared[paired, order]
    truth, found, in_any = truth[paired], found[order], in_any[order]
    return Scores(
        sdr=_ratio_db(truth, found - 2 * shared + truth),
        isr=_ratio_db(truth, in_own - 2 * shared + truth),
        sir=_ratio_db(in_own, in_any - in_own),
        sar=_ratio_db(in_any, found - in_any),
        permutation=order,
        references=paired,
        missed=np.setdiff1d(np.arange(sources), paired),
        extra=np.setdiff1d(np.arange(estimates), order),
    )


def score_pesq(pieces: Pieces, sources: int, samples: int, sample_rate: int) -> Array:
    """The mean over equal stretches. One that an estimate has lost gets the worst score."""
    import pesq as itu
    from scipy.signal import resample_poly

    rate, mode = (16000, "wb") if sample_rate >= 16000 else (8000, "nb")
    length = -(-samples // -(-samples // (_PESQ_PIECE_SECONDS * sample_rate)))
    values, energies = [], []
    for stretch in _blocks(_checked((piece[..., :1] for piece in pieces), sources), length, 0):
        truth, found = np.split(resample_poly(stretch[..., 0], rate, sample_rate, axis=1), 2)
        energies.append([np.sum(truth**2, axis=1), np.sum(found**2, axis=1)])
        # The ITU's code cannot score silence. Its errors are negative: it heard no speech.
        values.append(
            [
                itu.pesq(rate, a, b if b.any() else a, mode, itu.PesqError.RETURN_VALUES)
                if a.any()
                else -1
                for a, b in zip(truth, found, strict=True)
            ]
        )
    truth, found = np.swapaxes(energies, 0, 1)
    _refuse_silence("reference", truth.sum(axis=0))
    _refuse_silence("estimate", found.sum(axis=0))
    spoken = ~np.less(values, 0)
    if not spoken.any(axis=0).all():
        raise ValueError("PESQ needs a quarter of a second or more of speech in each source")
    # It also evens out the level of each stretch, which would hide one that is all but gone.
    lost = found / found.sum(axis=0) < _LOST_LEVEL * truth / truth.sum(axis=0)
    return np.asarray(np.where(lost | np.isnan(values), _WORST_PESQ, values).mean(0, where=spoken))


def _refuse_silence(name: str, energies: Array) -> None:
    if not energies.all():
        number = energies.argmin() + 1
        raise ValueError(f"{name} {number} is silent, so its scores are undefined; leave it out")


def _checked(pieces: Pieces, sources: int) -> Pieces:
    for piece in pieces:
        for name, part in (("reference", piece[:sources]), ("estimate", piece[sources:])):
            if not np.isfinite(part).all():
                raise ValueError(f"the {name} holds NaN or infinite samples")
        yield piece


def _blocks(pieces: Pieces, step: int, overlap: int) -> Iterator[Array]:
    """The same signals, cut anew."""
    held = None
    for piece in pieces:
        held = piece if held is None else np.concatenate([held, piece], axis=1)
        while held.shape[1] >= step + overlap:
            yield held[:, : step + overlap].astype(float)
            held = held[:, step:]
    while held is not None and held.shape[1]:
        yield held.astype(float)
        held = held[:, step:]


def _correlate(pieces: Pieces, references: int, estimates: int) -> tuple[Array, Array]:
    """ahead[i, j, lag], the sum over t of reference i at t times signal j at t + lag, and each
    signal's energy. A signal is one channel of a source."""
    import scipy.fft

    step, signals = _BLOCK_SAMPLES - _TAPS, references + estimates
    total = np.zeros((references, signals, _BLOCK_SAMPLES // 2 + 1), complex)
    energies = np.zeros(signals)
    for block in _blocks(pieces, step, _TAPS):
        rows = block.swapaxes(1, 2).reshape(signals, -1)
        early = scipy.fft.rfft(rows[:references, :step], _BLOCK_SAMPLES)
        total += early.conj()[:, None] * scipy.fft.rfft(rows, _BLOCK_SAMPLES)
        energies += np.sum(rows[:, :step] ** 2, axis=1)
    return np.asarray(scipy.fft.irfft(total)[..., :_TAPS]), energies


def _projected_energy(ahead: Array, rows: slice, channels: int) -> Array:
    """Of each estimate, onto the delayed references in `rows`."""
    from scipy.linalg import lapack, solve_triangular

    among = ahead[rows, rows]
    both_ways = np.concatenate([among[..., :0:-1].swapaxes(0, 1), among], axis=2)
    toeplitz = np.lib.stride_tricks.sliding_window_view(both_ways, _TAPS, axis=2)[..., ::-1]
    gram = np.array(toeplitz.swapaxes(1, 2), order="C").reshape(len(among) * _TAPS, -1)
    overlaps = ahead[rows, len(ahead) :].swapaxes(1, 2).reshape(len(gram), -1)
    # Pivoting copes with references whose channels depend on each other.
    factor, pivots, rank, _ = lapack.dpstrf(gram.T, lower=True, tol=1e-14, overwrite_a=True)
    unused = np.arange(rank, len(gram))
    factor[unused, unused] = 1  # so that the solver takes the whole matrix, without a copy
    coordinates = solve_triangular(factor, overlaps[pivots - 1], lower=True, check_finite=False)
    return np.asarray(np.sum(coordinates[:rank] ** 2, axis=0).reshape(-1, channels).sum(axis=1))


def _ratio_db(signal: Array, error: Array) -> Array:
    """An error below rounding counts as rounding, so a perfect estimate scores about 150 dB."""
    return 10 * np.log10(signal / np.maximum(error, 1e-15 * signal))
