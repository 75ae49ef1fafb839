"""The docs' examples run as written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

import mbica
from conftest import ROOT, needs
from scenes import sdr_db

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BUILD = ROOT / "build" / "release"


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))


def run(*command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.check_output(command, env=os.environ | {"PATH": path}, text=True, timeout=200)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:python|sh)")], ids=lambda p: p.name
)
def test_python_and_shell_examples(page, recording, talk):
    for path in (
        mbica.example.MIXTURE,
        *mbica.example.IMAGES,
        mbica.example.MEETING,
        *mbica.example.HOSTS,
    ):
        shutil.copy(path, ".")
    recording("recordings/meeting.wav")
    recording("left.wav", talk.mixture[:, 0]), recording("right.wav", talk.mixture[:, 1])
    assert run("bash", "-e", "-c", blocks(page, "sh")) + run(
        sys.executable, "-c", blocks(page, "python")
    )


def test_the_stream_example():
    printed = run(sys.executable, ROOT / "examples/stream.py")
    assert float(re.fullmatch(r"latency 128 ms, SDR (.*) dB\n", printed)[1]) > 10


@needs((BUILD / "cpp/examples/separate_file").exists(), "scripts/test and libsndfile")
def test_the_cpp_page_separates_the_example(talk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("CMakeLists.txt").write_text(blocks(ROOT / "docs/cpp.md", "cmake"))
    Path("main.cpp").write_text(blocks(ROOT / "docs/cpp.md", "cpp"))
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    run("cmake", "-S", ".", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    run("cmake", "--build", "build")
    run("build/split", mbica.example.MIXTURE)
    assert sdr_db(talk.images[..., 0], soundfile.read("sources.wav")[0].T) > 19


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", prose):
        assert (page.parent / target).exists()
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in (page.parent / target).read_text().lower()
