"""From a table, through a fit, to an equation and to code."""

from datetime import datetime, time, timedelta

import numpy as np
import pytest
from export_runners import defined, run_c, run_javascript, run_spreadsheet, run_sql

import regpoly as rp
from regpoly.export import formula_of

pd = pytest.importorskip("pandas")


def test_exported_code_predicts_as_the_model_does(tmp_path):
    random, count = np.random.default_rng(0), 120
    units = random.integers(0, 100_000, count).tolist()
    sites = [("north", "it's", "南")[row % 3] for row in range(count)]
    days = [datetime(2024, 1, 1) + timedelta(days=row) for row in range(count)]
    frame = pd.DataFrame({"units sold": units, "site": sites, "day": days})
    frame["y"] = (frame["units sold"] / 5e4) ** 4 + np.arange(count) % 3 * np.arange(count) / 50
    frame["y"] += random.normal(0, 0.1, count)
    model = rp.fit(frame, "y", degree=4, alpha=0)
    expected = pytest.approx(np.asarray(model.predict(frame)), rel=1e-10, abs=1e-10)
    rows = list(zip(units, sites, days, strict=True))
    predict = defined(model.export("python"))
    assert predict(frame["units sold"], frame["site"], frame["day"]) == expected
    assert run_c(model.export("c", name="sales"), rows, tmp_path, "sales") == expected
    assert run_javascript(model.export("javascript"), rows, tmp_path) == expected


@pytest.mark.parametrize("degree", [2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_an_exact_law_is_printed_without_rounding_dust(degree, seed):
    x, y, z = np.random.default_rng(seed).normal([0, 0, 25], 8, (300, 3)).T
    lorenz = rp.fit(
        {"x": x, "y": y, "z": z, "dy": 28 * x - y - x * z}, "dy", degree=degree, alpha=0
    )
    assert lorenz.equation() == "dy = 28*x - y - x*z"
    t = 115 + x
    far = rp.fit({"t": t, "z": z, "y": 0.3 * t**3 + t * z}, "y", degree=3, alpha=0)
    assert far.equation() == "y = t*z + 0.3*t^3"


def test_the_printed_equation_is_the_fit():
    year = np.arange(1990, 2026)
    y = 60 + 8 * ((year - 2008) / 18) ** 3 + np.random.default_rng(0).normal(0, 0.5, len(year))
    frame = pd.DataFrame({"year": year, "y": y})
    model = rp.fit(frame, "y", degree=3, alpha=0)
    right = model.equation().splitlines()[0].removeprefix("y = ").replace("^", "**")
    found = eval(right, {"year": year.astype(float)})
    assert np.abs(found - model.predict(frame)).max() <= 1e-6 * y.std(ddof=1)


def shift_log(rows=40):
    """Every kind of column, each with an effect. One dose is missing."""
    random, start = np.random.default_rng(0), datetime(2024, 1, 1)
    minutes, days, hours, kind, dose = random.integers(1, [1400, 300, 90, 4, 50], (rows, 5)).T
    columns = {
        "clock": [time(*divmod(minute, 60)) for minute in minutes.tolist()],
        "day": [start + timedelta(day) for day in days.tolist()],
        "aged": [timedelta(hours=hour) for hour in hours.tolist()],
        "kind": [("p", "it's", "r")[number - 1] for number in kind],
        "dose": [*map(float, dose[:-1]), None],
    }
    y = np.exp(minutes / 700 + days / 300 + (hours / 90) ** 2 + kind / 3) * dose**0.3
    return columns, y * random.normal(1, 0.02, rows)


_FITS = [
    {"degree": 2, "alpha": 0, "transform": {"dose": "log", "y": "log"}},
    {"terms": "adaptive", "structure": rp.Structure(max_terms=12)},
]


def test_a_formula_gives_the_predictions_on_the_very_sheet_that_was_fitted(tmp_path):
    (columns, y), book = shift_log(), pytest.importorskip("openpyxl").Workbook()
    book.active.append([*columns, "y"])
    for row in zip(*columns.values(), y, strict=True):
        book.active.append(row)
    assert [book.active[cell].number_format for cell in ("A2", "C2")] == ["h:mm:ss", "[hh]:mm:ss"]
    book.save(path := tmp_path / "log.xlsx")
    models = [rp.fit(path, "y", missing="fill", **options) for options in _FITS]
    rows = list(zip(*columns.values(), strict=True))
    found = run_spreadsheet(
        {k: (formula_of(model), rows) for k, model in enumerate(models)}, tmp_path
    )
    for k, model in enumerate(models):
        np.testing.assert_allclose(np.array(found[k], float), model.predict(path), rtol=1e-9)


@pytest.mark.parametrize("options", _FITS)
def test_a_query_gives_the_predictions_for_every_kind_of_column(database, options):
    columns, y = shift_log()
    frame = pd.DataFrame(columns).assign(y=y)
    model = rp.fit(frame, "y", missing="fill", **options)
    found = run_sql(database, formula_of(model), list(zip(*columns.values(), strict=True)))
    np.testing.assert_allclose(found, model.predict(frame), rtol=1e-9)
