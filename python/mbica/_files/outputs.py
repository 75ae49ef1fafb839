"""The output files of one recording, which appear whole or not at all."""

import errno
import os
import secrets
import unicodedata
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import _core
from .locks import taking_turns
from .tags import Tag, digest_of_text, is_truncated, is_unchanged, read_tag


class OutputExistsError(FileExistsError):
    """Replacing it needs the option `overwrite`."""

    def __str__(self) -> str:
        return self.spelt("overwrite")

    def spelt(self, option: str) -> str:
        return f"{self.filename}: {self.strerror}; set {option} to replace it"


SOURCES = [f"source{n + 1}" for n in range(_core.MAX_SOURCES)]
RESIDUAL, TURNS = "residual", "turns"
SEPARATED = (*SOURCES, RESIDUAL, TURNS)


def output_paths(stem: Path, parts: Iterable[str]) -> dict[str, Path]:
    return {
        part: stem.with_name(stem.name + (".rttm" if part == TURNS else f"_{part}.wav"))
        for part in parts
    }


def identity(path: Path) -> Hashable:
    """The same for every name and link that leads to one file."""
    status = path.stat()
    if status.st_ino:
        return status.st_dev, status.st_ino
    # Some network drives number no files, and most of those ignore case.
    return str(path.resolve()).casefold()


def protect_inputs(stem: Path, inputs: set[Hashable], parts: Iterable[str] = SEPARATED) -> None:
    for path in output_paths(stem, parts).values():
        if path.exists() and identity(path) in inputs:
            raise ValueError(f"the output {path} is also an input; choose another output folder")


@dataclass(frozen=True)
class Outputs:
    """The files of one recording, as one command makes them."""

    stem: Path
    extras: tuple[str, ...]
    """The parts beside the sources."""
    input_digest: str
    command_digest: str
    overwrite: bool
    resume: bool
    recording_name: str
    """In the RTTM file. No other recording of its batch has the same."""
    parts: tuple[str, ...] = SEPARATED
    """All that the command can make, the first of which it always does."""
    _run: str = field(default_factory=lambda: secrets.token_hex(4), init=False)
    """Where machines cannot lock each other out, none may publish another's drafts."""

    @property
    def paths(self) -> dict[str, Path]:
        return output_paths(self.stem, self.parts)

    def tag(self, sources: int, part: str, turns: bytes = b"") -> Tag:
        return Tag(sources, self.input_digest, part, self.command_digest, 0, zlib.crc32(turns))

    def finished(self) -> dict[str, Path]:
        """With `resume`, the outputs if they are just what this command would make."""
        paths = self.paths
        if not self.resume or not (first := read_tag(paths[self.parts[0]])):
            return {}
        wanted = {part: paths[part] for part in [*self.parts[: first.sources], *self.extras]}
        return wanted if all(map(self._is_intact, wanted)) else {}

    def check_room(self, sources: int) -> list[Path]:
        """Return the files that must go, or refuse if there is no leave to replace them."""
        needed = [*self.parts[:sources], *self.extras]
        doomed = {
            part: path
            for part, path in self.paths.items()
            if os.path.lexists(path) and (part in needed or self._tag_of(part))
        }
        for part, path in doomed.items():
            if not self.overwrite and not (self.resume and self._is_leftover(part)):
                other = ", and is not what this command makes" if self.resume else ""
                raise OutputExistsError(errno.EEXIST, f"exists already{other}", str(path))
        return list(doomed.values())

    @contextmanager
    def locked(self, while_waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Wait for any other run on these names, and clear away what a killed one left."""
        self.stem.parent.mkdir(parents=True, exist_ok=True)
        with taking_turns(self._hidden(".lock"), f"{self.stem}_*", while_waiting):
            try:
                self._remove_drafts("*")
                with _naming_the_folder(self.stem.parent):
                    yield
            finally:
                self._remove_drafts(f"{self._run}-*")

    def draft_path(self, name: str) -> Path:
        return self._hidden(f"-{self._run}-{name}.partial")

    def _tag_of(self, part: str) -> Tag | None:
        """If mbica wrote that file."""
        paths = self.paths
        if part != TURNS:
            return read_tag(paths[part])
        crc = zlib.crc32(paths[TURNS].read_bytes()) if paths[TURNS].is_file() else None
        tags = filter(None, map(read_tag, paths.values()))
        return next((replace(tag, part=TURNS) for tag in tags if tag.turns_crc == crc), None)

    def _own_tag(self, part: str) -> Tag | None:
        """If this command wrote that file, under that name."""
        tag, expected = self._tag_of(part), (self.input_digest, self.command_digest, part)
        return tag if tag and (tag.input_digest, tag.command_digest, tag.part) == expected else None

    def _is_intact(self, part: str) -> bool:
        tag = self._own_tag(part)
        return tag is not None and (part == TURNS or is_unchanged(self.paths[part], tag))

    def _is_leftover(self, part: str) -> bool:
        """Whether it holds nothing but what this command will make again."""
        path = self.paths[part]
        empty = path.is_file() and path.stat().st_size == 0
        return empty or self._is_intact(part) or bool(self._own_tag(part) and is_truncated(path))

    def _hidden(self, suffix: str) -> Path:
        name = unicodedata.normalize("NFC", self.stem.name).casefold()
        return self.stem.with_name(f".mbica-{digest_of_text(name)}{suffix}")

    def _remove_drafts(self, pattern: str) -> None:
        for draft in self.stem.parent.glob(self._hidden(f"-{pattern}.partial").name):
            draft.unlink(missing_ok=True)


def publish(drafts: Mapping[Outputs, Mapping[str, Path]]) -> list[dict[str, Path]]:
    """Under the locks, give finished drafts the names of their parts: all of them, or none."""
    doomed = [
        path
        for outputs, own in drafts.items()
        for path in outputs.check_room(len(own) - len(outputs.extras))
    ]
    for old in reversed(doomed):  # first, so that a kill cannot leave old and new ones mixed
        old.unlink()
    with ExitStack() as undo:
        for outputs, own in drafts.items():
            for part, draft in own.items():
                undo.callback(draft.replace(outputs.paths[part]).unlink)
        undo.pop_all()
    return [{part: outputs.paths[part] for part in own} for outputs, own in drafts.items()]


@contextmanager
def _naming_the_folder(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename:
            raise
        message = f"writing failed ({error.strerror}); is the disk full?"
        raise OSError(error.errno, message, str(folder)) from None
