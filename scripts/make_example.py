"""Make the example recording in python/mbica/example.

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


def speak(name: str, text: str) -> NDArray[np.float64]:
    stem = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    model, config = (hf_hub_download("rhasspy/piper-voices", f) for f in (stem, f"{stem}.json"))
    voice = PiperVoice.load(model, config)
    repeatable = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    speech = np.concatenate([c.audio_float_array for c in voice.synthesize(text, repeatable)])
    return resample_poly(speech / speech.std(), RATE, voice.config.sample_rate)


def main() -> None:
    absorption, order = pra.inverse_sabine(REVERBERATION_S, ROOM_M)
    room = pra.ShoeBox(ROOM_M, fs=RATE, materials=pra.Material(absorption), max_order=order)
    room.add_microphone_array((ARRAY_CENTRE_M + np.outer([-0.5, 0.5], [SPACING_M, 0, 0])).T)
    for name, degrees, text in TALKERS:
        direction = [np.sin(np.radians(degrees)), np.cos(np.radians(degrees)), 0]
        room.add_source(ARRAY_CENTRE_M + direction, signal=speak(name, text))
    images = room.simulate(return_premix=True)[..., : SECONDS * RATE].swapaxes(1, 2)
    pcm = np.round(images * 0.7 * 2**15 / np.abs(images.sum(axis=0)).max()).astype(np.int16)
    soundfile.write(FOLDER / "talk.flac", pcm.sum(axis=0, dtype=np.int16), RATE)
    for number, image in enumerate(pcm, 1):
        soundfile.write(FOLDER / f"image{number}.flac", image, RATE)


if __name__ == "__main__":
    main()
