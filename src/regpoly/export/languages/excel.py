"""One spreadsheet formula, with English function names and commas between arguments."""

import math
import re
from collections.abc import Sequence

import numpy as np

from regpoly.columns import MICROSECONDS, Column, Date, Factor
from regpoly.export.digits import rounded, spelled
from regpoly.export.formula import Formula
from regpoly.export.names import spellings
from regpoly.export.nested import Centred, Notation, nested
from regpoly.support.errors import RegpolyError, counted, listed

# Excel's limits on a formula as typed and as stored. Its limit of 64 nested functions is far off.
MAX_CHARACTERS, MAX_BYTES = 8_192, 16_384
# A text in a formula holds 255 UTF-16 units, and a character takes at most two.
_PIECE = re.compile(r"([\x00-\x1f])|([^\x00-\x1f]{1,127})")
_REFERENCE = re.compile(r"(?:(?:\w+|'(?:[^'\x00-\x1f]|'')+')!)?\$?[A-Za-z]{1,3}\$?[1-9][0-9]{0,6}")
_TOKEN = re.compile(r'("(?:[^"]|"")*")|([\w$.]+(?:(?<=\dE)-\d+)?)|[^(,]')
# Day 0, as counted from March 1900 on: Excel takes 1900 for a leap year.
_DAY_ZERO, _FIRST_TRUE_DAY = np.datetime64("1899-12-30"), np.datetime64("1900-03-01")


def excel(formula: Formula, cells: Sequence[str] | str | None) -> str:
    references = _references(formula.columns, cells)
    # No term takes fewer than four characters, so a huge formula need not be written to know.
    if 4 * np.count_nonzero(formula.polynomial.coef) > MAX_CHARACTERS:
        raise _too_long(formula)
    form = nested(formula)
    variables = {v: _centred(c, references[c.variable.position]) for v, c in form.variables.items()}
    number = _exact if _needs_every_digit(formula) else _short
    text = Notation(variables, number, "{}^{}", space="").expression(form.root)
    # A blank cell would count as 0, and an unknown level as the baseline.
    checks = "*".join(_valid(formula.columns[p], references[p]) for p in form.positions)
    text = f"=IF({checks},{text},NA())" if checks else f"={text}"
    if _units(text) > MAX_CHARACTERS or _stored_bytes(text) > MAX_BYTES:
        raise _too_long(formula)
    return text


def _short(value: float) -> str:
    """Excel keeps 15 digits of a number that is typed."""
    return spelled(float(f"{value:.14e}")).upper()


def _exact(value: float) -> str:
    rest = value - float(_short(value))
    return f"({_short(value)}{rest:+.2E})" if rest else _short(value)


def _needs_every_digit(formula: Formula) -> bool:
    """Whether terms cancel so far that 15 digits would cost a millionth of the tolerance."""
    return bool(5e-15 * formula.sizes(formula.polynomial)[1:].sum() > 1e-6 * formula.tolerance)


def _centred(centred: Centred, cell: str) -> str:
    variable, centre, scale = centred
    _, column, level = variable
    if isinstance(column, Factor):
        return _among(column, [str(level)], cell)
    if isinstance(column, Date):
        text = _elapsed(column, cell)
    else:
        text = f"LN({cell})" if column.log else cell
    text = _less(text, centre, 1e-14 * (variable.high - variable.low))
    return text if scale == 1 else f"({text}*2^{-round(math.log2(scale))})"


def _less(text: str, value: float, allowed: float) -> str:
    """In two steps where the digits past the fifteenth matter once the others have cancelled."""
    leading = float(_short(value))
    rest = rounded(value - leading, allowed) if abs(value - leading) > allowed else 0.0
    steps = [step for step in (leading, rest) if step]
    tail = "".join(f"{'-' if step > 0 else '+'}{_short(abs(step))}" for step in steps)
    return f"({text}{tail})" if tail else text


def _elapsed(column: Date, cell: str) -> str:
    if column.moment(column.low) < _FIRST_TRUE_DAY:
        raise RegpolyError(
            f"{column.name!r} has dates before March 1900, which Excel cannot count. "
            "Fit the model on a number of days instead, or export to another format."
        )
    origin = float((column.moment(0) - _DAY_ZERO) / np.timedelta64(1, "D"))
    days = _less(cell, origin, math.ulp(origin) / 100)
    per_day = MICROSECONDS["days"] // MICROSECONDS[column.unit]
    return days if per_day == 1 else f"({days}*{per_day})"


def _valid(column: Column, cell: str) -> str:
    if isinstance(column, Factor):
        return _among(column, column.levels, cell)
    return f"ISNUMBER({cell})"


def _among(column: Factor, levels: Sequence[str], cell: str) -> str:
    """EXACT, because = ignores case."""
    tests = [
        f"EXACT({cell},{_string(text)})" for each in levels for text in spellings(column, each)
    ]
    return tests[0] if len(tests) == 1 else f"({'+'.join(tests)})"


def _string(text: str) -> str:
    pieces = (
        f"CHAR({ord(control)})" if control else '"' + plain.replace('"', '""') + '"'
        for control, plain in _PIECE.findall(text)
    )
    return "&".join(pieces) or '""'


def _references(columns: Sequence[Column], cells: Sequence[str] | str | None) -> list[str]:
    if cells is None:
        return [f"{_letters(position)}2" for position in range(len(columns))]
    given = [str(cell).strip() for cell in (cells.split(",") if isinstance(cells, str) else cells)]
    if len(given) != len(columns):
        raise RegpolyError(
            f"cells names {counted(len(given), 'cell')}, and the model has "
            f"{counted(len(columns), 'input')}. Give one for each of "
            f"{listed(column.name for column in columns)}, in that order."
        )
    for cell in given:
        if not _REFERENCE.fullmatch(cell):
            raise RegpolyError(f"{cell!r} is not a cell. Write it like B2, $B$2 or Data!B2.")
    return given


def _letters(position: int) -> str:
    before, last = divmod(position, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", errors="surrogatepass")) // 2


def _stored_bytes(text: str) -> int:
    """From above: a number, cell or function takes up to 9 bytes, and an operator 1."""
    return sum(
        2 * _units(string) if string else 9 if word else 1 for string, word in _TOKEN.findall(text)
    )


def _too_long(formula: Formula) -> RegpolyError:
    terms = counted(int(np.count_nonzero(formula.polynomial.coef)), "term")
    return RegpolyError(
        f"With {terms}, the formula is past Excel's limits of {MAX_CHARACTERS:,} characters and "
        f"{MAX_BYTES:,} bytes. Fit a shorter model (a lower degree, or the lasso), or write the "
        "predictions to a file with `regpoly predict`."
    )
