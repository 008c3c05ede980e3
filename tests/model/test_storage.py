import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from truth import quietly, surface

import regpoly as rp
from regpoly.storage import files

# Saved in format version 1. It must open, whole, in every later release: never regenerate it.
SAVED = Path(__file__).with_name("model-v1.json")
ROW = {"dose": [2.0], "day": ["2024-01-20"], "lot": ["b"]}


def test_a_version_1_file_opens_whole():
    model = rp.load(SAVED)
    assert (model.target, model.features, model.info.rows) == ("y", ("dose", "day", "lot"), 60)
    # The rows were 1 + 2·log(dose) + 0.1·day + 3·[lot = b], with noise of deviation 0.01.
    truth = 1 + 2 * np.log(2) + 1.9 + 3
    low, high = model.interval(ROW)
    assert low[0] < truth < high[0] < low[0] + 0.1
    assert model.info.history.costs[-1] < model.info.history.costs[0]
    assert model.info.search.chosen in model.info.search.candidates


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    (tmp_path / "m.json").write_text('{"format": "regpoly model", "version": 4, "new": 1}')
    with pytest.raises(rp.RegpolyError, match=r"version 4.*Upgrade"):
        rp.load(tmp_path / "m.json")


@pytest.mark.parametrize("text", [b"", b"[]", b"{}", b"\xff\x00", b'{"a":' * 100_000, b"x,y\n1,2"],
                         ids=range(6))  # fmt: skip
def test_other_files_are_refused(tmp_path, text):
    (tmp_path / "m.json").write_bytes(text)
    with pytest.raises(rp.RegpolyError, match="damaged, or is not a regpoly model"):
        rp.load(tmp_path / "m.json")


def test_an_oversized_file_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_MODEL_BYTES", 100)
    with pytest.raises(rp.RegpolyError, match="the limit is"):
        rp.load(SAVED)


def places(node):
    for key in node if isinstance(node, dict) else range(min(len(node), 3)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


JUNK = [None, True, -1, 0, 3, 10**30, 1e308, -1e-320, "", "NaT", "AAAA", [], [[]], [9, 0], {}, ...]


@settings(max_examples=300)
@given(st.integers(0, 10_000), st.sampled_from(JUNK))
def test_a_damaged_file_is_refused_or_usable(tmp_path_factory, where, junk):
    document = json.loads(SAVED.read_text())
    every = list(places(document))
    node, key = every[where % len(every)]
    if junk is ...:
        del node[key]
    else:
        node[key] = junk
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(document))
    with quietly(), np.errstate(all="ignore"):
        try:
            model = rp.load(path)
            assert model.equation() and model.export("c") and str(model.coefficients())
            assert model.interval(ROW)[0].shape == (1,)
        except rp.RegpolyError as error:
            assert str(error).endswith(".")


@pytest.mark.parametrize(
    "options",
    [{}, {"degree": 2, "loss": "huber", "transform": {"y": "sqrt", "a": rp.Power(0, 2)}}],
)
def test_all_that_a_model_knows_survives_saving(options, tmp_path):
    x, y = surface(200, 2)
    table = {"a": x[:, 0], "b": x[:, 1], "lot": ["p", "q"] * 100, "y": y + 5}
    with quietly():
        model = rp.fit(table, "y", missing="fill", unknown="average", **options)
    model.save(tmp_path / "m.json")
    loaded = rp.load(tmp_path / "m.json")
    assert (loaded.info, loaded.columns) == (model.info, model.columns)
    np.testing.assert_array_equal(loaded.predict(table), model.predict(table))
