"""The figures of adequacy, against statsmodels and against leaving rows out one by one."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import regpoly as rp
from regpoly.diagnostics.repeats import MAX_SETTINGS

QUADRATIC = {"degree": 2, "alpha": 0, "cv": None}


def table(rows, levels=5, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.integers(0, levels, (2, rows)) / levels
    w = random.uniform(0.5, 4, rows)
    y = 3 + a - 2 * a * b + b**2 + random.normal(0, 0.1, rows) / np.sqrt(w)
    return pd.DataFrame({"a": a, "b": b, "w": w, "y": y})


def reference(data, weighted, intercept=True):
    terms = rp.expand(data[["a", "b"]], 2)[:, 1 - intercept :]
    return sm.WLS(data.y.to_numpy(), terms, weights=data.w.to_numpy() if weighted else 1.0).fit()


def press(fit):
    whitened = fit.model.wexog
    leverage = np.square(np.linalg.qr(whitened)[0]).sum(axis=1)
    return np.sum((fit.wresid / (1 - leverage)) ** 2)


def pure_error(data):
    pooled = data.assign(wy=data.w * data.y).groupby(["a", "b"])
    means = pooled.wy.transform("sum") / pooled.w.transform("sum")
    return len(data) - pooled.ngroups, np.sum(data.w * (data.y - means) ** 2)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_figures_are_those_of_statsmodels(weighted, intercept):
    data = table(60)
    model = rp.fit(
        data, "y", features=["a", "b"], weights="w" if weighted else None,
        fit_intercept=intercept, **QUADRATIC,
    )  # fmt: skip
    info, truth = model.info, reference(data, weighted, intercept)
    total = truth.centered_tss if intercept else truth.uncentered_tss
    assert info.adjusted_r_squared == pytest.approx(truth.rsquared_adj, rel=1e-10)
    assert info.adequacy.press == pytest.approx(press(truth), rel=1e-9)
    assert info.predicted_r_squared == pytest.approx(1 - press(truth) / total, rel=1e-9)
    assert info.max_error == pytest.approx(np.abs(truth.resid).max(), rel=1e-9)
    assert info.adequacy.max_error_row.split()[1] == str(np.abs(truth.resid).argmax())
    repeats = info.adequacy.repeats
    expected = pure_error(data if weighted else data.assign(w=1.0))
    assert (repeats.freedom, repeats.pure_error) == pytest.approx(expected, rel=1e-10)
    assert not info.adequacy.sampled


def test_the_largest_error_is_named_by_its_line_though_rows_were_dropped(tmp_path):
    data = table(40).drop(columns="w")
    data.loc[3, "a"], data.loc[20, "y"] = np.nan, 9.0
    data.to_csv(tmp_path / "runs.csv", index=False)
    with pytest.warns(rp.RegpolyWarning):
        model = rp.fit(tmp_path / "runs.csv", "y", **QUADRATIC)
    assert model.info.adequacy.max_error_row.startswith("line 22 of ")


def test_many_rows_give_exact_sums_and_a_close_estimate_on_any_threads():
    data = table(70_000, levels=30)
    fits = [rp.fit(data, "y", weights="w", n_jobs=jobs, **QUADRATIC) for jobs in (1, 2)]
    adequacy, truth = fits[0].info.adequacy, reference(data, weighted=True)
    assert adequacy == fits[1].info.adequacy and adequacy.sampled
    assert adequacy.press - truth.ssr == pytest.approx(press(truth) - truth.ssr, rel=0.15)
    assert adequacy.max_error == pytest.approx(np.abs(truth.resid).max(), rel=1e-9)
    repeats = adequacy.repeats
    assert (repeats.freedom, repeats.pure_error) == pytest.approx(pure_error(data), rel=1e-10)


def test_the_estimate_of_press_sees_one_remote_row_among_many():
    data = table(20_000, levels=30)
    data.loc[777, ["a", "y"]] = 60.0, 0.0
    model = rp.fit(data, "y", features=["a", "b"], **QUADRATIC)
    truth = reference(data, weighted=False)
    assert press(truth) > 2 * truth.ssr
    assert model.info.adequacy.press == pytest.approx(press(truth), rel=0.01)


def test_dask_and_streams_agree_with_memory(tmp_path, monkeypatch):
    import dask.dataframe as dd

    data = table(9_000, levels=12)
    data.loc[6_543, "y"] += 3
    data.to_parquet(tmp_path / "rows.parquet")
    held = rp.fit(data, "y", weights="w", **QUADRATIC).info.adequacy
    monkeypatch.setattr("regpoly.rows.loading._HELD_VALUES", 0)
    for source in (dd.from_pandas(data, npartitions=5), tmp_path / "rows.parquet"):
        info = rp.fit(source, "y", weights="w", **QUADRATIC).info
        own = info.adequacy
        assert own.repeats.freedom == held.repeats.freedom
        assert (own.press, own.max_error, own.repeats.pure_error) == pytest.approx(
            (held.press, held.max_error, held.repeats.pure_error), rel=1e-9
        )
        assert len(info.warnings) == 1 and own.max_error_row in info.warnings[0]


@pytest.mark.parametrize("beyond", [0, 1])
def test_lack_of_fit_is_left_out_with_a_note_past_the_limit(beyond):
    x = np.tile(np.arange(MAX_SETTINGS + beyond, dtype=float), 4)
    model = rp.fit(x, x + np.random.default_rng(0).normal(size=len(x)), degree=1, alpha=0)
    assert ("pure error" in [row.source for row in model.anova()]) == (not beyond)
    assert ("more than 10,000 distinct settings" in str(model.anova())) == bool(beyond)


def test_zero_is_one_setting_whatever_its_sign():
    model = rp.fit([0.0, -0.0, 1, 2, 3], [0.1, 0.3, 1, 2.2, 2.9], degree=1, alpha=0, cv=None)
    assert model.info.adequacy.repeats.pure_error == pytest.approx(0.02)


def test_a_row_that_cannot_be_left_out_gives_no_predicted_r_squared():
    model = rp.fit([0, 0, 1, 1, 2.0], [0, 0.1, 1, 1.2, 5], **QUADRATIC)
    assert model.info.predicted_r_squared is None and model.info.adjusted_r_squared > 0.9


def test_press_of_ridge_is_that_of_refitting_without_each_row():
    data, alpha = table(30), 0.05
    x, y = data[["a", "b"]].to_numpy(), data.y.to_numpy()
    model = rp.fit(x, y, degree=2, penalty="ridge", alpha=alpha, cv=None)
    terms = rp.expand(x - x.mean(axis=0), 2)
    penalty = np.diag(len(y) * alpha * terms.var(axis=0))
    errors = []
    for row in range(len(y)):
        rest, values = np.delete(terms, row, 0), np.delete(y, row)
        errors.append(y[row] - terms[row] @ np.linalg.solve(rest.T @ rest + penalty, values @ rest))
    assert model.info.adequacy.press == pytest.approx(np.square(errors).sum(), rel=1e-9)


def test_it_survives_saving_and_damage_is_an_error(tmp_path):
    model, path = rp.fit(table(40), "y", weights="w", **QUADRATIC), tmp_path / "model.json"
    model.save(path)
    loaded = rp.load(path)
    assert loaded.info.adequacy == model.info.adequacy
    assert loaded.anova() == model.anova() and str(loaded.summary()) == str(model.summary())
    content = json.loads(path.read_text())
    content["info"]["adequacy"]["repeats"]["freedom"] = 0
    path.write_text(json.dumps(content))
    with pytest.raises(rp.RegpolyError, match="damaged"):
        rp.load(path)


def test_errors_of_a_transformed_target_are_in_its_own_units():
    data = table(25).drop(columns="w")
    options = QUADRATIC | {"transform": {"y": "reciprocal"}}
    model, terms = rp.fit(data, "y", **options), rp.expand(data[["a", "b"]], 2)
    left_out = [
        y - 1 / (terms[row] @ np.linalg.lstsq(np.delete(terms, row, 0), 1 / data.y.drop(row))[0])
        for row, y in data.y.items()
    ]
    expected = 1 - np.square(left_out).mean() / data.y.var(ddof=0)
    assert model.info.predicted_r_squared == pytest.approx(expected, rel=1e-9)
    assert model.info.max_error == pytest.approx(np.abs(data.y - model.predict(data)).max())


@pytest.mark.parametrize(("last", "is_known"), [(1.0, True), (40.0, False)])
def test_the_lasso_has_no_predicted_r_squared_if_one_row_decides_its_terms(last, is_known):
    x = np.append(np.linspace(-1, 0.9, 19), last)
    y = x + np.random.default_rng(0).normal(0, 0.1, 20)
    model = rp.fit(x, y, degree=1, penalty="lasso", alpha=0.01, cv=None)
    assert (model.info.predicted_r_squared is not None) == is_known
