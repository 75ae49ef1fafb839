"""Synthetic talkers in a simulated room. README.md in this folder has the credits."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._arrays.inputs import Samples
from .._files.reading import AudioFiles

MIXTURE = Path(__file__).with_name("talk.flac")
IMAGES = (MIXTURE.with_name("image1.flac"), MIXTURE.with_name("image2.flac"))
MEETING = MIXTURE.with_name("meeting.flac")
HOSTS = tuple(MIXTURE.with_name(f"host{number}.flac") for number in (1, 2, 3))


class Example(NamedTuple):
    mixture: Samples
    """(samples, channels)"""
    sample_rate: int
    images: Samples
    """(sources, samples, channels): the true images, which add up to the mixture."""


def load() -> Example:
    audio = AudioFiles([MIXTURE])
    images = np.stack([AudioFiles([path]).read() for path in IMAGES])
    return Example(audio.read(), audio.sample_rate, images)
