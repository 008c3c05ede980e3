"""The equation in the part of LaTeX that MathJax and KaTeX both know."""

import re
import textwrap
import unicodedata

from regpoly.axes.steps import forward
from regpoly.export.bundle import Bundle
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.notes import notes
from regpoly.export.statement import Raised, Statement, Term, stated, stated_exactly
from regpoly.export.steps import Grammar
from regpoly.export.text import unsigned
from regpoly.support.names import printable

_LINE_WIDTH = 70
# Renderers disagree on escapes inside \text, so these are set between pieces of it.
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "_%&#${}"},
    **{sign: f"{{{sign}}}" for sign in "<>|"},
    "\\": r"{\backslash}",
    "^": r"{\hat{\;}}",
    "`": r"{\grave{\;}}",
    "~": r"{\sim}",
}
_SIGN = re.compile(f"([{re.escape(''.join(_SIGNS))}])")


def latex(formula: Formula) -> str:
    """The equation and its notes as math content, without dollar signs."""
    return _typeset(stated(formula), [])


def exact_latex(bundle: Bundle) -> str:
    """The same about each model's own centre, with every digit, and a blank line between."""
    return "\n\n".join(
        _typeset(stated_exactly(formula), _scope(bundle.by, level))
        for (level, _), formula in bundle.formulas.items()
    )


def _scope(by: str | None, level: str | None) -> list[str]:
    return [] if by is None else [f"for any other {by}" if level is None else f"for {by} = {level}"]


def _typeset(statement: Statement, remarks: list[str]) -> str:
    first, *others = _sum_lines(statement)
    others += [_text(line) for note in remarks + notes(statement) for line in _wrapped(note)]
    target = _LATEX.whole(forward(statement.transform), _name(statement.target))
    if not others:
        return f"{target} = {first}"
    rows = [f"{target} &= {first}", *(rf"&\quad {line}" for line in others)]
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"


def _wrapped(note: str) -> list[str]:
    return textwrap.wrap(note, _LINE_WIDTH + 10, break_long_words=False, break_on_hyphens=False)


def _sum_lines(statement: Statement) -> list[str]:
    lines: list[list[str]] = [[]]
    width = 0
    for term in statement.terms:
        length = len(unsigned(term)) + 3
        if width and width + length > _LINE_WIDTH:
            lines.append([])
            width = 0
        lines[-1].append(f"{'-' if term.coefficient < 0 else '+'} {_term(term)}")
        width += length
    lines[0][0] = lines[0][0].removeprefix("+ ")
    return [" ".join(line) for line in lines]


def _term(term: Term) -> str:
    size, product = abs(term.coefficient), r" \cdot ".join(map(_power, term.powers))
    if not product:
        return _number(size)
    return product if size == 1 else rf"{_number(size)} \, {product}"


def _power(power: Raised) -> str:
    _, column, level, _ = power.base.variable
    name = _name(column.name)
    name = name if level is None else f"[{name} = {_text(level)}]"
    text = _LATEX.factor(power.base.arithmetic, name)
    return text if power.exponent == 1 else f"{text}^{{{power.exponent}}}"


def _number(size: float) -> str:
    mantissa, _, exponent = spelled(size).partition("e")
    return rf"{mantissa} \times 10^{{{exponent}}}" if exponent else mantissa


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)" if r"\frac" in text else f"({text})"


_LATEX = Grammar(
    {
        "add": "{x} {sign} {size}",
        "divide": r"\frac{{{x}}}{{{0}}}",
        "log": r"\log({x})",
        "sqrt": r"\sqrt{{{x}}}",
        "reciprocal": r"\frac{{1}}{{{x}}}",
        "power": "{factor}^{{{0}}}",
    },
    _number,
    loose=("add", "divide", "reciprocal", "power"),
    bracketed=_bracketed,
)


def _name(name: str) -> str:
    return name if re.fullmatch("[A-Za-z]", name) else f"{{{_text(name)}}}"


def _text(text: str) -> str:
    # KaTeX fails on accents that do not join a letter to make one character.
    composed = printable(unicodedata.normalize("NFC", text))
    escaped = re.sub("[\u0300-\u036f]", lambda accent: ascii(accent[0])[1:-1], composed)
    pieces = filter(None, _SIGN.split(escaped))
    return "".join(_SIGNS.get(piece, rf"\text{{{piece}}}") for piece in pieces)
