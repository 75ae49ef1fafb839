"""Pictures of a separation. They need the `plot` extra, and return matplotlib figures."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays.directions import azimuths
from ._arrays.inputs import Spectra, as_int, as_mixture, as_options, as_samples, workers_for
from ._arrays.selection import select_bins
from ._arrays.stft import Stft

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["beampattern", "beampatterns", "directions", "spectrograms", "turns"]

_SPEED_OF_SOUND_M_PER_S = 343.0
_SPECTROGRAM_SECONDS = 0.048
_MOST_COLUMNS = 2000
_RIG_RADIUS, _SEAT_RADIUS = 0.25, 0.85  # of the dial
_THIN = 0.01  # a rig's width against its length, where it is a line


def spectrograms(
    mixture: ArrayLike, sources: ArrayLike, sample_rate: int, title: str = ""
) -> "Figure":
    """The mixture (samples, channels) above its sources (sources, samples), on one scale."""
    first, found = as_samples(as_mixture(mixture)[:, 0]), as_samples(sources)
    if found.shape[1:] != first.shape:
        raise ValueError(f"sources must have the shape (sources, {len(first)}), not {found.shape}")
    length = _core.coarse_fft_length(_SPECTROGRAM_SECONDS * sample_rate)
    hop = max(length // 4, len(first) // _MOST_COLUMNS)
    stft = Stft([np.vstack([first, found])], _core.Window.sine, length, length // 4)
    magnitudes = np.abs(stft.analyse(np.arange(0, len(first), hop) - length // 2))
    levels_db = 20 * np.log10(magnitudes / (np.quantile(magnitudes[0], 0.999) or 1) + 1e-9)

    figure = _new_figure(9, 0.8 + 1.9 * len(levels_db), title)
    axes = figure.subplots(len(levels_db), sharex=True, sharey=True)
    extent = (0, len(first) / sample_rate, 0, sample_rate / 2000)
    for number, (axis, level_db) in enumerate(zip(axes, levels_db, strict=True)):
        image = _draw(axis, level_db.T, extent, (-60, 0), "magma")
        axis.set(title=f"Source {number}" if number else "Mixture", ylabel="Frequency (kHz)")
    axes[-1].set_xlabel("Time (s)")
    figure.colorbar(image, ax=axes, label="Level (dB)", aspect=40)
    return figure


def turns(
    sources: ArrayLike, turns: Iterable[tuple[int, float, float]], sample_rate: int, title: str = ""
) -> "Figure":
    """Each source's turns, as bands behind its waveform. sources: (sources, samples)."""
    found, spans = as_samples(sources), list(turns)
    if found.ndim != 2 or not found.size:
        raise ValueError(f"sources must have the shape (sources, samples), not {found.shape}")
    edges = np.arange(0, found.shape[1], -(-found.shape[1] // _MOST_COLUMNS))
    lows, highs = (bound.reduceat(found, edges, axis=1) for bound in (np.minimum, np.maximum))

    figure = _new_figure(9, 0.9 + 1.1 * len(found), title)
    axes = figure.subplots(len(found), sharex=True, sharey=True, squeeze=False)[:, 0]
    for number, axis in enumerate(axes):
        own = [(start_s, end_s) for source, start_s, end_s in spans if source == number]
        for start_s, end_s in own:
            axis.axvspan(start_s, end_s, color=f"C{number}", alpha=0.25, linewidth=0)
        axis.fill_between(
            edges / sample_rate, lows[number], highs[number], color=f"C{number}", linewidth=0.5
        )
        spoken_s = sum(end_s - start_s for start_s, end_s in own)
        axis.set(ylabel=f"Source {number + 1}\n{spoken_s:.0f} s", yticks=[])
    axes[-1].set(xlabel="Time (s)", xlim=(0, found.shape[1] / sample_rate))
    return figure


def directions(
    delays_s: ArrayLike, positions_m: ArrayLike, title: str = "", names: Sequence[str] = ()
) -> "Figure":
    """Who sat where, seen from above. Only directions are known, not distances.

    Microphones in a line cannot tell its sides apart, so each mirror image is drawn too, hollow.

    Args:
        delays_s: (sources, channels), as in a `Result`.
        positions_m: (channels, 3), of the microphones.
        names: One for each source, instead of its number.
    """
    angles_deg = azimuths(delays_s, positions_m)
    if len(names) not in (0, len(angles_deg)):
        raise ValueError(f"there are {len(angles_deg)} sources, but {len(names)} names")
    plan_m = np.asarray(positions_m, float)[:, :2]
    plan_m = plan_m - plan_m.mean(axis=0)
    _, (length_m, width_m), (along, _) = np.linalg.svd(plan_m)
    line_rad = np.arctan2(along[1], along[0]) if width_m <= _THIN * length_m else None

    figure = _new_figure(8, 5.5, title)
    axis: Any = figure.add_subplot(projection="polar")
    markers, labels = [_draw_rig(axis, plan_m)], ["Microphones"]
    for number, angle_deg in enumerate(angles_deg):
        name = names[number] if len(names) else f"Source {number + 1}"
        where = "no direction" if np.isnan(angle_deg) else f"{round(angle_deg)}\N{DEGREE SIGN}"
        markers.append(_draw_seat(axis, np.radians(angle_deg), number, mirrored=False))
        labels.append(f"{name}: {where}")
        if line_rad is not None:
            _draw_seat(axis, 2 * line_rad - np.radians(angle_deg), number, mirrored=True)
    ticks_deg = np.arange(0, 360, 30)
    axis.set_thetagrids(ticks_deg, [f"{180 - (180 - t) % 360}\N{DEGREE SIGN}" for t in ticks_deg])
    axis.set(ylim=(0, 1), yticks=[])
    axis.grid(alpha=0.3)
    axis.tick_params(pad=8)
    legend = figure.legend(
        markers,
        [""] * len(markers),
        loc="outside right center",
        title=None if line_rad is None else "Hollow: the mirror image,\nwhich fits as well",
        frameon=False,
        labelspacing=1.2,
        markerscale=0.6,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)  # as a label, one like "_x" would be dropped
    return figure


def _draw_rig(axis: Any, plan_m: NDArray[np.float64]) -> Any:
    angles_rad, radii_m = np.arctan2(plan_m[:, 1], plan_m[:, 0]), np.hypot(*plan_m.T)
    radii = _RIG_RADIUS * radii_m / (radii_m.max() or 1)
    for number, place in enumerate(zip(angles_rad, radii, strict=True), 1):
        axis.text(*place, number, color="white", size=8, ha="center", va="center_baseline")
    return axis.plot(angles_rad, radii, "s", color="0.3", markersize=13, zorder=2.5)[0]


def _draw_seat(axis: Any, angle_rad: float, number: int, mirrored: bool) -> Any:
    colour = f"C{number}"
    fill, ink = ("white", colour) if mirrored else (colour, "white")
    axis.plot([angle_rad] * 2, [0, _SEAT_RADIUS], ":" if mirrored else "-", color=colour)
    if not np.isnan(angle_rad):
        axis.text(angle_rad, _SEAT_RADIUS, number + 1, color=ink, ha="center", va="center_baseline")
    return axis.plot(angle_rad, _SEAT_RADIUS, "o", color=colour, mfc=fill, markersize=22)[0]


def beampattern(
    filters: ArrayLike, sample_rate: int, spacing_m: float, angles_deg: ArrayLike
) -> NDArray[np.float64]:
    """The gain (bins, angles) of one source's filters (bins, channels) on a uniform line array.

    0 degrees is broadside, and positive angles lie towards the last microphone.
    """
    if not 0 < spacing_m < np.inf:
        raise ValueError(f"the spacing must be a positive number of metres, not {spacing_m}")
    w = np.asarray(filters)
    lead_s = spacing_m * np.sin(np.radians(angles_deg)) / _SPEED_OF_SOUND_M_PER_S
    step = np.exp(2j * np.pi * np.outer(np.linspace(0, sample_rate / 2, len(w)), lead_s))
    return np.asarray(np.abs(sum(w[:, m, None] * step**m for m in range(w.shape[1]))))


def beampatterns(
    mixture: ArrayLike,
    sample_rate: int,
    spacing_m: float,
    *,
    lateral_bins: int = 2,
    title: str = "",
) -> "Figure":
    """The paper's Figure 2: one output's beampattern before and after alignment.

    FD-ICA is above, and MB-ICA below. Each dark line is a null, which should point at another
    source at every frequency. The mixture is (samples, channels).
    """
    rate, angles_deg = as_int("sample_rate", sample_rate), np.linspace(-90, 90, 181)
    samples, options = (
        as_samples(as_mixture(mixture)),
        as_options("mbica", lateral_bins=lateral_bins),
    )
    session = _core.Session(
        samples.shape[1], rate, options, workers_for(samples.size), in_memory=True
    )
    session.survey(samples, True)
    separation = session.next()
    assert separation is not None
    if unused := set(range(samples.shape[1])) - set(separation.settings.channels):
        raise ValueError(
            f"beampatterns need every microphone, but channel {min(unused) + 1} is unusable"
        )
    used = separation.next_pass()
    assert used is not None
    stft = Stft(separation.inputs(), used.window, used.length, used.hop)
    spectra = stft.analyse(used.observed).transpose(1, 2, 0)

    figure = _new_figure(9, 7.5, title)
    axes = figure.subplots(2, 2, sharex=True, sharey=True)
    methods = {"FD-ICA": 0, f"MB-ICA, L = {lateral_bins}": lateral_bins}
    phases = (_core.PaperPhase.natural_gradient, _core.PaperPhase.local_correction)
    drawn = None
    for row, (method, lateral) in zip(axes, methods.items(), strict=True):
        before, after = (_scaled_filters(spectra, lateral, phase) for phase in phases)
        # Alignment fixes no order, so the second row picks the output that the first row shows.
        output = 0 if drawn is None else np.argmin(np.median(np.abs(after - drawn), axis=(1, 2)))
        drawn = after[output]
        for axis, when, filters in zip(
            row, ("before", "after"), (before[output], drawn), strict=True
        ):
            gain = beampattern(filters, rate, spacing_m, angles_deg)
            gain_db = 20 * np.log10(gain + 1e-9)
            image = _draw(axis, gain_db, (-90, 90, 0, rate / 2000), (-25, 5), "viridis")
            axis.set(title=f"{method}, {when} alignment", xticks=range(-90, 91, 30))
            axis.set(xlabel="Direction (degrees)", ylabel="Frequency (kHz)")
            axis.label_outer()
    figure.colorbar(image, ax=axes, label="Gain (dB)", aspect=40)
    return figure


def _scaled_filters(spectra: Spectra, lateral_bins: int, last: _core.PaperPhase) -> Spectra:
    """(sources, bins, channels), scaled to the first microphone."""
    found = _core.paper_ica(
        spectra, None, select_bins(lateral_bins, 1), workers_for(spectra.size), last
    )
    return (found.demixing * found.mixing[:, :1]).swapaxes(1, 2)


def _new_figure(width_in: float, height_in: float, title: str) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure((width_in, height_in), layout="constrained")
    if title:
        figure.suptitle(title, parse_math=False)
    return figure


def _draw(
    axis: Any,
    values_db: NDArray[Any],
    extent: tuple[float, ...],
    range_db: tuple[int, int],
    colours: str,
) -> Any:
    return axis.imshow(
        values_db, origin="lower", aspect="auto", extent=extent, clim=range_db, cmap=colours
    )
