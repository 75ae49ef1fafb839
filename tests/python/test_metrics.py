import mir_eval
import numpy as np
import pytest

import mbica
from conftest import in_room, peak_mb
from mbica.metrics import bss_eval_images, pesq


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("sources", "channels"), [(2, 2), (3, 1)])
def test_scores_match_mir_eval(sources, channels):
    scene = in_room(sources, sources, seconds=2)
    reference = scene.images[..., :channels]
    estimate = np.roll(mbica.separate(scene.mixture, scene.rate).images[..., :channels], 1, axis=0)
    *expected, permutation = mir_eval.separation.bss_eval_images(reference, estimate.astype(float))
    found = bss_eval_images(reference, estimate)
    np.testing.assert_allclose([found.sdr, found.isr, found.sir, found.sar], expected, atol=0.01)
    assert found.permutation.tolist() == permutation.tolist()


def test_known_errors_in_references_with_identical_channels():
    a, b = np.random.default_rng(0).normal(size=(2, 200_000, 1)).repeat(2, axis=2)
    scores = bss_eval_images([a, b], [b + 0.1 * a, 0.9 * a])
    assert scores.permutation.tolist() == [1, 0]
    np.testing.assert_allclose([*scores.sdr, scores.isr[0], scores.sir[1]], 20, atol=0.1)
    assert min(scores.sir[0], *scores.sar) > 100


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x: x * [[[1]], [[0]]], "reference 2 is silent"),
        (lambda x: x[:, 1:], "79999 samples but the estimate has 80000"),
        (lambda x: x * np.nan, "NaN"),
    ],
)
def test_bad_references_are_refused(talk, change, words):
    with pytest.raises(ValueError, match=words):
        bss_eval_images(change(talk.images), talk.images)


def test_references_that_no_estimate_fits_are_missed():
    a, b, c = np.random.default_rng(0).normal(size=(3, 200_000, 2))
    scores = bss_eval_images([a, b, c], [c + 0.1 * b, a + 0.01 * b])
    assert (scores.references.tolist(), scores.permutation.tolist()) == ([0, 2], [1, 0])
    assert (scores.missed.tolist(), scores.extra.tolist()) == ([1], [])
    np.testing.assert_allclose([scores.sdr, scores.sir], [[40, 20]] * 2, atol=0.1)


@pytest.mark.parametrize("references", [1, 2])
def test_scraps_noise_and_silence_are_extra(references):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 200_000))
    scores = bss_eval_images([a, b][:references], [0.05 * a, 0 * a, 0.9 * b, noise, a + 0.1 * b])
    assert scores.permutation.tolist() == [4, 2][:references] and not scores.missed.size
    assert scores.extra.tolist() == ([0, 1, 3] if references == 2 else [0, 1, 2, 3])
    np.testing.assert_allclose(scores.sdr, 20, atol=0.1)


def test_a_silent_estimate_that_would_be_paired_is_refused(talk):
    with pytest.raises(ValueError, match="estimate 2 is silent"):
        bss_eval_images(talk.images, talk.images[[0, 1, 1]] * [[[1]], [[0]], [[0]]])


def test_pesq_needs_pairs(talk):
    with pytest.raises(ValueError, match="1 sources but the estimate has 2; pair them first"):
        pesq(talk.images[:1], talk.images, talk.rate)


def test_pesq_ranks_truth_separation_and_mixture(talk, clean):
    separated = clean.images[bss_eval_images(talk.images[..., 0], clean.sources).permutation]
    best, found, worst = (
        pesq(talk.images, x, talk.rate) for x in (talk.images, separated, [talk.mixture] * 2)
    )
    np.testing.assert_allclose(best, 4.64, atol=0.01)
    assert (found > worst + 1).all()


@pytest.mark.parametrize("gain", [0, 1e-4])
def test_pesq_counts_what_an_estimate_has_lost(talk, gain):
    reference = np.tile(talk.images[:1, :, 0], 8)
    estimate = reference * np.repeat([1, gain], reference.shape[1] // 2)
    assert pesq(reference, estimate, talk.rate) == pytest.approx((4.64 + 1) / 2, abs=0.01)


def test_evaluating_files_takes_no_more_memory_for_longer_ones(recording, talk):
    def measure(repeats):
        a, b = (recording(f"{n}.wav", np.tile(talk.images[n], (repeats, 1))) for n in (0, 1))
        return peak_mb("evaluate", "--reference", a, b, "--estimate", b, a)

    assert measure(60) < measure(2) + 20  # the long ones' samples take 150 MB
