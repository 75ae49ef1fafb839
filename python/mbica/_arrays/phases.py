"""What the phases between two tracks say of their delay and their drift.

Drift turns the phase at a rate proportional to frequency, so the right one is that under which the
phases in each bin bunch up most tightly. Each talker has a bunch of their own, so a change of
talker is not taken for drift.
"""

import numpy as np

from .inputs import Spectra
from .sketches import RATE, Floats, Sketch, Span
from .timebase import Clock

LARGEST_DRIFT = 1200e-6  # past the 1001 ppm of video's pull-down
_NEAR_S = 0.02  # how far a talker's delay may lie from the clock's

_FRAME = 2048
HALF_FRAME_S = _FRAME / RATE / 2
_BINS = slice(40, 900)
_HZ = np.arange(_BINS.start, _BINS.stop) * RATE / _FRAME
_HARMONICS = 4  # the phase, doubled again and again, tells apart bunches that lie ever closer
_LONGEST_PATH_S = 0.04  # between microphones
_MOST_FROM_A_BIN = 10  # against chance; two unrelated tones match perfectly under some drift
_FLOOR_SHARE, _LEAST_PAUSES = 0.02, 0.07  # of the frames
_OVER_FLOOR = 2  # 3 dB
_PEAK_S = 0.005  # the width of a match, to each side
_FINE_STEPS = 16  # in a sample


