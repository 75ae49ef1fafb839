"""Blind separation of sound sources recorded by two or more microphones in a room."""

from . import bss, example, metrics, plot
from ._batch import separate_files
from ._files import Outcome, separate_file
from ._notes import ChannelWarning
from ._result import Result, Settings
from ._separate import separate
from ._stream import Stream

__all__ = [
    "ChannelWarning",
    "Outcome",
    "Result",
    "Settings",
    "Stream",
    "bss",
    "example",
    "metrics",
    "plot",
    "separate",
    "separate_file",
    "separate_files",
]
