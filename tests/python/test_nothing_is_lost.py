"""Every voice reaches an output, the count is the one asked for, and the summary is true."""

import numpy as np
import pytest

import mbica
from conftest import everything_in, people
from mbica._cli.parser import main
from scenes import RATE, hosts, mix, room, sdr_db, take_turns, voices

pytestmark = pytest.mark.filterwarnings("ignore:channel . shares no sound")


def loudest_second(track):
    start = np.square(track).reshape(-1, RATE).sum(axis=1).argmax() * RATE
    return slice(start, start + RATE)


def podcast(seed):
    """Hosts with any gains and bleed, after room tone. The last may say just one thing."""
    rng = np.random.default_rng(seed)
    count, lead_s, bleed = (
        rng.integers(2, 5),
        rng.choice([0, 35, 80]),
        10 ** rng.uniform(-2.7, -0.8),
    )
    speech, turns = take_turns(voices(count, 30, seed), 2.5, seed)
    if seed % 2:
        speech[-1, int(turns[count - 1][2] * RATE) :] = 0
        turns = [turn for n, turn in enumerate(turns) if turn[0] < count - 1 or n < count]
    responses = hosts(count, bleed)
    responses[..., 130:] *= bleed / 0.2
    responses[..., :130] *= np.where(abs(responses[..., :130]) > 0.02, 1, bleed / 0.2)
    gains = 10 ** rng.uniform(-0.5, 0.5, count)
    scene = mix(np.pad(speech, ((0, 0), (lead_s * RATE, 0))), responses, snr_db=rng.uniform(35, 60))
    spans = [(n, slice(int((a + lead_s) * RATE), int((b + lead_s) * RATE))) for n, a, b in turns]
    return scene.mixture * gains, scene.images * gains, spans


@pytest.mark.parametrize("seed", range(10))
def test_what_a_microphone_hears_clearly_is_in_some_output_at_that_level(seed):
    mixture, images, spans = podcast(seed)
    sources = mbica.separate(mixture, RATE).sources
    for host, span in spans:
        own = images[host, span, host]
        assert (sources[:, span] @ own).max() / (own @ own) == pytest.approx(1, abs=0.2)


def test_a_short_answer_long_before_a_hosts_first_turn_is_kept():
    speech = voices(3, 80)
    answer, span = 0.4 * speech[2, RATE : RATE * 3 // 2], slice(6 * RATE, RATE * 13 // 2)
    speech[0, 40 * RATE :] = speech[1, : 41 * RATE] = speech[1, 70 * RATE :] = speech[
        2, : 71 * RATE
    ] = 0
    speech[0, :RATE], speech[2, span] = 0, answer
    scene = mix(speech, hosts(3, 0.1), snr_db=40)
    own = scene.images[2, span, 2]
    assert mbica.separate(scene.mixture, RATE).sources[2, span] @ own > 0.8 * own @ own


@pytest.mark.parametrize("told", [False, True])
@pytest.mark.parametrize("count, seed", [(2, 0), (2, 1), (3, 2), (3, 3), (4, 4)])
def test_a_host_whose_only_words_fall_under_anothers_has_them(count, seed, told):
    speech = voices(count, 20, seed)
    turns, span = take_turns(speech[:-1], 4, seed)[0], slice(RATE * 3 // 2, RATE * 5 // 2)
    words = np.zeros_like(speech[-1])
    words[span] = 0.5 * speech[-1, span]
    scene = mix(np.vstack([turns, words]), hosts(count, 0.1), snr_db=40)
    result = mbica.separate(scene.mixture, RATE, n_sources=count if told else None)
    assert result.microphones == tuple(range(count))
    own = scene.images[-1, :, -1]
    assert result.sources[-1] @ own / (own @ own) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("rig, talkers", [("desks", 2), ("desks", 3), ("lapels", 2)])
@pytest.mark.parametrize("seed", range(4))
def test_words_that_stand_only_10_db_over_the_bleed_are_kept(rig, talkers, seed):
    scene = people(rig, talkers, 20, seed, snr_db=35)
    others = scene.mixture - scene.images[-1]
    said, under = (loudest_second(x[:, -1]) for x in (scene.images[-1], others))
    words = np.zeros_like(others)
    words[under] = scene.images[-1, said]
    words *= np.sqrt(10) * others[under, -1].std() / words[under, -1].std()
    own, sources = words[:, -1], mbica.separate(others + words, RATE).sources
    assert (sources @ own).max() / (own @ own) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("rig, talkers", [("desks", 2), ("desks", 3), ("lapels", 2)])
@pytest.mark.parametrize("seed", range(3))
def test_an_empty_seats_track_is_nobody(rig, talkers, seed):
    scene = people(rig, talkers, 20, seed, snr_db=35)
    assert len(mbica.separate(scene.mixture - scene.images[-1], RATE).sources) == talkers - 1


def test_the_summary_counts_a_host_who_has_no_output_and_says_where(recording, capsys):
    speech = voices(2, 20)
    speech[0, 8 * RATE : 12 * RATE] = speech[1, : 8 * RATE] = speech[1, 12 * RATE :] = 0
    scene = mix(speech, hosts(2, 0.03), snr_db=45)
    path = recording(samples=scene.mixture)
    [outcome] = mbica.separate_files([path], "out", n_sources=1)
    assert outcome.left_out == pytest.approx(0.5, abs=0.1)
    assert main(["separate", str(path), "--sources", "1", "-o", "again"]) == 0
    assert "lack what sounds like a voice from 8." in capsys.readouterr().err
    assert mbica.separate_files([path], "both")[0].left_out < 0.01


def test_more_talkers_than_the_limit_are_reported():
    responses = np.random.default_rng(0).normal(size=(10, 8, 12))
    scene = mix(take_turns(voices(10, 60), 2.5)[0], responses, snr_db=30)
    with pytest.warns(mbica.ChannelWarning, match="more than 8 talkers"):
        assert len(mbica.separate(scene.mixture, RATE).sources) == 8


@pytest.mark.parametrize("wanted", [1, 2, 3, 4])
@pytest.mark.parametrize("seconds", [20, 80])
def test_an_isolated_channel_counts_among_the_sources_asked_for(wanted, seconds):
    speech = voices(3, seconds)
    scene = mix(take_turns(speech[:2], 3)[0], room(0.25, (-40, 30), 2, 0.12), snr_db=30)
    mixture = np.c_[scene.mixture, 0.05 * speech[2, ::-1]]
    result = mbica.separate(mixture, RATE, n_sources=wanted)
    assert len(result.sources) == wanted
    np.testing.assert_allclose(everything_in(result), mixture, atol=1e-5)
    if wanted == 3:
        assert sdr_db(scene.images, result.images[..., :2]) > 15


@pytest.mark.parametrize("channels", [9, 16, 32])
def test_a_conversation_on_many_channels(channels):
    scene = mix(
        take_turns(voices(3, 18), 3)[0], room(0.2, (-55, 0, 50), 32, 0.03)[:, :channels], 25
    )
    result = mbica.separate(scene.mixture, RATE)
    assert len(result.sources) == 3 and sdr_db(scene.images, result.images) > 15
    np.testing.assert_allclose(everything_in(result), scene.mixture, atol=1e-5)
