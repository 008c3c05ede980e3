"""A file is parsed once for a fit, where its rows can be kept."""

import numpy as np
import pandas as pd
import pytest
from truth import surface

import regpoly as rp
from regpoly.rows import kept, loading
from regpoly.tables import text

OPTIONS = {"degree": [1, 2], "alpha": 0}


@pytest.fixture
def frame():
    x, y = surface(3_000, 2)
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "lot": list("pqr") * 1_000, "y": y})


@pytest.fixture
def passes(frame, tmp_path, monkeypatch):
    """Fit the frame from a file too large for memory, and count the times that it is parsed."""
    frame.to_csv(tmp_path / "t.csv", index=False)
    for module in (kept, loading):
        monkeypatch.setattr(module, "MAX_KEPT_BYTES", 1_000)
    monkeypatch.setattr(text, "BLOCK_SIZE", 20_000)
    calls, batches = [], text.TextTable.batches
    monkeypatch.setattr(text.TextTable, "batches", lambda *own: calls.append(1) or batches(*own))

    def passes():
        model, expected = (rp.fit(data, "y", **OPTIONS) for data in (tmp_path / "t.csv", frame))
        np.testing.assert_allclose(model.predict(frame), expected.predict(frame), atol=1e-10)
        return len(calls)

    return passes


def test_a_large_file_is_parsed_once(passes):
    assert passes() == 1


def test_past_the_limit_it_is_read_again(passes, monkeypatch):
    monkeypatch.setattr(kept, "MAX_SCRATCH_BYTES", 50_000)
    assert passes() > 1


def test_on_a_full_disk_it_is_read_again(passes, monkeypatch):
    def full(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(kept.pickle, "dump", full)
    assert passes() > 1
