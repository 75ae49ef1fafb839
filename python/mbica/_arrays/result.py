"""What a separation returns."""

from dataclasses import dataclass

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
    """The channels in the estimate, counted from 0. The others were dead or duplicates."""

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


@dataclass(frozen=True, eq=False)
class Result:
    """The sources, loudest first. They are as long as the mixture, and not delayed."""

    images: Samples
    """(sources, samples, channels): each source as every microphone heard it."""
    demixing: Spectra
    """(bins, sources, channels): the linear stage, scaled to the first usable microphone."""
    settings: Settings

    @property
    def sources(self) -> Samples:
        """(sources, samples): the images at the first usable microphone."""
        return self.images[:, :, self.settings.channels[0]]
