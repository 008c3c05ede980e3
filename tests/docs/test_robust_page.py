"""Runs docs/robust.md as typed."""

import pytest
from test_how_to_pages import beside_the_examples, blocks, run_page  # noqa: F401


def test_the_page_shows_what_its_examples_print(capsys):
    found = run_page("robust.md")
    assert capsys.readouterr().out == blocks("robust.md", "text")
    assert found["model"].predict({"R": [10_000]}) == pytest.approx(25, rel=1e-14)
