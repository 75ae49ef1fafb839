"""`--guide` and `--talkers`, and the files that they read."""

import errno
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile

import mbica
from conftest import command, read_all
from mbica._files.rttm import read_guide

RATE = 16000
CLEAN = """\
SPEAKER talk 1 0.50 2.25 <NA> <NA> host <NA> <NA>
SPEAKER talk 1 3.00 1.50 <NA> <NA> guest <NA> <NA>
"""
TURNS = [(0, 3.0, 4.5), (1, 0.5, 2.75)]

pytestmark = pytest.mark.filterwarnings("ignore::mbica.ChannelWarning")


@pytest.fixture
def guide(tmp_path):
    def read(text, name="talk", encoding="utf-8"):
        (tmp_path / "g.rttm").write_bytes(text.encode(encoding))
        return read_guide(tmp_path / "g.rttm", name)

    return read


@pytest.fixture
def meeting(recording):
    mixture = soundfile.read(mbica.example.MEETING, dtype="f4")[0]
    recording("talk.wav", mixture), recording("later.wav", mixture[8 * RATE :])
    Path("talk.rttm").write_text(CLEAN)
    return mixture


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   ").replace("SPEAKER", " speaker"),
        CLEAN.replace(" ", ";").replace(".", ","),
        CLEAN.replace(" <NA>\n", "\n"),
        CLEAN.replace(" <NA> <NA>\n", "\n"),
        CLEAN.replace(" <NA> <NA>\n", " 0.93 <NA> ;; checked\n"),
        CLEAN.replace("<NA>", "NA").replace("0.50", "5e-1").replace("3.00", "3"),
        CLEAN.replace("talk", "day 2 1"),
        ";; by a tool\n# edited\nSPKR-INFO talk 1 <NA> <NA> <NA> unknown host <NA> <NA>\n" + CLEAN,
    ],
)
def test_rttm_as_tools_and_people_write_it(guide, text):
    assert guide(text) == (["guest", "host"], TURNS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_with_spaces_and_accents(guide, encoding):
    text = CLEAN.replace("host", "invité 2").replace("guest", '"invité 1"')
    assert guide(text, encoding=encoding) == (["invité 1", "invité 2"], TURNS)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("3.00", "0:03"),
        ("3.00", "nan"),
        (" 1.50", ""),
        ("1.50", "-1.50"),
        ("guest", "<NA>"),
        ("1.50 <NA> <NA>", "1.50"),
        ("SPEAKER talk 1 3", "SPEAKR talk 1 3"),
    ],
)
def test_the_line_that_cannot_be_read_is_named(guide, old, new):
    text = CLEAN.replace(old, new)
    with pytest.raises(ValueError, match=re.escape(f"g.rttm, line 2: '{text.splitlines()[1]}'")):
        guide(text)


@pytest.mark.parametrize(
    ("written", "name"),
    [("my_talk", "my talk"), ("audio/Talk.wav", "talk"), ("ES2002a", "ES2002a.Array1")],
)
def test_the_right_recording_is_picked(guide, written, name):
    other = "SPEAKER talk2 1 9 1 <NA> <NA> caller <NA> <NA>\n"
    assert guide(other + CLEAN.replace("talk", written), name) == (["guest", "host"], TURNS)
    with pytest.raises(ValueError, match=f"turns for talk2, {written}; .* called absent"):
        guide(other + CLEAN.replace("talk", written), "absent")


def test_too_many_speakers_or_none(guide):
    lines = [f"SPEAKER talk 1 {n} 1 <NA> <NA> s{n} <NA> <NA>\n" for n in range(9)]
    assert len(guide("".join(lines[:8])).speakers) == 8
    with pytest.raises(ValueError, match="9 speakers, and the limit is 8"):
        guide("".join(lines))
    with pytest.raises(ValueError, match="holds no turns"):
        guide(";; nothing\n")


def test_outputs_follow_the_sorted_names_and_the_turns_keep_them(meeting, capsys):
    Path("talk.rttm").write_text(CLEAN.replace("host", "the host"))
    assert command("separate talk.wav --guide talk.rttm -o out --turns") == 0
    said = capsys.readouterr().err
    assert "out/talk_source1.wav is guest\n" in said and "source2.wav is the host\n" in said
    expected = mbica.separate(meeting, RATE, turns=TURNS)
    assert np.array_equal(read_all(sorted(Path("out").glob("*.wav"))), expected.sources)
    names = [line.split()[7] for line in Path("out/talk.rttm").read_text().splitlines()]
    assert names and names == [("guest", "the_host")[turn.source] for turn in expected.turns]


