"""Conversations of people who move, drawn from any seeds, beside the peers."""

import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import soundfile
import soxr
from scipy.signal import istft, stft

import drawn
import mbica
from harness import print_table, start
from scenes import RATE, Array, example_speech, sdr_of_each_db

SECONDS = 30
# The setting, and the most talkers.
ROWS = {
    "a pair of microphones": (drawn.Setting("pair", 2), 4),
    "a ring of three to eight": (drawn.Setting("ring", 1, snr_db=18), 5),
    "the same, in loud and busy noise": (drawn.Setting("ring", 1, snr_db=4, busy=True), 2),
    "the same, and somebody walks": (drawn.Setting("ring", 1, walks=True), 3),
    "scattered microphones": (drawn.Setting("scattered", 2), 4),
    "a microphone each": (drawn.Setting("desks", 2, snr_db=35), 4),
}


def auxiva(mixture: Array) -> Array:
    """All its outputs, each at the microphone that hears it best."""
    frames = {"nperseg": 4096, "noverlap": 3072}
    spectra = np.ascontiguousarray(stft(mixture.T * 4096, **frames)[2].transpose(2, 1, 0))
    outputs, demixing = pra.bss.auxiva(spectra, proj_back=False, return_filters=True)
    images = outputs[:, :, None] * np.linalg.pinv(demixing)  # (frames, bins, mics, outputs)
    best = np.sum(abs(images) ** 2, axis=(0, 1)).argmax(axis=0)
    chosen = images[:, :, best, np.arange(len(best))].transpose(2, 1, 0)
    return istft(chosen, **frames)[1][:, : len(mixture)] / 4096


def measure(setting: drawn.Setting, seed: int, speech: list[Array]) -> list[float]:
    scene = drawn.draw(setting, SECONDS, seed, speech)
    images = scene.images[sorted({turn[0] for turn in scene.turns})]
    began = time.process_time()
    sources = mbica.separate(scene.mixture, RATE, threads=1).sources
    between = time.process_time()
    peer = auxiva(scene.mixture)
    speed = (time.process_time() - between) / (between - began)
    raw = np.repeat(scene.mixture.T, len(images), axis=0)
    scores = [sdr_of_each_db(images, found).mean() for found in (sources, peer, raw)]
    return [*scores, len(sources) == len(images), speed]


def read(path: Path) -> Array:
    sound, rate = soundfile.read(path, always_2d=True)
    return soxr.resample(sound[:, 0], rate, RATE)


def main() -> None:
    args = start(
        __doc__,
        ("--speech", {"type": Path, "help": "a folder with one file for each talker"}),
        (
            "--seeds",
            {"type": int, "nargs": 2, "default": [1000, 20], "metavar": ("FIRST", "COUNT")},
        ),
    )
    warnings.simplefilter("ignore", mbica.ChannelWarning)
    speech = (
        [read(path) for path in sorted(args.speech.iterdir())] if args.speech else example_speech()
    )
    rows = []
    for name, (setting, most) in ROWS.items():
        table = []
        for seed in range(args.seeds[0], sum(args.seeds)):
            rng = np.random.default_rng(seed)
            talkers, decay_s = int(rng.integers(setting.talkers, most + 1)), rng.uniform(0.25, 0.6)
            table.append(measure(replace(setting, talkers=talkers, decay_s=decay_s), seed, speech))
        own, peer, raw, counted, speed = np.transpose(table)
        worst = np.sort(own)[: -(-len(own) // 10)].mean()
        rows.append(
            [
                name,
                own.mean(),
                worst,
                f"{counted.mean():.0%}",
                peer.mean(),
                raw.mean(),
                round(np.median(speed)),
            ]
        )
    print_table(
        [
            "recording",
            "mbica",
            "its worst tenth",
            "counted right",
            "AuxIVA",
            "raw microphone",
            "times as fast",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
