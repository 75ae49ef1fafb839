"""What every decoder provides, and the one for uncompressed WAV."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from .._arrays.inputs import Samples
from .._arrays.notes import Note
from .._arrays.pieces import PIECE_SAMPLES
from .riff import Layout, read_layout

_SAMPLE_BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
_SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}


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


class WavTrack(Track):
    """libsndfile reads more kinds of PCM rightly than FFmpeg, but it too believes the header."""

    def __init__(self, path: Path, layout: Layout, rate: int, channels: int, subtype: str) -> None:
        super().__init__(path, rate, channels)
        self.time_reference, self._layout, self._subtype = layout.time_reference, layout, subtype
        self._stride = channels * _SAMPLE_BYTES[subtype]
        self._samples = layout.data_bytes // self._stride
        self.expected_s = self._samples / rate
        stated = (
            self._samples if layout.stated_bytes is None else layout.stated_bytes // self._stride
        )
        if stated > self._samples:
            self.notes.append(self._cut_short(self._samples, stated))
        elif stated < self._samples:
            message = (
                f"{path} holds {self._samples / rate:.2f} s, though its header says "
                f"{stated / rate:.2f} s; all of it is used"
            )
            self.notes.append(Note("wrong_header", message, time_s=stated / rate))

    @classmethod
    def open(cls, path: Path) -> "WavTrack | None":
        """None if the file is anything else."""
        with path.open("rb") as file:
            if (layout := read_layout(file)) is None:
                return None
            import soundfile

            file.seek(0)
            try:
                with soundfile.SoundFile(file) as sound:
                    form = sound.samplerate, sound.channels, sound.subtype
            except soundfile.LibsndfileError:
                return None
        return cls(path, layout, *form) if form[2] in _SAMPLE_BYTES else None

    def pieces(self) -> Iterator[Samples]:
        import soundfile

        form = {"samplerate": self.sample_rate, "channels": self.channels, "format": "RAW"}
        form |= {"subtype": self._subtype, "endian": "BIG" if self._layout.big_endian else "LITTLE"}
        with self.path.open("rb") as file:
            file.seek(self._layout.data_start)
            for start in range(0, self._samples, PIECE_SAMPLES):
                content = file.read(min(PIECE_SAMPLES, self._samples - start) * self._stride)
                yield soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True, **form)[
                    0
                ]
