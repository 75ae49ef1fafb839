"""Who speaks when, with which voice, and how they move."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import oaconvolve, resample_poly, welch
from scipy.signal.windows import tukey

from .acoustics import RATE, STEP, Array
from .sounds import Generator, at_unit_power, log_uniform, whispered

Turn = tuple[int, float, float]  # talker, start and end in seconds
_STEPS_PER_S = RATE / STEP


def converse(talkers: int, seconds: float, rng: Generator) -> list[Turn]:
    """Unequal turns with overlaps, gaps, short answers and now and then a lull."""
    eagerness = rng.dirichlet(np.full(talkers, rng.choice([1.5, 4, 20])))
    usual_s, spread = log_uniform(0.8, 6, rng), rng.uniform(0.2, 0.9)
    gap_s, answers_per_s = rng.uniform(-0.5, 0.6), rng.choice([0, 0.1, 0.25])
    turns: list[Turn] = []
    free_s, now_s, talker = np.zeros(talkers), rng.exponential(0.7), -1
    unheard = list(rng.permutation(talkers))
    while now_s < seconds - 0.5:
        odds = eagerness * np.where(np.arange(talkers) == talker, 0.1, 1)
        talker = rng.choice(talkers, p=odds / odds.sum())
        talker = unheard.pop() if unheard and rng.random() < 0.6 else talker
        start_s = max(now_s, free_s[talker])
        end_s = min(seconds, start_s + np.clip(usual_s * rng.lognormal(0, spread), 0.4, 15))
        if end_s - start_s < 0.3:
            break
        turns.append((int(talker), start_s, end_s))
        free_s[talker] = end_s + 0.2
        for answer_s in np.sort(
            rng.uniform(start_s, end_s, rng.poisson(answers_per_s * (end_s - start_s)))
        ):
            listener = int(rng.integers(talkers))
            if free_s[listener] < answer_s < seconds - 0.8:
                turns.append((listener, answer_s, answer_s + rng.uniform(0.25, 0.8)))
                free_s[listener] = turns[-1][2] + 0.2
        lull_s = rng.exponential(6) * (rng.random() < 0.05)
        now_s = max(start_s + 0.3, end_s + rng.normal(gap_s, 0.5) + lull_s)
    return turns or [(0, 0, seconds)]


def as_another_voice(speech: Array, rng: Generator) -> Array:
    """At another pitch, and without most of the colour that its own microphone gave it."""
    speech = resample_poly(speech, 20, rng.integers(18, 23)).astype("f4")
    hertz, power = welch(speech[: 10 * RATE], RATE, nperseg=96)
    usual = 1 / (1 + (hertz / 500) ** 2)
    gains = (usual / power) ** rng.uniform(0.2, 0.45)
    gains[0], gains[-2:] = gains[1], gains[-3]
    return at_unit_power(oaconvolve(speech, np.roll(np.fft.irfft(gains), 48).astype("f4")))


def speak(voice: Array, spans_s: list[tuple[float, float]], samples: int, rng: Generator) -> Array:
    """A few turns are whispered, and short ones are soft."""
    dry, at = np.zeros(samples, "f4"), rng.integers(len(voice))
    for start_s, end_s in spans_s:
        turn = dry[int(start_s * RATE) : int(end_s * RATE)]
        for _ in range(50):
            if voice.take(at + np.arange(RATE // 5), mode="wrap").std() > 0.5:
                break
            at += RATE // 16
        turn[:] = voice.take(at + np.arange(len(turn)), mode="wrap")
        if rng.random() < 0.03:
            turn[:] = 0.5 * whispered(turn, rng)
        softness = rng.uniform(0.4, 1) if end_s - start_s < 0.8 else 1
        turn *= tukey(len(turn), 800 / len(turn)) * rng.lognormal(0, 0.25) * softness
        at += len(turn)
    return dry


def poses(spread: Array | float, hold_s: float, steps: int, rng: Generator) -> Array:
    """(steps, 3): each is held for a while, and then changed within a second."""
    changes = np.cumsum(rng.random(steps) < 1 / (hold_s * _STEPS_PER_S))
    held = rng.normal(size=(changes[-1] + 1, 3))[changes] * spread
    return gaussian_filter1d(held, rng.uniform(0.15, 0.4) * _STEPS_PER_S, axis=0)


def fidget(steps: int, restlessness: float, rng: Generator) -> Array:
    """(steps, 3) metres from the seat: swaying and leaning."""
    sway = gaussian_filter1d(rng.normal(size=(steps, 3)), 0.9 * _STEPS_PER_S, axis=0)
    sway *= rng.uniform(0.005, 0.03) / sway.std()
    return restlessness * (sway + poses(0.08, 12, steps, rng)) * [1, 1, 0.35]


def stroll(steps: int, reach_m: float, rng: Generator) -> Array:
    """(steps, 2) metres from the start: walks from spot to spot, and stands for a while at each."""
    times_s, spots = [0.0], [rng.uniform(-reach_m, reach_m, 2)]
    speed_m_s, standing_s = rng.uniform(0.25, 1), log_uniform(0.5, 6, rng)
    while times_s[-1] < steps / _STEPS_PER_S:
        spot = rng.uniform(-reach_m, reach_m, 2)
        leaving_s = times_s[-1] + rng.exponential(standing_s)
        times_s += [leaving_s, leaving_s + np.linalg.norm(spot - spots[-1]) / speed_m_s]
        spots += [spots[-1], spot]
    path = [np.interp(np.arange(steps) / _STEPS_PER_S, times_s, x) for x in np.transpose(spots)]
    return gaussian_filter1d(np.transpose(path), 0.3 * _STEPS_PER_S, axis=0)
