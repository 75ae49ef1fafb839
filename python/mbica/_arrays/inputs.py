"""Callers' arrays and options, in the types that the core takes. The core checks their values."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .notes import Refusal
from .talkers import Talkers

Samples = NDArray[np.float32]
Spectra = NDArray[np.complex64]

_LARGEST_INT = 2**31 - 1


def as_int(name: str, value: object) -> int:
    """Accept any whole number, such as 16000.0 or a NumPy integer."""
    whole = isinstance(value, numbers.Real) and np.isfinite(float(value)) and value % 1 == 0
    if not whole or isinstance(value, bool):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    number: int = int(value)  # type: ignore[call-overload]
    if abs(number) > _LARGEST_INT:
        raise Refusal("option", f"{{{name}}} is far out of range: {number}")
    return number


def as_optional_int(name: str, value: object) -> int | None:
    return None if value is None else as_int(name, value)


def as_samples(audio: ArrayLike) -> Samples:
    """Any real array as float32, with integer PCM scaled to [-1, 1). Copies only if it must."""
    array = np.asarray(audio)
    if array.dtype.kind in "iu":
        full_scale = 2.0 ** (8 * array.dtype.itemsize - 1)
        centred = array - full_scale if array.dtype.kind == "u" else array
        return np.asarray(centred, np.float32) / np.float32(full_scale)
    if array.dtype.kind != "f":
        raise ValueError(f"samples must be real numbers, not {array.dtype}")
    with np.errstate(over="ignore"):  # the core names what became infinite
        return np.require(array, np.float32, "A")


def as_mixture(audio: ArrayLike) -> NDArray[Any]:
    """(samples, channels), or a message that says what the array looks like instead."""
    array = np.asarray(audio)
    if array.ndim == 1:
        array = array[:, None]  # the core explains that one channel is too few
    if array.ndim != 2:
        raise ValueError(f"the mixture must have the shape (samples, channels), not {array.shape}")
    samples, channels = array.shape
    if channels > max(samples, _core.MAX_CHANNELS) and 0 < samples <= _core.MAX_CHANNELS:
        raise ValueError(
            f"the mixture has the shape {array.shape}, which looks transposed; "
            "it must be (samples, channels), so pass mixture.T"
        )
    return array


def as_options(
    method: str = "auto",
    *,
    linear: bool = False,
    channels: Sequence[int] | None = None,
    denoise: bool = True,
    dereverb: bool = False,
    backend: str = "cpp",
    n_sources: int | None = None,
    window_length: int | None = None,
    hop_length: int | None = None,
    lateral_bins: int | None = None,
    subsample: int | None = None,
    threads: int | None = None,
) -> _core.Options:
    """The options of `separate`, checked as far as they can be without a recording."""
    methods = _core.Method.__members__
    if method not in methods:
        raise ValueError(f"method must be one of {', '.join(methods)}, not {method!r}")
    if backend not in ("cpp", "numpy"):
        raise ValueError(f"backend must be cpp or numpy, not {backend!r}")
    if backend == "numpy" and method == "auto":
        raise ValueError("the numpy backend has only the paper's methods: fdica, mbica, submbica")
    options = _core.Options()
    options.method, options.linear = methods[method], bool(linear)
    options.denoise, options.dereverb = bool(denoise), bool(dereverb)
    if channels is not None:
        if not np.iterable(channels) or not (chosen := [as_int("channels", c) for c in channels]):
            raise ValueError(f"channels must list at least two, counted from 0, not {channels!r}")
        options.channels = chosen
    options.n_sources = as_optional_int("n_sources", n_sources)
    options.window_length = as_optional_int("window_length", window_length)
    options.hop_length = as_optional_int("hop_length", hop_length)
    options.lateral_bins = as_optional_int("lateral_bins", lateral_bins)
    options.subsample = as_optional_int("subsample", subsample)
    options.threads = as_optional_int("threads", threads)
    options.check()
    return options


def add_knowledge(
    options: _core.Options,
    turns: Iterable[tuple[int, float, float]] | None,
    talkers: Talkers | None,
) -> None:
    """Put in what the caller knows of who is who."""
    if talkers is not None:
        if not isinstance(talkers, Talkers):
            raise ValueError(f"talkers must come from a result or Talkers.load, not {talkers!r}")
        options.talkers = talkers._to_core()
    if turns is not None:
        try:
            spans = [(source, float(start_s), float(end_s)) for source, start_s, end_s in turns]
        except (TypeError, ValueError):
            raise ValueError("each of the turns must be (source, start_s, end_s)") from None
        if not spans:
            raise ValueError("turns is empty; leave it out to have the talkers found")
        for source, start_s, end_s in spans:
            options.add_turn(as_int("turns", source), start_s, end_s)
    options.check()


def workers_for(values: int, threads: int | None = None) -> _core.Workers:
    return _core.Workers(as_options(threads=threads), values)
