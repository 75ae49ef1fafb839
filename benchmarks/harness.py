"""What the benchmarks share: their arguments, their clock and their tables."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits


def start(description: str | None, *extra: tuple[str, dict[str, object]]) -> Namespace:
    """Parse the command line, and keep BLAS to one thread so that times compare."""
    parser = ArgumentParser(description=description)
    parser.add_argument("--corpus", type=Path, help="a folder with speech/*.flac and rooms/*.npy")
    for flag, options in extra:
        parser.add_argument(flag, **options)
    threadpool_limits(1)
    return parser.parse_args()


def fastest_ms(jobs: Sequence[Callable[[], object]], turns: int = 7) -> NDArray[np.float64]:
    """Each job's best time. They take turns, so that a busy moment slows them all alike."""
    times = np.empty((turns, len(jobs)))
    for turn, index in np.ndindex(times.shape):
        began = time.perf_counter()
        jobs[index]()
        times[turn, index] = time.perf_counter() - began
    return 1000 * times.min(axis=0)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 1) -> None:
    """In Markdown."""
    print()
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
