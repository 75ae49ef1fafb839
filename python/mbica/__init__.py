"""Blind separation of sound sources recorded by two or more microphones in a room."""

from . import bss
from ._result import ChannelWarning, Result, Settings
from ._separate import separate
from ._stream import Stream
