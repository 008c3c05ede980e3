import dataclasses
import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from msgspec.structs import replace
from pictures_cases import case, many_inputs, parabola, quietly
from PIL import Image

import regpoly as rp
from regpoly import plots


def test_errors_by_degree_are_the_searchs_with_the_choice_marked():
    model, _ = case("searched")
    ax, best = plots.error_by_degree(model), model.info.search.best_by_degree()
    line, _, (bars,) = ax.containers[0]
    np.testing.assert_allclose(line.get_xydata(), [(c.degree, c.mean_mse**0.5) for c in best])
    tops = [segment[1, 1] for segment in bars.get_segments()]
    np.testing.assert_allclose(np.square(tops), [c.mean_mse + c.se_mse for c in best])
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), [[model.info.degree, model.info.cv_rmse]])


def test_adaptive_terms_are_scored_as_the_degrees_beside_them_are():
    model, _ = case("searched")
    info = replace(model.info, term_source="adaptive", cv_rmse=model.info.cv_rmse / 2)
    rival = plots.error_by_degree(dataclasses.replace(model, info=info)).lines[-1]
    assert rival.get_ydata()[0] == pytest.approx(info.search.chosen.mean_mse**0.5)


def test_alpha_zero_has_a_place_on_the_axis():
    model, _ = case("searched")
    ax = plots.error_by_alpha(model)
    assert len(ax.containers) == len({c.penalty for c in model.info.search.candidates}) > 1
    assert ax.containers[0][0].get_xdata()[0] == 0 == ax.get_xticks()[0] > ax.get_xlim()[0]
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), [[model.info.alpha, model.info.cv_rmse]])


def test_an_error_that_overflowed_does_not_flatten_the_rest():
    model, _ = case("searched")
    search = model.info.search
    wild = replace(search.chosen, degree=9, mean_mse=1e300, se_mse=1e300)
    info = replace(
        model.info, search=replace(search, picks=(), candidates=(*search.candidates, wild))
    )
    ax = plots.error_by_degree(dataclasses.replace(model, info=info))
    ax.figure.savefig(io.BytesIO(), dpi=40)
    assert ax.get_ylim()[1] < 1000 * model.info.cv_rmse
    assert ax.get_legend().get_texts()[-1].get_text() == "off the scale"


def test_paths_are_labelled_by_term():
    frame = pd.DataFrame(many_inputs(80, 4)).rename(columns={"x3": "_a", "x2": "$x^$"})
    path = rp.path(frame.drop(columns="y"), frame["y"], degree=2, alphas=[1e-3, 0, 1, 0.1])
    ax = plots.coefficient_paths(path)
    ax.figure.savefig(io.BytesIO(), dpi=40)
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert labels[:2] == ["_a", "`$x^$`*_a"]
    assert labels[-1] == "8 other terms"
    expected = path.standardized_coef[[1, 0, 3, 2], path.terms.index("_a")]
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), expected)


def test_the_cost_is_the_historys():
    model, _ = case("descent")
    history = model.info.history
    drawn = plots.cost(model).lines[0].get_xydata()
    np.testing.assert_array_equal(drawn, np.column_stack([history.iterations, history.costs]))


def test_contours_are_level_lines_of_the_cost_on_the_rows():
    data = parabola()
    model = quietly(
        data, "y", degree=1, alpha=0, cv=None, center=False, standardize=False, solver="gd"
    )
    ax = plots.cost_contours(model)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), model.info.history.coefficients)
    contours = ax.collections[0]
    constant, slope = contours.allsegs[5][0].T
    costs = np.square(data["y"][:, None] - constant - slope * data["x"][:, None]).mean(axis=0)
    np.testing.assert_allclose(costs, contours.levels[5], rtol=0.01)


@pytest.mark.parametrize("inputs", [1, 3])
def test_the_animation_saves_as_a_gif_and_plays_in_a_notebook(inputs, tmp_path):
    data = parabola() if inputs == 1 else many_inputs(50, inputs)
    # At degree 2 the centred terms are orthogonal, and the descent has fewer steps than frames.
    model = quietly(data, "y", degree=3, alpha=0, cv=None, solver="gd")
    ax = pyplot.subplots(figsize=(3, 2), layout="constrained")[1]
    film = plots.animation(model, data, frames=4, ax=ax)
    film.save(tmp_path / "descent.gif")
    with Image.open(tmp_path / "descent.gif") as gif:
        assert gif.n_frames == 4
    x, y = ax.lines[-1].get_data() if inputs == 1 else (data, ax.collections[0].get_offsets()[:, 1])
    np.testing.assert_allclose(y, model.predict(x), atol=1e-9)
    assert film._repr_html_().count("data:image/png") == 4


@pytest.mark.parametrize(
    ("draw", "kind", "message"),
    [
        (plots.error_by_degree, "least squares", "not cross-validated"),
        (plots.error_by_alpha, "least squares", "not cross-validated"),
        (lambda model: plots.error_by_alpha(model, degree=50), "searched", "was not tried"),
        (plots.cost, "searched", "solver='gd'"),
        (plots.cost_contours, "searched", "solver='gd'"),
        (lambda model: plots.animation(model, parabola()), "searched", "solver='gd'"),
        (lambda model: plots.cost_contours(model, terms=["x", "z"]), "descent", "two of '1', 'x'"),
        (plots.coefficient_paths, "searched", "regpoly.path"),
    ],
)
def test_a_model_without_the_evidence_is_refused(draw, kind, message):
    with pytest.raises(rp.RegpolyError, match=message):
        draw(case(kind)[0])
