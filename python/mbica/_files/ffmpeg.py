"""Compressed audio and the sound of videos, with each sample at the time that the file gives."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from .._arrays.inputs import Samples
from .._arrays.notes import Note, listing
from .._arrays.pieces import silence
from .tracks import Track

# Only formats that hold their own sound. Playlists and their kin make FFmpeg open other files.
_FORMATS = (
    "aac,ac3,ac4,aiff,amr,amrnb,amrwb,ape,asf,ast,au,avi,avr,caf,dsf,dss,dts,dtshd,dv,eac3,flac,"
    "flv,g722,gsm,gxf,iamf,iff,ircam,lc3,loas,matroska,mlp,mmf,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,"
    "nistsphere,nut,ogg,oma,pvf,qcp,qoa,rm,sds,shn,sox,swf,tak,truehd,tta,voc,w64,wav,wtv,wv,wve,"
    "xwma"
)
# Bare frames: FFmpeg guesses their length from the bit rate, and numbers them as they come.
_UNTIMED_FORMATS = ("aac", "ac3", "dts", "eac3", "loas", "mp3")
# From 19 on, PyAV bears with tags that are not UTF-8 by itself, and has no such option.
_TAG_OPTIONS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__ < "19" else {}
# FFmpeg puts Ogg's channels in WAV's order. This is the file's own, for up to eight.
_OGG_ORDER = ("FL", "FC", "FR", "SL", "SR", "BL", "BR", "BC", "LFE")

_JITTER_S = 0.025  # timestamps stray this far in sound files
_ROUNDING_S = 0.002
_LONGEST_HOLE_S = 3600  # a longer jump is a broken clock
_LENGTH_SLACK_S = 0.15  # containers round their lengths, and may count a codec's delay
_MOST_PADDING_SAMPLES = 8192


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    options = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}
    try:
        with av.open(f"file:{path.absolute()}", options=options, **_TAG_OPTIONS) as container:
            yield container
    except av.FFmpegError as error:
        raise ValueError(
            f"{path} is damaged or is not audio ({error.strerror}); playlists are not followed"
        ) from None


def open_tracks(path: Path) -> tuple[list[Track], list[Note]]:
    """Every audio track that can be decoded, counted from the start of the file's picture."""
    with _opened(path) as container:
        streams = container.streams.audio
        known = [stream.index for stream in streams if stream.codec_context is not None]
        unknown = len(streams) - len(known)
        pictures = [
            s for s in container.streams.video if not s.disposition & s.disposition.attached_pic
        ]
        starts_s = [float(s.start_time * s.time_base) for s in pictures if s.start_time is not None]
    if not known:
        raise ValueError(f"{path} has no audio track that can be decoded")
    tracks = [FfmpegTrack(path, index) for index in known]
    origin_s = min(starts_s + [track.first_s for track in tracks])
    for track in tracks:
        track.origin_s = origin_s
    message = f"{path}: {unknown} of its audio tracks cannot be decoded, and are left out"
    return list(tracks), [Note("unknown_codec", message)] if unknown else []


