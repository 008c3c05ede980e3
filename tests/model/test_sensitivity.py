"""Sobol's indices, against closed forms and against the model on a whole grid of its rows."""

from dataclasses import replace
from itertools import product

import msgspec
import numpy as np
import pandas as pd
import pytest
from truth import quietly
from use_cases import fitted, holding, lab, noise, scheffe, transformed, uniform

import regpoly as rp


def on_grid(model, axes):
    """The indices when each input takes each of its values equally often."""
    grid = pd.DataFrame(product(*axes.values()), columns=list(axes))
    with quietly():
        y = model.target_transform.forward(model.predict(grid))
    y = y.reshape([len(own) for own in axes.values()])
    every = range(y.ndim)
    first = [y.mean(axis=tuple(b for b in every if b != a)).var() for a in every]
    return np.transpose([first, [y.var(axis=a).mean() for a in every]]) / y.var()


def indices(table):
    return [row[1:] for row in table]


def test_ishigami():
    data = uniform(3000, -np.pi, np.pi, "abc")
    data["y"] = np.sin(data.a) * (1 + 0.1 * data.c**4) + 7 * np.sin(data.b) ** 2
    model = fitted(data, degree=14, structure=rp.Structure(max_interaction=2, max_degree={"c": 4}))
    found = model.sensitivity(dict.fromkeys("abc", (-np.pi, np.pi)))
    np.testing.assert_allclose(
        indices(found), [[0.3139, 0.5576], [0.4424, 0.4424], [0, 0.2437]], atol=1e-4
    )


@pytest.mark.parametrize("options", [{}, {"center": False}, {"fit_intercept": False}])
def test_inputs_vary_as_in_the_training_rows(options):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "a": rng.lognormal(size=40),
            "b": rng.choice([1.0, 2, 5], 40),
            "kind": rng.choice(list("pqr"), 40, p=[0.6, 0.25, 0.15]),
        }
    )
    data["y"] = np.log(data.a) * data.b + (data.kind == "q") * data.b**2 + 20 + noise(40, 0.1)
    model = transformed(
        data,
        {"a": rp.Power(-0.5), "y": rp.Power(0)},
        degree=4,
        alpha=1e-3,
        penalty="ridge",
        **options,
    )
    table = model.sensitivity()
    np.testing.assert_allclose(
        indices(table), on_grid(model, data.drop(columns="y").to_dict("list")), atol=1e-10
    )
    assert "transformed target" in str(table) and list(pd.DataFrame(table)) == [
        "input",
        "first",
        "total",
    ]


def test_degree_sixteen_on_skewed_rows_loses_no_digits():
    data = uniform(400) ** 3 + 100
    data["y"] = np.sin(9 * data.a) * np.cos(7 * data.b) + noise(400, 0.1)
    model = fitted(data, degree=16, alpha=1e-9, penalty="ridge")
    np.testing.assert_allclose(
        indices(model.sensitivity()), on_grid(model, {"a": data.a, "b": data.b}), atol=1e-9
    )


def test_bounds_are_uniform_in_the_users_units_through_transforms_and_held_ends():
    data = uniform(90, 1, 100).assign(kind=list("pqr") * 30)
    data["y"] = np.log(data.a) * data.b + 40 * (data.kind == "p")
    model = holding(transformed(data, {"a": rp.Power(0)}, degree=2), b=(20.0, 80.0))
    middles = (np.arange(400) + 0.5) / 400
    axes = {"a": 2 + 48 * middles, "b": 10 + 90 * middles, "kind": ["p", "r"]}
    found = model.sensitivity({"a": (2, 50), "B": (10, 100), "kind": ["p", "r"]})
    np.testing.assert_allclose(indices(found), on_grid(model, axes), atol=2e-5)
    assert indices(model.sensitivity({"b": 30, "kind": "q"})) == [(1, 1), (0, 0), (0, 0)]
    assert "constant" in str(model.sensitivity({"a": 5, "b": 30, "kind": "q"}))


def test_a_thousand_inputs():
    x = np.random.default_rng(0).normal(size=(300, 1000))
    model = fitted(x, 3 * x[:, 7] + x[:, 900], degree=1, alpha=0.01, penalty="ridge")
    slopes = model.gradient(x[:1])[0] * x.std(axis=0)
    np.testing.assert_allclose(
        [row.total for row in model.sensitivity()], slopes**2 / (slopes @ slopes), atol=1e-12
    )


def test_it_survives_saving_and_shortening_and_does_without_a_footprint(tmp_path):
    data = uniform(200) ** 2
    model = fitted(data.assign(y=data.a * np.exp(data.b)), degree=4)
    model.save(tmp_path / "m.json")
    assert rp.load(tmp_path / "m.json").sensitivity() == model.sensitivity()
    short = model.shortened(3)
    np.testing.assert_allclose(
        indices(short.sensitivity()), on_grid(short, data.to_dict("list")), atol=1e-10
    )
    old = replace(model, info=msgspec.structs.replace(model.info, footprint=None))
    assert "uniformly over their training ranges" in str(old.sensitivity())
    assert indices(old.sensitivity()) == indices(
        model.sensitivity(dict.fromkeys("ab", (None, None)))
    )


def test_what_the_indices_cannot_mean_is_said(data_dir):
    data = uniform(100)
    together = fitted(data.assign(b=data.a + data.b / 5, y=data.a), degree=1)
    assert "In the data they do not" in str(together.sensitivity())
    assert "In the data" not in str(fitted(data.assign(y=data.a), degree=1).sensitivity())
    assert indices(fitted({"x": [0, 1, 2], "y": [0, 1, 5]}, degree=2).sensitivity()) == [(1, 1)]
    with pytest.raises(rp.RegpolyError, match="shares of a whole"):
        scheffe(lab(data_dir, "yarn"), ["A", "B", "C"]).sensitivity()
    with pytest.raises(rp.RegpolyError, match="no column 'z'"):
        together.sensitivity({"z": (0, 1)})


def test_shares_that_the_rows_cannot_divide_are_warned_of():
    data = uniform(200, names="abc")
    data["b"] = data.a + data.b / 30
    data["y"] = data.a + data.b + data.c
    assert fitted(data, degree=1).sensitivity()[0].total == pytest.approx(1 / 3, abs=0.05)
    with pytest.warns(rp.RegpolyWarning, match="cannot tell their effects apart"):
        fitted(data.assign(y=data.y + noise(200, 0.2)), degree=1).sensitivity()
    blend = uniform(200, names="abcd").assign(e=lambda rows: rows.sum(axis=1) + noise(200, 0.01))
    with pytest.warns(rp.RegpolyWarning, match="cannot tell their effects apart"):
        fitted(blend.assign(y=blend.e + noise(200, 0.2, 5)), degree=1).sensitivity()
