"""Who speaks when, in the RTTM format of diarisation tools."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from .. import _core
from .._arrays.notes import listing

# pyannote reads RTTM with pandas, which takes these for missing values.
_RESERVED = ("", "na", "nan", "-nan", "none", "null")

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?"
# Names may hold spaces, so the fields around them show where they end.
_TURN = re.compile(
    rf"SPEAKER (?P<recording>.+?) \S+ (?P<start>{_NUMBER}) (?P<length>{_NUMBER}) "
    rf"(?:(?!{_NUMBER} )\S+ ){{2}}(?P<speaker>.+?)(?: (?:<NA>|NA|{_NUMBER})){{0,2}}",
    re.IGNORECASE,
)
_NO_TURN = re.compile(
    r"(SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P|SPKR-INFO)"
    r"( .*)?|",
    re.IGNORECASE,
)
_COMMENT = re.compile(r'^[\s"]*[;#].*|\s(;;|#\s).*')
_SEPARATORS = re.compile(r'[\s;"\ufeff]+')
_EXAMPLE = "SPEAKER talk 1 START LENGTH <NA> <NA> NAME <NA> <NA>"
_MOST_QUOTED = 80


class Guide(NamedTuple):
    speakers: list[str]
    """Sorted."""
    turns: list[tuple[int, float, float]]
    """(speaker, start_s, end_s), sorted."""


def plain_word(name: str) -> str:
    """Fields are separated by spaces and have no quoting."""
    word = re.sub(r"[^\w.-]", "_", name)
    return word + "_" * (word.casefold() in _RESERVED)


def format_turns(
    name: str, turns: Iterable[tuple[int, float, float]], speakers: Sequence[str]
) -> bytes:
    word, names = plain_word(name), [speaker.replace(" ", "_") for speaker in speakers]
    return "".join(
        f"SPEAKER {word} 1 {start_s:.3f} {end_s - start_s:.3f} <NA> <NA> {names[n]} <NA> <NA>\n"
        for n, start_s, end_s in turns
    ).encode(errors="surrogateescape")


def read_guide(path: Path, name: str, by_name_only: bool = False) -> Guide:
    """The turns of the recording `name`, or of the file's only one, whatever that is called."""
    if not (recordings := _read_recordings(path)):
        raise ValueError(f"{path} holds no turns; each is a line like {_EXAMPLE}")
    alone = len(recordings) == 1 and not by_name_only
    chosen = list(recordings) if alone else _called(name, recordings)
    if len(chosen) != 1:
        raise ValueError(
            f"{path} has turns for {listing(list(recordings))}; "
            f"just one of them must be called {plain_word(name)}, after the recording"
        )
    turns = recordings[chosen[0]]
    speakers = sorted({speaker for speaker, _, _ in turns})
    if len(speakers) > _core.MAX_SOURCES:
        raise ValueError(
            f"{path} has {len(speakers)} speakers, and the limit is {_core.MAX_SOURCES}; "
            f"join or remove some of {', '.join(speakers)}"
        )
    numbered = [(speakers.index(speaker), start_s, end_s) for speaker, start_s, end_s in turns]
    return Guide(speakers, sorted(numbered))


def _read_recordings(path: Path) -> dict[str, list[tuple[str, float, float]]]:
    content = path.read_bytes()
    text = content.decode(json.detect_encoding(content), "surrogateescape")
    recordings: dict[str, list[tuple[str, float, float]]] = {}
    for number, line in enumerate(unicodedata.normalize("NFC", text).splitlines(), 1):
        fields = _SEPARATORS.sub(" ", _COMMENT.sub("", line)).strip()
        if _NO_TURN.fullmatch(fields):
            continue
        where = f"{path}, line {number}: '{line.strip()[:_MOST_QUOTED]}'"
        if not (turn := _TURN.fullmatch(fields)) or "<NA>" in turn["speaker"].upper():
            raise ValueError(f"{where} is not like {_EXAMPLE}, with times in seconds")
        start_s, length_s = (float(turn[time].replace(",", ".")) for time in ("start", "length"))
        if length_s < 0:
            raise ValueError(f"{where} has a negative length")
        turns = recordings.setdefault(turn["recording"], [])
        turns.append((turn["speaker"], max(0, start_s), max(0, start_s + length_s)))
    return recordings


def _called(name: str, recordings: Collection[str]) -> list[str]:
    """Those that fit best. Tools may add a folder or a suffix, or leave out a microphone's name."""

    def loosely(word: str) -> str:
        return plain_word(unicodedata.normalize("NFC", word)).casefold()

    fits = (
        [one for one in recordings if plain_word(one) == plain_word(name)],
        [one for one in recordings if loosely(name) in map(loosely, _without_path(one))],
        [one for one in recordings if loosely(name).startswith(f"{loosely(one)}.")],
    )
    return next(filter(None, fits), [])


def _without_path(name: str) -> tuple[str, str]:
    path = PureWindowsPath(name)  # which knows both kinds of slash
    return path.name, path.stem
