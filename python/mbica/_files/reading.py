"""Recordings in files, decoded a piece at a time."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np

from .._arrays.inputs import Samples
from .._arrays.notes import Note
from .tracks import Track, WavTrack, in_even_pieces

PathLike = str | os.PathLike[str]


class AudioFiles:
    """One recording: the channels of every track of every file, in order."""

    def __init__(self, paths: Sequence[PathLike]) -> None:
        self._tracks: list[Track] = []
        self._notes: list[Note] = []
        for path in paths:
            self._add(Path(path))
        first = self._tracks[0]
        if len({track.sample_rate for track in self._tracks}) > 1:
            rates = self._list((track.sample_rate for track in self._tracks), "Hz")
            raise ValueError(f"the sample rates differ: {rates}; resample first")
        self.sample_rate, self.time_reference = first.sample_rate, first.time_reference
        self.channels = sum(track.channels for track in self._tracks)

    def pieces(self) -> Iterator[Samples]:
        """Decode from the start: (samples, channels) each."""
        lengths = np.zeros(len(self._tracks), np.int64)
        for pieces in zip_longest(*(in_even_pieces(track.pieces()) for track in self._tracks)):
            sizes = [0 if piece is None else len(piece) for piece in pieces]
            lengths += sizes
            joined, first = np.zeros((max(sizes), self.channels), np.float32), 0
            for track, piece, size in zip(self._tracks, pieces, sizes, strict=True):
                joined[:size, first : first + track.channels] = piece if size else 0
                first += track.channels
            yield joined
        if len({track.path for track in self._tracks}) > 1 and lengths.min() < lengths.max():
            raise ValueError(
                f"the lengths differ: {self._list(lengths, 'samples')}; trim them first"
            )
        if not lengths.any():
            raise ValueError(
                f"{self._tracks[0].path} is too short or damaged: it yields no samples"
            )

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
        return list(dict.fromkeys(self._notes + [n for track in self._tracks for n in track.notes]))

    def _add(self, path: Path) -> None:
        if wav := WavTrack.open(path):
            self._tracks.append(wav)
            return
        from .ffmpeg import open_tracks  # slow to import

        tracks, notes = open_tracks(path)
        if len(tracks) > 1:
            channels = sum(track.channels for track in tracks)
            message = (
                f"{path} has {len(tracks)} audio tracks, taken in order as {channels} channels"
            )
            notes.append(Note("tracks", message))
        self._tracks += tracks
        self._notes += notes

    def _list(self, values: Iterable[int], unit: str) -> str:
        pairs = zip(self._tracks, values, strict=True)
        return ", ".join(f"{track.path} has {value} {unit}" for track, value in pairs)
