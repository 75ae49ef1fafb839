"""Blind separation of sound sources recorded by two or more microphones in a room."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import bss, example, metrics, plot
    from ._arrays.debleed import debleed
    from ._arrays.directions import azimuths
    from ._arrays.notes import ChannelWarning, Note
    from ._arrays.result import Result, Settings, Turn
    from ._arrays.separate import separate
    from ._arrays.stream import Stream
    from ._arrays.synchronise import Synchronised, synchronise
    from ._arrays.talkers import Talkers
    from ._files.batch import separate_files
    from ._files.task import Outcome, separate_file

__all__ = [
    "ChannelWarning",
    "Note",
    "Outcome",
    "Result",
    "Settings",
    "Stream",
    "Synchronised",
    "Talkers",
    "Turn",
    "azimuths",
    "bss",
    "debleed",
    "example",
    "metrics",
    "plot",
    "separate",
    "separate_file",
    "separate_files",
    "synchronise",
]

# Names are imported on first use, so that the command line is ready for Ctrl-C before NumPy loads.
_HOMES = {
    "ChannelWarning": "._arrays.notes",
    "Note": "._arrays.notes",
    "Outcome": "._files.task",
    "Result": "._arrays.result",
    "Settings": "._arrays.result",
    "Stream": "._arrays.stream",
    "Synchronised": "._arrays.synchronise",
    "Talkers": "._arrays.talkers",
    "Turn": "._arrays.result",
    "azimuths": "._arrays.directions",
    "debleed": "._arrays.debleed",
    "separate": "._arrays.separate",
    "separate_file": "._files.task",
    "separate_files": "._files.batch",
    "synchronise": "._arrays.synchronise",
}

if not TYPE_CHECKING:  # or type checkers would take any name for valid

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = import_module(_HOMES.get(name, f".{name}"), __name__)
        globals()[name] = getattr(module, name) if name in _HOMES else module
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
