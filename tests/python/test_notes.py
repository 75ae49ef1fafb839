"""Notes name the files, and say each thing once."""

from pathlib import Path

import numpy as np
import pytest

import mbica
from conftest import command
from mbica._files.wording import summarise

OWNERS = [Path(name) for name in ["host.wav", "desk.wav", "desk.wav", "desk.wav", "guest.wav"]]


@pytest.mark.parametrize(
    ("channels", "subject"),
    [
        ([5], "guest.wav"),
        ([3], "channel 2 of desk.wav"),
        ([2, 3, 4], "desk.wav"),
        ([2, 4], "each of channels 1,3 of desk.wav"),
        ([1, 3, 4, 5], "each of host.wav, channels 2-3 of desk.wav and guest.wav"),
    ],
)
def test_channels_are_named_by_their_files(channels, subject):
    assert summarise([f"channel {n} is dead" for n in channels], OWNERS) == [f"{subject} is dead"]


def test_different_things_stay_apart():
    messages = ["channel 1 is dead", "there are many", "desk.wav is late", "guest.wav is late"]
    assert summarise([*messages, "channel 5 hums"], OWNERS) == [
        "host.wav is dead",
        "there are many",
        "each of desk.wav and guest.wav is late",
        "guest.wav hums",
    ]


def test_a_channels_outages_are_one_line():
    spans = [(1, 0, 4), (5, 2, 3), (1, 4, 9), *((1, 20 * n, 20 * n + 5) for n in range(1, 11))]
    host, guest = summarise([f"channel {c} is out from {a} to {b} s" for c, a, b in spans], OWNERS)
    assert host.startswith("host.wav is out from 0 to 9 s, 20 to 25 s, 40 to 45 s, ")
    assert host.endswith("140 to 145 s and 3 more") and guest == "guest.wav is out from 2 to 3 s"


def test_a_desks_unused_inputs_are_one_line(recording, talk):
    recording(samples=np.c_[talk.mixture, np.zeros((len(talk.mixture), 12))])
    [outcome] = mbica.separate_files("talk.wav", "out")
    assert outcome.notes == ["each of channels 3-14 is dead, and is left out"]


@pytest.mark.parametrize("line", ["debleed", "separate --join"])
def test_a_file_that_shares_no_sound_is_named_once(recording, talk, capsys, line):
    tune = np.sin(np.arange(len(talk.mixture)) ** 1.3 / 100) * (np.arange(80000) % 8000 < 4000)
    recording(), recording("jingle.wav", 0.1 * tune)
    assert command(f"{line} talk.wav jingle.wav -o out") == 0
    said = capsys.readouterr().err
    assert said.count("shares no sound") == said.count("jingle.wav shares no sound") == 1
    assert "mbica: jingle.wav comes back as it is\n" in said


def test_a_refusal_names_the_file(recording, talk, capsys):
    recording("host.wav", talk.mixture[:, 0]), recording("{x}.wav", 0 * talk.mixture[:, 0])
    assert command("debleed host.wav {x}.wav -o out") == 1
    assert "usable: {x}.wav is dead" in capsys.readouterr().err
