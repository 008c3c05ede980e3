import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from truth import quietly, surface

import regpoly as rp


@parametrize_with_checks([rp.AdaptiveRegressor()])
def test_scikit_learns_checks(estimator, check):
    with quietly():
        check(estimator)


def test_it_is_the_default_fit_and_its_deviations_are_those_of_new_rows():
    (x, y), (new, measured) = surface(800, inputs=5), surface(3000, inputs=5, seed=1)
    y, measured = y + np.cos(2 * x).sum(axis=1), measured + np.cos(2 * new).sum(axis=1)
    fit = rp.AdaptiveRegressor().fit(x, y)
    with quietly():
        mean, std = fit.predict(new, return_std=True)
        np.testing.assert_allclose(mean, rp.fit(x, y).predict(new), atol=1e-9)
    assert fit.model_.info.term_source == "adaptive"
    assert np.std((measured - mean) / std) == pytest.approx(1, abs=0.1)


def test_it_takes_gaps_and_new_levels():
    x, y = surface(300, inputs=2)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "kind": np.tile(["p", "q"], 150)})
    frame.loc[:4, "b"] = np.nan
    new = pd.DataFrame({"a": 0.5, "b": [np.nan, *[frame["b"].median()] * 3], "kind": list("ppqz")})
    with quietly():
        fit = rp.AdaptiveRegressor().fit(frame, y + 2 * (frame["kind"] == "q"))
        gap, p, q, unseen = fit.predict(new)
    assert gap == pytest.approx(p) and unseen == pytest.approx((p + q) / 2)


def test_each_of_two_targets_has_its_own_deviations():
    x, y = surface(300, inputs=2)
    mean, std = rp.AdaptiveRegressor().fit(x, np.outer(y, [1, 10])).predict(x, return_std=True)
    assert mean.shape == std.shape == (300, 2)
    np.testing.assert_allclose(std[:, 1], 10 * std[:, 0], rtol=0.05)
