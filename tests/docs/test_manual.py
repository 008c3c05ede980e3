"""The manual's links lead somewhere, and its site builds without a warning."""

import re
import subprocess
import sys

import pytest
from pages import PAGES, ROOT

import regpoly as rp


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_and_paths(page):
    text = page.read_text(encoding="utf-8")
    targets = [page.parent / own for own in re.findall(r"\]\((?!http)([^)#]+)", text)]
    targets += [ROOT / own for own in re.findall(r"\b(?:tests|examples)/[\w/.-]*\w", text)]
    assert [target for target in targets if not target.exists()] == []


def test_the_site_builds_strictly_with_every_public_name(tmp_path):
    pytest.importorskip("mkdocs", reason="the docs extra is not installed")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    reference = (tmp_path / "api.html").read_text(encoding="utf-8")
    methods = [name for name, own in vars(rp.Model).items() if callable(own) and name[0] != "_"]
    names = [
        *rp.__all__,
        *(f"plots.{name}" for name in rp.plots.__all__),
        *(f"Model.{name}" for name in methods if name != "of"),
    ]
    assert [name for name in names if f'id="regpoly.{name}"' not in reference] == []
    assert "regpoly.fit" in (tmp_path / "search" / "search_index.json").read_text(encoding="utf-8")
