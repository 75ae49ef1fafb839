"""Brings the tracks of separate recorders into step with the first."""

import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .clocks import find_clock
from .inputs import Samples, as_int, as_mixture, as_samples
from .notes import ChannelWarning, Note, listing
from .phases import LARGEST_DRIFT
from .pieces import in_pieces, silence
from .sketches import Sketch
from .timebase import Clock, unpaused

# Sound itself takes this long to reach a far microphone. Tracks of exactly one length and rate are
# likely from one recorder, where even a call's echo may be late.
_IN_STEP_S, _TWINS_IN_STEP_S = 0.03, 0.32
_CLEARLY_QUIETER = 1.6  # 2 dB
_LARGEST_CLOCK_DRIFT = 250e-6
_MOST_REFERENCES = 3


@dataclass(frozen=True)
class Timing:
    """How a set of tracks fits together."""

    clocks: list[Clock | None]
    """Each against the first that has one. None if it shares no sound with those."""
    samples: list[int]
    best_track: int
    """The first, unless the tracks are from several recorders and another hisses clearly less."""

    def through_pauses(self, rates: Sequence[int]) -> "Timing":
        """With silence where the first track paused, so that the others need skip nothing."""
        first = unpaused(filter(None, self.clocks))
        clocks = [
            clock and clock.after(first).until(samples / rate)
            for clock, samples, rate in zip(self.clocks, self.samples, rates, strict=True)
        ]
        return replace(self, clocks=clocks) if first.gaps else self


class Synchronised(NamedTuple):
    mixture: Samples
    """(samples, channels): all tracks' channels, at the first track's rate, start and length."""
    offsets_s: list[float]
    """When each track started, in the first one's time."""
    drifts_ppm: list[float]
    """How much faster each one's clock runs than the first one's."""


def synchronise(tracks: Sequence[ArrayLike], sample_rates: int | Sequence[int]) -> Synchronised:
    """Align recordings of one event by their sound, for `separate`.

    They may start up to ten minutes apart, drift by up to 1200 ppm, and have gaps, which are mended
    with a warning. Those that are in step already stay untouched, as does one that shares no sound
    with the others, with a warning.

    Args:
        tracks: (samples,) or (samples, channels) each.
        sample_rates: In hertz: one for all, or one for each.
    """
    arrays = [as_samples(as_mixture(track)) for track in tracks]
    listed = sample_rates if np.iterable(sample_rates) else [sample_rates] * len(arrays)
    rates = [as_int("sample_rates", rate) for rate in listed]
    if not arrays or len(rates) != len(arrays) or min(rates) <= 0 or not all(map(len, arrays)):
        raise ValueError("synchronise needs tracks that hold samples, and a sample rate for each")
    timing = find_timing(map(in_pieces, arrays), rates)
    clocks = [clock or Clock() for clock in timing.clocks]
    for number, found in enumerate(timing.clocks, 1):
        for note in describe_clock(found, f"track {number}"):
            warnings.warn(note.message, ChannelWarning, stacklevel=2)
    columns = [
        np.concatenate([*retime(in_pieces(x), x.shape[1], (rate, rates[0]), clock, len(arrays[0]))])
        for x, rate, clock in zip(arrays, rates, clocks, strict=True)
    ]
    return Synchronised(
        np.hstack(columns), [float(c.offset_s) for c in clocks], [1e6 * c.drift for c in clocks]
    )


def find_timing(tracks: Iterable[Iterable[Samples]], rates: Sequence[int]) -> Timing:
    """Reads each track once."""
    with ExitStack() as stack:
        pairs = zip(tracks, rates, strict=True)
        sketches = [stack.enter_context(closing(Sketch(*pair))) for pair in pairs]
        samples = [sketch.source_samples for sketch in sketches]
        # A jingle that is named first must not keep the microphones from finding each other.
        groups = (_place(sketches, rates, first) for first in range(len(rates))[:_MOST_REFERENCES])
        clocks = next((group for group in groups if len(group) > 1), {0: Clock()})
    best = max(clocks, key=lambda n: sketches[n].clarity)
    apart = any(clock != Clock() for clock in clocks.values())
    better = apart and sketches[best].clarity > _CLEARLY_QUIETER * sketches[0].clarity
    return Timing([clocks.get(n) for n in range(len(rates))], samples, best if better else 0)


