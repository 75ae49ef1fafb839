"""Finds where one recorder's sound lies in another's, and how fast their clocks drift apart.

The offset comes from the onsets in a few bands, to a hundredth of a second, and the drift from the
phases.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from .gaps import Pair, Stretch, find_stretches, join_stretches
from .phases import Phases, best_drift, lag_s, middle_delay_s
from .sketches import Candidate, Sketch, find_candidates
from .timebase import Clock

_GROUP_S, _MOST_GROUPS = 64, 12  # talkers hold still within a group, but need not between them
_LEAST_COHERENCE = 1.4  # against 1 by chance
_LEAST_LAGS = 3  # between groups, for their median to outvote a change of talker
_AS_GOOD = 0.8

# A clock moves every source's delay alike and without bound, and so tightens all bunches. People
# who sway, lean or walk move only their own, and not far.
_LEAST_TIGHTENING = 1.15
_FARTHEST_SWAY_S, _FARTHEST_WALK_S = 0.001, 0.02


def find_clock(reference: Sketch, track: Sketch, twins: bool) -> Clock | None:
    """None if the two share no sound. Twins are likely from one recorder."""
    pair = Pair(reference, track)
    candidates = find_candidates(reference, track, (0, reference.seconds), (0, track.seconds))
    in_step = Candidate(min(reference.seconds, track.seconds) / 2, 0.0)
    for candidate in [in_step, *candidates] if twins else [*candidates, in_step]:
        clock, centre_s = Clock(candidate.offset_s), candidate.centre_s
        coherence, drift = _group_at(pair, clock, centre_s).scan()
        if coherence > _LEAST_COHERENCE:
            clock = clock.turned(centre_s, drift)
            clock = clock.turned(centre_s, best_drift([_group_at(pair, clock, centre_s)]))
            clock = clock.moved(-middle_delay_s([_group_at(pair, clock, centre_s)]))
            clock = clock.turned(centre_s, best_drift(_groups(pair, [pair.overlap(clock)])[0]))
            clock, *rivals = _best_fits(pair, clock, candidate)
            found = _refine(pair, find_stretches(pair, clock), twins)
            return replace(found, rival_offset_s=rivals[0].offset_s) if rivals else found
    return None


def _best_fits(pair: Pair, clock: Clock, candidate: Candidate) -> list[Clock]:
    """The clock that fits the most, and any others that fit as steadily, as under a loop."""
    if not candidate.rivals_s:
        return [clock]
    clocks = [clock, *(clock.moved(rival - candidate.offset_s) for rival in candidate.rivals_s)]
    overlaps = [pair.overlap(one) for one in clocks]
    fitted_s = np.array([sum(b - a for (a, b), _ in pair.fitting_windows(o)) for o in overlaps])
    shares = fitted_s / np.maximum([overlap.seconds for overlap in overlaps], 1e-9)
    best, *others = sorted(
        range(len(clocks)), key=lambda n: (-round(fitted_s[n]), abs(clocks[n].offset_s))
    )
    return [clocks[best]] + [
        clocks[n]
        for n in others
        if shares[n] > _AS_GOOD * shares[best] and fitted_s[n] > fitted_s[best] / 2
    ]


def _refine(pair: Pair, stretches: list[Stretch], twins: bool) -> Clock:
    if len(stretches) > 1:  # the first scan may have lain across a gap
        longest = max(_flat(_groups(pair, stretches)), key=lambda group: len(group.times_s))
        stretches = _turned(stretches, longest.scan()[1])
    stretches = _turned(stretches, best_drift(_flat(_groups(pair, stretches))))
    groups = _groups(pair, stretches)
    slopes = [lag_s(a, b) / (b.centre_s - a.centre_s) for own in groups for a, b in pairwise(own)]
    if spans_groups := _agree(slopes, stretches[0].clock.drift):
        stretches = _turned(stretches, float(np.median(slopes)))

    # A drift that the sound does not prove is none: tracks of one recorder must stay untouched.
    steady = _turned(stretches, -stretches[0].clock.drift)
    slip_s = abs(stretches[0].clock.drift) * sum(stretch.seconds for stretch in stretches)
    if slip_s < (2 * _FARTHEST_SWAY_S if spans_groups else _FARTHEST_WALK_S):
        with_drift, without = (
            sum(group.bunching(0).sum() for group in _flat(_groups(pair, some)))
            for some in (stretches, steady)
        )
        if with_drift <= _LEAST_TIGHTENING * without or (twins and slip_s < _FARTHEST_SWAY_S):
            stretches = steady
    centred = [
        replace(stretch, clock=stretch.clock.moved(-middle_delay_s(own)))
        for stretch, own in zip(stretches, _groups(pair, stretches), strict=True)
    ]
    return join_stretches(pair, centred)


def _agree(slopes: list[float], drift: float) -> bool:
    """Whether what is left of a drift between groups bears it out, and is not people's moves."""
    if len(slopes) < _LEAST_LAGS:
        return False
    middle = np.median(slopes)
    return bool(np.median(np.abs(np.array(slopes) - middle)) < abs(drift + middle) / 2)


def _turned(stretches: list[Stretch], drift: float) -> list[Stretch]:
    return [replace(s, clock=s.clock.turned((s.first_s + s.last_s) / 2, drift)) for s in stretches]


def _group_at(pair: Pair, clock: Clock, centre_s: float) -> Phases:
    return pair.phases(clock, pair.overlap(clock).around(centre_s, _GROUP_S))


def _groups(pair: Pair, stretches: list[Stretch]) -> list[list[Phases]]:
    """Spread evenly over each stretch."""
    apart_s = max(_GROUP_S, sum(stretch.seconds for stretch in stretches) / _MOST_GROUPS)
    groups = []
    for stretch in stretches:
        count = max(1, round(stretch.seconds / apart_s))
        centres_s = stretch.first_s + (np.arange(count) + 0.5) * stretch.seconds / count
        groups.append([pair.phases(stretch.clock, stretch.around(s, _GROUP_S)) for s in centres_s])
    return groups


def _flat(groups: list[list[Phases]]) -> list[Phases]:
    return [group for own in groups for group in own]
