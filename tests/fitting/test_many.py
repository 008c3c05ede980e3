"""Several targets and groups: each model is the one that its own rows give."""

import json
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from truth import command

import regpoly as rp
from regpoly.cli.fitting import _names_in
from regpoly.fitting.many import fit, stacks
from regpoly.storage import many as models_file
from regpoly.tables import open_table

PLAIN = {"degree": 2, "alpha": 0}
pytestmark = pytest.mark.filterwarnings("ignore::regpoly.AdequacyWarning")


def probes(groups, rows=20, seed=0):
    rng = np.random.default_rng(seed)
    probe = rng.permutation(np.repeat(np.arange(groups), rows))
    a, b = rng.uniform(1, 3, (2, len(probe)))
    noise = rng.normal(0, 0.05, (2, len(probe)))
    return pd.DataFrame(
        {"probe": probe, "a": a, "b": b, "y": probe + a * b + noise[0], "z": a**2 - b + noise[1]}
    )


def alone(frame, level, target="y", **options):
    own = frame[frame["probe"] == level]
    return rp.fit(own, target, features=["a", "b"], **PLAIN | options), own


def test_targets_are_not_each_others_inputs_and_share_nothing_else():
    frame = probes(1, 60).drop(columns="probe")
    models = rp.fit(frame, ["y", "z"], degree=[1, 2, 3])
    assert list(models) == ["y", "z"] and models.features == ("a", "b")
    singles = [rp.fit(frame, t, features=["a", "b"], degree=[1, 2, 3]) for t in models]
    expected = np.column_stack([model.predict(frame) for model in singles])
    np.testing.assert_allclose(models.predict(frame), expected, atol=1e-10)
    np.testing.assert_allclose(models.predict(frame[["a", "b"]].to_numpy()), expected, atol=1e-10)
    np.testing.assert_allclose(models.interval(frame)[1][:, 1], singles[1].interval(frame)[1])
    assert models["z"].info.cv_rmse == pytest.approx(singles[1].info.cv_rmse)


def test_targets_as_a_matrix_or_a_frame():
    frame = probes(1, 40)
    x, y = frame[["a", "b"]], frame[["y", "z"]]
    named, bare = rp.fit(x, y, **PLAIN), rp.fit(x.to_numpy(), y.to_numpy(), **PLAIN)
    assert (list(named), list(bare)) == (["y", "z"], ["y1", "y2"])
    np.testing.assert_allclose(bare.predict(x), named.predict(x))


def test_a_gap_in_one_target_drops_the_row_for_it_alone():
    frame = probes(1, 40).drop(columns="probe").assign(empty=np.nan)
    frame.loc[[3, 7], "z"] = np.nan
    with pytest.warns(rp.RegpolyWarning) as caught:
        models = rp.fit(frame, ["y", "z", "empty"], transform={"z": rp.Power(1, 5)}, **PLAIN)
    said = "\n".join(str(own.message) for own in caught)
    assert "for 'z': 2 rows of 40" in said and "1 model could not be fitted. For 'empty'" in said
    assert [model.info.rows for model in models.values()] == [40, 38]
    assert list(models.failures) == ["empty"] and np.isnan(models.predict(frame[8:9])[0, 2])


@pytest.mark.parametrize("groups", [3, 40])
@pytest.mark.parametrize(
    "options",
    [{}, {"cv": None}, {"alpha": 0.05, "penalty": "ridge", "cv": 3}, {"weights": "1/a^2"}],
)
def test_each_group_gets_the_fit_of_its_own_rows(groups, options):
    frame = probes(groups)
    models = rp.fit(frame, ["y", "z"], by="probe", **PLAIN | options)
    assert bool(models.members.stacks) == (groups == 40) and len(models) == 2 * groups
    predicted, (low, high) = models.predict(frame), models.interval(frame, 0.9)
    overview = pd.DataFrame(models.overview()).set_index(["group", "target"])
    table = pd.DataFrame(models.coefficients()).set_index(["group", "target"]).sort_index()
    for level in (1, groups - 1):
        single, own = alone(frame, level, "z", **options)
        np.testing.assert_allclose(predicted[own.index, 1], single.predict(own), rtol=0, atol=1e-13)
        ends = low[own.index, 1], high[own.index, 1]
        np.testing.assert_allclose(ends, single.interval(own, 0.9), rtol=0, atol=1e-11)
        for name, value in overview.loc[str(level), "z"].items():
            assert (value or 0) == pytest.approx(getattr(single.info, name) or 0, rel=1e-10)
        expected, rows = pd.DataFrame(single.coefficients(plain=True)), table.loc[str(level), "z"]
        assert list(rows["term"]) == list(expected["term"])
        for name in expected.columns[1:]:
            np.testing.assert_allclose(
                *(t[name].astype(float) for t in (rows, expected)), rtol=1e-9
            )
        assert models[level, "z"].equation() == single.equation()
        assert models[level, "z"].info.max_error == pytest.approx(single.info.max_error)


