"""A drop-in for `pyroomacoustics.bss`. Spectra are (frames, bins, channels).

Outputs have the input's precision, and filters are (bins, sources, channels). As there, filters
exclude the projection back.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays.inputs import as_int, as_optional_int, as_options, workers_for
from ._arrays.selection import select_bins

__all__ = ["auxiva", "fastmnmf", "fastmnmf2", "fdica", "ilrma", "projection_back", "wpe"]

Complex = NDArray[np.complexfloating[Any, Any]]
Callback = Callable[[Complex], object]

_ITERATIONS_PER_CALLBACK = 10
_WIDEST_ENERGY = 1e18
_MOST_PREDICTORS = 1024  # taps times channels; each thread holds 128 bytes times its square
_INSTEAD = {
    "sparseauxiva": "mbica.bss.auxiva, which is fast enough to separate every bin",
    "sparir": "mbica.bss.auxiva, which leaves no bins to fill in",
    "trinicon": "mbica.separate, or mbica.Stream for sound as it arrives",
}


def __getattr__(name: str) -> NoReturn:
    if name in _INSTEAD:
        raise AttributeError(f"mbica.bss has no {name}: use {_INSTEAD[name]}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def auxiva(
    X: ArrayLike,
    n_src: int | None = None,
    n_iter: int = 20,
    proj_back: bool = True,
    W0: ArrayLike | None = None,
    model: str = "laplace",
    init_eig: bool = False,
    return_filters: bool = False,
    callback: Callback | None = None,
    *,
    threads: int | None = None,
) -> Any:
    """Independent vector analysis (Ono 2011), or OverIVA with fewer sources than channels.

    Args:
        X: (frames, bins, channels).
        n_src: By default, one per channel.
        n_iter: The number of iterations.
        proj_back: Scale each source to its image at the first channel.
        W0: (bins, sources, channels), or anything that broadcasts to it: the starting filters.
        model: "laplace" or "gauss".
        init_eig: Without W0, start from each bin's principal directions instead of the identity.
        return_filters: Return the filters as well.
        callback: Called with the sources so far, before every tenth iteration.
        threads: By default, the cores that this process may use.

    Returns:
        The sources (frames, bins, sources), or those and the filters.
    """
    if model not in ("laplace", "gauss"):
        raise ValueError(f"model must be laplace or gauss, not {model!r}")
    x, threads = _as_spectra(X), as_optional_int("threads", threads)
    start = _starting_filters(x, n_src, W0, init_eig)
    unit = _unit(x)
    method = _core.Auxiva(_in_range(x, unit), start, model == "gauss", threads)
    # Of the input's level in dB, an iteration keeps all under Gauss's model, and half otherwise.
    level = _Level(unit, kept=1 if model == "gauss" else 0.5)
    return _iterate(method, x, level, n_iter, proj_back, return_filters, callback, threads)


def ilrma(
    X: ArrayLike,
    n_src: int | None = None,
    n_iter: int = 20,
    proj_back: bool = True,
    W0: ArrayLike | None = None,
    n_components: int = 2,
    return_filters: bool = False,
    callback: Callback | None = None,
    *,
    threads: int | None = None,
) -> Any:
    """Independent low-rank matrix analysis (Kitamura and others 2016), from a fixed seed.

    Each source's spectrogram is modelled by `n_components` spectra. The rest is as in `auxiva`.
    """
    components = _within("n_components", n_components, 1, _core.MAX_COMPONENTS)
    x, threads = _as_spectra(X), as_optional_int("threads", threads)
    start = _starting_filters(x, n_src, W0, principal=False)
    level = _Level(_unit(x), kept=0)
    method = _core.Ilrma(_in_range(x, level.unit), start, components, threads)
    return _iterate(method, x, level, n_iter, proj_back, return_filters, callback, threads)


def fastmnmf(
    X: ArrayLike,
    n_src: int | None = None,
    n_iter: int = 30,
    n_components: int = 8,
    mic_index: int | str = 0,
    W0: ArrayLike | None = None,
    accelerate: bool = True,
    callback: Callback | None = None,
    *,
    threads: int | None = None,
) -> Complex:
    """Fast multichannel NMF (Sekiguchi and others 2019), from a fixed seed.

    Args:
        X: (frames, bins, channels).
        n_src: By default, one per channel. It may exceed the channels.
        n_iter: The number of iterations.
        n_components: The spectra that model each source.
        mic_index: The channel at which the sources are heard, or "all".
        W0: (bins, channels, channels): the starting diagonaliser.
        accelerate: Update spectra and activations from the same variances.
        callback: Called with the sources so far, before every tenth iteration.
        threads: By default, the cores that this process may use.

    Returns:
        (frames, bins, sources), or (channels, frames, bins, sources) for "all".
    """
    return _fastmnmf(
        False, X, n_src, n_iter, n_components, mic_index, W0, accelerate, callback, threads
    )


def fastmnmf2(
    X: ArrayLike,
    n_src: int | None = None,
    n_iter: int = 30,
    n_components: int = 8,
    mic_index: int | str = 0,
    W0: ArrayLike | None = None,
    accelerate: bool = True,
    callback: Callback | None = None,
    *,
    threads: int | None = None,
) -> Complex:
    """As `fastmnmf`, with spatial weights that all bins share (Sekiguchi and others 2020)."""
    return _fastmnmf(
        True, X, n_src, n_iter, n_components, mic_index, W0, accelerate, callback, threads
    )


def wpe(
    Y: ArrayLike,
    taps: int = 10,
    delay: int = 3,
    iterations: int = 3,
    psd_context: float = 0,
    statistics_mode: str = "full",
    *,
    threads: int | None = None,
) -> Complex:
    """Dereverberation by weighted prediction error (Nakatani and others 2010), as in nara_wpe.

    Args:
        Y: (..., channels, frames). Each entry of the leading axes, usually bins, is filtered alone.
        taps: The frames that predict an echo.
        delay: How many frames back the first of those lies.
        iterations: The number of iterations.
        psd_context: The frames to each side that share a variance. Infinity means all.
        statistics_mode: "full", or "valid" to learn only from frames whose past is all there.
        threads: By default, the cores that this process may use.

    Returns:
        The spectra without their late echoes, in the shape of Y.
    """
    y = np.asarray(Y)
    if y.ndim < 2 or not y.size or y.shape[-2] > _core.MAX_CHANNELS:
        raise ValueError(
            f"Y must be (..., channels, frames), with 1 to {_core.MAX_CHANNELS} channels, "
            f"not {y.shape}"
        )
    if statistics_mode not in ("full", "valid"):
        raise ValueError(f"statistics_mode must be full or valid, not {statistics_mode!r}")
    channels, frames = y.shape[-2:]
    y = _as_complex(y)
    unit = _unit(y)
    dry = _in_range(y, unit, copy=True).reshape(-1, channels, frames)
    _core.dereverberate(
        dry,
        _within("taps", taps, 1, _MOST_PREDICTORS // channels),
        _within("delay", delay, 0, frames),
        as_int("iterations", iterations),
        _within("psd_context", min(psd_context, frames), 0, frames),
        statistics_mode == "full",
        as_optional_int("threads", threads),
    )
    return _restored(dry.reshape(y.shape), y, unit)


def fdica(
    X: ArrayLike,
    n_src: int | None = None,
    *,
    lateral_bins: int = 0,
    subsample: int = 1,
    proj_back: bool = True,
    return_filters: bool = False,
    threads: int | None = None,
) -> Any:
    """The paper's methods: FD-ICA, MB-ICA with `lateral_bins`, subMB-ICA with `subsample` too.

    The sources are aligned across bins. The rest is as in `auxiva`.
    """
    as_options("submbica", lateral_bins=lateral_bins, subsample=subsample)
    x, threads = _as_spectra(X), as_optional_int("threads", threads)
    unit = _unit(x)
    matrices = _core.paper_ica(
        _in_range(x, unit),
        as_optional_int("n_src", n_src),
        select_bins(int(lateral_bins), int(subsample)),
        workers_for(x.size, threads),
        _core.PaperPhase.local_correction,
    )
    filters, gains = matrices.demixing.transpose(2, 0, 1), matrices.mixing[:, 0].T
    return _demix(x, filters, 1 / unit, gains if proj_back else None, return_filters, threads)


def projection_back(
    Y: ArrayLike, ref: ArrayLike, clip_up: float | None = None, clip_down: float | None = None
) -> Complex:
    """Return gains z (bins, sources) such that conj(z) * Y is nearest to the reference.

    Y is (frames, bins, sources) and ref is (frames, bins). The clips bound the gains' magnitudes.
    """
    y = np.asarray(Y)
    overlap = np.einsum("tkn,tk->kn", y, np.conj(ref), dtype=complex)
    power = np.einsum("tkn,tkn->kn", y, y.conj(), dtype=complex).real
    gains: Complex = np.divide(overlap, power, out=np.ones(power.shape, y.dtype), where=power > 0)
    size = np.abs(gains)
    clipped = np.maximum(np.minimum(size, np.inf if clip_up is None else clip_up), clip_down or 0)
    gains *= np.divide(clipped, size, out=np.ones_like(size), where=size > 0)
    return gains


class _Level(NamedTuple):
    """The input was divided by `unit`. An iteration keeps the share `kept` of its level in dB."""

    unit: float
    kept: float

    def filter_gain(self, iterations: int) -> float:
        """Turns the filters that were found into those that the input itself would have given."""
        return float(self.unit ** (self.kept**iterations - 1))


def _as_spectra(spectra: ArrayLike) -> Complex:
    x = np.asarray(spectra)
    if x.ndim != 3 or x.shape[2] > _core.MAX_CHANNELS:
        raise ValueError(
            f"X must be (frames, bins, channels), with at most {_core.MAX_CHANNELS} channels, "
            f"not {x.shape}"
        )
    return _as_complex(x)


def _as_complex(x: NDArray[Any]) -> Complex:
    single = x.dtype in (np.complex64, np.float32)
    return np.ascontiguousarray(x, np.complex64 if single else np.complex128)


def _within(name: str, value: Any, least: int, most: int) -> int:
    if not least <= (number := as_int(name, value)) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {number}")
    return number


def _unit(x: Complex) -> float:
    """What to divide by, for powers to fit in single precision."""
    if 1 / _WIDEST_ENERGY < np.vdot(x, x).real < _WIDEST_ENERGY or not x.size:
        return 1
    peak = float(np.abs(x.view(x.real.dtype)).max())
    return peak if 0 < peak < np.inf else 1


def _in_range(x: Complex, unit: float | None = None, copy: bool = False) -> NDArray[np.complex64]:
    """In single precision, at a level whose powers fit."""
    unit = unit or _unit(x)
    return (x if unit == 1 else x / unit).astype(np.complex64, copy=copy)


def _restored(y: Complex, x: Complex, unit: float) -> Complex:
    """At the precision and level of x."""
    y = y.astype(x.dtype, copy=False)
    return y if unit == 1 else y * unit


def _starting_filters(
    x: Complex, n_src: int | None, given: ArrayLike | None, principal: bool
) -> NDArray[np.complex64]:
    _, bins, channels = x.shape
    sources = channels if n_src is None else as_int("n_src", n_src)
    if not 1 <= sources <= channels:
        raise ValueError(f"n_src must be from 1 to the {channels} channels, not {sources}")
    if given is None and principal:
        x = _in_range(x).astype(complex)
        directions = np.linalg.eigh(x.transpose(1, 2, 0) @ x.conj().swapaxes(0, 1)).eigenvectors
        given = directions[..., -sources:].conj().swapaxes(1, 2)
    start = np.empty((bins, sources, channels), np.complex64)
    start[:] = np.eye(sources, channels) if given is None else given
    if not np.isfinite(start).all():
        raise ValueError("W0 holds NaN or infinite values")
    return start


def _fastmnmf(
    shared_gains: bool,
    spectra: ArrayLike,
    n_src: int | None,
    n_iter: int,
    n_components: int,
    mic_index: int | str,
    given: ArrayLike | None,
    accelerate: bool,
    callback: Callback | None,
    threads: int | None,
) -> Complex:
    x = _as_spectra(spectra)
    channels, unit = x.shape[2], _unit(x)
    scaled = _in_range(x, unit)
    if mic_index != "all":
        mic_index = _within("mic_index", mic_index, -channels, channels - 1) % channels
    method = _core.Fastmnmf(
        scaled,
        _starting_filters(x, None, given, principal=False),
        channels if n_src is None else _within("n_src", n_src, 1, _core.MAX_CHANNELS),
        _within("n_components", n_components, 1, _core.MAX_COMPONENTS),
        shared_gains,
        bool(accelerate),
        as_optional_int("threads", threads),
    )

    def sources() -> Complex:
        if isinstance(mic_index, int):
            return _restored(method.images(scaled, mic_index), x, unit)
        return _restored(np.stack([method.images(scaled, m) for m in range(channels)]), x, unit)

    _run(method, n_iter, callback, lambda _: sources())
    return sources()


def _run(
    method: _core.VectorIca,
    n_iter: int,
    callback: Callback | None,
    sources: Callable[[int], Complex],
) -> None:
    """`sources` is told how many iterations are done."""
    for iteration in range(as_int("n_iter", n_iter)):
        if callback is not None and iteration % _ITERATIONS_PER_CALLBACK == 0:
            callback(sources(iteration))
        method.iterate()


def _iterate(
    method: _core.VectorIca,
    x: Complex,
    level: _Level,
    n_iter: int,
    proj_back: bool,
    return_filters: bool,
    callback: Callback | None,
    threads: int | None,
) -> Any:
    def sources(iterations: int, with_filters: bool = False) -> Any:
        filters, gains = method.filters()
        gain = level.filter_gain(iterations)
        return _demix(x, filters, gain, gains if proj_back else None, with_filters, threads)

    _run(method, n_iter, callback, sources)
    return sources(max(0, int(n_iter)), return_filters)


def _demix(
    x: Complex,
    found: Complex,
    filter_gain: float,
    gains: Complex | None,
    with_filters: bool,
    threads: int | None,
) -> Any:
    """`found` and `gains` are for x at the level at which the core saw it."""
    found = np.ascontiguousarray(found, x.dtype)
    filters = found * filter_gain
    scaled = filters if gains is None else np.ascontiguousarray(found * gains[..., None])
    y = _core.demix(x, scaled, threads)
    return (y, filters) if with_filters else y
