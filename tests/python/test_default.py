"""The default method: what it chooses, and how well it separates."""

import numpy as np
import pytest

import mbica
from conftest import everything_in, in_room, relative_error, spectra_of
from scenes import RATE, instruments, mix, room, sdr_db, voices


def score(scene, **options):
    result = mbica.separate(scene.mixture, scene.rate, n_sources=len(scene.images), **options)
    return sdr_db(scene.images, result.images)


def test_the_example_comes_apart_loudest_first(talk, clean):
    assert sdr_db(talk.images, clean.images) > 19
    assert clean.images.dtype == np.float32
    assert np.array_equal(clean.sources, clean.images[:, :, 0])
    np.testing.assert_allclose(everything_in(clean), talk.mixture, atol=1e-6)
    for quiet in (0, 1):
        images = talk.images * np.where(np.arange(2) == quiet, 0.5, 1)[:, None, None]
        found = mbica.separate(images.sum(axis=0), talk.rate).images
        assert relative_error(found[1], images[quiet]) < 0.25


def test_the_wiener_stage_adds_to_the_linear_one():
    scene = mix(voices(2, 4), room(0.35, (-40, 40), 4)[:, :2])
    assert score(scene) > score(scene, linear=True) + 0.3 > score(scene, method="fdica") + 2


@pytest.mark.parametrize(("mics", "least_db"), [(2, 10), (4, 9)])
def test_a_held_note_stays_with_its_instrument(mics, least_db):
    """With one output for each source in every bin, these score 8.7 and 7.5 dB."""
    scenes = (mix(instruments(2, 10, seed), room(0.3, (-40, 30), mics)) for seed in range(8))
    assert np.mean([score(scene) for scene in scenes]) > least_db


def test_demixing_reproduces_the_linear_sources(talk):
    mixture = talk.mixture * [1, 0.1]
    result = mbica.separate(mixture, talk.rate, linear=True)
    length = result.settings.window_length
    found = np.einsum("knm,tkm->tkn", result.demixing, spectra_of(mixture, length))
    assert relative_error(found, spectra_of(result.sources.T, length)) < 0.2


def test_the_window_follows_length_room_microphones_and_rate():
    def window_s(seconds=4, reverberation_s=0.35, mics=2, rate=16000):
        scene = mix(voices(2, seconds), room(reverberation_s, (-40, 40), 4)[:, :mics]).resampled(
            rate
        )
        return mbica.separate(scene.mixture, rate).settings.window_length / rate

    usual = window_s()
    assert window_s(seconds=1.5) < usual < window_s(seconds=12)
    assert window_s(reverberation_s=0.12) < usual
    assert window_s(mics=4) < usual
    assert window_s(rate=48000) == pytest.approx(usual, rel=0.2)


@pytest.mark.parametrize("hop", [64, 6000])
def test_the_window_gives_way_to_an_explicit_hop(talk, hop):
    result = mbica.separate(talk.mixture, talk.rate, hop_length=hop)
    assert result.settings.hop_length == hop
    assert sdr_db(talk.images, result.images) > 10


def test_explicit_options_win(talk):
    result = mbica.separate(
        talk.mixture, talk.rate, window_length=4001, hop_length=777, lateral_bins=2
    )
    used = result.settings
    assert (used.window_length, used.hop_length, used.lateral_bins) == (4001, 777, 2)
    assert sdr_db(talk.images, result.images) > 15


@pytest.mark.parametrize(
    ("sources", "mics", "least_db"), [(3, 3, 12), (4, 4, 10), (2, 4, 18), (2, 32, 18)]
)
def test_more_sources_and_spare_microphones(sources, mics, least_db):
    scene = in_room(sources, mics)
    result = mbica.separate(scene.mixture, scene.rate, n_sources=sources)
    assert sdr_db(scene.images, result.images) > least_db
    np.testing.assert_allclose(everything_in(result), scene.mixture, atol=1e-5)


def test_eight_talkers_under_a_random_matrix():
    assert score(mix(voices(8, 10), np.random.default_rng(0).normal(size=(8, 8, 1)))) > 12


@pytest.mark.parametrize("rate", [44100, 48000])
def test_high_rates_with_only_noise_above(talk, rate):
    scene = talk.resampled(rate)
    noise = np.random.default_rng(0).normal(0, scene.mixture.std() / 300, scene.mixture.shape)
    assert sdr_db(scene.images, mbica.separate(scene.mixture + noise, rate).images) > 20


def test_one_talker_14_db_quieter_still_comes_apart():
    scores = []
    for seed in range(12):
        scene = mix(voices(2, 8, seed), room(0.3, (-40, 30)))
        images = scene.images * np.roll([1, 0.2], seed)[:, None, None]
        scores.append(sdr_db(images, mbica.separate(images.sum(axis=0), scene.rate).images))
    assert np.mean(scores) > 14


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_click_among_two_at_once_gets_no_output(seed):
    mixture = mix(voices(2, 6, seed), room(0.25, (-40, 30), 4), snr_db=35).mixture
    click = (
        np.random.default_rng(seed).normal(size=(400, 4)) * np.exp(-np.arange(400) / 60)[:, None]
    )
    mixture[3 * RATE : 3 * RATE + 400] += 3 * mixture.std() * click
    assert len(mbica.separate(mixture, RATE).sources) == 2
