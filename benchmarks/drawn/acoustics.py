"""What microphones in a room hear of a source that moves and turns.

The direct sound and the first reflections follow the source exactly, each through a delay that
varies. Later echoes are random tails, one for each of a few directions in which sound leaves the
source, so that they too change with every movement.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq
from scipy.signal import resample_poly

Array = NDArray[np.floating]

RATE = 16000
STEP = 256  # samples between a path's points
SOUND_M_S = 343.0
_BLOCK, _FFT = 16384, 32768
_TAIL_TAPS = 14000
_EARLY_TAPS = 2048
_UPSAMPLING = 8
_DEPARTURES = 8
_HERTZ = rfftfreq(_FFT, 1 / RATE).astype("f4")
_TREBLE = _HERTZ**2 / (_HERTZ**2 + 1400**2)  # the share that a mouth throws forwards
_DESIGN_BINS = 512


@dataclass(frozen=True)
class Microphones:
    places_m: Array  # (microphones, steps, 3)
    aims: Array  # (microphones, 3): of length 0 for omnidirectional, up to 1 for cardioid
    shadowed: bool = False  # the aims act on the treble alone, as a head or a casing does


def unit_vectors(count: int, rng: np.random.Generator) -> Array:
    vectors = rng.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _pickup(aims: Array, towards_source: Array) -> Array:
    return 1 + 0.5 * (np.sum(aims * towards_source, -1) - np.linalg.norm(aims, axis=-1))


def _between(points: Array) -> Array:
    """From (..., steps + 1) to a straight line through every sample between them."""
    points = points.astype("f4")
    lines = np.diff(points)[..., None] * (np.arange(STEP, dtype="f4") / STEP)
    lines += points[..., :-1, None]
    return lines.reshape(*points.shape[:-1], -1)


class Room:
    def __init__(
        self, size_m: Array, decay_s: float, microphones: Microphones, rng: np.random.Generator
    ) -> None:
        self.size_m, self.decay_s, self.microphones, self._rng = size_m, decay_s, microphones, rng
        surface_m2 = 2 * np.sum(size_m * np.roll(size_m, 1))
        self._absorption = 1 - np.exp(-0.161 * size_m.prod() / (surface_m2 * decay_s))
        self._late_energy = 16 * np.pi * (1 - self._absorption) ** 2
        self._late_energy /= self._absorption * surface_m2
        self._walls = np.sqrt(1 - self._absorption) * rng.uniform(0.4, 1.1, 6)
        self._diffusion = self._mix_of_diffuse_field()

    def _mix_of_diffuse_field(self) -> Array:
        """(microphones, microphones, design bins): gives independent noises its coherence."""
        arrivals = unit_vectors(200, self._rng)
        places_m, aims = self.microphones.places_m.mean(1), self.microphones.aims
        hertz = (np.arange(_DESIGN_BINS) + 0.5) * RATE / 2 / _DESIGN_BINS
        waves = np.exp(
            (2j * np.pi / SOUND_M_S * hertz[:, None, None] * (places_m @ arrivals.T)).astype("c8")
        )
        waves = waves * _pickup(aims[:, None] * (not self.microphones.shadowed), arrivals)
        coherence = waves @ waves.conj().swapaxes(1, 2) / len(arrivals)
        mix = np.linalg.cholesky(coherence + 1e-5 * np.eye(len(aims)))
        return mix.astype("c8").transpose(1, 2, 0)

    def _diffuse(self, spectra: Array) -> Array:
        """spectra: (..., microphones, bins), of independent noises."""
        nearest = np.arange(spectra.shape[-1]) * _DESIGN_BINS // spectra.shape[-1]
        rows = [(row[:, nearest] * spectra).sum(-2) for row in self._diffusion]
        return np.stack(rows, -2)

    def surround(self, sounds: Array) -> Array:
        """(microphones, samples) of unrelated sounds, as heard from all around."""
        length = next_fast_len(sounds.shape[1], real=True)
        return irfft(self._diffuse(rfft(sounds, length)), length)[:, : sounds.shape[1]]

    def _tails(self, count: int, distance_m: float) -> Array:
        """(count, microphones, bins)"""
        seconds = np.arange(_TAIL_TAPS, dtype="f4") / RATE - np.float32(distance_m / SOUND_M_S)
        envelope = np.clip(seconds / 0.015 - 0.2, 0, 1) * np.exp(-6.9 * abs(seconds) / self.decay_s)
        envelope *= np.sqrt(self._late_energy / count / np.sum(envelope**2))
        shape = (count, len(self.microphones.aims), _TAIL_TAPS)
        noise = self._rng.standard_normal(shape, "f4") * envelope.astype("f4")
        return self._diffuse(rfft(noise, _FFT)) * (1 - 0.25 * _TREBLE)

    def _early_paths(self, places_m: Array, facings: Array) -> tuple[Array, Array, Array]:
        """Delays in samples, and gains of the bass and the treble: (microphones, paths, steps)."""
        mirrors, origins = np.ones((7, 1, 3)), np.zeros((7, 1, 3))
        for wall in range(6):
            mirrors[1 + wall, :, wall // 2] = -1
            origins[1 + wall, :, wall // 2] = 2 * self.size_m[wall // 2] * (wall % 2)
        ways = origins + mirrors * places_m - self.microphones.places_m[:, None]
        metres = np.linalg.norm(ways, axis=-1)
        ways /= metres[..., None]
        ahead = -np.sum(ways * mirrors * facings, -1)
        pickup = _pickup(self.microphones.aims[:, None, None], ways)
        gains = np.r_[1, self._walls][:, None] / metres
        bass = gains * (0.87 + 0.13 * ahead) * (1 if self.microphones.shadowed else pickup)
        delays = np.minimum(metres * RATE / SOUND_M_S, _EARLY_TAPS - STEP)
        return delays, bass, gains * (0.6 + 0.4 * ahead) * pickup

    def hear(self, dry: Array, places_m: Array, facings: Array) -> Array:
        """(microphones, samples). `places_m` and `facings` are (steps, 3), as the microphones'."""
        delays, bass, treble = self._early_paths(places_m, facings)
        moves = np.ptp(delays, axis=-1).max() > 0 or np.ptp(facings, axis=0).max() > 0
        departures = unit_vectors(_DEPARTURES if moves else 1, self._rng)
        tails = self._tails(len(departures), delays[:, 0].mean() * SOUND_M_S / RATE)
        shifts = departures @ (places_m - places_m.mean(0)).T * RATE / SOUND_M_S
        shifts -= shifts.min() * moves
        throws = 0.75 + 0.25 * departures @ facings.T
        if not moves:
            angles = _HERTZ * (-2 * np.pi / RATE * delays[..., :1]).astype("f4")
            gains = bass[..., :1].astype("f4") + (treble - bass)[..., :1].astype("f4") * _TREBLE
            response = (gains * np.cos(angles)).sum(1) + 1j * (gains * np.sin(angles)).sum(1)
            response += 0.75 * tails[0]

        dry = dry.astype("f4")
        padded = np.pad(dry, (_EARLY_TAPS, _BLOCK))
        image = np.zeros((len(delays), len(dry) + _FFT), "f4")
        for start in range(0, len(dry), _BLOCK):
            piece = padded[start : start + _EARLY_TAPS + _BLOCK]
            if not piece.any():
                continue
            if moves:
                steps = np.minimum(start // STEP + np.arange(_BLOCK // STEP + 1), len(facings) - 1)
                fine = resample_poly(piece, _UPSAMPLING, 1)
                early = np.zeros((2, len(delays), _BLOCK), "f4")
                for m, own in enumerate(delays):
                    heard = _delayed(fine, own[:, steps]).reshape(len(own), -1, STEP)
                    gains = np.stack([bass[m], (treble - bass)[m]])[..., steps[:-1]].astype("f4")
                    early[:, m] = np.einsum("bps,pst->bst", gains, heard).reshape(2, -1)
                late = rfft(_delayed(fine, shifts[:, steps]) * _between(throws[:, steps]), _FFT)
                flat, lift = rfft(early, _FFT)
                spectrum = flat + _TREBLE * lift + (tails * late[:, None]).sum(0)
            else:
                spectrum = response * rfft(piece[_EARLY_TAPS:], _FFT)
            image[:, start : start + _FFT] += irfft(spectrum, _FFT)
        return image[:, : len(dry)]


def _delayed(fine: Array, delays: Array) -> Array:
    """One block of an upsampled sound under each of (paths, steps + 1) delays in samples."""
    times = _EARLY_TAPS + STEP * np.arange(delays.shape[1]) - delays
    return fine.take(_between(times * _UPSAMPLING + 0.5).astype(np.intp), mode="clip")
