"""Each step of the method, against the same thing done plainly."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from numpy.polynomial import legendre
from regpoly.learning.products import Functions, Products
from regpoly.learning.result import Result
from regpoly.learning.sums import Sums

from regpoly.axes import IDENTITY, LOG
from regpoly.learning.evidence import Evidence
from regpoly.learning.growth import under
from regpoly.learning.inputs import prepared
from regpoly.learning.prior import Limits, Prior
from regpoly.rows.opening import dataset
from regpoly.rows.request import ColumnChoices
from regpoly.search.folds import folds_for
from regpoly.search.probe import HoldOut
from regpoly.solvers.subsets import Gram, Subsets
from regpoly.spec import spec_of

ROWS, LIMITS = 90, Limits((5, 5, 5), 3)


def data_of(columns, **choices):
    with dataset(columns, "y", ColumnChoices(**choices)) as data:
        return data


class Case:
    """Three inputs, unequal weights, and a prior that is nowhere at its start."""

    def __init__(self):
        rng = np.random.default_rng(0)
        self.x, self.w = rng.uniform([-1, 10, 0], [2, 30, 1], (ROWS, 3)), rng.uniform(1, 4, ROWS)
        self.y = np.sin(2 * self.x[:, 0]) * self.x[:, 1] + rng.normal(0, 1, ROWS)
        table = {**dict(zip("abc", self.x.T, strict=True)), "w": self.w, "y": self.y}
        self.data = data_of(table, weights="w")
        self.batch = self.data.rows.sample(ROWS)
        self.functions = Functions.of(self.data.columns, self.batch, LIMITS.caps)
        self.prior = Prior(self.functions, np.arange(3), -rng.uniform(0.1, 1, 12))
        self.products = Products.of(self.functions, self.prior.likeliest(40, LIMITS))
        self.sums = Sums.of(self.products, 3.0, self.batch)
        self.ridge = under(self.prior, self.products, self.sums)
        self.degrees = np.zeros((len(self.products), 3), int)
        for term, members in zip(self.degrees, self.products.members, strict=True):
            own = members[members >= 0]
            term[self.functions.input[own]] = self.functions.degree[own]

    def columns(self, x):
        """The terms, by NumPy's Legendre polynomials."""

        def functions(values):
            mapped = 2 * (values - self.x.min(axis=0)) / np.ptp(self.x, axis=0) - 1
            return legendre.legvander(mapped, 5) * np.sqrt(2 * np.arange(6) + 1)

        table = functions(x)
        table[..., 1:] -= np.average(functions(self.x), axis=0, weights=self.w)[:, 1:]
        return table[:, np.arange(3), self.degrees].prod(axis=2)

    def log_variances(self, degrees, prior):
        (eta, g, h), (a, s, m) = prior.values[:3], prior.values[3:].reshape(3, 3)
        used = degrees > 0
        joined = used.sum(axis=1)
        own = used * (a + s * (degrees - 1) + g * np.log(np.maximum(degrees, 1)))
        return eta + own.sum(axis=1) + (joined == 1) * (used @ m) + h * (joined - 1)

    def coef(self, rows):
        """By least squares, with a further row for each term's prior."""
        root = np.sqrt(self.w[rows] / self.w[rows].mean())
        design = np.column_stack([np.ones(ROWS), self.columns(self.x)])[rows] * root[:, None]
        priors = np.diag(np.append(0, np.exp(-self.log_variances(self.degrees, self.prior) / 2)))
        target = np.append(self.y[rows] * root, np.zeros(len(priors)))
        return np.linalg.lstsq(np.vstack([design, priors]), target, rcond=None)[0]


@pytest.fixture(scope="module")
def case():
    return Case()


def test_terms_are_products_of_centred_legendre_polynomials(case):
    [(_, values)] = case.products.chunks(case.x)
    np.testing.assert_allclose(values[1:].T, case.columns(case.x), atol=1e-11)


@pytest.mark.parametrize("interaction", [1, 2, 3])
def test_the_likeliest_terms_are_those_of_largest_variance(case, interaction):
    every = np.array(list(product(range(6), repeat=3))[1:])
    every = every[(every > 0).sum(axis=1) <= interaction]
    functions = replace(case.functions, variance=np.ones(len(case.functions)))
    offset = case.prior.offset * np.repeat([1, 0], [9, 3])
    prior = Prior(functions, np.arange(3), offset)
    best = every[np.argsort(-case.log_variances(every, prior))[:12]]
    expected = {tuple(5 * j + k - 1 for j, k in enumerate(term) if k) for term in best.tolist()}
    found = prior.likeliest(12, Limits(LIMITS.caps, interaction))
    assert {tuple(members[members >= 0].tolist()) for members in found} == expected


