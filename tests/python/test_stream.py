import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from scipy.ndimage import maximum_filter1d
from scipy.signal import lfilter

import mbica
from conftest import ROOT, people, relative_error
from scenes import RATE, example_voices, hosts, mix, room, sdr_db, take_turns, voices


def play(mixture, stream=None, block=160):
    stream = stream or mbica.Stream(RATE, mixture.shape[1])
    blocks = [stream.process(mixture[at : at + block]) for at in range(0, len(mixture), block)]
    return np.concatenate([*blocks, stream.flush()], axis=1)[:, stream.latency :]


def watch(mixture, stream):
    """The sources, and (sources, hundredths of a second) of who is active in them."""
    blocks, active = [], []
    for at in range(0, len(mixture), RATE // 100):
        blocks.append(stream.process(mixture[at : at + RATE // 100]))
        active.append(stream.active)
    sources = np.hstack([*blocks, stream.flush()])[:, stream.latency :]
    return sources, np.transpose(active)[:, 100 * stream.latency // RATE :]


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


SEATS_DEG, SPACING_M = (-60, 5, 55), 0.14


@pytest.fixture(scope="module")
def meeting():
    """Three who take turns at two microphones, and those turns."""
    speech, turns = take_turns(voices(3, 30), 3)
    return mix(speech, room(0.25, SEATS_DEG, 2, SPACING_M), snr_db=25), turns


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 192000])
def test_no_sample_is_dropped_or_moved(rate):
    mixture = np.random.default_rng(0).normal(size=(2 * rate + 7, 2)) + 0.5
    stream = mbica.Stream(rate, denoise=False)
    assert stream.latency == int(0.128 * rate)
    np.testing.assert_allclose(play(mixture, stream, 999).sum(axis=0), mixture[:, 0], atol=1e-4)


def test_block_length_does_not_matter(scene):
    mixture = scene.mixture[: 4 * RATE]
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
    stream = mbica.Stream(RATE, denoise=False)
    assert relative_error(play(mixture, stream).sum(axis=0), mixture[:, 0]) < 1e-3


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
    for n_sources in (0, 9):
        with pytest.raises(ValueError, match="n_sources"):
            mbica.Stream(RATE, 2, n_sources)
    assert mbica.Stream(RATE, 5).n_sources == 5
    for latency_s in (0.003, -1, np.nan):
        with pytest.raises(ValueError, match="latency_s"):
            mbica.Stream(RATE, latency_s=latency_s)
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


@pytest.mark.parametrize("latency_s", [0.004, 0.128])
@pytest.mark.parametrize("seed", range(9))
def test_whatever_came_before_the_output_stays_within_twice_the_recent_peak(scene, seed, latency_s):
    rng = np.random.default_rng(seed)
    sounds = odd_sound(rng, scene.mixture[: 8 * RATE])
    later = sounds[rng.integers(len(sounds))][: 2 * RATE]
    mixture = np.concatenate([sounds[seed], scene.mixture[: 3 * RATE], later, scene.mixture[:RATE]])
    output = mbica.Stream(RATE, latency_s=latency_s).process(mixture)
    recent = maximum_filter1d(
        np.abs(mixture).max(axis=1), RATE // 2 + 1, origin=RATE // 4, mode="constant"
    )
    assert (np.abs(output) <= 2 * recent).all()


@pytest.mark.parametrize("rate", [4000, 11025, 48000])
@pytest.mark.parametrize("latency_s", [0.004, 0.0071, 0.02, 0.09, 5, np.inf])
def test_any_latency_is_kept_and_stated_exactly(rate, latency_s):
    mixture = np.random.default_rng(0).normal(size=(2 * rate, 2))
    stream = mbica.Stream(rate, latency_s=latency_s, denoise=False)
    assert 0 < stream.latency <= latency_s * rate
    np.testing.assert_allclose(play(mixture, stream).sum(axis=0), mixture[:, 0], atol=1e-4)


@pytest.mark.parametrize(("latency_s", "least_db"), [(0.004, 11), (0.008, 12), (0.032, 14)])
def test_little_latency_still_separates(scene, latency_s, least_db):
    sources = play(scene.mixture, mbica.Stream(RATE, latency_s=latency_s))
    assert scores_db(sources, scene.images[..., 0], (8, 16))[0] > least_db


@pytest.mark.parametrize("pause_s", [10, 60])
def test_a_talker_keeps_output_and_filter_through_a_pause(pause_s):
    speech = voices(2, 15 + pause_s)
    speech[1, 10 * RATE : (10 + pause_s) * RATE] = 0
    scene = mix(speech, room(0.25, (-40, 30)), snr_db=30)
    spans = (6, 10), (10 + pause_s, 12 + pause_s), (12 + pause_s, 15 + pause_s)
    before, at_once, later = scores_db(play(scene.mixture), scene.images[..., 0], *spans)
    assert at_once > 10 and later > before - 3


def test_a_spare_output_is_quiet_until_a_newcomer_takes_it():
    speech = voices(2, 30)
    speech[1, : 15 * RATE] = speech[0, 15 * RATE : 25 * RATE] = 0
    scene = mix(speech, room(0.25, (-40, 30)), snr_db=30)
    sources = play(scene.mixture)
    quiet, loud = np.sort(sources[:, 3 * RATE : 15 * RATE].reshape(2, -1, RATE).var(axis=2), axis=0)
    assert np.median(quiet / loud) < 0.01
    assert min(scores_db(sources, scene.images[..., 0], (5, 15), (19, 25), (25, 30))) > 10


@pytest.mark.parametrize(("latency_s", "most_db"), [(0.008, -25), (0.128, -27)])
def test_an_output_is_silent_while_its_talker_is(latency_s, most_db):
    speech, turns = take_turns(voices(2, 40), 4)
    scene = mix(speech, room(0.35, (-40, 30)), snr_db=25)
    sources = play(scene.mixture, mbica.Stream(RATE, latency_s=latency_s))
    solos = [sources[:, int((a + 1) * RATE) : int((b - 0.4) * RATE)] for _, a, b in turns[4:-1]]
    quiet, loud = np.sort([solo.var(axis=1) for solo in solos]).sum(axis=0)
    assert 10 * np.log10(quiet / loud) < most_db


def test_a_talker_14_db_quieter_is_not_shut_out(scene):
    images = scene.images * [[[1]], [[0.2]]]
    sources = play(images.sum(axis=0))[:, 8 * RATE :]
    assert min(relative_error(source, images[1, 8 * RATE :, 0]) for source in sources) < 0.38


def test_a_first_microphone_that_dies_is_replaced():
    scene = mix(voices(2, 20), room(0.15, (-50, 50), 3, 0.08))
    scene.mixture[8 * RATE :, 0] = 0
    sources = play(scene.mixture, mbica.Stream(RATE, 3, 2, denoise=False))
    after = slice(9 * RATE, None)
    assert relative_error(sources.sum(axis=0)[after], scene.mixture[after, 1]) < 1e-3
    assert scores_db(sources, scene.images[..., 1], (15, 20))[0] > 12


@pytest.mark.parametrize("latency_s", [0.008, 0.128])
def test_hosts_come_out_at_their_own_microphones_without_clicks(latency_s):
    scene = mix(take_turns(voices(2, 24), 3)[0], hosts(2)).resampled(4000).resampled(RATE)
    sources = play(scene.mixture, mbica.Stream(RATE, latency_s=latency_s))
    own = np.array([scene.images[n, :, n] for n in (0, 1)])
    assert scores_db(sources, own, (12, 24))[0] > 20
    # The speech ends at 2 kHz, so a sudden change would stand out in a high-order difference.
    inner = slice(RATE, -RATE)
    assert (
        np.abs(np.diff(sources[:, inner], 4)).max()
        < 2 * np.abs(np.diff(scene.mixture[inner].T, 4)).max()
    )


def test_a_host_gets_their_own_microphone_though_the_first_is_turned_up():
    scene = mix(take_turns(voices(2, 24), 3)[0], hosts(2, bleed=0.1))
    sources = play(scene.mixture * [10, 1])
    own = scene.images[1, 12 * RATE :, 1]
    assert min(relative_error(source[12 * RATE :], own) for source in sources) < 0.2


def test_a_host_who_speaks_first_comes_from_their_own_microphone():
    scene = mix(take_turns(voices(1, 12), 3)[0], hosts(2, bleed=0.1)[[1]])
    own = scene.images[0, 6 * RATE :, 1]
    assert relative_error(play(scene.mixture)[0, 6 * RATE :], own) < 0.2


@pytest.mark.parametrize("seed", [1, 2])
def test_a_new_hosts_first_words_come_from_their_own_microphone(seed):
    speech, turns = take_turns(example_voices(3, 14, seed), 4, seed)
    scene = mix(speech, hosts(3, bleed=0.1), snr_db=45)
    sources = play(scene.mixture, mbica.Stream(RATE, 3, 4))
    first = slice(int(turns[1][1] * RATE), int((turns[1][1] + 1.5) * RATE))
    own = scene.images[1, first, 1]
    assert (sources[:, first] @ own).max() > 0.8 * own @ own


def test_two_microphones_follow_three_talkers_and_leave_the_other_outputs_silent(meeting):
    scene, turns = meeting
    stream = mbica.Stream(RATE, 2, 8)
    sources, active = watch(scene.mixture, stream)
    late = slice(12 * RATE, None)
    for source, image in zip(sources, scene.images, strict=False):  # in order of arrival
        assert relative_error(source[late], image[late, 0]) < 0.3
    assert not sources[4:].any() and sources[3].std() < 0.01 * sources[0].std()
    assert not active[3:].any()
    for talker, start_s, end_s in turns[3:-1]:
        shares = active[:3, int(100 * start_s) + 60 : int(100 * end_s) - 40].mean(axis=1)
        assert shares[talker] > 0.7 and np.delete(shares, talker).max() < 0.2

    # The second microphone is the nearer to positive angles.
    expected_s = -SPACING_M * np.sin(np.radians(SEATS_DEG)) / 343
    np.testing.assert_allclose(stream.delays_s[:3, 1], expected_s, atol=3e-5)
    assert not stream.delays_s[:3, 0].any() and np.isnan(stream.delays_s[3:]).all()


@pytest.mark.parametrize(("n_sources", "seed"), [(1, 0), (2, 0), (2, 2), (2, 6)])
def test_a_fan_is_taken_out_and_gets_no_output(n_sources, seed):
    speech = voices(2, 24)
    speech[0, : 8 * RATE] = speech[0, 18 * RATE :] = 0
    speech[1] = lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(size=24 * RATE))
    talker, fan = mix(speech, room(0.25, (-40, 30), 2, SPACING_M)).images * [[[1]], [[0.5]]]
    sources, active = watch(talker + fan, mbica.Stream(RATE, 2, n_sources))
    assert not active[1:].any() and not active[0, :790].any() and not active[0, 1900:].any()
    assert active[0, 1000:1800].mean() > 0.7
    speaking, after = slice(12 * RATE, 18 * RATE), slice(20 * RATE, None)
    before = relative_error((talker + fan)[speaking, 0], talker[speaking, 0])
    assert relative_error(sources[0, speaking], talker[speaking, 0]) < 0.6 * before
    assert np.linalg.norm(sources[:, after].std(axis=1)) < 0.2 * fan.std()

    kept = play(talker + fan, mbica.Stream(RATE, 2, n_sources, denoise=False))
    assert relative_error(kept.sum(axis=0), (talker + fan)[:, 0]) < 1e-3


@pytest.mark.parametrize("turn_s", [3, None])
def test_after_a_change_of_places_it_does_as_well_as_a_fresh_start(turn_s):
    def talk(seed, seats_deg):
        speech = voices(2, 20, seed)
        speech = take_turns(speech, turn_s)[0] if turn_s else speech
        return mix(speech, room(0.25, seats_deg, 2, SPACING_M), snr_db=30)

    before, after = talk(0, (-40, 30)), talk(1, (60, -10))
    truth, late = after.images[..., 0], (10, 20)
    moved = play(np.concatenate([before.mixture, after.mixture]))[:, 20 * RATE :]
    assert scores_db(moved, truth, late)[0] > scores_db(play(after.mixture), truth, late)[0] - 1.5


def test_somebody_in_a_seat_that_another_has_left_is_not_long_taken_for_them():
    """Memory that never fades is 11 dB behind a fresh start here."""
    before, after = (people("pair", 2, 30, 41, apart_deg=apart) for apart in (-70, None))

    def late_score_db(mixture):
        sources = play(mixture, mbica.Stream(RATE, 2, 3))[:, -18 * RATE :]
        errors = [[relative_error(s, i[-18 * RATE :, 0]) for s in sources] for i in after.images]
        return np.mean(-20 * np.log10(np.min(errors, axis=1)))

    assert late_score_db(np.r_[before.mixture, after.mixture]) > late_score_db(after.mixture) - 5


def test_talkers_keep_their_outputs_between_turns_and_a_crowd():
    speech = voices(2, 45)
    turns = take_turns(speech, 3)[0]
    turns[:, 15 * RATE : 30 * RATE] = speech[:, 15 * RATE : 30 * RATE]
    scene = mix(turns, room(0.25, (-40, 30), 2, SPACING_M), snr_db=30)
    spans = (8, 15), (16, 23), (23, 30), (30, 45)
    assert min(scores_db(play(scene.mixture), scene.images[..., 0], *spans)) > 10


def test_the_live_example_plays_a_file(meeting, tmp_path):
    scene, turns = meeting
    soundfile.write(tmp_path / "in.wav", scene.mixture, RATE)
    printed = subprocess.check_output(
        [sys.executable, ROOT / "examples/live.py", "--file", "in.wav", "--output", "out.wav"],
        cwd=tmp_path,
        text=True,
    )
    spoken_s = [sum(end - start for n, start, end in turns if n == who) for who in range(3)]
    found_s = np.array(re.findall(r"spoke (.*) s", printed), float)
    np.testing.assert_allclose(found_s, spoken_s, rtol=0.3)
    assert printed.endswith("4  nobody\n")
    sources = soundfile.read(tmp_path / "out.wav")[0].T[:, 2048 + 12 * RATE :]
    assert sdr_db(scene.images[:, 12 * RATE :, 0], sources[:3]) > 10
