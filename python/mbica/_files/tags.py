"""The comment in each output, which tells mbica's files from the user's, and what made them."""

import hashlib
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .riff import Layout, read_layout

DEBLEED = "debleed"

_PATTERN = (
    r"mbica: one of (\d+) (?:sources|tracks) of (\w+)"
    r"(?:; (\w+), command (\w+), crc ([0-9a-f]{8}) ([0-9a-f]{8}))?"
)


@dataclass(frozen=True)
class Tag:
    """Release 0.1.0 wrote only the first two fields."""

    sources: int
    input_digest: str
    part: str = ""
    command_digest: str = ""
    samples_crc: int = 0
    turns_crc: int = 0
    """Of the RTTM file that was written with it, which has no room for a tag of its own."""

    def __str__(self) -> str:
        things = "tracks" if self.part == DEBLEED else "sources"
        return (
            f"mbica: one of {self.sources} {things} of {self.input_digest}; "
            f"{self.part}, command {self.command_digest}, crc {self.samples_crc:08x} "
            f"{self.turns_crc:08x}"
        )


def read_tag(path: Path) -> Tag | None:
    layout = _layout_of(path)
    if not layout or not (match := re.fullmatch(_PATTERN, layout.info.get("ICMT", ""))):
        return None
    sources, digest, part, command, *crcs = match.groups("")
    return Tag(int(sources), digest, part, command, *(int(crc or "0", 16) for crc in crcs))


def is_truncated(path: Path) -> bool:
    layout = _layout_of(path)
    return layout is not None and layout.data_bytes < (layout.stated_bytes or 0)


def is_unchanged(path: Path, tag: Tag) -> bool:
    """Whether a file still holds the samples that its tag was written for."""
    layout, crc = _layout_of(path), 0
    with path.open("rb") as file:
        file.seek(layout.data_start if layout else 0)
        while content := file.read(1 << 20):
            crc = zlib.crc32(content, crc)
    return crc == tag.samples_crc


def digest_of_files(paths: Sequence[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:16]


def digest_of_command(command: Mapping[str, object]) -> str:
    """Of all that decides the outputs, apart from the input."""
    from importlib.metadata import version

    settings = (f"{name}={value}" for name, value in command.items())
    return digest_of_text(" ".join([version("mbica"), *settings]))


def digest_of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def _layout_of(path: Path) -> Layout | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return read_layout(file)
