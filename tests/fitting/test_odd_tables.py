"""The default on tables made at random: it fits or says why not, and its model holds together."""

import numpy as np
import pandas as pd
import pytest

import regpoly as rp

pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def odd_table(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([3, 5, 8, 14, 30, 70, 200, 450]))
    u, subject = rng.random(rows), rng.integers(0, max(rows // 6, 1), rows)
    columns = {
        "even": u,
        "tail": rng.lognormal(0, 3, rows),
        "few": rng.integers(0, 3, rows) * 1.0,
        "far": 1e9 + 1e3 * rng.random(rows),
        "tiny": 1e-12 * rng.normal(size=rows),
        "flag": rng.random(rows) < 0.2,
        "kind": rng.choice(list("pqrs"), rows, p=[0.6, 0.3, 0.08, 0.02]),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
        "gappy": np.where(rng.random(rows) < 0.4, np.nan, u + rng.random(rows)),
        "marked": np.where(rng.random(rows) < 0.1, -999, 5 + u),
        "trait": rng.random(rows)[subject],
        "same": np.full(rows, 2.0),
    }
    names = rng.choice(list(columns), rng.integers(1, 5), replace=False)
    score = np.sin(4 * u) + rng.normal(0, rng.choice([0, 0.02, 0.5]), rows)
    score += rng.choice([0, 1]) * rng.normal(size=rows)[subject]
    targets = [
        score, 1e8 + score, np.exp(4 * score), 1.0 * (score > 0.5), np.round(score),
        1.0 * rng.poisson(np.exp(score)), np.maximum(score, 0), np.clip(score, 0, 1),
        np.where(np.arange(rows) == 1, 1e6, score),
    ]  # fmt: skip
    table = pd.DataFrame({"even": u} | {str(name): columns[name] for name in names})
    table = table.assign(y=targets[rng.integers(len(targets))])
    options = [
        {}, {}, {}, {"loss": "huber"}, {"weights": "extra"}, {"groups": "extra"},
        {"structure": rp.Structure(max_terms=4)}, {"time_ordered": True},
        {"structure": rp.Structure(monotone={"even": "increasing"})},
    ][rng.integers(9)]  # fmt: skip
    table = table.assign(extra=1 + subject) if "extra" in options.values() else table
    return pd.concat([table] * int(rng.choice([1, 1, 1, 3])), ignore_index=True), options


@pytest.mark.parametrize("seed", range(40))
def test_it_holds_together(seed, tmp_path):
    table, options = odd_table(seed)
    try:
        model = rp.fit(table, "y", **options)
    except rp.RegpolyError:
        assert len(table.drop_duplicates()) < 15
        return
    predicted = model.predict(table)
    is_known = np.isfinite(predicted)
    assert is_known.all() or model.info.dropped_rows
    assert np.abs(predicted[is_known] - table.y.median()).max() <= 3 * np.ptp(table.y) + 1e-6
    assert "y" in model.summary().text()
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(rp.load(tmp_path / "model.json").predict(table), predicted)
    if model.uncertainty.sigma is not None:
        low, high = model.interval(table)
        assert ((low <= predicted) & (predicted <= high))[is_known].all()
    code = {}
    exec(model.export("python"), code)
    exported = code["predict"](*(table[name].to_numpy() for name in model.features))
    if not (model.effects and model.effects.column):
        np.testing.assert_allclose(exported, predicted, rtol=1e-6, atol=1e-6 * np.ptp(table.y))


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
@pytest.mark.parametrize(
    "constraint", [{"through": [{"x": 1, "y": 8}]}, {"monotone": {"x": "increasing"}}], ids=str
)
def test_a_constrained_fit_survives_a_fold_in_which_no_input_varies(constraint):
    data = {"x": np.append(0.0, np.ones(15)), "y": np.arange(16.0)}
    model = rp.fit(data, "y", structure=rp.Structure(**constraint))
    assert model.predict({"x": [1.0]}) == pytest.approx(8, abs=0.51)


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
def test_two_points_to_pass_through_may_lie_in_an_inputs_far_tail():
    x = np.linspace(1, 10, 40)
    data = {"x": x, "y": np.sin(x) + np.random.default_rng(0).normal(0, 0.05, 40)}
    structure = rp.Structure(through=[{"x": 30, "y": 0}, {"x": 40, "y": 1}])
    model = rp.fit(data, "y", structure=structure, terms="adaptive")
    assert model.predict({"x": [30.0, 40.0]}) == pytest.approx([0, 1], abs=1e-7)
