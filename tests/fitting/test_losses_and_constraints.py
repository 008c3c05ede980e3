"""Losses and constraints as users meet them: searches, files, messages and the command."""

import os
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from truth import command

import regpoly as rp
from regpoly.rows import batches, kept, loading, streams

EXAMPLES = Path(__file__).parents[2] / "examples"
RISING = rp.Structure(monotone={"x": "increasing"})
PLAIN = {"alpha": 0, "cv": None}


def table(rows=80, seed=0):
    random = np.random.default_rng(seed)
    x, kind = random.uniform(1, 5, rows), random.choice(["p", "q"], rows)
    y = 5 + np.tanh(3 * (x - 3)) * (1 + (kind == "q")) + random.normal(0, 0.05, rows)
    return pd.DataFrame({"x": x, "kind": kind, "y": y})


def span(frame):
    return np.linspace(frame["x"].min(), frame["x"].max(), 5_001)


@pytest.mark.parametrize("row", [0, 20, 39])
def test_a_wild_temperature_leaves_the_curve_where_it_was(tmp_path, row):
    frame = pd.read_csv(EXAMPLES / "sensor.csv")
    clean = rp.fit(frame, "temperature", degree=3, **PLAIN)
    frame.loc[row, "temperature"] *= 100
    frame.to_csv(tmp_path / "wild.csv", index=False)
    model = rp.fit(tmp_path / "wild.csv", "temperature", loss="huber")
    assert model.info.degree == 3 and model.info.cv_rmse < 1.5
    assert np.abs(model.predict(frame) - clean.predict(frame)).max() < clean.info.residual_sd
    worst = model.info.discounted[0]
    assert worst.row == row and worst.place.startswith(f"line {row + 2} of")
    assert worst.place in str(model.summary())
    model.save(tmp_path / "m.json")
    saved = rp.load(tmp_path / "m.json").info.discounted
    assert [row[2:] for row in saved] == [row[2:] for row in model.info.discounted]
    assert saved[0].row == row and saved[0].place == worst.place.replace(f"{tmp_path}{os.sep}", "")


@pytest.mark.filterwarnings("ignore::regpoly.ExtrapolationWarning")
@pytest.mark.parametrize("seed", range(3))
def test_adaptive_terms_do_not_shrink_the_huber_threshold_by_meeting_their_rows(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((2300, 3))
    y = np.exp(4 * x[:, 0]) * (np.sin(5 * x[:, 1]) + 0.01 * rng.normal(size=2300)) + x[:, 2]
    model = rp.fit(x[:200], y[:200], loss="huber", noise="constant")
    usual = np.median(np.abs(model.predict(x[200:]) - y[200:]))
    assert model.info.certificate.optimal
    assert 1.3 * usual < model.info.huber.threshold < 3 * usual


def test_discounted_rows_count_the_rows_that_were_dropped():
    frame = table()
    frame.loc[[3, 5], "x"], frame.loc[40, "y"] = np.nan, 90
    with pytest.warns(rp.RegpolyWarning, match="missing"):
        model = rp.fit(frame, "y", loss="huber", degree=3, **PLAIN)
    first = pd.DataFrame(model.info.discounted).iloc[0]
    assert first["row"] == 40
    assert first["residual"] == pytest.approx(90 - model.predict(frame.loc[[40]])[0])


def test_the_thermocouple_takes_degree_nine(data_dir):
    model = rp.fit(data_dir / "lab" / "type-k.csv", "T", loss="max", tolerance=0.05)
    assert model.info.degree == 9 and model.info.certificate.optimal
    assert model.info.max_error == pytest.approx(0.027833, abs=5e-7)
    assert model.info.search.picks[7].mean_mse ** 0.5 == pytest.approx(0.0602, abs=5e-5)


@pytest.mark.parametrize("loss", ["squared", "huber", "max"])
def test_a_tolerance_takes_the_simplest_that_meets_it_or_says_so(loss):
    x = np.linspace(0, 2, 101)
    options = {"loss": loss, "terms": "complete", "cv": None}
    model = rp.fit(x, np.exp(x), tolerance=1e-4, **options)
    below = rp.fit(x, np.exp(x), degree=model.info.degree - 1, alpha=0, **options)
    error = "max_error" if loss == "max" else "train_rmse"
    assert getattr(model.info, error) <= 1e-4 < getattr(below.info, error)
    with pytest.warns(rp.RegpolyWarning, match="no model meets the tolerance of 0.0001.* reaches"):
        rp.fit(x, np.exp(x), tolerance=1e-4, degree=[1, 2, 3], **options)


def test_a_search_scores_by_the_largest_held_out_error():
    frame, rows = table()[["x", "y"]], np.arange(80)
    splits = [(rows[rows % 4 != k], rows[k::4]) for k in range(4)]
    model = rp.fit(frame, "y", loss="max", degree=[2, 3], cv=splits)
    for candidate in model.info.search.candidates:
        fits = (rp.fit(frame.iloc[train], "y", loss="max", degree=candidate.degree, cv=None)
                for train, _ in splits)  # fmt: skip
        misses = [
            frame["y"][test] - fit.polynomial(frame[["x"]].to_numpy()[test])
            for fit, (_, test) in zip(fits, splits, strict=True)
        ]
        assert candidate.mean_mse**0.5 == pytest.approx(np.abs(misses).max(), rel=1e-6)


@pytest.mark.parametrize("loss", ["squared", "huber", "max"])
def test_files_and_dask_give_what_memory_gives(tmp_path, monkeypatch, loss):
    frame = table(36_000)[["x", "y"]]
    frame.loc[31_234, "y"] = 9
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=5_000)
    structure = rp.Structure(monotone={"x": "increasing"}, through={"x": 3, "y": 5})
    options = {"loss": loss, "degree": 5, "structure": structure, **PLAIN}
    held = rp.fit(frame, "y", **options)
    for module in loading, kept:
        monkeypatch.setattr(module, "MAX_KEPT_BYTES", 0)
    for rows in batches.HeldRows, streams.StreamedRows:
        monkeypatch.setattr(rows, "held", None)
    for source in tmp_path / "t.parquet", dd.from_pandas(frame, npartitions=3):
        model = rp.fit(source, "y", **options)
        assert model.info.certificate.optimal
        assert model.predict(span(frame)) == pytest.approx(held.predict(span(frame)), rel=1e-4)
        if loss == "huber":
            sizes = np.abs(frame["y"] - model.predict(frame))
            threshold = model.info.huber.threshold
            assert threshold == pytest.approx(1.345 * sizes.median() / 0.6744897502, rel=1e-7)
            assert model.info.huber.count == (sizes > threshold).sum()
            assert model.info.discounted[0].row == 31_234


