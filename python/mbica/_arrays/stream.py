"""Separation in real time."""

import threading

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .inputs import Samples, as_int, as_optional_int, as_samples


class Stream:
    """Separates talkers as the samples arrive.

    `n_sources` is room for one to eight, by default one for each channel. A talker takes an output
    when they are first heard, and keeps it. Outputs that nobody has are silent. Without `denoise`,
    the talkers share the noise.

    The output does not depend on how the input is cut into blocks. It is at most `latency_s`
    late, which may be anything from 0.004 up.
    """

    def __init__(
        self,
        sample_rate: int,
        channels: int = 2,
        n_sources: int | None = None,
        *,
        latency_s: float = 0.128,
        denoise: bool = True,
    ) -> None:
        self._stream = _core.Stream(
            as_int("sample_rate", sample_rate),
            as_int("channels", channels),
            as_optional_int("n_sources", n_sources),
            float(latency_s),
            bool(denoise),
        )
        self._lock = threading.Lock()  # the core runs without the GIL

    @property
    def channels(self) -> int:
        return self._stream.channels

    @property
    def n_sources(self) -> int:
        return self._stream.n_sources

    @property
    def latency(self) -> int:
        """How late the output is, in samples."""
        return self._stream.latency

    @property
    def active(self) -> NDArray[np.bool_]:
        """(sources,): whether someone speaks in the last samples that came out."""
        with self._lock:
            return self._stream.active

    @property
    def delays_s(self) -> NDArray[np.float64]:
        """(sources, channels): when each one's direct sound now arrives, against the first live
        channel. NaN for an output that nobody has, and for a dead channel.
        """
        with self._lock:
            return self._stream.delays_s

    def process(self, block: ArrayLike) -> Samples:
        """(n, channels) in, (sources, n) out.

        A source is as the first live microphone heard it, or its own if it has one.
        Samples that are not finite count as silence.
        """
        samples = as_samples(block)
        if samples.shape[1:] != (self.channels,):
            raise ValueError(
                f"a block must have the shape (samples, {self.channels}), not {samples.shape}"
            )
        with self._lock:
            return self._stream.process(samples)

    def flush(self) -> Samples:
        """Return the last (sources, latency) samples. What was learnt is kept until `reset`."""
        with self._lock:
            return self._stream.flush()

    def reset(self) -> None:
        """Forget everything, as if newly made."""
        with self._lock:
            self._stream.reset()
