"""The paper's three methods, and the C++ core against the NumPy reference."""

import numpy as np
import pytest

import mbica
from conftest import in_room, relative_error, spectra_of
from mbica import _core
from mbica._arrays import reference
from mbica._arrays.inputs import workers_for
from mbica._arrays.selection import select_bins
from scenes import sdr_db


@pytest.mark.parametrize(("lateral", "subsample"), [(0, 1), (1, 1), (2, 1), (1, 2), (3, 4)])
def test_equations_4_and_5_column_by_column(lateral, subsample):
    bins, frames = 6, 9
    x = np.arange(bins)[:, None, None] + 1j * np.arange(frames)
    data = reference.gather(x, select_bins(lateral, subsample))
    for k in range(bins):
        sides = [min(max(k + d, 0), bins - 1) for d in range(-lateral, lateral + 1) if d]
        expected = [k + 1j * t for t in range(frames)]
        expected += [side + 1j * t for side in sides for t in range(0, frames, subsample)]
        assert data[k, 0].tolist() == expected


def reference_stages(x, sources, blocks):
    data = reference.gather(x, blocks)
    whitener, colouring = reference.whiten(data, sources)
    z, chain = whitener @ data, _core.chain_length(len(x))
    identity = np.tile(np.eye(sources, dtype=complex), (len(x), 1, 1))
    w = reference.separate_bins(z, whitener, colouring, chain)
    ratios = reference.power_ratios(w @ whitener @ x, colouring @ np.linalg.inv(w))
    coarse = reference.align(ratios, reference.centroids)
    everywhere, chain_starts = slice(None), slice(None, None, chain)
    return {
        "whitening": (whitener, everywhere),
        "fastica": (reference.fastica(z, identity) @ whitener, chain_starts),
        "natural_gradient": (w @ whitener, everywhere),
        "coarse_clustering": ((w @ whitener)[np.arange(len(x))[:, None], coarse], everywhere),
        "local_correction": (reference.estimate(x, sources, blocks, chain)[0], everywhere),
    }


@pytest.mark.parametrize(("sources", "lateral"), [(2, 0), (2, 1), (3, 1), (5, 0)])
def test_cpp_follows_numpy_step_by_step(sources, lateral):
    # Independent sources under a matrix that drifts with frequency: each bin has one clear answer.
    rng, bins, frames = np.random.default_rng(1), 129, 400

    def noise(*shape):
        return rng.normal(size=shape) + 1j * rng.normal(size=shape)

    drift = np.exp(
        2j * np.linspace(0, 1, bins)[:, None, None] * rng.normal(size=(sources, sources))
    )
    mixing = noise(sources, sources) * drift / 4 + np.eye(sources)
    x = mixing @ (noise(bins, sources, frames) * rng.exponential(size=(sources, frames)) ** 1.5)
    blocks = select_bins(lateral, 2)
    for stage, (expected, where) in reference_stages(x, sources, blocks).items():
        spectra = x.transpose(2, 0, 1).astype(np.complex64)
        found = _core.paper_ica(
            spectra, None, blocks, workers_for(0), getattr(_core.PaperPhase, stage)
        )
        rows, expected = found.demixing.transpose(2, 0, 1)[where], expected[where]
        # FastICA flips each row's sign in every round, so one round more or less shows there alone.
        signs = np.sign(np.sum(rows * expected.conj(), axis=2, keepdims=True).real)
        errors = np.array(
            [relative_error(*pair) for pair in zip(signs * rows, expected, strict=True)]
        )
        assert errors.max() < 0.01, stage


@pytest.mark.parametrize("method", ["fdica", "mbica", "submbica"])
def test_both_backends_separate_the_example_alike(talk, method):
    cpp, numpy = (
        mbica.separate(talk.mixture, talk.rate, method=method, backend=b) for b in ("cpp", "numpy")
    )
    assert sdr_db(talk.images, cpp.images) > 8
    assert sdr_db(talk.images, cpp.images) == pytest.approx(
        sdr_db(talk.images, numpy.images), abs=0.1
    )
    np.testing.assert_allclose(cpp.images.sum(axis=0), talk.mixture, atol=1e-6)


def test_both_backends_reduce_spare_microphones_alike():
    scene = in_room(2, 4, seconds=3)
    options = {"method": "fdica", "n_sources": 2}
    cpp, numpy = (
        mbica.separate(scene.mixture, scene.rate, backend=b, **options) for b in ("cpp", "numpy")
    )
    assert sdr_db(scene.images, cpp.images) > 10
    assert sdr_db(scene.images, cpp.images) == pytest.approx(
        sdr_db(scene.images, numpy.images), abs=0.3
    )


def test_no_lateral_bins_is_fdica_and_no_subsampling_is_mbica(talk):
    def images(method, **options):
        return mbica.separate(talk.mixture, talk.rate, method=method, **options).images

    assert np.array_equal(images("submbica", lateral_bins=0), images("fdica"))
    assert np.array_equal(images("submbica", subsample=1), images("mbica"))
    assert not np.array_equal(images("submbica"), images("mbica"))


@pytest.mark.parametrize(("rate", "window"), [(8000, 1024), (16000, 2048), (44100, 5760)])
def test_the_papers_settings(talk, rate, window):
    used = mbica.separate(talk.mixture, rate, method="submbica").settings
    assert (used.window, used.window_length, used.hop_length) == ("hamming", window, window // 4)
    assert (used.lateral_bins, used.subsample, used.wiener_length) == (1, 2, 0)


def test_fdica_on_the_callers_spectra(talk):
    x, truth = spectra_of(talk.mixture, 2048), spectra_of(talk.images, 2048)[..., 0]
    y = mbica.bss.fdica(x, lateral_bins=1, subsample=2)
    errors = [relative_error(np.moveaxis(y, 2, 0)[order], truth) for order in ([0, 1], [1, 0])]
    assert min(errors) < 0.4
    np.testing.assert_allclose(y.sum(axis=2), x[..., 0], atol=0.02)
