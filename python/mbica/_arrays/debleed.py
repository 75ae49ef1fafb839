"""A track for each person in, and the same tracks out, each without the others."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .driver import run_segments
from .inputs import Samples, as_int, as_mixture, as_options, as_samples
from .notes import ChannelWarning
from .pieces import in_pieces


def debleed(
    tracks: ArrayLike, sample_rate: int, *, denoise: bool = False, threads: int | None = None
) -> Samples:
    """Take the other people out of each person's track.

    A channel that is nobody's own, such as a mix or a jingle, comes back as it was.

    Args:
        tracks: (samples, channels), in step. `synchronise` aligns separate recorders.
        sample_rate: In hertz.
        denoise: Take out the room tone too.
        threads: By default, the cores that this process may use. It never changes the result.

    Returns:
        (samples, channels), in the same order and not delayed.

    Raises:
        ValueError: The input cannot be used. The message names the cause and the remedy.
    """
    options, array = as_options(denoise=denoise, threads=threads), as_samples(as_mixture(tracks))
    workers, channels = _core.Workers(options, array.size), array.shape[1]
    session = _core.Session(
        channels, as_int("sample_rate", sample_rate), options, workers, tracks=True
    )
    session.survey(array, True)
    cleaned, start = np.empty(array.shape, np.float32), 0
    for piece in run_segments(session, in_pieces(array), channels, workers, "cpp"):
        cleaned[start : (start := start + len(piece.residual))] = piece.residual
    for note in session.summarise().notes:
        warnings.warn(note.message, ChannelWarning, stacklevel=2)
    return cleaned
