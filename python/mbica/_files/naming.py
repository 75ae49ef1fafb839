"""Finds a batch's recordings, and gives each an output name of its own."""

import os
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from .._arrays.notes import ChannelWarning, listing
from .rttm import plain_word
from .tags import read_tag

# What a folder is searched for. A file that is named outright is read whatever it is called.
_AUDIO_SUFFIX = re.compile(
    r"\.(3g[2p]|aac|e?ac3|aif[cf]?|am[br]|ape|asf|au|avi|bwf|caf|dts|dv|fl(ac|v)|m2ts|m4[abv]|mk[av]"
    r"|mov|mp[234g]|mpeg|m?ts|mxf|og[agv]|opus|rf64|sph|tta|vob|w64|wave?|web[am]|wm[av]|wv)",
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
    _number_clashes(names)
    return {file: out_dir / name for file, name in names.items()}


def name_recordings(stems: Mapping[Path, Path], out_dir: Path) -> dict[Path, str]:
    """Each one's name in its RTTM file. Scorers pool such files, and go by these names alone."""
    names = {file: Path(plain_word(stem.name)) for file, stem in stems.items()}
    for clash in _clashes(names):
        for file in clash:
            names[file] = Path(plain_word(str(stems[file].relative_to(out_dir))))
    _number_clashes(names)
    return {file: name.name for file, name in names.items()}


def _number_clashes(names: dict[Path, Path]) -> None:
    while clashes := _clashes(names):
        for number, file in enumerate(clashes[0], 1):
            names[file] = names[file].with_name(f"{names[file].name}_{number}")


def _recordings_in(folder: Path, out_dir: Path) -> list[Path]:
    """Warns of what it passes over, apart from hidden files and mbica's own outputs."""
    found, skipped, visited = [], [], set()

    def unreadable(error: OSError) -> None:
        skipped.append(f"{error.filename} ({error.strerror})")

    for parent, folders, names in os.walk(folder, onerror=unreadable, followlinks=True):
        if (place := Path(parent).resolve()) in visited:  # links can lead in a circle
            folders.clear()
            continue
        visited.add(place)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        among_outputs = place.is_relative_to(out_dir.resolve())
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if among_outputs and (file.suffix == ".rttm" or read_tag(file)):
                continue
            if file.exists() and not file.is_file():
                skipped.append(f"{file} (a pipe or a device)")
            elif _AUDIO_SUFFIX.fullmatch(file.suffix):
                found.append(file)
            else:
                skipped.append(str(file))
    if skipped:
        message = f"skipped {listing(skipped)}; name a file to read it whatever its suffix"
        warnings.warn(message, ChannelWarning, stacklevel=4)
    return sorted(found)


def _clashes(names: dict[Path, Path]) -> list[list[Path]]:
    """Files whose names a file system may take for the same."""
    groups = defaultdict(list)
    for file, name in names.items():
        groups[unicodedata.normalize("NFC", str(name)).casefold()].append(file)
    return [files for files in groups.values() if len(files) > 1]
