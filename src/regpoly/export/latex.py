"""The equation in the part of LaTeX that MathJax and KaTeX both know."""

import re
import unicodedata

from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.statement import Power, Statement, Term, stated, stated_exactly
from regpoly.export.text import notes, unsigned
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


def latex(formula: Formula, max_terms: int | None = None) -> str:
    """The equation and its notes as math content, without dollar signs."""
    return _typeset(stated(formula, max_terms))


def exact_latex(formula: Formula) -> str:
    """The same about the model's own centre, with every digit."""
    return _typeset(stated_exactly(formula))


def _typeset(statement: Statement) -> str:
    first, *others = _sum_lines(statement)
    others += [_text(note) for note in notes(statement)]
    target = _name(statement.target)
    if not others:
        return f"{target} = {first}"
    rows = [f"{target} &= {first}", *(rf"&\quad {line}" for line in others)]
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"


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
    lines[-1] += [r"+ \cdots"] * bool(statement.left_out)
    return [" ".join(line) for line in lines]


def _term(term: Term) -> str:
    size, product = abs(term.coefficient), r" \cdot ".join(map(_power, term.powers))
    if not product:
        return _number(size)
    return product if size == 1 else rf"{_number(size)} \, {product}"


def _power(power: Power) -> str:
    variable = power.variable
    text = _name(variable.column.name)
    if variable.level is not None:
        text = f"[{text} = {_text(variable.level)}]"
    elif variable.logged:
        text = rf"\log({text})"
    if power.centre:
        text = f"{text} {'-' if power.centre > 0 else '+'} {_number(abs(power.centre))}"
    if power.scale != 1:
        text = rf"\left(\frac{{{text}}}{{{_number(power.scale)}}}\right)"
    elif power.centre:
        text = f"({text})"
    return text if power.exponent == 1 else f"{text}^{{{power.exponent}}}"


def _number(size: float) -> str:
    mantissa, _, exponent = spelled(size).partition("e")
    return rf"{mantissa} \times 10^{{{exponent}}}" if exponent else mantissa


def _name(name: str) -> str:
    return name if re.fullmatch("[A-Za-z]", name) else f"{{{_text(name)}}}"


def _text(text: str) -> str:
    # KaTeX fails on accents that do not join a letter to make one character.
    composed = printable(unicodedata.normalize("NFC", text))
    escaped = re.sub("[\u0300-\u036f]", lambda accent: ascii(accent[0])[1:-1], composed)
    pieces = filter(None, _SIGN.split(escaped))
    return "".join(_SIGNS.get(piece, rf"\text{{{piece}}}") for piece in pieces)
