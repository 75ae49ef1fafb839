"""Where a compressed track's frames belong in time, and why some are missing."""

from typing import Any

# Bare frames: FFmpeg guesses their length from the bit rate, and numbers them as they come.
UNTIMED_FORMATS = ("aac", "ac3", "dts", "eac3", "loas", "mp3")

_JITTER_S = 0.025  # timestamps stray this far in sound files
_ROUNDING_S = 0.002
_LONGEST_HOLE_S = 3600  # a longer jump is a broken clock
_PACKET_FRAMING_BYTES, _GROUP_FRAMING_BYTES = 24, 32  # more than Ogg and Matroska take


class Timeline:
    """Counts a track's samples, and tells how many are missing before each frame."""

    def __init__(self, format_name: str, first_s: float) -> None:
        self.samples = 0
        self.damaged = False
        self._untimed, self._first_s = format_name in UNTIMED_FORMATS, first_s
        self._jitter_s = 0 if format_name == "flac" else _JITTER_S
        self._lag_s = 0.0  # of the count behind the timestamps, which a drifting clock builds up
        self._first_byte: int | None = None
        self._last_byte = self._last_start = 0

    def advance(self, packet: Any, frame: Any) -> int:
        missing = self._by_bytes(packet, frame) if self._untimed else self._by_time(frame)
        self._last_start = self.samples + missing
        self.samples += missing + frame.samples
        self.damaged = False
        return missing

    def _by_time(self, frame: Any) -> int:
        if frame.time is None:
            return 0
        lag_s = frame.time - self._first_s - self.samples / frame.sample_rate
        jump_s = lag_s - self._lag_s
        if jump_s > _LONGEST_HOLE_S:
            self._first_s += jump_s
        elif min(jump_s, lag_s) > (_ROUNDING_S if self.damaged else _ROUNDING_S + self._jitter_s):
            return round(float(min(jump_s, lag_s) * frame.sample_rate))
        else:
            self._lag_s = lag_s
        return 0

    def _by_bytes(self, packet: Any, frame: Any) -> int:
        """Exact at a constant bit rate, and a fair guess otherwise."""
        if packet.pos is None:
            return 0
        self._first_byte = packet.pos if self._first_byte is None else self._first_byte
        read, skipped = self._last_byte - self._first_byte, packet.pos - self._last_byte
        self._last_byte = packet.pos
        if not self.damaged or read <= 0:
            return 0
        frames = round(skipped / read * self._last_start / frame.samples)
        return int(max(0, frames - 1) * frame.samples)


class SkippedBytes:
    """Demuxers pass over damage in silence, so only this tells it from a sender's pause."""

    def __init__(self) -> None:
        self._position, self._explained, self._seen = -1, 0, False

    def count(self, packet: Any) -> None:
        """Every packet of every stream. Those of one Ogg page share a position."""
        if packet.pos is not None and packet.pos > self._position:
            self._seen |= self._position >= 0 and packet.pos - self._position > self._explained
            self._position, self._explained = packet.pos, _GROUP_FRAMING_BYTES
        self._explained += packet.size + packet.size // 255 + _PACKET_FRAMING_BYTES

    def take(self) -> bool:
        """Whether any were skipped since the last call."""
        seen, self._seen = self._seen, False
        return seen
