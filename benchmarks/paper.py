"""The paper's Tables 1 to 3, with all six measures. It needs the pesq extra."""

from functools import partial
from pathlib import Path

import numpy as np

import mbica
from harness import fastest_ms, print_table, start
from scenes import Scene, measured_scenes, mix, room, voices

RATE = 8000
SENTENCE_SECONDS = 3.55
SHORT_SECONDS = 1.0
MEASURES = ("PESQ", "SDR", "ISR", "SIR", "SAR", "ms")
FDICA = {"FD-ICA": {"method": "fdica"}}
MBICA = {f"L={n}": {"method": "mbica", "lateral_bins": n} for n in range(1, 6)}
SUBMBICA = {f"F={n}": {"method": "submbica", "subsample": n} for n in range(2, 11, 2)}
MULTIBIN = {"MB-ICA": MBICA["L=1"], "subMB-ICA": SUBMBICA["F=2"]}


def measure(scene: Scene, options: dict[str, object]) -> list[float]:
    run = partial(mbica.separate, scene.mixture, RATE, threads=1, **options)
    images = run().images
    scores = mbica.metrics.bss_eval_images(scene.images, images)
    try:
        pesq = mbica.metrics.pesq(scene.images, images[scores.permutation], RATE).mean()
    except ValueError:  # too little speech in a short clip
        pesq = np.nan
    ratios = (scores.sdr, scores.isr, scores.sir, scores.sar)
    return [pesq, *(ratio.mean() for ratio in ratios), *fastest_ms([run], 3)]


def report(title: str, scenes: list[Scene], methods: dict[str, dict[str, object]]) -> None:
    narrow = [scene.resampled(RATE) for scene in scenes]
    means = [
        np.nanmean([measure(s, options) for s in narrow], axis=0) for options in methods.values()
    ]
    print_table([title, *methods], zip(MEASURES, *means, strict=True), digits=2)


def rooms(seconds: float, count: int, corpus: Path | None) -> dict[str, list[Scene]]:
    speech = [voices(2, seconds, seed, corpus) for seed in range(count)]
    found = {
        f"{ms} ms": [mix(pair, room(ms / 1000, (-30, 30))) for pair in speech] for ms in (195, 349)
    }
    measured = measured_scenes([seconds] * count, corpus)
    return found | ({"measured": measured} if measured else {})


def main() -> None:
    args = start(__doc__, ("--mixtures", {"type": int, "default": 20, "help": "in each room"}))
    for name, scenes in rooms(SENTENCE_SECONDS, args.mixtures, args.corpus).items():
        report(f"Tables 1 and 2, {name}", scenes, FDICA | MBICA | SUBMBICA)
    for name, scenes in rooms(SHORT_SECONDS, args.mixtures, args.corpus).items():
        report(f"Table 3, {name}", scenes, FDICA | MULTIBIN)


if __name__ == "__main__":
    main()
