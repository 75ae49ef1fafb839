"""Dry sounds, made from nothing or from speech: whispers, music, and the noises of a room."""

import numpy as np
from scipy.fft import dct, idct, irfft, next_fast_len, rfft, rfftfreq
from scipy.signal import istft, lfilter, oaconvolve, stft

from .acoustics import RATE, Array

Generator = np.random.Generator


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def at_unit_power(sound: Array) -> Array:
    return (sound / (sound.std() + 1e-12)).astype("f4")


def wander(samples: int, hold_s: float, rng: Generator) -> Array:
    """A line through standard normal values, one every `hold_s`."""
    hold = max(1, int(hold_s * RATE))
    knots = rng.standard_normal(samples // hold + 2, "f4")
    return (
        knots[:-1, None] + np.diff(knots)[:, None] * np.arange(hold, dtype="f4") / hold
    ).ravel()[:samples]


def coloured(sound: Array, slope_db: float, ripple_db: float, rng: Generator) -> Array:
    """Through a random smooth filter, which rises by `slope_db` in each octave."""
    length = next_fast_len(sound.shape[-1], real=True)
    octaves = np.log2(rfftfreq(length, 1 / RATE) + 60)
    knots = np.linspace(octaves[0], octaves[-1], 9)
    gains_db = slope_db * (knots - 9) + rng.normal(0, ripple_db, len(knots))
    gains = np.interp(octaves, knots, 10 ** (gains_db / 20)).astype("f4")
    return irfft(rfft(sound, length) * gains, length)[..., : sound.shape[-1]]


def whispered(speech: Array, rng: Generator) -> Array:
    """The same formants, on noise."""
    cepstra = dct(np.log(abs(stft(speech, nperseg=256)[2]) + 1e-5), axis=0)
    cepstra[22:] = 0
    formants = np.exp(idct(cepstra, axis=0)) * np.minimum(1, np.arange(129) / 12)[:, None]
    hiss = istft(formants * np.exp(2j * np.pi * rng.random(formants.shape)))[1]
    return at_unit_power(hiss[: len(speech)]) * speech.std()


def bursts(samples: int, rng: Generator) -> Array:
    """Noise with the rhythm of syllables, as test signals have."""
    hiss = rng.standard_normal(samples, "f4")
    rhythm = wander(samples, rng.uniform(0.05, 0.25), rng)
    return at_unit_power(coloured(hiss, rng.uniform(-4, 0), 1, rng) * rhythm**2)


def music(samples: int, rng: Generator) -> Array:
    """One to three voices of one instrument, with or without drums."""
    partials = np.arange(1, rng.integers(4, 24))
    timbre = partials ** -rng.uniform(0.5, 2) * rng.lognormal(0, 0.6, len(partials))
    cycle = timbre @ np.sin(2 * np.pi * np.outer(partials, np.arange(2048) / 2048))
    beat, lowest_hz = int(RATE * rng.uniform(0.12, 0.5)), log_uniform(55, 300, rng)
    fading, vibrato = log_uniform(0.3, 8, rng), rng.choice([0, 0.003, 0.015])
    tune = np.zeros(samples, "f4")
    for _ in range(rng.integers(1, 4)):
        start = 0
        while start < samples:
            note = tune[start : start + beat * rng.integers(1, 5)]
            seconds = np.arange(len(note), dtype="f4") / RATE
            hertz = lowest_hz * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 12, 16, 19]) / 12)
            turns = hertz * (seconds + vibrato / 35 * np.sin(35 * seconds))
            level = np.exp(-fading * seconds) * np.minimum(
                1, 80 * np.minimum(seconds, seconds[::-1])
            )
            tone = cycle[(turns * 2048).astype(int) % 2048] + rng.normal(0, 0.02, len(note))
            note += tone * level * rng.uniform(0.5, 1)
            start += len(note)
    tune = at_unit_power(tune)
    if rng.random() < 0.4:
        tune += rng.uniform(0.3, 1.5) * _struck(np.arange(0, samples, beat), samples, 0.04, rng)
    return at_unit_power(tune)


