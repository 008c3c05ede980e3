"""A direction takes nothing from the default but the freedom to turn back."""

import numpy as np
import pandas as pd
import pytest

import regpoly as rp
from regpoly.search import scoring

RISING = rp.Structure(monotone={"x": "increasing"})
pytestmark = pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")


def largest_fall(model, frame, others):
    """Along x, from each of these rows of the other inputs."""
    x = np.linspace(frame.x.min(), frame.x.max(), 1001)
    grid = others.loc[others.index.repeat(len(x))].assign(x=np.tile(x, len(others)))
    curves = np.reshape(model.predict(grid), (len(others), -1))
    return (np.maximum.accumulate(curves, axis=1) - curves).max()


@pytest.mark.parametrize("seed", range(3))
def test_a_power_law_gets_its_link(seed):
    rng = np.random.default_rng(seed)
    x, at = rng.lognormal(0, 2, 200), np.logspace(-1.5, 1.5, 7)
    model = rp.fit({"x": x, "y": 3 * x**0.7 * rng.lognormal(0, 0.1, 200)}, "y", structure=RISING)
    assert model.link.name == "log"
    assert model.info.certificate.optimal
    np.testing.assert_allclose(model.predict({"x": at}), 3 * at**0.7, rtol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_kinks_are_followed_in_the_constrained_input_and_in_others(seed):
    rng = np.random.default_rng(seed)

    def table(rows):
        frame = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=["x", "u", "v"])
        rise = np.clip(8 * frame.x, -1, 1) + np.maximum(frame.x, -1) * (1 + frame.v) / 4
        return frame.assign(y=rise + 2 * (frame.u > 0.3) * (frame.u - 0.3) - np.abs(frame.u + 0.4))

    frame, new = table(1500), table(2000)
    frame["y"] += rng.normal(0, 0.02, len(frame))
    model = rp.fit(frame, "y", structure=RISING)
    assert model.info.certificate.optimal
    assert {"x", "u"} <= set(model.info.knots)
    assert np.std(model.predict(new) - new.y) < 0.015
    assert largest_fall(model, frame, frame[:200]) < 1e-8


@pytest.mark.parametrize("seed", range(2))
def test_it_holds_at_each_of_many_levels_whose_rows_go_their_own_way(seed):
    rng = np.random.default_rng(seed)
    level, x = rng.integers(30, size=600), rng.uniform(0, 1, 600)
    y = x + rng.normal(0, 1, 30)[level] * np.sin(5 * x + level) + rng.normal(0, 0.2, 600)
    frame = pd.DataFrame({"x": x, "site": [f"site {k}" for k in level], "y": y})
    model = rp.fit(frame, "y", structure=RISING)
    assert model.info.certificate.optimal
    assert largest_fall(model, frame, frame.drop_duplicates("site")) < 1e-6


def test_it_holds_at_the_corners_of_many_inputs():
    rng = np.random.default_rng(0)
    others = rng.uniform(-1, 1, (400, 8))
    frame = pd.DataFrame(others).add_prefix("u").assign(x=rng.uniform(-1, 1, 400))
    frame["y"] = frame.x * (1 + np.cos(3 * others).sum(axis=1)) + rng.normal(0, 0.1, 400)
    model = rp.fit(frame, "y", structure=RISING)
    shuffled = frame.apply(lambda column: rng.choice(column.sort_values().iloc[[0, 200, -1]], 300))
    assert model.info.certificate.optimal
    assert largest_fall(model, frame, shuffled) < 1e-6


def test_subjects_that_the_constrained_input_identifies_do_not_break_it():
    rng = np.random.default_rng(0)
    patients = pd.DataFrame({"x": rng.integers(20, 71, 40), "height": rng.normal(170, 9, 40)})
    patients["y"] = patients.x / 20 + rng.normal(0, 1, 40)
    frame = patients.loc[patients.index.repeat(8)].assign(dose=rng.uniform(0, 1, 320))
    frame["y"] += frame.dose + rng.normal(0, 0.1, 320)
    assert rp.fit(frame, "y").effects is not None
    model = rp.fit(frame, "y", structure=RISING)
    for _, row in frame[::8].iterrows():
        assert (np.diff(model.predict({**row, "x": row.x + np.arange(-1, 2)})) >= 0).all()
    assert 0.7 < model.info.cv_rmse < 1.4
    point = frame.iloc[0].to_dict()
    through = rp.fit(frame, "y", structure=rp.Structure(through=[point]))
    assert through.predict(frame[:1])[0] == pytest.approx(point["y"])


@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_a_slope_that_the_rows_hardly_see_is_certified_in_few_steps(loss, steps):
    rng = np.random.default_rng(0)
    twin, apart = rng.uniform(0, 1, 200), rng.normal(0, 1e-4, 200)
    y = np.exp(3 * twin) + 1e3 * np.sin(4 * twin) * apart
    frame = pd.DataFrame({"twin": twin, "x": twin + apart, "y": y})
    model = rp.fit(frame, "y", terms="adaptive", structure=RISING, loss=loss)
    assert model.info.certificate.optimal and len(steps) < 1_000
    assert largest_fall(model, frame, frame[:50]) < 1e-6


def test_huber_on_few_rows_spends_few_steps_on_fits_that_cannot_win(steps):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(0, 0.6, (45, 3)), columns=["x", "a", "b"])
    truth = frame.x * frame.a + frame.b
    noisy = frame.assign(y=truth + 0.2 * rng.standard_t(3, 45))
    model = rp.fit(noisy, "y", structure=RISING, loss="huber")
    assert model.info.certificate.optimal and len(steps) < 4_000
    assert np.abs(model.predict(frame) - truth).mean() < 0.15


def test_a_point_at_a_number_that_looks_like_a_marker_is_met():
    rng = np.random.default_rng(0)
    x = np.append(rng.uniform(0, 50, 60), [999, 999])
    data = {"x": x, "y": np.sqrt(x) + rng.normal(0, 0.1, len(x))}
    assert rp.fit(data, "y").columns[0].markers == (999,)
    model = rp.fit(data, "y", structure=rp.Structure(through=[{"x": 999, "y": 40}]))
    assert model.predict({"x": 999}) == pytest.approx(40)


def test_a_higher_degree_is_not_asked_whether_it_can_meet_a_point(monkeypatch):
    """Unpenalised, and against the rows, that took the solver minutes."""
    asked, solve = [], scoring.Solve
    monkeypatch.setattr(scoring, "Solve", lambda *given: asked.append(given[1]) or solve(*given))
    x = np.linspace(0, 1, 60)
    structure = rp.Structure(monotone={"x": "increasing"}, through=[{"x": 0, "y": 0}])
    model = rp.fit({"x": x, "y": x + x**3}, "y", degree=[1, 2, 3], alpha=0, structure=structure)
    assert model.info.degree == 3
    assert [len(plan.terms) for plan in asked] == [1]