def test_a_batch_takes_each_recordings_turns_by_name(meeting):
    known, unknown = mbica.separate_files(["talk.wav", "later.wav"], "out", guide="talk.rttm")
    assert known.speakers == ["guest", "host"] and "called later" in unknown.error
    assert len(mbica.separate_file("later.wav", "out", guide="talk.rttm")) == 2


def test_resume_compares_the_turns_but_not_their_spelling(meeting):
    mbica.separate_file("talk.wav", "out", guide="talk.rttm")
    Path("talk.rttm").write_text(";; checked\n" + CLEAN)
    assert mbica.separate_files("talk.wav", "out", guide="talk.rttm", resume=True)[0].skipped
    Path("talk.rttm").write_text(CLEAN.replace("2.25", "2.00"))
    for options in ({"guide": "talk.rttm"}, {}):
        with pytest.raises(FileExistsError, match="not what this command makes"):
            mbica.separate_file("talk.wav", "out", resume=True, **options)


def test_an_earlier_runs_turns_are_safe_as_a_guide(meeting, capsys):
    mbica.separate_file("talk.wav", "out", turns=True)
    before = Path("out/talk.rttm").read_bytes()
    again = "separate talk.wav --guide out/talk.rttm -o out --overwrite"
    assert command(again + " --turns") == 1 and "also an input" in capsys.readouterr().err
    assert command(again) == 0 and Path("out/talk.rttm").read_bytes() == before


def test_talkers_go_from_part_to_part(meeting):
    for part in ("talk", "later"):
        assert command(f"separate {part}.wav --talkers kept/team.npz -o out") == 0
    first = mbica.separate(meeting, RATE)
    second = mbica.separate(meeting[8 * RATE :], RATE, talkers=first.talkers)
    assert np.array_equal(read_all(sorted(Path("out").glob("later*"))), second.sources)
    assert np.array_equal(mbica.Talkers.load("kept/team.npz").sightings, second.talkers.sightings)
    assert [path.name for path in Path("kept").iterdir()] == ["team.npz"]


def test_resume_knows_the_parts_that_the_talkers_went_through(meeting):
    def resume(part, team="team.npz"):
        return mbica.separate_files(part, "out", talkers=team, resume=True)[0]

    assert not resume("talk.wav").skipped
    Path("team.npz").unlink()  # as if a kill had come just before it was written
    assert [resume(part).skipped for part in ("talk.wav", "later.wav")] == [False, False]
    made = contents()
    assert resume("talk.wav").skipped and resume("later.wav").skipped and contents() == made
    mbica.separate(meeting[4 * RATE :], RATE).talkers.save("others.npz")
    assert "not what this command makes" in resume("later.wav", "others.npz").error


def test_runs_at_once_both_enter_the_talkers(meeting):
    def run(part):
        return mbica.separate_files(part, "out", talkers="team.npz", resume=True)[0].skipped

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, ["talk.wav", "later.wav"])) == [False, False]
    assert run("talk.wav") and run("later.wav")


def test_a_failure_leaves_the_talkers_as_they_were(meeting, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    mbica.separate_file("talk.wav", "out", talkers="team.npz")
    before = contents()
    for failing in ("numpy.savez_compressed", "mbica._files.writing.publish"):
        with monkeypatch.context() as patch:
            patch.setattr(failing, full)
            assert command("separate later.wav --talkers team.npz -o out") == 1
        assert contents() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("talk.wav later.wav --talkers team.npz", "--talkers takes one recording at a time"),
        ("talk.wav --talkers new.npz --guide talk.rttm", "--guide and --talkers both"),
        ("talk.wav --talkers new.npz --method fdica", "need the method auto"),
        ("talk.wav --talkers later.wav", "later.wav is damaged, or is not a file of talkers"),
        ("talk.wav --talkers out/talk_source1.wav", "is an output's name"),
        ("--join talk.wav talk.wav --talkers team.npz", "another rig"),
        ("talk.wav --guide later.wav", "later.wav, line 1"),
        ("talk.wav --guide gone.rttm", "gone.rttm: No such file"),
    ],
)
def test_a_refusal_changes_nothing(meeting, capsys, arguments, words):
    mbica.separate(meeting[: 5 * RATE], RATE).talkers.save("team.npz")
    before = contents()
    assert command(f"separate {arguments} -o out") == 1
    [line] = capsys.readouterr().err.splitlines()
    assert words in line and contents() == before
