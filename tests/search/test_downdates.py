"""Held-out errors from one fit, against refitting without each fold."""

import tracemalloc

import numpy as np
import pytest
from truth import surface

import regpoly as rp
from regpoly.search import downdates
from regpoly.search.scoring import Scorers


@pytest.mark.parametrize("folds", [10, 45])
@pytest.mark.parametrize("options", [{}, {"log": ["y"]}, {"weights": "w"}])
def test_they_are_those_of_refitting(monkeypatch, folds, options):
    x, y = surface(45, 2)
    table = {"a": x[:, 0], "b": x[:, 1], "y": np.exp(y), "w": 1 + np.arange(45) % 3}

    def errors():
        settings = {"degree": [1, 2, 3], "alpha": 0, "cv": folds, "features": ["a", "b"]}
        search = rp.fit(table, "y", **settings, **options).info.search
        return [(candidate.mean_mse, candidate.se_mse) for candidate in search.candidates]

    quick = errors()
    monkeypatch.setattr(downdates, "suits", lambda *_: False)
    np.testing.assert_allclose(quick, errors(), rtol=1e-8)


@pytest.mark.parametrize("folds", [10, 45])
@pytest.mark.parametrize("options", [{}, {"weights": "w"}])
def test_those_of_subsets_are_those_of_choosing_again_in_each_fold(monkeypatch, folds, options):
    rng = np.random.default_rng(0)
    table = dict(zip("abc", rng.uniform(1, 3, (3, 45)), strict=True), w=1 + np.arange(45) % 3)
    table["y"] = 2 * table["a"] * table["b"] - table["c"] ** 2 + rng.normal(0, 0.1, 45)
    pairs, quick = [], Scorers.of_subsets

    def both(scorers, plan, most):
        assert scorers.by_downdates
        refitted = scorers.in_folds(plan, lambda fold: fold.subsets(most))
        # A refitted fold has a centre of its own, and so other products to choose among.
        if len(plan.terms) == 3 or not plan.center:
            pairs.append((quick(scorers, plan, most), refitted))
        return refitted

    monkeypatch.setattr(Scorers, "of_subsets", both)
    rp.fit(table, "y", features=list("abc"), cv=folds, **options)
    assert {len(found) for found, _ in pairs} >= {1, 4}
    for found, refitted in pairs:
        np.testing.assert_allclose(found, refitted, rtol=1e-6)


@pytest.mark.parametrize("by_downdates", [True, False])
def test_a_row_that_is_left_out_alone_keeps_its_weight(monkeypatch, by_downdates):
    monkeypatch.setattr(downdates, "suits", lambda *_: by_downdates)
    x = np.geomspace(1, 1000, 12)
    y, w = 5 * x * np.random.default_rng(0).normal(1, 0.03, 12), x**-2.0
    others = [np.arange(12) != row for row in range(12)]
    lines = [np.polyfit(x[kept], y[kept], 1, w=w[kept] ** 0.5) for kept in others]
    squares = np.square(y - [np.polyval(line, at) for line, at in zip(lines, x, strict=True)])
    for cv, expected in ("auto", squares @ w / w.sum()), (12, squares.mean()):
        line, _ = rp.fit(x, y, degree=[1, 2], alpha=0, weights=w, cv=cv).info.search.candidates
        assert line.mean_mse == pytest.approx(expected)


def test_leaving_each_of_many_rows_out_keeps_no_summary_of_each():
    x, y = surface(3000, 6)
    rp.fit(x[:50], y[:50], degree=2, alpha=0, cv=50)
    tracemalloc.start()
    info = rp.fit(x, y, degree=2, alpha=0, cv=3000).info
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    design = np.column_stack([np.ones(3000), x, *(x[:, j:] * x[:, [j]] for j in range(6))])
    q = np.linalg.qr(design)[0]
    left_out = (y - q @ (q.T @ y)) / (1 - np.square(q).sum(axis=1))
    assert info.cv_rmse == pytest.approx(np.sqrt(np.mean(left_out**2)), rel=1e-9)
    assert peak < 3000 * 28 * 28 * 8


def test_folds_are_refitted_where_a_downdate_is_singular(monkeypatch):
    refused = []

    def singular(matrices, sides):
        refused.append(matrices)
        raise np.linalg.LinAlgError

    x = np.linspace(0, 1, 20)
    y = np.sin(3 * x) + np.random.default_rng(0).normal(0, 0.1, 20)
    expected = rp.fit(x, y, degree=[1, 2, 3], alpha=0, cv=10).info.cv_rmse
    monkeypatch.setattr(downdates.np.linalg, "solve", singular)
    assert rp.fit(x, y, degree=[1, 2, 3], alpha=0, cv=10).info.cv_rmse == pytest.approx(expected)
    assert len(refused) == 3


@pytest.mark.parametrize("rows", [30, 130])
def test_those_of_adaptive_terms_are_those_of_refitting(monkeypatch, rows):
    x, y = surface(rows, 3)
    weights, made, make = 1 + np.arange(rows) % 3, [], downdates.of

    def figures():
        info = rp.fit(x, y, weights=weights, terms="adaptive").info
        return info.search.chosen.mean_mse, info.cv_rmse, info.residual_sd

    monkeypatch.setattr(downdates, "of", lambda *given: made.append(make(*given)) or made[-1])
    quick = figures()
    assert made and all(np.isfinite(found.misses).all() for found in made)
    monkeypatch.setattr(downdates, "suits", lambda *_: False)
    assert quick == pytest.approx(figures(), rel=1e-6)


def test_a_penalised_curve_with_a_far_row_reports_the_errors_that_chose_it():
    # Standardised without that row, high powers would be next to free, and miss it by far.
    x = np.linspace(0.3, 5, 10)
    planck = 1e4 / x**5 / np.expm1(4.8 / x)
    model = rp.fit(x, [float(f"{value:.2g}") for value in planck])
    assert model.predict(x) == pytest.approx(planck, rel=0.05)
    assert model.info.cv_rmse < 0.1 * planck.std()
