"""The formats that libsndfile reads, and FFmpeg refuses or misreads."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from .._arrays.inputs import Samples
from .._arrays.pieces import PIECE_SAMPLES
from .tracks import Track

# libsndfile is shown no others, because its MP3 decoder prints complaints.
_SIGNATURE = re.compile(rb"RIFF|\.snd|dns\.|MATLAB 5| paf|fap |ALawSoundFile|\xf0\x7e")
_FORMATS = ("MAT5", "PAF", "SDS", "WVE")
_CODECS = ("G72", "NMS_")


class SndfileTrack(Track):
    @classmethod
    def open(cls, path: Path, file: BinaryIO) -> "SndfileTrack | None":
        """None if the file is anything else."""
        import soundfile

        file.seek(0)
        if not _SIGNATURE.match(file.read(16)):
            return None
        try:
            with path.open("rb") as own, _as_sound(own) as sound:
                if sound.format not in _FORMATS and not sound.subtype.startswith(_CODECS):
                    return None
                track = cls(path, sound.samplerate, sound.channels)
                track.expected_s = sound.frames / sound.samplerate
                track.lossy = not sound.subtype.startswith(("PCM", "FLOAT", "DOUBLE"))
                return track
        except soundfile.LibsndfileError:
            return None

    def pieces(self) -> Iterator[Samples]:
        samples = 0
        with self.path.open("rb") as file, _as_sound(file) as sound:
            stated = sound.frames
            while len(piece := sound.read(PIECE_SAMPLES, "float32", always_2d=True)):
                samples += len(piece)
                yield piece
        self.notes = [self._cut_short(samples, stated)] if samples < stated else []


def _as_sound(file: BinaryIO) -> Any:
    """By its descriptor, or soundfile would go by its name."""
    import soundfile

    return soundfile.SoundFile(os.dup(file.fileno()))
