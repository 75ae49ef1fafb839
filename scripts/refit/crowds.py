"""Examples of two and of three who speak at once, after the library's ICA on two microphones."""

import warnings
from pathlib import Path

import numpy as np
import soxr

import drawn
import mbica
from drawn.acoustics import RATE, Array
from drawn.sounds import Generator, log_uniform
from mbica import _core

from . import material

SCENES = 2400
_SECONDS, _TAKES = 14, 4
_FIRST_SEED = 2_000_000  # above the other networks'

Example = tuple[Array, Array, bool]  # cues (points, cues), each point's frame, and whether three


def _setting(three: bool, rng: Generator) -> drawn.Setting:
    return drawn.Setting(
        str(rng.choice(["pair", "head", "coincident"], p=[0.65, 0.2, 0.15])),
        2 + three,
        decay_s=log_uniform(0.1, 1, rng),
        snr_db=rng.uniform(8 if three else 3, 45),
        restlessness=rng.uniform(0.2, 1.3) * (rng.random() < 0.4),
        at_once=True,
        music=int(rng.integers(1, 3)) * (not three and rng.random() < 0.2),
        bursts=not three and rng.random() < 0.05,
        busy=rng.random() < 0.35,
        last_db=-rng.uniform(0, 8) * (not three),
        hiss=float(rng.choice([0, 0, 1, 30])),
    )


def _part(sound: Array, samples: float, rng: Generator) -> Array:
    return sound[rng.integers(max(0, len(sound) - int(samples)) + 1) :][: int(samples)]


def draw(index: int, speech: Path, meetings: Path | None) -> list[Example]:
    rng, three = np.random.default_rng([index, 3]), index % 2 == 1
    sounds = material.voices_in(speech), material.empty_rooms(meetings)
    mixture = drawn.draw(_setting(three, rng), _SECONDS, _FIRST_SEED + index, *sounds).mixture
    examples = []
    for _ in range(_TAKES):
        rate = RATE if rng.random() < 0.9 else 8000
        take = soxr.resample(_part(mixture, log_uniform(2.2, 20, rng) * RATE, rng), RATE, rate)
        with warnings.catch_warnings(action="ignore"):
            images = mbica.separate(take, rate, n_sources=2, linear=True, threads=1).images
        pair = _part(images[..., rng.integers(2)].T, rng.uniform(3, 7) * rate, rng)
        cues, frames = _core.describe_onsets(np.ascontiguousarray(pair.T / take.std()), rate)
        examples += [(cues.astype("f2"), np.array(frames, "i2"), three)] * bool(frames)
    return examples