def _place(sketches: list[Sketch], rates: Sequence[int], first: int) -> dict[int, Clock]:
    """The clocks of a track, and of the later ones that can be placed against it."""
    forms = [(sketch.source_samples, rate) for sketch, rate in zip(sketches, rates, strict=True)]
    clocks, anchors = {first: Clock()}, [first]
    for anchor in anchors:  # a track may share sound only with one that is placed after it
        for n in sorted(set(range(first, len(rates))) - set(clocks)):
            twins = forms[n] == forms[anchor]
            if found := find_clock(sketches[anchor], sketches[n], twins):
                near = abs(found.offset_s) < (_TWINS_IN_STEP_S if twins else _IN_STEP_S)
                if near and not found.drift:
                    found = replace(found, offset_s=0.0, rival_offset_s=None)
                clocks[n] = found.after(clocks[anchor])
                anchors.append(n)
    return clocks


def describe_clock(clock: Clock | None, name: str) -> list[Note]:
    """What was mended in a track, or is in doubt. Times are those of the outputs."""
    if clock is None:
        message = (
            f"{name} shares no sound with the others, or drifts by more than "
            f"{1e6 * LARGEST_DRIFT:.0f} ppm; it is left where it starts"
        )
        return [Note("unplaced", message)]
    notes = []
    for lost_here in (True, False):
        gaps = [
            (clock.reference_time(gap.own_s), abs(gap.lost_s))
            for gap in clock.gaps
            if (gap.lost_s > 0) == lost_here
        ]
        if gaps:
            places = listing([f"{lost_s:.3f} s at {at_s:.1f} s" for at_s, lost_s in gaps])
            message = (
                f"{name} lacks {places}; silence stands in for that"
                if lost_here
                else f"the first track lacks {places}; that much of {name} is left out"
            )
            notes.append(Note("gap", message, time_s=gaps[0][0]))
    if abs(clock.drift) > _LARGEST_CLOCK_DRIFT:
        message = (
            f"{name} drifts by {1e6 * clock.drift:+.0f} ppm, which is more than clocks do; "
            "that is corrected, but check its sample rate"
        )
        notes.append(Note("large_drift", message))
    if clock.rival_offset_s is not None:
        message = (
            f"the offset of {name} is uncertain, because its sound repeats: "
            f"{clock.offset_s:+.2f} s is used, but {clock.rival_offset_s:+.2f} s fits as well"
        )
        notes.append(Note("uncertain_offset", message, time_s=clock.offset_s))
    return notes


def retime(
    pieces: Iterable[Samples], channels: int, rates: tuple[int, int], clock: Clock, samples: int
) -> Iterator[Samples]:
    """Exactly `samples` samples of a track, in its reference's time. rates: its own, then that."""
    position = round(clock.offset_s * rates[1])
    yield from silence(min(position, samples), channels)
    resampled = _resample(pieces, channels, rates[0] * (1 + clock.drift), rates[1])
    gaps = [
        (round(gap.own_s / (1 + clock.drift) * rates[1]), round(gap.lost_s * rates[1]))
        for gap in clock.gaps
    ]
    for piece in _mend(resampled, channels, gaps):
        yield piece[max(0, -position) : max(0, samples - position)]
        position += len(piece)
    yield from silence(samples - max(0, position), channels)


def _mend(
    pieces: Iterable[Samples], channels: int, gaps: list[tuple[int, int]]
) -> Iterator[Samples]:
    """At each (sample, lost), puts in that much silence, or takes samples out if it is negative."""
    ahead, start, resume = deque(gaps), 0, 0
    for piece in pieces:
        while ahead and ahead[0][0] < start + len(piece):
            at, lost = ahead.popleft()
            yield piece[max(0, resume - start) : max(0, at - start)]
            yield from silence(lost, channels)
            resume = max(resume, at) + max(0, -lost)
        yield piece[max(0, resume - start) :]
        start += len(piece)


def _resample(
    pieces: Iterable[Samples], channels: int, rate: float, to_rate: int
) -> Iterator[Samples]:
    if rate == to_rate:
        yield from pieces
        return
    import soxr

    resampler = soxr.ResampleStream(rate, to_rate, channels, quality="VHQ")
    for piece in pieces:
        yield resampler.resample_chunk(np.ascontiguousarray(piece))
    yield resampler.resample_chunk(np.zeros((0, channels), np.float32), last=True)
