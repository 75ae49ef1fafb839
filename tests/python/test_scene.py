"""Who is who among people who move: the count, and what must not change it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter, resample_poly

import drawn
import mbica
from conftest import people
from drawn import sounds
from scenes import (
    RATE,
    example_speech,
    example_voices,
    mix,
    room,
    sdr_db,
    sdr_of_each_db,
    take_turns,
    voices,
)


def scores(scene, mixture=None, **options):
    """Each talker's SDR, once the count is found to be right."""
    result = mbica.separate(scene.mixture if mixture is None else mixture, RATE, **options)
    assert len(result.sources) == len(scene.images)
    return sdr_of_each_db(scene.images, result.sources)


@pytest.mark.parametrize(
    ("rig", "talkers", "least_db"),
    [
        ("pair", 2, 12),
        ("coincident", 2, 12),
        ("ring", 3, 13),
        ("scattered", 3, 12),
        ("desks", 3, 22),
    ],
)
def test_people_who_sway_lean_and_turn_keep_one_output_each(rig, talkers, least_db):
    scenes = [people(rig, talkers, 30, seed) for seed in range(4)]
    found = [mbica.separate(scene.mixture, RATE).sources for scene in scenes]
    assert sum(len(sources) == talkers for sources in found) >= 3
    means = [
        sdr_of_each_db(scene.images, sources).mean()
        for scene, sources in zip(scenes, found, strict=True)
    ]
    assert np.median(means) > least_db


@pytest.mark.parametrize("seed", range(3))
def test_somebody_who_walks_about_is_one_talker(seed):
    assert scores(people("ring", 1, 20, seed, walks=True))[0] > 17


def test_somebody_who_paces_between_two_spots_is_one_talker(monkeypatch):
    def pace(steps, *_):
        return np.c_[1.5 * np.tanh(4 * np.sin(np.linspace(1, 1 + 4 * np.pi, steps))), [0] * steps]

    monkeypatch.setattr(drawn.people, "stroll", pace)
    setting = drawn.Setting("ring", 2, walks=True, decay_s=0.5)
    assert scores(drawn.draw(setting, 30, 12, example_speech()[:3])).min() > 10


def test_a_channel_that_is_turned_down_halfway_adds_no_talker():
    scene = people("ring", 3, 30)
    gains = np.ones_like(scene.mixture)
    gains[15 * RATE :, 1] = 0.5
    changed = replace(scene, mixture=scene.mixture * gains, images=scene.images * gains)
    assert scores(changed).mean() > scores(scene).mean() - 2


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_swells_and_clatters_gets_no_output_and_no_turn(seed):
    scene = people("ring", 1, 20, seed, snr_db=8, busy=True)
    result = mbica.separate(scene.mixture, RATE)
    assert len(result.sources) == 1
    seconds = np.arange(0, 20, 0.05)[:, None]
    spoken, claimed = (np.array(turns)[:, 1:].T for turns in (scene.turns, result.turns))
    allowed = ((spoken[0] - 0.4 < seconds) & (seconds < spoken[1] + 0.4)).any(axis=1)
    claims = ((claimed[0] < seconds) & (seconds < claimed[1])).any(axis=1)
    assert np.sum(claims & ~allowed) < 0.03 * claims.sum()


