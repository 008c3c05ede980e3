"""The warning for rows that are far from all the training rows, and the footprint behind it."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from truth import real
from use_cases import fitted, noise, uniform

import regpoly as rp

FAR = "far from the training rows"


def plane(data, **options):
    return fitted(data.assign(y=noise(len(data), 1)), degree=1, **options)


def far_rows(model, rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(rows)
    return sum(
        int(str(w.message).split()[0].replace(",", "")) for w in caught if FAR in str(w.message)
    )


def shapes(rows):
    a, b, c = uniform(rows, names="abc").to_numpy().T
    turn, side = 2 * np.pi * a, c > 0.5
    return {
        "line": ({"a": a, "b": a + b / 10}, [0.2, 0.8], [0.5, 0.55]),
        "sum": ({"a": a, "b": b, "c": 2 - a - b}, [0.5, 0.5, 1.4], [0.5, 0.5, 1]),
        "ring": ({"a": np.cos(turn), "b": np.sin(turn)}, [0, 0], [0.6, 0.8]),
        "curve": ({"a": a, "b": (2 * a - 1) ** 2}, [0.5, 0.8], [0.75, 0.25]),
        "corner": (
            {"a": np.where(side, a, a / 4), "b": np.where(side, b / 4, b)},
            [0.8, 0.8],
            [0.8, 0.1],
        ),
        "levels": (
            {"a": a / 4 + 0.7 * side, "b": np.where(side, "p", "q")},
            [0.1, "p"],
            [0.1, "q"],
        ),
    }


@pytest.mark.parametrize("rows", [600, 30_000])
@pytest.mark.parametrize("shape", shapes(1))
def test_a_combination_that_no_row_has_is_warned_of(shape, rows):
    columns, far, near = shapes(rows)[shape]
    model = plane(data := pd.DataFrame(columns))
    with pytest.warns(rp.ExtrapolationWarning, match=f"1 row of 2 lies {FAR}.* row 1 "):
        model.predict([near, far])
    with pytest.warns(rp.ExtrapolationWarning, match=FAR):
        model.interval([far])
    assert far_rows(model, data) == 0


def test_a_row_out_of_range_is_warned_of_once():
    with pytest.warns(rp.ExtrapolationWarning, match="outside the training range") as caught:
        plane(pd.DataFrame(shapes(200)["line"][0])).predict([[1.05, 0.1], [np.nan, 0.1]])
    assert len(caught) == 1


def test_a_large_batch_says_how_much_of_it_was_checked():
    model = plane(pd.DataFrame(shapes(200)["line"][0]))
    with pytest.warns(
        rp.ExtrapolationWarning, match="5,000 rows of the 10,000 that were checked, among 40,000"
    ):
        model.predict(np.repeat([[0.5, 0.55], [0.2, 0.8]], 20_000, axis=0))


@pytest.mark.parametrize("repeats", [1, 100])
def test_the_inside_of_a_design_is_not_far(repeats):
    corners = pd.DataFrame(
        [(a, b, c) for a in (0, 1) for b in (0, 1) for c in (0, 1)] * repeats, columns=list("abc")
    )
    assert far_rows(plane(corners), uniform(500, names="abc")) == 0
    standards = pd.DataFrame({"x": [0, 1, 10, 1000] * repeats})
    assert far_rows(plane(standards), np.linspace(0, 1000, 500)) == 0


@pytest.mark.parametrize(
    ("rows", "inputs"), [(12, 2), (25, 8), (60, 25), (40, 100), (500, 30), (50_000, 6)]
)
@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_ordinary_rows_are_seldom_far(rows, inputs, draw):
    flagged = 0
    for seed in range(1 if rows > 100 else 8):
        rng = np.random.default_rng(seed)
        x = getattr(rng, draw)(size=(rows + 1000, inputs))
        x += x[:, :1]
        model = fitted(x[:rows], noise(rows, 1), degree=1, alpha=1, penalty="ridge")
        flagged += far_rows(model, x[rows:]) / (1000 if rows > 100 else 8000)
    assert flagged < 0.01


@pytest.mark.parametrize(
    "name", ["concrete", "energy", "yacht", "power-plant", "kin8nm", "airfoil"]
)
def test_held_out_rows_of_real_data_are_seldom_far(data_dir, name):
    x, y = real(data_dir, name)
    fold = np.random.default_rng(0).integers(5, size=len(y))
    models = [fitted(x[fold != own], y[fold != own], degree=1) for own in range(5)]
    assert sum(far_rows(model, x[fold == own]) for own, model in enumerate(models)) < 0.005 * len(y)


def test_the_footprint_depends_on_neither_threads_nor_chunks(tmp_path):
    data = pd.DataFrame(shapes(70_000)["corner"][0]).assign(y=lambda own: own.a + 3 * own.b)
    data[:1234].to_parquet(tmp_path / "0.parquet")
    data[1234:].to_parquet(tmp_path / "1.parquet")
    one, other = (
        fitted(source, degree=2, n_jobs=jobs).info.footprint
        for source, jobs in ((data, 1), (tmp_path, 2))
    )
    assert (one.marginals, one.outline) == (other.marginals, other.outline)
    assert one.leverage == pytest.approx(other.leverage)


@pytest.mark.parametrize(
    "damage",
    [
        lambda own: own.update(degrees=[1]),
        lambda own: own.update(degrees=[1, 1, 0]),
        lambda own: own.update(marginals="AAAA"),
        lambda own: own["outline"].update(watched=[0, 7]),
        lambda own: own["outline"].update(slabs=own["marginals"]),
        lambda own: own["outline"].update(ranges="A" * 43 + "="),
        lambda own: own["outline"].update(gaps=[[0, 5, 1]]),
        lambda own: own["outline"].update(gaps=[[0, 1, 2**63]]),
    ],
)
def test_a_damaged_footprint_is_an_error(damage, tmp_path):
    plane(pd.DataFrame(shapes(200)["line"][0])).save(path := tmp_path / "m.json")
    assert far_rows(rp.load(path), [[0.2, 0.8]]) == 1
    content = json.loads(path.read_text())
    damage(content["info"]["footprint"])
    path.write_text(json.dumps(content))
    with pytest.raises(rp.RegpolyError, match="damaged"):
        rp.load(path).predict([[0.5, 0.5]])
