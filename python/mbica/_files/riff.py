"""WAV files: where the samples lie, whatever the header claims, and our own header."""

import os
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import BinaryIO, Literal

_UNKNOWN_SIZE = 0xFFFFFFFF
_LARGEST_WAV_BYTES = 2**32 - 2**16  # past this, a file is RF64
_KEPT_CHUNKS = (b"bext", b"ds64", b"LIST")
_LARGEST_KEPT_CHUNK = _BLOCK_BYTES = 1 << 16
_TIME_REFERENCE_AT = 338  # in a bext chunk
_BEXT_BYTES = 602
_IEEE_FLOAT = 3
_ID3V1_BYTES = 128
_APE_FOOTER = struct.Struct("<8s4xI4xI8x")
_HEAD = re.compile(rb"(?:RIFF|RIFX|RF64|BW64)....WAVE", re.DOTALL)
_TRAILER_START = re.compile(rb"ID3|TAG|APETAGEX|LYRICSBEGIN|" + _HEAD.pattern, re.DOTALL)


@dataclass(frozen=True)
class Layout:
    """One WAV file, in bytes from the start of the file that holds it."""

    start: int
    big_endian: bool
    data_start: int
    data_bytes: int
    """What the file holds. Whatever passes `stated_bytes` is no metadata of a known kind."""
    stated_bytes: int | None
    """What its header says, if it says anything."""
    bext: bytes
    """The chunk that makes it a broadcast WAV file."""
    info: Mapping[str, str]
    next_start: int | None
    """Of another WAV file, which was appended to this one."""

    @property
    def time_reference(self) -> int | None:
        """A broadcast WAV file's first sample, counted from midnight."""
        reference = self.bext[_TIME_REFERENCE_AT:][:8]
        order: Literal["big", "little"] = "big" if self.big_endian else "little"
        return int.from_bytes(reference, order) if len(reference) == 8 else None

    @property
    def coding_history(self) -> str:
        return self.bext[_BEXT_BYTES:].decode("latin-1")


def read_layout(file: BinaryIO, start: int = 0) -> Layout | None:
    """None if no WAV file starts there."""
    end = file.seek(0, os.SEEK_END)
    if not _HEAD.match(head := _read(file, start, 12)):
        return None
    order = ">" if head[:4] == b"RIFX" else "<"
    chunks, at = _read_chunks(file, start + 12, end, order)
    if len(header := _read(file, at, 8)) < 8 or header[:4] != b"data":
        return None
    data_start, large_sizes = at + 8, chunks.get(b"ds64", b"")
    riff_bytes = _size(head[4:8], order, large_sizes[:8])
    stated = _size(header[4:], order, large_sizes[8:16])

    size, next_start = _before_end_tags(file, data_start, end) - data_start, None
    if stated is not None and data_start + stated <= end:
        # Metadata may follow the samples, or more of them, from a recorder that stopped before it
        # could update its header.
        riff_end = start + 8 + (riff_bytes or 0)
        for after in (data_start + stated + stated % 2, data_start + stated):
            if _is_trailer(file, after, data_start + size, riff_end, order):
                later, stop = _read_chunks(file, after, end, order)
                chunks, size, next_start = later | chunks, stated, _find_head(file, stop)
                break
    texts = re.findall(rb"(ICMT|ISFT)....([ -~]*)", chunks.get(b"LIST", b""), re.DOTALL)
    info = {name.decode(): text.decode() for name, text in reversed(texts)}
    bext = chunks.get(b"bext", b"")
    return Layout(start, order == ">", data_start, size, stated, bext, info, next_start)


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


def _size(field: bytes, order: str, large_field: bytes) -> int | None:
    """Programs that write to a pipe leave it unknown, and RF64 keeps it elsewhere."""
    size: int = struct.unpack(order + "I", field)[0]
    return size if size != _UNKNOWN_SIZE else int.from_bytes(large_field, "little") or None


