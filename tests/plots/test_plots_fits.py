import io

import matplotlib
import numpy as np
import pytest
from matplotlib import font_manager, pyplot
from pictures_cases import HOSTILE, case, hostile, parabola, quietly

import regpoly as rp
from regpoly import plots
from regpoly.plots.sample import DRAWN_ROWS


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def dots_of(ax):
    return np.asarray(ax.collections[0].get_offsets())


def test_the_curve_and_band_are_the_models_own():
    model, data = case("least squares")
    ax = plots.fit(model, data, band="prediction", level=0.9)
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(y, model.predict(x))
    np.testing.assert_array_equal(dots_of(ax), np.column_stack([data["x"], data["y"]]))
    low, high = model.interval(x, 0.9)
    outline = ax.collections[1].get_paths()[0].vertices
    np.testing.assert_allclose(np.unique(outline[:, 1]), np.unique([low, high]))
    assert legend_of(ax) == ["degree 2", "90% prediction interval"]


def test_the_region_outside_the_data_is_marked():
    model, data = case("searched")
    ax = plots.fit(model, data, truth=lambda x: (x - 2) ** 2, x_range=(-3, 8), band="confidence")
    assert [(p.get_x(), p.get_x() + p.get_width()) for p in ax.patches] == [(-3, 1), (5, 8)]
    assert legend_of(ax)[1:] == [
        "95% confidence interval (approx.)", "true curve", "outside the data",
    ]  # fmt: skip
    assert not plots.fit(model, data).patches


def test_models_with_and_without_a_logarithm_share_a_picture():
    data = parabola()
    models = [quietly(data, "y", degree=2, alpha=0, log=log) for log in (["x"], None)]
    for order in (models, models[::-1]):
        for line, model in zip(plots.fit(order, data).lines, order, strict=True):
            x = np.clip(line.get_xdata(), 1, 5)
            np.testing.assert_allclose(line.get_ydata(), model.predict(x), atol=1e-12)


def test_each_panel_shows_one_inputs_effect():
    model, data = case("mixed")
    a, dose, day, kind = axes = plots.fit(model, data)
    assert [ax.get_xlabel() for ax in axes] == ["a", "dose", "day", "kind"]

    def slope(ax, measure):
        x, y = ax.lines[0].get_data()
        return np.polyfit(measure(x), y, 1)[0]

    assert slope(a, np.asarray) == pytest.approx(2, abs=0.05)
    assert slope(dose, np.log) == pytest.approx(1, abs=0.05)
    assert slope(day, lambda x: (x - x[0]) / np.timedelta64(100, "D")) == pytest.approx(1, abs=0.05)
    levels = kind.lines[0].get_ydata()
    np.testing.assert_allclose(levels - levels[0], [0, 3, 0], atol=0.1)
    x, y = dots_of(a).T
    about_the_curve = y - np.interp(x, *a.lines[0].get_data())
    np.testing.assert_allclose(about_the_curve, data["y"] - model.predict(data), atol=1e-9)


def test_many_inputs_are_capped_to_the_most_influential_and_it_is_said():
    model, data = case("wide sparse")
    axes = plots.fit(model, data, ax=pyplot.subplots(1, 2)[1])
    assert [ax.get_xlabel() for ax in axes] == ["x298", "x299"]
    assert "the 2 most influential of 300 inputs" in axes[0].texts[0].get_text()


def test_diagnostics_take_an_estimator_with_arrays_or_a_file(tmp_path):
    x, y = parabola().values()
    estimator = rp.PolynomialRegressor(2).fit(x[:, None], y)
    predicted, path = estimator.predict(x[:, None]), tmp_path / "rows.csv"
    np.savetxt(path, np.column_stack([x, y]), delimiter=",", header="x,y", comments="")
    for rows in ((x[:, None], y), (path,)):
        actual = dots_of(plots.predicted_vs_actual(estimator, *rows))
        np.testing.assert_allclose(actual, np.column_stack([y, predicted]))
        errors = dots_of(plots.residuals(estimator, *rows))
        np.testing.assert_allclose(errors, np.column_stack([predicted, y - predicted]))


def test_residuals_are_scaled_by_their_weights():
    model, data = case("weighted")
    w, errors = data["w"][1:], data["y"][1:] - model.predict(data["x"][1:])
    drawn = dots_of(plots.residuals(model, data))[:, 1]
    np.testing.assert_allclose(drawn, errors * np.sqrt(w / w.mean()))


def test_rows_that_the_fit_left_out_are_not_drawn():
    data = {"kind": ["p", "q"] * 5 + ["unseen"], "y": [*range(10), np.nan]}
    assert len(dots_of(plots.fit(quietly(data, "y"), data))) == 10


def test_a_million_rows_are_sampled_evenly_and_it_is_said():
    model, data = case("least squares")[0], parabola(1_000_000)
    ax = plots.fit(model, data)
    counts = np.histogram(dots_of(ax)[:, 0], 10, (1, 5))[0]
    assert counts.sum() == DRAWN_ROWS
    np.testing.assert_allclose(counts, DRAWN_ROWS / 10, rtol=0.1)
    assert ax.texts[0].get_text() == "a sample of 20,000 of 1,000,000 rows"


@pytest.mark.filterwarnings("error")
def test_names_are_drawn_as_text_and_settings_are_left_alone():
    if not any("CJK" in font.name for font in font_manager.fontManager.ttflist):
        pytest.skip("no CJK font is installed")
    data, before = hostile(), dict(matplotlib.rcParams)
    model = quietly(data, HOSTILE[0], degree=1, alpha=0)
    axes = plots.fit({"_first $^$": model}, data)
    axes[0].figure.savefig(io.BytesIO(), format="png", dpi=40)
    assert [ax.get_xlabel() for ax in axes] == list(model.features)
    assert [text.get_text() for text in axes[0].figure.legends[0].get_texts()] == ["_first $^$"]
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda model, data: plots.fit(rp.PolynomialRegressor(), data), "not fitted"),
        (lambda model, data: plots.fit(data["y"], data), "not a ndarray"),
        (lambda model, data: plots.fit([], data), "nothing to draw"),
        (lambda model, data: plots.fit([model, case("searched")[0]], data), "same inputs"),
        (lambda model, data: plots.fit(model, data, band="wide"), "band must be"),
        (lambda model, data: plots.fit(model, data, features=["b"]), "no column 'b'"),
        (lambda model, data: plots.fit(model, data, x_range=(0, 1)), "one panel"),
        (lambda model, data: plots.residuals(model, np.ones((3, 4))), "as y"),
        (lambda model, data: plots.residuals(model, data | {"y": data["y"] * np.nan}), "no comp"),
    ],
)
def test_refusals_name_the_remedy(draw, message):
    with pytest.raises(rp.RegpolyError, match=message):
        draw(*case("mixed"))
