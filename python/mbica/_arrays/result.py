"""What a separation returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .inputs import Samples, Spectra
from .notes import Note
from .talkers import Talkers


@dataclass(frozen=True)
class Settings:
    """What a separation used. Lengths are in samples."""

    method: str
    sample_rate: int
    n_sources: int
    window: str
    window_length: int
    hop_length: int
    lateral_bins: int
    subsample: int
    wiener_length: int
    """The Wiener stage's window, or 0 without that stage."""
    channels: tuple[int, ...]
    """The channels in the estimate, counted from 0. A warning says why any other is not."""

    @classmethod
    def _from_core(cls, used: _core.Settings) -> "Settings":
        return cls(
            used.method.name,
            used.sample_rate,
            used.n_sources,
            used.window.name,
            used.window_length,
            used.hop_length,
            used.lateral_bins,
            used.subsample,
            used.wiener_length,
            tuple(used.channels),
        )


class Turn(NamedTuple):
    """A stretch in which a source is heard."""

    source: int
    start_s: float
    end_s: float


@dataclass(frozen=True, eq=False)
class Result:
    """The sources: as long as the mixture, and not delayed.

    They come loudest first or, where most have a microphone of their own, in the order of those.
    Known `turns` or `talkers` keep their numbers.
    """

    images: Samples
    """(sources, samples, channels): each source as every microphone heard it."""
    demixing: Spectra
    """(bins, sources, channels): the best fixed linear filter, scaled to each one's microphone."""
    settings: Settings
    residual: Samples
    """(samples, channels): what belongs to no source. With the images, it makes the mixture."""
    sources: Samples
    """(sources, samples): each image at its microphone, or at another while that one is dead."""
    microphones: tuple[int, ...]
    """For each source, the channel that `sources` takes it from."""
    turns: list[Turn]
    """In order of start. They may overlap."""
    notes: list[Note]
    """What was put right or left out. Each is also given as a warning."""
    talkers: Talkers | None
    """For a later part of the same meeting. The paper's methods know none."""
    shadows: Samples
    """(shadows, sources, samples): what the very same filters made of each shadow."""

    @cached_property
    def delays_s(self) -> NDArray[np.float64]:
        """(sources, channels): when each one's direct sound arrives, against the first usable
        channel. It is the median over their speech, and NaN where a channel does not hear them.
        """
        rate, reference = self.settings.sample_rate, self.settings.channels[0]
        return np.array([_core.find_delays_s(image, rate, reference) for image in self.images])
