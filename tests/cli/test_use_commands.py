"""The subcommands that use a saved model, run in this process."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from truth import quietly
from typer.testing import CliRunner

import regpoly as rp
from regpoly.cli.commands import app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    a, b = rng.uniform(1, 5, (2, 200))
    y, z = 9 - (a - 2) ** 2 - (b - 3) ** 2, 2 * a + 1
    noisy = {"y": y + rng.normal(0, 0.01, 200), "z": z + rng.normal(0, 0.05, 200)}
    pd.DataFrame({"a": a, "b": b, **noisy}).to_csv("t.csv", index=False)
    with quietly():
        rp.fit("t.csv", "y", features=["a", "b"], degree=2, alpha=0).save("hill.json")
        rp.fit("t.csv", "z", features=["a"], degree=1, alpha=0).save("line.json")


def run(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status
    return result


def printed(line):
    return json.loads(run(f"{line} --json").stdout)


def test_a_shorter_model_is_shown_and_exported_as_such():
    short = rp.load("hill.json").shortened(3)
    shown = run("show hill.json --max-terms 3").stdout
    assert short.equation() in shown and "a shorter model of 3 terms" in shown
    exported = run("export hill.json --to sql --max-terms 3")
    assert exported.stdout.strip() == short.export("sql").strip()
    assert "a shorter model of 3 terms" in exported.stderr
    assert not run("export hill.json --to sql --max-terms 5").stderr


def test_coefficients_come_coded_and_with_tests_at_the_centre():
    coded = rp.load("hill.json").coefficients(coded=True)
    assert printed("show hill.json --coded")["coefficients"] == [row._asdict() for row in coded]
    rows = printed("show hill.json")["coefficients"]
    assert [row["p_at_centre"] for row in rows] == [row.p_value for row in coded]


def test_sensitivity_score_and_limits_are_the_librarys():
    hill, line = rp.load("hill.json"), rp.load("line.json")
    found = printed("sensitivity hill.json --bounds a=1..2")["sensitivity"]
    assert found == [row._asdict() for row in hill.sensitivity({"a": (1, 2)})]
    assert printed("score hill.json t.csv")["r_squared"] == hill.score("t.csv")
    assert printed("score hill.json t.csv")["rmse"] == pytest.approx(hill.info.train_rmse)
    limits = line.detection_limits(0.05, replicates=2)
    assert run("limits line.json --alpha 0.05 --replicates 2").stdout == f"{limits}\n"
    assert printed("limits line.json")["decision"] == line.detection_limits().decision


def test_a_table_of_readings_is_written_out_with_its_solutions():
    Path("r.csv").write_text("id,reading,w\np,5,4\nq,-1,1\nr,70,1\n")
    flags = "--target reading --weight w --na-values=-1"
    with pytest.warns(rp.RegpolyWarning, match="2 of 3 readings"):
        run(f"invert line.json r.csv {flags} -o o.csv")
        results = printed(f"invert line.json r.csv {flags}")["results"]
    out, one = pd.read_csv("o.csv"), printed("invert line.json 5 --replicates 4")["results"][0]
    assert out["id"].tolist() == list("pqr") and out["estimate"].isna().tolist() == [0, 1, 1]
    expected = list(one["solutions"][0].values())
    assert out.loc[0, ["estimate", "low", "high"]].tolist() == pytest.approx(expected)
    assert results[0] == one and "missing" in results[1]["problem"]


def test_every_kind_of_goal():
    assert printed("optimize hill.json --goal 8.5")["optima"][0]["value"] == pytest.approx(8.5)
    point = printed("optimize hill.json --goal stationary")
    assert point["kind"] == "maximum"
    assert point["inputs"] == pytest.approx({"a": 2, "b": 3}, abs=0.01)
    assert run("optimize hill.json --goal min --bounds a=2").stdout.startswith("Minimum y = ")
    best = printed("optimize hill.json --goal y=0..18..")
    assert best["desirability"] == pytest.approx(0.5, abs=1e-3)


def test_several_models_in_one_file():
    with quietly():
        models = rp.fit("t.csv", ["y", "z"], degree=2, alpha=0)
    models.save("both.json")
    run("predict both.json t.csv -o o.csv")
    np.testing.assert_allclose(pd.read_csv("o.csv")["z_prediction"], models["z"].predict("t.csv"))
    assert len(printed("show both.json")["coefficients"]) == 12
    assert models["z"].equation() in run("show both.json --model z").stdout
    assert run("export both.json --to sql").stdout.strip() == models.export("sql").strip()
    goals = {"y": rp.Goal(low=5, best=9, weight=2), "z": rp.Goal(low=3, best=9, high=10)}
    best = printed("optimize both.json --goal y=5..9..:2 --goal z=3..9..10")
    assert best["inputs"] == models.optimize(goals).inputs
    for line in "optimize both.json", "sensitivity both.json", "show both.json --max-terms 2":
        with pytest.raises(rp.RegpolyError, match="--model: 'y', 'z'"):
            run(line)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("optimize hill.json --goal best", "max, min, stationary or a number"),
        ("optimize hill.json --goal y=1..2", "written like"),
        ("optimize hill.json --goal y=1..x..", "best must be"),
        ("optimize hill.json --goal max --goal min", "one --goal"),
        ("show hill.json --model y", "holds one model"),
        ("show hill.json --max-terms 0", "max_terms must be"),
        ("invert line.json 5 t.csv", "finite number"),
        ("invert line.json 5 -o o.csv", "for a table"),
        ("invert line.json t.csv -o t.csv", "is an input"),
        ("limits hill.json", "one numeric input"),
    ],
)
def test_a_mistake_is_named(line, message):
    with pytest.raises(rp.RegpolyError, match=message):
        run(line)


def test_an_unknown_flag_is_not_taken_for_a_reading():
    assert "--replicate" in run("invert line.json 5 --replicate 2", status=2).output


@pytest.mark.parametrize(
    "line",
    [
        "predict line.json r.csv",
        "score line.json r.csv",
        "residuals line.json r.csv",
        "verify line.json r.csv --tolerance 1",
        "invert line.json r.csv",
    ],
)
def test_every_command_that_reads_a_table_takes_the_reading_flags(line):
    Path("r.csv").write_text("title\na~z\n2,5~6\n3~7\n4~9\n", "utf-16-le")
    with quietly():
        run(f"{line} --delimiter ~ --decimal , --skip 1 --encoding utf-16-le --na-values x")
    with pytest.raises(rp.RegpolyError, match=r"--date-format .* must be"):
        run(f"{line} --date-format dd")
