"""Samples in, sources out, by the core's plan. cpp/src/separate.cpp is this file's twin."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from . import _core, _reference
from ._inputs import Samples, Spectra, as_int, as_mixture, as_options, as_samples
from ._notes import ChannelWarning
from ._result import Result, Settings
from ._scaling import images_of
from ._selection import select_bins
from ._stft import Stft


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
    job = _core.Job(array if ready else as_samples(array), rate, options)
    if job.faults:
        warnings.warn(channel_note(job), ChannelWarning, stacklevel=2)
    return run(job, backend)


def channel_note(job: _core.Job) -> str:
    return f"{job.faults}: left out of the estimate"


def run(job: _core.Job, backend: str) -> Result:
    """Carry out a job's plan."""
    settings = job.settings
    mixture = job.normalised[settings.channels] if job.faults else job.normalised
    matrices, images = _apply_linear(job, mixture, backend)
    if settings.wiener_length:
        images = _apply_wiener(job, images, mixture)
    return Result(*job.finish(images, matrices), Settings._from_core(settings))


def _apply_linear(job: _core.Job, mixture: Samples, backend: str) -> tuple[_core.Matrices, Samples]:
    """(channels, samples) to the matrices, and images as (sources * channels, samples)."""
    settings = job.settings
    stft = Stft([mixture], settings.window, settings.window_length, job.filter_hop, job.for_each)
    matrices = _estimate(job, stft.analyse(job.estimation_frames), backend)

    # The last source is not synthesised where it is simply what the others leave.
    demixing, mixing = (m[: job.linear_outputs] for m in (matrices.demixing, matrices.mixing))
    rows = job.linear_outputs * len(mixture)
    return matrices, stft.filter(rows, lambda x: images_of(x, demixing, mixing))


def _estimate(job: _core.Job, spectra: Spectra, backend: str) -> _core.Matrices:
    """spectra: (channels, frames, bins)."""
    settings = job.settings
    blocks = select_bins(settings.lateral_bins, settings.subsample)
    if backend == "cpp":
        return job.estimate(spectra.transpose(1, 2, 0), blocks)
    x = np.ascontiguousarray(spectra.transpose(2, 0, 1), complex)
    demixing, mixing = _reference.estimate(
        x, settings.n_sources, blocks, _core.chain_length(len(x))
    )
    matrices = _core.Matrices(*demixing.shape)
    matrices.demixing[:], matrices.mixing[:] = demixing.transpose(1, 2, 0), mixing.T
    return matrices


def _apply_wiener(job: _core.Job, images: Samples, mixture: Samples) -> Samples:
    """(parts * channels, samples) of linear images to those of all sources but the last."""
    length, sources, channels = job.settings.wiener_length, job.settings.n_sources, len(mixture)
    stft = Stft([images, mixture], _core.Window.sine, length, length // 2, job.for_each)
    examples = job.wiener_frames
    wiener = _core.Wiener(stft.bins, job.linear_outputs + 1, sources, channels, len(examples))
    stft.visit(examples, wiener.remember)
    wiener.learn(len(examples))
    return stft.filter((sources - 1) * channels, wiener.filter)
