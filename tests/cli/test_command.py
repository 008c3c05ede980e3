import json
import os
import signal
import subprocess
import sys
import zipfile
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from truth import command, surface

import regpoly as rp

ROOT = Path(__file__).parents[2]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    x, y = surface(80, 2)
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y}).to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.chdir(tmp_path)
    rp.fit("t.csv", "y", features=["a"], degree=1, alpha=0).save("m.json")
    return tmp_path


def test_the_main_job(data_dir, tmp_path):
    table = data_dir / "real" / "power-plant.csv"
    fit = command("fit", table, "--target", "net_power_output", "-o", tmp_path / "m.json")
    for part in "9,568 rows", "net_power_output = ", "Cross-validated":
        assert part in fit.stdout
    assert command("predict", tmp_path / "m.json", table, "-o", tmp_path / "o.csv").returncode == 0
    out = pd.read_csv(tmp_path / "o.csv")
    assert out.drop(columns="prediction").equals(pd.read_csv(table))
    assert np.sqrt(np.mean((out["prediction"] - out["net_power_output"]) ** 2)) < 4.2


def test_json_from_standard_input_matches_the_library(folder):
    flags = "--degree 1-3 --penalty lasso --no-center --max-interaction 1 --rule min --cv 4 --json"
    run = command("fit", "-", "--target", "y", *flags.split(), input=Path("t.csv").read_text())
    model = rp.fit(
        "t.csv", "y", degree=[1, 2, 3], penalty="lasso", center=False, rule="min", cv=4,
        structure=rp.Structure(max_interaction=1),
    )  # fmt: skip
    printed = json.loads(run.stdout)
    assert printed["equation"] == model.equation()
    for name in "rows", "dropped_rows", "degree", "penalty", "alpha", "train_rmse", "cv_rmse":
        assert printed[name] == getattr(model.info, name)


def test_the_commands_that_use_a_model(folder):
    model = rp.load("m.json")
    Path("new.csv").write_text("note,A\n=1+1,0.5\nx,\ny,99\n")
    run = command("predict", "m.json", "new.csv", "--interval", "-o", "o.csv")
    out = pd.read_csv("o.csv")
    assert not out["note"][0].startswith("=") and np.isnan(out["prediction"][1])
    np.testing.assert_allclose(out.loc[0, ["low", "high"]].tolist(), np.ravel(model.interval(0.5)))
    assert run.stderr.count("outside the training range") == 1
    inverse = json.loads(command("invert", "m.json", "0.3", "--json").stdout)
    assert inverse["results"][0]["solutions"][0]["x"] == model.invert(0.3).x
    assert command("invert", "m.json", "-50").returncode == 1
    best = json.loads(command("optimize", "m.json", "--bounds", "a=0..1", "--json").stdout)
    assert best["optima"][0]["value"] == model.predict([0, 1]).max()
    assert str(model.coefficients()) in command("show", "m.json").stdout
    assert command("export", "m.json", "--to", "sql").stdout.strip() == model.export("sql").strip()


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("fit bad.csv --target y -o m.json", "x,y\n1,2\ninf,3\n4,5\n", "infinity) at line 3"),
        ("fit bad.csv --target y -o m.json", "x,y\n", "no rows"),
        ("fit bad.csv --target y -o m.json", "x,y\n1,NaN\n2,NaN\n", "no complete row"),
        ("fit t.csv --target z -o m.json", "", "no column 'z'"),
        ("fit t.csv --target y --degree 101 -o m.json", "", "from 0 to 100"),
        ("fit t.csv --target y --epochs 3 -o m.json", "", "does not apply"),
        ("fit t.csv --target y -o ./t.csv", "", "is an input"),
        ("fit t.csv --target y -o m.json --report no/r.html", "", "does not exist"),
        ("predict bad.csv t.csv -o m.json", '{"format": "regpoly mo', "damaged"),
        ("predict m.json bad.csv -o t.csv", "a\n1\n0\nword\n", "line 4"),
        ("predict m.json t.csv -o m.json", "", "is an input"),
        ("export m.json --to cobol -o t.csv", "", "cobol"),
    ],
)
def test_a_failure_is_one_message_and_harms_no_file(folder, line, content, message):
    Path("bad.csv").write_text(content)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    run = command(*line.split())
    lines = [said for said in run.stderr.splitlines() if said.startswith(("error", "Traceback"))]
    assert run.returncode == 1 and len(lines) == 1 and message in lines[0]
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and file size limits")
def test_a_full_disk_and_a_closed_pipe_end_cleanly(folder):
    import resource

    def nearly_full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    before = Path("m.json").read_bytes()
    run = command("fit", "t.csv", "--target", "y", "-o", "m.json", preexec_fn=nearly_full)
    assert "cannot write m.json" in run.stderr and Path("m.json").read_bytes() == before
    assert sorted(os.listdir()) == ["m.json", "t.csv"]

    line = [sys.executable, "-m", "regpoly", "predict", "m.json", "t.csv"]
    read, write = os.pipe()
    os.close(read)
    with open("/dev/full", "w") as full:
        runs = [subprocess.run(line, stdout=out, stderr=subprocess.PIPE) for out in (write, full)]
    os.close(write)
    assert all(run.returncode and b"Traceback" not in run.stderr for run in runs)
    assert b"No space left" in runs[1].stderr


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_long_work_shows_progress_and_stops_on_ctrl_c(folder):
    flags = (
        "--degree 9 --no-center --alpha 0 --solver gd --tol 0 --max-iter 1000000000000 -o n.json"
    )
    line = [sys.executable, "-m", "regpoly", "fit", "t.csv", "--target", "y", *flags.split()]
    with subprocess.Popen(
        line, stderr=subprocess.PIPE, text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:  # fmt: skip
        shown = any(said.startswith("Descending") for said in islice(process.stderr, 12))
        process.send_signal(signal.SIGINT)
        assert shown
        assert process.stderr.read().endswith("interrupted.\n")
    assert process.returncode == 130 and not Path("n.json").exists()


def test_help_loads_no_numerical_library():
    line = [sys.executable, "-X", "importtime", "-m", "regpoly", "fit", "--help"]
    run = subprocess.run(line, capture_output=True, text=True, check=True)
    loaded = {said.rpartition("|")[2].strip() for said in run.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "numba", "sklearn", "duckdb", "matplotlib"}


def test_the_wheel_runs_outside_the_checkout_and_says_that_it_compiles(folder):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next((folder / "dist").iterdir())) as wheel:
        assert "regpoly/py.typed" in wheel.namelist()
        wheel.extractall(folder / "site")
    environment = os.environ | {"PYTHONPATH": str(folder / "site")}
    flags = "fit t.csv --target y --degree 2 --alpha 0 --report r.html"
    run = command(*flags.split(), env=environment)
    assert run.returncode == 0 and run.stderr.count("Compiling") == 1
    assert "<svg" in Path("r.html").read_text(encoding="utf-8")