class FfmpegTrack(Track):
    def __init__(self, path: Path, index: int) -> None:
        self._index = index
        with _opened(path) as container:
            lost_s = []  # the times of damaged packets at the very start
            for packet, first in self._decode(container):
                if first is not None:
                    break
                if packet and packet.pts is not None:
                    lost_s.append(max(0.0, float(packet.pts * packet.time_base)))
            else:
                raise ValueError(f"{path} is too short or damaged: it yields no samples")
            super().__init__(path, first.sample_rate, first.layout.nb_channels)
            self._format = container.format.name.split(",")[0]
            self.first_s = 0.0 if self._format == "flac" else min([first.time or 0.0, *lost_s])
            self.origin_s = self.first_s
            self._stated = self._stated_samples(container)
            self.lossy = container.streams[index].codec_context.codec.lossy
            self.expected_s = (container.duration or 0) / av.time_base
            if re.fullmatch(r"\d{1,19}", reference := container.metadata.get("time_reference", "")):
                self.time_reference = int(reference)
        names = [channel.name for channel in first.layout.channels]
        self._order: list[int] | slice = slice(None)
        if self._format == "ogg" and first.format.name == "fltp" and set(names) <= set(_OGG_ORDER):
            self._order = [names.index(name) for name in _OGG_ORDER if name in names]

    def pieces(self) -> Iterator[Samples]:
        yield from silence(round((self.first_s - self.origin_s) * self.sample_rate), self.channels)
        if self._format not in ("mov", "mp3") or self._stated is None:
            yield from self._timed_pieces()
            return
        # What lies past the stated length is the codec's padding, unless there is much of it.
        left, beyond = self._stated, []
        for piece in self._timed_pieces():
            yield piece[: max(0, left)]
            if left < len(piece):
                beyond.append(piece[max(0, left) :])
            left -= len(piece)
            if left < -_MOST_PADDING_SAMPLES:
                yield from beyond
                beyond = []

    def _timed_pieces(self) -> Iterator[Samples]:
        """From the first frame on, with silence in the place of what is damaged."""
        rate, holes, clock = self.sample_rate, [], _Clock(self._format, self.first_s)
        converters: dict[str, Any] = {}
        with _opened(self.path) as container:
            for packet, frame in self._decode(container):
                if frame is None:
                    clock.damaged = True
                    continue
                self._refuse_change(frame, clock.samples / rate)
                start, damaged = clock.samples, clock.damaged
                missing = clock.advance(packet, frame)
                if missing or damaged:
                    holes.append((start / rate, (start + (missing or frame.samples)) / rate))
                    yield from silence(missing, self.channels)
                if (form := frame.format.name + frame.layout.name) not in converters:
                    converters[form] = av.AudioResampler(format="flt", threads=1)
                for packed in converters[form].resample(frame):
                    yield packed.to_ndarray().reshape(-1, self.channels)[:, self._order]

        self.notes = []
        if holes:
            spans = listing([f"{start:.2f} to {end:.2f} s" for start, end in holes])
            message = f"{self.path} is damaged from {spans}; silence stands in for what is lost"
            self.notes.append(Note("hole", message, time_s=holes[0][0]))
        slack = 0 if self._format in ("aiff", "au", "flac") else _LENGTH_SLACK_S * rate
        if clock.damaged or clock.samples < (self._stated or 0) - slack:
            self.notes.append(self._cut_short(clock.samples, self._stated))

    def _decode(self, container: Any) -> Iterator[tuple[Any, Any]]:
        """Each frame with its packet. None in place of a frame marks damage."""
        for other in container.streams:
            if other.index != self._index:
                other.discard = av.stream.Discard.all
        stream = container.streams[self._index]
        # FFmpeg's threads would outlive this call, and hang a child that is forked later.
        stream.codec_context.thread_count = 1
        if stream.codec_context.name in ("flac", "tta", "wavpack"):
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
        packets, failed_at, position = container.demux(stream), None, -1
        while True:
            try:
                if (packet := next(packets, None)) is None:
                    return
            except av.FFmpegError:
                yield None, None
                if failed_at == position:
                    return
                packets, failed_at = container.demux(stream), position  # it may find its feet
                continue
            position += 1
            frames = _frames_in(packet, stream)
            if stream.codec_context.name == "flac" and (len(frames) > 1 or None in frames):
                frames = _salvage_flac(packet, stream)
            yield from ((packet, frame) for frame in frames)
            if packet.is_corrupt:
                yield packet, None

    def _refuse_change(self, frame: Any, time_s: float) -> None:
        now = frame.layout.nb_channels, frame.sample_rate
        if now != (self.channels, self.sample_rate):
            raise ValueError(
                f"{self.path} changes from {self.channels} channels at {self.sample_rate} Hz to "
                f"{now[0]} at {now[1]} Hz after {time_s:.2f} s; cut it there, or convert it first"
            )

    def _stated_samples(self, container: Any) -> int | None:
        stream = container.streams[self._index]
        if gapless := re.match(
            r"(?: *\w{8}){3} +([0-9A-F]{16})", container.metadata.get("iTunSMPB", "")
        ):
            return int(gapless[1], 16) or None
        if self._format in _UNTIMED_FORMATS and not stream.start_time:  # MP3's header sets this
            return None
        if end := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
            seconds = 3600 * int(end[1]) + 60 * int(end[2]) + float(end[3]) - self.first_s
        elif stream.duration:
            seconds = float(stream.duration * stream.time_base)
        elif container.duration and len(container.streams) == 1:
            seconds = container.duration / av.time_base - self.first_s
        else:
            return None
        return round(seconds * self.sample_rate)


def _frames_in(packet: Any, stream: Any) -> list[Any]:
    try:
        return list(stream.decode(packet))
    except av.FFmpegError:
        return [None]


def _salvage_flac(packet: Any, stream: Any) -> list[Any]:
    """Around damage, FFmpeg lumps several frames together, under the time of any of them."""
    content, frames = bytes(packet), []
    for part in re.split(b"(?=%b)" % re.escape(content[:3]), content)[1:]:  # how each one starts
        frame = (_frames_in(av.Packet(part), stream) or [None])[0]
        if frame is not None:
            # Its header holds its number, or its first sample's, coded like UTF-8.
            length = 8 - (part[4] ^ 0xFF).bit_length()
            number = part[4] & 0x7F >> length
            for byte in part[5 : 4 + length]:
                number = number << 6 | byte & 0x3F
            frame.pts = number if part[1] & 1 else number * frame.samples
            frame.time_base = Fraction(1, frame.sample_rate)
        frames.append(frame)
    return frames


class _Clock:
    """Counts a track's samples, and tells how many are missing before each frame."""

    def __init__(self, format_name: str, first_s: float) -> None:
        self.samples = 0
        self.damaged = False
        self._untimed, self._first_s = format_name in _UNTIMED_FORMATS, first_s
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
