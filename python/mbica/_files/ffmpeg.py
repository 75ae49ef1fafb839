"""Compressed audio and the sound of videos, with each sample at the time that the file gives."""

import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from .._arrays.inputs import Samples
from .._arrays.notes import Note, listing
from .._arrays.pieces import silence
from .containers import Place, late_streams, opened
from .timeline import UNTIMED_FORMATS, SkippedBytes, Timeline
from .tracks import Track

# FFmpeg puts channels in WAV's order. These are the files' own, for up to eight.
_OGG_ORDER = ("FL", "FC", "FR", "SL", "SR", "BL", "BR", "BC", "LFE")
_ALAC_ORDER = ("FC", "FLC", "FRC", "FL", "FR", "SL", "SR", "BL", "BR", "BC", "LFE")

_GAPLESS = re.compile(r"(?: *\w{8}){3} +([0-9A-F]{16})")
_DURATION = re.compile(r"(\d+):(\d+):(\d+\.?\d*)")

_LENGTH_SLACK_S = 0.15  # containers round their lengths, and may count a codec's delay
_MOST_PADDING_SAMPLES = 8192
_ALAC_FRAME_SAMPLES = 4096


def open_tracks(path: Path) -> tuple[list[Track], list[Note]]:
    """Every audio track that can be decoded, counted from the start of the file's picture."""
    with opened(path) as container:
        streams = container.streams.audio
        known = [Place(stream.index) for stream in streams if stream.codec_context is not None]
        unknown = len(streams) - len(known)
        if container.format.name == "mpegts":
            known += late_streams(path)
        pictures = [
            s for s in container.streams.video if not s.disposition & s.disposition.attached_pic
        ]
        starts_s = [float(s.start_time * s.time_base) for s in pictures if s.start_time is not None]
    if not known:
        raise ValueError(f"{path} has no audio track that can be decoded")
    tracks = [FfmpegTrack(path, place) for place in known]
    origin_s = min(starts_s + [track.first_s for track in tracks])
    for track in tracks:
        track.origin_s = origin_s
    message = f"{path}: {unknown} of its audio tracks cannot be decoded, and are left out"
    return list(tracks), [Note("unknown_codec", message)] if unknown else []


