"""The equation as HTML with MathML, which browsers set without scripts or fonts."""

from html import escape

from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.notes import notes
from regpoly.export.statement import Term, stated
from regpoly.export.steps import Grammar
from regpoly.export.typography import LOOSE, Typography
from regpoly.support.names import printable


def mathml(formula: Formula) -> str:
    """The equation and its notes. A line breaks between terms, or failing that between factors."""
    statement, lines = stated(formula), []
    for scope, (first, *others) in statement.sums:
        blocks = [[_text(f"{scope}: ")]] * bool(scope)
        blocks += [[_MATHML.left_side(formula) + _operator("=")]]
        blocks += [_term("<mo>−</mo>" * (first.coefficient < 0), first)]
        blocks += [_term(_operator("−" if term.coefficient < 0 else "+"), term) for term in others]
        lines.append(f"<p>{''.join(map(_block, blocks))}</p>")
    lines += [f'<p class="equation-note">{escape(note)}</p>' for note in notes(statement)]
    return f'<div class="equation" style="overflow-x: auto">{"".join(lines)}</div>'


def _block(pieces: list[str]) -> str:
    # Browsers never break a line inside a <math> element.
    elements = "<wbr>".join(f"<math>{piece}</math>" for piece in pieces)
    return f'<span style="display: inline-block">{elements}</span><wbr>'


def _term(sign: str, term: Term) -> list[str]:
    first, *others = _MATHML.factors(term)
    return [sign + first, *(_operator("·", "0.1em") + factor for factor in others)]


def _number(size: float) -> str:
    mantissa, _, exponent = spelled(size).partition("e")
    if not exponent:
        return f"<mn>{mantissa}</mn>"
    power_of_ten = f"<msup><mn>10</mn><mn>{exponent.replace('-', '−')}</mn></msup>"
    return f"<mn>{mantissa}</mn>{_operator('×', '0.1em')}{power_of_ten}"


def _operator(sign: str, space: str = "0.25em") -> str:
    return f'<mo lspace="{space}" rspace="{space}">{sign}</mo>'


def _fenced(text: str, fences: str = "()") -> str:
    left, right = (f'<mo stretchy="false">{fence}</mo>' for fence in fences)
    return f"<mrow>{left}{text}{right}</mrow>"


def _call(name: str, operand: str) -> str:
    return f"<mrow><mi>{name}</mi>{_fenced(operand)}</mrow>"


def _name(name: str) -> str:
    return f"<mi>{_unbroken(name)}</mi>"


def _text(text: str) -> str:
    return f"<mtext>{_unbroken(text)}</mtext>"


def _unbroken(text: str) -> str:
    """Chromium breaks a long name at a space, and then does not draw the rest."""
    return escape(printable(text)).replace(" ", "&#160;")


# Roots and fractions are set on one line: stretching their signs needs a mathematical font.
_OVER = _operator("/", "0")
_TEMPLATES = {
    "level": _fenced("{x}" + _operator("=") + "{cell}", "[]"),
    "missing": _fenced("{x}" + _text(" is missing"), "[]"),
    "add": "{x}" + _operator("{sign}") + "{size}",
    "negate": "<mo>−</mo>{factor}",
    "gaussian": _call("exp", "<mo>−</mo><msup>{factor}<mn>2</mn></msup>"),
    "divide": "{factor}" + _OVER + "{0}",
    "reciprocal": "<mn>1</mn>" + _OVER + "{factor}",
    "power": "<msup>{factor}<mrow>{0}</mrow></msup>",
    "raised": "<msup>{factor}{0}</msup>",
    "floor": _call("max", "<mn>0</mn><mo>,</mo>{x}"),
    **{name: _call(name, "{x}") for name in ("log", "exp", "logit", "logistic", "sqrt", "full")},
    **{name: _call(name, "{0}<mi>π</mi>{factor}" + _OVER + "{1}") for name in ("sin", "cos")},
}
_GRAMMAR = Grammar(_TEMPLATES, _number, LOOSE, _fenced, minus="−", negative="<mo>−</mo>{}")
_MATHML = Typography(_GRAMMAR, _name, _text)
