"""Quality against time, on one thread: mbica, its NumPy backend and the installed peers."""

import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
from matplotlib.figure import Figure
from scipy.signal import istft, stft

import mbica
from harness import print_table, start
from scenes import Array, Scene, measured_scenes, sdr_db, simulated_scenes

SECONDS = 6
PEER_WINDOWS = (2048, 4096, 8192)  # each peer is shown at the one that suits it best

Method = Callable[[Scene], Array]


def through_stft(demix: Callable[[Array], Array], window: int, scene: Scene) -> Array:
    """demix takes (frames, bins, channels) to sources, which least squares turns into images."""
    framing = {"nperseg": window, "noverlap": window - window // 4}
    x = np.ascontiguousarray(stft(scene.mixture.T, **framing)[2].T) * window
    y = demix(x).swapaxes(0, 1)
    gram = y.conj().swapaxes(1, 2)
    mixing = np.linalg.solve(gram @ y, gram @ x.swapaxes(0, 1))
    images = istft(y.transpose(2, 0, 1)[:, None] * mixing.transpose(1, 2, 0)[..., None], **framing)[
        1
    ]
    return images[..., : len(scene.mixture)].swapaxes(1, 2) / window


def spectral_methods() -> dict[str, Callable[[Array], Array]]:
    methods = {
        "mbica.bss AuxIVA": partial(mbica.bss.auxiva, n_iter=60, proj_back=False, threads=1),
        "mbica.bss ILRMA": partial(mbica.bss.ilrma, n_iter=60, proj_back=False, threads=1),
        "pyroomacoustics AuxIVA": partial(pra.bss.auxiva, n_iter=60, proj_back=False),
        "pyroomacoustics AuxIVA (Gauss)": partial(
            pra.bss.auxiva, n_iter=60, proj_back=False, model="gauss"
        ),
        "pyroomacoustics ILRMA": partial(pra.bss.ilrma, n_iter=60, proj_back=False),
    }
    if find_spec("ssspy"):
        from ssspy.bss import fdica, ilrma, iva

        solvers = {
            "FDICA": fdica.AuxLaplaceFDICA,
            "IVA": iva.AuxLaplaceIVA,
            "ILRMA": partial(ilrma.GaussILRMA, 2, rng=np.random.default_rng(0)),
        }
        for name, solver in solvers.items():
            make = partial(solver, spatial_algorithm="IP2", record_loss=False)
            methods[f"ssspy {name}"] = lambda x, make=make: make()(x.T, n_iter=30).T
    return methods


def ours(scene: Scene, **options: object) -> Array:
    return mbica.separate(scene.mixture, scene.rate, threads=1, **options).images


def measure(method: Method, scenes: list[Scene]) -> tuple[float, float]:
    """The mean SDR in dB, and the median time in ms."""
    scores, times = [], []
    for scene in scenes:
        np.random.seed(0)  # noqa: NPY002 (pyroomacoustics draws from the global generator)
        began = time.perf_counter()
        try:
            with np.errstate(divide="raise", invalid="raise"):
                images = method(scene)
        except (np.linalg.LinAlgError, FloatingPointError):  # scored as doing nothing
            images = np.array([scene.mixture / 2] * 2)
        times.append(time.perf_counter() - began)
        scores.append(sdr_db(scene.images, images))
    return float(np.mean(scores)), 1000 * float(np.median(times))


def draw(results: dict[str, tuple[float, float]], path: Path) -> None:
    figure = Figure((9, 5), layout="constrained")
    axis = figure.subplots()
    for (name, (score, ms)), marker in zip(results.items(), "*oPXsDv^<>ph", strict=False):
        colour = {"m": "tab:blue", "p": "tab:orange", "s": "tab:green"}[name[0]]
        axis.scatter(ms, score, 200 if marker == "*" else 70, colour, marker=marker, label=name)
    axis.set(xscale="log", xlabel=f"Time for {SECONDS} s of audio (ms)", ylabel="Image SDR (dB)")
    axis.set_title("Two talkers, one thread: up and to the left is better")
    axis.grid(alpha=0.3)
    figure.legend(loc="outside right center")
    figure.savefig(path)


def main() -> None:
    args = start(
        __doc__,
        ("--mixtures", {"type": int, "default": 8, "help": "simulated, and as many measured"}),
        ("--plot", {"type": Path, "default": Path("peers.png")}),
    )
    lengths = [SECONDS] * args.mixtures
    scenes = simulated_scenes(lengths, args.corpus) + measured_scenes(lengths, args.corpus)
    results = {
        "mbica default": measure(ours, scenes),
        "mbica FD-ICA": measure(partial(ours, method="fdica"), scenes),
        "mbica subMB-ICA": measure(partial(ours, method="submbica"), scenes),
        "mbica subMB-ICA in NumPy": measure(
            partial(ours, method="submbica", backend="numpy"), scenes
        ),
    }
    for name, demix in spectral_methods().items():
        results[name] = max(measure(partial(through_stft, demix, w), scenes) for w in PEER_WINDOWS)
    print_table(["method", "SDR, dB", "ms"], [(name, *result) for name, result in results.items()])
    draw(results, args.plot)


if __name__ == "__main__":
    main()
