"""The equation in the part of LaTeX that MathJax and KaTeX both know."""

import re
import textwrap
import unicodedata

from regpoly.export.bundle import Bundle
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.notes import notes
from regpoly.export.statement import Statement, Term, stated
from regpoly.export.steps import Grammar
from regpoly.export.typography import LOOSE, TEXT, Typography
from regpoly.support.names import printable

_LINE_WIDTH = 70
_NOTES = textwrap.TextWrapper(_LINE_WIDTH + 10, break_long_words=False, break_on_hyphens=False)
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
        _typeset(stated(formula, exactly=True), _scope(bundle.by, level))
        for (level, _), formula in bundle.formulas.items()
    )


def _scope(by: str | None, level: str | None) -> list[str]:
    return [] if by is None else [f"for any other {by}" if level is None else f"for {by} = {level}"]


def _typeset(statement: Statement, remarks: list[str]) -> str:
    rows, left = [], _LATEX.left_side(statement.formula)
    for scope, terms in statement.sums:
        first, *others = _sum_lines(terms) + [_text(scope)] * bool(scope)
        rows += [f"{left} &= {first}", *(rf"&\quad {line}" for line in others)]
    lines = (line for note in remarks + notes(statement) for line in _NOTES.wrap(note))
    rows += [rf"&\quad {_text(line)}" for line in lines]
    if len(rows) == 1:
        return f"{left} = {first}"
    return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"


def _sum_lines(terms: list[Term]) -> list[str]:
    lines: list[list[str]] = [[]]
    width = 0
    for term in terms:
        length = len("*".join(TEXT.factors(term))) + 3
        if width and width + length > _LINE_WIDTH:
            lines.append([])
            width = 0
        factors = _LATEX.factors(term)
        if len(factors) > len(term.powers) > 0:
            factors[:2] = [r" \, ".join(factors[:2])]
        lines[-1].append(("- " if term.coefficient < 0 else "+ ") + r" \cdot ".join(factors))
        width += length
    lines[0][0] = lines[0][0].removeprefix("+ ")
    return [" ".join(line) for line in lines]


def _number(size: float) -> str:
    mantissa, _, exponent = spelled(size).partition("e")
    return rf"{mantissa} \times 10^{{{exponent}}}" if exponent else mantissa


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)" if r"\frac" in text else f"({text})"


def _name(name: str) -> str:
    return name if re.fullmatch("[A-Za-z]", name) else f"{{{_text(name)}}}"


def _text(text: str) -> str:
    # KaTeX fails on accents that do not join a letter to make one character.
    composed = printable(unicodedata.normalize("NFC", text))
    escaped = re.sub("[\u0300-\u036f]", lambda accent: ascii(accent[0])[1:-1], composed)
    pieces = filter(None, _SIGN.split(escaped))
    return "".join(_SIGNS.get(piece, rf"\text{{{piece}}}") for piece in pieces)


_TEMPLATES = {
    "level": "[{x} = {cell}]",
    "missing": r"[{x} \text{{ is missing}}]",
    "add": "{x} {sign} {size}",
    "divide": r"\frac{{{x}}}{{{0}}}",
    "negate": "-{factor}",
    "log": r"\log({x})",
    "exp": r"\exp({x})",
    "gaussian": r"\exp(-{factor}^{{2}})",
    **{name: r"\operatorname{{" + name + "}}({x})" for name in ("logit", "logistic", "full")},
    "sqrt": r"\sqrt{{{x}}}",
    "reciprocal": r"\frac{{1}}{{{x}}}",
    "floor": r"\max(0, {x})",
    **dict.fromkeys(("power", "raised"), "{factor}^{{{0}}}"),
    **{name: "\\" + name + r"({0} \pi \, {factor} / {1})" for name in ("sin", "cos")},
}
_LATEX = Typography(Grammar(_TEMPLATES, _number, LOOSE, _bracketed), _name, _text)
