import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import mbica
from conftest import command
from scenes import mix, room, voices


def test_the_nulls_point_at_the_talkers():
    scene = mix(voices(2, 5), room(0.15, (-40, 25), 2, 0.04)).resampled(8000)
    figure = mbica.plot.beampatterns(scene.mixture, scene.rate, 0.04)
    panels = [axis.images[0].get_array()[64:] for axis in figure.axes[:4]]
    _, fdica, _, multibin = (np.median(panel.argmin(axis=1)) - 90 for panel in panels)
    assert fdica == pytest.approx(multibin, abs=5)

    filters = mbica.separate(scene.mixture, scene.rate, method="mbica").demixing.swapaxes(0, 1)
    gains = [mbica.plot.beampattern(w, scene.rate, 0.04, np.arange(-90, 91)) for w in filters]
    nulls = sorted(np.median(gain[64:].argmin(axis=1)) - 90 for gain in gains)
    np.testing.assert_allclose(nulls, [-40, 25], atol=5)
    assert min(abs(fdica - null) for null in nulls) < 5


def test_spectrograms_put_tones_at_their_frequencies(tmp_path):
    tones = np.sin(2 * np.pi * np.outer([1000, 3000], np.arange(8000)) / 8000)
    figure = mbica.plot.spectrograms(tones.T, tones, 8000, title=r"cost $\oops$ 5")
    for axis, khz in zip(figure.axes[1:3], (1, 3), strict=True):
        column = axis.images[0].get_array()[:, 20]
        assert column.argmax() / (len(column) - 1) * axis.images[0].get_extent()[3] == khz
    figure.savefig(tmp_path / "title_is_not_maths.png")


RING_M = 0.05 * np.array([[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]])


def delays_from(degrees, positions_m):
    towards = np.c_[np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]
    return -towards @ (positions_m - positions_m[0])[:, :2].T / 343


def seats_deg(figure):
    seats = [line for line in figure.axes[0].lines if line.get_marker() == "o"]
    return [(np.degrees(seat.get_xdata()[0]) + 180) % 360 - 180 for seat in seats]


def test_directions_put_people_in_their_seats_under_their_names(tmp_path):
    delays_s = np.vstack([delays_from([40, -120], RING_M), np.full(4, np.nan)])
    figure = mbica.plot.directions(delays_s, RING_M, r"$\oops$", [r"$\oops$", "_host", "absent"])
    np.testing.assert_allclose(seats_deg(figure), [40, -120, np.nan], atol=1)
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels[1:] == [r"$\oops$: 40°", "_host: -120°", "absent: no direction"]
    figure.savefig(tmp_path / "names_are_not_maths.png")


def test_a_line_shows_both_sides():
    line_m = RING_M[[1, 3]]
    figure = mbica.plot.directions(delays_from([30], line_m), line_m)
    np.testing.assert_allclose(sorted(seats_deg(figure)), [30, 150], atol=1)


@pytest.mark.parametrize(
    ("rig", "expected_deg"),
    [
        ("--spacing 0.04", [60, 125]),
        ("--ring 0.02", [-120, -55]),
        ("--positions '0,-0.02 0,0.02,0'", [-145, 150]),
    ],
)
def test_the_command_finds_the_examples_talkers(recording, rig, expected_deg):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert command(f"plot directions --example {rig} -o seats.svg") == 0
    found = re.findall(r"Source \d: (-?\d+)°", Path("seats.svg").read_text(encoding="utf-8"))
    np.testing.assert_allclose(sorted(map(int, found)), expected_deg, atol=8)


def test_the_positions_must_suit_the_recording(recording, capsys):
    assert command("plot directions --example --positions '0,0 1,0 0,1' -o seats.png") == 1
    assert "--positions has 3 microphones, and the recording 2" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        command("plot directions --example --positions '0,0 1;0' -o seats.png")
    assert "is not like" in capsys.readouterr().err
