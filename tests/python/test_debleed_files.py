"""`mbica debleed`: each file comes back as its owner, whole, in step and safely."""

import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import mbica
from conftest import command, encode, people, relative_error
from mbica._files.reading import AudioFiles
from mbica._files.riff import float_header

RATE = 16000
HOSTS = ["host1.wav", "host2.wav", "host3.wav"]

pytestmark = pytest.mark.filterwarnings("ignore::mbica.ChannelWarning")


@pytest.fixture
def hosts(recording):
    """The example's tracks, (samples, 3), which are also in the files HOSTS."""
    tracks = np.array([soundfile.read(path, dtype="f4")[0] for path in mbica.example.HOSTS]).T
    for name, track in zip(HOSTS, tracks.T, strict=True):
        recording(name, track)
    return tracks


def output(name, folder="out"):
    return soundfile.read(f"{folder}/{name}_debleed.wav", dtype="f4")[0]


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def lag(found, expected):
    match = np.fft.irfft(np.fft.rfft(found, 1 << 20) * np.fft.rfft(expected, 1 << 20).conj())
    return (match.argmax() + (1 << 19)) % (1 << 20) - (1 << 19)


@pytest.mark.parametrize("denoise", [False, True])
def test_files_give_what_arrays_give(hosts, recording, capsys, denoise):
    recording("pair.wav", hosts[:, 1:])
    assert command("debleed host1.wav pair.wav -o out" + " --denoise" * denoise) == 0
    assert capsys.readouterr().out == "wrote out/host1_debleed.wav\nwrote out/pair_debleed.wav\n"
    expected = mbica.debleed(hosts, RATE, denoise=denoise)
    assert np.array_equal(np.c_[output("host1"), output("pair")], expected)
    assert relative_error(expected, hosts) > 0.05


def test_one_file_with_all_the_tracks(hosts, recording):
    recording("desk.wav", desk := np.c_[hosts.sum(axis=1), hosts, 0 * hosts[:, 0]])
    assert command("debleed desk.wav -o out --threads 1") == 0
    assert np.array_equal(output("desk"), mbica.debleed(desk, RATE))
    np.testing.assert_allclose(output("desk")[:, 0], desk[:, 0], atol=1e-7)


def test_a_short_jingle_comes_back_as_it_was_even_if_it_is_first(hosts, recording):
    rng = np.random.default_rng(0)
    jingle = (0.1 * rng.standard_normal((3 * RATE, 1)) * [1, 0.5]).astype("f4")
    recording("jingle.wav", jingle), recording("late.wav", hosts[RATE:, 1])
    assert command("debleed jingle.wav host1.wav late.wav -o out") == 0
    np.testing.assert_allclose(output("jingle"), jingle, atol=1e-7)
    assert len(output("host1")) == len(hosts)
    assert abs(lag(output("late"), hosts[:, 1])) < 80


def test_a_track_that_outlasts_the_first_keeps_its_end(hosts, recording, capsys):
    recording("host1.wav", hosts[: 14 * RATE, 0])
    assert command("debleed host1.wav host2.wav -o out") == 0
    assert (len(output("host1")), len(output("host2"))) == (14 * RATE, len(hosts))
    assert relative_error(output("host2")[-3 * RATE :], hosts[-3 * RATE :, 1]) < 0.1
    assert "left out" not in capsys.readouterr().err


def test_a_pause_of_the_first_recorder_costs_the_others_nothing(recording, capsys):
    scene = people("desks", 3, seconds=40)
    tracks, paused = scene.mixture, slice(17 * RATE, 22 * RATE)
    recording(HOSTS[0], np.delete(tracks[:, 0], paused))
    recording(HOSTS[1], tracks[:, 1]), recording(HOSTS[2], tracks[:, 2])
    assert command("debleed host1.wav host2.wav host3.wav -o out") == 0
    assert "host1.wav lacks 5.0" in capsys.readouterr().err
    assert np.abs(output("host1")[18 * RATE : 21 * RATE]).max() < 1e-6
    assert abs(lag(output("host1")[23 * RATE :], tracks[23 * RATE :, 0])) < 80
    found, own = np.array([output("host2"), output("host3")]), scene.images[[1, 2], :, [1, 2]]
    assert relative_error(found, own) < relative_error(tracks.T[1:], own)
    assert relative_error(found[:, paused], own[:, paused]) < 0.5


