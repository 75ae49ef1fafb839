"""Notes and refusals, as values that a program can act on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import Formatter

from .. import _core

_MOST_LISTED = 8


class ChannelWarning(UserWarning):
    """Something was left out or put right: a channel, a damaged stretch, or a file in a folder."""


@dataclass(frozen=True)
class Note:
    """Something that was put right or left out."""

    kind: str
    message: str
    channel: int | None = None
    time_s: float | None = None

    @classmethod
    def _from_core(cls, note: _core.Note) -> "Note":
        return cls(note.kind.name, note.message, note.channel, note.time_s)


class Refusal(ValueError):
    """Input that cannot be separated. The message names the cause and the remedy."""

    def __init__(self, kind: str, marked_message: str) -> None:
        """Each option's name stands in braces."""
        super().__init__(kind, marked_message)
        self.kind = kind

    def __str__(self) -> str:
        return self.spelt({})

    def spelt(self, names: Mapping[str, str]) -> str:
        """The message, with other names for the options."""
        parts = Formatter().parse(self.args[1])
        return "".join(text + (names.get(name, name) if name else "") for text, name, _, _ in parts)


def listing(items: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
