"""What is really in the room: the count, the noise, the turns and each source's microphone."""

import numpy as np
import pytest

import mbica
from conftest import encode, everything_in, in_room, read_all, relative_error
from mbica import _core
from scenes import RATE, hosts, mix, room, sdr_db, take_turns, voices
from scenes import conversation as conversation_of


@pytest.fixture(scope="module")
def conversation():
    speech, turns = take_turns(voices(3, 30), 3)
    return mix(speech, room(0.25, (-55, 0, 50), 2, 0.12), snr_db=25), turns


@pytest.mark.parametrize(("talkers", "mics"), [(1, 2), (1, 4), (2, 3), (2, 8), (3, 4)])
def test_talkers_are_counted_and_the_true_count_changes_nothing(talkers, mics):
    scene = in_room(talkers, mics, seconds=8)
    counted, told = (mbica.separate(scene.mixture, RATE, n_sources=n) for n in (None, talkers))
    assert len(counted.sources) == counted.settings.n_sources == talkers
    assert sdr_db(scene.images, told.images) >= sdr_db(scene.images, counted.images) - 0.01 > 12


@pytest.mark.parametrize("snr_db", [5, 15, 30])
def test_a_lone_talker_comes_out_better_than_they_went_in(snr_db):
    scene = mix(take_turns(voices(1, 12), 3)[0], room(0.25, (20,), 3), snr_db)
    assert sdr_db(scene.images, mbica.separate(scene.mixture, RATE).images) > snr_db


def test_a_lone_talker_loses_no_band_to_the_noise():
    scenes = [mix(voices(1, 8, seed), room(0.45, (-40,), 4, 0.1), 5) for seed in range(6)]
    found = [mbica.separate(scene.mixture, RATE, n_sources=1).images for scene in scenes]
    assert min(map(sdr_db, (scene.images for scene in scenes), found)) > 9.5


def test_one_sentence_still_counts():
    speech = voices(2, 12)
    speech[1, : 5 * RATE] = speech[1, 8 * RATE :] = 0
    scene = mix(speech, room(0.25, (-40, 30), 3), snr_db=30)
    assert len(mbica.separate(scene.mixture, RATE).sources) == 2


def test_denoise_only_moves_the_noise_and_sounds_no_worse():
    scene = mix(voices(2, 8), room(0.25, (-40, 30), 4), snr_db=10)
    quiet, noisy = (mbica.separate(scene.mixture, RATE, denoise=d) for d in (True, False))
    assert len(quiet.sources) == 2
    np.testing.assert_allclose(everything_in(quiet), scene.mixture, atol=1e-6)
    np.testing.assert_allclose(noisy.images, quiet.images + quiet.residual / 2, atol=1e-6)
    assert sdr_db(scene.images, quiet.images) > sdr_db(scene.images, noisy.images) + 0.5
    order = mbica.metrics.bss_eval_images(scene.images, quiet.images).permutation
    with_it, without = (
        mbica.metrics.pesq(scene.images, r.images[order], RATE) for r in (quiet, noisy)
    )
    assert (with_it > without).all()


def test_three_talkers_on_two_microphones_are_silent_outside_their_turns(conversation):
    scene, turns = conversation
    result = mbica.separate(scene.mixture, RATE)
    assert len(result.sources) == 3 and sdr_db(scene.images, result.images) > 15
    np.testing.assert_allclose(everything_in(result), scene.mixture, atol=1e-6)
    assert result.turns == sorted(result.turns, key=lambda turn: turn.start_s)
    outputs = np.argmax(scene.images[..., 0] @ result.sources.T, axis=1)
    for talker, start_s, end_s in turns:
        middle_s = (start_s + end_s) / 2
        assert {n for n, a, b in result.turns if a - 0.3 < middle_s < b + 0.3} == {outputs[talker]}
        powers = result.sources[:, int((start_s + 0.6) * RATE) : int((end_s - 0.4) * RATE)].var(
            axis=1
        )
        assert np.delete(powers, outputs[talker]).max() < 0.01 * powers[outputs[talker]]


