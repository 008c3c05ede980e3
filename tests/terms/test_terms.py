from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures

import regpoly as rp
from regpoly.rows.arrays import from_arrays
from regpoly.summary.routes import MomentRoute, ProductRoute, RootRoute, summarise
from regpoly.summary.term_sums import TermSums
from regpoly.terms import Family


def test_expanding_a_row():
    assert rp.expand([[4, 5, 6]], 2).tolist() == [[1, 4, 5, 6, 16, 20, 24, 25, 30, 36]]
    assert rp.expand([[4, 5]], 0).tolist() == [[1]]


@given(st.integers(1, 6), st.integers(1, 5))
def test_order_is_scikit_learns(inputs, degree):
    expected = PolynomialFeatures(degree).fit(np.zeros((1, inputs))).powers_
    assert np.array_equal(Family.complete(inputs, degree).terms(degree).powers(), expected)


@given(st.lists(st.integers(0, 3), min_size=2, max_size=2), st.integers(1, 3), st.integers(0, 4))
def test_capped_families_hold_exactly_the_allowed_terms(caps, interaction, degree):
    family = Family((0, 1, 1, 2), (caps[0], 1, 1, caps[1]), interaction)
    expected = {
        p
        for p in product(*(range(cap + 1) for cap in family.caps))
        if sum(p) <= degree and p[1] + p[2] <= 1 and np.count_nonzero(p) <= interaction
    }
    assert sorted(map(tuple, family.terms(degree).powers().tolist())) == sorted(expected)
    assert family.count(degree) == len(expected) - 1


@pytest.mark.parametrize("route", [MomentRoute, ProductRoute, RootRoute])
@pytest.mark.parametrize(
    ("inputs", "degree", "rows"), [(1, 9, 7), (2, 2, 9001), (3, 5, 777), (8, 3, 1300), (25, 2, 600)]
)
def test_every_route_gives_the_gram_matrix(route, inputs, degree, rows):
    rng = np.random.default_rng(rows)
    x, y, w = rng.normal(3, 2, (rows, inputs)), rng.normal(size=rows), rng.uniform(0.1, 2, rows)
    data = from_arrays(x, y, w)
    basis, terms = data.extent.basis(data.centred), Family.complete(inputs, degree).terms(degree)
    (summary,) = summarise(data.rows, route(terms, basis, 0.5))
    explicit = PolynomialFeatures(degree).fit_transform((x - basis.centre) / basis.scale)
    explicit = np.column_stack([explicit, y - 0.5]) * np.sqrt(w)[:, None]
    gram = summary.matrix @ summary.matrix.T if summary.is_root else summary.matrix
    norms = np.linalg.norm(explicit, axis=0)
    assert np.abs((gram - explicit.T @ explicit) / np.outer(norms, norms)).max() < 1e-13


@pytest.mark.parametrize("degree", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("family", [Family.complete(9, 5), Family((0, 1, 1, 2), (5, 1, 1, 2), 2)])
def test_sums_over_all_terms(family, degree):
    rng = np.random.default_rng(degree)
    terms = family.terms(degree)
    u, v = rng.uniform(-1, 1, (terms.variables, 1100)), rng.normal(size=1100)
    expected = [np.prod(u.T**powers, axis=1) @ v for powers in terms.powers()]
    np.testing.assert_allclose(TermSums(terms)(u, v), expected, atol=1e-11)
