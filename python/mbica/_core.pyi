from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

_Samples = NDArray[np.float32]
_Spectra = NDArray[np.complex64]
_Starts = NDArray[np.int64]
_Selection = Sequence[tuple[int, int]]
_Complex = TypeVar("_Complex", bound=np.complexfloating[Any, Any])

MAX_CHANNELS: int
MAX_COMPONENTS: int
MAX_SOURCES: int

class Method:
    __members__: ClassVar[dict[str, Method]]
    name: str

class Window:
    hamming: ClassVar[Window]
    sine: ClassVar[Window]
    name: str

class Stage:
    whitening: ClassVar[Stage]
    fastica: ClassVar[Stage]
    natural_gradient: ClassVar[Stage]
    coarse_clustering: ClassVar[Stage]
    local_correction: ClassVar[Stage]

class Options:
    def __init__(
        self,
        method: Method,
        n_sources: int | None,
        window_length: int | None,
        hop_length: int | None,
        lateral_bins: int | None,
        subsample: int | None,
        linear: bool,
        threads: int | None,
    ) -> None: ...
    def check(self) -> None: ...
    def check_format(self, channels: int, sample_rate: int, /) -> None: ...

class Settings:
    method: Method
    sample_rate: int
    n_sources: int
    window: Window
    window_length: int
    hop_length: int
    lateral_bins: int
    subsample: int
    wiener_length: int
    channels: list[int]

class Recipe:
    refinement_rounds: int
    realign: bool
    merge_bands: bool
    exchange_rounds: int
    signature_length: float
    octave_weight: float

class Matrices:
    demixing: _Spectra
    mixing: _Spectra
    def __init__(self, bins: int, sources: int, channels: int) -> None: ...

class Job:
    recipe: Recipe
    settings: Settings
    faults: str
    filter_hop: int
    linear_outputs: int
    estimation_frames: _Starts
    wiener_frames: _Starts
    normalised: _Samples
    def __init__(
        self, mixture: NDArray[np.floating[Any]], sample_rate: int, options: Options, /
    ) -> None: ...
    def for_each(self, call: Callable[[int], None], items: Sequence[int], /) -> None: ...
    def estimate(self, spectra: _Spectra, selection: _Selection, /) -> Matrices: ...
    def finish(self, estimates: _Samples, matrices: Matrices, /) -> tuple[_Samples, _Spectra]: ...

class Framing:
    def __init__(self, window: Window, length: int, hop: int, samples: int) -> None: ...
    def analyse(self, signals: list[_Samples], starts: _Starts, /) -> _Spectra: ...
    def add(self, spectra: _Spectra, starts: _Starts, signals: _Samples, /) -> None: ...

class Wiener:
    def __init__(self, bins: int, parts: int, sources: int, channels: int, memory: int) -> None: ...
    def remember(self, parts: _Spectra, first_slot: int, /) -> None: ...
    def learn(self, slots: int, /) -> None: ...
    def filter(self, parts: _Spectra, /) -> _Spectra: ...

class JointMethod:
    def iterate(self) -> None: ...
    def filters(self) -> tuple[_Spectra, _Spectra]: ...

class Auxiva(JointMethod):
    def __init__(
        self, spectra: _Spectra, start: _Spectra, gaussian: bool, threads: int | None, /
    ) -> None: ...

class Ilrma(JointMethod):
    def __init__(
        self, spectra: _Spectra, start: _Spectra, components: int, threads: int | None, /
    ) -> None: ...

class Stream:
    channels: int
    n_sources: int
    latency: int
    def __init__(self, sample_rate: int, channels: int, n_sources: int | None, /) -> None: ...
    def process(self, block: _Samples, /) -> _Samples: ...
    def flush(self) -> _Samples: ...
    def reset(self) -> None: ...

def available_threads() -> int: ...
def has_kernels(name: str, /) -> bool: ...
def fastest_length(samples: float, /) -> int: ...
def chain_length(bins: int, /) -> int: ...
def estimate_as_in_paper(
    spectra: _Spectra,
    n_sources: int | None,
    selection: _Selection,
    threads: int | None,
    last: Stage,
    /,
) -> Matrices: ...
def demix(
    spectra: NDArray[_Complex], matrices: NDArray[_Complex], threads: int | None, /
) -> NDArray[_Complex]: ...
