"""Terms as users type them, in the notation that equations are printed in."""

import re
from typing import NamedTuple

from regpoly.axes.transform import IDENTITY, Power
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_DEGREE

_QUOTED = r"`(?:[^`\\]|\\.)*`"
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TOKEN = re.compile(rf"{_QUOTED}|.", re.DOTALL)
_FUNCTIONS = {"log": 0.0, "ln": 0.0, "sqrt": 0.5}


class Piece(NamedTuple):
    """An input to a power, or the indicator of one of its levels."""

    name: str
    transform: Power = IDENTITY
    power: int = 1
    level: str | None = None


class Term(NamedTuple):
    """A product of pieces. The constant, "1", has none."""

    text: str
    pieces: tuple[Piece, ...]


def parse_term(text: str) -> Term:
    parts = split_outside_brackets(re.sub(rf"({_QUOTED})|\*\*", lambda m: m[1] or "^", text), "*")
    if not all(parts):
        raise _unreadable(text)
    pieces = tuple(_piece(part, text) for part in parts if part != "1")
    if sum(piece.power for piece in pieces) > MAX_DEGREE:
        raise RegpolyError(f"the term {text!r} is past the highest degree, {MAX_DEGREE}.")
    return Term(text, pieces)


def split_outside_brackets(text: str, separator: str) -> list[str]:
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in "([") - (token in ")]")
        if token == separator and depth <= 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def _piece(text: str, term: str) -> Piece:
    if indicator := re.fullmatch(rf"\[\s*({_QUOTED}|[^=]+?)\s*=\s*(.+?)\s*\]", text):
        return Piece(_name(indicator[1]), level=_name(indicator[2]))
    if not (raised := re.fullmatch(rf"(.+?)\s*\^\s*\(?(-?{_NUMBER})\)?", text)) or not _is_whole(
        raised[1]
    ):
        return _transformed(text, term)
    base, exponent = _transformed(raised[1], term), float(raised[2])
    if exponent.is_integer() and exponent > 0:
        return base._replace(power=base.power * int(min(exponent, MAX_DEGREE + 1)))
    if base.transform.power != 1 or base.power != 1 or not exponent:
        raise _unreadable(term)
    return base._replace(transform=Power(exponent, base.transform.shift))


def _transformed(text: str, term: str) -> Piece:
    if call := re.fullmatch(r"(log|ln|sqrt)\s*\((.+)\)", text):
        return _shifted(call[2], _FUNCTIONS[call[1]])
    if reciprocal := re.fullmatch(r"1\s*/\s*(?:\((.+)\)|(.+))", text):
        return _shifted(reciprocal[1] or reciprocal[2], -1.0)
    if text[0] == "(" and text[-1] == ")" and _is_whole(text[1:-1]) and text[1:-1].strip():
        inner = text[1:-1].strip()
        piece = _piece(inner, term)
        return _shifted(inner, 1.0) if piece == Piece(_name(inner)) else piece
    return Piece(_name(text))


def _shifted(text: str, power: float) -> Piece:
    if moved := re.fullmatch(rf"(.+?)\s*([-+])\s*({_NUMBER})", text.strip()):
        return Piece(_name(moved[1]), Power(power, float(moved[2] + moved[3])))
    return Piece(_name(text.strip()), Power(power))


def _is_whole(text: str) -> bool:
    """Whether every bracket that opens in it closes in it."""
    return len(split_outside_brackets(text + "\0", "\0")) == 2


def _name(text: str) -> str:
    return re.sub(r"\\([\\`])", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text


def _unreadable(text: str) -> RegpolyError:
    return RegpolyError(
        f"cannot read the term {text!r}. Write terms as equations print them: a, a^2, a*b, "
        "log(a)^3 or 1/a, with an awkward name in `backticks`."
    )
