"""Opens files through FFmpeg, and finds the audio streams in them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import av

# Only formats that hold their own sound. Playlists and their kin make FFmpeg open other files.
_FORMATS = (
    "aac,ac3,ac4,aiff,amr,amrnb,amrwb,ape,asf,ast,au,avi,avr,caf,dsf,dss,dts,dtshd,dv,eac3,flac,"
    "flv,g722,gsm,gxf,iamf,iff,ircam,lc3,loas,matroska,mlp,mmf,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,"
    "nistsphere,nut,ogg,oma,pvf,qcp,qoa,rm,shn,sox,swf,tak,truehd,tta,voc,w64,wav,wtv,wv,"
    "xwma"
)
# From 19 on, PyAV bears with tags that are not UTF-8 by itself, and has no such option.
_TAG_OPTIONS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}

_TRANSPORT_PROBES = 32
_TRANSPORT_PACKET_BYTES = 188


@dataclass(frozen=True)
class Place:
    """Of a stream, once the file is opened at that byte."""

    index: int
    first_byte: int = 0


@contextmanager
def opened(path: Path, first_byte: int = 0) -> Iterator[Any]:
    options = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
    options |= {"skip_initial_bytes": str(first_byte)}
    try:
        with av.open(f"file:{path.absolute()}", options=options, **_TAG_OPTIONS) as container:
            yield container
    except av.FFmpegError as error:
        raise ValueError(
            f"{path} is damaged or is not audio ({error.strerror}); playlists are not followed"
        ) from None


def late_streams(path: Path) -> list[Place]:
    """Those that join an MPEG-TS file midway. PyAV knows only what it sees as it opens a file."""
    known, late, size = set(_audio_at(path, 0)), [], path.stat().st_size
    for before, after in pairwise(range(0, size, 1 + size // _TRANSPORT_PROBES)):
        for stream_id in sorted(set(_audio_at(path, after)) - known):
            known.add(stream_id)
            late.append(_earliest_place(path, stream_id, before, after))
    return late


def _earliest_place(path: Path, stream_id: int, unseen: int, seen: int) -> Place:
    """FFmpeg looks seconds ahead, so this lies before the stream's first packet."""
    while seen - unseen > _TRANSPORT_PACKET_BYTES:
        middle = (unseen + seen) // 2
        unseen, seen = (unseen, middle) if stream_id in _audio_at(path, middle) else (middle, seen)
    return Place(_audio_at(path, seen)[stream_id], seen)


def _audio_at(path: Path, first_byte: int) -> dict[int, int]:
    """Each audio stream's index, by its id."""
    with suppress(ValueError), opened(path, first_byte) as container:  # too little may be left
        return {s.id: s.index for s in container.streams.audio if s.codec_context is not None}
    return {}