def test_groups_solved_together_agree_with_statsmodels():
    frame = probes(40).assign(w=lambda own: own["b"] ** 2)
    models = rp.fit(frame, "y", features="a", weights="w", by="probe", degree=3, alpha=0)
    rows = pd.DataFrame(models.coefficients()).query("group == '17'")
    own = frame[frame["probe"] == 17]
    truth = sm.WLS(own["y"], np.vander(own["a"], 4, increasing=True), own["w"]).fit()
    np.testing.assert_allclose(
        rows[["value", "std_error", "p_value"]].T, [truth.params, truth.bse, truth.pvalues], 1e-7
    )


def test_groups_solved_together_keep_every_digit():
    year = np.tile(np.arange(1990.0, 2020), 40)
    probe = np.repeat(np.arange(40), 30)
    data = {"year": year, "probe": probe, "y": probe + 1 + 2 * year + 3 * year**2 + year**3}
    models = rp.fit(data, "y", by="probe", degree=3, alpha=0)
    assert models.members.stacks["y"].solved.all()
    values = np.array([row.value for row in models.coefficients()]).reshape(40, 4)
    np.testing.assert_allclose(values, [[p + 1, 2, 3, 1] for p in range(40)], rtol=1e-14)


def test_awkward_groups_fall_back_or_fail_alone():
    frame = probes(40)
    frame.loc[frame["probe"] == 5, "b"] = frame["a"]
    frame.loc[frame["probe"] == 6, "y"] = np.nan
    frame.loc[frame["probe"] == 7, "y"] = 2.0
    with pytest.warns(rp.RegpolyWarning) as caught:
        models = rp.fit(frame, "y", features=["a", "b"], by="probe", **PLAIN)
    said = "\n".join(str(own.message) for own in caught)
    assert "for probe '5': the data determine only" in said and "for probe '7': the target" in said
    assert "could not be fitted. For probe '6'" in said
    assert len(models) == 39 and 6 not in models and list(models.failures) == ["6"]
    with pytest.raises(KeyError, match="could not be fitted"):
        models[6]
    with pytest.warns(rp.RegpolyWarning, match="'probe' is '6' in 20 rows"):
        predicted = models.predict(frame)
    assert (np.isnan(predicted) == (frame["probe"] == 6)).all()
    for level in (5, 7, 8, 39):
        own = frame[frame["probe"] == level]
        np.testing.assert_allclose(predicted[own.index], models[level].predict(own))


def test_a_mistake_in_the_request_is_an_error():
    with pytest.raises(rp.RegpolyError, match="no column 'q'"):
        rp.fit(probes(3), "y", by="probe", transform={"q": "log"}, **PLAIN)
    with pytest.raises(rp.RegpolyError, match="given as by"):
        rp.fit(probes(3), "y", by="probe", features=["probe", "a"])
    with pytest.raises(rp.RegpolyError, match="different in every row"):
        rp.fit(probes(3), "y", by="a")
    with pytest.raises(rp.RegpolyError, match="does not combine with by"):
        rp.fit(probes(3), "y", by="probe", cv=[([0], [1])])


@pytest.mark.parametrize("groups", [3, 40])
def test_a_level_that_was_not_fitted(groups):
    frame, new = probes(groups).drop(columns="z"), {"a": 2, "b": 2, "probe": [1, 77, None]}

    def predicted(unknown):
        return rp.fit(frame, "y", by="probe", unknown=unknown, **PLAIN).predict(new)

    with pytest.raises(rp.RegpolyError, match=r"'probe' is '77' at row 1.*unknown="):
        predicted("error")
    own, pooled = alone(frame, 1)[0], rp.fit(frame, "y", exclude="probe", **PLAIN)
    first, average = (model.predict(new)[0] for model in (own, pooled))
    np.testing.assert_allclose(predicted("nan"), [first, np.nan, np.nan])
    np.testing.assert_allclose(predicted("average"), [first, average, np.nan])


@pytest.mark.parametrize("groups", [3, 40])
def test_a_row_is_judged_by_its_own_groups_range(groups):
    frame = probes(groups).assign(a=lambda own: own["a"] + own["probe"])
    models = rp.fit(frame, "y", features="a", by="probe", **PLAIN)
    with pytest.warns(rp.ExtrapolationWarning, match="'0'") as caught:
        models.predict({"a": 4.0, "probe": [0, 2]})
    assert len(caught) == 1 and "'2'" not in str(caught[0].message)
    with pytest.raises(rp.RegpolyError, match=r"infinity.*row 1"):
        models.predict({"a": [2, np.inf], "probe": 0})


def test_groups_beside_arrays():
    frame = probes(3)
    x, labels = frame[["a", "b"]].to_numpy(), np.array(list("pqr"))[frame["probe"]]
    models = rp.fit(x, frame["y"].to_numpy(), by=labels, **PLAIN)
    single, own = alone(frame, 1)
    np.testing.assert_allclose(models.predict(x, by=labels)[own.index], single.predict(own))
    np.testing.assert_allclose(models.predict(x[own.index], by="q"), single.predict(own))
    with pytest.raises(rp.RegpolyError, match="give each row's level as by="):
        models.predict(x)


