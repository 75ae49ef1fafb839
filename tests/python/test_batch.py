import _thread
import os
import signal
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mbica
from conftest import peak_mb, read_all
from mbica._files.naming import name_outputs, name_recordings
from mbica._files.task import Task


def files_in(folder):
    return sorted(
        str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()
    )


def test_one_bad_file_does_not_stop_the_rest(recording, talk, clean):
    Path("empty").mkdir()
    inputs = [recording("mono.wav", talk.mixture[:, 0]), "missing.wav", "empty", recording()]
    *bad, good = mbica.separate_files(inputs, "out")
    for outcome, words in zip(bad, ["1 channel", "No such file", "no audio files"], strict=True):
        assert words in outcome.error
    assert np.array_equal(read_all(good.outputs), clean.sources)
    assert files_in("out") == ["talk_source1.wav", "talk_source2.wav"]


def test_inputs_with_the_same_name_never_collide(recording, talk):
    names = ["a/x.wav", "b/x.wav", "b/x.flac", "b/X.wav", "b/x_flac.wav", "c/deep/x.wav"]
    for gain, name in enumerate(names, 1):
        recording(name, talk.mixture[:16000] * gain)
    Path("b/notes.txt").write_text("not audio")
    with pytest.warns(mbica.ChannelWarning, match="skipped b/notes.txt"):
        outcomes = mbica.separate_files(["a/x.wav", "b", "c", "b/../a/x.wav"], "out", denoise=False)
    assert len({name.lower() for name in files_in("out")}) == 2 * len(names) == 2 * len(outcomes)
    for outcome in outcomes:
        expected = talk.mixture[:16000, 0] * (names.index(str(outcome.input)) + 1)
        np.testing.assert_allclose(read_all(outcome.outputs).sum(axis=0), expected, atol=1e-5)


def test_an_input_is_never_overwritten(recording):
    victim = recording("talk_source1.wav")
    before = victim.read_bytes()
    first, second = mbica.separate_files([recording(), victim], ".", overwrite=True)
    assert "also an input" in first.error and second.error is None
    with pytest.raises(ValueError, match="also an input"):
        mbica.separate_file(["talk.wav", victim], ".", overwrite=True)
    assert victim.read_bytes() == before


def test_outputs_are_replaced_only_on_request_and_then_identically(recording):
    path = recording()
    written = mbica.separate_file(path, "out")
    expected = written[1].read_bytes()
    assert b"PEAK" not in expected[:200]  # which would hold the time of day
    written[1].write_bytes(b"precious")
    with pytest.raises(FileExistsError):
        mbica.separate_file(path, "out")
    assert written[1].read_bytes() == b"precious"
    mbica.separate_file(path, "out", overwrite=True)
    assert written[1].read_bytes() == expected


def test_resume_skips_only_what_is_finished(recording, talk):
    for name in "abcd":
        recording(f"in/{name}.wav")
    mbica.separate_files("in", "in/out")
    Path("in/out/b_source2.wav").unlink()
    recording("in/c.wav", talk.mixture / 2)
    recording("in/e.wav")
    outcomes = mbica.separate_files("in", "in/out", resume=True)
    assert [outcome.skipped for outcome in outcomes] == [True, False, False, True, False]
    assert [bool(outcome.error) for outcome in outcomes] == [False, False, True, False, False]
    assert len(files_in("in/out")) == 10


def test_bad_options_are_refused_once(recording):
    with pytest.raises(ValueError, match="lateral_bins"):
        mbica.separate_files([recording()], "out", lateral_bins=99)


def check_executor(executor, recording, clean):
    *good, bad = mbica.separate_files(
        [recording("a.wav"), recording("b.wav"), "c.wav"], "out", executor
    )
    assert bad.error == "c.wav: No such file or directory"
    for outcome in good:
        assert np.array_equal(read_all(outcome.outputs), clean.sources)


def test_on_a_process_pool(recording, clean):
    with ProcessPoolExecutor(2) as executor:
        check_executor(executor, recording, clean)


def test_on_a_dask_cluster(recording, clean):
    from dask.distributed import Client

    with Client(n_workers=2, processes=True, host="127.0.0.1", dashboard_address=None) as client:
        check_executor(client.get_executor(pure=False), recording, clean)


