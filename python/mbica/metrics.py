"""Measures of separation, as the field reports them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays.inputs import as_samples
from ._arrays.scoring import Array, Scores, score_images, score_pesq

__all__ = ["Scores", "bss_eval_images", "pesq"]

Images = NDArray[np.floating[Any]]

_PIECE_SAMPLES = 1 << 16


def bss_eval_images(reference: ArrayLike, estimate: ArrayLike) -> Scores:
    """BSS Eval's measures for source images (Vincent and others 2007), under the best mean SIR.

    Both arrays are (sources, samples, channels), or (sources, samples) for one channel. If their
    counts of sources differ, as many as possible are paired under the best mean SDR, and the rest
    are the scores' `missed` or `extra`.
    """
    truth, found = _as_pair(reference, estimate)
    return score_images(_in_pieces(truth, found), len(truth), len(found), truth.shape[2])


def pesq(reference: ArrayLike, estimate: ArrayLike, sample_rate: int) -> Array:
    """PESQ of each estimate against the reference at the same index, in the first channel.

    It is narrow-band below 16 kHz, and wide-band otherwise. It needs the `pesq` extra.
    """
    truth, found = _as_pair(reference, estimate)
    if len(truth) != len(found):
        raise ValueError(
            f"the reference has {len(truth)} sources but the estimate has {len(found)}; "
            "pair them first, with bss_eval_images"
        )
    return score_pesq(_in_pieces(truth, found), len(truth), truth.shape[1], sample_rate)


def _in_pieces(truth: Images, found: Images) -> Iterator[Images]:
    for start in range(0, truth.shape[1], _PIECE_SAMPLES):
        yield np.concatenate([x[:, start : start + _PIECE_SAMPLES] for x in (truth, found)])


def _as_pair(reference: ArrayLike, estimate: ArrayLike) -> tuple[Images, Images]:
    truth, found = _as_images(reference, "reference"), _as_images(estimate, "estimate")
    for what, a, b in zip(("samples", "channels"), truth.shape[1:], found.shape[1:], strict=True):
        if a != b:
            raise ValueError(
                f"the reference has {a} {what} but the estimate has {b}; they must match"
            )
    return truth, found


def _as_images(images: ArrayLike, name: str) -> Images:
    array = np.asarray(images)
    array = array if array.dtype.kind == "f" else as_samples(array)
    if array.ndim not in (2, 3) or array.size == 0:
        raise ValueError(f"the {name} must be (sources, samples, channels), not {array.shape}")
    return np.atleast_3d(array)
