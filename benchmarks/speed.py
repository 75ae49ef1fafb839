"""How time grows with length, sources and threads, where it goes, and what a stream costs."""

import cProfile
import os
import pstats
import time
import warnings
from collections.abc import Callable
from functools import partial

import mir_eval
import numpy as np

import mbica
from harness import fastest_ms, print_table, start
from mbica import _core
from scenes import Scene, mix, room, sdr_db, voices


def job(scene: Scene, threads: int = 1, **options: object) -> Callable[[], mbica.Result]:
    return partial(mbica.separate, scene.mixture, scene.rate, threads=threads, **options)


def with_kernels(name: str, call: Callable[[], object]) -> None:
    os.environ["MBICA_KERNELS"] = name
    call()
    del os.environ["MBICA_KERNELS"]


def compare(title: str, jobs: dict[object, Callable[[], object]], turns: int = 15) -> None:
    print_table([title, *map(str, jobs)], [["ms", *fastest_ms(list(jobs.values()), turns)]])


def shares_of_time(call: Callable[[], object]) -> list[float]:
    """In percent: the FFTs, the estimate of the matrices, and the rest."""
    with cProfile.Profile() as profile:
        for _ in range(50):
            call()
    stats = pstats.Stats(profile).get_stats_profile()
    own = {name: function.tottime for name, function in stats.func_profiles.items()}
    ffts = sum(seconds for name, seconds in own.items() if "r2c" in name or "c2r" in name)
    estimate = stats.func_profiles["_estimate"].cumtime
    return [100 * t / stats.total_tt for t in (ffts, estimate, stats.total_tt - ffts - estimate)]


def stream_cost(scene: Scene) -> list[float]:
    stream, step = mbica.Stream(scene.rate, len(scene.images)), scene.rate // 100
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
        "default": job(usual),
        "four sources": job(scene(10, 4)),
        "subMB-ICA": job(usual, method="submbica"),
    }
    rows = [[name, *shares_of_time(call)] for name, call in profiled.items()]
    print_table(["% of the time", "FFTs", "estimate", "the rest"], rows, digits=0)

    rows = [
        [f"{rate // 1000} kHz, {n} sources", *stream_cost(scene(30, n).resampled(rate))]
        for rate in (16000, 48000)
        for n in (2, 4)
    ]
    print_table(["stream", "% of one core", "99.9% of calls, ms", "SDR, dB"], rows)


if __name__ == "__main__":
    main()
