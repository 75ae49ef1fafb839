"""Awkward recordings score like clean ones, and the rest are refused with their cause."""

import warnings

import numpy as np
import pytest

import mbica
from conftest import everything_in, relative_error
from mbica._arrays.notes import Refusal
from scenes import sdr_db


@pytest.mark.parametrize("gains", [(1e-20, 1e-20), (1e20, 1e20), (1, -1), (1, 0.03), (0.03, 1)])
def test_levels_and_polarity_do_not_matter(talk, clean, gains):
    images = mbica.separate(talk.mixture * np.array(gains), talk.rate).images / np.array(gains)
    assert relative_error(images, clean.images) < 0.01


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: (x * 2**15).astype(np.int16),
        lambda x: (x * 2**31).astype(">i4"),
        lambda x: (x * 2**15 + 2**15).astype(np.uint16),
        lambda x: x.astype(np.longdouble),
        lambda x: np.asfortranarray(x, float),
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.repeat(x, 3, axis=1)[:, ::3],
        lambda x: np.frombuffer(b"?" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
        lambda x: x.tolist(),
    ],
)
def test_types_and_layouts_do_not_matter(talk, clean, convert):
    assert np.array_equal(mbica.separate(convert(talk.mixture), talk.rate).images, clean.images)


@pytest.mark.parametrize("method", ["auto", "submbica"])
def test_offsets_and_long_silence_do_not_matter(talk, method):
    expected = sdr_db(talk.images, mbica.separate(talk.mixture, talk.rate, method=method).images)
    gap, offset = 20 * 2048 * 8, np.array([0.4, -0.2])
    mixture = np.pad(talk.mixture, ((gap, gap), (0, 0))) + offset
    result = mbica.separate(mixture, talk.rate, method=method)
    np.testing.assert_allclose(everything_in(result), mixture, atol=1e-6)
    assert sdr_db(talk.images, result.images[:, gap:-gap] - offset / 2) > expected - 1


def test_an_empty_upper_band_does_not_matter(talk, clean):
    scene = talk.resampled(96000)
    found = sdr_db(scene.images, mbica.separate(scene.mixture, scene.rate).images)
    assert found > sdr_db(talk.images, clean.images) - 1


def test_clipping_costs_little_more_than_its_own_distortion(talk, clean):
    limit = np.quantile(np.abs(talk.mixture), 0.99)
    clipped = talk.mixture.clip(-limit, limit)
    result = mbica.separate(clipped, talk.rate)
    images = result.images
    np.testing.assert_allclose(everything_in(result), clipped, atol=1e-6)
    unavoidable = sdr_db(talk.images, clean.images + (clipped - talk.mixture) / 2)
    assert sdr_db(talk.images, images) > unavoidable - 3
    unnoticed = clipped + np.random.default_rng(0).normal(0, 1e-6, clipped.shape)  # no flat tops
    assert (
        sdr_db(talk.images, images)
        > sdr_db(talk.images, mbica.separate(unnoticed, talk.rate).images) + 1
    )


def test_a_bang_does_not_spoil_the_rest(talk, clean):
    mixture, after = talk.mixture.copy(), slice(16000, None)
    mixture[8000:8400] += np.random.default_rng(0).normal(size=(400, 2))
    images = mbica.separate(mixture, talk.rate).images
    assert sdr_db(talk.images[:, after], images[:, after]) > sdr_db(talk.images, clean.images) - 3


@pytest.mark.parametrize(
    ("kind", "words"), [("zeros", "dead"), ("hiss", "dead"), ("copy", "duplicates")]
)
def test_a_bad_channel_is_left_out_and_reported(talk, clean, kind, words):
    hiss = np.random.default_rng(0).normal(0, 1e-3, len(talk.mixture))
    bad = {"zeros": 0 * hiss, "hiss": hiss, "copy": -0.5 * talk.mixture[:, 0]}[kind]
    place = int(kind == "copy")
    mixture = np.insert(talk.mixture, place, bad, axis=1)
    with pytest.warns(mbica.ChannelWarning, match=f"channel {place + 1} .*{words}"):
        result = mbica.separate(mixture, talk.rate)
    assert result.settings.channels == (1 - place, 2)
    assert relative_error(result.sources, clean.sources) < (0.05 if kind == "hiss" else 1e-3)
    np.testing.assert_allclose(everything_in(result), mixture, atol=1e-6)
    if kind == "copy":
        np.testing.assert_allclose(result.images[..., 1], -0.5 * result.sources, atol=1e-5)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: x[:, 0], "1 channel"),
        (lambda x: x.T, "transposed"),
        (lambda x: x[None], r"\(samples, channels\)"),
        (lambda x: x[:0], "too short"),
        (lambda x: x[20000:20800], "too short"),
        (lambda x: 0 * x + 0.5, "silent"),
        (lambda x: x[:, [0, 0]], "mono"),
        (lambda x: x * [1, 0], "channel 2 is dead"),
        (lambda x: np.where(x == x.max(), np.nan, x), "NaN"),
        (lambda x: np.where(x == x.max(), np.inf, x), "infinite"),
        (lambda x: x.astype(float) * 1e300, "enormous"),
        (lambda x: x + 0j, "real numbers"),
        (lambda x: np.broadcast_to(x[0, 0], (10**10, 33)), "limit is 32"),
    ],
)
def test_bad_mixtures_are_refused(talk, change, words):
    with pytest.raises(ValueError, match=words):
        mbica.separate(change(talk.mixture), talk.rate)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"method": "ica"}, "method must be"),
        ({"backend": "gpu"}, "backend must be"),
        ({"backend": "numpy"}, "only the paper's"),
        ({"n_sources": 3, "method": "mbica"}, "only 2 usable"),
        ({"n_sources": 3, "linear": True}, "a microphone for each source"),
        ({"channels": [0, 2]}, "channels"),
        ({"n_sources": 9}, "from 1 to 8"),
        ({"n_sources": 2.5}, "whole number"),
        ({"window_length": 8}, "window_length"),
        ({"window_length": 10**30}, "window_length"),
        ({"window_length": 100_000}, "shorter window_length"),
        ({"window_length": 512, "hop_length": 513}, "hop_length"),
        ({"hop_length": 0}, "hop_length"),
        ({"lateral_bins": 17}, "lateral_bins"),
        ({"method": "fdica", "lateral_bins": 1}, "fdica has no"),
        ({"method": "submbica", "subsample": 0}, "subsample"),
        ({"threads": 0}, "threads"),
        ({"sample_rate": 0}, "sample_rate"),
        ({"sample_rate": float("nan")}, "sample_rate"),
        ({"sample_rate": 10**6}, "sample_rate"),
    ],
)
def test_bad_options_are_refused(talk, options, words):
    with pytest.raises(ValueError, match=words):
        mbica.separate(talk.mixture, **{"sample_rate": talk.rate} | options)


