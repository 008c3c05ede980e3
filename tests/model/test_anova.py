"""The analysis of variance, against nested fits by statsmodels and against published values."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import f as snedecor
from truth import quietly

import regpoly as rp

PLAIN = {"alpha": 0, "cv": None}


def by_source(model):
    return {row.source: row for row in model.anova()}


def experiment():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.integers(1, 5, (90, 2)) * [10.0, 0.5], columns=["a", "b"])
    data = data.assign(g=random.choice(list("pqr"), 90), w=random.uniform(0.3, 3, 90))
    noise = random.normal(size=90) / np.sqrt(data.w)
    return data.assign(y=20 + 0.1 * data.a * data.b - data.b**2 + (data.g == "q") + noise)


def assert_sequential(model, data, start, groups, weights):
    """Each group's row is the fall in the residual sum of squares when its terms are added."""
    formulas = [" + ".join([start, *list(groups.values())[:k]]) for k in range(len(groups) + 1)]
    fits = [smf.wls(f"y ~ {own}", data, weights=weights).fit() for own in formulas[start == "0" :]]
    steps = [(len(data), np.sum(weights * data.y**2))] * (start == "0")
    steps += [(fit.df_resid, fit.ssr) for fit in fits]
    table, full = by_source(model), fits[-1]
    assert list(table)[: len(groups)] == list(groups)
    for name, (before, after) in zip(groups, pairwise(steps), strict=True):
        df, squares = np.subtract(before, after)
        f = squares / df / full.mse_resid
        expected = df, squares, squares / df, f, snedecor.sf(f, df, full.df_resid)
        assert table[name][1:] == pytest.approx(expected, rel=1e-7), name
    assert table["residual"][1:3] == pytest.approx(steps[-1], rel=1e-9)
    assert table["total"][1:3] == pytest.approx(steps[0], rel=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_groups_with_a_factor(weighted):
    data = experiment()
    model = rp.fit(
        data, "y", features=["a", "g", "b"], weights="w" if weighted else None, degree=2, **PLAIN
    )
    groups = {
        "factors": "g",
        "linear": "a + b",
        "interactions": "a:b + a:g + b:g",
        "squares": "I(a**2) + I(b**2)",
    }
    assert_sequential(model, data, "1", groups, data.w if weighted else 1.0)


@pytest.mark.parametrize(("start", "center"), [("1", True), ("1", False), ("0", False)])
def test_each_power_of_one_input(start, center):
    data = experiment()
    model = rp.fit(
        data, "y", features=["b"], degree=3, center=center, fit_intercept=start == "1", **PLAIN
    )
    groups = {"linear": "b", "squares": "I(b**2)", "degree 3": "I(b**3)"}
    assert_sequential(model, data, start, groups, 1.0)
    assert ("about zero" in str(model.anova())) == (start == "0")


def test_lack_of_fit_compares_with_a_mean_for_each_setting():
    data = experiment()
    table = by_source(rp.fit(data, "y", features=["a", "b"], weights="w", degree=1, **PLAIN))
    line, means = (smf.wls(f, data, weights=data.w).fit() for f in ("y ~ a + b", "y ~ C(a):C(b)"))
    row = table["lack of fit"]
    assert (row.f, row.p_value, row.df) == pytest.approx(means.compare_f_test(line), rel=1e-8)
    assert table["pure error"][1:3] == pytest.approx((means.df_resid, means.ssr), rel=1e-10)


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
def test_aliased_terms_take_no_freedom():
    corners = [(a, b) for a in (-1.0, 1) for b in (-1.0, 1)]
    data = pd.DataFrame(2 * corners + 3 * [(0, 0)], columns=["a", "b"])
    data["y"] = data.a + data.b**2 + np.random.default_rng(0).normal(0, 0.1, 11)
    groups = {"linear": "a + b", "interactions": "a:b", "squares": "I(a**2)"}
    model = rp.fit(data, "y", degree=2, **PLAIN)
    assert_sequential(model, data, "1", groups, 1.0)
    assert "a coefficient for every distinct setting" in str(model.anova())


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
def test_a_penalised_fit_tests_no_terms_and_says_so(penalty):
    model = rp.fit(experiment(), "y", features=["a", "b"], degree=2, penalty=penalty, alpha=0.01)
    table = by_source(model)
    assert table["linear"].p_value is None and table["lack of fit"].p_value is not None
    assert "Approximate, because the fit is penalised" in str(model.anova())


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
def test_a_constant_model_and_one_with_no_freedom():
    constant = rp.fit(experiment(), "y", features=["a"], degree=1, penalty="lasso", alpha=1e3)
    assert next(iter(by_source(constant))) == "residual"
    exact = rp.fit([1.0, 2, 3], [1.0, 4, 8], degree=2, **PLAIN)
    assert by_source(exact)["residual"].df == 0 and by_source(exact)["linear"].f is None


def test_a_model_from_the_first_release_has_all_but_pure_error():
    model = rp.load(Path(__file__).parents[1] / "promises/8d9d2e3/least-squares.json")
    *parts, total = model.anova()
    assert sum(row.sum_sq for row in parts) == pytest.approx(total.sum_sq, rel=1e-9)
    assert "Fit it again" in str(model.anova())


def test_pandas_takes_the_rows():
    frame = pd.DataFrame(rp.fit(experiment(), "y", features=["a"], degree=1, **PLAIN).anova())
    assert {"source", "df", "sum_sq", "f", "p_value"} <= set(frame)


@pytest.mark.parametrize(
    ("name", "target", "input", "expected"),
    [
        ("messy/hplc-calibration.csv", "area", "cc", (8, 50, 58.6)),
        ("lab/massart.csv", "y", "x", (4, 24, 14.2)),
    ],
)
def test_published_lines(data_dir, name, target, input, expected):
    table = by_source(rp.fit(data_dir / name, target, features=[input], degree=1, **PLAIN))
    row = table["lack of fit"]
    assert (row.df, table["pure error"].df, round(row.f, 1)) == expected


def test_blocks_come_first_and_a_transformed_target_is_analysed_as_fitted():
    data = experiment()
    model = rp.fit(
        data, "y", features=["a", "b", "g"], degree=2, transform={"y": "log"},
        structure=rp.Structure(blocks=["g"]), **PLAIN,
    )  # fmt: skip
    groups = {
        "blocks": "g",
        "linear": "a + b",
        "interactions": "a:b",
        "squares": "I(a**2) + I(b**2)",
    }
    assert_sequential(model, data.assign(y=np.log(data.y)), "1", groups, 1.0)
    assert "of log(y)." in str(model.anova())


def test_listed_terms_are_powers_of_the_inputs_themselves():
    data = experiment()
    model = rp.fit(data, "y", terms=["a", "a*b", "b^3"], cv=None)
    groups = {"linear": "a", "interactions": "a:b", "degree 3": "I(b**3)"}
    assert_sequential(model, data, "1", groups, 1.0)


def test_a_mixture_has_a_centred_total():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.dirichlet([1, 1, 1], 30), columns=["a", "b", "c"])
    data["w"] = random.uniform(1, 3, 30)
    data["y"] = 10 + 3 * data.a + 8 * data.b * data.c + random.normal(0, 0.1, 30)
    structure = rp.Structure(mixture=["a", "b", "c"])
    model = rp.fit(data, "y", weights="w", degree=2, structure=structure, **PLAIN)
    groups = {"linear blending": "a + b", "interactions": "a:b + a:c + b:c"}
    assert_sequential(model, data, "1", groups, data.w)
    truth = smf.wls("y ~ a + b + a:b + a:c + b:c", data, weights=data.w).fit()
    assert model.info.adjusted_r_squared == pytest.approx(truth.rsquared_adj, rel=1e-9)


