"""Each step of the method, against the same thing done plainly."""

from itertools import product

import numpy as np
import pytest
from numpy.polynomial import legendre

from regpoly.axes import IDENTITY, LOG, Copy, Number
from regpoly.basis.functions import Functions, centred
from regpoly.basis.hats import Hats
from regpoly.learning.inputs import families_of, smoothed
from regpoly.learning.plans import polynomial_of
from regpoly.learning.posterior import Posterior, Response, Study
from regpoly.learning.prior import Limits, Prior

ROWS = 90


def column_of(values, name="x"):
    return Number(name, low=float(values.min()), high=float(values.max()))


class Case:
    """Three inputs, unequal weights, subjects, and a prior that is nowhere at its start."""

    def __init__(self, ratio):
        rng = np.random.default_rng(0)
        self.x, self.w = rng.uniform([-1, 10, 0], [2, 30, 1], (ROWS, 3)), rng.uniform(1, 4, ROWS)
        self.y = np.sin(2 * self.x[:, 0]) * self.x[:, 1] + rng.normal(0, 1, ROWS)
        self.subjects, self.ratio = rng.permutation(ROWS) % 9, ratio
        columns = [column_of(values, name) for name, values in zip("abc", self.x.T, strict=True)]
        families = families_of(columns, self.x, dict.fromkeys(range(3), 5), [])
        shares = self.w / self.w.sum()
        study = Study(*centred(Functions.of(columns, families), self.x, shares), self.x)
        self.functions = study.functions
        self.prior = Prior(self.functions, np.ones(15), np.arange(3), -rng.uniform(0.1, 1, 12))
        self.terms = study.expanded(self.prior.likeliest(40, Limits(3)))
        self.response = Response(self.y, self.w, self.subjects, ratio)
        self.posterior = Posterior.of(*self.terms, self.response, self.prior, 0)
        self.degrees = np.zeros((len(self.terms[0]), 3), int)
        for term, members in zip(self.degrees, self.terms[0], strict=True):
            own = members[members >= 0]
            term[self.functions.input[own]] = self.functions.order[own]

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

    def kernel(self, prior):
        """The covariance of the rows, less that of the constant, in units of the noise."""
        z, same = self.columns(self.x), self.subjects[:, None] == self.subjects
        noise = (np.diag(1 / self.w) + self.ratio * same) * self.w.mean()
        return noise + z * np.exp(self.log_variances(self.degrees, prior)) @ z.T

    def precision(self, prior):
        """The same inverted, with a flat prior on the constant."""
        inverse = np.linalg.inv(self.kernel(prior))
        return inverse - np.outer(inverse.sum(0), inverse.sum(0)) / inverse.sum()

    def loss(self, prior):
        kernel = self.kernel(prior)
        size = np.linalg.slogdet(kernel)[1] + np.log(np.linalg.inv(kernel).sum())
        size += np.log(self.w / self.w.mean()).sum()
        left = (ROWS - 1.5) * np.log(self.y @ self.precision(prior) @ self.y)
        return (size + left + prior.offset @ prior.precision() @ prior.offset) / 2


@pytest.fixture(scope="module", params=[0.0, 0.7])
def case(request):
    return Case(request.param)


def test_terms_are_products_of_centred_legendre_polynomials(case):
    np.testing.assert_allclose(case.terms[1][1:].T, case.columns(case.x), atol=1e-11)


@pytest.mark.parametrize("interaction", [1, 2, 3])
def test_the_likeliest_terms_are_those_of_largest_variance(case, interaction):
    every = np.array(list(product(range(6), repeat=3))[1:])
    every = every[(every > 0).sum(axis=1) <= interaction]
    offset = case.prior.offset * np.repeat([1, 0], [9, 3])
    prior = Prior(case.functions, np.ones(15), np.arange(3), offset)
    best = every[np.argsort(-case.log_variances(every, prior))[:12]]
    expected = {tuple(5 * j + k - 1 for j, k in enumerate(term) if k) for term in best.tolist()}
    found = prior.likeliest(12, Limits(interaction))
    assert {tuple(members[members >= 0].tolist()) for members in found} == expected


def test_the_loss_is_the_marginal_likelihood_and_learning_finds_its_least(case):
    assert case.posterior.loss == pytest.approx(case.loss(case.prior), rel=1e-9)
    learnt = Posterior.of(*case.terms, case.response, case.prior, 50)
    nearby = [learnt.prior.moved(step) for step in np.vstack([np.eye(12), -np.eye(12)]) / 2]
    assert case.loss(learnt.prior) < min(
        case.loss(case.prior) - 5, min(map(case.loss, nearby)) + 0.2
    )
    assert 1 < learnt.parameters < 12


def test_the_fit_is_the_posterior_mean_and_its_monomials_are_the_same_function(case):
    variances = np.exp(case.log_variances(case.degrees, case.prior))
    coef = variances * (case.columns(case.x).T @ case.precision(case.prior) @ case.y)
    np.testing.assert_allclose(case.posterior.coef[1:], coef, atol=1e-8)
    x = np.random.default_rng(1).uniform(case.x.min(axis=0), case.x.max(axis=0), (50, 3))
    expected = case.posterior.coef[0] + case.columns(x) @ coef
    np.testing.assert_allclose(polynomial_of(case.posterior)[1](x), expected, atol=1e-8)


def test_a_row_left_out_is_predicted_from_the_others(case):
    kernel = case.kernel(case.prior) + 1e7
    for row in (0, 17, 89):
        others = np.arange(ROWS) != row
        guess = kernel[row, others] @ np.linalg.solve(kernel[others][:, others], case.y[others])
        assert case.posterior.left_out[row] == pytest.approx(case.y[row] - guess, abs=1e-4)


def test_logarithms_go_to_long_tails_and_wild_values_are_held():
    rng = np.random.default_rng(0)
    even, skewed = rng.uniform(1, 2, 2000), rng.lognormal(0, 1, 2000)
    samples = even, skewed, skewed - 3, np.append(even[1:], 1e6)
    columns = [smoothed(column_of(values), values, False, True) for values in samples]
    assert [columns[at].transform for at in (0, 1, 3)] == [IDENTITY, LOG, IDENTITY]
    assert columns[1].extras == (Copy(IDENTITY),) and not columns[0].extras
    assert columns[2].transform.power == 0 and 3 < columns[2].transform.shift < 5
    assert columns[0].held == (even.min(), even.max())
    assert columns[3].held == pytest.approx((1, 2), abs=0.01)


def test_hats_halve_the_rows_at_each_order():
    values = np.random.default_rng(0).lognormal(size=1000)
    hats = Hats.over(0, values, values.min(), values.max(), 128)
    shares = np.searchsorted(np.sort(values), np.sort(hats.corners[hats.orders <= 3, 1])) / 1000
    np.testing.assert_allclose(shares, np.arange(1, 8) / 8, atol=0.02)


@pytest.mark.parametrize("ratio", [0.0, 0.7])
def test_products_that_are_known_already_are_those_of_a_new_start(ratio):
    case = Case(ratio)
    study = Study(case.functions, np.ones(15), case.x)
    others = study.expanded(case.prior.sloped(-0.2).likeliest(30, Limits(2)))
    known, wanted = ({tuple(m[m >= 0]) for m in members} for members, _ in (case.terms, others))
    assert known & wanted and known - wanted and wanted - known
    afresh = Posterior.of(*others, case.response, case.prior, 0).gram
    np.testing.assert_allclose(case.posterior.gram_with(*others), afresh, atol=1e-9)
