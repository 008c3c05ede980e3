"""Runs a page of the manual as typed, and compares what it shows with what is printed.

A `python` block prints the `text` block that follows it at once, or else nothing. In a `console`
block each `$ command` prints the lines under it. A line `...` stands for any others, but every
warning must be shown. A command with no lines under it only has to succeed.

`python tests/docs/pages.py PAGE...` rewrites the lines that have changed.
"""

import contextlib
import difflib
import io
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import NamedTuple

from typer.testing import CliRunner

import regpoly as rp
from regpoly.cli.commands import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

_NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
_BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n?```text\n(.*?)```)?|```console\n(.*?)```", re.S)
_COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)


class Example(NamedTuple):
    source: str
    shown: list[str]
    printed: list[str]
    span: tuple[int, int]
    """Where the page shows the output."""

    @property
    def is_true(self):
        shown = [line for line in self.shown if line.strip() and line != "..."]
        printed = [line for line in self.printed if line.strip()]
        if _warnings(shown) != _warnings(printed):
            return False
        may_omit = "..." in self.shown or (self.source.startswith("$ ") and not shown)
        rest = iter(printed)
        in_order = all(any(agree(line, other) for other in rest) for line in shown)
        return in_order and (may_omit or len(shown) == len(printed))


def _warnings(lines):
    return sum(line.startswith("warning:") for line in lines)


def agree(shown, printed):
    """The same words, and numbers within the digits shown. Whole numbers must be equal."""
    # A certificate's gap is rounding noise, and differs by processor.
    ours, theirs = (_NUMBER.split(re.sub(r"\(gap .*", "", line)) for line in (shown, printed))
    if "#".join(ours[::2]).split() != "#".join(theirs[::2]).split():
        return False
    for first, second in zip(ours[1::2], theirs[1::2], strict=True):
        last_digit = 0 if first.isdigit() else 10.0 ** Decimal(first).as_tuple().exponent
        if abs(float(first) - float(second)) > max(1.01 * last_digit, 1e-6 * float(first)):
            return False
    return True


def _lines_of(action):
    output = io.StringIO()
    with warnings.catch_warnings(), contextlib.redirect_stdout(output):
        warnings.simplefilter("always", rp.RegpolyWarning)

        def show(message, category, *_):
            if issubclass(category, rp.RegpolyWarning):
                output.write(f"warning: {message}\n")

        warnings.showwarning = show
        action()
    return [line.rstrip() for line in output.getvalue().splitlines()]


def _command(line):
    """regpoly runs in this process, which spares each command its start."""
    program, *words = shlex.split(line)
    if program == "regpoly":
        done = CliRunner().invoke(app, words, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        print(done.stdout, end="")
    else:
        print(subprocess.check_output(line, shell=True, encoding="utf-8"), end="")


def run(page, folder):
    """The page's examples, run in order in a folder, and the names that its Python leaves."""
    shutil.copytree(ROOT / "examples", Path(folder, "examples"), dirs_exist_ok=True)
    text, names, examples = page.read_text(encoding="utf-8"), {}, []
    with contextlib.chdir(folder):
        for block in _BLOCK.finditer(text):
            code, shown, console = block.groups()
            if console is None:
                printed = _lines_of(partial(exec, code, names))
                examples.append(Example(code, (shown or "").splitlines(), printed, block.span(2)))
                continue
            for step in _COMMAND.finditer(text, *block.span(3)):
                printed = _lines_of(partial(_command, step[1]))
                examples.append(
                    Example(f"$ {step[1]}", step[2].splitlines(), printed, step.span(2))
                )
    return examples, names


def _refreshed(example):
    """All that was printed or, where lines are left out, the nearest to each that is shown."""
    if "..." not in example.shown:
        return example.printed
    return [
        line
        if line in ("...", "") or any(agree(line, other) for other in example.printed)
        else difflib.get_close_matches(line, example.printed, 1, 0)[0]
        for line in example.shown
    ]


def rewrite(page):
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        examples, _ = run(page, folder)
    for example in reversed([own for own in examples if not own.is_true]):
        (start, end), lines = example.span, _refreshed(example)
        if start < 0 or not example._replace(shown=lines).is_true:
            print(f"{page.name}: edit by hand", example.source, *example.printed, sep="\n")
        else:
            text = text[:start] + "".join(f"{line}\n" for line in lines) + text[end:]
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        rewrite(Path(name))
