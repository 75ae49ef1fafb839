import json
import os
import pty
import resource
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

import mbica
from conftest import read_all
from mbica._cli.parser import main

COMMAND = [sys.executable, "-m", "mbica"]


@pytest.fixture(autouse=True)
def restore_signal_handler():
    before = signal.getsignal(signal.SIGTERM)
    yield
    signal.signal(signal.SIGTERM, before)


def test_separate_writes_float_wav_and_says_so(recording, talk, capsys):
    assert (
        main(
            [
                "separate",
                str(recording()),
                "-o",
                "out",
                "--images",
                "--method",
                "submbica",
                "--subsample",
                "3",
            ]
        )
        == 0
    )
    assert capsys.readouterr().out == "wrote out/talk_source1.wav\nwrote out/talk_source2.wav\n"
    assert soundfile.info("out/talk_source1.wav").subtype == "FLOAT"
    expected = mbica.separate(talk.mixture, talk.rate, method="submbica", subsample=3).images
    assert np.array_equal(read_all(sorted(Path("out").iterdir())), expected)


def test_loud_outputs_do_not_clip(recording, talk, clean):
    main(["separate", str(recording(samples=talk.mixture * 64)), "-o", "out"])
    assert np.array_equal(read_all(sorted(Path("out").iterdir())), clean.sources * 64)


