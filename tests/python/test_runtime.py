"""Threads, forks, signals, instruction sets and the C++ layer: none may change a result."""

import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

import mbica
from conftest import ROOT, in_room, needs, relative_error, spectra_of
from mbica import _core
from mbica._arrays.inputs import workers_for
from scenes import sdr_db

BUILD = ROOT / "build" / "release"
needs_cpp_build = needs(BUILD.exists(), "the C++ build that scripts/test makes")


def everything(scene, threads=None):
    x, sources = spectra_of(scene.mixture), len(scene.images)
    common = {"n_sources": sources, "threads": threads}
    return {
        "auto": mbica.separate(scene.mixture, scene.rate, **common).images,
        "submbica": mbica.separate(scene.mixture, scene.rate, method="submbica", **common).images,
        "dereverb": mbica.separate(scene.mixture, scene.rate, dereverb=True, **common).images,
        "fastmnmf": mbica.bss.fastmnmf(x, sources, n_iter=5, threads=threads),
        "wpe": mbica.bss.wpe(x.transpose(1, 2, 0), taps=4, threads=threads),
        "auxiva": mbica.bss.auxiva(x, sources, threads=threads),
        "ilrma": mbica.bss.ilrma(x, sources, n_iter=5, threads=threads),
    }


@pytest.mark.parametrize(("sources", "mics"), [(2, 2), (3, 4)])
def test_any_thread_count_gives_the_same_bits(sources, mics):
    scene = in_room(sources, mics, seconds=8)
    expected = everything(scene, 1)
    for threads in (2, 7):
        for name, found in everything(scene, threads).items():
            assert np.array_equal(found, expected[name]), name


@pytest.mark.parametrize("kernels", ["avx2", "avx512"])
@pytest.mark.parametrize(("sources", "mics"), [(2, 2), (2, 3), (3, 3), (4, 4), (5, 5)])
def test_each_instruction_set_agrees_with_the_baseline(monkeypatch, kernels, sources, mics):
    if not _core.has_kernels(kernels):
        pytest.skip(f"this processor has no {kernels}")
    scene = in_room(sources, mics, seconds=max(3, sources + 2))
    monkeypatch.setenv("MBICA_KERNELS", "baseline")
    expected = everything(scene)
    monkeypatch.setenv("MBICA_KERNELS", kernels)
    for name, found in everything(scene).items():
        assert not np.array_equal(found, expected[name]), "the kernels were not switched"
        if name in ("auxiva", "ilrma", "fastmnmf", "wpe"):
            assert relative_error(found, expected[name]) < 0.01, name
        else:  # rounding can tip a doubtful bin either way
            assert sdr_db(scene.images, found) == pytest.approx(
                sdr_db(scene.images, expected[name]), abs=0.5
            )


def test_unknown_kernels_are_refused(talk, monkeypatch):
    monkeypatch.setenv("MBICA_KERNELS", "mmx")
    with pytest.raises(ValueError, match="MBICA_KERNELS"):
        mbica.separate(talk.mixture, talk.rate)


def test_concurrent_calls_and_a_forked_child(talk, clean):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        forked = pool.apply_async(mbica.separate, (talk.mixture, talk.rate), {"threads": 2}).get(60)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: mbica.separate(talk.mixture, talk.rate), range(8)))
    for result in [forked, *results]:
        assert np.array_equal(result.images, clean.images)


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_is_heard_inside_the_core(threads):
    x = np.random.default_rng(0).normal(size=(2000, 513, 16)).astype(np.float32).view(np.complex64)
    finished = []
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):  # raised after the call, it would find the list filled
        finished.extend(
            map(
                lambda x: _core.paper_ica(
                    x,
                    None,
                    [(0, 1)] * 5,
                    workers_for(x.size, threads),
                    _core.PaperPhase.local_correction,
                ),
                [x],
            )
        )
    assert not finished


@needs_cpp_build
@pytest.mark.parametrize(
    ("method", "mics", "linear"),
    [
        ("auto", 2, 0),
        ("auto", 3, 0),
        ("auto", 3, 1),
        ("fdica", 2, 0),
        ("mbica", 2, 0),
        ("submbica", 2, 0),
    ],
)
def test_the_cpp_layer_agrees_with_python(method, mics, linear):
    scene = in_room(2, mics)
    mixture = (scene.mixture + 0.1).astype(np.float32)
    expected = mbica.separate(mixture, scene.rate, method=method, n_sources=2, linear=linear).images
    arguments = map(str, (int(_core.Method.__members__[method]), scene.rate, mics, 2, linear))
    output = subprocess.check_output(
        [BUILD / "tests/cpp/separate_raw", *arguments], input=mixture.tobytes()
    )
    found = np.frombuffer(output, np.float32).reshape(expected.shape)
    assert relative_error(found - 0.05, expected - 0.05) < 0.01