def test_models_built_later_do_not_depend_on_the_users_frame():
    frame = probes(40)
    expected = alone(frame, 9)[0].equation()
    models = rp.fit(frame, "y", features=["a", "b"], by="probe", **PLAIN)
    frame.loc[:, "y"] = 0.0
    assert pickle.loads(pickle.dumps(models))[9].equation() == expected


@pytest.mark.parametrize("in_full", [1000, 10])
def test_saving_and_loading(tmp_path, monkeypatch, in_full):
    monkeypatch.setattr(models_file, "MAX_MODELS_IN_FULL", in_full)
    frame = probes(34)
    frame.loc[frame["probe"] == 6, "z"] = np.nan
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rp.RegpolyWarning)
        models = rp.fit(frame, ["y", "z"], by="probe", unknown="average", **PLAIN)
        models.save(tmp_path / "m.json")
        loaded = rp.load(tmp_path / "m.json")
        np.testing.assert_allclose(loaded.interval(frame), models.interval(frame), atol=1e-10)
    assert list(loaded) == list(models) and dict(loaded.failures) == dict(models.failures)
    assert loaded[9, "z"].equation() == models[9, "z"].equation()
    assert (loaded[9, "z"].info.adequacy is not None) == (in_full == 1000)
    own = frame[frame["probe"] == 9]
    np.testing.assert_allclose(loaded[9, "z"].interval(own), models[9, "z"].interval(own))
    loaded[9, "z"].save(tmp_path / "one.json")
    assert rp.load(tmp_path / "one.json").info.cv_rmse == pytest.approx(models[9, "z"].info.cv_rmse)


@pytest.mark.parametrize(
    "damage",
    [
        {"levels": ["0"]}, {"targets": ["q"]}, {"features": ["a"]}, {"by": None}, {"stacks": []},
        {"unknown": "x"}, {"version": 0}, {"features": ["a", "b", "c"]}, {"members": [{}]},
    ],
)  # fmt: skip
def test_a_damaged_file_is_refused(tmp_path, monkeypatch, damage):
    monkeypatch.setattr(models_file, "MAX_MODELS_IN_FULL", 0)
    path = tmp_path / "m.json"
    rp.fit(probes(33), "y", exclude="z", by="probe", **PLAIN).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(rp.RegpolyError, match="damaged"):
        rp.load(path)


def test_the_export_predicts_as_the_models_do():
    frame, scope = probes(34), {}
    models = rp.fit(frame, ["y", "z"], by="probe", **PLAIN)
    exec(models.export("python"), scope)
    row = frame.iloc[5]
    found = scope["predict"](str(int(row["probe"])), row["a"], row["b"])
    np.testing.assert_allclose([found["y"], found["z"]], models.predict(frame)[5], rtol=1e-7)


@pytest.mark.parametrize(
    ("given", "target"), [(["a,b"], ["a,b"]), (["y,z"], ["y", "z"]), (["y", "a,b"], ["y", "a,b"])]
)
def test_commas_divide_targets_unless_a_column_has_the_whole_name(given, target):
    assert _names_in(open_table({"a,b": 1, "y": 2, "z": 3}), given) == target


def test_the_command_fits_and_streams(tmp_path):
    frame = probes(34)
    frame.to_csv(tmp_path / "t.csv", index=False)
    flags = "fit t.csv --target y --target z --by probe --degree 2 --alpha 0 -o m.json"
    assert command(*flags.split(), cwd=tmp_path).returncode == 0
    flags = "predict m.json t.csv --interval --level 0.9 -o p.csv"
    assert command(*flags.split(), cwd=tmp_path).returncode == 0
    written, models = (
        pd.read_csv(tmp_path / "p.csv"),
        rp.fit(frame, ["y", "z"], by="probe", **PLAIN),
    )
    np.testing.assert_allclose(written[["y_prediction", "z_prediction"]], models.predict(frame))
    np.testing.assert_allclose(written[["y_low", "z_low"]], models.interval(frame, 0.9)[0])


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "huber"}, {"loss": "max"}, {"tolerance": 0.1}, {"fit_intercept": False},
        {"structure": rp.Structure(monotone={"a": "increasing"})}, {"transform": {"a": "log"}},
        {"structure": rp.Structure(through=[{"a": 2, "y": 0}])}, {"time_ordered": True},
        {"center": False}, {"penalty": "lasso", "alpha": 0.1}, {"missing": "fill"},
    ],
    ids=str,
)  # fmt: skip
def test_groups_are_solved_together_only_with_options_that_this_honours(monkeypatch, options):
    class Decided(Exception):
        pass

    def decide(groups):
        raise Decided(stacks.is_stackable(groups))

    monkeypatch.setattr(fit, "is_stackable", decide)
    for given, is_stacked in (({}, "True"), (options, "False")):
        with pytest.raises(Decided, match=is_stacked):
            rp.fit(probes(40), "y", features="a", by="probe", **PLAIN | given)


def test_the_manual_page_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/many.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names := {})
    assert len(names["models"]) == 3 and list(names["loaded"]) == list(names["models"])
