"""A program that follows a release's manual keeps working, and its model files keep opening."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from released_cases import CASES, fitted, interface, results
from typer.testing import CliRunner

import regpoly as rp
from regpoly.cli.commands import app

HERE = Path(__file__).parent
RELEASES = ["8d9d2e3", "5361547"]


def recorded(release, name):
    return json.loads((HERE / release / f"{name}.json").read_text())


RESULTS = {release: recorded(release, "_results") for release in RELEASES}
EXAMPLES = recorded("5361547", "_examples")
SAVED = [
    (release, name)
    for release in RELEASES
    for name in RESULTS[release]
    if (HERE / release / f"{name}.json").exists()
]


def assert_as_released(release, name, model, tolerance):
    found = results(name, model)
    for key, values in RESULTS[release][name].items():
        if (name, key) == ("least-squares-dependent", "interval"):
            continue  # They are set by rounding, and differ from machine to machine.
        size = np.abs(values).max(initial=0.0)
        np.testing.assert_allclose(found[key], values, rtol=0, atol=tolerance * size, err_msg=key)


@pytest.mark.parametrize("name", CASES)
def test_a_fit_with_all_its_settings_given_keeps_its_result(name):
    first = next(release for release in RELEASES if name in RESULTS[release])
    assert_as_released(first, name, fitted(name), 1e-8)


@pytest.mark.parametrize(("release", "name"), SAVED)
def test_a_released_model_file_opens_whole_and_survives_saving_again(release, name, tmp_path):
    model = rp.load(HERE / release / f"{name}.json")
    model.save(tmp_path / "again.json")
    saved = recorded(release, name).get("info")
    for opened in (model, rp.load(tmp_path / "again.json")):
        assert_as_released(release, name, opened, 1e-11)
        if saved is None:
            assert list(opened.warnings) == recorded(release, name)["warnings"]
            continue
        info = opened.info
        for key, value in saved.items():
            if not isinstance(value, dict | list):
                assert getattr(info, key) == value, key
        assert list(info.warnings) == saved["warnings"]
        assert list(info.notes) == saved.get("notes", [])
        assert info.certificate.gap == saved["certificate"]["gap"]
        if saved["history"]:
            assert list(info.history.costs) == saved["history"]["costs"]
        if saved["search"]:
            assert len(info.search.candidates) == len(saved["search"]["candidates"])


def test_every_documented_name_argument_and_flag_is_still_there():
    now = interface()
    for name, parameters in recorded("5361547", "_interface").items():
        assert set(parameters) <= set(now[name]), name


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_of_a_released_manual_still_run(page, tmp_path, monkeypatch):
    shutil.copytree(HERE.parents[1] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for command in EXAMPLES[page]["commands"]:
        done = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
        assert done.exit_code == 0, (command, done.output)
    exec(EXAMPLES[page]["python"], {})