def test_a_search_follows_links_and_says_what_it_skipped(recording):
    names = [f"in/a.{suffix}" for suffix in ("amb", "mts", "mxf", "ts", "wmv")]
    for name in [*names, "elsewhere/b.wav", "in/c.xyz"]:
        recording(name)
    Path("in/link").symlink_to("../elsewhere")
    Path("in/circle").symlink_to(".")
    with pytest.warns(mbica.ChannelWarning, match="skipped in/c.xyz;"):
        outcomes = mbica.separate_files("in", "out")
    assert [str(outcome.input) for outcome in outcomes] == [*names, "in/link/b.wav"]
    assert all(outcome.outputs for outcome in outcomes)


def test_failed_files_keep_no_memory(recording, talk):
    spoilt = np.tile(talk.mixture, (8, 1))
    spoilt[-1] = np.nan
    first = recording("in/0.wav", spoilt)
    for number in range(1, 12):
        os.link(first, f"in/{number}.wav")
    few = peak_mb("separate", "in/0.wav", "in/1.wav", "-o", "out", "--threads", 1, status=1)
    assert peak_mb("separate", "in", "-o", "out", "--threads", 1, status=1) < few + 15


def test_a_named_pipe_is_not_waited_for(recording, clean):
    recording("in/talk.wav")
    os.mkfifo("in/pipe.wav")
    with pytest.warns(mbica.ChannelWarning, match=r"skipped in/pipe.wav \(a pipe"):
        [outcome] = mbica.separate_files("in", "out")
    assert np.array_equal(read_all(outcome.outputs), clean.sources)
    assert "is a pipe" in mbica.separate_files("in/pipe.wav", "out")[0].error


@pytest.mark.parametrize("how", ["one future", "shutdown", "shutdown before the last"])
def test_cancelling_loses_no_other_outcome(recording, clean, how):
    class Cancelling(ThreadPoolExecutor):
        futures: tuple[Future, ...] = ()

        def submit(self, function, *arguments):
            def held_back():
                started.set()
                go.wait()
                return function(*arguments)

            self.futures += (super().submit(held_back),)
            started.wait()
            if len(self.futures) == (2 if how == "shutdown before the last" else 3):
                if how == "one future":
                    self.futures[1].cancel()
                else:
                    self.shutdown(wait=False, cancel_futures=True)
                go.set()
            return self.futures[-1]

    started, go = threading.Event(), threading.Event()
    with Cancelling(1) as executor:
        a, b, c = mbica.separate_files([recording(f"{n}.wav") for n in "abc"], "out", executor)
    assert np.array_equal(read_all(a.outputs), clean.sources) and "cancelled" in b.error
    assert len(c.outputs) == (2 if how == "one future" else 0) and bool(c.error) != bool(c.outputs)


def test_a_ctrl_c_that_wakes_nobody_still_stops_the_work(recording, monkeypatch):
    """As when the signal comes just before the wait, or goes to another thread."""

    def work(task, show_progress, stop):
        time.sleep(0.2)
        _thread.interrupt_main(signal.SIGUSR1)
        stopped.append(stop.wait(20))

    stopped = []
    monkeypatch.setattr(Task, "run", work)
    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)  # SIGINT may be ignored
    with pytest.raises(KeyboardInterrupt):
        mbica.separate_files(recording(), "out")
    signal.signal(signal.SIGUSR1, usual)
    assert stopped == [True]


def test_recordings_get_rttm_names_of_their_own(recording):
    for name in ["a/ZOOM0001", "b/ZOOM0001", "b/alone", "x y", "x_y"]:
        recording(f"in/{name}.wav")
    names = name_recordings(name_outputs([Path("in")], Path("out")), Path("out"))
    assert list(names.values()) == ["a_ZOOM0001", "b_ZOOM0001", "alone", "x_y_1", "x_y_2"]


def test_rttm_files_bear_those_names(recording):
    paths = [recording(f"{folder}/ZOOM0001.wav") for folder in "ab"]
    outcomes = mbica.separate_files(paths, "out", turns=True)
    names = [outcome.extras[0].read_text().split()[1] for outcome in outcomes]
    assert names == ["a_ZOOM0001", "b_ZOOM0001"]
