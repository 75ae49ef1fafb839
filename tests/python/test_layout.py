"""Each folder depends only on those before it."""

import ast
import re

from conftest import ROOT

CPP_LAYERS = [
    "base",
    "kernels",
    "dsp",
    "input",
    "bins",
    "align",
    "scene",
    "methods",
    "offline",
    "stream",
    "c",
]
PYTHON_LAYERS = ["_core", "_arrays", "_files", "public", "_cli"]


def test_cpp_folders_depend_one_way():
    for path in (ROOT / "cpp/src").rglob("*.?pp"):
        allowed = {"mbica", *CPP_LAYERS[: CPP_LAYERS.index(path.parent.name) + 1]}
        if path.parent.name == "stream":
            allowed.remove("offline")
        assert set(re.findall(r'#include "(\w+)/', path.read_text())) <= allowed, path


def test_public_headers_include_only_each_other_and_the_standard_library():
    for path in (ROOT / "cpp/include/mbica").iterdir():
        for name in re.findall(r"#include (.*)", path.read_text()):
            assert re.fullmatch(r'"mbica/\w+\.h(pp)?"|<[a-z_.]+>', name), path


def test_python_folders_depend_one_way():
    def layer(name):
        return PYTHON_LAYERS.index(name if name in PYTHON_LAYERS else "public")

    package = ROOT / "python/mbica"
    for path in set(package.rglob("*.py")) - {package / "__main__.py"}:
        parts = path.relative_to(package).parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                names = [node.module] if node.module else [alias.name for alias in node.names]
                assert all(layer(name.split(".")[0]) <= layer(parts[0]) for name in names), path
