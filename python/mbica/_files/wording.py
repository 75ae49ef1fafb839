"""Notes for people: they name the files, and say each thing once."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from .._arrays.notes import Refusal, listing

_CHANNEL = re.compile(r"\bchannel (\d+)\b")
_SPAN = re.compile(r"\b(\d+) to (\d+) s\b")
_STRANGER = " shares no sound with the others, "


def summarise(messages: Iterable[str], owners: Sequence[Path]) -> list[str]:
    """owners: each channel's file."""
    subjects: dict[str, set[int]] = {}
    strangers: set[int] = set()
    for message in _with_spans_joined(messages):
        channels, said = _split(message, owners)
        if said.startswith(_STRANGER):  # aligning and separating both find it
            if channels <= strangers:
                said = said.removeprefix(f"{_STRANGER}and")
            strangers |= channels
        subjects.setdefault(said, set()).update(channels)
    return [_name(sorted(channels), owners) + said for said, channels in subjects.items()]


def naming_files(refusal: Refusal, owners: Sequence[Path]) -> Refusal:
    def name(match: re.Match[str]) -> str:
        return _name([int(match[1]) - 1], owners).replace("{", "{{").replace("}", "}}")

    return Refusal(refusal.kind, _CHANNEL.sub(name, refusal.args[1]))


def _with_spans_joined(messages: Iterable[str]) -> list[str]:
    """Those that differ only in their span of time become one."""
    spans: dict[tuple[str, str], list[tuple[int, int]]] = {}
    for message in messages:
        if match := _SPAN.search(message):
            around = message[: match.start()], message[match.end() :]
            spans.setdefault(around, []).append((int(match[1]), int(match[2])))
        else:
            spans[message, ""] = []
    return [
        before + listing([f"{start_s} to {end_s} s" for start_s, end_s in _merged(own)]) + after
        for (before, after), own in spans.items()
    ]


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _split(message: str, owners: Sequence[Path]) -> tuple[set[int], str]:
    """The channels that it begins by naming, if any, and what it says of them."""
    files = [path for path in set(owners) if message.startswith(f"{path} ")]
    if path := max(files, key=str, default=None):
        own = {channel for channel, owner in enumerate(owners) if owner == path}
        return (
            (own, message.removeprefix(str(path))) if len(own) < len(owners) else (set(), message)
        )
    if match := _CHANNEL.match(message):
        return {int(match[1]) - 1}, message[match.end() :]
    return set(), message


def _name(channels: list[int], owners: Sequence[Path]) -> str:
    """As a singular subject. People count from 1, and within each file."""
    names, things, several_files = [], 0, len(set(owners)) > 1
    for path in dict.fromkeys(owners[channel] for channel in channels):
        numbers = [owners[: c + 1].count(path) for c in channels if owners[c] == path]
        if several_files and len(numbers) == owners.count(path):
            names.append(str(path))
            things += 1
        else:
            runs = _merged((number, number + 1) for number in numbers)
            listed = ",".join(str(a) if b == a + 1 else f"{a}-{b - 1}" for a, b in runs)
            plural = "s" * (len(numbers) > 1)
            names.append(f"channel{plural} {listed}" + f" of {path}" * several_files)
            things += len(numbers)
    return "each of " * (things > 1) + " and ".join(
        filter(None, [", ".join(names[:-1]), *names[-1:]])
    )
