"""Runs the how-to pages as typed, and holds the lines on them to what the commands print."""

import ctypes
import re
import runpy
import shlex
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import regpoly as rp
from regpoly.cli.commands import app

ROOT = Path(__file__).parents[2]
NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e[-+]?\d+)?")


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "".join(re.findall(f"```{language}\n(.*?)```", text, re.DOTALL))


def parsed(line):
    """Its words and numbers. A certificate's gap is rounding noise, and differs by processor."""
    line = re.sub(r"\(gap .*", "", line)
    return NUMBER.sub("#", line).split(), [float(own) for own in NUMBER.findall(line)]


def output_of(command):
    """regpoly runs in this process, which spares each command its start."""
    program, *words = shlex.split(command)
    if program != "regpoly":
        return subprocess.check_output(command, shell=True, encoding="utf-8")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", rp.RegpolyWarning)
        done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    ours = (own.message for own in caught if issubclass(own.category, rp.RegpolyWarning))
    return "".join(f"warning: {message}\n" for message in ours) + done.stdout


def run_page(page):
    """Returns the names that its Python leaves."""
    for step in re.split(r"^\$ ", blocks(page, "console"), flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        output = output_of(command)
        assert output.count("warning:") == step.count("warning:"), output
        printed = [parsed(line) for line in output.splitlines()]
        for line in set(shown) - {"...", ""}:
            words, numbers = parsed(line)
            expected = words, pytest.approx(numbers, rel=1e-5, abs=0)
            assert expected in printed, f"{line}\nis not in\n{output}"
    names = {}
    exec(blocks(page, "python"), names)
    return names


@pytest.mark.skipif(shutil.which("cc") is None, reason="there is no C compiler")
def test_the_calibrations_give_back_what_was_simulated():
    found = run_page("calibration.md")
    assert found["low"] < np.roots([-0.18, 120, 4 - 250]).min() < found["high"]
    assert found["reading"] == pytest.approx(4 + 0.16 * 50 - 4e-5 * 50**2, abs=0.01)
    assert not pd.read_csv("standards.csv").outlier.any()

    subprocess.run(["cc", "-shared", "-fPIC", "celsius.c", "-lm", "-o", "celsius.so"], check=True)
    celsius = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(
        ("celsius", ctypes.CDLL("./celsius.so"))
    )
    kelvin = 1 / np.polyval([8.77e-8, 0, 2.341e-4, 1.129e-3], np.log(10_000))
    assert celsius(10_000) == pytest.approx(kelvin - 273.15, abs=0.01)

    cell = rp.fit("examples/load-cell.xlsx", "signal", degree=2, alpha=0)
    _, low, high = cell.invert(12.5).solutions[0]
    true_load = np.roots([-3e-6, 0.04, 0.12 - 12.5]).min()
    assert low < true_load < high and low < float(subprocess.check_output("./weigh")) < high


def test_the_response_surfaces_have_the_simulated_terms_and_optima():
    found = run_page("response-surface.md")
    u, v = np.linalg.solve([[6, 1], [1, 4]], [2, 1.5])
    peak = found["peak"].inputs
    assert (peak["temperature"], peak["time"]) == pytest.approx((150 + 10 * u, 30 + 5 * v), abs=0.3)
    assert found["compromise"].inputs["temperature"] < peak["temperature"]

    reaction = rp.load("reaction.json")
    best = reaction.optimize()[0]
    assert len(reaction.coefficients()) == 1 + 6
    assert (best.inputs["catalyst"], best.no_effect) == ("B", ("stirring",))
    settings = best.inputs["temperature"], best.inputs["time"]
    assert settings == pytest.approx((80 + 20 * 7 / 12, 40 + 20 * 3 / 8), abs=1)

    blend = rp.load("blend.json").optimize()[0].inputs
    assert blend == pytest.approx({"resin": 0.4, "filler": 0, "solvent": 0.6}, abs=0.02)


def test_the_page_on_adequacy():
    assert run_page("adequacy.md")["worst"] < 6


def test_the_pages_on_models_and_plots():
    found = run_page("model.md")
    peak = found["surface"].stationary_point({"c": 1}).inputs
    assert (peak["a"], peak["b"]) == pytest.approx((1.2, 0.6), abs=0.02)
    assert found["line"].invert(620).x == pytest.approx(4, abs=0.2)
    run_page("plots.md")
    assert "No check speaks against this model" in Path("report.html").read_text(encoding="utf-8")


def test_the_page_on_exports():
    found = run_page("export.md")
    assert "double celsius(double voltage)" in found["source"] and "D2" in found["formula"]


def test_the_example_tables_are_what_the_simulation_writes():
    runpy.run_path("examples/simulate.py")
    written = list(Path().glob("*.csv"))
    assert len(written) == 8
    for path in written:
        assert path.read_text() == Path("examples", path).read_text()
