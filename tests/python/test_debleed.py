"""A track for each person: each comes back as its owner, whatever else the episode holds."""

import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import oaconvolve

import mbica
from conftest import people, relative_error
from drawn import sounds
from scenes import RATE, hosts, mix, sdr_of_each_db, take_turns, voices

pytestmark = pytest.mark.filterwarnings("ignore::mbica.ChannelWarning")


def gate_gains(track):
    power = uniform_filter1d(track**2, 160)
    opened = maximum_filter1d(power > 0.1 * np.quantile(power, 0.95), RATE // 5)
    return uniform_filter1d(opened.astype(float), 80).round(6)


def episode(quirk):
    """Its tracks, and the hosts' images (hosts, samples, tracks). Host n has track n."""
    scene = people("desks", 3, 30, 4, snr_db=35)
    images, noise = scene.images.copy(), scene.mixture - scene.images.sum(axis=0)
    if quirk in ("guest", "call"):
        voice = images[2, :, 2].copy()
        images[2], images[..., 2], noise[:, 2] = 0, 0, 0
        gain, delay = (0.005, 30) if quirk == "guest" else (0.3, 2000)
        images[2, :, 2], images[2, delay:, 0] = voice, gain * voice[:-delay]
    gains = np.ones_like(noise)
    if quirk == "gate":
        gains[:, 1] = gate_gains(scene.mixture[:, 1])
    if quirk == "knob":
        gains[:, 0] = np.interp(np.arange(len(gains)) / RATE, [15, 15.5], [1, 0.25])
    tracks = (images.sum(axis=0) + noise) * gains
    if quirk == "jingle":
        music = np.zeros((len(tracks), 2))
        tunes = [sounds.music(6 * RATE, np.random.default_rng(seed)) for seed in (0, 1)]
        music[10 * RATE : 16 * RATE] = 0.03 * np.transpose(tunes) @ [[0.9, 0.4], [0.4, 0.9]]
        tracks = np.c_[tracks, music]
    if quirk == "mix":
        tracks = np.c_[tracks, tracks @ [[0.8, 0.3], [0.5, 0.5], [0.3, 0.8]], 0 * tracks]
    return tracks.astype(np.float32), images * gains


QUIRKS = ["plain", "guest", "call", "gate", "knob", "jingle", "mix"]


@pytest.mark.parametrize("quirk", QUIRKS)
def test_every_track_comes_back_as_its_owner_and_no_worse(quirk):
    tracks, images = episode(quirk)
    cleaned = mbica.debleed(tracks, RATE)
    for n in range(3):
        own = images[n, :, n]
        before, after = (np.square(x[:, n] - own).sum() for x in (tracks, cleaned))
        assert after < 0.01 * np.sum(own**2)
        assert after < 1.2 * before + 1e-3 * np.sum(own**2)
    np.testing.assert_allclose(cleaned[:, 3:], tracks[:, 3:], atol=1e-7)


@pytest.mark.parametrize("quirk", QUIRKS)
def test_separate_gives_the_hosts_first_in_the_order_of_their_tracks(quirk):
    tracks, images = episode(quirk)
    result = mbica.separate(tracks, RATE)
    assert result.microphones == ((0, 1, 2, 3, 4) if quirk == "jingle" else (0, 1, 2))
    for n in range(3):
        assert relative_error(result.sources[n], images[n, :, n]) < 0.12


def test_a_host_who_only_speaks_under_another_costs_that_other_nothing():
    scene = people("desks", 3, 30, 0, snr_db=35)
    own = np.einsum("nsn->sn", scene.images)
    before = np.sum((scene.mixture - own) ** 2, axis=0)
    for tracks in (
        mbica.debleed(scene.mixture, RATE),
        mbica.separate(scene.mixture, RATE).sources.T,
    ):
        after = np.sum((tracks - own) ** 2, axis=0)
        assert after[0] < before[0] and (after[1:] < 10**-1.5 * before[1:]).all()


def test_a_host_who_only_speaks_under_a_jingle_gets_an_output():
    scene = mix(take_turns(voices(3, 30), 4)[0], hosts(3), snr_db=40)
    images, playing = scene.images.copy(), slice(8 * RATE, 22 * RATE)
    images[2, : playing.start], images[2, playing.stop :] = 0, 0
    jingle = np.zeros(30 * RATE)
    jingle[playing] = sounds.music(14 * RATE, np.random.default_rng(0))
    tracks = scene.mixture - scene.images[2] + images[2]
    result = mbica.separate(np.c_[tracks, 3 * tracks.std() * jingle / jingle.std()], RATE)
    assert result.microphones == (0, 1, 2, 3)
    for n in range(3):
        assert relative_error(result.sources[n], images[n, :, n]) < 0.1


def test_a_host_whose_first_word_falls_under_another_leaves_that_other_their_voice():
    speech, word = take_turns(voices(3, 90), 4)[0], slice(RATE, 2 * RATE)
    speech[2, : 60 * RATE] = 0
    speech[2, word] = voices(3, 90)[2, 40 * RATE : 41 * RATE]
    scene = mix(speech, hosts(3, bleed=0.02), snr_db=45)
    first = mbica.separate(scene.mixture, RATE).sources[0]
    assert relative_error(first[word], scene.images[0, word, 0]) < 0.25


@pytest.mark.parametrize("track", range(3))
def test_a_monologue_comes_from_its_own_track_and_not_an_empty_seats(track):
    speech = take_turns(voices(1, 20), 4)[0]
    scene = mix(speech, hosts(3, bleed=0.05)[[track]])
    hiss = np.random.default_rng(0).normal(0, scene.mixture.std() / 300, scene.mixture.shape)
    result = mbica.separate(scene.mixture + hiss, RATE)
    assert result.microphones == (track,)
    assert relative_error(result.sources[0], scene.images[0, :, track]) < 0.05


def test_a_closed_gate_gets_no_room_tone():
    tracks = episode("gate")[0]
    closed = maximum_filter1d(abs(tracks[:, 1]), RATE // 4) == 0
    assert closed.mean() > 0.5 and abs(mbica.debleed(tracks, RATE)[closed, 1]).max() < 1e-7


def test_a_mix_that_comes_first_is_nobodys_microphone():
    tracks, images = episode("mix")
    result = mbica.separate(tracks[:, [3, 4, 0, 1, 2]], RATE)
    assert result.microphones == (2, 3, 4)
    assert [(note.kind, note.channel) for note in result.notes] == [
        ("mix_channel", 0),
        ("mix_channel", 1),
    ]
    assert sdr_of_each_db(images, result.sources).min() > 20


def processed(microphones, late_samples):
    """Their mean, compressed by four to one, as an array's first channel."""
    beam = microphones.mean(axis=1)
    power = uniform_filter1d(beam**2, RATE // 10) / beam.var()
    return np.c_[np.roll(beam * (power + 0.03) ** -0.375, late_samples), microphones]


@pytest.mark.parametrize(("rig", "late_samples"), [("pair", 0), ("ring", 0), ("ring", 700)])
def test_an_arrays_processed_signal_is_nobodys_microphone(rig, late_samples):
    mixture = people(rig, 2, 20, 1).mixture
    plain = mbica.separate(mixture, RATE)
    result = mbica.separate(processed(mixture, late_samples), RATE)
    assert [(note.kind, note.channel) for note in result.notes] == [("mix_channel", 0)]
    assert result.microphones == tuple(1 + c for c in plain.microphones)
    assert relative_error(result.sources, plain.sources) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_hosts_keep_their_tracks_beside_a_compressed_mix(seed):
    tracks = people("desks", 2, 20, seed).mixture * [1, 0.3]
    assert mbica.separate(processed(tracks, 0), RATE).microphones == (1, 2)


def test_a_microphone_of_ones_own_beside_a_close_pair_is_not_taken_for_processed():
    own, other = people("desks", 2, 20, 1).mixture.T
    tracks = np.c_[own, other, (other + np.roll(other, 1)) / 2]
    assert "mix_channel" not in [note.kind for note in mbica.separate(tracks, RATE).notes]


def test_a_track_that_was_saved_as_stereo_is_cleaned_on_both_sides():
    tracks = episode("plain")[0]
    cleaned = mbica.debleed(tracks[:, [0, 0, 1, 2]], RATE)
    for side in (0, 1):
        assert relative_error(cleaned[:, side], mbica.debleed(tracks, RATE)[:, 0]) < 0.03


def test_room_tone_and_hum_stay_steady_unless_they_are_to_go():
    speech, turns = take_turns(voices(2, 30), 4)
    scene, seconds = mix(speech, hosts(2), snr_db=40), np.arange(30 * RATE) / RATE
    tracks = scene.mixture + 3e-4 * np.sin(2 * np.pi * 200 * seconds)[:, None]
    kept, dropped = (
        mbica.debleed(tracks, RATE, denoise=denoise)[:, 0] for denoise in (False, True)
    )

    def levels_db(track):
        spans = [track[int((a + 0.6) * RATE) :][:RATE] for n, a, b in turns[:-1] if n == 1]
        powers = abs(np.fft.rfft(np.array(spans) * np.hanning(RATE))) ** 2
        return 10 * np.log10(
            [powers[:, 180:220].mean(), powers[:, 300:1000].mean(), powers[:, 1000:].mean()]
        )

    tone_db = levels_db(tracks[:, 0] - scene.images[..., 0].sum(axis=0))
    assert levels_db(kept) == pytest.approx(tone_db, abs=3)
    assert (levels_db(dropped) < tone_db - 6).all()


def test_an_array_has_no_owners_and_comes_back_as_it_was(talk):
    with pytest.warns(mbica.ChannelWarning, match="nobody's own"):
        np.testing.assert_allclose(mbica.debleed(talk.mixture, RATE), talk.mixture, atol=1e-6)


def test_a_long_episode_is_the_same_on_any_threads():
    scene = mix(take_turns(voices(2, 80), 4)[0], hosts(2), snr_db=45)
    cleaned = mbica.debleed(scene.mixture, RATE, threads=1)
    assert np.array_equal(cleaned, mbica.debleed(scene.mixture, RATE, threads=3))
    assert relative_error(cleaned[:, 1], scene.images[1, :, 1]) < 0.03


@pytest.mark.parametrize("late_s", [0.03, 0.2, 0.3])
def test_separate_takes_a_far_end_out_of_the_only_microphone(late_s):
    host, guest = people("desks", 2, 30, 4).images[[0, 1], :, [0, 1]]
    rng = np.random.default_rng(0)
    hiss = rng.normal(0, 0.003 * host.std(), len(host))
    room = rng.normal(0, 0.02, 3000) * np.exp(-np.arange(3000) / 600)
    echo = oaconvolve(guest, np.r_[np.zeros(int(late_s * RATE)), 0.4, room])[: len(guest)]
    result = mbica.separate(np.c_[host + echo + hiss, guest], RATE)
    assert not result.notes
    assert sdr_of_each_db(np.array([host, guest])[..., None], result.sources).min() > 20


def long_call():
    """The host's microphone without the guest, the guest in both tracks, and the former's hiss."""
    host, guest = take_turns(voices(2, 80), 4)[0]
    host[: 2 * RATE], guest[: 30 * RATE] = 0, 0
    hiss = np.random.default_rng(0).normal(0, 0.003 * host.std(), len(host))
    echo = 0.4 * np.pad(guest, (RATE // 4, 0))[: len(guest)]
    return np.c_[host + hiss, 0 * host], np.c_[echo, guest], hiss


def test_a_long_call_does_not_start_with_an_echo_from_later():
    near, far, hiss = long_call()
    assert mbica.debleed(near + far, RATE)[:RATE, 0].std() < 1.2 * hiss.std()


def test_the_shadows_of_a_long_call_add_up():
    parts = long_call()[:2]
    result = mbica.separate(sum(parts), RATE, shadows=parts)
    assert relative_error(result.shadows.sum(axis=0), result.sources) < 1e-5


def test_an_offset_that_comes_with_the_talk_leaves_no_rumble():
    speech = take_turns(voices(2, 30), 4)[0]
    scene = mix(speech, hosts(2), snr_db=40)
    talk = maximum_filter1d(abs(speech).sum(axis=0), RATE // 2) > 0
    tracks = (
        scene.mixture + 0.3 * scene.mixture.std() * uniform_filter1d(1.0 * talk, RATE // 4)[:, None]
    )
    powers = (
        abs(np.fft.rfft(x[:, 0])[5 * 30 : 30 * 30]) ** 2
        for x in (mbica.debleed(tracks, RATE), tracks)
    )
    assert next(powers).sum() < 2 * next(powers).sum()


def test_a_calls_late_echo_does_not_move_its_track():
    tracks = episode("call")[0]
    assert np.array_equal(mbica.synchronise(list(tracks.T), RATE).mixture, tracks)


@pytest.mark.parametrize(("count", "seed"), [(2, 1), (3, 6), (3, 12)])
def test_a_gate_beside_a_quiet_host_is_no_dead_microphone(count, seed):
    scene = people("desks", count, 30, seed, snr_db=35)
    tracks = scene.mixture - 0.7 * scene.images[0]
    tracks[:, -1] *= gate_gains(tracks[:, -1])
    result = mbica.separate(tracks, RATE)
    assert result.microphones == tuple(range(count)) and not result.notes
    assert relative_error(result.sources[0], 0.3 * scene.images[0, :, 0]) < 0.2


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("start_s, end_s", [(0, 17), (5, 21)])
def test_a_host_who_mutes_their_track_is_silent_meanwhile_and_whole_on_either_side(
    count, start_s, end_s
):
    speech, muted = take_turns(voices(count, 36), 3)[0], slice(start_s * RATE, end_s * RATE)
    speech[1, muted] = 0
    scene = mix(speech, hosts(count), snr_db=40)
    scene.mixture[muted, 1] = scene.images[:, muted, 1] = 0
    result = mbica.separate(scene.mixture, RATE)
    assert len(result.sources) == count
    assert result.notes[0].message.startswith("channel 2 is muted from")
    for n, source in enumerate(result.sources):
        assert relative_error(source, scene.images[n, :, n]) < 0.06


def test_a_host_whose_microphone_fails_keeps_their_output():
    scene, dead = mix(take_turns(voices(3, 45), 3)[0], hosts(3), 40), slice(15 * RATE, 33 * RATE)
    scene.mixture[dead, 1] = scene.images[:, dead, 1] = 0
    images = mbica.separate(scene.mixture, RATE).images
    assert relative_error(images[1, dead], scene.images[1, dead]) < 0.3


@pytest.mark.parametrize("sound", ["music", "hum"])
def test_a_track_of_one_loudness_is_a_source_if_it_is_music(sound):
    tracks, rng = episode("plain")[0], np.random.default_rng(0)
    music = sounds.music(len(tracks), rng)
    steady = {
        "music": music / np.sqrt(uniform_filter1d(music**2, 256) + 1e-9),
        "hum": rng.normal(size=len(tracks)) + np.sin(np.arange(len(tracks)) * 0.1),
    }
    result = mbica.separate(np.c_[tracks, 0.01 * steady[sound]], RATE)
    assert result.microphones == ((0, 1, 2, 3) if sound == "music" else (0, 1, 2))


def test_breaths_laughs_and_onsets_stay_whole_under_another_host():
    speech, rng = take_turns(voices(2, 24), 4)[0], np.random.default_rng(0)
    time_s = np.arange(RATE) / RATE
    laugh = sum(np.sin(2 * np.pi * 290 * k * time_s) / k for k in range(1, 9))
    speech[1, RATE : 2 * RATE] = 0.7 * laugh * np.sin(5 * np.pi * time_s) ** 2
    speech[1, 10 * RATE : 11 * RATE] = 0.3 * rng.normal(size=RATE) * np.sin(np.pi * time_s)
    scene = mix(speech, hosts(2, 0.1), snr_db=45)
    own, cleaned = scene.images[1, :, 1], mbica.debleed(scene.mixture, RATE)[:, 1]
    onset = 4 * RATE + np.argmax(abs(own[4 * RATE :]) > 0.2 * own.std())
    for span in np.s_[RATE : 2 * RATE], np.s_[10 * RATE : 11 * RATE], np.s_[onset : onset + 800]:
        assert cleaned[span] @ own[span] / (own[span] @ own[span]) == pytest.approx(1, abs=0.1)