def test_join_reports_a_dead_microphone(recording, talk, clean, capsys):
    channels = [0 * talk.mixture[:, 0], *talk.mixture.T]
    paths = [str(recording(f"mic{n}.wav", samples)) for n, samples in enumerate(channels)]
    assert main(["separate", "--join", *paths, "-o", "out"]) == 0
    assert "mic0.wav is dead" in capsys.readouterr().err
    assert np.array_equal(read_all([f"out/mic0_source{n}.wav" for n in (1, 2)]), clean.sources)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("separate gone.wav -o out", "gone.wav: No such file"),
        ("separate -o out", "name a recording"),
        ("separate talk.wav -o talk.wav", "talk.wav: File exists"),
        ("separate talk.wav -o out --sources 3 --linear", "--sources is 3"),
        ("separate talk.wav -o out --lateral-bins -1", "--lateral-bins must be"),
        ("evaluate --reference talk.wav --estimate slow.wav", "sample rates differ"),
        ("evaluate --reference talk.wav --estimate short.wav", "short.wav has 900"),
        ("evaluate --reference silent.wav --estimate talk.wav", "reference 1 is silent"),
        ("plot spectrograms talk.wav -o talk.wav --overwrite", "also an input"),
        ("plot beampatterns talk.wav -o x.png --spacing 0", "positive number of metres"),
    ],
)
def test_a_refusal_is_one_line(recording, talk, capsys, arguments, words):
    recording(), recording("slow.wav", rate=8000)
    recording("short.wav", talk.mixture[:900]), recording("silent.wav", 0 * talk.mixture)
    assert main(arguments.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert words in line


def test_evaluate_prints_a_table_or_json(recording, talk, clean, capsys):
    estimates = [str(recording(f"e{n}.wav", source)) for n, source in enumerate(clean.sources)]
    arguments = [
        "evaluate",
        "--reference",
        *map(str, mbica.example.IMAGES),
        "--estimate",
        *estimates,
    ]
    expected = mbica.metrics.bss_eval_images(talk.images[..., 0], clean.sources)
    main([*arguments, "--json"])
    found = json.loads(capsys.readouterr().out)
    np.testing.assert_allclose(found["sir"], expected.sir)
    assert found["estimate"] == [estimates[j] for j in expected.permutation]
    main(arguments)
    assert capsys.readouterr().out.splitlines()[-1].split()[0] == f"{expected.sdr.mean():.2f}"


def test_evaluate_pairs_what_it_can_and_names_the_rest(recording, talk, capsys):
    for name, image in zip("ab", talk.images, strict=True):
        recording(f"{name}.wav", image)
    recording("e.wav", 0.9 * talk.images[1])
    command = "evaluate --reference a.wav b.wav --estimate e.wav --pesq --json"
    assert main(command.split()) == 0
    found = json.loads(capsys.readouterr().out)
    assert [found[key] for key in ("reference", "missed", "extra")] == [["b.wav"], ["a.wav"], []]
    assert found["sdr"] + found["pesq"] == pytest.approx([20, 4.64], abs=0.01)
    assert main(["evaluate", "--reference", "b.wav", "--estimate", "a.wav", "e.wav"]) == 0
    _, pair, _, rest = capsys.readouterr().out.splitlines()
    assert pair.split()[0] == "20.00" and pair.endswith("b.wav <- e.wav") and rest == "extra: a.wav"


def test_a_missing_extra_is_named(recording, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main(["plot", "spectrograms", "--example", "-o", "x.png"]) == 1
    assert "'plot' extra" in capsys.readouterr().err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_output_and_can_be_resumed(recording, talk, stop):
    recording(samples=np.tile(talk.mixture, (60, 1)))
    arguments = ["separate", "talk.wav", "-o", "out", "--resume"]
    with subprocess.Popen(
        [*COMMAND, *arguments, "--threads", "1"], stderr=subprocess.PIPE, text=True
    ) as run:
        while run.poll() is None and not list(Path().glob("out/.*")):
            time.sleep(0.005)
        run.send_signal(stop)
        complaint = run.communicate()[1]
    assert not list(Path("out").glob("*.wav"))
    if stop != signal.SIGKILL:
        assert (run.returncode, complaint, list(Path("out").iterdir())) == (
            130,
            "mbica: interrupted\n",
            [],
        )
    assert main(arguments) == 0
    assert [soundfile.info(path).frames for path in Path("out").iterdir()] == [60 * 80000] * 2


def test_a_full_disk_loses_nothing(recording):
    before = [path.read_bytes() for path in mbica.separate_file(recording(), "out")]
    run = subprocess.run(
        [*COMMAND, "separate", "talk.wav", "-o", "out", "--overwrite"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1 and "disk full" in run.stderr and "Traceback" not in run.stderr
    assert [path.read_bytes() for path in sorted(Path("out").iterdir())] == before


def test_a_full_temporary_folder_is_named(recording, talk, tmp_path):
    paths = [recording(f"{n}.wav", talk.mixture[:, n]) for n in (0, 1)]
    Path("scratch").mkdir()
    run = subprocess.run(
        [*COMMAND, "separate", "--join", *paths, "-o", "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        env=os.environ | {"TMPDIR": str(tmp_path / "scratch")},
        capture_output=True,
        text=True,
    )
    [line] = run.stderr.splitlines()
    assert line.startswith(f"mbica: {tmp_path}/scratch: the temporary folder is full")


@pytest.mark.parametrize("module", ["numpy", "mbica._core", "gettext", "tqdm"])
@pytest.mark.parametrize(
    "start",
    [
        "runpy.run_module('mbica', run_name='__main__')",
        "sys.exit(entry_points(group='console_scripts')['mbica'].load()())",
    ],
    ids=["module", "script"],
)
def test_an_early_ctrl_c_is_one_line(recording, start, module):
    program = f"""
import runpy, signal, sys
from importlib.metadata import entry_points
class Interrupter:
    def find_spec(self, name, *_):
        if name == {module!r}: signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupter())
{start}
"""
    command = [sys.executable, "-c", program, "separate", recording(), "-o", "out"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (130, "mbica: interrupted\n")


@pytest.mark.parametrize("verb", ["separate", "debleed"])
def test_a_terminal_gets_a_progress_bar(recording, verb):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([*COMMAND, verb, recording(), "-o", "out"], stderr=theirs, check=True)
    os.write(theirs, b"end")
    assert b"%|" in os.read(ours, 4096)
