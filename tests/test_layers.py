"""Imports point one way, those for type hints and those inside functions included."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import regpoly

ROOT = Path(regpoly.__file__).parent


def imports():
    paths = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in ROOT.rglob("*.py")
    }
    found = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module in paths:
                modules = (f"{node.module}.{alias.name}" for alias in node.names)
                found[name] |= {module if module in paths else node.module for module in modules}
    return {name: others - {"regpoly"} for name, others in found.items() if name != "regpoly"}


def test_no_file_imports_another_in_a_circle():
    graph = imports()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 100


def test_nothing_beneath_the_model_imports_it():
    importers = {
        name.split(".")[1]
        for name, others in imports().items()
        if any(other.startswith("regpoly.model.") for other in others)
    }
    assert importers <= {"model", "fitting", "estimators", "plots", "report", "cli"}
