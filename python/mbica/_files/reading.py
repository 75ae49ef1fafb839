"""Recordings in files, decoded a piece at a time."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._arrays.inputs import Samples
from .._arrays.notes import Note
from .._arrays.pieces import in_even_pieces
from .._arrays.synchronise import Timing, describe_clock, find_timing, retime
from .._arrays.timebase import Clock
from .riff import read_layout
from .sndfile import SndfileTrack
from .tracks import Track
from .wav import WavTrack, time_reference

PathLike = str | os.PathLike[str]

_LEAST_NOTED_S = 0.1


class Placed(NamedTuple):
    """Where one file lies in a recording. Samples are at its own rate, from the common start."""

    channels: slice
    sample_rate: int
    samples: int
    time_reference: int | None


class AudioFiles:
    """One recording: the channels of every track of every file, in order and in step."""

    def __init__(self, paths: Sequence[PathLike], whole: bool = False) -> None:
        """It has the first track's start and, unless it must be `whole`, its rate and length too.

        Then it has the highest rate, and goes on through the first track's pauses and past its end.
        """
        self._whole = whole
        self.tracks: list[Track] = []
        self._notes: list[Note] = []
        for path in paths:
            self._add(Path(path))
        first = self.tracks[0]
        self._rates = [track.sample_rate for track in self.tracks]
        self.sample_rate = max(self._rates) if whole else first.sample_rate
        self.time_reference = first.time_reference
        self.owners = [track.path for track in self.tracks for _ in range(track.channels)]
        """Each channel's file."""
        self.channels = len(self.owners)
        self.first_microphone = 0
        self._timing: Timing | None = None

    def align(self, watch: Callable[[Track], Iterable[Samples]] = methodcaller("pieces")) -> None:
        """With several tracks, read them once through `watch`, to find how they fit together."""
        if len(self.tracks) == 1 or self._timing:
            return
        timing = find_timing(map(watch, self.tracks), self._rates)
        self._timing = timing = timing.through_pauses(self._rates) if self._whole else timing
        self.first_microphone = sum(track.channels for track in self.tracks[: timing.best_track])
        for number in range(len(self.tracks)):
            self._notes += self._describe_timing(number, timing)

    def pieces(self) -> Iterator[Samples]:
        """Decode from the start: (samples, channels) each."""
        self.align()
        readers = [track.pieces() for track in self.tracks]
        if timing := self._timing:
            readers = [
                retime(
                    pieces,
                    track.channels,
                    (track.sample_rate, self.sample_rate),
                    clock or Clock(),
                    round(self._length_s(timing) * self.sample_rate),
                )
                for pieces, track, clock in zip(readers, self.tracks, timing.clocks, strict=True)
            ]
        empty = True
        for pieces in zip(*map(in_even_pieces, readers), strict=True):
            empty = False
            yield np.hstack(pieces) if timing else pieces[0]
        if empty:
            raise ValueError(f"{self.tracks[0].path} is too short or damaged: it yields no samples")

    def placed(self, path: Path) -> Placed:
        """Its timecode moves with its start, so that it lies over the original."""
        numbers = [n for n, track in enumerate(self.tracks) if track.path == path]
        rate, start = max(self._rates[n] for n in numbers), self.owners.index(path)
        samples, offset_s = sys.maxsize, 0.0  # a lone track lasts as long as the recording
        if timing := self._timing:
            samples = round(max(self._end_s(n, timing) for n in numbers) * rate)
            offset_s = (timing.clocks[numbers[0]] or Clock()).offset_s
        starts_s = [
            track.time_reference / track.sample_rate - earlier_s
            for track, earlier_s in ((self.tracks[numbers[0]], offset_s), (self.tracks[0], 0))
            if track.time_reference is not None
        ]
        time_reference = next((round(s * rate) for s in starts_s if s >= 0), None)
        return Placed(slice(start, start + self.owners.count(path)), rate, samples, time_reference)

    def name_of(self, channel: int) -> str:
        """For people, who count from 1."""
        owners = self.owners
        return f"channel {channel + 1}" + (f" ({owners[channel]})" if len(set(owners)) > 1 else "")

    def read(self, most_samples: int | None = None) -> Samples:
        """(samples, channels): all of it, or its start."""
        kept, samples = [], 0
        for piece in self.pieces():
            kept.append(piece)
            samples += len(piece)
            if most_samples is not None and samples >= most_samples:
                break
        return np.concatenate(kept)[:most_samples]

    @property
    def notes(self) -> list[Note]:
        """Complete once the recording has been read to its end."""
        return list(dict.fromkeys(self._notes + [n for track in self.tracks for n in track.notes]))

    def _add(self, path: Path) -> None:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise ValueError(f"{path} is a pipe or a device; save it to a file first")
        with path.open("rb") as file:
            layout = read_layout(file)
            track = (layout and WavTrack.open(path, file, layout)) or SndfileTrack.open(path, file)
        notes: list[Note] = []
        if track:
            tracks: list[Track] = [track]
        else:
            from .ffmpeg import open_tracks  # slow to import

            tracks, notes = open_tracks(path)
        if layout:
            tracks[0].time_reference = time_reference(layout, tracks[0].sample_rate)
        if len(tracks) > 1:
            channels = sum(track.channels for track in tracks)
            message = (
                f"{path} has {len(tracks)} audio tracks, taken in order as {channels} channels"
            )
            notes.append(Note("tracks", message))
        self.tracks += tracks
        self._notes += notes

    def _end_s(self, number: int, timing: Timing) -> float:
        clock = timing.clocks[number] or Clock()
        return clock.reference_time(timing.samples[number] / self._rates[number])

    def _length_s(self, timing: Timing) -> float:
        return max(self._end_s(n, timing) for n in range(len(self.tracks) if self._whole else 1))

    def _describe_timing(self, number: int, timing: Timing) -> list[Note]:
        track, clock, notes = self.tracks[number], timing.clocks[number], []
        siblings = [other for other in self.tracks if other.path == track.path]
        name = f"track {siblings.index(track) + 1} of " * (len(siblings) > 1) + str(track.path)
        if clock and (clock.offset_s or clock.drift):
            message = (
                f"{name} has an offset of {clock.offset_s:+.3f} s "
                f"and a drift of {1e6 * clock.drift:+.1f} ppm"
            )
            notes.append(Note("retimed", message, time_s=clock.offset_s))
        notes += describe_clock(clock, name)
        before_s = max(0, -clock.offset_s) if clock else 0
        beyond_s = max(0, self._end_s(number, timing) - self._length_s(timing))
        if (outside_s := before_s + beyond_s) > _LEAST_NOTED_S:
            message = f"{outside_s:.1f} s of {name} lie outside the first track, and are left out"
            notes.append(Note("outside", message + "; name it first to keep them" * self._whole))
        return notes
