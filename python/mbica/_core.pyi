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

class PaperPhase:
    whitening: ClassVar[PaperPhase]
    fastica: ClassVar[PaperPhase]
    natural_gradient: ClassVar[PaperPhase]
    coarse_clustering: ClassVar[PaperPhase]
    local_correction: ClassVar[PaperPhase]

class Talkers:
    version: int
    count: int
    levels: list[float]
    listened: list[int]
    sightings: _Samples
    def __init__(
        self,
        version: int,
        count: int,
        levels: list[float],
        listened: list[int],
        sightings: _Samples,
        /,
    ) -> None: ...

def find_delays_s(image: _Samples, sample_rate: int, reference: int, /) -> list[float]: ...
def azimuth(delays_s: list[float], positions_m: list[list[float]], /) -> float: ...

class Options:
    talkers: Talkers | None
    method: Method
    n_sources: int | None
    channels: list[int]
    denoise: bool
    dereverb: bool
    window_length: int | None
    hop_length: int | None
    lateral_bins: int | None
    subsample: int | None
    linear: bool
    threads: int | None
    def add_turn(self, source: int, start_s: float, end_s: float, /) -> None: ...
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

class NoteKind:
    name: str

class Note:
    kind: NoteKind
    channel: int | None
    time_s: float | None
    message: str

class Cause:
    name: str

class AlignmentCues:
    merge_bands: bool
    exchange_rounds: int
    signature_length: float
    octave_weight: float

class IcaTuning:
    refinement_rounds: int
    realign: bool
    refine_again: bool
    reclaim: bool
    share_outputs: bool
    cues: AlignmentCues

class Matrices:
    demixing: _Spectra
    mixing: _Spectra
    def __init__(self, bins: int, sources: int, channels: int) -> None: ...

class Workers:
    def __init__(self, options: Options, values: int, /) -> None: ...
    def for_each(self, call: Callable[[int, int], None], items: Sequence[int], /) -> None: ...

class StageOutputs:
    written: int

def linear_outputs(sources: int, channels: int, /) -> StageOutputs: ...

class Stage:
    def observe(self, spectra: _Spectra, first_slot: int, worker: int, /) -> None: ...
    def fit(self, slots: int, workers: Workers, /) -> None: ...
    def outputs(self) -> StageOutputs: ...
    def apply(self, spectra: _Spectra, images: _Spectra, first: int, worker: int, /) -> None: ...

class Pass:
    is_the_papers: bool
    window: Window
    length: int
    hop: int
    wanted_from: int
    observed: _Starts

class Separation:
    tuning: IcaTuning
    settings: Settings
    def next_pass(self) -> Pass | None: ...
    def begin(self, current: Pass, /) -> Stage: ...
    def inputs(self) -> list[_Samples]: ...
    def outputs(self, made: StageOutputs, /) -> _Samples: ...
    def end(self, current: Pass, /) -> None: ...
    def set_matrices(self, matrices: Matrices, /) -> None: ...

class Summary:
    talkers: Talkers
    settings: Settings
    demixing: _Spectra
    microphones: list[int]
    turns: list[tuple[int, float, float]]
    notes: list[Note]
    order: list[int]

class Session:
    samples: int
    first_channel: int
    is_finished: bool
    shadows: int
    misplaced_energy: float
    def __init__(
        self,
        channels: int,
        sample_rate: int,
        options: Options,
        workers: Workers,
        in_memory: bool = False,
        lossy: bool = False,
        first_microphone: int = 0,
        tracks: bool = False,
    ) -> None: ...
    def set_shadows(self, shadows: _Samples, /) -> None: ...
    def survey(self, piece: NDArray[np.floating[Any]], last: bool, /) -> None: ...
    def feed(self, piece: NDArray[np.floating[Any]], /) -> None: ...
    def next(self) -> Separation | None: ...
    def settle(self) -> tuple[int, int]: ...
    def write(
        self, images: _Samples | None, residual: _Samples, sources: _Samples, shadows: _Samples, /
    ) -> None: ...
    def summarise(self) -> Summary: ...

def describe_onsets(pair: _Samples, sample_rate: int, /) -> tuple[_Samples, list[int]]: ...

class Heard:
    voicing_cues: _Samples
    def __init__(self, rows: _Samples, sample_rate: int, /) -> None: ...

class Sightings:
    def __init__(self, heard: Heard, channels: int, /) -> None: ...
    def join(self, groups: list[int], /) -> None: ...
    def cues(self) -> tuple[list[_Samples], list[_Samples]]: ...
    def by_moment(self) -> list[int]: ...

class Framing:
    def __init__(self, window: Window, length: int, hop: int, samples: int) -> None: ...
    def analyse(self, signals: list[_Samples], starts: _Starts, /) -> _Spectra: ...
    def add(self, spectra: _Spectra, starts: _Starts, signals: _Samples, /) -> None: ...

class VectorIca:
    def iterate(self) -> None: ...
    def filters(self) -> tuple[_Spectra, _Spectra]: ...

class Auxiva(VectorIca):
    def __init__(
        self, spectra: _Spectra, start: _Spectra, gaussian: bool, threads: int | None, /
    ) -> None: ...

class Ilrma(VectorIca):
    def __init__(
        self, spectra: _Spectra, start: _Spectra, components: int, threads: int | None, /
    ) -> None: ...

class Fastmnmf(VectorIca):
    def __init__(
        self,
        spectra: _Spectra,
        start: _Spectra,
        sources: int,
        components: int,
        shared_gains: bool,
        accelerate: bool,
        threads: int | None,
        /,
    ) -> None: ...
    def images(self, spectra: _Spectra, microphone: int, /) -> _Spectra: ...

class Stream:
    channels: int
    n_sources: int
    latency: int
    active: NDArray[np.bool_]
    delays_s: NDArray[np.float64]
    def __init__(
        self,
        sample_rate: int,
        channels: int,
        n_sources: int | None,
        latency_s: float,
        denoise: bool,
        /,
    ) -> None: ...
    def process(self, block: _Samples, /) -> _Samples: ...
    def flush(self) -> _Samples: ...
    def reset(self) -> None: ...

def available_threads() -> int: ...
def has_kernels(name: str, /) -> bool: ...
def all_frames(length: int, hop: int, samples: int, /) -> _Starts: ...
def coarse_fft_length(samples: float, /) -> int: ...
def chain_length(bins: int, /) -> int: ...
def paper_ica(
    spectra: _Spectra,
    n_sources: int | None,
    selection: _Selection,
    workers: Workers,
    last: PaperPhase,
    /,
) -> Matrices: ...
def dereverberate(
    spectra: _Spectra,
    taps: int,
    delay: int,
    rounds: int,
    context: int,
    whole_start: bool,
    threads: int | None,
    /,
) -> None: ...
def demix(
    spectra: NDArray[_Complex], matrices: NDArray[_Complex], threads: int | None, /
) -> NDArray[_Complex]: ...
