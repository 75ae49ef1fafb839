"""Finds where a recorder lost sound or was paused.

After a gap, the old offset never fits again. So only what lies before the first window that fits
and after the last is searched anew. A talker's longer path, or a call's echo, comes and goes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .inputs import Spectra
from .phases import HALF_FRAME_S, Phases, best_lag, lag_s, middle_delay_s
from .sketches import RATE, Floats, Sketch, Span, find_candidates
from .timebase import SHORTEST_GAP_S, Clock, Gap

_WINDOW_S = 3.0
_LEAST_AGREEMENT, _SURE_AGREEMENT = 30, 100  # against about 6 by chance
_COMPARED_S = 64  # on each side of a gap, to measure it
# Two hosts' strongest paths may lie this far apart, so a smaller step needs the same on both sides.
_WIDEST_PATHS_S, _SAME_PATHS = 0.08, 0.3
_LEAD_S = 20  # of room tone, to show that two tracks start together
_SHORTEST_LOOP_S = 1  # two recorders may lose the same by chance, but not so much
_SAME_ROOM = 1.8  # over any other delay
_HOP, _FRAMES_AT_ONCE = 256, 512


@dataclass(frozen=True)
class Stretch:
    """A span of the reference in which one clock without gaps holds."""

    clock: Clock
    first_s: float
    last_s: float

    @property
    def seconds(self) -> float:
        return self.last_s - self.first_s

    def inner(self) -> "Stretch":
        """Without the window at each end, which may lie across a gap."""
        margin_s = min(_WINDOW_S, self.seconds / 2)
        return Stretch(self.clock, self.first_s + margin_s, self.last_s - margin_s)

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

    def fitting_windows(self, stretch: Stretch, step: int = 1) -> Iterator[tuple[Span, float]]:
        """Those in which the sound bears out its clock, and how clearly. Backwards with -1."""
        count = max(0, round(stretch.seconds / _WINDOW_S))
        edges_s = np.linspace(stretch.first_s, stretch.last_s, count + 1).tolist()
        for span in [*pairwise(edges_s)][::step]:
            if (agreement := self.phases(stretch.clock, span).agreement()) > _LEAST_AGREEMENT:
                yield span, agreement

    def fitting_part(self, stretch: Stretch) -> Stretch | None:
        """From the first such window to the last."""
        if not (first := _first_sure(self.fitting_windows(stretch))):
            return None
        return Stretch(
            stretch.clock, min(first), max(_first_sure(self.fitting_windows(stretch, -1)))
        )


def _first_sure(windows: Iterator[tuple[Span, float]]) -> tuple[float, ...]:
    """Its edges, or none. A weak one that stands alone may be an echo."""
    last: tuple[float, ...] = ()
    for span, agreement in windows:
        if set(span) & set(last):
            return last + span
        if agreement > _SURE_AGREEMENT:
            return span
        last = span
    return ()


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
    stretches = _without_detours(stretches)
    return stretches if len(stretches) > 1 else [pair.overlap(stretches[0].clock)]


def _without_detours(stretches: list[Stretch]) -> list[Stretch]:
    """Where an offset comes back after a far one, that one was a sound that repeats."""
    kept: list[Stretch] = []
    for stretch in stretches:
        steps_s = [abs(stretch.clock.offset_s - other.clock.offset_s) for other in kept[-2:]]
        if len(steps_s) == 2 and steps_s[0] < SHORTEST_GAP_S and steps_s[1] > _SHORTEST_LOOP_S:
            kept[-2:] = [replace(kept[-2], last_s=stretch.last_s)]
        else:
            kept.append(stretch)
    return kept


def join_stretches(pair: Pair, stretches: list[Stretch]) -> Clock:
    """They must have one drift. The first one's offset stays."""
    stretches = [part for stretch in stretches for part in _cut_by_room(pair, stretch)]
    stretches[:1] = _from_the_start(pair, stretches[0])
    gaps, before = [], stretches[0]
    for after in stretches[1:]:
        earlier = pair.phases(before.clock, before.around(before.last_s, _COMPARED_S))
        span_s = after.around(after.first_s, _COMPARED_S)
        lag = lag_s(earlier, pair.phases(after.clock, span_s), HALF_FRAME_S)
        after = replace(after, clock=after.clock.moved(-lag))
        later = pair.phases(after.clock, span_s)
        paths = earlier.signature(), later.signature()
        lost_s = after.clock.offset_s - before.clock.offset_s
        likeness = np.vdot(*paths).real / np.prod(np.linalg.norm(paths, axis=1))
        sure = likeness > _SAME_PATHS or _room_lag_s(earlier, later) is not None
        if abs(lost_s) < (SHORTEST_GAP_S if sure else _WIDEST_PATHS_S):
            before = replace(before, last_s=after.last_s)
            continue
        room = earlier.room_signature() + later.room_signature()
        change_s = _change_s(pair, before, after, [paths[0] + paths[1], room])
        gaps.append(Gap(before.clock.own_time(change_s), lost_s))
        before = after
    return replace(stretches[0].clock, gaps=tuple(gaps))


