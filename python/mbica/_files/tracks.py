"""What every decoder provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from .._arrays.inputs import Samples
from .._arrays.notes import Note


class Track(ABC):
    """One stream of audio in a file."""

    def __init__(self, path: Path, sample_rate: int, channels: int) -> None:
        self.path, self.sample_rate, self.channels = path, sample_rate, channels
        self.time_reference: int | None = None
        self.lossy = False
        self.expected_s = 0.0
        """Its length, as far as that is known before it is read."""
        self.notes: list[Note] = []
        """Complete once the track has been read to its end."""

    @abstractmethod
    def pieces(self) -> Iterator[Samples]:
        """Decode from the start: (samples, channels) each, of any length."""

    def _cut_short(self, samples: int, stated: float | None) -> Note:
        seconds = samples / self.sample_rate
        stated_s = (stated or 0) / self.sample_rate
        of = f" of {stated_s:.2f}" if stated_s > seconds + 0.01 else ""
        message = f"{self.path} is cut short: it ends at {seconds:.2f}{of} s"
        return Note("cut_short", message, time_s=seconds)

    def _refuse_change(self, channels: int, sample_rate: int, time_s: float) -> None:
        if (channels, sample_rate) != (self.channels, self.sample_rate):
            raise ValueError(
                f"{self.path} changes from {self.channels} channels at {self.sample_rate} Hz to "
                f"{channels} at {sample_rate} Hz after {time_s:.2f} s; "
                "cut it there, or convert it first"
            )
