"""What a separation returns."""

from dataclasses import dataclass
from typing import NamedTuple

from .. import _core
from .inputs import Samples, Spectra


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

    They come loudest first or, where each has a microphone of its own, in the order of those.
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
