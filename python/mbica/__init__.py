"""Blind separation of sound sources recorded by two or more microphones in a room."""

from . import bss, example, metrics, plot
from ._arrays.notes import ChannelWarning
from ._arrays.result import Result, Settings, Turn
from ._arrays.separate import separate
from ._arrays.stream import Stream
from ._arrays.synchronise import Synchronised, synchronise
from ._files.batch import separate_files
from ._files.task import Outcome, separate_file

__all__ = [
    "ChannelWarning",
    "Outcome",
    "Result",
    "Settings",
    "Stream",
    "Synchronised",
    "Turn",
    "bss",
    "example",
    "metrics",
    "plot",
    "separate",
    "separate_file",
    "separate_files",
    "synchronise",
]
