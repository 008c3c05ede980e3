"""The equation as HTML with MathML, which browsers set without scripts or fonts."""

from html import escape

from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.statement import Power, Term, stated
from regpoly.export.text import notes
from regpoly.support.names import printable


def mathml(formula: Formula, max_terms: int | None = None) -> str:
    """The equation and its notes. A line breaks between terms, or failing that between factors."""
    statement = stated(formula, max_terms)
    first, *others = statement.terms
    minus = "<mo>−</mo>" * (first.coefficient < 0)
    blocks = [[_name(statement.target) + _operator("=")], _term(minus, first)]
    blocks += [_term(_operator("−" if term.coefficient < 0 else "+"), term) for term in others]
    blocks += [[_operator("+") + "<mtext>⋯</mtext>"]] * bool(statement.left_out)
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


def _power(power: Power) -> str:
    variable = power.variable
    text = _name(variable.column.name)
    if variable.level is not None:
        text = _fenced(f"{text}{_operator('=')}{_text(variable.level)}", "[]")
    elif variable.logged:
        text = f"<mrow><mi>log</mi>{_fenced(text)}</mrow>"
    if power.centre:
        sign = _operator("−" if power.centre > 0 else "+")
        text = _fenced(text + sign + _number(abs(power.centre)))
    if power.scale != 1:
        text = _fenced(text + _operator("/", "0") + _number(power.scale))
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


def _name(name: str) -> str:
    return f"<mi>{_unbroken(name)}</mi>"


def _text(text: str) -> str:
    return f"<mtext>{_unbroken(text)}</mtext>"


def _unbroken(text: str) -> str:
    """Chromium breaks a long name at a space, and then does not draw the rest."""
    return escape(printable(text)).replace(" ", "&#160;")
