"""Audio files, decoded a piece at a time."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from ._inputs import Samples

PathLike = str | os.PathLike[str]

_PIECE_SAMPLES = 1 << 16


class AudioFiles:
    """One recording: a single file, or several whose channels are joined in turn."""

    def __init__(self, paths: Sequence[PathLike]) -> None:
        self.paths = [Path(path) for path in paths]
        rates, firsts = zip(*(next(_decode(path)) for path in self.paths), strict=True)
        if len(set(rates)) > 1:
            raise ValueError(f"the sample rates differ: {self._list(rates, 'Hz')}; resample first")
        self.sample_rate: int = rates[0]
        self.channels = sum(first.shape[1] for first in firsts)

    def pieces(self) -> Iterator[Samples]:
        """Decode from the start: (samples, channels) each."""
        lengths = np.zeros(len(self.paths), np.int64)
        for decoded in zip_longest(*map(_decode, self.paths)):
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

    def _list(self, values: Iterable[int], unit: str) -> str:
        pairs = zip(self.paths, values, strict=True)
        return ", ".join(f"{path} has {value} {unit}" for path, value in pairs)


def _decode(path: Path) -> Iterator[tuple[int, Samples]]:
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
            for decoded in chain(container.decode(stream), [None]):
                for frame in converter.resample(decoded):
                    empty = False
                    samples = np.asarray(frame.to_ndarray(), np.float32)
                    yield frame.sample_rate, samples.reshape(frame.samples, -1)
    except av.FFmpegError as error:
        raise ValueError(f"{path} is damaged or is not audio ({error.strerror})") from None
    if empty:
        raise ValueError(f"{path} is too short: it holds no samples")
