"""Runs the how-to pages as typed, and holds the numbers on them to what the commands print."""

import os
import re
import runpy
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import regpoly as rp

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


def decimals(text):
    return np.array(re.findall(r"\d+\.\d+(?:e[-+]?\d+)?", text), dtype=float)


def run_page(page):
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        done = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        # A certificate's gap is rounding noise, which differs between processors.
        for number in decimals(re.sub(r"\(gap .*", "", shown)):
            assert np.isclose(decimals(done.stdout), number, rtol=1e-5, atol=0).any(), command
    return done.stdout


@pytest.mark.skipif(shutil.which("cc") is None, reason="there is no C compiler")
def test_the_calibration_ends_in_c_that_gives_the_true_load():
    from_c = float(run_page("calibration.md"))
    _, low, high = rp.load("cell.json").invert(12.5).solutions[0]
    true_load = np.roots([-3e-6, 0.04, 0.12 - 12.5]).min()
    assert low < true_load < high and low < from_c < high


def test_the_response_surface_finds_the_simulated_terms_and_optimum():
    assert "at its high bound" in run_page("response-surface.md")
    found = {}
    exec(*blocks("response-surface.md", "python"), found)
    best = found["best"]
    assert len(found["model"].coefficients()) == 1 + 6
    assert (best.inputs["catalyst"], best.no_effect) == ("B", ("stirring",))
    settings = best.inputs["temperature"], best.inputs["time"]
    assert settings == pytest.approx((80 + 20 * 7 / 12, 40 + 20 * 3 / 8), abs=1)
    assert found["low"] < 82 + 49 / 24 + 9 / 16 < found["high"]


def test_the_example_tables_are_what_the_simulation_writes():
    runpy.run_path("examples/simulate.py")
    for name in ("sensor.csv", "reaction.csv"):
        assert Path(name).read_text() == Path("examples", name).read_text()
