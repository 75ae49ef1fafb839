"""Make the example recordings in python/mbica/example.

It needs: pip install piper-tts huggingface_hub pyroomacoustics soundfile
"""

from pathlib import Path

import numpy as np
import pyroomacoustics as pra
import soundfile
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

FOLDER = Path(__file__).resolve().parent.parent / "python" / "mbica" / "example"
RATE = 16000
SECONDS = 5
ROOM_M = (5.0, 4.0, 2.6)
REVERBERATION_S = 0.2
ARRAY_CENTRE_M = np.array([2.4, 1.6, 1.3])
SPACING_M = 0.04
TALKERS = [  # voice, direction in degrees, text
    (
        "ljspeech",
        -35,
        "The ferry leaves at seven, so we should pack the bicycles before breakfast.",
    ),
    ("john", 30, "My neighbour grows tomatoes on the roof, and gives most of them away in August."),
]
VOICES = {"ljspeech": ("en_US", "medium"), "john": ("en_US", "medium"), "cori": ("en_GB", "high")}
CONVERSATION = [  # voice, the pause before it in seconds, text
    ("ljspeech", 0.7, "Welcome back. Today we are asking why the old bridge is still closed."),
    ("john", 0.4, "They found rust in the cables, and the new ones have not arrived."),
    ("cori", -0.3, "I heard that it could take until the end of the summer."),
    ("ljspeech", 0.6, "So what should people do in the meantime?"),
    ("cori", 0.3, "Take the ferry. It runs every twenty minutes."),
    ("john", -0.2, "Or cycle along the river, which is usually faster."),
]
SEAT_DEGREES = (-55, 0, 55)
NOISE_DB = -35
STEPS = 512  # finer ones would lie under the noise, and only make the package larger


def speak(name: str, text: str) -> NDArray[np.float64]:
    accent, quality = VOICES[name]
    stem = f"en/{accent}/{name}/{quality}/{accent}-{name}-{quality}.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", f) for f in (stem, f"{stem}.json"))
    voice = PiperVoice.load(model, config)
    repeatable = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    speech = np.concatenate([c.audio_float_array for c in voice.synthesize(text, repeatable)])
    return resample_poly(speech / speech.std(), RATE, voice.config.sample_rate)


def towards(degrees: float, metres: float = 1) -> NDArray[np.float64]:
    return ARRAY_CENTRE_M + metres * np.array(
        [np.sin(np.radians(degrees)), np.cos(np.radians(degrees)), 0]
    )


def record(
    speech: list[NDArray[np.float64]], degrees: list[float], microphones_m: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The images: (talkers, samples, microphones)."""
    absorption, order = pra.inverse_sabine(REVERBERATION_S, ROOM_M)
    room = pra.ShoeBox(ROOM_M, fs=RATE, materials=pra.Material(absorption), max_order=order)
    room.add_microphone_array(microphones_m.T)
    for signal, direction in zip(speech, degrees, strict=True):
        room.add_source(towards(direction), signal=signal)
    return room.simulate(return_premix=True).swapaxes(1, 2)


def pair(spacing_m: float) -> NDArray[np.float64]:
    return ARRAY_CENTRE_M + np.outer([-0.5, 0.5], [spacing_m, 0, 0])


def make_conversation() -> None:
    speech, end = np.zeros((len(VOICES), 60 * RATE)), 0
    for name, pause_s, text in CONVERSATION:
        turn, start = speak(name, text), end + round(pause_s * RATE)
        end = start + len(turn)
        speech[list(VOICES).index(name), start:end] = turn

    def heard(microphones_m: NDArray[np.float64]) -> NDArray[np.float64]:
        mixture = record(list(speech[:, : end + RATE // 2]), list(SEAT_DEGREES), microphones_m).sum(
            axis=0
        )
        mixture += np.random.default_rng(0).normal(
            0, mixture.std() * 10 ** (NOISE_DB / 20), mixture.shape
        )
        return np.round(0.6 * STEPS * mixture / np.abs(mixture).max()) / STEPS

    soundfile.write(FOLDER / "meeting.flac", heard(pair(0.14)), RATE)
    for number, track in enumerate(heard(np.array([towards(d, 0.8) for d in SEAT_DEGREES])).T, 1):
        soundfile.write(FOLDER / f"host{number}.flac", track, RATE)


def make_talk() -> None:
    speech = [speak(name, text) for name, _, text in TALKERS]
    images = record(speech, [degrees for _, degrees, _ in TALKERS], pair(SPACING_M))[
        :, : SECONDS * RATE
    ]
    pcm = np.round(images * 0.7 * 2**15 / np.abs(images.sum(axis=0)).max()).astype(np.int16)
    soundfile.write(FOLDER / "talk.flac", pcm.sum(axis=0, dtype=np.int16), RATE)
    for number, image in enumerate(pcm, 1):
        soundfile.write(FOLDER / f"image{number}.flac", image, RATE)


if __name__ == "__main__":
    make_talk()
    make_conversation()
