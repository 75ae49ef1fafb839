"""Whole conversations from files: one output for each talker, from any recorders."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from pyannote.database.util import load_rttm

import mbica
from conftest import read_all, relative_error
from mbica._cli.parser import main
from scenes import RATE, hosts, mix, moving, room, sdr_db, take_turns, voices


@pytest.fixture(scope="module")
def podcast():
    return mix(take_turns(voices(3, 60), 5)[0], hosts(3), snr_db=35)


def test_a_latecomer_and_a_long_silence_keep_one_output_each(recording):
    speech = voices(3, 130)
    speech[:2] = take_turns(speech[:2], 5)[0]
    speech[1, 30 * RATE : 110 * RATE] = speech[2, : 95 * RATE] = speech[2, 105 * RATE :] = 0
    speech[0, 95 * RATE : 105 * RATE] = 0
    scene = mix(speech, room(0.25, (-55, 0, 50), 2, 0.12), snr_db=30)
    sources = read_all(mbica.separate_file(recording(samples=scene.mixture), "out"))
    assert len(sources) == 3 and sdr_db(scene.images[..., 0], sources) > 15
    assert relative_error(sources, mbica.separate(scene.mixture, RATE).sources) < 1e-3


@pytest.mark.parametrize("mics", [2, 4])
def test_talkers_who_sway_keep_one_output_each(mics):
    """By two degrees to each side, which is 3.5 cm."""
    responses = room(0.25, (*range(-42, -37), *range(28, 33)), mics, 0.1)
    turning = 2 * np.pi * np.arange(40 * RATE) / RATE / [[7], [9]]
    scene = moving(take_turns(voices(2, 40), 4)[0], [[2], [7]] + 2 * np.sin(turning), responses)
    result = mbica.separate(scene.mixture, RATE)
    assert len(result.sources) == 2 and sdr_db(scene.images, result.images) > 20


def test_a_talker_who_changes_seats_keeps_their_output(recording):
    seconds = np.arange(100 * RATE) / RATE
    paths = np.array([np.where(seconds < 50, 0, 2), np.ones_like(seconds)])
    scene = moving(take_turns(voices(2, 100), 5)[0], paths, room(0.25, (-55, 0, 50), 2, 0.12))
    sources = read_all(mbica.separate_file(recording(samples=scene.mixture), "out"))
    assert len(sources) == 2 and sdr_db(scene.images[..., 0], sources) > 23


@pytest.mark.filterwarnings("ignore:channel . is dead", "ignore:.*outside the first track")
def test_separate_recorders_give_each_host_a_cleaner_track(recording, podcast):
    first, second, third = podcast.mixture.T
    paths = [
        recording("a.wav", first),
        recording(
            "b.flac",
            soxr.resample(second[RATE // 2 :], RATE, 44100 * (1 + 150e-6)),
            44100,
            "PCM_24",
            "FLAC",
        ),
        recording("c.wav", np.concatenate([np.resize(third[:4000], 7 * RATE), third])),
    ]
    sources = read_all(mbica.separate_file(paths, "out"))
    assert sources.shape == (3, len(first))
    for n, source in enumerate(sources):  # in levels, because recorders leave a small delay open
        powers = [
            np.square(x).reshape(-1, RATE // 2).sum(axis=1)
            for x in (podcast.images[n, :, n], source)
        ]
        assert relative_error(*powers) < 0.05
        assert powers[1][powers[0] < 1e-9].mean() < 1e-3 * powers[0].max()


def test_synchronise_finds_offset_and_drift_and_leaves_the_rest_alone(podcast):
    first, second, third = podcast.mixture.T.astype(np.float32)
    late = soxr.resample(second[3 * RATE :], RATE, 48000 * (1 - 180e-6))
    stranger = voices(1, 50, seed=5)[0][::-1].astype(np.float32)
    with pytest.warns(mbica.ChannelWarning, match="track 4 shares no sound"):
        joined = mbica.synchronise([first, late, third, stranger], [RATE, 48000, RATE, RATE])
    assert joined.offsets_s == pytest.approx([0, 3, 0, 0], abs=0.005)
    assert joined.drifts_ppm == pytest.approx([0, -180, 0, 0], abs=1)
    assert np.array_equal(joined.mixture[:, 2], third)
    assert np.array_equal(joined.mixture[: len(stranger), 3], stranger)


def test_the_others_carry_on_when_the_first_microphone_dies(recording):
    scene = mix(take_turns(voices(2, 60), 4)[0], room(0.2, (-40, 40), 3, 0.1), snr_db=30)
    scene.mixture[24 * RATE :, 0] = 0
    with pytest.warns(mbica.ChannelWarning, match="channel 1 is dead from 24 to 60 s"):
        sources = read_all(mbica.separate_file(recording(samples=scene.mixture), "out"))
    assert sdr_db(scene.images[..., 1], sources) > 15


def test_turns_and_residual_are_written_under_any_name_and_resumed(recording, podcast, capsys):
    mixture = podcast.mixture[: 25 * RATE]
    command = [
        "separate",
        str(recording("réunion #1 (a).wav", mixture)),
        "-o",
        "out",
        "--turns",
        "--residual",
    ]
    assert main(command) == 0
    said = capsys.readouterr().err
    assert "3 sources" in said and "%" in said and "channel 3" in said
    expected = mbica.separate(mixture.astype(np.float32), RATE)
    [annotation] = load_rttm("out/réunion #1 (a).rttm").values()
    spans = [(turn.start, turn.end) for turn, _ in annotation.itertracks()]
    np.testing.assert_allclose(spans, [turn[1:] for turn in expected.turns], atol=2e-3)
    assert len(annotation.labels()) == 3
    residual = soundfile.read("out/réunion #1 (a)_residual.wav", always_2d=True)[0]
    np.testing.assert_allclose(residual[:, 0], expected.residual[:, 0], atol=1e-6)

    written = {path: path.stat().st_mtime_ns for path in Path("out").iterdir()}
    assert len(written) == 5 and main([*command, "--resume"]) == 0
    assert written == {path: path.stat().st_mtime_ns for path in Path("out").iterdir()}
