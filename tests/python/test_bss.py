"""The drop-in against pyroomacoustics."""

import inspect

import numpy as np
import pyroomacoustics as pra
import pytest
from nara_wpe.wpe import wpe

from conftest import in_room, relative_error, spectra_of
from mbica import bss
from scenes import sdr_db


@pytest.fixture(scope="module")
def x():
    return spectra_of(in_room(2, 4, seconds=3).mixture, 512)


@pytest.mark.parametrize("name", ["auxiva", "ilrma", "projection_back"])
def test_signatures_match(name):
    def positional(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind != p.KEYWORD_ONLY]

    assert positional(bss) == positional(pra.bss)


@pytest.mark.parametrize("model", ["laplace", "gauss"])
@pytest.mark.parametrize(("channels", "sources"), [(2, 2), (3, 3), (4, 2), (3, 1)])
@pytest.mark.parametrize("started", [False, True])
def test_auxiva_matches(x, model, channels, sources, started):
    options = {"n_src": sources, "model": model, "return_filters": True, "proj_back": not started}
    if started:
        shape = (x.shape[1], sources, channels)
        options["W0"] = np.eye(sources, channels) + 0.3j * np.random.default_rng(0).normal(
            size=shape
        )
    ours, theirs = (module.auxiva(x[..., :channels], **options) for module in (bss, pra.bss))
    for found, expected in zip(ours, theirs, strict=True):
        assert found.dtype == expected.dtype
        assert relative_error(found, expected) < 0.01


@pytest.mark.parametrize("model", ["laplace", "gauss"])
@pytest.mark.parametrize("scale", [2**15, 2**31, 1e25])
@pytest.mark.parametrize("n_iter", [0, 1, 11])
def test_auxiva_without_projection_matches_at_any_level(x, model, scale, n_iter):
    loud, seen = scale * x[:, ::8, :2].astype(complex), {bss: [], pra.bss: []}
    options = {"model": model, "n_iter": n_iter, "proj_back": False, "return_filters": True}
    ours, theirs = (
        [
            *module.auxiva(loud, callback=lambda y, kept=kept: kept.append(y.copy()), **options),
            *kept,
        ]
        for module, kept in seen.items()
    )
    for found, expected in zip(ours, theirs, strict=True):
        assert relative_error(found, expected) < 0.01


@pytest.mark.parametrize("method", [bss.auxiva, bss.ilrma, bss.fdica])
@pytest.mark.parametrize("scale", [2.0**-80, 2.0**31, 2.0**80])
def test_outputs_without_projection_have_one_level_for_any_input(x, method, scale):
    found, expected = (method(x[..., :2] * gain, proj_back=False) for gain in (scale, 1))
    assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(expected), rel=0.02)


def test_the_callback_sees_the_same_sources(x):
    ours, theirs = [], []
    bss.auxiva(x[..., :2], n_iter=21, callback=ours.append)
    pra.bss.auxiva(x[..., :2], n_iter=21, callback=theirs.append)
    assert len(ours) == 3
    assert relative_error(np.array(ours), np.array(theirs)) < 0.01


def test_init_eig_starts_from_the_principal_directions(x):
    y = bss.auxiva(x, n_src=2, n_iter=0, init_eig=True, proj_back=False)
    strongest = np.linalg.svd(x.swapaxes(0, 1), compute_uv=False)[:, 1::-1]
    np.testing.assert_allclose(np.linalg.norm(y, axis=0), strongest, rtol=1e-3)


def test_ilrma_is_repeatable_and_separates_as_well():
    def error_db(y, truth):
        return 20 * np.log10(
            min(relative_error(y[..., order], truth) for order in ([0, 1], [1, 0]))
        )

    gains = []
    for seconds in (3, 4, 5, 6):
        scene = in_room(2, 2, seconds)
        x, truth = spectra_of(scene.mixture, 2048), spectra_of(scene.images[..., 0].T, 2048)
        np.random.seed(seconds)  # noqa: NPY002 (pyroomacoustics draws from the global generator)
        gains.append(error_db(pra.bss.ilrma(x), truth) - error_db(bss.ilrma(x), truth))
    assert np.mean(gains) > -1
    assert np.array_equal(bss.ilrma(x), bss.ilrma(x))


@pytest.mark.parametrize("method", [bss.auxiva, bss.ilrma, bss.fdica])
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_filters_reproduce_the_output_in_the_inputs_type(x, method, dtype):
    y, w = method(x.astype(dtype), 2, proj_back=False, return_filters=True)
    assert y.dtype == w.dtype == dtype
    assert relative_error(np.einsum("knm,tkm->tkn", w, x), y) < 1e-4


