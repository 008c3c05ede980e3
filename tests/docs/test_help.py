"""`help()` on each public name explains its parameters, with an example that runs."""

import doctest
import inspect
import re

import pytest

import regpoly as rp


def public():
    homes = [(rp, rp.__all__), (rp.plots, rp.plots.__all__)]
    found = {f"{home.__name__}.{name}": getattr(home, name) for home, own in homes for name in own}
    for owner in rp.Model, rp.Models:
        for name, member in inspect.getmembers(owner, inspect.isfunction):
            if not name.startswith("_") and member.__module__.startswith("regpoly"):
                found[f"{owner.__name__}.{name}"] = member
    return found


PUBLIC = public()


@pytest.mark.parametrize("name", PUBLIC)
def test_help(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    member = PUBLIC[name]
    text = inspect.getdoc(member)
    assert text and ".md" not in text
    if inspect.isclass(member) and issubclass(member, Exception):
        return
    if member not in (rp.Model, rp.Models):  # Fits make these, and users do not.
        wanted = set(inspect.signature(member).parameters) - {"self"}
        assert wanted <= set(re.findall(r"\w+", text))
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert outcome.attempted and not outcome.failed
