"""Poisson, logistic and exponential regression, against the textbook's formulas on the raw rows."""

import numpy as np
import pytest
from scipy.special import expit, stdtr

import regpoly as rp

# The options, the mean, its slope, and the variance function.
POISSON = {"link": "log"}, np.exp, lambda m: m, lambda m: m
LOGISTIC = {"link": "logit"}, expit, lambda m: m * (1 - m), lambda m: m * (1 - m)
EXPONENTIAL = {"link": "log", "noise": "constant"}, np.exp, lambda m: m, np.ones_like
# Several laws are not the model's, so that a flexible fit of the same rows lies far from it.
CASES = {
    "counts": (POISSON, 300, lambda rng, x: rng.poisson(np.exp(0.3 * x - 1))),
    "counts with a peak": (POISSON, 300, lambda rng, x: rng.poisson(20 * np.exp(-((x - 4) ** 2)))),
    "overdispersed": (POISSON, 300, lambda rng, x: rng.poisson(rng.lognormal(0.3 * x, 1.5))),
    "yes or no": (LOGISTIC, 300, lambda rng, x: rng.random(len(x)) < expit(3 * np.sin(x))),
    "rare events": (LOGISTIC, 20_000, lambda rng, x: rng.random(len(x)) < expit(x / 3 - 9)),
    "decay": (EXPONENTIAL, 300, lambda rng, x: np.abs(rng.normal(5 * np.exp(-1.2 * x), 0.05))),
}


def textbook(x, y, family):
    """The coefficients of a line, their covariance, and the mean as a function."""
    _, inverse, slope, variance = family
    design, coef = np.column_stack([np.ones(len(x)), x]), np.zeros(2)
    for _ in range(200):
        mean = inverse(design @ coef)
        pull = design.T * slope(mean) / variance(mean)
        information = pull * slope(mean) @ design
        step = np.linalg.solve(information, pull @ (y - mean))
        coef += step / max(1, np.abs(design @ step).max())
    pearson = 1 if family is LOGISTIC else ((y - mean) ** 2 / variance(mean)).sum() / (len(y) - 2)
    return coef, pearson * np.linalg.inv(information), lambda at: inverse(coef[0] + coef[1] * at)


@pytest.mark.parametrize("case", CASES)
def test_coefficients_and_their_covariance(case):
    (family, rows, law), rng = CASES[case], np.random.default_rng(0)
    y = 1.0 * law(rng, x := rng.uniform(0, 10, rows))
    model = rp.fit(x, y, degree=1, alpha=0, **family[0])
    coef, covariance, _ = textbook(x, y, family)
    missed = [row.value for row in model.coefficients()] - coef
    assert model.info.certificate.optimal
    assert (np.abs(missed) < 1e-3 * np.sqrt(covariance.diagonal())).all()
    np.testing.assert_allclose(model.covariance(), covariance, rtol=2e-3)


def test_p_values_are_given_only_where_nothing_was_penalised_or_picked():
    rng = np.random.default_rng(0)
    y = 1.0 * rng.poisson(np.exp(0.03 * (x := rng.uniform(0, 10, 300))))
    coef, covariance, _ = textbook(x, y, POISSON)
    table = rp.fit(x, y, degree=1, alpha=0, link="log").coefficients()
    expected = 2 * stdtr(298, -np.abs(coef) / np.sqrt(covariance.diagonal()))
    np.testing.assert_allclose([row.p_value for row in table], expected, rtol=1e-3)
    assert "because the model has a link." in str(table)
    long = rp.fit(x, y, degree=3, alpha=0, link="log")
    others = (
        rp.fit(x, y, link="log"),
        rp.fit(x, y, degree=1, alpha=1, link="log"),
        long.shortened(1),
    )
    assert all(model.coefficients()[0].p_value is None for model in others)


@pytest.mark.parametrize("case", ["counts with a peak", "yes or no", "decay"])
def test_the_held_out_error_is_that_of_refits(case):
    (family, rows, law), rng = CASES[case], np.random.default_rng(1)
    y = 1.0 * law(rng, x := rng.uniform(0, 10, rows))
    tests = np.arange(rows).reshape(5, -1)
    splits = [(np.setdiff1d(tests, test), test) for test in tests]
    misses = [y[test] - textbook(x[train], y[train], family)[2](x[test]) for train, test in splits]
    model = rp.fit(x, y, degree=1, alpha=0, cv=splits, **family[0])
    assert model.info.cv_rmse == pytest.approx(np.sqrt(np.square(misses).mean()), rel=2e-3)


def test_an_exact_law_over_many_decades_shows_no_noise():
    x = np.linspace(-1, 1, 60)
    model = rp.fit(x, np.exp(20 * x), degree=1, alpha=0, link="log", noise="constant")
    assert model.info.residual_sd < 1e-14 * np.exp(20)


@pytest.mark.parametrize("means", [(0, 3, 5), (3, 0, 5)])
@pytest.mark.parametrize("is_exact", [False, True])
def test_a_level_of_zeros_leaves_the_others_their_means(means, is_exact):
    y = np.tile(means, 40)
    y = y if is_exact else np.random.default_rng(0).poisson(y)
    model = rp.fit({"g": list("abc") * 40, "y": y}, "y", degree=1, alpha=0, link="log")
    assert model.info.certificate.optimal
    np.testing.assert_allclose(
        model.predict({"g": list("abc")}), y.reshape(-1, 3).mean(axis=0), atol=1e-5
    )


def test_separated_classes_are_told_the_cause_and_a_remedy_that_works():
    x = np.linspace(-1, 1, 60)
    with pytest.warns(rp.RegpolyWarning, match="zeros from the rest exactly.*let regpoly choose"):
        assert not rp.fit(
            x, 1.0 * (x > 0), degree=1, alpha=0, link="logit"
        ).info.certificate.optimal
    assert rp.fit(x, 1.0 * (x > 0), link="logit").info.certificate.optimal


def test_no_yes_or_no_is_wild_where_the_two_are_equally_common():
    x = np.linspace(-1, 1, 60)
    assert not rp.fit(x, 1.0 * (x > 0)).info.discounted


def test_a_stated_link_counts_a_wild_row():
    rng = np.random.default_rng(0)
    y = rng.poisson(np.exp(0.3 * (x := rng.uniform(0, 10, 200)))).astype(float)
    y[7] = 3000
    model = rp.fit(x, y, link="log", degree=1, alpha=0)
    np.testing.assert_allclose(model.predict(x), textbook(x, y, POISSON)[2](x), rtol=1e-6)


@pytest.mark.parametrize(
    ("link", "y", "needed"),
    [
        ("log", [-1, 2, 3, 4], "of 0 or more"),
        ("logit", [0.1, 0.5, 0.9, 1.2], "from 0 to 1"),
        ("logit", [-0.1, 0.5, 0.9, 1], "from 0 to 1"),
    ],
)
def test_values_that_a_link_cannot_give_are_refused(link, y, needed):
    with pytest.raises(rp.RegpolyError, match=needed):
        rp.fit([1, 2, 3, 4], y, link=link, degree=1, alpha=0)
