import ast
import os
import re
import subprocess
from importlib.metadata import metadata, version
from pathlib import Path

import mbica
from conftest import ROOT
from mbica import _core


def public(names):
    return {name for name in names if not name.startswith("_")}


def names_in(body):
    return [
        getattr(node, "name", None) or getattr(getattr(node, "target", None), "id", "_")
        for node in body
    ]


def test_the_installed_stubs_describe_the_whole_extension():
    folder = Path(mbica.__file__).parent
    assert (folder / "py.typed").exists()
    stubs = ast.parse((folder / "_core.pyi").read_text()).body
    assert public(names_in(stubs)) == public(dir(_core))
    for stub in (node for node in stubs if isinstance(node, ast.ClassDef)):
        assert public(names_in(stub.body)) <= public(dir(getattr(_core, stub.name)))


def test_every_public_name_leads_to_what_it_names():
    for name in mbica.__all__:
        assert getattr(mbica, name).__name__.removeprefix("mbica.") == name
    assert not hasattr(mbica, "seperate")


def test_python_and_cmake_have_one_version():
    cmake = re.search(r"project\(mbica VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    assert cmake[1] == version("mbica")


def test_the_packaged_audio_stays_small():
    assert sum(path.stat().st_size for path in mbica.example.MIXTURE.parent.glob("*.flac")) < 1.5e6


def test_the_licence_covers_all_that_is_compiled_in():
    licences = metadata("mbica")["License-Expression"].split(" AND ")
    assert sorted(licences) == ["BSD-3-Clause", "MIT", "MPL-2.0"]  # pybind11, ours and Eigen


def test_the_test_script_names_missing_packages_before_it_builds():
    # A compiler that finds no header stands for a fresh machine.
    environment = os.environ | {"CXX": "false", "MBICA_SKIP_NOTHING": "1"}
    run = subprocess.run(
        [ROOT / "scripts/test"], env=environment, capture_output=True, text=True, timeout=10
    )
    assert run.returncode == 1
    assert re.findall(r"install (\S+-dev)", run.stderr) == [
        "doctest-dev",
        "libsndfile1-dev",
        "lv2-dev",
    ]