class FfmpegTrack(Track):
    def __init__(self, path: Path, place: Place) -> None:
        self._place = place
        with opened(path, place.first_byte) as container:
            stream = container.streams[place.index]
            self._format = container.format.name.split(",")[0]
            # Calls send no Opus packets while someone is silent or muted.
            self._may_pause = stream.codec_context.codec.canonical_name == "opus"
            self._is_alac_in_caf = (self._format, stream.codec_context.name) == ("caf", "alac")
            lost_s = []  # the times of damaged packets at the very start
            for packet, first in self._decode(container, SkippedBytes()):
                if first is not None:
                    break
                if packet and packet.pts is not None:
                    lost_s.append(max(0.0, float(packet.pts * packet.time_base)))
            else:
                raise ValueError(f"{path} is too short or damaged: it yields no samples")
            super().__init__(path, first.sample_rate, first.layout.nb_channels)
            self.first_s = min([first.time or 0.0, *lost_s])
            if self._format == "flac" and lost_s and stream.duration:
                self.first_s = 0.0  # a damaged frame may bear any other's time
            self.origin_s = self.first_s
            tags = {**container.metadata, **stream.metadata}
            self._by_ffmpeg = tags.get("encoder", tags.get("ENCODER", "")).startswith("Lav")
            self._stated = self._stated_samples(container)
            self.lossy = stream.codec_context.codec.lossy
            self.expected_s = (container.duration or 0) / av.time_base
        names = [channel.name for channel in first.layout.channels]
        self._order: list[int] | slice = slice(None)
        if self._format == "ogg" and first.format.name == "fltp" and set(names) <= set(_OGG_ORDER):
            self._order = [names.index(name) for name in _OGG_ORDER if name in names]
        # What FFmpeg itself wrote, it also reordered on the way in.
        elif self._is_alac_in_caf and not self._by_ffmpeg and set(names) <= set(_ALAC_ORDER):
            self._order = [names.index(name) for name in _ALAC_ORDER if name in names]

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
        rate, holes, clock = self.sample_rate, [], Timeline(self._format, self.first_s)
        skipped = SkippedBytes()
        converters: dict[str, Any] = {}
        with opened(self.path, self._place.first_byte) as container:
            for packet, frame in self._decode(container, skipped):
                if frame is None:
                    clock.damaged = True
                    continue
                self._refuse_change(
                    frame.layout.nb_channels, frame.sample_rate, clock.samples / rate
                )
                start, damaged = clock.samples, clock.damaged
                missing = clock.advance(packet, frame)
                if damaged or (missing and (skipped.take() or not self._may_pause)):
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
        # A part that FFmpeg copied out of a FLAC file states the whole one's length.
        trusted = not (self._format == "flac" and self._by_ffmpeg)
        if clock.damaged or (trusted and clock.samples < (self._stated or 0) - slack):
            self.notes.append(self._cut_short(clock.samples, self._stated))

    def _decode(self, container: Any, skipped: SkippedBytes) -> Iterator[tuple[Any, Any]]:
        """Each frame with its packet. None in place of a frame marks damage."""
        stream = container.streams[self._place.index]
        wanted = list(container.streams) if self._may_pause else [stream]
        for other in container.streams:
            if other not in wanted:
                other.discard = av.stream.Discard.all
        # FFmpeg's threads would outlive this call, and hang a child that is forked later.
        stream.codec_context.thread_count = 1
        if stream.codec_context.name in ("flac", "tta", "wavpack"):
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
        if self._is_alac_in_caf:
            # Its last frame is short already, and FFmpeg would trim it again.
            stream.codec_context.options = {"flags2": "+skip_manual"}
        packets, failed_at, position = container.demux(wanted), None, -1
        while True:
            try:
                if (packet := next(packets, None)) is None:
                    return
            except av.FFmpegError:
                yield None, None
                if failed_at == position:
                    return
                packets, failed_at = container.demux(wanted), position  # it may find its feet
                continue
            position += 1
            skipped.count(packet)
            if packet.stream is not stream:
                continue
            frames = _frames_in(packet, stream)
            if stream.codec_context.name == "flac" and (len(frames) > 1 or None in frames):
                frames = _salvage_flac(packet, stream)
            yield from ((packet, frame) for frame in frames)
            if packet.is_corrupt:
                yield packet, None
            if not packet.size and packet.pos is None:
                return  # past this last one, PyAV 18 trips over streams that appeared midway

    def _stated_samples(self, container: Any) -> int | None:
        """FFmpeg copies tags unchanged when it cuts, so they count only where they are at home."""
        stream = container.streams[self._place.index]
        gapless = _GAPLESS.match(container.metadata.get("iTunSMPB", ""))
        if gapless and self._format in ("mov", "mp3") and not self._by_ffmpeg:
            return int(gapless[1], 16) or None
        if self._format in UNTIMED_FORMATS and not stream.start_time:  # MP3's header sets this
            return None
        if self._format in ("mpegts", "ogg"):  # FFmpeg measures them: they state nothing
            return None
        end = _DURATION.fullmatch(stream.metadata.get("DURATION", ""))
        if self._format == "matroska" and end:
            seconds = 3600 * int(end[1]) + 60 * int(end[2]) + float(end[3]) - self.first_s
        elif self._format == "matroska" and self._by_ffmpeg:
            return None  # written to a pipe, under the length of what it was cut from
        elif self._is_alac_in_caf:
            return max(0, (stream.duration or 0) - _ALAC_FRAME_SAMPLES)  # it may be rounded up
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
