"""The paper's three methods in plain NumPy: the C++ core's oracle and its baseline for speed.

Data is (bins, channels, columns), and matrices are (bins, rows, columns), in double precision.
"""

from collections.abc import Callable
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .selection import Block

Array = NDArray[Any]


def estimate(x: Array, sources: int, blocks: list[Block], chain_length: int) -> tuple[Array, Array]:
    """Return the aligned demixing and mixing matrices of the spectra x."""
    data = gather(x, blocks)
    whitener, colouring = whiten(data, sources)
    w = separate_bins(whitener @ data, whitener, colouring, chain_length)
    demixing, mixing = w @ whitener, colouring @ np.linalg.pinv(w)
    ratios = power_ratios(demixing @ x, mixing)
    order = align(ratios, centroids)
    order = _reorder(order, align(_reorder(ratios, order), adjacent_and_harmonic))
    return _reorder(demixing, order), _reorder(mixing.swapaxes(1, 2), order).swapaxes(1, 2)


def gather(x: Array, blocks: list[Block]) -> Array:
    """Equations 4 and 5."""
    bins = np.arange(len(x))
    parts = [x[np.clip(bins + offset, 0, len(x) - 1), :, ::step] for offset, step in blocks]
    return np.concatenate(parts, axis=2)


def whiten(data: Array, sources: int) -> tuple[Array, Array]:
    """Return the whitener onto the strongest directions, and its pseudo-inverse."""
    covariance = data @ _hermitian(data) / data.shape[2]
    floor = 1e-10 * np.einsum("kii->k", covariance).real + 1e-30
    covariance += floor[:, None, None] * np.eye(data.shape[1])
    if sources == data.shape[1]:
        colouring = np.linalg.cholesky(covariance)
        return np.linalg.inv(colouring), colouring
    powers, directions = (a[..., : -sources - 1 : -1] for a in np.linalg.eigh(covariance))
    levels = np.sqrt(powers)[:, None]
    return _hermitian(directions / levels), directions * levels


def separate_bins(z: Array, whitener: Array, colouring: Array, chain_length: int) -> Array:
    """Each bin starts from the one before. All chains of such starts advance together."""
    w = np.tile(np.eye(z.shape[1], dtype=complex), (len(z), 1, 1))
    for link in range(chain_length):
        k = np.arange(link, len(z), chain_length)
        start = w[k - 1] @ whitener[k - 1] @ colouring[k] if link else w[k]
        w[k] = natural_gradient(z[k], fastica(z[k], start))
    return w


def fastica(z: Array, start: Array) -> Array:
    """Symmetric complex FastICA. A bin leaves the iteration once it has settled."""
    w, moving = _unitary(start), np.arange(len(z))
    for _ in range(50):
        data, old = z[moving], w[moving]
        y = old @ data
        u = y.real**2 + y.imag**2
        g = 0.5 / np.sqrt(0.1 + u)
        slope = np.mean(g - 0.5 * u * g / (0.1 + u), axis=2, keepdims=True)
        w[moving] = new = _unitary((g * y) @ _hermitian(data) / z.shape[2] - slope * old)
        moving = moving[np.abs(np.sum(new * old.conj(), axis=2)).min(axis=1) <= 1 - 1e-6]
        if not moving.size:
            break
    return w


def natural_gradient(z: Array, w: Array, rate: float = 0.35) -> Array:
    """Twenty rounds of the scaled natural gradient."""
    for _ in range(20):
        y = w @ z
        g = (y / np.maximum(np.abs(y), 1e-3)) @ _hermitian(y) / z.shape[2]
        total = np.abs(g).sum(axis=(1, 2), keepdims=True)
        c = w.shape[1] / np.where(total > 1e-6, total, w.shape[1])  # 1 in an empty bin
        w = (1 + rate) * c * w - rate * c**2 * g @ w
    return w


def power_ratios(y: Array, mixing: Array) -> Array:
    """Equation 3 on the images' powers, with zero mean and unit norm over the frames."""
    power = np.abs(y) ** 2 * np.sum(np.abs(mixing) ** 2, axis=1)[..., None]
    ratios = power / (power.sum(axis=1, keepdims=True) + 1e-30)
    return _unit(ratios - ratios.mean(axis=2, keepdims=True))


def centroids(ratios: Array) -> Array:
    """Coarse clustering: every bin should match the mean over all bins."""
    return _unit(ratios.sum(axis=0, keepdims=True))


def adjacent_and_harmonic(ratios: Array) -> Array:
    """Local correction: bin k should match bins k ± 1 to 3, 2k and k / 2."""
    target = np.zeros_like(ratios)
    for distance in (1, 2, 3):
        target[distance:] += ratios[:-distance]
        target[:-distance] += ratios[distance:]
    target[1 : (len(ratios) + 1) // 2] += ratios[2::2]
    target[1:] += ratios[np.arange(1, len(ratios)) // 2]
    return target


def align(ratios: Array, targets: Callable[[Array], Array]) -> Array:
    """Return order[bin, source]. All bins move at once, which can cycle, so rounds are limited."""
    order = np.tile(np.arange(ratios.shape[1]), (len(ratios), 1))
    for _ in range(20):
        before, order = (
            order,
            _best_orders(targets(_reorder(ratios, order)) @ ratios.swapaxes(1, 2)),
        )
        if np.array_equal(order, before):
            break
    return order


def _best_orders(scores: Array) -> Array:
    sources = range(scores.shape[1])
    if len(sources) > 4:
        from scipy.optimize import linear_sum_assignment

        return np.array([linear_sum_assignment(one, maximize=True)[1] for one in scores])
    orders = np.array(list(permutations(sources)))
    best: Array = scores[:, sources, orders].sum(axis=2).argmax(axis=1)
    return orders[best]


def _reorder(rows: Array, order: Array) -> Array:
    return rows[np.arange(len(rows))[:, None], order]


def _hermitian(matrices: Array) -> Array:
    return matrices.conj().swapaxes(1, 2)


def _unitary(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices)
    return np.asarray(left @ right)


def _unit(rows: Array) -> Array:
    return np.asarray(rows / np.sqrt(np.sum(rows**2, axis=2, keepdims=True) + 1e-12))
