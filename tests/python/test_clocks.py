"""Separate recorders: only a real drift is corrected, and every gap is mended and named."""

import re
import warnings

import numpy as np
import pytest
import soxr
from scipy.signal import oaconvolve

import mbica
from mbica._files.reading import AudioFiles
from scenes import RATE, hosts, mix, take_turns


def babble(count, seconds, seed=0):
    """Syllables of noise. Unlike the example's voices, they never repeat."""
    rng, samples = np.random.default_rng(seed), seconds * RATE
    levels = rng.random((count, 8 * seconds)) ** 4
    return rng.normal(size=(count, samples)) * np.repeat(levels, RATE // 8, axis=1)


@pytest.fixture(scope="module")
def tracks():
    return mix(take_turns(babble(3, 60), 4)[0], hosts(3), snr_db=35).mixture.T.astype(np.float32)


def without(track, *gaps):
    """gaps: (when, how long) each, in seconds."""
    lost = [np.arange(round(at_s * RATE), round((at_s + lost_s) * RATE)) for at_s, lost_s in gaps]
    return np.delete(track, np.concatenate(lost))


def synchronise(*tracks):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return mbica.synchronise(tracks, RATE), [str(warning.message) for warning in caught]


def gaps_in(note):
    return [(float(at), float(lost)) for lost, at in re.findall(r"(\S+) s at (\S+) s", note)]


def swaying(seconds, lean_s, sway_s):
    """Two hosts in a quiet room. The first leans steadily away from the other's microphone."""
    speech, times_s = take_turns(babble(2, seconds), 4)[0], np.arange(seconds * RATE) / RATE
    speech = soxr.resample(soxr.resample(speech.T, RATE, RATE // 2), RATE // 2, RATE).T
    delays_s = 0.003 + sway_s * np.sin(times_s / [[1.1], [1.7]])
    delays_s[0] += lean_s * times_s / seconds
    bleed = [np.interp(times_s - d, times_s, s) for d, s in zip(delays_s, speech, strict=True)]
    hiss = np.random.default_rng(1).normal(0, 0.003, speech.shape)
    return (speech + 0.2 * np.array(bleed[::-1]) + hiss).astype(np.float32)


@pytest.mark.parametrize(("seconds", "lean_s"), [(20, 1e-4), (60, 1.5e-4), (60, 6e-4), (300, 6e-4)])
def test_people_who_sway_and_lean_are_no_drift(seconds, lean_s):
    pair = swaying(seconds, lean_s, sway_s=3e-5)
    joined, notes = synchronise(*pair)
    assert np.array_equal(joined.mixture.T, pair) and not notes


@pytest.mark.parametrize(("seconds", "ppm"), [(60, 20), (600, 4)])
def test_a_small_drift_is_found_among_people_who_sway(seconds, ppm):
    first, second = swaying(seconds, 0, sway_s=1e-4)
    joined, notes = synchronise(first, soxr.resample(second, RATE, RATE * (1 + ppm * 1e-6)))
    assert joined.drifts_ppm[1] == pytest.approx(ppm, rel=0.1) and not notes


@pytest.mark.parametrize(
    "gaps",
    [[(25, 0.06)], [(9, 10)], [(50, 0.03)], [(14, 0.06), (27, 0.5), (40, 4)]],
    ids=str,
)
def test_what_a_recorder_lost_becomes_silence_in_its_place(tracks, gaps):
    joined, [note] = synchronise(tracks[0], without(tracks[1], *gaps))
    assert note.startswith("track 2 lacks")
    found = np.array(gaps_in(note))
    np.testing.assert_allclose(found[:, 0], np.array(gaps)[:, 0], atol=0.3)
    np.testing.assert_allclose(found[:, 1], np.array(gaps)[:, 1], atol=1e-3)
    wrong_s = np.flatnonzero(joined.mixture[:, 1] != tracks[1]) / RATE
    assert np.any(
        [(at - 0.3 < wrong_s) & (wrong_s < at + lost + 0.3) for at, lost in gaps], 0
    ).all()


@pytest.mark.parametrize("lost_s", [0.06, 10])
def test_the_others_skip_what_the_first_recorder_lost(tracks, lost_s):
    joined, [note] = synchronise(without(tracks[0], (30, lost_s)), tracks[1])
    assert note.startswith("the first track lacks")
    np.testing.assert_allclose(gaps_in(note), [(30, lost_s)], rtol=0.01)
    wrong_s = np.flatnonzero(joined.mixture[:, 1] != without(tracks[1], (30, lost_s))) / RATE
    assert (np.abs(wrong_s - 30) < 0.3).all()


def test_a_pause_in_a_late_and_drifting_file_is_mended_and_named(recording, tracks):
    late = soxr.resample(without(tracks[1], (0, 2), (30, 10)), RATE, 44100 * (1 + 120e-6))
    audio = AudioFiles([recording("a.wav", tracks[0]), recording("b.wav", late, 44100)])
    mended = audio.read()[:, 1]
    assert [note.kind for note in audio.notes] == ["retimed", "gap"]
    assert audio.notes[1].message.startswith("b.wav lacks 10.000 s at 30.")
    lags = [  # recorders leave a small delay open, but it must be one delay
        oaconvolve(mended[part], tracks[1][part][::-1]).argmax() - (4 * RATE - 1)
        for part in (slice(start_s * RATE, (start_s + 4) * RATE) for start_s in (5, 24, 42, 55))
    ]
    assert np.ptp(lags) <= 1 and abs(lags[0]) < 0.005 * RATE


def test_a_gap_in_the_track_that_links_two_others_moves_neither():
    near, far = babble(2, 60, seed=3).astype(np.float32)
    joined, notes = synchronise(near, without(near + far, (30, 5)), far)
    assert [note[:21] for note in notes] == ["track 2 lacks 5.000 s"]
    assert np.array_equal(joined.mixture[:, 2], far)


def test_an_echo_that_comes_and_goes_is_no_gap():
    host, guest = take_turns(babble(2, 60), 9)[0].astype(np.float32)
    pair = [host + 0.1 * np.roll(guest, RATE // 8), guest + 0.1 * host]
    assert not any("lacks" in note for note in synchronise(*pair)[1])


@pytest.mark.parametrize("seed", range(3))
def test_a_change_of_host_is_no_gap_though_their_paths_lie_far_apart(seed):
    first, second = babble(2, 40, seed).astype(np.float32)
    first[25 * RATE :], second[: 25 * RATE] = 0, 0
    echoes = np.random.default_rng(seed).normal(0, 0.004, (2, 2000))
    echoes[:, 30 * RATE // 1000] = 0.07
    bleed = oaconvolve([first, second], echoes, axes=1)[:, : len(first)]
    assert not any("lacks" in n for n in synchronise(first + bleed[1], (second + bleed[0])[:-9])[1])


@pytest.mark.parametrize(("gap_s", "lost_s"), [(31, 0.3), (40, 9.5)])
def test_a_gap_in_a_long_pause_is_placed_by_the_room_tone(gap_s, lost_s):
    speech = take_turns(babble(2, 70), 4)[0]
    speech[:, 20 * RATE : 50 * RATE] = 0
    rng = np.random.default_rng(0)
    fan = oaconvolve(rng.normal(size=(1, 70 * RATE)), rng.normal(0, 2e-5, (2, 800)), axes=1)
    first, second = mix(speech, hosts(2), snr_db=45).mixture.T + fan[:, : 70 * RATE]
    for pair in (
        (first, without(second, (gap_s, lost_s))),
        (without(first, (gap_s, lost_s)), second),
    ):
        [note] = synchronise(*pair)[1]
        [(found_at_s, found_s)] = gaps_in(note)
        assert abs(found_at_s - gap_s) < 0.5 and abs(found_s - lost_s) < 1e-3


def under_a_fan(speech, seed):
    """Two tracks, each of which hears the other's host through a late echo alone."""
    rng, samples = np.random.default_rng(seed), speech.shape[1]
    echoes = rng.normal(0, 0.004, (2, 2000))
    echoes[:, 30 * RATE // 1000] = 0.07
    bleed = oaconvolve(speech, echoes, axes=1)[::-1, :samples]
    fan = oaconvolve(rng.normal(size=(1, samples)), rng.normal(0, 5e-5, (2, 800)), axes=1)
    return speech + bleed + fan[:, :samples] + rng.normal(0, 3e-3, speech.shape)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("at_s", "lost_s"), [(30, 0.3), (30, 0.06), (12, 0.4)])
def test_the_room_tone_measures_a_gap_that_no_talker_spans(at_s, lost_s, seed):
    speech = babble(2, 60, seed) * (np.arange(60 * RATE) % (3 * RATE) < 2 * RATE)
    speech[:, : 15 * RATE] = speech[1, 30 * RATE :] = speech[0, : 30 * RATE] = 0
    first, second = under_a_fan(speech, seed)
    [note] = synchronise(first, without(second, (at_s, lost_s)))[1]
    [(found_at_s, found_s)] = gaps_in(note)
    assert abs(found_at_s - at_s) < 1 and abs(found_s - lost_s) < 1e-3


def test_a_gap_that_another_path_hides_does_not_move_the_start():
    speech = take_turns(babble(2, 60), 4)[0] * (np.arange(60 * RATE) % (3 * RATE) < 2 * RATE)
    first, second = under_a_fan(speech, 0)
    joined, [note] = synchronise(first, without(second, (25, 0.05)))
    np.testing.assert_allclose(gaps_in(note), [(25, 0.05)], rtol=0.05)
    assert abs(joined.offsets_s[1]) < 0.031  # the path between them is 30 ms long


@pytest.mark.parametrize("late_s", [0, 7.003, 25.01])
def test_a_buzz_that_both_tracks_hear_is_no_room_tone_to_go_by(late_s):
    speech = take_turns(babble(2, 90), 4)[0] * (np.arange(90 * RATE) % (3 * RATE) < 2 * RATE)
    speech[:, : 20 * RATE] = 0
    buzz = 0.02 * (np.arange(90 * RATE) % (RATE // 50) == 0)
    first, second = mix(speech, hosts(2), snr_db=45).mixture.T + buzz
    joined, notes = synchronise(first, second[round(late_s * RATE) :])
    assert not notes and joined.offsets_s[1] == pytest.approx(late_s, abs=0.01)


def test_two_whines_that_lie_close_are_no_drift():
    seconds = np.arange(60 * RATE) / RATE
    first, second = (
        talk + sum(0.1 * np.sin(2 * np.pi * hz * n * seconds) for n in (1, 2, 3))
        for talk, hz in zip(babble(2, 60), (1000, 1000.5), strict=True)
    )
    joined, [note] = synchronise(first, second)
    assert joined.drifts_ppm == [0, 0] and "shares no sound" in note


def test_a_drift_past_that_of_clocks_is_named(tracks):
    joined, [note] = synchronise(tracks[0], soxr.resample(tracks[1], RATE, RATE * 1.001))
    assert joined.drifts_ppm[1] == pytest.approx(1000, abs=1) and "drifts by +1000 ppm" in note
    joined, [note] = synchronise(tracks[0], soxr.resample(tracks[1], RATE, RATE * 1.004))
    assert joined.drifts_ppm[1] == 0 and "drifts by more than 1200 ppm" in note


def test_a_loop_makes_the_offset_uncertain(tracks):
    first, second = np.tile(tracks[:2, : 8 * RATE], 6)
    joined, [note] = synchronise(first, second[3 * RATE :])
    assert "uncertain" in note and joined.offsets_s[1] == pytest.approx(3, abs=0.005)
    joined, notes = synchronise(first, second)
    assert np.array_equal(joined.mixture[:, 1], second) and not notes


def test_a_jingle_that_comes_twice_leaves_no_doubt(tracks):
    first, second = tracks[:2].copy()
    for track in (first, second):
        track[5 * RATE : 13 * RATE] = track[45 * RATE : 53 * RATE] = babble(1, 8, seed=9)
    joined, notes = synchronise(first, second[3 * RATE :])
    assert joined.offsets_s[1] == pytest.approx(3, abs=0.005) and not notes


def test_someone_who_changes_place_every_minute_is_no_drift():
    [near] = babble(1, 6 * 64).astype(np.float32)
    delays_ms = np.repeat([0, 2, 10, 5, 11, 8], 64 * RATE)
    far = near[np.arange(len(near)) - delays_ms * (RATE // 1000)]
    joined, notes = synchronise(near, far)
    assert joined.drifts_ppm == [0, 0] and np.array_equal(joined.mixture[:, 1], far) and not notes


def test_a_clip_that_is_played_on_each_isolated_track_in_turn_moves_none():
    speech = take_turns(babble(2, 60), 4)[0]
    first, second = speech + 0.003 * speech[::-1]
    clip = 0.3 * speech.std() * babble(1, 10, seed=1)[0]
    first[2 * RATE : 12 * RATE] += clip
    second[15 * RATE : 25 * RATE] += clip
    assert synchronise(first, second)[0].offsets_s == [0, 0]


def test_a_sound_that_repeats_between_stretches_in_step_makes_no_gaps():
    speech = take_turns(babble(2, 120), 4)[0]
    speech[:, 14 * RATE : 106 * RATE] = 0
    first, second = (speech + 0.2 * speech[::-1]).astype(np.float32)
    clip = speech.std() * babble(1, 86, seed=1)[0]
    first[15 * RATE : 101 * RATE] += clip
    second[18 * RATE : 104 * RATE] += clip
    joined, notes = synchronise(first, second)
    assert not notes and np.array_equal(joined.mixture[:, 1], second)
