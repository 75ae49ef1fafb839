import os
import re
import shlex
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import stft

import drawn
import mbica
from mbica._cli.parser import main
from mbica._files.reading import AudioFiles
from scenes import Scene, example_speech, mix, room, voices

ROOT = Path(__file__).resolve().parents[2]


def needs(present, what):
    """Skips a test for want of something, except where nothing may be skipped."""
    absent = not present and not os.environ.get("MBICA_SKIP_NOTHING")
    return pytest.mark.skipif(absent, reason=f"needs {what}")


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


@cache
def people(rig, talkers, seconds=20, seed=0, **setting):
    """A conversation of people who move. It is shared, so leave it unchanged."""
    speech = example_speech()[: max(3, talkers)]
    return drawn.draw(drawn.Setting(rig, talkers, **setting), seconds, seed, speech)


def spectra_of(samples, length=1024):
    """(..., samples, channels) to (..., frames, bins, channels)."""
    x = stft(samples * length, nperseg=length, noverlap=length * 3 // 4, axis=-2)[2]
    return np.ascontiguousarray(np.moveaxis(x, -1, -3))


def command(line):
    """The exit status of `mbica LINE`, run in this process."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        return main(shlex.split(line))
    finally:
        signal.signal(signal.SIGTERM, handler)


def read_all(paths):
    return np.array([soundfile.read(path, dtype="float32")[0] for path in paths])


def decode(path):
    """The samples of a file, and its notes by their kind."""
    audio = AudioFiles([path])
    return audio.read(), {note.kind: note for note in audio.notes}


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def everything_in(result):
    return result.images.sum(axis=0) + result.residual


def peak_mb(*arguments, status=0):
    """The most memory that the command line holds, C++ included, in a process of its own."""
    program = (
        "import runpy, atexit; atexit.register(lambda: print(open('/proc/self/status').read()));"
        "runpy.run_module('mbica', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, *map(str, arguments)]
    run = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    assert run.returncode == status
    return int(re.search(r"VmHWM:\s*(\d+)", run.stdout)[1]) / 1000


def encode(path, tracks, rate, codec, video=None, start_s=0, **stream_options):
    """Write (samples, channels) tracks through FFmpeg, after any black picture."""
    with av.open(str(path), "w") as file:
        picture = video and file.add_stream(video, 25, width=720, height=576)
        streams = [
            file.add_stream(codec, rate, layout=f"{t.shape[1]}c", **stream_options) for t in tracks
        ]
        for number in range(int(25 * (start_s + len(tracks[0]) / rate)) if video else 0):
            frame = av.VideoFrame.from_ndarray(np.zeros((864, 720), np.uint8), "yuv420p")
            frame.pts = number
            file.mux(picture.encode(frame))
        if video:
            file.mux(picture.encode())
        for start in [*range(0, len(tracks[0]), rate // 25), None]:
            for stream, track in zip(streams, tracks, strict=True):
                frame = None
                if start is not None:
                    piece = np.ascontiguousarray(track[start : start + rate // 25], np.float32)
                    frame = av.AudioFrame.from_ndarray(
                        piece.reshape(1, -1), "flt", f"{track.shape[1]}c"
                    )
                    frame.sample_rate, frame.pts = rate, start + round(start_s * rate)
                file.mux(stream.encode(frame))
    return Path(path)