def test_the_loss_is_the_marginal_likelihood_of_the_rows(case):
    def by_rows(prior):
        root = np.sqrt(case.w / case.w.mean())
        table = np.column_stack([case.columns(case.x), case.y])
        table = (table - np.average(table, axis=0, weights=case.w)) * root[:, None]
        z, y = table[:, :-1], table[:, -1]
        kernel = np.eye(ROWS) + z * np.exp(case.log_variances(case.degrees, prior)) @ z.T
        left = y @ np.linalg.solve(kernel, y) / (y @ y)
        held = prior.offset @ prior.precision() @ prior.offset
        return (np.linalg.slogdet(kernel)[1] + (ROWS - 1) * np.log(left) + held) / 2

    evidence = Evidence(case.products, case.sums, case.prior)
    assert evidence.at(case.prior).loss == pytest.approx(by_rows(case.prior), rel=1e-9)
    lesson = evidence.learnt(case.prior, 50)
    nearby = [lesson.prior.moved(step) for step in np.vstack([np.eye(12), -np.eye(12)]) / 2]
    assert by_rows(lesson.prior) < min(by_rows(case.prior) - 5, min(map(by_rows, nearby)) + 0.2)
    assert 1 < lesson.determined < 12


def test_the_fit_is_ridge_and_its_monomials_are_the_same_function(case):
    expected = case.coef(slice(None))
    np.testing.assert_allclose(case.ridge.coef, expected, atol=1e-8)
    x = np.random.default_rng(1).uniform(case.x.min(axis=0), case.x.max(axis=0), (50, 3))
    found = Result(case.data, case.ridge).polynomial(x)
    np.testing.assert_allclose(found, expected[0] + case.columns(x) @ expected[1:], atol=1e-8)


def test_the_audit_measures_the_excess_over_the_optimum(case):
    def objective(coef):
        misses = case.y - coef[0] - case.columns(case.x) @ coef[1:]
        return np.average(misses**2, weights=case.w) + case.ridge.penalty @ coef[1:] ** 2

    assert Result(case.data, case.ridge).audit()[1] < 1e-12
    spoilt = replace(case.ridge)
    vars(spoilt)["coef"] = case.ridge.coef * 1.01
    excess = 1 - objective(case.ridge.coef) / objective(spoilt.coef)
    assert Result(case.data, spoilt).audit()[1] == pytest.approx(excess, rel=0.02)


@pytest.mark.parametrize("options", [{"cv": 4}, {"cv": 4, "time_ordered": True}])
def test_a_fold_is_fitted_and_held_by_its_own_rows_alone(case, options):
    folds = folds_for(case.data, spec_of(**options))
    holdout, rows, parts = HoldOut(folds), case.data.rows, folds.members(case.batch)
    cells, probe = holdout.cells(rows, case.products, 3.0), holdout.probe(rows, ROWS)
    ridges = [case.ridge.on(holdout.training(cells, at)) for at in range(len(holdout))]
    rounds = [holdout.scored(ridge, probe, at) for at, ridge in enumerate(ridges)]
    for found, (train, test) in zip(
        holdout.errors(rows, rounds, IDENTITY)[0], folds.splits, strict=True
    ):
        train, test = np.concatenate([parts[part] for part in train]), parts[test]
        coef = case.coef(train)
        x = np.clip(case.x[test], case.x[train].min(axis=0), case.x[train].max(axis=0))
        misses = case.y[test] - coef[0] - case.columns(x) @ coef[1:]
        assert found == pytest.approx(np.average(misses**2, weights=case.w[test]), rel=1e-7)


def test_logarithms_go_to_long_tails_and_wild_values_are_held():
    rng = np.random.default_rng(0)
    even, skewed = rng.uniform(1, 2, 2000), rng.lognormal(0, 1, 2000)
    wild = np.append(even[1:], 1e6)
    data = data_of({"even": even, "skewed": skewed, "below": skewed - 3, "wild": wild, "y": even})
    columns = prepared(data.columns, data.rows.sample(2000).x, ())
    assert [columns[at].transform for at in (0, 1, 3)] == [IDENTITY, LOG, IDENTITY]
    assert columns[2].transform.power == 0 and 3 < columns[2].transform.shift < 5
    assert columns[0].held == (even.min(), even.max())
    assert columns[3].held == pytest.approx((1, 2), abs=0.01)


def subsets_of(table):
    gram = table.T @ table
    return Subsets(Gram(gram, gram[:0]), np.ones(len(gram) - 1, int), 0.0)


def test_each_subset_is_least_squares_and_no_exchange_improves_it():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(200, 40)) + 2 * rng.normal(size=(200, 1))
    y = z @ (rng.normal(size=40) * 0.9 ** np.arange(40)) + rng.normal(size=200)

    def solved(columns):
        return np.linalg.lstsq(z[:, list(columns)], y, rcond=None)[:2]

    search = subsets_of(np.column_stack([z, y]))
    for size, chosen in enumerate(search, 1):
        coef, [error] = solved(chosen)
        assert len(set(chosen)) == size and search.error == pytest.approx(error, rel=1e-9)
        np.testing.assert_allclose(search.coefficients(), coef, atol=1e-9)
        if size in (2, 5):
            others = product(combinations(chosen, size - 1), set(range(40)) - set(chosen))
            assert min(solved([*kept, new])[1][0] for kept, new in others) > 0.997 * error
    assert size == 40


def test_an_exchange_drops_a_decoy_and_the_search_ends_when_nothing_is_left():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 100))
    found = list(subsets_of(np.column_stack([a + b + 0.3 * noise, a, b, 2 * a, a + b])))
    assert found[0] == [0] and len(found) == 2 and set(found[1]) in ({1, 2}, {2, 3})
