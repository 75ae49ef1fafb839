"""A long 48 kHz meeting and a podcast, from files to files: time, peak memory and quality."""

import io
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr
from scipy.optimize import linear_sum_assignment

from harness import print_table, start
from mbica._cli.parser import main as command_line
from scenes import RATE, Array, Scene, hosts, mix, room, take_turns, voices

FILE_RATE = 48000
TALKERS, HOSTS = 5, 4
DIFFERENT_MINUTES = 5


def minutes_of_talk(
    count: int, responses: Array, heard_at: list[int], snr_db: float, corpus: Path | None
) -> list[Scene]:
    """Their images are (talkers, samples), each at the microphone in `heard_at`."""
    talkers = len(heard_at)
    speech = voices(talkers, 60 * DIFFERENT_MINUTES, corpus=corpus).reshape(talkers, -1, 60 * RATE)
    scenes = []
    for minute in range(DIFFERENT_MINUTES):
        scene = mix(take_turns(speech[:, minute], 6, minute)[0], responses, snr_db=snr_db)
        mixture, images = (
            soxr.resample(x.astype(np.float32) / 4, RATE, FILE_RATE)
            for x in (scene.mixture, scene.images[range(talkers), :, heard_at].T)
        )
        scenes.append(Scene(mixture, images.T, FILE_RATE))
    return [scenes[minute % DIFFERENT_MINUTES] for minute in range(count)]


def run(arguments: list[str]) -> tuple[float, float]:
    """Runs in a new process, so that the peak memory is this job's alone."""
    began = time.perf_counter()
    with redirect_stdout(io.StringIO()):
        command_line(arguments)
    peak_kb = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return time.perf_counter() - began, int(peak_kb) / 1000


def sdr_db(scenes: list[Scene], paths: list[Path]) -> float:
    """Under one pairing for the whole recording."""
    talkers = len(scenes[0].images)
    energies, errors = np.zeros((talkers, 1)), np.zeros((talkers, len(paths)))
    with ExitStack() as stack:
        files = [stack.enter_context(soundfile.SoundFile(path)) for path in paths]
        for scene in scenes:
            found = np.array([file.read(len(scene.mixture), "float32") for file in files])
            energy = np.square(scene.images).sum(axis=1, keepdims=True)
            errors += energy + np.square(found).sum(axis=1) - 2 * scene.images @ found.T
            energies += energy
    table = 10 * np.log10(energies / errors)
    return table[linear_sum_assignment(table, maximize=True)].sum() / talkers


def measure(command: str, scenes: list[Scene]) -> list[object]:
    """A meeting is one file, and a podcast has one for each track."""
    mics, minutes = scenes[0].mixture.shape[1], len(scenes)
    groups = [[mic] for mic in range(mics)] if command == "debleed" else [list(range(mics))]
    with TemporaryDirectory() as folder:
        paths, out = [f"{folder}/track{group[0]}.wav" for group in groups], Path(folder, "out")
        for path, group in zip(paths, groups, strict=True):
            with soundfile.SoundFile(path, "w", FILE_RATE, len(group), "PCM_16") as file:
                for scene in scenes:
                    file.write(scene.mixture[:, group])
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, peak_mb = pool.submit(run, [command, *paths, "-o", str(out)]).result()
        written = sorted(out.glob("*.wav"))
        speed, quality_db = round(60 * minutes / seconds), sdr_db(scenes, written)
    return [command, mics, minutes, speed, round(peak_mb), len(written), quality_db]


def main() -> None:
    args = start(
        __doc__,
        ("--minutes", {"type": int, "nargs": "+", "default": [10, 60]}),
        ("--mics", {"type": int, "nargs": "+", "default": [2, 6]}),
    )
    angles = tuple(np.linspace(-65, 65, TALKERS))
    jobs = [("separate", room(0.25, angles, mics, 0.1), [0] * TALKERS, 25) for mics in args.mics]
    jobs.append(("debleed", hosts(HOSTS), list(range(HOSTS)), 40))
    print_table(
        ["command", "microphones", "minutes", "times real time", "peak MB", "outputs", "SDR, dB"],
        [
            measure(command, minutes_of_talk(minutes, *talk, args.corpus))
            for command, *talk in jobs
            for minutes in args.minutes
        ],
    )


if __name__ == "__main__":
    main()
