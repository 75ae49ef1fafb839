"""Takes a recording through the core's session. cpp/src/offline/separate.cpp is its twin."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .inputs import Samples
from .paper import PaperDemixing
from .stft import Stft


class Piece(NamedTuple):
    """Separated sound. Sources keep their numbers, but one more may join in any piece."""

    sources: Samples
    """(sources, samples)"""
    residual: Samples
    """(samples, channels)"""
    images: Samples | None
    """(sources, samples, channels), if they were asked for"""
    shadows: Samples
    """(shadows, sources, samples)"""


def run_segments(
    session: _core.Session,
    second_reading: Iterable[NDArray[np.floating[Any]]],
    channels: int,
    workers: _core.Workers,
    backend: str,
    with_images: bool = True,
) -> Iterator[Piece]:
    """After the survey. The second reading is not started unless it is needed."""
    unread = iter(second_reading)
    while not session.is_finished:
        if (separation := session.next()) is None:
            if (more := next(unread, None)) is None:
                raise ValueError("the recording was shorter at its second reading")
            session.feed(more)
            continue
        while current := separation.next_pass():
            run_pass(separation, current, workers, backend)
        del separation  # the session ends its life
        count, samples = session.settle()
        images = np.empty((count, samples, channels), np.float32) if with_images else None
        residual, sources = (
            np.empty(s, np.float32) for s in ((samples, channels), (count, samples))
        )
        shadows = np.empty((session.shadows, count, samples), np.float32)
        session.write(images, residual, sources, shadows)
        yield Piece(sources, residual, images, shadows)


def run_pass(
    separation: _core.Separation, current: _core.Pass, workers: _core.Workers, backend: str
) -> None:
    slots = len(current.observed)
    paper = current.is_the_papers
    stage = PaperDemixing(separation, slots, backend) if paper else separation.begin(current)
    stft = Stft(separation.inputs(), current.window, current.length, current.hop, workers)
    stft.visit(current.observed, stage.observe)
    stage.fit(slots, workers)
    stft.filter(stage.apply, separation.outputs(stage.outputs()), current.wanted_from)
    del stage
    separation.end(current)
