"""Finds where a recorder lost sound or was paused.

After a gap, the old offset never fits again. So only what lies before the first window that fits
and after the last is searched anew. A talker's longer path, or a call's echo, comes and goes.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .phases import NEAR_S, Phases, lag_s
from .sketches import RATE, Floats, Sketch, Span, find_candidates
from .timebase import SHORTEST_GAP_S, Clock, Gap

_WINDOW_S = 3.0
_LEAST_AGREEMENT, _SURE_AGREEMENT = 30, 100  # against about 6 by chance
_COMPARED_S = 32  # on each side of a gap, to measure it
_FRAME, _HOP, _FRAMES_AT_ONCE = 1024, 256, 512


@dataclass(frozen=True)
class Stretch:
    """A span of the reference in which one clock without gaps holds."""

    clock: Clock
    first_s: float
    last_s: float

    @property
    def seconds(self) -> float:
        return self.last_s - self.first_s

    def around(self, centre_s: float, seconds: float) -> Span:
        """As much of that as it holds, shifted to lie within it."""
        first_s = max(self.first_s, min(centre_s - seconds / 2, self.last_s - seconds))
        return first_s, min(first_s + seconds, self.last_s)


@dataclass(frozen=True)
class Pair:
    reference: Sketch
    track: Sketch

    def phases(self, clock: Clock, span_s: Span) -> Phases:
        return Phases(self.reference, self.track, clock, span_s)

    def overlap(self, clock: Clock) -> Stretch:
        last_s = min(self.reference.seconds, clock.reference_time(self.track.seconds))
        return Stretch(clock, max(0.0, clock.offset_s), last_s)

    def fitting_windows(self, stretch: Stretch) -> dict[Span, float]:
        """Those in which the sound bears out its clock, and how clearly."""
        count = max(0, round(stretch.seconds / _WINDOW_S))
        windows = pairwise(np.linspace(stretch.first_s, stretch.last_s, count + 1).tolist())
        agreements = {span: self.phases(stretch.clock, span).agreement() for span in windows}
        return {span: value for span, value in agreements.items() if value > _LEAST_AGREEMENT}

    def fitting_part(self, stretch: Stretch) -> Stretch | None:
        """From the first such window to the last. A weak one that stands alone may be an echo."""
        windows = self.fitting_windows(stretch)
        sure = [span for span, value in windows.items() if value > _SURE_AGREEMENT]
        sure += [(a[0], b[1]) for a, b in pairwise(windows) if a[1] == b[0]]
        return Stretch(stretch.clock, min(sure)[0], max(s[1] for s in sure)) if sure else None


def find_stretches(pair: Pair, clock: Clock) -> list[Stretch]:
    """In order, from a clock that holds somewhere. A lone one spans all that the tracks share."""
    if not (first := pair.fitting_part(pair.overlap(clock))):
        return [pair.overlap(clock)]
    stretches, at = [first], 0
    while at <= len(stretches):
        before, after = stretches[at - 1] if at else None, next(iter(stretches[at:]), None)
        if found := _stretch_between(pair, before, after, clock.drift):
            stretches.insert(at, found)
        else:
            at += 1
    return stretches if len(stretches) > 1 else [pair.overlap(clock)]


def join_stretches(pair: Pair, stretches: list[Stretch]) -> Clock:
    """They must have one drift. The first one's offset stays."""
    gaps, before = [], stretches[0]
    for after in stretches[1:]:
        earlier = pair.phases(before.clock, before.around(before.last_s, _COMPARED_S))
        later = pair.phases(after.clock, after.around(after.first_s, _COMPARED_S))
        after = replace(after, clock=after.clock.moved(-lag_s(earlier, later)))
        if abs(lost_s := after.clock.offset_s - before.clock.offset_s) >= SHORTEST_GAP_S:
            gaps.append(Gap(before.clock.own_time(_change_s(pair, before, after)), lost_s))
        before = after
    return replace(stretches[0].clock, gaps=tuple(gaps))


def _stretch_between(
    pair: Pair, before: Stretch | None, after: Stretch | None, drift: float
) -> Stretch | None:
    """Either neighbour may be the recording's edge."""
    first_s, own_first_s = 0.0, 0.0
    last_s, own_last_s = pair.reference.seconds, pair.track.seconds
    if before:
        first_s, own_first_s = before.last_s, before.clock.own_time(before.last_s)
    if after:
        last_s, own_last_s = after.first_s, after.clock.own_time(after.first_s)
    if min(last_s - first_s, own_last_s - own_first_s) < 1.5 * _WINDOW_S:
        return None

    neighbours = [stretch for stretch in (before, after) if stretch]
    tried, found = [stretch.clock for stretch in neighbours], []
    for candidate in find_candidates(
        pair.reference, pair.track, (first_s, last_s), (own_first_s, own_last_s)
    ):
        clock = Clock(candidate.offset_s).turned(candidate.centre_s, drift)
        if any(abs(clock.offset_s - other.offset_s) < SHORTEST_GAP_S for other in tried):
            continue
        tried.append(clock)
        start_s = max(first_s, clock.reference_time(own_first_s))
        end_s = min(last_s, clock.reference_time(own_last_s))
        part = pair.fitting_part(Stretch(clock, start_s, end_s))
        if part and not any(_is_a_path(pair, clock, stretch) for stretch in neighbours):
            found.append(part)
    return max(found, key=lambda stretch: stretch.seconds, default=None)


def _is_a_path(pair: Pair, clock: Clock, stretch: Stretch) -> bool:
    """Whether the clock also fits in a stretch of another, away from where they may meet."""
    inner = Stretch(clock, stretch.first_s + _WINDOW_S, stretch.last_s - _WINDOW_S)
    return pair.fitting_part(inner) is not None


def _change_s(pair: Pair, before: Stretch, after: Stretch) -> float:
    """The moment of the reference up to which the first clock fits best."""
    lost_s = max(0.0, after.clock.offset_s - before.clock.offset_s)
    first_s = before.last_s - _WINDOW_S
    times_s = np.arange(first_s, max(first_s, after.first_s - lost_s) + _WINDOW_S, _HOP / RATE)
    leads = [
        _fit(pair, before.clock, some_s) - _fit(pair, after.clock, some_s + lost_s)
        for some_s in np.array_split(times_s, 1 + len(times_s) // _FRAMES_AT_ONCE)
    ]
    return float(times_s[np.cumsum(np.concatenate(leads)).argmax()] + (_FRAME + _HOP) / 2 / RATE)


def _fit(pair: Pair, clock: Clock, starts_s: Floats) -> Floats:
    """For each frame, how sharply the tracks agree at some delay near the clock's."""
    cross = pair.track.spectra(clock.own_time(starts_s), _FRAME)
    cross = cross * pair.reference.spectra(starts_s, _FRAME).conj()
    by_delay = np.fft.irfft(cross / (np.abs(cross) + 1e-30))
    reach = round(NEAR_S * RATE)
    return np.asarray(np.abs(by_delay[:, np.arange(-reach, reach + 1)]).max(axis=1), float)