def random_request(rng):
    def sometimes(*values):
        return rng.choice(values).item() if rng.random() < 0.3 else None

    samples, channels = int(10 ** rng.uniform(2.5, 4.3)), rng.choice([2, 2, 2, 3, 4, 6, 9])
    signals = [
        rng.normal(size=(samples, channels)) ** 3,
        np.sin(np.outer(np.arange(samples), rng.uniform(0, 3, channels))),
        np.sign(np.sin(np.outer(np.arange(samples), rng.uniform(0, 0.2, channels)))),
        (rng.random((samples, channels)) < 0.003) * 1.0,
        rng.normal(size=(samples, channels)).cumsum(axis=0),
        np.sin(np.arange(samples)[:, None] * np.pi / 4 + rng.normal(size=channels)),
    ]
    mixture = signals[rng.integers(len(signals))] @ (
        np.eye(channels) + rng.integers(2) * rng.normal(size=(channels, channels))
    )
    mixture[: rng.integers(samples) * rng.integers(2)] = 0
    mixture = (mixture + (sometimes(1, 1e3) or 0)) * (sometimes(1e-35, 1e-25, 1e-9, 1e9, 1e25) or 1)
    method = str(rng.choice(["auto", "auto", "auto", "fdica", "mbica", "submbica"]))
    return (
        mixture,
        rng.choice([4000, 8000, 11025, 48000]),
        {
            "method": method,
            "n_sources": sometimes(1, 2, 3, 5),
            "window_length": sometimes(16, 17, 100, 509, 2048),
            "hop_length": sometimes(4, 16, 100, 509),
            "lateral_bins": sometimes(0, 1, 16),
            "subsample": sometimes(1, 1, 3, 2**31 - 1),
            "denoise": rng.random() < 0.8,
            "dereverb": method == "auto" and rng.random() < 0.1,
            "linear": rng.random() < 0.2,
            "backend": "numpy" if method != "auto" and rng.random() < 0.1 else "cpp",
        },
    )


@pytest.mark.parametrize("seed", range(4))
def test_any_request_gives_a_finite_result_or_a_value_error(seed):
    rng, separated = np.random.default_rng(seed), 0
    warnings.simplefilter("ignore", mbica.ChannelWarning)
    for _ in range(100):
        mixture, rate, options = random_request(rng)
        try:
            result = mbica.separate(mixture, rate, **options)
        except ValueError as error:
            assert isinstance(error, Refusal) or "numpy" in str(error)
            continue
        separated += 1
        assert np.isfinite(result.images).all() and np.isfinite(result.demixing).all()
        peak = np.abs(mixture).max()
        assert np.abs(result.images).max() <= 2 * peak
        np.testing.assert_allclose(everything_in(result), mixture, atol=1e-4 * peak)
    assert separated > 15


@pytest.mark.parametrize("method", ["auto", "submbica"])
def test_a_hop_as_long_as_the_window_still_separates(talk, method):
    options = {"method": method, "window_length": 4096, "hop_length": 4096}
    images = mbica.separate(talk.mixture, talk.rate, **options).images
    assert np.abs(images).max() < np.abs(talk.mixture).max()
    assert sdr_db(talk.images, images) > 6


def test_sources_that_cancel_in_the_mixture_stay_within_twice_its_peak():
    # Nearly parallel mixing: the true images are a hundred times as loud as their sum at the end.
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 200_000)) * rng.exponential(size=(2, 100)).repeat(2000, axis=1)
    a[-70_000:] = 3 * rng.normal(size=70_000)
    b[-70_000:] = -a[-70_000:]
    mixture = np.outer(a, [1, 1]) + np.outer(b, [1, 1.01])
    images = mbica.separate(mixture, 16000, method="fdica").images
    assert np.abs(images[:, -20_000:]).max() <= 2 * np.abs(mixture[-60_000:]).max()
    np.testing.assert_allclose(images.sum(axis=0), mixture, atol=1e-3)