def test_the_published_blocked_experiment(data_dir):
    blocked = rp.Structure(blocks=["Block"])
    model = rp.fit(data_dir / "lab/reaction.csv", "Yield", degree=2, structure=blocked, **PLAIN)
    row, info = by_source(model)["lack of fit"], model.info
    assert (row.df, round(row.f, 4), round(row.p_value, 4)) == (3, 0.5307, 0.6851)
    figures = info.adjusted_r_squared, info.adequacy.press, info.predicted_r_squared
    assert [round(own, 5) for own in figures] == [0.99644, 0.76026, 0.99218]


@pytest.mark.parametrize("penalty", ["lasso", "ridge", "elasticnet"])
def test_the_table_of_a_penalised_fit_agrees_with_its_summary(penalty):
    runs = {"a": [-1, 1, -1, 1] + [0] * 5, "b": [-1, -1, 1, 1] + [0] * 5}
    runs["y"] = [19.2, 20.9, 20.1, 21.6, 20.3, 20.5, 20.8, 20.2, 20.6]
    with quietly():
        model = rp.fit(runs, "y", degree=2, penalty=penalty)
    rows = {row.source: row for row in model.anova()}
    parts = set(rows) - {"lack of fit", "pure error", "total"}
    assert sum(rows[name].df for name in parts) == pytest.approx(8)
    agrees = rows["residual"].mean_sq == pytest.approx(model.info.residual_sd**2)
    assert agrees != ("judged on held-out rows" in str(model.anova()))
