"""A spreadsheet formula for each target, with English names and commas between arguments."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from regpoly.axes import MICROSECONDS, Column, Date, Factor, Variable
from regpoly.axes.steps import Step
from regpoly.export.bundle import Bundle
from regpoly.export.cells import MISSING_NUMBERS, is_clock, is_duration, share_of, spellings
from regpoly.export.digits import rounded, spelled
from regpoly.export.formula import Formula
from regpoly.export.nested import Notation, nested
from regpoly.export.steps import Centred, Grammar
from regpoly.support.errors import RegpolyError, counted, listed

# Excel's limits on a formula as typed and as stored. Its limit of 64 nested functions is far off.
MAX_CHARACTERS, MAX_BYTES = 8_192, 16_384
# A text in a formula holds 255 UTF-16 units, and a character takes at most two.
_PIECE = re.compile(r"([\x00-\x1f])|([^\x00-\x1f]{1,127})")
_REFERENCE = re.compile(r"(?:(?:\w+|'(?:[^'\x00-\x1f]|'')+')!)?\$?[A-Za-z]{1,3}\$?[1-9][0-9]{0,6}")
_TOKEN = re.compile(r'("(?:[^"]|"")*")|([\w$.]+(?:(?<=\dE)-\d+)?)|[^(,]')
# Day 0, as counted from March 1900 on: Excel takes 1900 for a leap year.
_DAY_ZERO, _FIRST_TRUE_DAY = np.datetime64("1899-12-30"), np.datetime64("1900-03-01")
_MOST_CHOICES = 254


def excel(bundle: Bundle, cells: Sequence[str] | str | None) -> str:
    """A formula a line."""
    names = [column.name for column in bundle.inputs]
    references = dict(zip(names, _references(bundle.inputs, cells), strict=True))
    formulas = list(bundle.formulas.values())
    lines = []
    for target in bundle.targets:
        numbers = bundle.numbers(target)
        polynomials = (formulas[k].polynomial for k in numbers if k is not None)
        terms = sum(int(np.count_nonzero(own.coef)) for own in polynomials)
        # No term takes fewer than four characters, so a huge formula need not be written to know.
        if 4 * terms > MAX_CHARACTERS or len(numbers) > _MOST_CHOICES:
            raise _too_long(terms)
        texts = ["NA()" if k is None else _expression(formulas[k], references) for k in numbers]
        text = texts[0]
        if groups := bundle.groups:
            cell = references[groups.name]
            tests = (_among(groups, [level], cell) for level in groups.levels)
            number = "+".join(f"{k}*{test}" for k, test in enumerate(tests, 1))
            other = f'IF(TRIM({cell})="",NA(),{texts.pop()})'
            text = f"CHOOSE(1+{number},{other},{','.join(texts)})"
        if _units(text) >= MAX_CHARACTERS or _stored_bytes(text) >= MAX_BYTES:
            raise _too_long(terms)
        lines.append(f"={text}")
    return "\n".join(lines)


def _expression(formula: Formula, references: Mapping[str, str]) -> str:
    form = nested(formula)
    inputs = [(c, references[c.variable.column.name]) for c in form.variables.values()]
    variables = {v: _variable(*each) for v, each in zip(form.variables, inputs, strict=True)}
    number = _exact if _needs_every_digit(formula) else _short
    text = Notation(variables, number, "{}^{}", space="").expression(form.root)
    text = _EXCEL.whole(form.result, text, loose=True)
    # A blank cell would count as 0, and an unknown level as the baseline.
    kinds = "*".join(_valid(column, references[column.name]) for column in form.columns.values())
    domains = "*".join(test for each in inputs for test in _within_domain(*each))
    text = f"IF({domains},{text},NA())" if domains else text
    return f"IF({kinds},{text},NA())" if kinds else text


def _short(value: float) -> str:
    """Excel keeps 15 digits of a number that is typed."""
    return spelled(float(f"{value:.14e}")).upper()


def _exact(value: float) -> str:
    rest = value - float(_short(value))
    return f"({_short(value)}{rest:+.2E})" if rest else _short(value)


def _needs_every_digit(formula: Formula) -> bool:
    """Whether terms cancel so far that 15 digits would cost a millionth of the tolerance."""
    return bool(5e-15 * formula.sizes(formula.polynomial)[1:].sum() > 1e-6 * formula.tolerance)


def _constant(value: float) -> str:
    """A power of two, as a scale is, may have many more digits than Excel keeps."""
    fraction, exponent = math.frexp(value)
    return (
        f"2^{exponent - 1}" if fraction == 0.5 and float(_short(value)) != value else _exact(value)
    )


# The domains are tested once, ahead of the sum, and not at each use of a variable.
_EXCEL = Grammar(
    {
        "fill": "IF(ISNUMBER({cell}),{x},{0})",
        "hold": "MEDIAN({x},{0},{1})",
        "floor": "MAX({x},0)",
        "add": "{x}{sign}{size}",
        "divide": "{factor}/{0}",
        "log": "LN({x})",
        "exp": "EXP({x})",
        "sqrt": "SQRT({x})",
        "reciprocal": "1/{factor}",
        "power": "POWER({x},{0})",
    },
    _constant,
)
_DOMAINS = Grammar({**_EXCEL.templates, "over": "({x}>{0})", "from": "({x}>={0})"}, _constant)


def _variable(centred: Centred, cell: str) -> str:
    allowed = 1e-14 * (centred.variable.high - centred.variable.low)
    steps = [*Centred(centred.variable).steps, *_in_two(-centred.centre, allowed)]
    steps += [Step("divide", (centred.scale,))] * (centred.scale != 1)
    return _EXCEL.factor(steps, _read(centred.variable, cell), cell=cell)


def _in_two(value: float, allowed: float) -> list[Step]:
    """Adds in two steps where the digits past the fifteenth matter once the others have gone."""
    leading = float(_short(value))
    rest = rounded(value - leading, allowed) if abs(value - leading) > allowed else 0.0
    return [Step("add", (float(_short(part)),)) for part in (leading, rest) if part]


def _within_domain(centred: Centred, cell: str) -> list[str]:
    steps = centred.admission
    if not steps or steps[-1].operation not in ("over", "from"):
        return []
    return [_DOMAINS.whole(steps, _read(centred.variable, cell), cell=cell)]


def _read(variable: Variable, cell: str) -> str:
    """Excel counts dates, times and durations alike in days."""
    _, column, level, _ = variable
    if isinstance(column, Factor):
        test, share = _among(column, [str(level)], cell), share_of(column, str(level))
        known = _among(column, column.levels, cell) if share else ""
        return f"IF({known},1*{test},{_short(share)})" if share else test
    if isinstance(column, Date):
        return _elapsed(column, cell)
    return f"({cell}*86400)" if is_duration(column) else cell


def _elapsed(column: Date, cell: str) -> str:
    if column.moment(column.low) < _FIRST_TRUE_DAY:
        raise RegpolyError(
            f"{column.name!r} has dates before March 1900, which Excel cannot count. "
            "Fit the model on a number of days instead, or export to another format."
        )
    zero = np.datetime64("1970-01-01") if is_clock(column) else _DAY_ZERO
    origin = float((column.moment(0) - zero) / np.timedelta64(1, "D"))
    days = _EXCEL.factor(_in_two(-origin, math.ulp(origin) / 100), cell)
    per_day = MICROSECONDS["days"] // MICROSECONDS[column.unit]
    return days if per_day == 1 else f"({days}*{per_day})"


def _valid(column: Column, cell: str) -> str:
    if isinstance(column, Factor):
        if column.unknown != "average":
            return _among(column, column.levels, cell)
        return f'(TRIM({cell})<>"")' if column.fill is None else "1"
    if column.fill is None:
        return f"ISNUMBER({cell})"
    marker = f'FIND("|"&TRIM({cell})&"|","|{"|".join(MISSING_NUMBERS)}|")'
    return f"(ISNUMBER({cell})+ISERROR({cell})+ISNUMBER({marker}))"


def _among(column: Factor, levels: Sequence[str], cell: str) -> str:
    """EXACT, because = ignores case. TRIM also closes up spaces within, so some levels forgo it."""
    texts = [text for level in levels for text in spellings(column, level)]
    tests = [
        f"EXACT({cell if re.search('^ | $|  ', text) else f'TRIM({cell})'},{_string(text)})"
        for text in texts + [""] * (column.fill in levels)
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


def _too_long(terms: int) -> RegpolyError:
    return RegpolyError(
        f"With {counted(terms, 'term')}, the formula is past Excel's limits of "
        f"{MAX_CHARACTERS:,} characters and {MAX_BYTES:,} bytes. Export a shortened model "
        "(model.shortened(20), or --max-terms 20), fit a shorter one, or write the predictions "
        "to a file with `regpoly predict`."
    )
