"""The default through every interface, in times real time, by length, rate and channels."""

import multiprocessing
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

import mbica
from harness import fastest_ms, print_table, start
from scenes import conversation

TALKERS, TURNS, MOST_STREAMED_CHANNELS = 3, 3, 8
SIZES = [(12, 2), (24, 2), (240, 2), (24, 4), (24, 8), (24, 32)]  # seconds, channels

Samples = NDArray[np.float32]


def stream(mixture: Samples, rate: int) -> None:
    live, block = mbica.Stream(rate, mixture.shape[1], TALKERS), rate // 100
    for at in range(0, len(mixture), block):
        live.process(mixture[at : at + block])


def python_ms(mixture: Samples, rate: int, live: bool) -> list[float]:
    """Plain, with dereverberation, and if `live` as a stream."""
    separate = partial(mbica.separate, mixture, rate, threads=1)
    once = [partial(separate, dereverb=True), *[partial(stream, mixture, rate)] * live]
    return [*fastest_ms([separate], TURNS), *fastest_ms(once, 1)]


def command_ms(mixture: Samples, rate: int) -> float:
    """From a 16-bit WAV file to WAV files, with the start of Python."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "talk.wav")
        soundfile.write(path, mixture / (2 * abs(mixture).max()), rate)
        command = [sys.executable, "-m", "mbica", "separate", path, "--threads", "1", "-o"]
        jobs = [
            partial(subprocess.run, [*command, f"{folder}/{turn}"], check=True, capture_output=True)
            for turn in range(3)
        ]
        return fastest_ms(jobs, 1).min()


def times_ms(program: Path, mixture: Samples, rate: int) -> list[float]:
    """Each language runs in a new process, so that their heaps are equally cold."""
    live = mixture.shape[1] <= MOST_STREAMED_CHANNELS
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        python, dry, *python_stream = pool.submit(python_ms, mixture, rate, live).result()
    command = [program, *map(str, (rate, mixture.shape[1], TALKERS * live, TURNS))]
    cpp, c, *c_stream = map(
        float, subprocess.check_output(command, input=mixture.tobytes()).split()
    )
    return [python, cpp, c, command_ms(mixture, rate), dry, *python_stream, *c_stream]


def main() -> None:
    built = {"default": "build/release/tests/cpp/time_raw", "help": "scripts/test builds it"}
    args = start(__doc__, ("--program", {"type": Path, **built}))
    rows = []
    for seed, (seconds, channels) in enumerate(SIZES, 100):
        for rate in (16000, 48000):
            scene = conversation(TALKERS, channels, seconds, seed, args.corpus).resampled(rate)
            found = times_ms(args.program, np.ascontiguousarray(scene.mixture, np.float32), rate)
            rows.append([seconds, channels, rate // 1000, *(1000 * seconds / ms for ms in found)])
    header = ["Python", "C++", "C", "command", "`dereverb`", "stream", "C stream"]
    print_table(["seconds", "channels", "kHz", *header], rows, digits=0)


if __name__ == "__main__":
    main()
