"""WAV files: where the samples lie, whatever the header claims, and our own header."""

import os
import re
import struct
from dataclasses import dataclass
from typing import BinaryIO

_UNKNOWN_SIZE = 0xFFFFFFFF
_LARGEST_WAV_BYTES = 2**32 - 2**16  # past this, a file is RF64
_LARGEST_KEPT_CHUNK = 1 << 16
_TIME_REFERENCE_AT = 338  # in a bext chunk
_BEXT_BYTES = 602
_IEEE_FLOAT = 3


@dataclass(frozen=True)
class Layout:
    big_endian: bool
    data_start: int
    data_bytes: int
    """What the file holds."""
    stated_bytes: int | None
    """What its header says, if it says anything."""
    time_reference: int | None
    """A broadcast WAV file's first sample, counted from midnight."""
    comment: str


def read_layout(file: BinaryIO) -> Layout | None:
    """None if this is not a WAV file."""
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(12)
    if head[:4] not in (b"RIFF", b"RIFX", b"RF64", b"BW64") or head[8:] != b"WAVE":
        return None
    order = ">" if head[:4] == b"RIFX" else "<"
    chunks, start = _read_chunks(file, 12, end, order)
    file.seek(start)
    if len(header := file.read(8)) < 8 or header[:4] != b"data":
        return None
    start, stated = start + 8, struct.unpack(order + "I", header[4:])[0]
    if stated == _UNKNOWN_SIZE:  # as programs that write to a pipe leave it, or RF64
        stated = int.from_bytes(chunks.get(b"ds64", b"")[8:16], "little") or None

    size = end - start
    if stated is not None and stated < size:
        # Metadata may follow the samples. Anything else is more of them, from a recorder that
        # stopped before it could update its header.
        for after in (start + stated + stated % 2, start + stated):
            later, stop = _read_chunks(file, after, end, order)
            file.seek(stop)
            if later or end - stop < 8 or file.read(3) in (b"ID3", b"TAG"):
                chunks, size = later | chunks, stated
                break
    reference = chunks.get(b"bext", b"")[_TIME_REFERENCE_AT:][:8]
    comment = re.search(rb"ICMT....([ -~]*)", chunks.get(b"LIST", b""), re.DOTALL)
    return Layout(
        order == ">",
        start,
        size,
        stated,
        struct.unpack(order + "Q", reference)[0] if len(reference) == 8 else None,
        comment[1].decode() if comment else "",
    )


def _read_chunks(file: BinaryIO, at: int, end: int, order: str) -> tuple[dict[bytes, bytes], int]:
    """The chunks from `at` on, up to the samples or whatever is no chunk, and where that starts."""
    chunks: dict[bytes, bytes] = {}
    while at + 8 <= end:
        file.seek(at)
        name, size = struct.unpack(order + "4sI", file.read(8))
        if name == b"data" or not re.fullmatch(rb"[\w ]{4}", name) or at + 8 + size > end:
            break
        chunks[name] = chunks.get(name, b"") + file.read(min(size, _LARGEST_KEPT_CHUNK))
        at += 8 + size + size % 2
    return chunks, at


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
