"""Finds where one recorder's sound lies in another's, and how fast their clocks drift apart.

The offset comes from the onsets in a few bands, to a hundredth of a second. Drift turns the phase
between two tracks at a rate proportional to frequency, so the right one is that under which the
phases in each bin bunch up most tightly. Each talker has a bunch of their own, so a change of
talker is not taken for drift.
"""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .inputs import Samples, Spectra
from .stft import Stft

Floats = NDArray[np.float64]

RATE = 8000
LONGEST_OFFSET_S = 600
LARGEST_DRIFT = 250e-6

_ONSET_FRAME, _ONSET_HOP = 256, 80
_ONSET_BANDS = np.array([4, 8, 12, 18, 26, 38, 54, 80, 116])  # edges, in bins
_PROBE_S, _MOST_PROBES, _TRIED_PROBES = 30, 12, 4

_FRAME = 2048
_BINS = slice(40, 900)
_HZ = np.arange(_BINS.start, _BINS.stop) * RATE / _FRAME
_GROUP_S, _MOST_GROUPS = 64, 12  # talkers hold still within a group, but need not between them
_LEAST_COHERENCE = 1.4  # against 1 by chance
_HARMONICS = (1, 2, 4, 8)  # of the phase: higher ones tell apart bunches that lie closer
_LONGEST_PATH_S = 0.04  # between microphones
_LEAST_SIGNIFICANCE = 5  # of a drift, in standard errors
_HISS_BAND_HZ = (2800, 3600)


