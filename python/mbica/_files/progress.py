"""Progress bars, which show only on a terminal."""

import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from .._arrays.inputs import Samples

# Each pass's rough share of the time, for a second of one track.
_COSTS = {"aligning": 1, "listening": 1, "separating": 4}


def progress_bar(wanted: bool, total: float, **style: Any) -> Any:
    from tqdm import tqdm

    return tqdm(
        total=total, disable=None if wanted else True, leave=False, file=sys.stderr, **style
    )


def check_stop(stop: threading.Event | None) -> None:
    if stop and stop.is_set():
        raise CancelledError


class Progress:
    """One bar over all the passes through a recording. Setting `stop` ends the work."""

    def __init__(self, wanted: bool, tracks_s: list[float], stop: threading.Event | None) -> None:
        """The first of the tracks is as long as the recording."""
        self._stop, self._aligned_s = stop, sum(tracks_s) if len(tracks_s) > 1 else 0
        self._bar = progress_bar(
            wanted, self._total(tracks_s[0]), bar_format="{l_bar}{bar}| {elapsed}<{remaining}"
        )

    def watch(
        self, pieces: Iterable[Samples], rate: int, doing: str | None = None
    ) -> Iterator[Samples]:
        for piece in pieces:
            yield piece
            self.advance(len(piece) / rate, doing)

    def advance(self, seconds: float, doing: str | None) -> None:
        check_stop(self._stop)
        if doing:
            self._bar.set_description(doing, refresh=False)
            self._bar.update(min(_COSTS[doing] * seconds, self._bar.total - self._bar.n))

    def set_length(self, seconds: float) -> None:
        """Once it is known for certain, which is when only the separating is left."""
        self._bar.total = self._total(seconds)
        self._bar.n = self._bar.total - _COSTS["separating"] * seconds

    def close(self) -> None:
        self._bar.close()

    def _total(self, seconds: float) -> float:
        return (
            _COSTS["aligning"] * self._aligned_s
            + (_COSTS["listening"] + _COSTS["separating"]) * seconds
        )
