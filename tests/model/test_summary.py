"""The summary, as its reader sees it."""

import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regpoly as rp


def line(rows=30):
    x = np.repeat(np.linspace(1, 10, rows // 3), 3)
    return pd.DataFrame({"x": x, "y": 2 + 3 * x + np.random.default_rng(0).normal(0, 0.3, rows)})


def wavy():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.uniform(-2, 2, (600, 3)), columns=["a", "b", "idle"])
    return data.assign(
        y=3 * np.sin(2 * data.a) + np.exp(data.a * data.b / 3) + random.normal(0, 0.05, 600)
    )


def figure(text, label):
    return re.search(rf"^{label} +(.*)", text, re.MULTILINE)[1]


def test_a_clean_small_fit_shows_its_evidence_on_one_screen():
    model = rp.fit(line(), "y")
    text, info = str(model.summary()), model.info
    assert len(text.splitlines()) <= 24 and max(map(len, text.splitlines())) <= 100
    assert text == repr(model.summary()) and model.equation() in text
    shown = re.search(r"adjusted ([\d.]+), predicted ([\d.]+)", text).groups()
    assert shown == (f"{info.adjusted_r_squared:.5f}", f"{info.predicted_r_squared:.5f}")
    assert figure(text, "Residual deviation") == f"{info.residual_sd:.5g}  on 28 degrees of freedom"
    assert figure(text, "Largest error").endswith(info.adequacy.max_error_row)
    assert figure(text, "Lack of fit").startswith("not significant: F(8, 20)")
    assert figure(text, "Solver").startswith("certified optimal")


def test_the_starred_row_is_the_choice():
    for seed in range(5):
        x = np.random.default_rng(seed).uniform(-3, 3, (2, 40))
        model = rp.fit(x[0], np.sin(x[0]) + x[1] / 5, degree=range(1, 8))
        text = str(model.summary())
        degree, rmse, how = re.search(r"\* (\d+) +(\S+) +\S+ +(.*)", text).groups()
        assert f"Chose degree {degree}, {how}." in text
        assert rmse == figure(text, "Cross-validated RMSE")


@pytest.mark.parametrize("intercept", [True, False])
def test_r_squared_about_zero_is_labelled(intercept):
    model = rp.fit(line(), "y", degree=1, alpha=0, fit_intercept=intercept)
    assert ("uncentred R^2" in str(model.summary())) == (not intercept)


def test_a_long_model_shows_one_whole_short_equation_and_its_leading_inputs():
    data = wavy()
    model = rp.fit(data, "y", degree=7, penalty="ridge")
    text = str(model.summary())
    terms, stated = re.search(
        r"shorter model, of (\d+) terms .*training RMSE ([\d.]+)", text
    ).groups()
    (equation,) = re.findall(r"^  y = (.*)", text, re.MULTILINE)
    values = eval(equation.replace("^", "**"), dict(data.items()))
    assert np.sqrt(np.mean((values - data.y) ** 2)) == pytest.approx(float(stated), rel=1e-3)
    assert int(terms) <= 15 and "..." not in text
    assert re.fullmatch(r"a (99|100)%, b \d% .*", figure(text, "Leading inputs"))


def test_names_stay_text_in_a_terminal_and_in_a_notebook():
    name = "<script>\x1b[2J"
    summary = rp.fit(line().rename(columns={"x": name}), "y").summary()
    tags = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(summary._repr_html_())
    assert "table" in tags and "script" not in tags
    assert "\x1b" not in str(summary) + summary._repr_html_()


def test_a_narrow_terminal_gets_a_term_to_a_line():
    summary = rp.fit(line(), "y", degree=3, alpha=0).summary()
    assert len(summary.text(30).splitlines()) == len(summary.text().splitlines()) + 3


@pytest.mark.parametrize(
    "path",
    sorted((Path(__file__).parents[1] / "promises/8d9d2e3").glob("[a-z]*.json")),
    ids=lambda path: path.stem,
)
def test_models_from_the_first_release_have_one_too(path):
    text = str(rp.load(path).summary())
    assert "Training RMSE" in text and "Largest error" not in text


def test_another_loss_names_its_error_and_claims_nothing_that_only_squares_give():
    data = line()
    data.loc[7, "y"] = 1e9
    model = rp.fit(data, "y", degree=1, alpha=0, loss="huber")
    text = str(model.summary())
    assert float(figure(text, "Cross-validated Huber error")) < 1
    assert "discounted rows in full" in text and "predicted" not in text
    printed = eval(model.equation().removeprefix("y = "), {"x": data.x})
    np.testing.assert_allclose(printed, model.predict(data), atol=1e-3)
    rows = pd.DataFrame(model.residuals(data))
    assert rows.outlier.tolist() == [row == 7 for row in range(30)]
    assert rows.cooks_distance.isna().all()
