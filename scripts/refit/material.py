"""Draws the training scenes, and notes who is heard in each of their frames."""

import pickle
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft

import drawn
from drawn.acoustics import RATE, Array

HOP = 512  # of the listener's frames
ORDINARY_SCENES, FIRST_LECTURE, FIRST_BENCH, SCENES = 2000, 2900, 3200, 3550
_SECONDS = 36
_FIRST_SEED = 1_000_000  # tests and benchmarks stay below


@dataclass(frozen=True)
class Labelled:
    setting: drawn.Setting
    mixture: Array  # (samples, channels)
    evidence: Array  # (frames,): how many bins start to sound
    owned: Array  # (talkers, frames): how many of those are each one's
    speaking: Array  # (talkers, frames): whose turn it is


def _read(file: Path) -> Array:
    sound, rate = soundfile.read(file, dtype="float32", always_2d=True)
    return soxr.resample(sound[:, 0], rate, RATE)


@cache
def voices_in(folder: Path) -> list[Array]:
    return [_read(file) for file in sorted(folder.iterdir())]


@cache
def empty_rooms(folder: Path | None) -> list[Array]:
    """What lies between the turns of each meeting."""
    if folder is None:
        return []
    lines = [line.split() for line in (folder / "turns.rttm").read_text().splitlines()]
    rooms = []
    for file in sorted(folder.glob("*.flac")):
        sound = _read(file)
        empty = np.ones(len(sound), bool)
        for start_s, length_s in (map(float, line[3:5]) for line in lines if line[1] == file.stem):
            empty[max(0, int((start_s - 0.2) * RATE)) : int((start_s + length_s + 0.4) * RATE)] = 0
        rooms += [sound[empty]] * int(empty.sum() > 4 * RATE)
    return rooms


def _powers(sound: Array) -> Array:
    """From (samples, channels) to (frames, bins), in the listener's frames and band."""
    padded = np.pad(sound.T, ((0, 0), (HOP // 2, HOP // 2)))
    frames = sliding_window_view(padded, 2 * HOP, axis=1)[:, ::HOP]
    window = np.sin(np.pi * (np.arange(2 * HOP, dtype="f4") + 0.5) / (2 * HOP))
    return np.sum(abs(rfft(frames * window)[..., 9:393]) ** 2, axis=0) + 1e-12


def _plan(index: int) -> tuple[drawn.Setting, int]:
    """A scene's setting and length in seconds. Changes and crowds need time to show."""
    rng = np.random.default_rng([index, 1])
    if index >= FIRST_BENCH:
        setting = drawn.bench_setting(rng)
        return setting, _SECONDS // 3 if setting.talkers == 1 else _SECONDS * 3 // 2
    if index >= FIRST_LECTURE:
        return drawn.lecture_setting(rng), _SECONDS * 3 // 2
    hard = index >= ORDINARY_SCENES
    setting = (drawn.hard_setting if hard else drawn.any_setting)(rng)
    if hard and (setting.change or setting.talkers > 4):
        return setting, 2 * _SECONDS
    return setting, _SECONDS // 2 if setting.at_once else _SECONDS


def draw(index: int, speech: Path, meetings: Path | None, work: Path) -> Path:
    file = work / f"{index}.scene"
    if file.exists():
        return file
    setting, seconds = _plan(index)
    voices = voices_in(speech)
    if index >= FIRST_BENCH:  # so that some talkers sound alike
        voices = [voices[index * step % len(voices)] for step in (1, 7, 31)]
    scene = drawn.draw(setting, seconds, _FIRST_SEED + index, voices, empty_rooms(meetings))
    some = slice(None, None, 1 if scene.mixture.shape[1] <= 4 else 3)
    scale = 1 / scene.mixture[:, some].std(0)
    total = _powers(scene.mixture[:, some] * scale)
    parts = [*scene.images, scene.mixture - scene.images.sum(0)]
    powers = np.array([_powers(part[:, some] * scale) for part in parts])
    weights = np.maximum(0, 1 - 4 * np.quantile(total[::3], 0.15, axis=0) / total)
    weights *= np.maximum(0, 1 - np.roll(total, 1, axis=0) / total)
    speaking = np.zeros((setting.talkers, len(total)), bool)
    for talker, start_s, end_s in scene.turns:
        speaking[talker, round(start_s * RATE / HOP) : round(end_s * RATE / HOP)] = True
    owned = np.einsum("ntf,tf->nt", powers[:-1], weights / powers.sum(0))
    labelled = Labelled(setting, (30 * scene.mixture).astype("f2"), weights.sum(1), owned, speaking)
    file.write_bytes(pickle.dumps(labelled))
    return file
