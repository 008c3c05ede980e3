"""Each warning about residuals fires where it should, and together they are rare elsewhere."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import regpoly as rp
from regpoly import AdequacyWarning


def warned(x, y, degree=2, **options):
    model = rp.fit(x, y, **{"degree": degree, "alpha": 0, "cv": None} | options)
    return tuple(found.text for found in model.info.findings if found.level == "adequacy")


def curve(x):
    return 5 + 3 * x + 0.2 * x**2


def noisy(rows, seed=0):
    x = np.linspace(1, 10, rows)
    return x, curve(x) + np.random.default_rng(seed).normal(size=rows)


def test_lack_of_fit_reaches_the_user():
    x = np.repeat(np.linspace(1, 10, 6), 5)
    y = curve(x) + np.random.default_rng(0).normal(0, 0.5, 30)
    with pytest.warns(AdequacyWarning, match=r"lack of fit.*F\(4, 24\).*higher degree"):
        model = rp.fit(x, y, degree=1, alpha=0)
    assert len(model.info.warnings) == 1 and not warned(x, y)


def test_a_slight_lack_of_fit_in_many_rows_is_shown_but_not_warned_of():
    x = np.repeat(np.linspace(1, 10, 6), 2_000)
    model = rp.fit(x, curve(x) + np.random.default_rng(0).normal(0, 12, len(x)), degree=1, alpha=0)
    assert "  significant: F(4, 11994)" in str(model.summary()) and not model.info.warnings


def test_copied_rows_are_not_taken_for_precise_repeats():
    x, y = noisy(40)
    x, y = np.append(np.tile(x, 2), x[:1]), np.append(np.tile(y, 2), y[0] + 0.5)
    assert not warned(x, y)


@pytest.mark.parametrize(("rows", "row", "size"), [(12, 0, 30), (30, 17, 8), (20_000, 12_345, 9)])
def test_an_outlier_is_named(rows, row, size):
    x, y = noisy(rows)
    y[row] += size
    (message,) = warned(x, y)
    assert message.startswith(f"row {row} ") and "huber" in message


def test_outliers_do_not_hide_each_other_nor_accuse_their_neighbours():
    x, y = noisy(30)
    y[[2, 15, 16]] += 12
    (message,) = warned(x, y)
    assert message.startswith("3 rows") and all(f"row {row} " in message for row in (2, 15, 16))


def test_many_wild_rows_get_one_short_warning():
    x, y = noisy(8_000)
    y[::50] += 60
    (message,) = warned(x, y)
    assert "% of the rows look like outliers" in message and len(message) < 250


@pytest.mark.parametrize("truth", [curve, np.sqrt])
def test_a_spike_in_exact_data_is_named(truth):
    x = np.linspace(1, 10, 40)
    y = truth(x)
    y[25] += 0.05
    (message,) = warned(x, y, degree=6)
    assert message.startswith("row 25 ")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_growing_spread_is_named_and_weights_cure_it(sign):
    x = np.repeat([1, 3, 10, 30, 100, 300.0], 5)
    y = sign * x * (2 + np.random.default_rng(0).normal(0, 0.1, 30))
    data = pd.DataFrame({"amount": x, "area": y})
    (message,) = warned(data, "area", degree=1)
    assert "spread grows" in message and 'weights="1/amount^2"' in message
    assert not warned(data, "area", degree=1, weights="1/amount^2")


CUBE = np.array([*product([-1.0, 0, 1], repeat=3), *[(0, 0, 0)] * 3])
DESIGNS = {
    "few": (np.linspace(1, 10, 8), None),
    "scattered": (np.random.default_rng(0).uniform(1, 10, 25), None),
    "many": (np.linspace(1, 10, 300), None),
    "repeated": (np.repeat(np.linspace(1, 10, 6), 5), None),
    "weighted": (DECADES := np.repeat([1, 3, 10, 30, 100, 300.0], 4), DECADES**-2),
    "factorial": (CUBE, None),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_correct_models_are_rarely_warned_of(design):
    (x, weights), random = DESIGNS[design], np.random.default_rng(1)
    mean = curve(x if x.ndim == 1 else x.sum(axis=1))
    noise = random.normal(size=(300, len(x))) / np.sqrt(1 if weights is None else weights)
    assert np.mean([bool(warned(x, mean + own, weights=weights)) for own in noise]) < 0.05


@pytest.mark.parametrize("truth", [curve, np.exp, np.sqrt, np.log, np.reciprocal])
def test_exact_data_show_no_outliers_or_spread_at_any_degree(truth):
    for rows, degree in product((10, 25, 200), (1, 2, 3, 5, 7)):
        x = np.linspace(0.2, 4, rows)
        found = [own for own in warned(x, truth(x), degree) if "turns back" not in own]
        assert not found, (rows, degree)


@pytest.mark.parametrize(
    "recorded",
    [lambda y: y.round(1), lambda y: [float(f"{own:.3g}") for own in y], np.float32, np.float64],
)
def test_rounding_alone_raises_nothing(recorded):
    for seed, repeats in product(range(15), (1, 3)):
        x = np.repeat(np.random.default_rng(seed).uniform(0.1, 30, 50), repeats)
        assert not warned(x, recorded(1 + np.pi * x**2))


def test_a_missed_shape_without_repeats_gets_a_note():
    x, y = noisy(80)
    y += 0.3 * x**2
    assert "Neighbouring residuals are alike" in str(rp.fit(x, y, degree=1, alpha=0).summary())
    assert not rp.fit(x, y, degree=2, alpha=0).info.notes


def test_published_calibrations(data_dir):
    hplc = data_dir / "messy/hplc-calibration.csv"
    first, *others = warned(hplc, "area", degree=1, features=["cc"])
    assert "F(8, 50) = 58.6" in first and "outlier" not in str(others)
    assert "spread grows" in str(warned(data_dir / "lab/toluene.csv", "peak_area", degree=1))
    massart = pd.read_csv(data_dir / "lab/massart.csv")
    assert "outlier" not in str(warned(massart, "y", degree=1))
    massart.loc[14, "y"] = 54
    assert "row 14 looks like an outlier" in str(warned(massart, "y", degree=1))
