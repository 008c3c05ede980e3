"""Shortened models, against fits of their terms to the rows themselves."""

from dataclasses import replace

import numpy as np
import pytest
from truth import quietly, surface

import regpoly as rp

X, Y = surface(1500, inputs=4)


def rmse(model, x=X, y=Y):
    with quietly():
        return np.sqrt(np.mean(np.square(model.predict(x) - y)))


def design_of(model):
    """Its terms, on the training rows."""
    shifted, (monomials, _) = X - model.polynomial.basis.centre, model.polynomial.nonzero()
    return np.column_stack([shifted[:, own[own >= 0]].prod(axis=1) for own in monomials])


@pytest.fixture(scope="module")
def long():
    return rp.fit(X, Y, terms="adaptive")


@pytest.mark.parametrize("penalty", [{"alpha": 0}, {"penalty": "lasso", "alpha": 1e-3}])
@pytest.mark.parametrize("terms", [1, 3, 6])
def test_a_shortened_model_is_least_squares_on_its_terms(penalty, terms):
    short = rp.fit(X, Y, degree=5, cv=None, **penalty).shortened(terms)
    design = design_of(short)
    assert design.shape[1] == terms + 1 and short.info.certificate.optimal
    expected = design @ np.linalg.lstsq(design, Y, rcond=None)[0]
    np.testing.assert_allclose(short.predict(X), expected, atol=1e-8)
    assert short.info.train_rmse == pytest.approx(rmse(short), rel=1e-8)


@pytest.mark.parametrize("options", [{"terms": "adaptive"}, {"degree": 5, "alpha": 0.01}])
def test_a_penalised_model_states_the_true_error_of_each_shorter_one(options):
    model = rp.fit(X, Y, **options)
    for terms in (20, 7, 2):
        model = model.shortened(terms)
        assert len(model.coefficients()) == terms + 1
        assert model.info.train_rmse == pytest.approx(rmse(model), rel=1e-7)


def test_errors_are_in_the_units_of_a_transformed_target():
    model = rp.fit(X, np.exp(Y), terms="adaptive", transform={"y": "log"})
    short = model.shortened(4)
    assert short.info.train_rmse == pytest.approx(rmse(short, y=np.exp(Y)), rel=1e-9)


def test_the_front_foretells_the_error_on_new_rows(long):
    front, new = dict(long.info.front), surface(5000, inputs=4, seed=1)
    assert list(front) == [*range(1, 21), len(long.coefficients()) - 1]
    assert front[max(front)] == long.info.cv_rmse
    for terms in (1, 2, 4, 8, 20):
        short = long.shortened(terms)
        assert short.info.cv_rmse == front[terms] == pytest.approx(rmse(short, *new), rel=0.1)
        with quietly():
            low, high = short.interval(new[0])
        assert np.mean((low < new[1]) & (new[1] < high)) > 0.93


def test_a_loaded_model_shortens_alike_and_a_short_one_saves(long, tmp_path):
    long.save(tmp_path / "long.json")
    rp.load(tmp_path / "long.json").shortened(6).save(tmp_path / "short.json")
    short, expected = rp.load(tmp_path / "short.json"), long.shortened(6)
    assert short.equation() == expected.equation()
    np.testing.assert_allclose(short.interval(X), expected.interval(X), atol=1e-9)


def test_a_model_that_keeps_no_spread_says_that_its_error_is_an_estimate():
    model = rp.fit(X, Y, degree=5, alpha=0, cv=None)
    bare = replace(model, uncertainty=replace(model.uncertainty, spread=None))
    short = bare.shortened(8)
    assert "estimate" in short.info.notes[0] and not short.info.certificate.optimal
    assert rmse(short) < 1.3 * rmse(model.shortened(8))


def test_the_limit_is_checked_and_a_short_model_stays(long):
    assert long.shortened(10_000) is long
    for wrong in (0, 2.5, "3"):
        with pytest.raises(rp.RegpolyError, match="max_terms"):
            long.shortened(wrong)
