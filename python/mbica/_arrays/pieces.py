"""Long signals as runs of (samples, channels) pieces."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .inputs import Samples

PIECE_SAMPLES = 1 << 16

_Array = TypeVar("_Array", bound=NDArray[Any])


def in_pieces(signal: _Array) -> Iterator[_Array]:
    for start in range(0, len(signal), PIECE_SAMPLES):
        yield signal[start : start + PIECE_SAMPLES]  # type: ignore[misc]


def in_even_pieces(pieces: Iterable[Samples], length: int = PIECE_SAMPLES) -> Iterator[Samples]:
    """The same samples in pieces of `length`, but for the last."""
    held, samples = [], 0
    for piece in pieces:
        held.append(piece)
        samples += len(piece)
        if samples >= length:
            whole = np.concatenate(held) if len(held) > 1 else piece
            *full, rest = np.split(whole, range(length, samples + 1, length))
            yield from full
            held, samples = [rest] if len(rest) else [], len(rest)
    if samples:
        yield np.concatenate(held)


def silence(samples: int, channels: int) -> Iterator[Samples]:
    for start in range(0, samples, PIECE_SAMPLES):
        yield np.zeros((min(PIECE_SAMPLES, samples - start), channels), np.float32)
