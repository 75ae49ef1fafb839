"""Mixtures with known source images, for the benchmarks and the tests.

A corpus is a folder with `speech/*.flac` (one talker each, 16 kHz) and, optionally,
`rooms/*.npy` (measured responses at 16 kHz: positions, microphones, taps).
"""

from dataclasses import dataclass
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.optimize import linear_sum_assignment
from scipy.signal import oaconvolve, resample_poly
from scipy.signal.windows import tukey

import mbica

Array = NDArray[np.float64]

RATE = 16000
_ROOM_M = (5.0, 4.0, 2.7)
_ARRAY_CENTRE_M = np.array([2.3, 1.7, 1.3])


@dataclass(frozen=True)
class Scene:
    mixture: Array  # (samples, channels)
    images: Array  # (sources, samples, channels)
    rate: int = RATE

    def resampled(self, rate: int) -> "Scene":
        pair = (resample_poly(x, rate, self.rate, axis=-2) for x in (self.mixture, self.images))
        return Scene(*pair, rate)


def voices(count: int, seconds: float, seed: int = 0, corpus: Path | None = None) -> Array:
    """(count, samples) at unit power. Without a corpus, the example's voices at other pitches."""
    rng, samples = np.random.default_rng(seed), round(seconds * RATE)
    if corpus:
        files = rng.choice(sorted((corpus / "speech").glob("*.flac")), count, replace=False)
        talkers = [soundfile.read(file)[0][RATE:] for file in files]
    else:
        spoken = mbica.example.load().images[:, : 4 * RATE, 0].astype(float)
        talkers = [resample_poly(spoken[n % 2], 20 + (n + 1) // 2, 21) for n in range(count)]
    speech = np.array([_stretch(talker, samples, rng) for talker in talkers])
    return speech / speech.std(axis=1, keepdims=True)


@cache
def example_speech() -> list[Array]:
    """What each of the example's three hosts says, and the same at two other pitches."""
    tracks = np.array([soundfile.read(path)[0] for path in mbica.example.HOSTS])
    levels = uniform_filter1d(tracks**2, RATE // 4)
    alone = levels > 3 * (levels.sum(axis=0) - levels)
    speech = [track[own] for track, own in zip(tracks, alone, strict=True)]
    return [resample_poly(one, 20, down) for down in (20, 17, 23) for one in speech]


def example_voices(count: int, seconds: float, seed: int = 0) -> Array:
    """(count, samples) at unit power, of up to nine voices that all differ."""
    rng, samples = np.random.default_rng(seed), round(seconds * RATE)
    speech = np.array([_stretch(voice, samples, rng) for voice in example_speech()[:count]])
    return speech / speech.std(axis=1, keepdims=True)


def instruments(count: int, seconds: float, seed: int = 0) -> Array:
    """(count, samples) at unit power: plucked tunes in one key, each an octave above the last."""
    rng, tunes = np.random.default_rng(seed), np.zeros((count, round(seconds * RATE)))
    for octave, tune in enumerate(tunes):
        start = 0
        while start < len(tune):
            note = tune[start : start + round(RATE * rng.uniform(0.3, 0.9))]
            hz = 82 * 2 ** (octave + rng.choice([0, 2, 4, 7, 9, 12]) / 12 + rng.normal(0, 0.004))
            time_s, partials = np.arange(len(note)) / RATE, np.arange(1, 13)[:, None]
            tones = np.sin(2 * np.pi * hz * partials * time_s) / partials
            hiss = rng.normal(0, 0.05, len(note))
            note += (tones.sum(axis=0) + hiss) * np.exp(-3 * time_s) * tukey(len(note), 0.05)
            start += len(note)
    return tunes / tunes.std(axis=1, keepdims=True)


def _stretch(speech: Array, samples: int, rng: np.random.Generator) -> Array:
    """One piece if the speech is long enough, or else pieces of a second or two in random order."""
    if len(speech) >= samples:
        return speech[rng.integers(len(speech) - samples + 1) :][:samples]
    starts = rng.integers(len(speech) - 2 * RATE, size=samples // RATE + 1)
    return np.concatenate([speech[s : s + rng.integers(RATE, 2 * RATE)] for s in starts])[:samples]


@cache
def room(
    reverberation_s: float, degrees: tuple[float, ...], mics: int = 2, spacing_m: float = 0.05
) -> Array:
    """Simulated responses (sources, mics, taps), from 1 m away to a line array."""
    import pyroomacoustics as pra

    absorption, order = pra.inverse_sabine(reverberation_s, _ROOM_M)
    box = pra.ShoeBox(_ROOM_M, fs=RATE, materials=pra.Material(absorption), max_order=order)
    offsets = np.outer(np.arange(mics) - (mics - 1) / 2, [spacing_m, 0, 0])
    box.add_microphone_array((_ARRAY_CENTRE_M + offsets).T)
    for angle in np.radians(degrees):
        box.add_source(_ARRAY_CENTRE_M + np.array([np.sin(angle), np.cos(angle), 0]))
    box.compute_rir()
    taps = min(len(response) for row in box.rir for response in row)
    return np.array([[response[:taps] for response in row] for row in box.rir]).swapaxes(0, 1)


def mix(speech: Array, responses: Array, snr_db: float = 50) -> Scene:
    """speech: (sources, samples). responses: (sources, mics, taps). Each image is equally loud."""
    images = oaconvolve(speech[..., None], responses.swapaxes(1, 2), axes=1)[:, : speech.shape[1]]
    return _with_noise(images, snr_db)


def _with_noise(images: Array, snr_db: float) -> Scene:
    images *= 0.05 / images.std(axis=(1, 2), keepdims=True)
    mixture = images.sum(axis=0)
    noise = np.random.default_rng(0).normal(size=mixture.shape)
    return Scene(mixture + noise * mixture.std() * 10 ** (-snr_db / 20), images)


def conversation(
    talkers: int, mics: int, seconds: float, seed: int, corpus: Path | None, snr_db: float = 20
) -> Scene:
    """Turns of about 3 s, in a room of 0.2 to 0.4 s."""
    speech = take_turns(voices(talkers, seconds, seed, corpus), 3, seed)[0]
    return mix(
        speech,
        room((0.2, 0.3, 0.4)[seed % 3], tuple(np.linspace(-65, 65, talkers)), mics, 0.1),
        snr_db,
    )


def simulated_scenes(lengths_s: list[float], corpus: Path | None, sources: int = 2) -> list[Scene]:
    """Rooms of 0.15 to 0.45 s, with microphones 4 to 20 cm apart."""
    rng, scenes = np.random.default_rng(2026), []
    for seed, seconds in enumerate(lengths_s):
        degrees = np.linspace(-50, 50, sources) + rng.uniform(-20, 20, sources)
        reverberation_s = (0.15, 0.25, 0.35, 0.45)[seed % 4]
        responses = room(reverberation_s, tuple(degrees), sources, rng.choice([0.04, 0.08, 0.2]))
        scenes.append(mix(voices(sources, seconds, seed, corpus), responses))
    return scenes


def measured_scenes(lengths_s: list[float], corpus: Path | None) -> list[Scene]:
    """Two talkers at random positions in each of the corpus's rooms in turn, if it has any."""
    rooms = [np.load(file)[:, :2] for file in sorted(corpus.glob("rooms/*.npy"))] if corpus else []
    rng = np.random.default_rng(2027)
    return [
        mix(voices(2, seconds, 1000 + seed, corpus), rng.choice(responses, 2, replace=False))
        for seed, (seconds, responses) in enumerate(zip(lengths_s, cycle(rooms)))
    ]


def take_turns(
    speech: Array, turn_s: float, seed: int = 0
) -> tuple[Array, list[tuple[int, float, float]]]:
    """Mutes (talkers, samples) but for turns that overlap or leave a gap. Also returns those."""
    rng, turns, start_s = np.random.default_rng(seed), [], 0.8
    gains, seconds = np.zeros_like(speech), speech.shape[1] / RATE
    while start_s < seconds - 1:
        talker, end_s = (
            len(turns) % len(speech),
            min(seconds, start_s + turn_s * rng.uniform(0.7, 1.3)),
        )
        own = gains[talker, int(start_s * RATE) : int(end_s * RATE)]
        own[:] = tukey(len(own), 0.05 * RATE / len(own))
        turns.append((talker, start_s, end_s))
        start_s = end_s + rng.uniform(-0.3, 0.8)
    return speech * gains, turns


def moving(speech: Array, paths: Array, responses: Array, snr_db: float = 30) -> Scene:
    """paths: (sources, samples) of indices into responses (places, mics, taps), with fractions."""
    images = np.zeros((*speech.shape, responses.shape[1]))
    for image, talker, path in zip(images, speech, paths, strict=True):
        for place in range(int(path.min()), int(np.ceil(path.max())) + 1):
            there = talker * np.maximum(0, 1 - np.abs(path - place))
            image += oaconvolve(there[:, None], responses[place].T, axes=0)[: len(talker)]
    return _with_noise(images, snr_db)


def hosts(count: int, bleed: float = 0.2) -> Array:
    """Responses (hosts, mics, taps): each has a microphone, and is late and weak in the others."""
    rng = np.random.default_rng(count)
    responses = rng.normal(size=(count, count, 800)) * 0.005 * np.exp(-np.arange(800) / 200)
    for host, mic in np.ndindex(count, count):
        responses[host, mic, 40 * abs(host - mic)] += 1 if host == mic else bleed
    return responses


def sdr_db(images: Array, estimates: NDArray[np.floating]) -> float:
    """The image SDR, as a mean over sources under the best pairing. A missed one scores 0."""
    table = np.array([[np.sum(a**2) / np.sum((a - b) ** 2) for b in estimates] for a in images])
    return float(np.sum(10 * np.log10(table[linear_sum_assignment(-np.log(table))])) / len(images))


def sdr_of_each_db(images: Array, sources: NDArray[np.floating]) -> Array:
    """Each talker's, at whichever microphone fits their source best. A missed one scores 0."""
    table = np.zeros((len(images), len(sources)))
    for image, row in zip(images, table, strict=True):
        energies = np.einsum("sm,sm->m", image, image, dtype=float)
        own = np.einsum("ns,ns->n", sources, sources, dtype=float)
        errors = energies + own[:, None] - 2 * (sources.astype(float) @ image)
        row[:] = 10 * np.log10(energies / np.maximum(errors, 1e-12 * energies)).max(axis=1)
    scores, pairs = np.zeros(len(images)), linear_sum_assignment(table, maximize=True)
    scores[pairs[0]] = table[pairs]
    return scores
