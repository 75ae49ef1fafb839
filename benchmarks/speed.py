"""How time grows with length, sources and threads, where it goes, and what a stream costs."""

import os
import time
import warnings
from collections.abc import Callable
from functools import partial
from unittest import mock

import mir_eval
import numpy as np

import mbica
from harness import fastest_ms, print_table, start
from mbica import _core
from scenes import Scene, conversation, mix, room, sdr_db, voices

TURNS = 15


def job(scene: Scene, threads: int = 1, **options: object) -> Callable[[], mbica.Result]:
    return partial(
        mbica.separate, scene.mixture.astype(np.float32), scene.rate, threads=threads, **options
    )


def with_kernels(name: str, call: Callable[[], object]) -> None:
    os.environ["MBICA_KERNELS"] = name
    call()
    del os.environ["MBICA_KERNELS"]


def compare(title: str, jobs: dict[object, Callable[[], object]], turns: int = TURNS) -> None:
    print_table([title, *map(str, jobs)], [["ms", *fastest_ms(list(jobs.values()), turns)]])


def fft_share(call: Callable[[], object]) -> float:
    """In percent, with the windowing. The few short transforms of the survey are not included."""
    spent = 0.0

    def timed(method: Callable[..., object]) -> Callable[..., object]:
        def wrapper(*arguments: object) -> object:
            nonlocal spent
            began = time.perf_counter()
            result = method(*arguments)
            spent += time.perf_counter() - began
            return result

        return wrapper

    framing = _core.Framing
    with mock.patch.multiple(framing, analyse=timed(framing.analyse), add=timed(framing.add)):
        began = time.perf_counter()
        for _ in range(10):
            call()
        return 100 * spent / (time.perf_counter() - began)


def stream_cost(scene: Scene, latency_s: float) -> list[float]:
    stream, step = (
        mbica.Stream(scene.rate, len(scene.images), latency_s=latency_s),
        scene.rate // 100,
    )
    mixture, blocks, times = scene.mixture.astype(np.float32), [], []
    for at in range(0, len(mixture), step):
        began = time.perf_counter()
        blocks.append(stream.process(mixture[at : at + step]))
        times.append(time.perf_counter() - began)
    settled = 5 * scene.rate
    sources = np.hstack([*blocks, stream.flush()])[:, stream.latency + settled :]
    score = sdr_db(scene.images[:, settled:, 0], sources)
    return [100 * np.mean(times) / 0.01, 1000 * np.quantile(times, 0.999), score]


def main() -> None:
    corpus = start(__doc__).corpus

    def scene(seconds: float, sources: int = 2) -> Scene:
        degrees = tuple(np.linspace(-50, 50, sources))
        return mix(voices(sources, seconds, corpus=corpus), room(0.25, degrees, sources))

    usual, minute = scene(10), scene(60)
    compare("seconds of audio", {s: job(scene(s)) for s in (1, 3, 10, 30, 100, 300)}, turns=5)
    compare("sources", {n: job(scene(10, n)) for n in (2, 3, 4, 6, 8)}, turns=5)
    compare("threads, 60 s", {n: job(minute, n) for n in range(1, _core.available_threads() + 1)})
    paths = filter(_core.has_kernels, ("baseline", "avx2", "avx512"))
    compare("kernels", {name: partial(with_kernels, name, job(usual)) for name in paths})

    warnings.simplefilter("ignore", FutureWarning)
    pair = usual.images, job(usual)().images
    scorers = {"mbica": mbica.metrics, "mir_eval": mir_eval.separation}
    compare(
        "bss_eval_images", {k: partial(m.bss_eval_images, *pair) for k, m in scorers.items()}, 2
    )

    profiled = {
        "default": (usual, "auto"),
        "four sources": (scene(10, 4), "auto"),
        "three in turns, 30 s": (conversation(3, 2, 30, 0, corpus), "auto"),
        "subMB-ICA": (usual, "submbica"),
    }
    shares = [fft_share(job(own, method=method)) for own, method in profiled.values()]
    print_table(["", *profiled], [["FFTs, % of the time", *shares]])

    rows = [
        [
            f"{rate // 1000} kHz, {n} sources, {ms} ms",
            *np.median([stream_cost(own, ms / 1000) for _ in range(3)], axis=0),
        ]
        for rate in (16000, 48000)
        for n in (2, 4)
        for own in [scene(30, n).resampled(rate)]
        for ms in (128, 8)
    ]
    print_table(["stream", "% of one core", "99.9% of calls, ms", "SDR, dB"], rows)


if __name__ == "__main__":
    main()
