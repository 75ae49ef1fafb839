"""The output files of one recording, which appear whole or not at all."""

import errno
import os
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import _core
from .._arrays.inputs import Samples
from .riff import float_header
from .tags import Tag, digest_of_text, is_truncated, is_unchanged, read_tag


class OutputExistsError(FileExistsError):
    """Replacing it needs the option `overwrite`."""

    def __str__(self) -> str:
        return self.spelt("overwrite")

    def spelt(self, option: str) -> str:
        return f"{self.filename}: {self.strerror}; set {option} to replace it"


def source_paths(stem: Path) -> list[Path]:
    return [stem.with_name(f"{stem.name}_source{n + 1}.wav") for n in range(_core.MAX_SOURCES)]


@dataclass(frozen=True)
class Outputs:
    """`stem`_source1.wav, `stem`_source2.wav and so on, as one command makes them."""

    stem: Path
    input_digest: str
    command_digest: str
    overwrite: bool
    resume: bool

    def finished(self) -> list[Path]:
        """With `resume`, the outputs if they are just what this command would make."""
        paths = source_paths(self.stem)
        if not self.resume or not (first := read_tag(paths[0])):
            return []
        wanted = paths[: first.sources]
        whole = all((tag := self._own_tag(path)) and is_unchanged(path, tag) for path in wanted)
        return wanted if whole else []

    def check_room(self, sources: int) -> list[Path]:
        """Return the files that must go, or refuse if there is no leave to replace them."""
        doomed = [
            path
            for number, path in enumerate(source_paths(self.stem))
            if os.path.lexists(path) and (number < sources or read_tag(path))
        ]
        for path in doomed:
            if not self.overwrite and not (self.resume and self._is_leftover(path)):
                other = ", and is not what this command makes" if self.resume else ""
                raise OutputExistsError(errno.EEXIST, f"exists already{other}", str(path))
        return doomed

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for any other run on these names, and clear away what a killed one left."""
        from filelock import FileLock

        self.stem.parent.mkdir(parents=True, exist_ok=True)
        lock = self._hidden(".lock")
        with FileLock(lock):
            try:
                self._remove_drafts()
                yield
            finally:
                self._remove_drafts()
                with suppress(OSError):  # Windows keeps an open file
                    lock.unlink()

    def write(
        self, pieces: Iterable[Samples], sources: int, rate: int, time_reference: int | None
    ) -> list[Path]:
        """Under the lock, write pieces of (sources, samples, channels), numbered loudest first."""
        drafts = [self._hidden(f"-{n}.partial") for n in range(sources)]
        energies, crcs, samples, channels = np.zeros(sources), [0] * sources, 0, 1

        def header(number: int, crc: int) -> bytes:
            tag = Tag(sources, self.input_digest, f"source{number + 1}", self.command_digest, crc)
            return float_header(rate, channels, samples, str(tag), time_reference)

        with _naming_the_folder(self.stem.parent), ExitStack() as stack:
            files = [stack.enter_context(draft.open("xb")) for draft in drafts]
            for file in files:
                file.write(header(0, 0))
            for piece in pieces:
                for n, image in enumerate(np.ascontiguousarray(piece, "<f4")):
                    files[n].write(image.data)
                    crcs[n] = zlib.crc32(image.data, crcs[n])
                energies += np.einsum("nsc,nsc->n", piece, piece, dtype=float)
                samples, channels = samples + piece.shape[1], piece.shape[2]
            order = np.argsort(-energies, kind="stable")
            for number, n in enumerate(order):
                files[n].seek(0)
                files[n].write(header(number, crcs[n]))
                files[n].flush()
                os.fsync(files[n])

        for old in self.check_room(sources):  # so that a kill cannot leave old and new files mixed
            old.unlink()
        paths = source_paths(self.stem)[:sources]
        for n, path in zip(order, paths, strict=True):
            drafts[n].replace(path)
        return paths

    def _own_tag(self, path: Path) -> Tag | None:
        """The file's tag, if this command wrote it under this name."""
        tag = read_tag(path)
        expected = self.input_digest, self.command_digest, path.stem.rpartition("_")[2]
        return tag if tag and (tag.input_digest, tag.command_digest, tag.part) == expected else None

    def _is_leftover(self, path: Path) -> bool:
        """Whether it holds nothing but what this command will make again."""
        if tag := self._own_tag(path):
            return is_truncated(path) or is_unchanged(path, tag)
        return path.is_file() and path.stat().st_size == 0

    def _hidden(self, suffix: str) -> Path:
        name = unicodedata.normalize("NFC", self.stem.name).casefold()
        return self.stem.with_name(f".mbica-{digest_of_text(name)}{suffix}")

    def _remove_drafts(self) -> None:
        for draft in self.stem.parent.glob(self._hidden("-*.partial").name):
            draft.unlink(missing_ok=True)


@contextmanager
def _naming_the_folder(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename:
            raise
        message = f"writing failed ({error.strerror}); is the disk full?"
        raise OSError(error.errno, message, str(folder)) from None
