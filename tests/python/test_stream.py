import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d

import mbica
from conftest import relative_error
from scenes import RATE, mix, room, sdr_db, voices


def play(mixture, stream=None, block=160):
    stream = stream or mbica.Stream(RATE, mixture.shape[1])
    blocks = [stream.process(mixture[at : at + block]) for at in range(0, len(mixture), block)]
    return np.concatenate([*blocks, stream.flush()], axis=1)[:, stream.latency :]


def scores_db(sources, truth, *spans_s):
    """One pairing, chosen on the first span, serves all of them."""
    spans = [slice(int(a * RATE), int(b * RATE)) for a, b in spans_s]
    order = min(
        ([0, 1], [1, 0]), key=lambda o: relative_error(sources[o, spans[0]], truth[:, spans[0]])
    )
    return [-20 * np.log10(relative_error(sources[order, s], truth[:, s])) for s in spans]


@pytest.fixture(scope="module")
def scene():
    return mix(voices(2, 16), room(0.25, (-40, 30)))


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 192000])
def test_no_sample_is_dropped_or_moved(rate):
    mixture = np.random.default_rng(0).normal(size=(2 * rate + 7, 2)) + 0.5
    stream = mbica.Stream(rate)
    assert stream.latency == int(0.128 * rate)
    np.testing.assert_allclose(play(mixture, stream, 999).sum(axis=0), mixture[:, 0], atol=1e-4)


def test_block_length_does_not_matter(scene):
    mixture = scene.mixture[: 2 * RATE]
    expected = play(mixture, block=len(mixture))
    for block in (1, 64, 65, 8193):
        assert np.array_equal(play(mixture, block=block), expected)
    assert mbica.Stream(RATE).process(mixture[:0]).shape == (2, 0)


def test_talkers_come_apart_and_stay_on_their_outputs(scene):
    spans = [(start, start + 2) for start in range(4, 16, 2)]
    assert min(scores_db(play(scene.mixture), scene.images[..., 0], *spans)) > 12


@pytest.mark.parametrize(("sources", "mics"), [(3, 3), (4, 4), (2, 4)])
def test_more_sources_and_microphones(sources, mics):
    scene = mix(voices(sources, 10), room(0.15, tuple(np.linspace(-50, 50, sources)), mics, 0.08))
    found = play(scene.mixture, mbica.Stream(RATE, mics, sources))
    assert sdr_db(scene.images[:, 6 * RATE :, 0], found[:, 6 * RATE :]) > 8


def test_it_recovers_after_both_talkers_move(scene):
    moved = mix(voices(2, 10, seed=1), room(0.25, (-15, 60)))
    sources = play(np.concatenate([scene.mixture, moved.mixture]))
    truth = np.concatenate([scene.images, moved.images], axis=1)[..., 0]
    assert min(scores_db(sources, truth, (10, 16), (21, 26))) > 10


@pytest.mark.parametrize("upset", ["silence", "room tone", "nan", "bang"])
def test_an_upset_does_no_lasting_harm(scene, upset):
    gap = {
        "silence": np.zeros((60 * RATE, 2)),
        "room tone": np.random.default_rng(0).normal(0, 3e-4, (60 * RATE, 2)),
        "nan": np.full((160, 2), [np.nan, np.inf]),
        "bang": np.full((1, 2), [30, -10]),
    }[upset]
    at = 8 * RATE
    sources = play(np.insert(scene.mixture, [at] * len(gap), gap, axis=0))
    assert np.isfinite(sources).all()
    sources = np.delete(sources, slice(at, at + len(gap)), axis=1)
    spans, truth = ((5, 7.5), (8.6, 13)), scene.images[..., 0]
    assert (
        scores_db(sources, truth, *spans)[1] > scores_db(play(scene.mixture), truth, *spans)[1] - 2
    )


@pytest.mark.parametrize("gains", [(1e-5, 1e-5), (2**31, 2**31), (1, -0.03)])
def test_levels_do_not_matter(scene, gains):
    sources = play(scene.mixture * gains) / gains[0]
    assert scores_db(sources, scene.images[..., 0], (5, 16))[0] > 15


@pytest.mark.parametrize("mixing", [[[1, 1], [0, 0]], [[1, 0], [0, 0]], [[1e9, 1e9], [0, 0]]])
def test_copied_and_dead_channels_stay_finite(scene, mixing):
    mixture = scene.mixture[: 4 * RATE] @ mixing
    assert relative_error(play(mixture).sum(axis=0), mixture[:, 0]) < 1e-3


def test_flush_keeps_what_was_learnt_and_reset_does_not(scene):
    stream, start, truth = mbica.Stream(RATE), scene.mixture[: RATE // 2], scene.images[..., 0]
    fresh = play(start, stream)
    play(scene.mixture, stream)
    assert (
        scores_db(play(start, stream), truth, (0, 0.5))[0]
        > scores_db(fresh, truth, (0, 0.5))[0] + 5
    )
    stream.reset()
    assert np.array_equal(play(start, stream), fresh)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="n_sources"):
        mbica.Stream(RATE, 5)
    with pytest.raises(ValueError, match=r"\(samples, 2\)"):
        mbica.Stream(RATE).process(np.zeros((2, 160)))


def odd_sound(rng, speech):
    """A few seconds of something that teaches a stream the wrong filters."""
    time = np.arange(len(speech))[:, None]
    return [
        speech[:, [0, 0]],
        0.1 * np.sin(2 * np.pi * 1000 / RATE * time) * [1, 1],
        0.1 * np.sin(rng.uniform(0, 3) * time + [0, 1]),
        speech * [1, 0] + rng.normal(0, 1e-5, speech.shape),
        speech * [1e-4, 1],
        speech * 1e-6,
        speech * 1e3,
        np.sign(speech),
        speech[:, [0, 0]] + 1e-4 * speech[:, ::-1],
    ]


@pytest.mark.parametrize("seed", range(9))
def test_whatever_came_before_the_output_stays_within_twice_the_recent_peak(scene, seed):
    rng = np.random.default_rng(seed)
    sounds = odd_sound(rng, scene.mixture[: 8 * RATE])
    later = sounds[rng.integers(len(sounds))][: 2 * RATE]
    mixture = np.concatenate([sounds[seed], scene.mixture[: 3 * RATE], later, scene.mixture[:RATE]])
    output = mbica.Stream(RATE).process(mixture)
    recent = maximum_filter1d(
        np.abs(mixture).max(axis=1), RATE // 2 + 1, origin=RATE // 4, mode="constant"
    )
    assert (np.abs(output) <= 2 * recent).all()
