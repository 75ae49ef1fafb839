"""Float WAV files that are still being written, under hidden names."""

import os
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._arrays.inputs import Samples
from .riff import float_header
from .tags import Tag


class WavDraft:
    def __init__(
        self, path: Path, rate: int, channels: int, time_reference: int | None, tag: Tag
    ) -> None:
        """The final tag must be as long as this one."""
        self.path, self._form, self._time_reference = path, (rate, channels), time_reference
        self._samples = self._crc = 0
        self._file = path.open("xb")
        self._write_header(tag)

    def append(self, samples: Samples) -> None:
        """(samples,) or (samples, channels)"""
        content = np.ascontiguousarray(samples, "<f4").data
        self._file.write(content)
        self._crc = zlib.crc32(content, self._crc)
        self._samples += len(samples)

    def finish(self, tag: Tag) -> None:
        self._file.seek(0)
        self._write_header(replace(tag, samples_crc=self._crc))
        self._file.flush()
        os.fsync(self._file)
        self.close()

    def close(self) -> None:
        self._file.close()

    def _write_header(self, tag: Tag) -> None:
        self._file.write(float_header(*self._form, self._samples, str(tag), self._time_reference))