def _struck(moments: Array, samples: int, ring_s: float, rng: Generator) -> Array:
    strikes = np.bincount(moments, rng.lognormal(0, 0.5, len(moments)), samples)
    envelope = lfilter([1], [1, -np.exp(-1 / (ring_s * RATE))], strikes).astype("f4")
    hiss = coloured(rng.standard_normal(samples, "f4"), rng.uniform(-7, 2), 4, rng)
    return at_unit_power(hiss * envelope)


def _in_spells(samples: int, per_s: float, rng: Generator) -> Array:
    moments = rng.integers(samples, size=1 + int(per_s * samples / RATE))
    level = wander(samples, rng.uniform(1, 4), rng)[moments]
    return moments[level >= min(rng.uniform(-1, 1), level.max())]


def clatter(samples: int, rng: Generator) -> Array:
    """Keys, steps, doors, dishes or paper, with a peak near that of speech at unit power."""
    match rng.integers(4):
        case 0:
            keys = _in_spells(samples, log_uniform(2, 12, rng), rng)
            sound = _struck(keys, samples, log_uniform(0.002, 0.02, rng), rng)
        case 1:
            doors = _in_spells(samples, log_uniform(0.1, 1, rng), rng)
            sound = _struck(doors, samples, log_uniform(0.02, 0.15, rng), rng)
        case 2:
            seconds, sound = np.arange(RATE // 2) / RATE, np.zeros(samples)
            for _ in range(3):
                modes = np.sin(2 * np.pi * np.outer(rng.uniform(500, 7000, 6), seconds))
                ring = rng.random(6) @ modes * np.exp(-seconds / log_uniform(0.01, 0.15, rng))
                dishes = _in_spells(samples, log_uniform(0.3, 3, rng), rng)
                sound += oaconvolve(_struck(dishes, samples, 0.001, rng), ring)[:samples]
        case _:
            spells = np.maximum(0, wander(samples, rng.uniform(0.3, 2), rng) - rng.uniform(0, 1))
            crackle = np.exp(wander(samples, log_uniform(0.003, 0.05, rng), rng))
            hiss = coloured(rng.standard_normal(samples, "f4"), rng.uniform(-4, 3), 4, rng)
            sound = hiss * spells * crackle
    return (8 * sound / (abs(sound).max() + 1e-12)).astype("f4")


def rumble(shape: tuple[int, int], rng: Generator) -> Array:
    """(sounds, samples) of one kind: air, a fan or an engine."""
    sounds = at_unit_power(coloured(rng.standard_normal(shape, "f4"), rng.uniform(-8, -1), 4, rng))
    if rng.random() < 0.3:
        speeds = 1 + rng.choice([0, 0.002, 0.04]) * wander(shape[1], 4, rng)
        turns = (np.cumsum(speeds * log_uniform(25, 200, rng) / RATE, dtype="f8") % 1 * 512).astype(
            int
        )
        partials = np.arange(1, rng.integers(3, 16))
        level = log_uniform(0.1, 1, rng)
        for sound in sounds:
            phases = np.outer(partials, np.arange(512) / 512) + rng.random((len(partials), 1))
            cycle = rng.lognormal(0, 1, len(partials)) / partials @ np.sin(2 * np.pi * phases)
            sound += level * at_unit_power(cycle)[turns]
    return at_unit_power(sounds)


def swelling(sounds: Array, rng: Generator) -> Array:
    """Each comes and goes by itself, like traffic."""
    depth, hold_s = rng.uniform(0.2, 0.9), log_uniform(0.2, 3, rng)
    swells = [np.exp(depth * wander(sounds.shape[1], hold_s, rng)) for _ in sounds]
    return at_unit_power(sounds * np.array(swells))
