"""The subset search, against least squares on the same columns."""

from itertools import combinations, product

import numpy as np
import pytest

from regpoly.solvers.subsets import Subsets


def subsets_of(table):
    gram = table.T @ table
    return Subsets(gram, np.ones(len(gram) - 1, int), 0.0)


def test_each_subset_is_least_squares_and_no_exchange_improves_it():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(200, 40)) + 2 * rng.normal(size=(200, 1))
    y = z @ (rng.normal(size=40) * 0.9 ** np.arange(40)) + rng.normal(size=200)

    def solved(columns):
        return np.linalg.lstsq(z[:, list(columns)], y, rcond=None)[:2]

    search = subsets_of(np.column_stack([z, y]))
    path = subsets_of(np.column_stack([z, y])).coefficients(42)
    assert (path[39:] == path[39]).all()
    for size, chosen in enumerate(search, 1):
        coef, [error] = solved(chosen)
        assert len(set(chosen)) == size and search.error == pytest.approx(error, rel=1e-9)
        np.testing.assert_allclose(path[size - 1], np.bincount(chosen, coef, 40), atol=1e-9)
        if size in (2, 5):
            others = product(combinations(chosen, size - 1), set(range(40)) - set(chosen))
            assert min(solved([*kept, new])[1][0] for kept, new in others) > 0.997 * error
    assert size == 40


def test_an_exchange_drops_a_decoy_and_the_search_ends_when_nothing_is_left():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 100))
    found = list(subsets_of(np.column_stack([a + b + 0.3 * noise, a, b, 2 * a, a + b])))
    assert found[0] == [0] and len(found) == 2 and set(found[1]) in ({1, 2}, {2, 3})