def _room_lag_s(earlier: Phases, later: Phases) -> float | None:
    """None unless both surely hear the same room tone."""
    change = later.room_signature() * earlier.room_signature().conj()
    lag, fit = best_lag([change], HALF_FRAME_S)
    return lag if fit > _SAME_ROOM else None


def _cut_by_room(pair: Pair, stretch: Stretch) -> list[Stretch]:
    """Its two ends, if the room tone shows a step that another talker's path has hidden."""
    seconds = min(_COMPARED_S, stretch.seconds / 3)
    first = replace(stretch, last_s=stretch.first_s + seconds)
    last = replace(stretch, first_s=stretch.last_s - seconds)
    earlier, later = (pair.phases(end.clock, (end.first_s, end.last_s)) for end in (first, last))
    lag = _room_lag_s(earlier, later)
    if lag is None or abs(lag) < SHORTEST_GAP_S:
        return [stretch]
    # The clock may be that of either end. It is the one whose talkers lie nearer to it.
    late_s = lag * (abs(middle_delay_s([later])) < abs(middle_delay_s([earlier])))
    clock = stretch.clock.moved(late_s)
    return [replace(first, clock=clock), replace(last, clock=clock.moved(-lag))]


def _from_the_start(pair: Pair, first: Stretch) -> list[Stretch]:
    """The first stretch, after another if a gap parts the tracks before anybody speaks."""
    if abs(first.clock.offset_s) > _WIDEST_PATHS_S and (talk := pair.fitting_part(first)):
        lead = Stretch(Clock(0, first.clock.drift), 0, min(_LEAD_S, talk.first_s))
        heard = pair.phases(talk.clock, talk.around(talk.first_s, _COMPARED_S))
        lag = _room_lag_s(pair.phases(lead.clock, (0, lead.last_s)), heard)
        if lag is not None and abs(lag) < _WIDEST_PATHS_S / 2:
            return [lead, talk]
    return [replace(first, first_s=pair.overlap(first.clock).first_s)]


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
        if part and not any(_is_a_path(pair, part, stretch) for stretch in neighbours):
            found.append(part)
    return max(found, key=lambda stretch: stretch.seconds, default=None)


def _is_a_path(pair: Pair, new: Stretch, known: Stretch) -> bool:
    """Whether both clocks fit at once, away from where the stretches may meet: the new one in the
    known stretch, or the known one to the room tone in the new.
    """
    spans_s = (part.inner().around(new.first_s, _COMPARED_S) for part in (known, new))
    lag = _room_lag_s(*(pair.phases(known.clock, span_s) for span_s in spans_s))
    if lag is not None and abs(lag) < SHORTEST_GAP_S / 2:
        return True
    return bool(pair.fitting_part(replace(known.inner(), clock=new.clock)))


def _change_s(pair: Pair, before: Stretch, after: Stretch, signatures: list[Spectra]) -> float:
    """The moment of the reference up to which the first clock fits best. Room tone shows it too."""
    lost_s = max(0.0, after.clock.offset_s - before.clock.offset_s)
    first_s, step_s = max(before.first_s, before.last_s - _LEAD_S), _HOP / RATE
    last_s = max(before.last_s, after.first_s - lost_s + _WINDOW_S)

    def matches(clock: Clock, start_s: float) -> Floats:
        span_s = start_s, start_s + (_FRAMES_AT_ONCE + 0.5) * step_s
        phases = Phases(pair.reference, pair.track, clock, span_s, _HOP)
        return np.asarray(sum(map(phases.matches, signatures)))

    leads = np.concatenate(
        [
            matches(before.clock, start_s) - matches(after.clock, start_s + lost_s)
            for start_s in np.arange(first_s, last_s, _FRAMES_AT_ONCE * step_s)
        ]
    )
    return float(first_s + (np.cumsum(leads).argmax() + 0.5) * step_s + HALF_FRAME_S)
