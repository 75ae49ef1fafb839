"""A long 48 kHz meeting of five talkers, from file to files: time, peak memory and quality."""

import multiprocessing
import re
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr
from scipy.optimize import linear_sum_assignment

import mbica
from harness import print_table, start
from scenes import RATE, Scene, mix, room, take_turns, voices

FILE_RATE = 48000
TALKERS = 5
DIFFERENT_MINUTES = 5


def minutes_of_talk(count: int, mics: int, corpus: Path | None) -> Iterator[Scene]:
    speech = voices(TALKERS, 60 * DIFFERENT_MINUTES, corpus=corpus).reshape(TALKERS, -1, 60 * RATE)
    responses = room(0.25, tuple(np.linspace(-65, 65, TALKERS)), mics, 0.1)
    scenes = []
    for minute in range(DIFFERENT_MINUTES):
        scene = mix(take_turns(speech[:, minute], 6, minute)[0], responses, snr_db=25)
        mixture, first = (
            soxr.resample(x.astype(np.float32), RATE, FILE_RATE)
            for x in (scene.mixture / 4, scene.images[..., 0].T / 4)
        )
        scenes.append(Scene(mixture, first.T, FILE_RATE))
    return (scenes[minute % DIFFERENT_MINUTES] for minute in range(count))


def separate(path: Path) -> tuple[list[Path], float, float]:
    """Runs in a new process, so that the peak memory is this job's alone."""
    began = time.perf_counter()
    written = mbica.separate_file(path, path.parent)
    peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return written, time.perf_counter() - began, int(peak_kb) / 1000


def sdr_db(scenes: list[Scene], paths: list[Path]) -> float:
    """At the first microphone, under one pairing for the whole recording."""
    energies, errors = np.zeros((TALKERS, 1)), np.zeros((TALKERS, len(paths)))
    with ExitStack() as stack:
        files = [stack.enter_context(soundfile.SoundFile(path)) for path in paths]
        for scene in scenes:
            found = np.array([file.read(len(scene.mixture), "float32") for file in files])
            energy = np.square(scene.images).sum(axis=1, keepdims=True)
            errors += energy + np.square(found).sum(axis=1) - 2 * scene.images @ found.T
            energies += energy
    table = 10 * np.log10(energies / errors)
    return table[linear_sum_assignment(table, maximize=True)].sum() / TALKERS


def measure(minutes: int, mics: int, corpus: Path | None) -> list[object]:
    scenes = list(minutes_of_talk(minutes, mics, corpus))
    with TemporaryDirectory() as folder:
        path = Path(folder, "long.wav")
        with soundfile.SoundFile(path, "w", FILE_RATE, mics, "PCM_16") as file:
            for scene in scenes:
                file.write(scene.mixture)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            written, seconds, peak_mb = pool.submit(separate, path).result()
        speed = round(60 * minutes / seconds)
        return [
            mics,
            minutes,
            seconds,
            speed,
            round(peak_mb),
            len(written),
            sdr_db(scenes, written),
        ]


def main() -> None:
    args = start(
        __doc__,
        ("--minutes", {"type": int, "nargs": "+", "default": [10, 60]}),
        ("--mics", {"type": int, "nargs": "+", "default": [2, 6]}),
    )
    print_table(
        ["microphones", "minutes", "seconds", "times real time", "peak MB", "outputs", "SDR, dB"],
        [measure(minutes, mics, args.corpus) for mics in args.mics for minutes in args.minutes],
    )


if __name__ == "__main__":
    main()