def test_each_file_keeps_its_rate_and_its_top_octave(hosts, recording):
    wide = soxr.resample(hosts[:, 1], RATE, 48000)
    whistle = 0.01 * np.sin(2 * np.pi * 15000 / 48000 * np.arange(len(wide)))
    encode("guest.flac", [(wide + whistle)[:, None]], 48000, "flac")
    assert command("debleed host1.wav guest.flac -o out") == 0
    assert [soundfile.info(f"out/{n}_debleed.wav").samplerate for n in ("host1", "guest")] == [
        RATE,
        48000,
    ]
    assert (len(output("host1")), len(output("guest"))) == (len(hosts), len(wide))
    assert lag(output("host1"), hosts[:, 0]) == 0
    assert output("guest") @ whistle / (whistle @ whistle) > 0.7


def test_timecodes_put_the_outputs_over_their_originals(hosts):
    for name, track, start in ((HOSTS[0], hosts[:, 0], 3600), (HOSTS[1], hosts[RATE:, 1], 60)):
        header = float_header(RATE, 1, len(track), "", start * RATE)
        Path(name).write_bytes(header + track.tobytes())
    assert command("debleed host1.wav host2.wav host3.wav -o out") == 0
    found = [AudioFiles([f"out/host{n}_debleed.wav"]).time_reference for n in (1, 2, 3)]
    assert found == [3600 * RATE, 60 * RATE - lag(output("host2"), hosts[RATE:, 1]), 3600 * RATE]


def test_names_that_clash_are_told_apart(hosts, recording):
    for folder, track in zip("ab", hosts.T, strict=False):
        recording(f"{folder}/take.wav", track)
    assert command("debleed a/take.wav b/take.wav -o out") == 0
    found = np.c_[output("take", "out/a"), output("take", "out/b")]
    assert np.array_equal(found, mbica.debleed(hosts[:, :2], RATE))


def test_resume_keeps_only_what_this_command_made(hosts, capsys):
    again = "debleed . -o . --resume"  # the outputs in the folder are no inputs
    assert command(again) == 0
    made = contents(".")
    assert command(again) == 0 and capsys.readouterr().out.count("kept") == 3
    os.truncate("host2_debleed.wav", 5000)
    assert command(again) == 0 and contents(".") == made
    assert command(again + " --denoise") == 1 and contents(".") == made
    assert "not what this command makes" in capsys.readouterr().err


def test_neither_command_removes_the_files_of_the_other(hosts):
    for line in ("debleed", "separate --join", "debleed"):
        assert command(f"{line} host1.wav host2.wav -o out --overwrite") == 0
        assert "host1_debleed.wav" in contents()
    assert "host1_source1.wav" in contents()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("host1.wav host2.wav -o .", "host2_debleed.wav: exists already; set --overwrite"),
        ("host2.wav host2_debleed.wav -o . --overwrite", "is also an input"),
        ("host1.wav -o .", "at least two"),
        ("host1.wav gone.wav -o .", "gone.wav: No such file"),
    ],
)
def test_a_refusal_changes_nothing(hosts, recording, capsys, arguments, words):
    recording("host2_debleed.wav", hosts[:, 2])
    before = contents(".")
    assert command(f"debleed {arguments}") == 1
    assert words in capsys.readouterr().err and contents(".") == before


def test_outputs_appear_together_or_not_at_all(hosts, monkeypatch):
    def replace(draft, target, real=Path.replace):
        if target.name == "host2_debleed.wav":
            raise PermissionError(13, "Permission denied", str(target))
        return real(draft, target)

    monkeypatch.setattr(Path, "replace", replace)
    assert command("debleed host1.wav host2.wav -o out") == 1
    assert not contents()
