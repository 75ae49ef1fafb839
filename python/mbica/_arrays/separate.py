"""An array in, its sources out."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .driver import Piece, run_segments
from .inputs import Samples, add_knowledge, as_int, as_mixture, as_options, as_samples
from .notes import ChannelWarning, Note
from .pieces import PIECE_SAMPLES, in_pieces
from .result import Result, Settings, Turn
from .talkers import Talkers


def separate(
    mixture: ArrayLike,
    sample_rate: int,
    *,
    method: str = "auto",
    n_sources: int | None = None,
    channels: Sequence[int] | None = None,
    denoise: bool = True,
    dereverb: bool = False,
    turns: Iterable[tuple[int, float, float]] | None = None,
    talkers: Talkers | None = None,
    shadows: Iterable[ArrayLike] = (),
    window_length: int | None = None,
    hop_length: int | None = None,
    lateral_bins: int | None = None,
    subsample: int | None = None,
    linear: bool = False,
    threads: int | None = None,
    backend: str = "cpp",
) -> Result:
    """Separate the sources in a recording from two or more microphones.

    Args:
        mixture: (samples, channels), of any real type. Integer PCM is scaled to [-1, 1).
        sample_rate: In hertz.
        method: "auto", or the paper's "fdica", "mbica" or "submbica".
        n_sources: One to eight, and it may exceed the channels. By default "auto" counts them, and
            the paper's methods take one per usable channel.
        channels: Which to use, counted from 0. By default, all usable ones.
        denoise: False shares the noise among the sources, instead of leaving it in the residual.
        dereverb: Keep each source's first 50 ms of echoes, and leave the rest in the residual.
        turns: (source, start_s, end_s): who speaks when, roughly. The sources keep these numbers.
        talkers: An earlier result's. Those people keep their numbers, and are silent if absent.
        shadows: Arrays shaped like the mixture, which go through the very same filters.
        window_length: In samples. "auto" chooses it from the recording; the others use 128 ms.
        hop_length: In samples. By default, a quarter of the window.
        lateral_bins: The paper's L. By default, 1 for "mbica" and "submbica".
        subsample: The paper's F. By default, 2 for "submbica".
        linear: Keep "auto" to one fixed filter, which needs a microphone for each source.
        threads: By default, the cores that this process may use. It never changes the result.
        backend: "cpp", or "numpy" for the reference version of the paper's methods.

    Raises:
        ValueError: The input cannot be separated. The message names the cause and the remedy.
    """
    options = as_options(
        method,
        n_sources=n_sources,
        channels=channels,
        denoise=denoise,
        dereverb=dereverb,
        window_length=window_length,
        hop_length=hop_length,
        lateral_bins=lateral_bins,
        subsample=subsample,
        linear=linear,
        threads=threads,
        backend=backend,
    )
    add_knowledge(options, turns, talkers)
    array, rate = as_mixture(mixture), as_int("sample_rate", sample_rate)
    samples, width = array.shape
    workers = _core.Workers(options, array.size)
    session = _core.Session(width, rate, options, workers, in_memory=True)
    ready = array.dtype == np.float64 and array.flags.aligned  # the core converts it, on threads
    array = array if ready else as_samples(array)
    if parts := [as_samples(shadow) for shadow in shadows]:
        if any(part.shape != array.shape for part in parts):
            raise ValueError(f"each of the shadows must have the mixture's shape, {array.shape}")
        session.set_shadows(np.stack(parts))
    session.survey(array, True)
    again = in_pieces(array)
    sources, residual, images, cast = _join(
        run_segments(session, again, width, workers, backend), samples
    )

    summary = session.summarise()
    notes = [Note._from_core(note) for note in summary.notes]
    for note in notes:
        warnings.warn(note.message, ChannelWarning, stacklevel=2)
    assert images is not None
    for rows in (sources, images, *cast):
        _reorder(rows, summary.order)
    return Result(
        images,
        summary.demixing.reshape(-1, len(images), width),
        Settings._from_core(summary.settings),
        residual,
        sources,
        tuple(summary.microphones),
        [Turn(*turn) for turn in summary.turns],
        notes,
        Talkers._from_core(summary.talkers) if method == "auto" else None,
        cast,
    )


def _reorder(rows: Samples, order: list[int]) -> None:
    """As rows[order], but in place and a piece at a time, since the images may fill the memory."""
    if order != sorted(order):
        for start in range(0, rows.shape[1], PIECE_SAMPLES):
            piece = rows[:, start : start + PIECE_SAMPLES]
            piece[:] = piece[order]


def _join(pieces: Iterable[Piece], samples: int) -> Piece:
    """The whole recording. A source that joins late was silent before."""
    start = 0
    wholes: list[Samples] = []
    for piece in pieces:
        sources, residual, images, shadows = piece
        assert images is not None
        if len(residual) == samples:
            return piece
        parts = [sources, residual[None], images, np.moveaxis(shadows, 0, -1)]
        if start == 0 or len(sources) > len(wholes[0]):
            earlier = wholes
            wholes = [np.zeros((len(p), samples, *p.shape[2:]), np.float32) for p in parts]
            for whole, old in zip(wholes, earlier, strict=False):
                whole[: len(old), :start] = old[:, :start]
        for whole, part in zip(wholes, parts, strict=True):
            whole[:, start : start + len(residual)] = part
        start += len(residual)
    return Piece(wholes[0], wholes[1][0], wholes[2], np.moveaxis(wholes[3], -1, 0))
