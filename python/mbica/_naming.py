"""Finds a batch's recordings, and gives each an output name of its own."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from ._outputs import read_tag

# What a folder is searched for. A file that is named outright is read whatever it is called.
_AUDIO_SUFFIX = re.compile(
    r"\.(3gp|aac|aif[cf]?|au|avi|bwf|caf|flac|m4[av]|mk[av]|mov|mp[34]|og[ag]|opus|rf64|sph|w64"
    r"|wave?|webm|wma|wv)",
    re.IGNORECASE,
)


def name_outputs(paths: Iterable[Path], out_dir: Path) -> dict[Path, Path]:
    """Map each recording to the stem of its outputs. A folder's tree is mirrored in `out_dir`."""
    names: dict[Path, Path] = {}
    seen = set()
    for path in paths:
        found = _recordings_in(path, out_dir) if path.is_dir() else []
        for file in found or [path]:  # an empty folder stays, to be reported
            if file.resolve() not in seen:
                seen.add(file.resolve())
                names[file] = (file.relative_to(path).parent if found else Path()) / (
                    file.stem or "_"
                )

    for clash in _clashes(names):  # the folders that they lie in tell them apart
        folders = [Path(os.path.abspath(file)).parent for file in clash]  # noqa: PTH100 (keeps links)
        for file, folder in zip(clash, folders, strict=True):
            if len(set(folders)) > 1:
                names[file] = folder.relative_to(os.path.commonpath(folders)) / file.stem
    for clash in _clashes(names):  # or else their formats do
        for file in clash:
            names[file] = names[file].with_name(f"{file.stem}_{file.suffix[1:]}")
    while clashes := _clashes(names):
        for number, file in enumerate(clashes[0], 1):
            names[file] = names[file].with_name(f"{names[file].name}_{number}")
    return {file: out_dir / name for file, name in names.items()}


def _recordings_in(folder: Path, out_dir: Path) -> list[Path]:
    def is_recording(file: Path) -> bool:
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if hidden or not _AUDIO_SUFFIX.fullmatch(file.suffix) or file.is_dir():
            return False
        return not (file.resolve().is_relative_to(out_dir.resolve()) and read_tag(file))

    return sorted(filter(is_recording, folder.rglob("*")))


def _clashes(names: dict[Path, Path]) -> list[list[Path]]:
    """Files whose names a file system may take for the same."""
    groups = defaultdict(list)
    for file, name in names.items():
        groups[unicodedata.normalize("NFC", str(name)).casefold()].append(file)
    return [files for files in groups.values() if len(files) > 1]
