"""Finished work is neither destroyed nor wrongly trusted."""

import errno
import fcntl
import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile

import mbica
from conftest import read_all
from mbica._files.outputs import Outputs
from mbica._files.tags import digest_of_files


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in sorted(Path(folder).iterdir())}


@pytest.mark.parametrize("flags", [[], ["--overwrite"], ["--resume"]])
def test_runs_at_once_on_one_name_leave_one_whole_result(recording, talk, flags):
    recording(samples=np.tile(talk.mixture, (20, 1)))
    mbica.separate_file("talk.wav", "alone")
    command = [sys.executable, "-m", "mbica", "separate", "talk.wav", "-o", "out", *flags]
    runs = [subprocess.Popen(command) for _ in range(3)]
    assert sorted(run.wait() for run in runs) == ([0, 0, 0] if flags else [0, 1, 1])
    assert contents() == contents("alone")


@pytest.mark.parametrize("kept_bytes", [0, 1000, -4])
def test_resume_makes_again_what_was_cut_off(recording, kept_bytes):
    damaged = mbica.separate_file(recording(), "out")[1]
    expected = contents()
    damaged.write_bytes(damaged.read_bytes()[:kept_bytes])
    assert not mbica.separate_files("talk.wav", "out", resume=True)[0].skipped
    assert contents() == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda first, second: b"my notes",
        lambda first, second: first,
        lambda first, second: second[:5000] + b"edit" + second[5004:],
    ],
)
def test_resume_neither_keeps_nor_replaces_other_files(recording, change):
    first, second = mbica.separate_file(recording(), "out")
    second.write_bytes(change(first.read_bytes(), second.read_bytes()))
    before = contents()
    with pytest.raises(FileExistsError, match="not what this command makes"):
        mbica.separate_file("talk.wav", "out", resume=True)
    assert contents() == before


@pytest.mark.parametrize("options", [{"images": True}, {"method": "fdica"}, {"linear": True}])
def test_resume_compares_options_but_not_threads(recording, options):
    mbica.separate_file(recording(), "out", threads=1)
    assert mbica.separate_files("talk.wav", "out", resume=True, method="auto")[0].skipped
    with pytest.raises(FileExistsError):
        mbica.separate_file("talk.wav", "out", resume=True, **options)


def test_outputs_of_the_first_release_are_ours_and_need_leave(recording, talk):
    path = recording()
    Path("out").mkdir()
    for number in (1, 2, 3):  # just as that release wrote them
        with soundfile.SoundFile(
            f"out/talk_source{number}.wav", "w", talk.rate, 1, "FLOAT"
        ) as file:
            file.comment = f"mbica: one of 3 sources of {digest_of_files([path])}"
            file.write(talk.mixture[:, 0])
    before = contents()
    [outcome] = mbica.separate_files(".", "out", resume=True)  # they are no inputs
    assert "exists already" in outcome.error and contents() == before
    mbica.separate_file(path, "out", overwrite=True)
    assert list(contents()) == ["talk_source1.wav", "talk_source2.wav"]


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_users_own_file_with_a_higher_number_stays(recording, clean, overwrite):
    own = recording("out/talk_source3.wav").read_bytes()
    written = mbica.separate_file(recording(), "out", overwrite=overwrite)
    assert np.array_equal(read_all(written), clean.sources)
    assert contents()["talk_source3.wav"] == own


@pytest.mark.filterwarnings("ignore:waiting for another run")
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
def test_runs_take_turns_in_a_folder_that_cannot_lock(recording, monkeypatch, tmp_path, code):
    def flock(descriptor, operation, real=fcntl.flock):
        if Path(f"/proc/self/fd/{descriptor}").readlink().parent.name == "out":
            raise OSError(code, os.strerror(code))
        real(descriptor, operation)

    mbica.separate_file(recording(), "alone")
    Path("temporary").mkdir(), Path("out").mkdir()
    Outputs(Path("out/talk"), (), "", "", False, False, "")._hidden(".lock").touch()  # a kill's
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(fcntl, "flock", flock)
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: mbica.separate_files("talk.wav", "out", resume=True), "abc"))
    assert sorted((run.error, run.skipped) for [run] in runs) == [(None, n > 0) for n in range(3)]
    assert contents() == contents("alone") and not contents("temporary")


def test_a_run_that_must_wait_says_so_and_can_be_stopped(recording):
    command = [sys.executable, "-m", "mbica", "separate", recording(), "-o", "out"]
    with (
        Outputs(Path("out/talk"), (), "", "", False, False, "").locked(),
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run,
    ):
        assert run.stderr.readline() == "mbica: waiting for another run that writes out/talk_*\n"
        run.send_signal(signal.SIGINT)
        assert run.wait(20) == 130


def test_a_drive_that_numbers_no_files(recording, monkeypatch):
    def stat(path, real=Path.stat, **options):
        status = real(path, **options)
        return os.stat_result((status.st_mode, 0, *status[2:]))

    mbica.separate_file(recording(), ".")
    monkeypatch.setattr(Path, "stat", stat)
    assert mbica.separate_files("talk.wav", ".", resume=True)[0].skipped
    with pytest.raises(ValueError, match="also an input"):
        mbica.separate_file(["talk.wav", "talk_source1.wav"], ".", overwrite=True)