class Sketch:
    """A track at a low rate, in a temporary file, so that its length costs little memory."""

    def __init__(self, pieces: Iterable[Samples], rate: int) -> None:
        """pieces: (samples, channels) each."""
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it goes with this object)
        self.source_samples, self._peak = 0, 0.0
        try:
            self._fill(pieces, rate)
        except BaseException:
            self.close()
            raise
        self.seconds = self._file.tell() / 4 / RATE
        self.onsets, self.clarity = self._describe()

    def close(self) -> None:
        self._file.close()

    def spectra(self, starts_s: Floats, length: int) -> Spectra:
        """(frames, bins), at starts that rise. Zeros lie before and after the track."""
        starts = np.round(starts_s * RATE).astype(np.int64)
        samples = np.zeros((1, starts[-1] - starts[0] + length), np.float32)
        self._file.seek(4 * max(0, int(starts[0])))
        self._file.readinto(samples[0, max(0, -starts[0]) :].data)
        samples /= self._peak or 1
        stft = Stft([samples], _core.Window.sine, length, length // 2)
        spectra: Spectra = stft.analyse(starts - starts[0])[0]
        return spectra

    def _fill(self, pieces: Iterable[Samples], rate: int) -> None:
        import soxr

        resampler = soxr.ResampleStream(rate, RATE, 1, quality="MQ")
        for piece in pieces:
            mono = np.nan_to_num(piece.mean(axis=1), posinf=0, neginf=0)
            self._append(resampler.resample_chunk(mono))
            self.source_samples += len(piece)
            self._peak = max(self._peak, float(np.abs(mono).max(initial=0)))
        self._append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))

    def _append(self, samples: Samples) -> None:
        content = samples.tobytes()
        try:
            while content:
                content = content[self._file.write(content) :]
        except OSError as error:
            message = f"the temporary folder is full ({error.strerror}); set TMPDIR to another"
            raise OSError(error.errno, message, tempfile.gettempdir()) from None

    def _describe(self) -> tuple[Samples, float]:
        """The rises in level (bands, steps), and the mean power over the recorder's own hiss."""
        times_s = np.arange(0, max(self.seconds, 0.1), _ONSET_HOP / RATE)
        low, high = (hz * _ONSET_FRAME // RATE for hz in _HISS_BAND_HZ)
        parts, hiss = [], []
        for own in np.array_split(times_s, 1 + len(times_s) // 4096):
            powers = np.abs(self.spectra(own, _ONSET_FRAME)) ** 2
            parts.append(np.add.reduceat(powers, _ONSET_BANDS, axis=1)[:, :-1])
            hiss.append(powers[:, low:high].sum(axis=1))
        bands, heard = np.concatenate(parts).T, np.concatenate(hiss)
        if not heard.any():
            return np.zeros_like(bands), 0.0
        levels = np.log(bands + 1e-4 * bands.mean(axis=1, keepdims=True) + 1e-20)  # 40 dB down
        rises = np.clip(levels - np.roll(levels, 2, axis=1), 0, 2)
        return rises - rises.mean(axis=1, keepdims=True), bands.mean() / np.quantile(
            heard[heard > 0], 0.05
        )


@dataclass(frozen=True)
class Clock:
    """A track's own time is (1 + drift) * (the reference's time - offset_s)."""

    offset_s: float = 0.0
    drift: float = 0.0

    def own_time(self, reference_s: Floats) -> Floats:
        return (1 + self.drift) * (reference_s - self.offset_s)

    def turned(self, about_s: float, drift: float) -> "Clock":
        """With more drift, and the same own time at `about_s`."""
        total = self.drift + drift
        return Clock(about_s - (about_s - self.offset_s) * (1 + self.drift) / (1 + total), total)

    def after(self, other: "Clock") -> "Clock":
        """Against `other`'s reference, if this one's is the track that `other` describes."""
        drift = (1 + self.drift) * (1 + other.drift) - 1
        return Clock(other.offset_s + self.offset_s / (1 + other.drift), drift)


def find_clock(reference: Sketch, track: Sketch) -> Clock | None:
    """None if the two share no sound."""
    for centre_s, offset_s in _candidates(reference, track):
        clock = Clock(offset_s)
        coherence, drift = _Phases(reference, track, clock, centre_s).scan()
        if coherence > _LEAST_COHERENCE:
            return _refine(reference, track, clock.turned(centre_s, drift), centre_s)
    return None


def _candidates(reference: Sketch, track: Sketch) -> list[tuple[float, float]]:
    """Moments of the reference, each with the offset that suits it: the clearest first."""
    step_s, steps = _ONSET_HOP / RATE, track.onsets.shape[1]
    length, reach = min(steps, round(_PROBE_S / step_s)), round((LONGEST_OFFSET_S + 5) / step_s)
    found = []
    for start in np.linspace(0, steps - length, min(_MOST_PROBES, -(-steps // length))).astype(int):
        first = max(0, start - reach)
        searched = reference.onsets[:, first : start + length + reach]
        size = 1 << int(searched.shape[1] + length).bit_length()
        probe = np.fft.rfft(track.onsets[:, start : start + length], size)
        match = np.fft.irfft((np.fft.rfft(searched, size) * probe.conj()).sum(axis=0))
        lag = int(match.argmax())
        at = first + (lag if lag < searched.shape[1] else lag - size)
        found.append((match[lag], (at + length / 2) * step_s, (at - start) * step_s))
    clearest = [(centre_s, offset_s) for _, centre_s, offset_s in sorted(found, reverse=True)]
    return [*clearest[:_TRIED_PROBES], (min(reference.seconds, track.seconds) / 2, 0.0)]


def _refine(reference: Sketch, track: Sketch, clock: Clock, centre_s: float) -> Clock:
    clock = clock.turned(centre_s, _best_drift([_Phases(reference, track, clock, centre_s)]))
    first_s, last_s = _overlap_s(reference, track, clock)
    count = int(np.clip(round((last_s - first_s) / _GROUP_S), 1, _MOST_GROUPS))
    centres_s = first_s + (np.arange(count) + 0.5) * (last_s - first_s) / count

    def groups(clock: Clock) -> list[_Phases]:
        return [_Phases(reference, track, clock, at_s) for at_s in centres_s]

    clock = clock.turned(centre_s, _best_drift(groups(clock)))
    # A drift that the sound does not prove is none: tracks of one recorder must stay untouched.
    steady = clock.turned(centre_s, -clock.drift)
    if abs(clock.drift) * (last_s - first_s) < _LONGEST_PATH_S / 2:
        with_drift, without = (sum(g.bunching(0) for g in groups(c)) for c in (clock, steady))
        gains = np.asarray(with_drift - without)
        if gains.sum() < _LEAST_SIGNIFICANCE * np.linalg.norm(gains) / 2:
            clock = steady
    return Clock(clock.offset_s - _middle_delay_s(groups(clock)), clock.drift)


def _overlap_s(reference: Sketch, track: Sketch, clock: Clock) -> tuple[float, float]:
    return max(0.0, clock.offset_s), min(reference.seconds, clock.offset_s + track.seconds)


class _Phases:
    """The turn from a reference to a track under some clock, in a group of frames."""

    def __init__(self, reference: Sketch, track: Sketch, clock: Clock, centre_s: float) -> None:
        first_s, last_s = _overlap_s(reference, track, clock)
        first_s = max(first_s, min(centre_s - _GROUP_S / 2, last_s - _GROUP_S))
        frames = max(2, int(min(_GROUP_S, last_s - first_s) * RATE / _FRAME))
        times_s = (round(first_s * RATE) + _FRAME * np.arange(frames)) / RATE
        half_s = _FRAME / RATE / 2
        own_s = clock.own_time(times_s + half_s) - half_s
        cross = (
            track.spectra(own_s, _FRAME)[:, _BINS]
            * reference.spectra(times_s, _FRAME)[:, _BINS].conj()
        )
        size = np.abs(cross) + 1e-30
        self.times_s = times_s - times_s.mean()
        self.weights = size / (size + np.median(size, axis=0))  # weak points are mostly noise
        fraction_s = own_s - np.round(own_s * RATE) / RATE
        self.phases = (np.angle(cross) + 2 * np.pi * np.outer(fraction_s, _HZ)).astype(np.float32)
        self.weights[size <= 1e-30] = 0

    def turns(self, drift: float = 0, harmonic: int = 1) -> Spectra:
        phases = self.phases - np.outer(2 * np.pi * drift * -self.times_s, _HZ).astype(np.float32)
        return np.asarray(
            self.weights * (np.cos(harmonic * phases) + 1j * np.sin(harmonic * phases))
        )

    def scan(self) -> tuple[float, float]:
        """The best coherence over all drifts, against 1 by chance, and the drift that has it."""
        size = 8 << len(self.times_s).bit_length()
        by_rate = np.abs(np.fft.fft(self.turns(), size, axis=0)) ** 2
        step = RATE / _FRAME / size / _HZ[-1]
        drifts = step * np.arange(-int(LARGEST_DRIFT / step) - 1, int(LARGEST_DRIFT / step) + 2)
        rates = np.round(np.outer(-drifts, _HZ) * size * _FRAME / RATE).astype(int)
        sums = np.take_along_axis(by_rate, rates % size, axis=0).sum(axis=1)
        return sums.max() / (np.sum(self.weights**2) + 1e-30), float(drifts[sums.argmax()])

    def bunching(self, drift: float) -> Floats:
        """For each bin."""
        return np.asarray(
            sum(np.abs(self.turns(drift, h).sum(axis=0)) ** 2 for h in _HARMONICS), float
        )


def _best_drift(groups: list[_Phases]) -> float:
    """Near zero, by climbing in ever smaller steps."""

    def bunching(drift: float) -> float:
        return float(sum(group.bunching(drift).sum() for group in groups))

    drift, step = 0.0, 0.1 / (_HZ[-1] * np.ptp(groups[0].times_s))
    for reach in (4 if len(groups) == 1 else 1, 1):
        tried = drift + step * np.arange(-reach, reach + 1)
        values = np.array([bunching(one) for one in tried])
        best = int(np.clip(values.argmax(), 1, len(tried) - 2))
        before, top, after = values[best - 1 : best + 2]
        curve = min(before - 2 * top + after, -1e-30)
        drift, step = tried[best] + step * np.clip((before - after) / (2 * curve), -1, 1), step / 3
    return float(drift)


def _middle_delay_s(groups: list[_Phases]) -> float:
    """Each talker reaches the two microphones with a delay of their own. This lies among those."""
    spectra = np.zeros((len(groups), _FRAME // 2 + 1), complex)
    spectra[:, _BINS] = [group.turns().sum(axis=0) for group in groups]
    strength = (np.abs(np.fft.ifft(spectra, _FRAME)) ** 2).sum(axis=0)
    delays_s = np.fft.fftfreq(_FRAME) * _FRAME / RATE
    near = np.abs(delays_s - delays_s[strength.argmax()]) < _LONGEST_PATH_S
    weights = strength * (near & (strength > strength.max() / 4))
    return float(np.sum(weights * delays_s) / (weights.sum() + 1e-30))
