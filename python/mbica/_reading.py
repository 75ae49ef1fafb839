"""Audio files, decoded a piece at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from ._inputs import Samples

PathLike = str | os.PathLike[str]

_PIECE_SAMPLES = 1 << 16
_CLOCK_JITTER_SECONDS = 0.05


class AudioFiles:
    """One recording: a single file, or several whose channels are joined in turn."""

    def __init__(self, paths: Sequence[PathLike]) -> None:
        self.paths = [Path(path) for path in paths]
        self.damaged: set[Path] = set()  # those in which reading has met holes
        rates, firsts = zip(
            *(next(_decode(path, self.damaged)) for path in self.paths), strict=True
        )
        if len(set(rates)) > 1:
            raise ValueError(f"the sample rates differ: {self._list(rates, 'Hz')}; resample first")
        self.sample_rate: int = rates[0]
        self.channels = sum(first.shape[1] for first in firsts)

    def pieces(self) -> Iterator[Samples]:
        """Decode from the start: (samples, channels) each."""
        lengths = np.zeros(len(self.paths), np.int64)
        for decoded in zip_longest(*(_decode(path, self.damaged) for path in self.paths)):
            lengths += [len(item[1]) if item else 0 for item in decoded]
            if lengths.min() == lengths.max():
                yield np.hstack([piece for _, piece in decoded])
        if lengths.min() < lengths.max():
            raise ValueError(
                f"the lengths differ: {self._list(lengths, 'samples')}; trim them first"
            )

    def read(self, most_samples: int | None = None) -> Samples:
        """(samples, channels): all of it, or its start."""
        kept, samples = [], 0
        for piece in self.pieces():
            kept.append(piece)
            samples += len(piece)
            if most_samples is not None and samples >= most_samples:
                break
        return np.concatenate(kept)[:most_samples]

    @property
    def notes(self) -> list[str]:
        return [
            f"{path} is damaged; what could not be decoded is left out"
            for path in sorted(self.damaged)
        ]

    def _list(self, values: Iterable[int], unit: str) -> str:
        pairs = zip(self.paths, values, strict=True)
        return ", ".join(f"{path} has {value} {unit}" for path, value in pairs)


def _decode(path: Path, damaged: set[Path]) -> Iterator[tuple[int, Samples]]:
    """Yield the sample rate with each piece. All pieces but the last are equally long."""
    import av

    with path.open("rb") as file:
        if file.read(4) == b"RIFX":  # FFmpeg misreads some of these without a word
            raise ValueError(f"{path} is big-endian WAV (RIFX); save it as ordinary WAV or FLAC")
    empty = True
    try:
        # Whatever its name or its content says, nothing but local files is opened.
        with av.open(
            f"file:{path.absolute()}",
            options={"protocol_whitelist": "file"},
            metadata_errors="ignore",
        ) as container:
            stream = container.streams.best("audio")
            if not isinstance(stream, av.AudioStream):
                raise ValueError(f"{path} has no audio track")
            # FFmpeg's threads would outlive this call, and hang a child that is forked later.
            stream.codec_context.thread_count = 1
            converter = av.AudioResampler(format="flt", frame_size=_PIECE_SAMPLES, threads=1)
            for decoded in chain(
                _frames(container.demux(stream), lambda: damaged.add(path)), [None]
            ):
                for frame in converter.resample(decoded):
                    empty = False
                    samples = np.asarray(frame.to_ndarray(), np.float32)
                    yield frame.sample_rate, samples.reshape(frame.samples, -1)
    except av.FFmpegError as error:
        raise ValueError(f"{path} is damaged or is not audio ({error.strerror})") from None
    if empty:
        raise ValueError(f"{path} is too short or damaged: it yields no samples")


def _frames(packets: Iterable[Any], report_damage: Callable[[], None]) -> Iterator[Any]:
    """Decode all that can be, as a player would: a recorder that died leaves a torn last packet."""
    import av

    first_offset_s, offset_s, decoded_s = None, 0.0, 0.0
    for packet in packets:
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            report_damage()
            continue
        for frame in frames:
            offset_s = offset_s if frame.time is None else frame.time - decoded_s
            first_offset_s = offset_s if first_offset_s is None else first_offset_s
            decoded_s += frame.samples / frame.sample_rate
            yield frame
    # FFmpeg passes over some holes in silence, and only the timestamps show them.
    if offset_s - (first_offset_s or 0) > _CLOCK_JITTER_SECONDS:
        report_damage()