def _read_chunks(file: BinaryIO, at: int, end: int, order: str) -> tuple[dict[bytes, bytes], int]:
    """The chunks from `at` on, up to the samples or whatever is no chunk, and where that starts."""
    chunks: dict[bytes, bytes] = {}
    while at + 8 <= end and not _HEAD.match(_read(file, at, 12)):
        name, size = struct.unpack(order + "4sI", _read(file, at, 8))
        if name in (b"data", bytes(4)) or at + 8 + size > end:  # any other name may occur
            break
        if name in _KEPT_CHUNKS:
            chunks[name] = chunks.get(name, b"") + file.read(min(size, _LARGEST_KEPT_CHUNK))
        at += 8 + size + size % 2
    return chunks, at


def _before_end_tags(file: BinaryIO, first: int, end: int) -> int:
    """Taggers append APEv2 and then ID3v1 to a file of any format. Both are found from the end."""
    if end - _ID3V1_BYTES >= first and _read(file, end - _ID3V1_BYTES, 3) == b"TAG":
        end -= _ID3V1_BYTES
    if end - _APE_FOOTER.size >= first:
        footer = _read(file, end - _APE_FOOTER.size, _APE_FOOTER.size)
        name, size, flags = _APE_FOOTER.unpack(footer)
        if name == b"APETAGEX":
            end -= size + _APE_FOOTER.size * (flags >> 31)  # its header, if any, is as long
    return max(first, end)


def _is_trailer(file: BinaryIO, at: int, end: int, riff_end: int, order: str) -> bool:
    """Whether what lies from `at` to `end` has the form of anything but samples."""
    if end - at < 8 or _TRAILER_START.match(first := _read(file, at, 12)):
        return True
    # Samples can pass for a chunk, but hardly with a name of letters, or ending just with the file.
    name, size = struct.unpack(order + "4sI", first[:8])
    if len(re.findall(rb"[\w ]", name)) >= 3 and at + 8 + size <= max(end, riff_end):
        return True
    stop = _read_chunks(file, at, end, order)[1]
    if stop > at and (stop >= end or _TRAILER_START.match(_read(file, stop, 12))):
        return True
    blocks = (_read(file, n, min(_BLOCK_BYTES, end - n)) for n in range(at, end, _BLOCK_BYTES))
    return not any(block.strip(b"\0") for block in blocks)  # room that was set aside


def _find_head(file: BinaryIO, at: int) -> int | None:
    while block := _read(file, at, _BLOCK_BYTES + 12):
        if head := _HEAD.search(block):
            return at + head.start()
        at += _BLOCK_BYTES
    return None


def float_header(
    rate: int, channels: int, samples: int, comment: str, time_reference: int | None
) -> bytes:
    """All that precedes 32-bit float samples. Its length does not depend on `samples`."""

    def chunk(name: bytes, content: bytes) -> bytes:
        return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)

    stride = 4 * channels
    data_bytes = samples * stride
    large = data_bytes >= _LARGEST_WAV_BYTES
    middle = b""
    if time_reference is not None:
        bext = bytes(_TIME_REFERENCE_AT) + struct.pack("<QH", time_reference, 1)
        middle = chunk(b"bext", bext.ljust(_BEXT_BYTES, b"\0"))
    form = struct.pack("<HHIIHHH", _IEEE_FLOAT, channels, rate, rate * stride, stride, 32, 0)
    middle += chunk(b"fmt ", form) + chunk(b"fact", struct.pack("<I", min(samples, _UNKNOWN_SIZE)))
    middle += chunk(b"LIST", b"INFO" + chunk(b"ICMT", comment.encode() + b"\0"))
    riff_bytes = 48 + len(middle) + data_bytes
    sizes = struct.pack("<QQQI", riff_bytes, data_bytes, samples, 0)
    return b"".join(
        [
            b"RF64" if large else b"RIFF",
            struct.pack("<I4s", _UNKNOWN_SIZE if large else riff_bytes, b"WAVE"),
            chunk(b"ds64", sizes) if large else chunk(b"JUNK", bytes(len(sizes))),
            middle,
            struct.pack("<4sI", b"data", _UNKNOWN_SIZE if large else data_bytes),
        ]
    )
