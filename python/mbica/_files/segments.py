"""Separates a recording of any length in bounded memory, one segment at a time."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from .. import _core
from .._arrays.inputs import Samples, as_options
from .._arrays.notes import Note, Refusal
from .._arrays.separate import run
from .moves import find_move
from .talkers import Talkers

# Longer segments separate a still scene no better, and shorter ones separate it worse.
_SEGMENT_SECONDS = 12
_SHORTEST_SECONDS = 5
_LONGEST_SECONDS = 30  # a recording up to this long is one segment, just as in `separate`
_MOST_VALUES = 1 << 26  # in the images of one segment, at high rates from many microphones
_FADE_SECONDS = 0.125  # neighbouring segments share this much, and cross-fade over it


class Segments:
    """A recording that `read` decodes from the start, in pieces of (samples, channels).

    Construction reads it once, and so refuses a bad recording before anything is written.
    """

    def __init__(
        self, read: Callable[[], Iterable[Samples]], rate: int, options: dict[str, Any]
    ) -> None:
        self._read, self._rate, self._backend = read, rate, options.get("backend", "cpp")
        self.notes: list[Note] = []
        self.samples = 0
        self._settings = self._survey(as_options(**options))
        self.sources = self._settings.n_sources
        self.first_channel = self._settings.channels[0]
        options = {**options, "n_sources": self.sources}
        self._options = as_options(**options)

    def images(self) -> Iterator[Samples]:
        """Yield (sources, samples, channels) in turn. The pieces add up to the whole length."""
        talkers = Talkers(self._rate)
        fade = round(_FADE_SECONDS * self._rate)
        rising = np.sin(np.pi / 2 * (np.arange(fade, dtype=np.float32)[:, None] + 0.5) / fade) ** 2
        tail, start = None, 0
        for segment in self._cut(self._choose_length, fade):
            whole = len(segment) == self.samples
            images = self._separate(segment, start, None if whole else talkers)
            if tail is not None:
                images[:, :fade] = tail + rising * (images[:, :fade] - tail)
            if start + len(segment) == self.samples:
                yield images
            else:
                tail, start = images[:, -fade:], start + len(segment) - fade
                yield images[:, :-fade]

    def _survey(self, options: _core.Options) -> _core.Settings:
        """The settings of the stretch with the most usable channels, or else a refusal."""
        settings, refusal = None, None
        for segment in self._cut(lambda _: _SEGMENT_SECONDS * self._rate, 0):
            self.samples += len(segment)
            if not np.isfinite(segment).all():
                _core.Separation(
                    segment, self._rate, options, _core.Workers(options, segment.size)
                )  # raises, with the usual message
            usable = len(settings.channels) if settings else 0
            try:
                if usable < segment.shape[1]:
                    found = _core.Separation(
                        segment, self._rate, options, _core.Workers(options, segment.size)
                    ).settings
                    settings = found if len(found.channels) > usable else settings
            except Refusal as error:
                refusal = error if refusal is None or error.kind != "silent" else refusal
        if settings is None:
            raise refusal or ValueError("the recording has no samples")
        return settings

    def _cut(self, choose_length: Callable[[Samples], int], overlap: int) -> Iterator[Samples]:
        pending: list[Samples] = []
        for piece in self._read():
            pending.append(piece)
            channels = piece.shape[1]
            most = _MOST_VALUES // (channels * min(channels, _core.MAX_SOURCES))
            while sum(map(len, pending)) > min(_LONGEST_SECONDS * self._rate, most + most // 2):
                ahead = np.concatenate(pending)
                fits = len(ahead) > _LONGEST_SECONDS * self._rate
                length = (
                    min(most, choose_length(ahead))
                    if fits
                    else min(most, _SEGMENT_SECONDS * self._rate)
                )
                yield ahead[: length + overlap]
                pending = [ahead[length:]]
        yield np.concatenate(pending)

    def _choose_length(self, ahead: Samples) -> int:
        """Up to the next move. The search looks so far ahead that no segment need be tiny."""
        usual, shortest = _SEGMENT_SECONDS * self._rate, _SHORTEST_SECONDS * self._rate
        searched = ahead[: usual + 3 * shortest, self._settings.channels[: self.sources]]
        move = find_move(searched, self._rate, shortest)
        return move - round(_FADE_SECONDS / 2 * self._rate) if move else usual

    def _separate(self, segment: Samples, start: int, talkers: Talkers | None) -> Samples:
        try:
            workers = _core.Workers(self._options, segment.size)
            separation = _core.Separation(segment, self._rate, self._options, workers)
        except Refusal as error:
            if error.kind != "silent":
                first, last = start / self._rate, (start + len(segment)) / self._rate
                message = f"{first:.0f} to {last:.0f} s is left unseparated: {error}"
                self.notes.append(Note("unseparated", message, time_s=first))
            return np.repeat(segment[None] / self.sources, self.sources, axis=0)
        self.notes = list(dict.fromkeys([*self.notes, *map(Note._from_core, separation.notes)]))
        result = run(separation, workers, self._backend)
        return (
            talkers.in_order(result.images, result.settings.channels) if talkers else result.images
        )
