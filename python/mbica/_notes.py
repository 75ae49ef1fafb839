"""What the user should know about a recording that was separated all the same."""

from collections.abc import Sequence
from dataclasses import dataclass

_MOST_LISTED = 8


class ChannelWarning(UserWarning):
    """Something was left out or put right: a channel, a damaged stretch, or a file in a folder."""


@dataclass(frozen=True)
class Note:
    kind: str
    message: str
    channel: int | None = None
    time_s: float | None = None


def listing(items: Sequence[str]) -> str:
    """The first few, and how many more there are."""
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
