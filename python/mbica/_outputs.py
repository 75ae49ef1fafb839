"""The output files of one recording, which appear whole or not at all."""

import errno
import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._inputs import Samples

_LARGEST_WAV_BYTES = 2**32 - 2**16  # past this, the files are RF64
_SET_ADD_PEAK_CHUNK = 0x1050  # a libsndfile command that soundfile does not wrap


@dataclass(frozen=True)
class Tag:
    """What an output's comment says of its origin. It lets a batch be resumed safely."""

    sources: int
    input_digest: str

    def __str__(self) -> str:
        return f"mbica: one of {self.sources} sources of {self.input_digest}"


def read_tag(path: Path) -> Tag | None:
    import soundfile

    try:
        with soundfile.SoundFile(os.fsencode(path)) as file:
            match = re.fullmatch(r"mbica: one of (\d) sources of (\w+)", file.comment)
    except soundfile.LibsndfileError:
        return None
    return Tag(int(match[1]), match[2]) if match else None


def digest_of(paths: Sequence[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:16]


class Outputs:
    """`stem`_source1.wav, `stem`_source2.wav and so on."""

    def __init__(self, stem: Path) -> None:
        numbers = range(1, _core.MAX_SOURCES + 1)
        self.paths = [stem.with_name(f"{stem.name}_source{n}.wav") for n in numbers]
        self._draft_prefix = f".mbica-{hashlib.sha256(os.fsencode(stem.name)).hexdigest()[:16]}"

    def existing(self) -> list[Path]:
        return [path for path in self.paths if os.path.lexists(path)]

    def write(self, pieces: Iterable[Samples], rate: int, tag: Tag, samples: int) -> list[Path]:
        """Write pieces of the shape (sources, samples, channels), and number them loudest first."""
        folder = self.paths[0].parent
        folder.mkdir(parents=True, exist_ok=True)
        for abandoned in folder.glob(f"{self._draft_prefix}-*.partial"):  # by a killed run
            abandoned.unlink(missing_ok=True)
        drafts = [
            folder / f"{self._draft_prefix}-{uuid.uuid4().hex}.partial" for _ in range(tag.sources)
        ]
        try:
            energies = _write_drafts(drafts, pieces, rate, tag, samples)
            for old in self.existing():  # so that a kill cannot leave old and new files mixed
                old.unlink()
            for n, path in zip(np.argsort(-energies, kind="stable"), self.paths, strict=False):
                drafts[n].replace(path)
        finally:
            for draft in drafts:
                draft.unlink(missing_ok=True)
        return self.paths[: tag.sources]


def _write_drafts(
    drafts: list[Path], pieces: Iterable[Samples], rate: int, tag: Tag, samples: int
) -> NDArray[np.float64]:
    """Return each source's energy."""
    import soundfile

    energies = np.zeros(len(drafts))
    with ExitStack() as stack:
        handles = [stack.enter_context(draft.open("xb")) for draft in drafts]
        files: list[soundfile.SoundFile] = []
        try:
            for piece in pieces:
                channels = piece.shape[2]
                kind = "WAV" if 4 * samples * channels < _LARGEST_WAV_BYTES else "RF64"
                for handle in handles[len(files) :]:
                    file = soundfile.SoundFile(
                        handle.fileno(), "w", rate, channels, "FLOAT", format=kind, closefd=False
                    )
                    files.append(stack.enter_context(file))
                    # That chunk holds the time of day, and the same input must give the same bytes.
                    soundfile._snd.sf_command(
                        file._file, _SET_ADD_PEAK_CHUNK, soundfile._ffi.NULL, 0
                    )
                    file.comment = str(tag)
                for file, image in zip(files, piece, strict=True):
                    file.write(image)
                energies += np.einsum("nsc,nsc->n", piece, piece, dtype=float)
        except soundfile.LibsndfileError:
            raise OSError(
                errno.EIO, "writing failed; is the disk full?", str(drafts[0].parent)
            ) from None
        for file, handle in zip(files, handles, strict=True):
            file.close()
            os.fsync(handle)
    return energies
