"""The pictures of residuals and of surfaces show the numbers that they stand for."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pictures_cases import case, design, many_inputs, parabola, quietly
from scipy.stats import norm

import regpoly as rp
from regpoly import plots


def dots_of(ax):
    return np.asarray(ax.collections[0].get_offsets())


def test_quantiles_and_run_order_show_studentized_residuals_and_ring_the_outlier():
    data = parabola()
    data["y"][17] += 2
    model = quietly(data, "y", degree=2, alpha=0)
    influence = sm.OLS(data["y"], np.vander(data["x"], 3)).fit().get_influence()
    expected = influence.resid_studentized_external

    order = plots.run_order(model, data)
    np.testing.assert_allclose(dots_of(order), np.column_stack([np.arange(1, 61), expected]))
    rings = [line.get_xydata() for line in order.lines if line.get_fillstyle() == "none"]
    np.testing.assert_allclose(rings, [[[18, expected[17]]]])

    across, up = dots_of(plots.qq(model, data)).T
    np.testing.assert_allclose(up, np.sort(expected))
    np.testing.assert_allclose(norm.cdf(across), (np.arange(60) + 0.625) / 60.25)


def test_run_order_leaves_a_gap_for_a_row_that_was_left_out():
    data = parabola(12)
    data["y"][4] = np.nan
    rows = dots_of(plots.run_order(quietly(data, "y", degree=2, alpha=0), data))[:, 0]
    assert rows.tolist() == [1, 2, 3, 4, *range(6, 13)]


def test_contours_are_level_lines_over_the_pair_that_interacts():
    data = many_inputs(200, 4)
    model = quietly(data, "y", degree=2, alpha=0)
    ax = plots.contours(model, data)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title("left")) == ("x2", "x3", "y")
    lines = ax.collections[1]
    for level, path in zip(lines.levels, lines.get_paths(), strict=True):
        a, b = path.vertices.T
        np.testing.assert_allclose(3 * b + 4 * a * b, level, atol=0.1)
    with pytest.raises(rp.RegpolyError, match="two inputs"):
        plots.contours(*case("searched"))


def test_a_mixtures_pictures_stay_on_the_simplex():
    blends = pd.DataFrame(np.random.default_rng(0).dirichlet([1, 1, 1], 30), columns=[*"abc"])
    blends["y"] = 10 * blends.a + 4 * blends.b + 6 * blends.c + 8 * blends.a * blends.c
    model = quietly(blends, "y", degree=2, alpha=0, structure=rp.Structure(mixture=[*"abc"]))
    ax = plots.contours(model, blends, features=["a", "b"])
    lines = ax.collections[1]
    for level, path in zip(lines.levels, lines.get_paths(), strict=True):
        a, b = path.vertices.T
        assert (a + b <= 1 + 1e-6).all()
        np.testing.assert_allclose(10 * a + 4 * b + (6 + 8 * a) * (1 - a - b), level, atol=0.02)
    assert "the other shares make way in proportion" in [text.get_text() for text in ax.texts]


@pytest.mark.parametrize(("transform", "name"), [(None, "yield"), ({"yield": "log"}, "log(yield)")])
def test_the_bars_are_the_sensitivity_largest_first(transform, name):
    model = quietly(design(), "yield", degree=2, alpha=0, transform=transform)
    ax, rows = plots.sensitivity(model), sorted(model.sensitivity(), key=lambda row: -row.total)
    alone, together = (np.array([bar.get_width() for bar in bars]) for bars in ax.containers)
    assert [label.get_text() for label in ax.get_yticklabels()] == [row.input for row in rows]
    np.testing.assert_allclose(np.column_stack([alone, alone + together]), [r[1:] for r in rows])
    assert ax.get_xlabel() == f"share of the variance of {name}"


def test_errors_by_terms_are_the_front():
    model, _ = case("adaptive")
    np.testing.assert_allclose(
        plots.error_by_terms(model).lines[0].get_xydata(), list(model.info.front)
    )
    with pytest.raises(rp.RegpolyError, match="terms='adaptive'"):
        plots.error_by_terms(case("least squares")[0])


@pytest.mark.parametrize(("space", "scale"), [(np.geomspace, "log"), (np.linspace, "linear")])
def test_an_axis_is_logarithmic_where_the_rows_span_decades(space, scale):
    x = space(1, 10_000, 20)
    data = {"x": x, "y": 3 * x * np.random.default_rng(0).normal(1, 0.02, 20)}
    ax = plots.fit(quietly(data, "y", degree=1, alpha=0, weights="1/x^2"), data, band="prediction")
    assert (ax.get_xscale(), ax.get_yscale()) == (scale, scale)


def test_a_wild_row_is_drawn_unless_the_fit_set_it_aside():
    robust, data = case("huber")
    ax = plots.fit(robust, data)
    assert ax.get_ylim()[1] < 12 and ax.texts[0].get_text() == "1 wild row not drawn"
    assert plots.fit(quietly(data, "y", degree=2, alpha=0), data).get_ylim()[1] > 5000
