"""Decodes on a thread of its own, while the core works on what came before."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

from .._arrays.inputs import Samples


def made_ahead(pieces: Iterator[Samples], count: int) -> Generator[Samples, None, None]:
    """The same pieces, made up to `count` in advance. Close it to stop that."""
    maker = ThreadPoolExecutor(1)
    try:
        coming = deque(maker.submit(next, pieces, None) for _ in range(count))
        while (piece := coming.popleft().result()) is not None:
            coming.append(maker.submit(next, pieces, None))
            yield piece
    finally:
        maker.shutdown(cancel_futures=True)