@pytest.mark.parametrize(
    "method", [bss.auxiva, lambda x: bss.auxiva(x, model="gauss"), bss.ilrma, bss.fdica]
)
def test_empty_bands_silent_frames_and_copies_stay_finite(x, method):
    holed = x[..., :2].copy()
    holed[:, 200:], holed[50:90], holed[:, 30, 1] = 0, 0, holed[:, 30, 0]
    y = method(holed)
    assert not y[:, 200:].any() and not y[50:90].any()
    assert relative_error(y.sum(axis=2), holed[..., 0]) < 0.3
    assert not method(np.zeros_like(holed)).any()


@pytest.mark.parametrize(
    "clips", [{}, {"clip_up": 0.9}, {"clip_down": 1.1}, {"clip_up": 2, "clip_down": 0.9}]
)
def test_projection_back_matches(x, clips):
    y = x[..., 1:] * (np.arange(x.shape[1]) != 9)[:, None]
    expected = pra.bss.projection_back(y, x[..., 0], **clips)
    np.testing.assert_allclose(bss.projection_back(y, x[..., 0], **clips), expected)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: bss.auxiva(x[0]), "frames, bins, channels"),
        (lambda x: bss.auxiva(x[:0]), "no frames"),
        (lambda x: bss.auxiva(x, n_src=5), "n_src"),
        (lambda x: bss.auxiva(x, model="t"), "model"),
        (lambda x: bss.ilrma(x, n_components=0), "n_components"),
        (lambda x: bss.ilrma(np.where(x == x[3, 3, 3], np.nan, x)), "NaN"),
        (lambda x: bss.fdica(x, lateral_bins=-1), "lateral_bins"),
    ],
)
def test_bad_input_is_refused(x, call, words):
    with pytest.raises(ValueError, match=words):
        call(x)


@pytest.mark.parametrize("method", [bss.auxiva, bss.ilrma, bss.fdica])
@pytest.mark.parametrize(("scale", "dtype"), [(1e25, "c8"), (1e-25, "c8"), (1e150, "c16")])
def test_the_level_does_not_matter(x, method, scale, dtype):
    found = method((x[..., :2] * scale).astype(dtype)).astype(complex) / scale
    assert relative_error(found, method(x[..., :2])) < 0.02


@pytest.mark.parametrize("name", ["fastmnmf", "fastmnmf2"])
def test_fastmnmf_separates_as_well_as_pyroomacoustics(name):
    scores = []
    for scene in [in_room(2, 2, seconds) for seconds in (3, 4, 5)]:
        x, truth = spectra_of(scene.mixture), spectra_of(scene.images)[..., 0].copy().view(float)
        np.random.seed(0)  # noqa: NPY002
        found = (getattr(module, name)(x) for module in (bss, pra.bss))
        scores.append(
            [sdr_db(truth, np.moveaxis(y, 2, 0).astype(complex, "C").view(float)) for y in found]
        )
    ours, theirs = np.mean(scores, axis=0)
    assert ours > max(5, theirs - 0.5)


@pytest.mark.parametrize("options", [{"n_src": 3}, {"n_components": 5, "accelerate": False}])
def test_fastmnmf_images_add_up_at_every_microphone_and_level(talk, options):
    x, seen = 1e25 * spectra_of(talk.mixture).astype(complex), []
    images = bss.fastmnmf2(x, n_iter=11, mic_index="all", callback=seen.append, **options)
    assert relative_error(np.moveaxis(images.sum(axis=3), 0, 2), x) < 1e-4
    assert np.array_equal(bss.fastmnmf2(x, n_iter=10, mic_index=1, **options), seen[1][1])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"psd_context": 2},
        {"statistics_mode": "valid"},
        {"taps": 3, "delay": 1, "psd_context": np.inf},
    ],
)
@pytest.mark.parametrize("top_band_gain", [1, 1e-4])  # nara_wpe has one floor for all bins
def test_wpe_matches_nara_wpe(options, top_band_gain):
    y = spectra_of(in_room(1, 3, seconds=3).mixture, 512).transpose(1, 2, 0)[::4]
    y[40:] *= top_band_gain
    expected = wpe(y, **options)
    found = bss.wpe(y, **options)
    assert relative_error(found, expected) < 0.01 < relative_error(y, expected)
    assert relative_error(found[40:], expected[40:]) < 0.01


def test_wpe_matches_nara_wpe_on_the_example_with_any_threads(talk):
    y = spectra_of(talk.mixture.astype(float), 512).transpose(1, 2, 0)
    found = bss.wpe(y, threads=1)
    assert relative_error(found, wpe(y)) < 0.01
    assert np.array_equal(bss.wpe(y, threads=3), found)


@pytest.mark.parametrize("name", ["sparseauxiva", "sparir", "trinicon"])
def test_a_missing_function_names_what_to_use(name):
    with pytest.raises(AttributeError, match=f"has no {name}: use mbica"):
        getattr(bss, name)


def test_wpe_refuses_what_is_not_finite():
    with pytest.raises(ValueError, match="NaN"):
        bss.wpe(np.full((3, 2, 50), np.nan))
