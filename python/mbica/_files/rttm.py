"""Who speaks when, in the RTTM format of diarisation tools."""

import re
from collections.abc import Iterable

# pyannote reads RTTM with pandas, which takes these for missing values.
_RESERVED = ("", "na", "nan", "-nan", "none", "null")


def plain_word(name: str) -> str:
    """Fields are separated by spaces and have no quoting."""
    word = re.sub(r"[^\w.-]", "_", name)
    return word + "_" * (word.casefold() in _RESERVED)


def format_turns(name: str, turns: Iterable[tuple[int, float, float]]) -> bytes:
    word = plain_word(name)
    return "".join(
        f"SPEAKER {word} 1 {start_s:.3f} {end_s - start_s:.3f} <NA> <NA> source{n + 1} <NA> <NA>\n"
        for n, start_s, end_s in turns
    ).encode()
