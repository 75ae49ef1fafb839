from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import stft

import mbica
from scenes import Scene, mix, room, voices

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def talk():
    mixture, rate, images = mbica.example.load()
    return Scene(mixture, images, rate)


@pytest.fixture(scope="session")
def clean(talk):
    return mbica.separate(talk.mixture, talk.rate)


@pytest.fixture
def recording(talk, tmp_path, monkeypatch):
    """Writes the example, or other samples, under a name in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def write(name="talk.wav", samples=talk.mixture, rate=talk.rate, subtype="FLOAT", format="WAV"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        with Path(name).open("wb") as file:
            soundfile.write(file, samples, rate, subtype, format=format)
        return Path(name)

    return write


def in_room(sources, mics, seconds=5):
    degrees = tuple(np.linspace(-50, 50, sources))
    return mix(voices(sources, seconds), room(0.15, degrees, mics, 0.08))


def spectra_of(samples, length=1024):
    """(..., samples, channels) to (..., frames, bins, channels)."""
    x = stft(samples * length, nperseg=length, noverlap=length * 3 // 4, axis=-2)[2]
    return np.ascontiguousarray(np.moveaxis(x, -1, -3))


def read_all(paths):
    return np.array([soundfile.read(path, dtype="float32")[0] for path in paths])


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)
