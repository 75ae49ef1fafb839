import numpy as np
import pytest

import mbica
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