@pytest.mark.parametrize("transform", [{"x": "reciprocal"}, {"y": "reciprocal"}, {"x": "log"}])
def test_constraints_are_in_the_users_units(transform):
    frame = table()[["x", "y"]]
    structure = rp.Structure(monotone={"X": "increasing"}, through={"x": 3, "y": 5.1})
    model = rp.fit(frame, "y", transform=transform, degree=6, structure=structure, **PLAIN)
    curve = model.predict(span(frame))
    assert np.diff(curve).min() >= 0 and np.ptp(curve) > 2
    assert model.predict([3.0]) == pytest.approx(5.1, rel=1e-14)
    assert "(proved)" in model.info.constraints[0]


@pytest.mark.parametrize("blocks", [[], ["kind"]])
def test_a_direction_is_proved_at_every_level(blocks):
    frame = table()
    structure = rp.Structure(
        monotone={"x": "increasing"}, through={"x": 3, "kind": "q", "y": 5}, blocks=blocks
    )
    model = rp.fit(frame, "y", degree=[3, 5], structure=structure, loss="huber")
    assert "(proved)" in model.info.constraints[0] and model.info.certificate.optimal
    for kind in "pq":
        assert np.diff(model.predict(pd.DataFrame({"x": span(frame), "kind": kind}))).min() >= 0
    assert model.predict({"x": [3], "kind": ["q"]}) == pytest.approx(5, rel=1e-14)


def test_many_groups_and_targets_each_obey():
    frame = table(34 * 12).assign(unit=np.arange(34 * 12) % 34).drop(columns="kind")
    frame["z"] = frame["y"] ** 2
    structure = rp.Structure(through={"x": 3, "y": 5, "z": 26})
    models = rp.fit(frame, ["y", "z"], by="unit", degree=2, structure=structure, **PLAIN)
    for (_, target), model in models.items():
        assert model.polynomial(np.array([[3.0]])) == pytest.approx({"y": 5, "z": 26}[target])
    robust = rp.fit(frame, "y", features=["x"], by="unit", degree=2, loss="huber", **PLAIN)
    assert all(model.info.huber for model in robust.values())