def test_somebody_who_only_says_yes_now_and_then_is_counted():
    speech = voices(3, 30)
    speech[:2] = take_turns(speech[:2], 3)[0]
    speech[2] = 0
    for start in (5 * RATE, 13 * RATE, 24 * RATE):
        speech[:2, start - RATE // 8 : start + RATE * 5 // 8] = 0
        speech[2, start : start + RATE // 2] = example_speech()[2][RATE // 4 : RATE * 3 // 4]
    scene = mix(speech, room(0.25, (-55, 0, 50), 2, 0.12), snr_db=30)
    scene.images[2] *= 0.3
    assert scores(scene, scene.mixture - scene.images[2] * (1 / 0.3 - 1)).min() > 8


@pytest.mark.parametrize("turn_s", [0.7, 1])
def test_quick_turns_come_apart(turn_s):
    assert (
        scores(
            mix(take_turns(voices(3, 20), turn_s)[0], room(0.25, (-55, 0, 50), 2, 0.12), 30)
        ).mean()
        > 13
    )


def test_a_whisper_is_a_turn_on_its_talkers_output():
    speech, turns = take_turns(voices(2, 24), 3)
    talker, start_s, end_s = turns[3]
    span = slice(int(start_s * RATE), int(end_s * RATE))
    speech[talker, span] = 0.3 * sounds.whispered(speech[talker, span], np.random.default_rng(0))
    scene = mix(speech, room(0.25, (-40, 30), 2, 0.12), snr_db=35)
    result = mbica.separate(scene.mixture, RATE)
    output = np.argmax(result.sources @ scene.images[talker, :, 0])
    assert sdr_db(scene.images[talker, None, span], result.images[output, None, span]) > 10
    heard_s = np.zeros(2)
    for n, a, b in result.turns:
        heard_s[n] += max(0, min(b, end_s) - max(a, start_s))
    assert heard_s[output] > 0.7 * (end_s - start_s) and heard_s[1 - output] < 0.5


@pytest.mark.parametrize("seconds", [20, 90])
def test_music_behind_a_talk_of_any_length_is_a_source(seconds):
    dry = np.vstack(
        [
            take_turns(voices(2, seconds), 3)[0],
            sounds.music(seconds * RATE, np.random.default_rng(1)),
        ]
    )
    scene = mix(dry, room(0.2, (-55, 0, 50), 4, 0.08), snr_db=35)
    scene.images[2] *= 0.4
    assert scores(scene, scene.mixture - 1.5 * scene.images[2]).min() > 6


def _reversed(scene, rng):
    return mbica.separate(scene.mixture[:, ::-1], RATE).images[..., ::-1]


def _at_48_khz(scene, rng):
    mixture = resample_poly(scene.mixture, 3, 1)
    images = mbica.separate(mixture + rng.normal(0, 1e-5, mixture.shape), 3 * RATE).images
    return resample_poly(images, 1, 3, axis=1)


def _among_unused_channels(scene, rng):
    mixture = np.zeros((len(scene.mixture), 16))
    mixture[:, 8:] = rng.normal(0, 1e-6, (len(mixture), 8))
    mixture[:, [3, 5]] = scene.mixture
    with pytest.warns(mbica.ChannelWarning, match="is dead"):
        return mbica.separate(mixture, RATE).images[..., [3, 5]]


def _between_silences(scene, rng):
    mixture = np.pad(scene.mixture, ((7 * RATE + 123, 11 * RATE), (0, 0)))
    return mbica.separate(mixture, RATE).images[:, 7 * RATE + 123 : -11 * RATE]


def _after_two_minutes_of_room_tone(scene, rng):
    noise = scene.mixture - scene.images.sum(axis=0)
    mixture = np.vstack([noise, noise[::-1]] * 2 + [scene.mixture])
    return mbica.separate(mixture, RATE).images[:, -len(noise) :]


def _said_three_times(scene, rng):
    return mbica.separate(np.tile(scene.mixture, (3, 1)), RATE).images[:, -len(scene.mixture) :]


def _told_the_count(scene, rng):
    return mbica.separate(scene.mixture, RATE, n_sources=len(scene.images)).images


@pytest.mark.parametrize(
    "retake",
    [
        _reversed,
        _at_48_khz,
        _among_unused_channels,
        _between_silences,
        _after_two_minutes_of_room_tone,
        _said_three_times,
        _told_the_count,
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_the_answer_does_not_change(retake, seed):
    scene = people("pair", 2, 30, seed)
    plain = sdr_db(scene.images, mbica.separate(scene.mixture, RATE).images)
    images = retake(scene, np.random.default_rng(seed))
    assert len(images) == 2
    assert sdr_db(scene.images, images) > plain - (0 if retake is _told_the_count else 1.5) - 1e-6


def test_the_same_seconds_score_alike_in_clips_of_any_length():
    scene = mix(take_turns(voices(2, 24), 3)[0], room(0.25, (-40, 30), 2, 0.12), snr_db=35)
    found = [
        sdr_db(
            scene.images[:, : 14 * RATE],
            mbica.separate(scene.mixture[: int(s * RATE)], RATE).images[:, : 14 * RATE],
        )
        for s in (14.5, 15.5, 24)
    ]
    assert min(found) > 20 and np.ptp(found) < 2


def test_a_lower_count_joins_whole_talkers():
    scene = people("ring", 3, 20, 4)
    sources = mbica.separate(scene.mixture, RATE, n_sources=2).sources
    assert np.sort(sdr_of_each_db(scene.images, sources))[1] > 6


def test_the_count_that_is_given_finds_voices_in_a_long_recording_too():
    scene = mix(take_turns(voices(3, 80), 4)[0], room(0.3, (-6, 6, 50), 2, 0.1), snr_db=25)
    assert scores(scene, n_sources=3).min() > 8


@pytest.mark.parametrize(
    ("mics", "pole", "fan_db"), [(2, 0.95, -10), (2, 0, 0), (4, 0.95, 0), (4, 0.95, -10)]
)
def test_a_loud_fan_in_one_place_gets_no_output(mics, pole, fan_db):
    fan = lfilter([1], [1, -pole], np.random.default_rng(0).normal(size=20 * RATE))
    scene = mix(
        np.vstack([take_turns(example_voices(1, 20), 3)[0], fan]),
        room(0.3, (10, 55), mics, 0.08),
        40,
    )
    mixture = scene.mixture - scene.images[1] * (1 - 10 ** (fan_db / 20))
    assert scores(replace(scene, images=scene.images[:1]), mixture)[0] > 8 - fan_db
