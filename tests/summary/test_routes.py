"""Every way from rows to sums, against the explicit matrix."""

import numpy as np
import pandas as pd
import pytest

from regpoly.rows.opening import from_xy
from regpoly.summary.cells import Cells
from regpoly.summary.routes import MomentRoute, ProductRoute, RootRoute, summarise
from regpoly.summary.term_sums import TermSums
from regpoly.terms import Family


def assert_gram(route, data, terms, y, w):
    basis, centres = data.extent.basis(data.centred), np.arange(y.shape[1]) + 0.5
    cells = {"cells": Cells.of(data.variables, terms)} if route is MomentRoute else {}
    (summary,) = summarise(data.rows, route(terms, basis, centres, **cells))
    u = (data.rows.held("").x - basis.centre) / basis.scale
    explicit = [np.prod(u**powers, axis=1) for powers in terms.powers()]
    explicit = np.column_stack([*explicit, y - centres]) * np.sqrt(w)[:, None]
    gram = summary.matrix @ summary.matrix.T if summary.is_root else summary.matrix
    norms = np.linalg.norm(explicit, axis=0)
    assert np.abs((gram - explicit.T @ explicit) / np.outer(norms, norms)).max() < 1e-13


def drawn(rows, inputs, targets):
    rng = np.random.default_rng(rows)
    x, y = rng.normal(3, 2, (rows, inputs)), rng.normal(size=(rows, targets))
    return x, y, rng.uniform(0.1, 2, rows)


@pytest.mark.parametrize("route", [MomentRoute, ProductRoute, RootRoute])
@pytest.mark.parametrize(
    ("inputs", "degree", "rows", "targets"),
    [(1, 9, 7, 1), (2, 2, 9001, 1), (3, 5, 777, 3), (8, 3, 1300, 8), (25, 2, 600, 1)],
)
def test_every_route_gives_the_gram_matrix(route, inputs, degree, rows, targets):
    x, y, w = drawn(rows, inputs, targets)
    assert_gram(route, from_xy(x, y, w), Family.complete(inputs, degree).terms(degree), y, w)


@pytest.mark.parametrize("route", [MomentRoute, ProductRoute, RootRoute])
@pytest.mark.parametrize("interaction", [2, 4])
@pytest.mark.parametrize(
    "caps", [(4, 1, 1, 2, 1), (0, 1, 1, 4, 1), (4, 0, 0, 0, 0), (3, 0, 1, 2, 0)]
)
def test_factors_and_caps(route, interaction, caps):
    x, y, w = drawn(900, 2, 2)
    levels = np.random.default_rng(0).choice(list("pqr"), (2, 900))
    frame = pd.DataFrame({"a": x[:, 0], "f": levels[0], "b": x[:, 1], "g": levels[1] == "p"})
    terms = Family((0, 1, 1, 2, 3), caps, interaction).terms(4)
    assert_gram(route, from_xy(frame, y, w), terms, y, w)


@pytest.mark.parametrize("degree", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("family", [Family.complete(9, 5), Family((0, 1, 1, 2), (5, 1, 1, 2), 2)])
def test_sums_over_all_terms(family, degree):
    rng = np.random.default_rng(degree)
    terms = family.terms(degree)
    u, v = rng.uniform(-1, 1, (terms.variables, 1100)), rng.normal(size=1100)
    expected = [np.prod(u.T**powers, axis=1) @ v for powers in terms.powers()]
    np.testing.assert_allclose(TermSums(terms)(u, v), expected, atol=1e-11)