def test_a_search_passes_over_degrees_that_cannot_obey():
    points = [{"x": x, "y": y} for x, y in [(1.5, 4), (2, 4.1), (3, 5), (4, 6), (4.5, 6.1)]]
    model = rp.fit(table()[["x", "y"]], "y", knots=None, structure=rp.Structure(through=points))
    assert min(candidate.degree for candidate in model.info.search.candidates) == 4
    assert model.predict([1.5, 2, 3, 4, 4.5]) == pytest.approx([4, 4.1, 5, 6, 6.1], rel=1e-14)


def test_through_the_origin_has_no_constant_and_dates_are_read():
    frame = table()[["x", "y"]]
    model = rp.fit(frame, "y", degree=2, structure=rp.Structure(through={"x": 0, "y": 0}), **PLAIN)
    bare = rp.fit(frame, "y", degree=2, fit_intercept=False, **PLAIN)
    assert model.predict(frame) == pytest.approx(bare.predict(frame), rel=1e-12)
    assert model.equation().split()[2].endswith("*x")
    assert model.info.residual_sd == pytest.approx(bare.info.residual_sd)
    frame["x"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(10 * frame["x"], "D")
    structure = rp.Structure(through={"x": "2024-02-01", "y": 5})
    dated = rp.fit(frame, "y", degree=3, structure=structure, **PLAIN)
    assert dated.predict({"x": [pd.Timestamp("2024-02-01")]}) == pytest.approx(5, rel=1e-14)


def test_a_point_decides_what_two_levels_cannot():
    data = {"x": [1, 1, 2, 2], "y": [0.9, 1.1, 2.9, 3.1]}
    model = rp.fit(data, "y", degree=2, structure=rp.Structure(through={"x": 0, "y": 0}), **PLAIN)
    assert str(model) == "y = 0.5*x + 0.5*x^2"


def test_an_exact_law_that_only_touches_its_constraint_stays_exact():
    x = np.linspace(0, 4, 30)
    model = rp.fit({"x": x, "y": (x - 1) ** 3}, "y", degree=3, structure=RISING, **PLAIN)
    assert str(model) == "y = -1 + 3*x - 3*x^2 + x^3"


def test_the_wrong_direction_gives_a_constant_and_says_so():
    frame = table()[["x", "y"]]
    with pytest.warns(rp.RegpolyWarning, match="flat along it"):
        model = rp.fit(frame, "y", degree=4, structure=rp.Structure(monotone={"x": "decreasing"}))
    assert set(model.predict(frame).round(12)) == {round(model.predict([3.0])[0], 12)}
    assert model.predict([3.0]) == pytest.approx(frame["y"].mean())


def test_huber_says_when_rows_are_too_few():
    with pytest.warns(rp.RegpolyWarning, match="too few for the Huber loss"):
        rp.fit(table(8)[["x", "y"]], "y", degree=4, loss="huber", **PLAIN)


def at(*pairs):
    return [{"x": x, "kind": "p", "y": y} for x, y in pairs]


@pytest.mark.parametrize(
    ("structure", "options", "message"),
    [
        ({"monotone": {"z": "increasing"}}, {}, "monotone has no column 'z'"),
        ({"monotone": {"kind": "increasing"}}, {}, "'kind', which is a factor"),
        ({"monotone": {"x": "increasing", "X": "decreasing"}}, {}, "twice"),
        ({"through": {"x": 1, "y": 1}}, {}, "lacks 'kind'"),
        ({"through": {"x": 1, "kind": "r", "y": 1}}, {}, "levels are 'p', 'q'"),
        ({"through": {"x": 1, "kind": "p", "y": 1, "z": 0}}, {}, "no column 'z'"),
        ({"through": at(("one", 1))}, {}, "Give a number"),
        ({"through": at((np.nan, 1))}, {}, "not finite"),
        ({"through": at((0, 1))}, {"log": ["x"]}, r"log\(x\) needs positive values"),
        ({"through": at((2, 1), (2, 3))}, {}, "cannot all hold: y = 1 at x = 2.*y = 3 at"),
        ({"through": at((2, 1), (3, 3), (4, 4))}, {"degree": 1}, "cannot all hold.* degree 1"),
        ({"through": at((2, 5), (3, 4)), "monotone": RISING.monotone}, {}, "y is increasing in x"),
        (
            {"through": at((2, 4), (3, 6), (4, 6.1)), "monotone": RISING.monotone},
            {"degree": 2, **PLAIN},
            "cannot all hold with terms up to degree 2",
        ),
        ({}, {"loss": "huber", "solver": "gd"}, "loss='huber' does not combine with descent"),
        ({"max_terms": 2}, {"loss": "max", "terms": "adaptive"}, "both max_terms and loss='max'"),
        ({}, {"loss": "max", "link": "log"}, "link='log' does not combine with loss='max'"),
        ({}, {"loss": "huber", "transform": {"y": "boxcox"}}, "does not combine with 'boxcox'"),
        ({"monotone": RISING.monotone, "mixture": ["x", "z"]}, {}, "does not combine with mixture"),
    ],
)
def test_what_cannot_be_done_is_named(structure, options, message):
    with pytest.raises(rp.RegpolyError, match=message):
        rp.fit(table(), "y", structure=rp.Structure(**structure), **options)


def test_too_many_terms_and_partial_fits_are_refused():
    x = np.random.default_rng(0).normal(size=(30, 20))
    with pytest.raises(rp.RegpolyError, match="limit with loss='huber' is 1,000"):
        rp.fit(x, x[:, 0], degree=3, loss="huber")
    estimator = rp.PolynomialRegressor(structure=rp.Structure(monotone={"x0": "increasing"}))
    with pytest.raises(rp.RegpolyError, match="monotone"):
        estimator.partial_fit(x[:, :1], x[:, 1])


def test_an_estimator_obeys():
    frame = table()
    estimator = rp.PolynomialRegressor(degree=7, structure=RISING).fit(frame[["x"]], frame["y"])
    assert np.diff(estimator.predict(pd.DataFrame({"x": span(frame)}))).min() >= 0


@pytest.mark.parametrize(
    ("options", "why"), [({"loss": "max"}, "max loss"), ({"structure": RISING}, "is constrained")]
)
def test_inference_says_that_it_is_not_exact(options, why):
    model = rp.fit(table()[["x", "y"]], "y", degree=3, **options, **PLAIN)
    assert why in str(model.coefficients())
    assert all(row.p_value is None for row in model.coefficients())


def turns(*arguments, **options):
    return [own for own in rp.fit(*arguments, **options).info.warnings if "turns back" in own]


def test_a_curve_that_turns_back_through_monotone_data_is_named(data_dir):
    path = data_dir / "lab" / "thermistor.csv"
    (warning,) = turns(path, "T_C", degree=4, alpha=0)
    assert "--monotone R=decreasing" in warning
    assert not turns(path, "T_C", degree=4, structure=rp.Structure(monotone={"R": "decreasing"}))
    assert not turns(path, "T_C", degree=3, log=["R"])


def test_turns_that_the_data_have_or_that_nobody_sees_are_not():
    x = np.linspace(0, 3, 200)
    assert turns(x, np.tanh(5 * x), degree=4, **PLAIN)
    noisy = np.tanh(5 * x) + np.random.default_rng(0).normal(0, 0.02, 200)
    for y in x**2, (x - 1) ** 3, np.sin(x), noisy:
        assert not turns(x, y, degree=4, **PLAIN)


def test_the_command_takes_them_all(tmp_path):
    frame = table()[["x", "y"]]
    frame.to_csv(tmp_path / "t.csv", index=False)
    done = command(
        "fit", tmp_path / "t.csv", "--target", "y", "--degree", "5", "--loss", "huber",
        "--monotone", "x=increasing", "--through", "x=3,y=5", "-o", tmp_path / "m.json",
    )  # fmt: skip
    assert "subject to: y = 5 at x = 3" in done.stdout and "discounted" in done.stdout
    structure = rp.Structure(monotone={"x": "increasing"}, through={"x": 3, "y": 5})
    same = rp.fit(frame, "y", degree=5, loss="huber", structure=structure)
    assert rp.load(tmp_path / "m.json").predict(frame) == pytest.approx(same.predict(frame))


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
@pytest.mark.parametrize("loss", ["huber", "max"])
def test_more_adaptive_terms_than_rows_are_certified_in_few_steps(loss, steps):
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 1, (120, 12))
    y = x[:, 0] * x[:, 1] + np.sqrt(x[:, 2] * x[:, 3]) + rng.normal(0, 1e-3, 120)
    model = rp.fit(x, y, terms="adaptive", loss=loss)
    assert len(model.coefficients()) > len(y)
    assert model.info.certificate.optimal
    assert len(steps) < 200