class Phases:
    """The turn from a reference to a track under some clock, in a group of frames."""

    def __init__(
        self, reference: Sketch, track: Sketch, clock: Clock, span_s: Span, hop: int = _FRAME
    ) -> None:
        first_s, last_s = span_s
        frames = max(2, int((last_s - first_s) * RATE / hop))
        times_s = (round(first_s * RATE) + hop * np.arange(frames)) / RATE
        own_s = clock.own_time(times_s + HALF_FRAME_S) - HALF_FRAME_S
        cross = (
            track.spectra(own_s, _FRAME)[:, _BINS]
            * reference.spectra(times_s, _FRAME)[:, _BINS].conj()
        )
        size = self._sizes = np.abs(cross)
        self.centre_s = float(times_s.mean())
        self.times_s = times_s - times_s.mean()
        middle = np.sort(size.T)[:, frames // 2]
        self.weights = size / (size + middle + 1e-30)  # weak points are mostly noise
        fractions_s = own_s - np.round(own_s * RATE) / RATE
        self._units = _advanced(cross * (1 / (size + 1e-30)), fractions_s)

    def turns(self) -> Spectra:
        """(frames, bins)"""
        return np.asarray(self.weights * self._units)

    def signature(self) -> Spectra:
        """(bins,): the paths of all who sound in these frames, and of the room's noise."""
        return np.asarray(self.turns().sum(axis=0))

    def room_signature(self) -> Spectra:
        """(bins,): those of the noise alone, which is there whoever speaks. Zero without pauses."""
        levels = np.log(self._sizes + 1e-30).mean(axis=1)
        pauses = levels < np.quantile(levels, _FLOOR_SHARE) + np.log(_OVER_FLOOR)
        # Only noise rests on a floor. A soft talker's path must not pass for the room's.
        return np.asarray(self._units[pauses].sum(axis=0) * (pauses.mean() > _LEAST_PAUSES))

    def matches(self, signature: Spectra) -> Floats:
        """For each frame, how well it fits, against a spread of about 1 by chance."""
        products = self.turns() * signature.conj()
        return np.asarray(products.real.sum(axis=1) / (np.linalg.norm(products, axis=1) + 1e-30))

    def scan(self) -> tuple[float, float]:
        """The best coherence over all drifts, against 1 by chance, and the drift that has it."""
        size = 8 << len(self.times_s).bit_length()
        by_rate = np.abs(np.fft.fft(self.turns(), size, axis=0)) ** 2
        step = RATE / _FRAME / size / _HZ[-1]
        drifts = step * np.arange(-int(LARGEST_DRIFT / step) - 1, int(LARGEST_DRIFT / step) + 2)
        rates = np.round(np.outer(-drifts, _HZ) * size * _FRAME / RATE).astype(int)
        by_drift = np.take_along_axis(by_rate, rates % size, axis=0)
        best, chance = by_drift.sum(axis=1).argmax(), np.sum(self.weights**2, axis=0)
        coherence = np.minimum(by_drift[best], _MOST_FROM_A_BIN * chance).sum() / (
            chance.sum() + 1e-30
        )
        return coherence, float(drifts[best])

    def agreement(self) -> float:
        """The power at the best delay, against 1 by chance, or 0 if that is not the clock's."""
        strength = np.abs(_by_delay(self.signature(), _FRAME)) ** 2
        near = abs(_delays_s(_FRAME)[strength.argmax()]) < _NEAR_S
        return float(near * strength.max() / (np.sum(self.weights**2) + 1e-30))

    def bunching(self, drift: float) -> Floats:
        """For each bin."""
        units, found = _advanced(self._units, drift * self.times_s), np.zeros(len(_HZ))
        for _ in range(_HARMONICS):
            found += np.abs((self.weights * units).sum(axis=0)) ** 2
            units = units * units
        return found


def best_drift(groups: list[Phases]) -> float:
    """Near zero, by climbing in ever smaller steps."""

    def bunching(drift: float) -> float:
        return float(sum(group.bunching(drift).sum() for group in groups))

    drift, step = 0.0, 0.1 / (_HZ[-1] * max(np.ptp(group.times_s) for group in groups))
    for reach in (4 if len(groups) == 1 else 1, 1):
        tried = drift + step * np.arange(-reach, reach + 1)
        values = np.array([bunching(one) for one in tried])
        best = int(np.clip(values.argmax(), 1, len(tried) - 2))
        before, top, after = values[best - 1 : best + 2]
        curve = min(before - 2 * top + after, -1e-30)
        drift, step = tried[best] + step * np.clip((before - after) / (2 * curve), -1, 1), step / 3
    return float(drift)


def middle_delay_s(groups: list[Phases]) -> float:
    """Each talker reaches the two microphones with a delay of their own. This lies among those."""
    strength = np.sum(
        [np.abs(_by_delay(group.signature(), _FRAME)) ** 2 for group in groups], axis=0
    )
    delays_s = _delays_s(_FRAME)
    near = np.abs(delays_s - delays_s[strength.argmax()]) < _LONGEST_PATH_S
    weights = strength * (near & (strength > strength.max() / 4))
    return float(np.sum(weights * delays_s) / (weights.sum() + 1e-30))


def lag_s(earlier: Phases, later: Phases, reach_s: float = _LONGEST_PATH_S) -> float:
    """How much the delays of the sources that both groups hold have grown."""
    changes = [
        later.signature() * earlier.signature().conj(),
        later.room_signature() * earlier.room_signature().conj(),
    ]
    return best_lag(changes, reach_s)[0]


def best_lag(changes: list[Spectra], reach_s: float) -> tuple[float, float]:
    """The delay that best explains these turns, (bins,) each, and by what factor it beats others.

    A hum or a buzz fits once in each of its periods, and so beats nothing.
    """
    change = sum(one / (np.linalg.norm(one) + 1e-30) for one in changes)
    delays_s = _delays_s(_FINE_STEPS * _FRAME)
    near = np.abs(delays_s) < reach_s
    fits = _by_delay(np.asarray(change), len(delays_s)).real[near]
    best_s = delays_s[near][fits.argmax()]
    rivals = fits[np.abs(delays_s[near] - best_s) > _PEAK_S]
    return float(best_s), float(fits.max() / (rivals.max() + 1e-30))


def _advanced(turns: Spectra, by_s: Floats) -> Spectra:
    """(frames, bins), each frame by its own time."""
    if not by_s.any():
        return turns
    angles = np.outer((2 * np.pi * by_s).astype(np.float32), _HZ.astype(np.float32))
    rotations = np.empty_like(turns)
    rotations.real, rotations.imag = np.cos(angles), np.sin(angles)
    return turns * rotations


def _by_delay(turns: Spectra, size: int) -> Spectra:
    """From (bins,) to the sum over them at each of `_delays_s(size)`."""
    return np.asarray(np.fft.ifft(np.pad(turns, (_BINS.start, 0)), size, norm="forward"))


def _delays_s(size: int) -> Floats:
    return np.asarray(np.fft.fftfreq(size) * _FRAME / RATE, float)