def test_five_neighbours_around_a_phone_are_not_taken_for_one_who_sways():
    scene = conversation_of(5, 2, 60, 0, None, snr_db=25)
    result = mbica.separate(scene.mixture, RATE)
    assert len(result.sources) == 5 and sdr_db(scene.images, result.images) > 15


def test_a_short_conversation_is_silent_outside_its_turns_too():
    speech, turns = take_turns(voices(2, 12), 3)
    sources = mbica.separate(mix(speech, room(0.35, (-40, 30)), snr_db=25).mixture, RATE).sources
    solos = [sources[:, int((a + 0.7) * RATE) : int((b - 0.4) * RATE)] for _, a, b in turns[:-1]]
    quiet, loud = np.sort([solo.var(axis=1) for solo in solos]).sum(axis=0)
    assert 10 * np.log10(quiet / loud) < -33


def test_a_radio_behind_a_conversation_is_a_source():
    speech = voices(3, 24)
    speech[:2] = take_turns(speech[:2], 3)[0]
    scene = mix(speech, room(0.2, (-55, 0, 50), 4, 0.08), snr_db=35)
    result = mbica.separate(scene.mixture - 0.75 * scene.images[2], RATE)
    assert len(result.sources) == 3 and sdr_db(scene.images[:2], result.images) > 18
    assert relative_error(result.images[2], 0.25 * scene.images[2]) < 0.4


def test_a_conversation_is_the_same_on_any_threads_and_kernels(conversation, monkeypatch):
    mixture = conversation[0].mixture
    monkeypatch.setenv("MBICA_KERNELS", "baseline")
    expected = mbica.separate(mixture, RATE, threads=1).images
    assert np.array_equal(mbica.separate(mixture, RATE, threads=3).images, expected)
    for kernels in filter(_core.has_kernels, ("avx2", "avx512")):
        monkeypatch.setenv("MBICA_KERNELS", kernels)
        assert 0 < relative_error(mbica.separate(mixture, RATE).images, expected) < 0.01


def test_three_at_once_on_two_microphones():
    scene = mix(voices(3, 10), room(0.15, (-55, 0, 50), 2, 0.08))
    assert sdr_db(scene.images, mbica.separate(scene.mixture, RATE, n_sources=3).images) > 7


@pytest.mark.parametrize("talkers", [2, 3])
@pytest.mark.parametrize(
    ("degrees", "spacing_m", "seconds", "seed"),
    [((-55, 0, 50), 0.08, 6, 0), ((-30, 10, 60), 0.15, 10, 2), ((-45, 0, 45), 0.2, 6, 0)],
)
def test_a_third_at_once_is_counted(degrees, spacing_m, seconds, seed, talkers):
    scene = mix(voices(talkers, seconds, seed), room(0.3, degrees[:talkers], 2, spacing_m), 30)
    assert len(mbica.separate(scene.mixture, RATE).sources) == talkers


@pytest.mark.parametrize("options", [{}, {"dereverb": True}])
@pytest.mark.parametrize("rate", [8000, 48000])
def test_a_third_who_is_counted_is_separated_as_if_given(rate, options):
    scene = mix(voices(3, 8, 1), room(0.25, (-50, 5, 45), 2, 0.12), 30).resampled(rate)
    counted, told = (mbica.separate(scene.mixture, rate, n_sources=n, **options) for n in (None, 3))
    assert relative_error(counted.sources, told.sources) < 1e-5


def test_shadows_follow_a_third_who_is_counted_late():
    scene = mix(voices(3, 8, 1), room(0.25, (-50, 5, 45), 2, 0.12), 30)
    parts = [*scene.images, scene.mixture - scene.images.sum(axis=0)]
    result = mbica.separate(scene.mixture, RATE, shadows=parts)
    assert len(result.sources) == 3
    assert relative_error(result.shadows.sum(axis=0), result.sources) < 1e-4


