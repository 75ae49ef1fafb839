import ast
import re
from importlib.metadata import version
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
