"""Tracks at a low rate, and the offsets at which their onsets agree."""

import tempfile
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .inputs import Samples, Spectra
from .stft import Stft

Floats = NDArray[np.float64]
Span = tuple[float, float]
"""From one time to another, in seconds."""

RATE = 8000
LONGEST_OFFSET_S = 600

_ONSET_FRAME, _ONSET_STEP_S = 256, 0.01
_ONSET_BANDS = np.array([4, 8, 12, 18, 26, 38, 54, 80, 116])  # edges, in bins
_HISS_BAND_HZ = (2800, 3600)
_PROBE_S, _MOST_PROBES, _TRIED_PROBES = 30, 12, 4
_LEAST_RIVAL, _MOST_RIVALS, _RIVALS_APART_STEPS = 0.6, 6, 25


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
            mono = sum(piece.T[1:], piece[:, 0]) / piece.shape[1]  # far faster than a mean by rows
            mono[~np.isfinite(mono)] = 0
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
        times_s = np.arange(0, max(self.seconds, 0.1), _ONSET_STEP_S)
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


class Candidate(NamedTuple):
    centre_s: float
    """The moment of the reference that the offset suits."""
    offset_s: float
    rivals_s: tuple[float, ...] = ()
    """Offsets that suit the same part of the track almost as well, the smallest first."""


def find_candidates(
    reference: Sketch, track: Sketch, span_s: Span, own_span_s: Span
) -> list[Candidate]:
    """For a span of the track within one of the reference: the clearest first."""
    low, high, own_low, own_high = (round(s / _ONSET_STEP_S) for s in (*span_s, *own_span_s))
    steps = max(1, min(own_high, track.onsets.shape[1]) - own_low)
    length = min(steps, round(_PROBE_S / _ONSET_STEP_S))
    reach = round((LONGEST_OFFSET_S + 5) / _ONSET_STEP_S)
    found = []
    for into in np.linspace(0, steps - length, min(_MOST_PROBES, -(-steps // length))).astype(int):
        start, first = own_low + into, low + max(0, into - reach)
        searched = reference.onsets[:, first : min(high + 1, low + into + length + reach)]
        if not searched.size:
            continue
        size = 1 << int(searched.shape[1] + length).bit_length()
        probe = np.fft.rfft(track.onsets[:, start : start + length], size)
        match = np.fft.irfft((np.fft.rfft(searched, size) * probe.conj()).sum(axis=0))
        match = np.roll(match, length)  # so that lags rise from -length
        best, *rivals = ((first + peak - length - start) * _ONSET_STEP_S for peak in _peaks(match))
        centre_s = best + (start + length / 2) * _ONSET_STEP_S
        rivals = sorted(rivals, key=abs)[:_MOST_RIVALS]
        found.append((match.max(), Candidate(centre_s, best, tuple(rivals))))
    return [candidate for _, candidate in sorted(found, reverse=True)[:_TRIED_PROBES]]


def _peaks(match: Floats) -> list[int]:
    """The highest, and then those that come near it."""
    best = int(match.argmax())
    high = np.flatnonzero(match > _LEAST_RIVAL * abs(match[best]))
    runs = np.split(high, 1 + np.flatnonzero(np.diff(high) > _RIVALS_APART_STEPS))
    return [best, *(int(run[match[run].argmax()]) for run in runs if len(run) and best not in run)]
