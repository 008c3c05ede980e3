"""Every page prints what it shows, and the guides' answers are those that were simulated."""

import ctypes
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pages
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import regpoly as rp


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_page(name):
    """Returns the names that its Python leaves."""
    (page,) = (own for own in pages.PAGES if own.name == name)
    examples, names = pages.run(page, Path.cwd())
    for example in examples:
        told = [example.source, "shows", *example.shown, "but prints", *example.printed]
        assert example.is_true, "\n".join(told)
    return names


# The others have a test of their own, which also checks what their prose says.
WITH_OWN_TEST = re.findall(r'run_page\("(.*?)"\)', Path(__file__).read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [own.name for own in pages.PAGES if own.name not in WITH_OWN_TEST])
def test_a_page_prints_what_it_shows(name):
    run_page(name)


@pytest.mark.parametrize(
    ("shown", "printed", "is_true"),
    [
        (["x = 1.23"], ["x = 1.24"], True),
        (["x = 1.23"], ["x = 1.25"], False),
        (["x = 1.23"], ["x = -1.23"], False),
        (["degree 3"], ["degree 4"], False),
        (["b"], ["a", "b"], False),
        (["...", "b"], ["a", "b"], True),
        (["b", "...", "a"], ["a", "b"], False),
        (["...", "b"], ["warning: a", "b"], False),
        ([], ["a"], False),
    ],
)
def test_the_comparison_can_fail(shown, printed, is_true):
    assert pages.Example("print()", shown, printed, (0, 0)).is_true == is_true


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


def test_the_forecast_is_as_good_as_was_promised():
    found = run_page("forecast.md")
    error = np.sqrt(np.mean((found["forecast"] - found["future"].co2) ** 2))
    assert error < found["model"].info.cv_rmse


def test_the_penguin_with_a_gap_weighs_about_what_is_predicted():
    with threadpool_limits(1):  # Boosting's threads spin while they wait for a busy core.
        found = run_page("scikit-learn.md")
    assert abs(found["mean"][0] - found["y"].iloc[3]) < 2 * found["std"][0]


def test_the_axis_that_the_architecture_shows_works():
    from regpoly.axes import IDENTITY
    from regpoly.axes.axis import Scale

    assert run_page("architecture.md")["Root"]().ends(Scale((0, 8), None, IDENTITY)) == (1, 3)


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
    runpy.run_path(str(pages.ROOT / "examples" / "simulate.py"))
    written = list(Path().glob("*.csv"))
    assert len(written) == 8
    for path in written:
        assert path.read_text() == Path(pages.ROOT, "examples", path).read_text()
