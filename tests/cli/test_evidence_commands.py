"""`regpoly anova` and `regpoly residuals` give what the library does."""

import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import regpoly as rp


def run(*arguments):
    command = [sys.executable, "-m", "regpoly", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.repeat([1.0, 2, 5, 10, 20], 4)
    y = 3 * x + np.random.default_rng(0).normal(0, 0.2, 20) + 4 * (np.arange(20) == 9)
    pd.DataFrame({"x": x, "y": y}).to_csv("runs.csv", index=False)
    fitted = rp.fit("runs.csv", "y", degree=1, alpha=0)
    fitted.save("model.json")
    return fitted


def test_anova(model):
    assert run("anova", "model.json").stdout.rstrip() == str(model.anova())
    found = json.loads(run("anova", "model.json", "--json").stdout)
    assert found["anova"] == [row._asdict() for row in model.anova()]


def test_residuals(model):
    expected = pd.read_csv("runs.csv").join(pd.DataFrame(model.residuals("runs.csv")))
    printed = run("residuals", "model.json", "runs.csv")
    run("residuals", "model.json", "runs.csv", "-o", "out.parquet")
    for found in (pd.read_csv(io.StringIO(printed.stdout)), pd.read_parquet("out.parquet")):
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    assert expected.index[expected.outlier].tolist() == [9] and not printed.stderr


def test_residuals_of_other_rows_say_so(model):
    pd.read_csv("runs.csv")[:10].to_csv("half.csv", index=False)
    assert "not the training rows" in run("residuals", "model.json", "half.csv").stderr


def test_the_summary_as_json(model):
    found = json.loads(run("show", "model.json", "--json").stdout)
    assert found["max_error_row"] == "line 11 of runs.csv" and found["residual_df"] == 18
    assert found["predicted_r_squared"] == model.info.predicted_r_squared
    assert found["lack_of_fit"]["df"] == [3, 15]
