from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures

import regpoly as rp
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


def test_every_expanded_column_has_its_name():
    assert rp.term_names(["a", "b"], 2) == ["1", "a", "b", "a^2", "a*b", "b^2"]
