"""Held-out errors from one fit, against refitting without each fold."""

import tracemalloc

import numpy as np
import pytest
from truth import surface

import regpoly as rp
from regpoly.search import downdates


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
    def singular(matrices):
        raise np.linalg.LinAlgError

    x = np.linspace(0, 1, 20)
    y = np.sin(3 * x) + np.random.default_rng(0).normal(0, 0.1, 20)
    expected = rp.fit(x, y, degree=[1, 2, 3], alpha=0, cv=10).info.cv_rmse
    monkeypatch.setattr(downdates.np.linalg, "inv", singular)
    assert rp.fit(x, y, degree=[1, 2, 3], alpha=0, cv=10).info.cv_rmse == pytest.approx(expected)