@needs_cpp_build
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86 has several kernels")
def test_wide_instructions_stay_inside_the_dispatched_kernels():
    objects = list(BUILD.glob("CMakeFiles/mbica*.dir/**/*.o"))
    folders = [path for path in (ROOT / "cpp/src").iterdir() if path.is_dir()]
    assert len(objects) == len(folders) + 3  # and the kernels, for each instruction set
    for path in objects:
        code = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", path], text=True)
        dispatched = "mbica_avx" in str(path.relative_to(BUILD))
        assert bool(re.search(r":\tv[a-z]{3,}", code)) == dispatched, path
        if dispatched:  # the linker could hand any other shared symbol to the baseline code
            shared = subprocess.check_output(["nm", "-C", "-g", "--defined-only", path], text=True)
            assert re.fullmatch(r"\w+ D mbica::detail::avx\d+::kKernels\n", shared)


@pytest.mark.parametrize(
    "call",
    [
        "mbica.separate(x, rate, threads=1)",
        "mbica.separate(x, rate, threads=2)",
        "stream.process(x[:2000])",
        "mbica.bss.auxiva(x.reshape(200, -1, 2))",
    ],
)
def test_the_interpreter_can_exit_while_a_daemon_thread_is_inside(call):
    program = f"""
import threading, time, mbica
x, rate, _ = mbica.example.load()
stream = mbica.Stream(rate)
def work():
    while True: {call}
class Slow:
    def __del__(self, sleep=time.sleep): sleep(0.1)  # gives the threads time to want the GIL
slow = Slow()
for _ in range(3): threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (run.returncode, run.stderr) == (0, b"")


def test_everything_runs_on_the_small_stack_of_an_audio_thread():
    program = """
import threading, numpy as np, mbica
def work():
    for channels in (5, 8, 9, 32):
        x = np.random.default_rng(0).normal(size=(16000, channels)) ** 3
        spectra = x.reshape(400, -1, channels)
        mbica.bss.auxiva(spectra, n_iter=1, threads=1)
        mbica.bss.fastmnmf2(spectra, n_iter=1, threads=1)
        mbica.bss.ilrma(spectra, n_iter=1, n_components=256, threads=1)
        for method in ("auto", "mbica"):
            mbica.separate(x, 8000, method=method, n_sources=min(channels, 8), threads=1)
    mbica.Stream(8000, 8, 4).process(np.tile(x[:, :8], (2, 1)))
    print("done")
threading.stack_size(128 << 10)
threading.Thread(target=work).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"done\n"


@needs(
    (BUILD / "lv2").exists() and shutil.which("lv2file") and shutil.which("lv2info"),
    "scripts/test, lv2file and lv2info",
)
@pytest.mark.parametrize(
    ("name", "latency", "least_db"), [("separate", 2048, 15), ("separate-8ms", 128, 11)]
)
def test_the_plug_in_separates_the_example_in_a_real_host(talk, recording, name, latency, least_db):
    path = recording(samples=np.tile(talk.mixture, (2, 1)))
    environment = os.environ | {"LV2_PATH": f"{BUILD / 'lv2'}:/usr/lib/lv2"}
    subprocess.run(
        ["lv2file", "-i", path, "-o", "out.wav", f"urn:mbica:{name}"], env=environment, check=True
    )
    found = soundfile.read("out.wav")[0][len(talk.mixture) + latency :].T
    assert sdr_db(talk.images[:, : found.shape[1], 0], found) > least_db
    about = subprocess.check_output(["lv2info", f"urn:mbica:{name}"], env=environment, text=True)
    assert re.search(r"Has latency:\s+yes, reported by port 4", about)
    description = (BUILD / f"lv2/mbica.lv2/{name}.ttl").read_text()
    minor, micro = (
        int(re.search(rf"lv2:{part}Version (\d+)", description)[1]) for part in ("minor", "micro")
    )
    assert minor > 0 and minor % 2 == micro % 2 == 0  # or hosts take it for unreleased
    exported = subprocess.check_output(
        ["nm", "-D", "--defined-only", BUILD / "lv2/mbica.lv2/mbica.so"], text=True
    )
    assert re.fullmatch(r"\w+ T lv2_descriptor\n", exported)
