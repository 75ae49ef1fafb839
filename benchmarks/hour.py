"""A long 48 kHz stereo recording, from file to files: time, peak memory and quality.

One of the two talkers moves every 40 to 80 s.
"""

import multiprocessing
import re
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

import mbica
from harness import print_table, start
from scenes import RATE, Array, Scene, mix, room, voices

FILE_RATE = 48000
PLACES = [(-40, 30), (-20, 30), (-20, 55), (-40, 55)]
CLIP_SECONDS = 10


def stretches(minutes: int, corpus: Path | None) -> Iterator[Scene]:
    speech, rng = voices(2, 600, corpus=corpus), np.random.default_rng(0)
    left_s, place = 60 * minutes, 0
    while left_s > 0:
        seconds, first = min(left_s, CLIP_SECONDS * rng.integers(4, 9)), rng.integers(500 * RATE)
        yield mix(speech[:, first : first + seconds * RATE], room(0.25, PLACES[place])).resampled(
            FILE_RATE
        )
        left_s, place = left_s - seconds, (place + 1) % len(PLACES)


def separate(path: Path) -> tuple[list[Path], float, float]:
    """Runs in a new process, so that the peak memory is this job's alone."""
    began = time.perf_counter()
    written = mbica.separate_file(path, path.parent)
    peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return written, time.perf_counter() - began, int(peak_kb) / 1000


def errors(truth: Array, found: Array) -> list[float]:
    """For both pairings."""
    return [np.sum((truth - found) ** 2), np.sum((truth - found[::-1]) ** 2)]


def main() -> None:
    args = start(__doc__, ("--minutes", {"type": int, "default": 60}))
    with TemporaryDirectory() as folder:
        path = Path(folder, "long.wav")
        with soundfile.SoundFile(path, "w", FILE_RATE, 2, "PCM_24") as file:
            for scene in stretches(args.minutes, args.corpus):
                file.write(scene.mixture)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            written, seconds, peak_mb = pool.submit(separate, path).result()

        energy, whole, clips, step = 0.0, [], 0.0, CLIP_SECONDS * FILE_RATE
        with soundfile.SoundFile(written[0]) as first, soundfile.SoundFile(written[1]) as second:
            for scene in stretches(args.minutes, args.corpus):
                for at in range(0, len(scene.mixture), step):
                    truth = scene.images[:, at : at + step, 0]
                    energy += np.sum(truth**2)
                    whole.append(errors(truth, np.array([first.read(step), second.read(step)])))
                    clips += min(
                        errors(
                            truth, mbica.separate(scene.mixture[at : at + step], FILE_RATE).sources
                        )
                    )
    totals = np.sum(whole, axis=0)
    swapped = np.count_nonzero(np.argmin(whole, axis=1) != totals.argmin())
    scores = 10 * np.log10(energy / np.array([totals.min(), clips]))
    print_table(
        ["minutes", "seconds", "peak MB", "SDR, dB", "as 10 s clips", "clips on the wrong output"],
        [[args.minutes, seconds, round(peak_mb), *scores, swapped]],
    )


if __name__ == "__main__":
    main()
