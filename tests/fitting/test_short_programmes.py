"""A few terms, chosen and fitted under another loss or a constraint."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
RISING = {"a": "increasing"}


def sparse(wild, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-1, 1, (200, 5)), columns=list("abcde"))
    y = 1 + 3 * table.a + 2 * table.b * table.c + rng.normal(0, 0.05, 200)
    # Wild rows that least squares would give terms of their own.
    return table.assign(y=y + 300 * (np.arange(200) < wild) * (table.d + table.e))


def terms(model):
    return [row.term for row in model.coefficients() if abs(row.value) > 0][1:]


@pytest.mark.parametrize(
    ("wild", "options"),
    [(10, {"loss": "huber"}), (0, {"structure": rp.Structure(monotone=RISING)})],
)
def test_the_default_leaves_out_what_a_sparse_law_lacks(wild, options):
    model = rp.fit(sparse(wild), "y", **options)
    assert model.info.certificate.optimal and model.info.search.chosen.max_terms == 2
    assert terms(model) == ["a", "b*c"]


@pytest.mark.parametrize(
    "options",
    [
        {"structure": rp.Structure(max_terms=2), "alpha": 0},
        {"structure": rp.Structure(refit=True), "penalty": "lasso", "alpha": 0.01},
    ],
)
def test_huber_picks_the_true_terms_and_fits_them_as_if_listed(options):
    table = sparse(10)
    model = rp.fit(table, "y", loss="huber", degree=2, center=False, cv=None, **options)
    assert terms(model) == ["a", "b*c"] and model.info.certificate.optimal
    listed = rp.fit(table, "y", loss="huber", terms=["a", "b*c"], features=list("abcde"))
    np.testing.assert_allclose(model.predict(table), listed.predict(table), atol=1e-6)


def test_parents_are_kept():
    structure = rp.Structure(max_terms=4, keep_parents=True)
    model = rp.fit(sparse(10), "y", loss="huber", degree=2, structure=structure)
    assert terms(model) == ["a", "b", "c", "b*c"]


def test_three_terms_of_a_sine_are_its_odd_minimax_ones():
    x = np.linspace(-1.5, 1.5, 201)
    model = rp.fit({"x": x, "y": np.sin(x)}, "y", loss="max", structure=rp.Structure(max_terms=3))
    odd = x[:, None] ** [1, 3, 5]
    limits = np.column_stack([np.vstack([odd, -odd]), -np.ones(402)])
    least = linprog([0, 0, 0, 1], limits, np.append(np.sin(x), -np.sin(x)), bounds=(None, None)).fun
    assert model.info.max_error == pytest.approx(least, rel=1e-3)
    assert np.count_nonzero(model.polynomial.coef[1:]) == 3
    assert any("complete ones" in note for note in model.info.notes)


def test_a_short_fit_obeys_its_constraints():
    x = np.linspace(-2, 2, 100)
    y = x**3 - x + np.random.default_rng(0).normal(0, 0.1, 100)
    structure = rp.Structure(max_terms=2, monotone=RISING, through=[{"a": 2, "y": 6}])
    model = rp.fit({"a": x, "y": y}, "y", structure=structure)
    curve = model.predict({"a": np.linspace(-2, 2, 4001)})
    assert np.diff(curve).min() > -1e-9 and curve[-1] == pytest.approx(6, abs=1e-9)
    assert np.count_nonzero(model.polynomial.coef[1:]) <= 2 and model.info.train_rmse < 0.6


def test_too_few_terms_for_the_points_are_named():
    points = [{"a": a, "y": y} for a, y in [(0, 0), (1, 5), (2, 1), (3, 7)]]
    structure = rp.Structure(max_terms=1, through=points)
    with pytest.raises(rp.RegpolyError, match="too few to pass through"):
        rp.fit(sparse(0)[["a", "y"]], "y", degree=4, structure=structure)
