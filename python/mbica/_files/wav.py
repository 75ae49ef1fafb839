"""Uncompressed WAV. libsndfile reads more kinds of it rightly than FFmpeg does."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from .._arrays.inputs import Samples
from .._arrays.notes import Note
from .._arrays.pieces import PIECE_SAMPLES
from .riff import Layout, read_layout
from .tracks import Track

_SAMPLE_BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
_SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}

_JUDGED_SAMPLES = 1 << 18
_LEAST_JUNK_RMS = 0.2  # text and packed data reach 0.5 as linear PCM, and 0.3 as A-law


@dataclass(frozen=True)
class _Part:
    """One WAV file, of several if they were appended to each other."""

    layout: Layout
    sample_rate: int
    channels: int
    subtype: str

    @classmethod
    def of(cls, file: BinaryIO, layout: Layout) -> "_Part | None":
        """None unless it is uncompressed."""
        import soundfile

        # Given the file itself, soundfile would go by its name.
        file.seek(layout.start)
        head = io.BytesIO(file.read(layout.data_start - layout.start) + bytes(8))
        try:
            with soundfile.SoundFile(head) as sound:
                part = cls(layout, sound.samplerate, sound.channels, sound.subtype)
        except soundfile.LibsndfileError:
            return None
        return part if part.subtype in _SAMPLE_BYTES else None

    @property
    def stride(self) -> int:
        return self.channels * _SAMPLE_BYTES[self.subtype]

    def read(self, file: BinaryIO, start: int, stop: int) -> Samples:
        import soundfile

        file.seek(self.layout.data_start + start * self.stride)
        content = file.read((stop - start) * self.stride)
        if self.subtype in ("PCM_16", "PCM_24", "FLOAT") and not self.layout.big_endian:
            whole_frames = content[: len(content) // self.stride * self.stride]
            return _decode_usual(whole_frames, self.subtype).reshape(-1, self.channels)
        samples: Samples = soundfile.read(
            io.BytesIO(content),
            dtype="float32",
            always_2d=True,
            samplerate=self.sample_rate,
            channels=self.channels,
            format="RAW",
            subtype=self.subtype,
            endian="BIG" if self.layout.big_endian else "LITTLE",
        )[0]
        return samples

    def is_junk(self, file: BinaryIO, start: int, stop: int) -> bool:
        """Bytes that are no samples sound as a burst near full scale, unlike what came before."""
        if not start:
            return False
        before = _rms(self.read(file, max(0, start - _JUDGED_SAMPLES), start))
        after = _rms(self.read(file, start, min(stop, start + _JUDGED_SAMPLES)))
        return after > max(_LEAST_JUNK_RMS, 2 * before)


def _decode_usual(content: bytes, subtype: str) -> Samples:
    """What libsndfile gives, several times as fast. Joined files are read three times."""
    if subtype == "FLOAT":
        return np.frombuffer(content, "<f4").astype(np.float32)
    if subtype == "PCM_16":
        numbers, step = np.frombuffer(content, "<i2"), 2.0**-15
    else:  # each sample is the top of a word, whose lowest byte belongs to the sample before
        words = np.ndarray(len(content) // 3, "<i4", b"\0" + content, strides=(3,))
        numbers, step = words.copy() >> 8, 2.0**-23
    samples: Samples = np.multiply(numbers, step, dtype=np.float32)
    return samples


def _rms(samples: Samples) -> float:
    if not np.isfinite(samples).all():
        return np.inf
    return float(np.sqrt(np.square(samples, dtype=float).mean()))


class WavTrack(Track):
    def __init__(self, path: Path, file: BinaryIO, parts: list[_Part]) -> None:
        super().__init__(path, parts[0].sample_rate, parts[0].channels)
        self._parts: list[tuple[_Part, int]] = []
        samples = 0
        for part in parts:
            self._refuse_change(part.channels, part.sample_rate, samples / self.sample_rate)
            self._parts.append((part, self._count_samples(file, part, samples)))
            samples += self._parts[-1][1]
        self.expected_s = samples / self.sample_rate
        if len(parts) > 1:
            message = f"{path} holds {len(parts)} WAV files in a row; all are used, as one"
            self.notes.append(Note("appended", message))

    @classmethod
    def open(cls, path: Path, file: BinaryIO, layout: Layout) -> "WavTrack | None":
        """None if it is compressed."""
        parts = [_Part.of(file, layout)]
        while layout.next_start and (following := read_layout(file, layout.next_start)):
            parts.append(_Part.of(file, layout := following))
        if all(parts):
            return cls(path, file, [part for part in parts if part])
        if len(parts) > 1:
            raise ValueError(
                f"{path} holds {len(parts)} WAV files in a row, and not all are plain PCM; "
                "convert each one first"
            )
        return None

    def pieces(self) -> Iterator[Samples]:
        with self.path.open("rb") as file:
            for part, samples in self._parts:
                for start in range(0, samples, PIECE_SAMPLES):
                    yield part.read(file, start, min(samples, start + PIECE_SAMPLES))

    def _count_samples(self, file: BinaryIO, part: _Part, earlier: int) -> int:
        """Notes where the header of a part, which follows `earlier` samples, says otherwise."""
        layout, rate = part.layout, self.sample_rate
        held = layout.data_bytes // part.stride
        stated = held if layout.stated_bytes is None else layout.stated_bytes // part.stride
        held_s, stated_s = (earlier + held) / rate, (earlier + stated) / rate
        if stated > held:
            self.notes.append(self._cut_short(earlier + held, earlier + stated))
        elif stated < held and part.is_junk(file, stated, held):
            junk_bytes = layout.data_bytes - stated * part.stride
            message = f"{self.path} ends in {junk_bytes} bytes that are no sound; they are left out"
            self.notes.append(Note("junk", message, time_s=stated_s))
            return stated
        elif stated < held:
            message = (
                f"{self.path} holds {held_s:.2f} s, though its header says {stated_s:.2f} s; "
                "all of it is used"
            )
            self.notes.append(Note("wrong_header", message, time_s=stated_s))
        return held


def time_reference(layout: Layout, sample_rate: int) -> int | None:
    """FFmpeg copies it unchanged when it resamples, and with it the history that shows so."""
    rates = re.findall(r"\bF=(\d{1,6})", layout.coding_history)
    copied = layout.info.get("ISFT", "").startswith("Lavf")
    return None if copied and rates and int(rates[-1]) != sample_rate else layout.time_reference
