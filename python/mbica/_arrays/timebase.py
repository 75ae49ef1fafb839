"""How one recorder's time runs against another's."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from .sketches import Floats

_Times = TypeVar("_Times", float, Floats)

SHORTEST_GAP_S = 0.025  # a smaller step may be another talker's path
_SAME_GAP_S = 2  # how far two findings of one gap may lie apart


class Gap(NamedTuple):
    own_s: float
    lost_s: float
    """By the track. If it is negative, the reference lacks that much of the track from here."""


@dataclass(frozen=True)
class Clock:
    """Up to its first gap, a track's own time is (1 + drift) * (the reference's - offset_s)."""

    offset_s: float = 0.0
    drift: float = 0.0
    gaps: tuple[Gap, ...] = ()
    rival_offset_s: float | None = field(default=None, compare=False)
    """One that fits as well, because the sound repeats."""

    def own_time(self, reference_s: _Times) -> _Times:
        """As if it had no gaps."""
        return (1 + self.drift) * (reference_s - self.offset_s)

    def reference_time(self, own_s: float) -> float:
        lost_s = sum(gap.lost_s for gap in self.gaps if gap.own_s < own_s)
        return self.offset_s + own_s / (1 + self.drift) + lost_s

    def until(self, own_s: float) -> "Clock":
        """Without the gaps after that."""
        return replace(self, gaps=tuple(gap for gap in self.gaps if gap.own_s < own_s))

    def moved(self, by_s: float) -> "Clock":
        return Clock(self.offset_s + by_s, self.drift)

    def turned(self, about_s: float, drift: float) -> "Clock":
        """With more drift, and the same own time at `about_s`."""
        total = self.drift + drift
        return Clock(about_s - (about_s - self.offset_s) * (1 + self.drift) / (1 + total), total)

    def after(self, other: "Clock") -> "Clock":
        """Against `other`'s reference, if this one's is the track that `other` describes."""
        drift = (1 + self.drift) * (1 + other.drift) - 1
        offset_s = other.reference_time(self.offset_s)
        gaps = list(self.gaps)
        for gap in (gap for gap in other.gaps if gap.own_s >= self.offset_s):
            earlier_s = sum(
                own.lost_s
                for own in self.gaps
                if self.reference_time(own.own_s) < gap.own_s - _SAME_GAP_S
            )
            gaps.append(Gap(self.own_time(gap.own_s - earlier_s), gap.lost_s))
        return Clock(offset_s, drift, _merged(gaps), self.rival_offset_s)


def unpaused(clocks: Iterable[Clock]) -> Clock:
    """The clock of their reference, against a time that went on while it was paused."""
    lacks = [
        Gap(clock.reference_time(gap.own_s), -gap.lost_s)
        for clock in clocks
        for gap in clock.gaps
        if gap.lost_s < 0
    ]
    pauses: list[Gap] = []
    for gap in sorted(lacks, key=lambda gap: -gap.lost_s):  # another may have paused a part of it
        if all(abs(gap.own_s - pause.own_s) >= _SAME_GAP_S for pause in pauses):
            pauses.append(gap)
    return Clock(gaps=tuple(sorted(pauses)))


def _merged(gaps: list[Gap]) -> tuple[Gap, ...]:
    """What only the track in the middle lost is found on both sides of it, and cancels."""
    merged: list[Gap] = []
    for gap in sorted(gaps):
        if merged and gap.own_s - merged[-1].own_s < _SAME_GAP_S:
            earlier = merged.pop()
            gap = Gap(earlier.own_s, earlier.lost_s + gap.lost_s)
        merged.append(gap)
    return tuple(gap for gap in merged if abs(gap.lost_s) >= SHORTEST_GAP_S)
