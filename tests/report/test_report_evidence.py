"""What a report vouches for: its verdict, its origin and its tables."""

import hashlib
import html
import re
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pictures_cases import case, design, parabola, quietly
from report_reading import rows_of, section
from typer.testing import CliRunner

import regpoly as rp
from regpoly.cli.commands import app
from regpoly.document.verdict import verdict
from regpoly.report import write_report

X = np.repeat(np.linspace(1, 10, 10), 6)
NOISE = np.random.default_rng(0).normal(0, 1, 60)
SMOOTH = np.linspace(1, 10, 60)


@pytest.fixture
def written(tmp_path):
    def written(model, data):
        write_report(model, data, tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return written


@pytest.mark.parametrize(
    ("x", "y", "tone", "headline"),
    [
        (X, 3 * X + NOISE, "good", "No check speaks against"),
        (X, X**2 + NOISE, "bad", "misses the data by more than their noise"),
        (X, NOISE, "bad", "no better than the mean"),
        (X, 3 * X + NOISE + 12 * (np.arange(60) == 20), "doubt", "Some rows lie far"),
        (X, 30 * X + X**1.5 * NOISE / 3, "doubt", "noise is uneven"),
        (SMOOTH, np.sqrt(SMOOTH), "doubt", "a pattern, not noise"),
        ([0, 1], [1, 3], "doubt", "No row is left over"),
    ],
)
def test_each_verdict_can_be_reached(x, y, tone, headline):
    found = verdict(quietly(x, y, degree=1, alpha=0, cv=None))
    assert found.tone == tone and headline in found.headline


def test_a_check_that_did_not_run_is_not_ticked():
    counts = np.random.default_rng(0).poisson(np.exp(X / 3))
    residuals = verdict(quietly(X, counts, degree=1, alpha=0, link="log")).checks[2]
    assert residuals.tone == "unknown" and residuals.finding.startswith("Not tested where")


@pytest.mark.parametrize(("bend", "tone"), [(0.35, "unknown"), (3, "doubt")])
def test_no_headline_rests_on_a_few_repeats(bend, tone):
    x = np.r_[np.linspace(1, 10, 10), 2, 4, 6, 8]
    found = verdict(quietly(x, 30 * x + bend * x**2 + NOISE[:14], degree=1, alpha=0, cv=None))
    lack = found.checks[1]
    assert lack.tone == tone and lack.finding.startswith("Significant: F(8, 4)")
    assert "misses the data" not in found.headline


def test_a_solver_that_stopped_short_comes_first():
    descent = rp.GradientDescent("plain", 1e-7)
    found = verdict(quietly(X, X**2 + NOISE, degree=1, alpha=0, cv=None, solver=descent))
    assert found.tone == "bad" and "solver" in found.headline


def test_a_small_design_is_judged_one_run_at_a_time():
    runs = pd.DataFrame(design())[:9]
    terms = rp.expand(runs[["heat", "time"]] - [150, 30], 2)
    left_out = sm.OLS(runs["yield"], terms).fit().get_influence().resid_press
    check = verdict(quietly(runs, "yield", degree=2, alpha=0)).checks[0]
    assert check.tone == "good"
    assert f"about {np.sqrt(np.mean(left_out**2)):.3g}," in check.finding


def test_the_command_names_itself_and_its_data_and_only_the_report_has_a_date(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(parabola()).to_csv("my rows.csv", index=False)
    flags = ["--target", "y", "--degree", "2", "--report", "r.html", "-o", "m.json"]
    monkeypatch.setattr(sys, "argv", ["/usr/bin/regpoly", "fit", "my rows.csv", *flags])
    pages, models = [], []
    for day in (0, 1):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(day * 86_400))
        assert CliRunner().invoke(app, sys.argv[1:], catch_exceptions=False).exit_code == 0
        pages.append(html.unescape((tmp_path / "r.html").read_text(encoding="utf-8")))
        models.append((tmp_path / "m.json").read_bytes())
    digest = hashlib.sha256((tmp_path / "my rows.csv").read_bytes()).hexdigest()
    assert f"1970-01-01 00:00 UTC, by regpoly {rp.__version__}" in pages[0]
    assert f"regpoly fit 'my rows.csv' {' '.join(flags)}" in pages[0]
    assert f"{digest}  my rows.csv" in pages[0]
    assert pages[0] == pages[1].replace("1970-01-02", "1970-01-01") != pages[1]
    assert models[0] == models[1]


def test_a_calibration_has_its_points_its_limits_and_a_digest_of_its_values(written):
    data = {"x": X[::2], "y": (3 * X + NOISE + 12 * (np.arange(60) == 20))[::2]}
    model = quietly(data, "y", degree=1, alpha=0)
    page, fit = written(model, data), sm.OLS(data["y"], sm.add_constant(data["x"])).fit()
    assert "R² 0." in page and "R^2" not in page
    assert page.index('id="verdict"') < page.index('id="equation"')
    values = np.column_stack([data["x"], data["y"]]).astype("<f8")
    assert hashlib.sha256(values.tobytes()).hexdigest() in page

    head, *rows = rows_of(section(page, "points"))
    points, influence = pd.DataFrame(rows, columns=head).astype(float), fit.get_influence()
    np.testing.assert_allclose(points.studentized, influence.resid_studentized_external, atol=0.005)
    back = (data["y"] - fit.params[0]) / fit.params[1]
    np.testing.assert_allclose(points["read back"], back, rtol=1e-5)
    assert re.findall(r'marked"><th scope="row">(\d+)', section(page, "points")) == ["11"]
    decision = float(rows_of(section(page, "limits"))[1][1])
    assert decision == pytest.approx(model.detection_limits().decision, rel=1e-3)


def test_an_experiment_has_its_surface(written):
    model = quietly(design(), "yield", degree=2, alpha=0)
    page = written(model, design())
    point = dict(rows_of(section(page, "stationary"))[i] for i in range(4))
    assert point[""] == "a maximum"
    assert (float(point["heat"]), float(point["time"])) == pytest.approx((155, 30), abs=0.1)
    assert "Contours over heat and time" in section(page, "contours")
    coded = rows_of(section(page, "coefficients").split("In coded units")[1])[1:]
    assert [float(row[1]) for row in coded] == pytest.approx([49, 4, -1, -4, 2, -2], abs=0.06)
    assert "pure error" in section(page, "anova") and "<svg" in section(page, "sensitivity")


def test_several_models_share_a_page_and_each_shows_its_own_rows(written):
    data = pd.DataFrame({"cell": ["a", "b"] * 30, "x": X, "y": 3 * X + NOISE})
    data.loc[data.cell == "b", "y"] += data.x**2
    data.loc[60] = "dead", 1.0, np.nan
    page = written(quietly(data, "y", by="cell", degree=1, alpha=0), data)
    overview = html.unescape(section(page, "overview"))
    assert re.findall(r'<li class="(\w+)"><a', overview) == ["good", "bad"]
    assert "1 model could not be fitted" in overview and "dead" in overview
    shown = [int(row[0]) for row in rows_of(section(page, "points-2"))[1:]]
    assert shown == list(range(2, 61, 2))
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))


def test_a_huber_fit_lists_its_wild_row_and_names_its_own_error(written):
    page = html.unescape(written(*case("huber")))
    assert "Some rows lie far from the fit" in page and "leave out 1 wild row" in page
    assert "Cross-validated Huber error" in page and "Cross-validated RMSE" not in page
    place, residual, _ = rows_of(section(page, "discounted"))[1]
    assert place.startswith("row 30") and float(residual) == pytest.approx(5000, abs=2)


def test_the_max_loss_leads_with_its_largest_error():
    model, data = case("max")
    largest = np.abs(data["y"] - model.predict(data)).max()
    assert verdict(model).headline == f"No row is off by more than {largest:.3g}."
