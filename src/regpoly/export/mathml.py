"""The equation as HTML with MathML, which browsers set without scripts or fonts."""

from html import escape

from regpoly.axes.steps import forward
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.notes import notes
from regpoly.export.statement import Raised, Term, stated
from regpoly.export.steps import Grammar
from regpoly.support.names import printable


def mathml(formula: Formula) -> str:
    """The equation and its notes. A line breaks between terms, or failing that between factors."""
    statement = stated(formula)
    first, *others = statement.terms
    minus = "<mo>−</mo>" * (first.coefficient < 0)
    target = _MATHML.whole(forward(statement.transform), _name(statement.target))
    blocks = [[target + _operator("=")], _term(minus, first)]
    blocks += [_term(_operator("−" if term.coefficient < 0 else "+"), term) for term in others]
    lines = "".join(f'<p class="equation-note">{escape(note)}</p>' for note in notes(statement))
    terms = "".join(map(_block, blocks))
    return f'<div class="equation" style="overflow-x: auto"><p>{terms}</p>{lines}</div>'


def _block(pieces: list[str]) -> str:
    # Browsers never break a line inside a <math> element.
    elements = "<wbr>".join(f"<math>{piece}</math>" for piece in pieces)
    return f'<span style="display: inline-block">{elements}</span><wbr>'


def _term(sign: str, term: Term) -> list[str]:
    size = abs(term.coefficient)
    number = [] if size == 1 and term.powers else [_number(size)]
    first, *others = [*number, *map(_power, term.powers)]
    return [sign + first, *(_operator("·", "0.1em") + factor for factor in others)]


def _power(power: Raised) -> str:
    _, column, level, _ = power.base.variable
    name = _name(column.name)
    name = name if level is None else _fenced(f"{name}{_operator('=')}{_text(level)}", "[]")
    text = _MATHML.factor(power.base.arithmetic, name)
    return text if power.exponent == 1 else f"<msup>{text}<mn>{power.exponent}</mn></msup>"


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


# Roots and fractions are set on one line: stretching their signs needs a mathematical font.
_MATHML = Grammar(
    {
        "add": "{x}" + _operator("{sign}") + "{size}",
        "divide": "{factor}" + _operator("/", "0") + "{0}",
        "log": f"<mrow><mi>log</mi>{_fenced('{x}')}</mrow>",
        "sqrt": f"<mrow><mi>sqrt</mi>{_fenced('{x}')}</mrow>",
        "reciprocal": "<mn>1</mn>" + _operator("/", "0") + "{factor}",
        "power": "<msup>{factor}<mrow>{0}</mrow></msup>",
    },
    _number,
    loose=("add", "divide", "reciprocal", "power"),
    bracketed=_fenced,
    minus="−",
    negative="<mo>−</mo>{}",
)


def _name(name: str) -> str:
    return f"<mi>{_unbroken(name)}</mi>"


def _text(text: str) -> str:
    return f"<mtext>{_unbroken(text)}</mtext>"


def _unbroken(text: str) -> str:
    """Chromium breaks a long name at a space, and then does not draw the rest."""
    return escape(printable(text)).replace(" ", "&#160;")
