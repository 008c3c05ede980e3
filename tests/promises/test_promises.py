"""A program written against a release keeps working, and its model files keep opening."""

import json
from pathlib import Path

import numpy as np
import pytest
from released_cases import CASES, fitted, interface, results

import regpoly as rp

RELEASE = Path(__file__).parent / "release-0.1.0"
RESULTS = json.loads((RELEASE / "_results.json").read_text())
SAVED = [name for name in CASES if (RELEASE / f"{name}.json").exists()]


def assert_as_released(name, model, tolerance):
    found = results(name, model)
    for key, values in RESULTS[name].items():
        if (name, key) == ("least-squares-dependent", "interval"):
            continue  # The release's were set by rounding, and differed from machine to machine.
        size = np.abs(values).max(initial=0.0)
        np.testing.assert_allclose(found[key], values, rtol=0, atol=tolerance * size, err_msg=key)


@pytest.mark.parametrize("name", CASES)
def test_a_fit_with_all_its_settings_given_keeps_its_result(name):
    assert_as_released(name, fitted(name), 1e-8)


@pytest.mark.parametrize("name", SAVED)
def test_a_released_model_file_opens_whole_and_survives_saving_again(name, tmp_path):
    model = rp.load(RELEASE / f"{name}.json")
    model.save(tmp_path / "again.json")
    recorded = json.loads((RELEASE / f"{name}.json").read_text())["info"]
    for opened in (model, rp.load(tmp_path / "again.json")):
        assert_as_released(name, opened, 1e-11)
        info = opened.info
        for key, value in recorded.items():
            if not isinstance(value, dict | list):
                assert getattr(info, key) == value, key
        assert list(info.warnings) == recorded["warnings"]
        assert info.certificate.gap == recorded["certificate"]["gap"]
        if recorded["history"]:
            assert list(info.history.costs) == recorded["history"]["costs"]
        if recorded["search"]:
            assert len(info.search.candidates) == len(recorded["search"]["candidates"])


def test_every_released_name_argument_and_flag_is_still_there():
    now = interface()
    for name, parameters in json.loads((RELEASE / "_interface.json").read_text()).items():
        assert set(parameters) <= set(now[name]), name
