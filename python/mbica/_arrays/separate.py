"""The driver: samples in, sources out. cpp/src/offline/separate.cpp is its twin."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .inputs import as_int, as_mixture, as_options, as_samples
from .notes import ChannelWarning
from .paper import PaperDemixing
from .result import Result, Settings
from .stft import Stft


def separate(
    mixture: ArrayLike,
    sample_rate: int,
    *,
    method: str = "auto",
    n_sources: int | None = None,
    window_length: int | None = None,
    hop_length: int | None = None,
    lateral_bins: int | None = None,
    subsample: int | None = None,
    linear: bool = False,
    threads: int | None = None,
    backend: str = "cpp",
) -> Result:
    """Separate the sources in a recording from two or more microphones.

    Args:
        mixture: (samples, channels), of any real type. Integer PCM is scaled to [-1, 1).
        sample_rate: In hertz.
        method: "auto", or the paper's "fdica", "mbica" or "submbica".
        n_sources: Two to eight. By default, one per usable channel.
        window_length: In samples. "auto" chooses it from the recording; the others use 128 ms.
        hop_length: In samples. By default, a quarter of the window.
        lateral_bins: The paper's L. By default, 1 for "mbica" and "submbica".
        subsample: The paper's F. By default, 2 for "submbica".
        linear: Leave out the Wiener stage of "auto".
        threads: By default, the cores that this process may use. It never changes the result.
        backend: "cpp", or "numpy" for the reference version of the paper's methods.

    Raises:
        ValueError: The input cannot be separated. The message names the cause and the remedy.
    """
    options = as_options(
        method,
        n_sources=n_sources,
        window_length=window_length,
        hop_length=hop_length,
        lateral_bins=lateral_bins,
        subsample=subsample,
        linear=linear,
        threads=threads,
        backend=backend,
    )
    array, rate = as_mixture(mixture), as_int("sample_rate", sample_rate)
    options.check_format(array.shape[1], rate)
    ready = array.dtype == np.float64 and array.flags.aligned  # the core converts it, on threads
    workers = _core.Workers(options, array.size)
    separation = _core.Separation(array if ready else as_samples(array), rate, options, workers)
    for note in separation.notes:
        warnings.warn(note.message, ChannelWarning, stacklevel=2)
    return run(separation, workers, backend)


def run(separation: _core.Separation, workers: _core.Workers, backend: str) -> Result:
    """Take a separation through its passes."""
    for current in separation.passes:
        slots = len(current.observed)
        stage = (
            PaperDemixing(separation, slots, backend)
            if current.is_the_papers
            else separation.begin(current)
        )
        stft = Stft(separation.inputs(), current.window, current.length, current.hop, workers)
        stft.visit(current.observed, stage.observe)
        stage.fit(slots, workers)
        stft.filter(stage.apply, separation.outputs(stage.outputs()))
        separation.end()
    return Result(*separation.write(), Settings._from_core(separation.settings))