@pytest.mark.parametrize("talkers", [2, 3])
@pytest.mark.parametrize(("seconds", "at_s", "lull_s"), [(10, 0, 40), (10, 5, 20), (80, 0, 10)])
def test_a_lull_costs_a_crowd_little(talkers, seconds, at_s, lull_s):
    speech, responses = voices(talkers, seconds, 2), room(0.25, (-50, 45, 5)[:talkers], 2, 0.12)
    plain = mix(speech, responses, 30)
    speech = np.insert(speech, np.full(lull_s * RATE, at_s * RATE), 0, axis=1)
    broken = mix(speech, responses, 30 - 10 * np.log10(1 + lull_s / seconds))  # the same noise
    expected, found = (mbica.separate(scene.mixture, RATE).images for scene in (plain, broken))
    assert len(found) == talkers
    assert sdr_db(broken.images, found) > sdr_db(plain.images, expected) - 3


def test_dereverb_keeps_the_early_sound():
    responses, speech = room(0.6, (20,), 4, 0.1), voices(1, 12)
    early = responses * (np.arange(responses.shape[2]) < np.abs(responses[0, 0]).argmax() + 800)
    scene, truth = mix(speech, responses), mix(speech, early).images
    truth *= np.vdot(truth, scene.images) / np.vdot(truth, truth)
    dry, wet = (mbica.separate(scene.mixture, RATE, dereverb=d) for d in (True, False))
    assert sdr_db(truth, dry.images) > sdr_db(truth, wet.images) + 3
    np.testing.assert_allclose(everything_in(dry), scene.mixture, atol=1e-6)


@pytest.mark.parametrize("gains", [(1, 1, 1), (0.1, 1, 10)])
def test_hosts_come_in_order_at_their_own_microphones(gains):
    scene = mix(take_turns(voices(3, 24), 3)[0], hosts(3), snr_db=35)
    result = mbica.separate(scene.mixture * gains, RATE)
    assert result.microphones == (0, 1, 2)
    for n, gain in enumerate(gains):
        assert relative_error(result.sources[n], gain * scene.images[n, :, n]) < 0.07


def test_a_call_whose_first_channel_leaks_late_into_the_second():
    near, far = 0.05 * voices(2, 10)
    result = mbica.separate(np.stack([near, far + 0.3 * np.roll(near, 960)], axis=1), RATE)
    assert result.microphones == (0, 1)
    assert relative_error(result.sources, np.stack([near, far])) < 0.15


def test_a_loud_noise_channel_is_left_out_and_channels_choose_by_hand(talk, clean):
    noise = np.random.default_rng(0).normal(size=len(talk.mixture))
    mixture = np.insert(talk.mixture, 0, noise, axis=1)
    with pytest.warns(mbica.ChannelWarning, match="channel 1 "):
        judged = mbica.separate(mixture, talk.rate)
    for result in (judged, mbica.separate(mixture, talk.rate, channels=[1, 2])):
        assert result.microphones == (1, 1) and result.settings.channels == (1, 2)
        assert relative_error(result.sources, clean.sources) < 0.05


def test_mono_through_a_lossy_codec_is_one_source(talk, tmp_path):
    path = encode(tmp_path / "mono.m4a", [talk.mixture[:, [0, 0]] * [1, 0.9]], talk.rate, "aac")
    with pytest.warns(mbica.ChannelWarning, match="nearly the same"):
        [source] = read_all(mbica.separate_file(path, tmp_path))
    assert relative_error(source[: len(talk.mixture)], talk.mixture[:, 0]) < 0.2


def test_a_codec_that_switches_its_balance_makes_no_second_talker(conversation):
    mono = conversation[0].mixture[:, 0]
    balance = np.where(np.arange(len(mono)) // 8192 % 3, 1, 0.9)
    with pytest.warns(mbica.ChannelWarning, match="nearly the same"):
        [source] = mbica.separate(np.c_[mono, balance * mono], RATE).sources
    assert relative_error(source, mono) < 0.2


def test_microphones_that_all_but_touch_are_not_mono():
    scene = mix(take_turns(voices(2, 20), 3)[0], room(0.15, (-5, 15), 2, 0.005), snr_db=45)
    assert len(mbica.separate(scene.mixture, RATE).sources) == 2
