"""A spreadsheet formula for each target, with English names and commas between arguments."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from regpoly.axes import MICROSECONDS, Column, Date, Factor, Variable
from regpoly.axes.steps import added
from regpoly.export.bundle import Bundle
from regpoly.export.cells import MISSING_NUMBERS, is_clock, is_duration, share_of, spellings
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula, Table
from regpoly.export.nested import Notation, nested
from regpoly.export.steps import Centred, Grammar, code_grammar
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
    names = [column.name for column in bundle.parameters]
    references = dict(zip(names, _references(bundle, cells), strict=False))
    formulas = list(bundle.formulas.values())
    if len(references) < len(names):  # No cell names the subject.
        formulas = [f if f.subject is None else replace(f, effects=None) for f in formulas]
    lines = []
    for target in bundle.targets:
        numbers = bundle.numbers(target)
        chosen = [formulas[k] for k in numbers if k is not None]
        terms = sum(int(np.count_nonzero(f.polynomial.coef)) + len(f.subjects[1]) for f in chosen)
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

    def effect(keys: Sequence[str], effects: Table) -> str:
        columns = [form.variables[v].variable.column for v in form.keys]
        cells = [references[column.name] for column in columns]
        products = (
            "*".join([notation.grammar.signed(value), *map(_is_at, columns, cells, keys, settings)])
            for settings, value in effects.items()
        )
        return f"({notation.added(list(products))})"

    number = _exact if _needs_every_digit(formula) else _short
    notation = Notation(variables, replace(_EXCEL, number=number), "{}^{}", space="")
    text = notation.whole(form, effect)
    text = _EXCEL.whole(form.result, text, loose=True)
    # A blank cell would count as 0, and an unknown level as the baseline.
    kinds = "*".join(_valid(column, references[column.name]) for column in form.columns.values())
    domains = "*".join(dict.fromkeys(test for each in inputs for test in _within_domain(*each)))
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


# The domains are tested once, ahead of the sum, and not at each use of a variable.
_SPACED = code_grammar(
    lambda name, operand: f"{name.upper()}({operand})",
    "IF({},{},{})", "NOT(ISNUMBER({cell}))", "NA()", _exact, "=",
    fill="IF(ISNUMBER({cell}),{x},{0})", hold="MEDIAN({x},{0},{1})", floor="MAX({x},0)",
    log="LN({x})", power="POWER({x},{0})", logistic="1/(1+EXP(-MAX({x},-700)))",
    gaussian="EXP(-MIN(POWER({x},2),700))",
    sin="SIN({0}*PI()*{factor}/{1})", cos="COS({0}*PI()*{factor}/{1})", **{"over": "", "from": ""},
)  # fmt: skip
_EXCEL = Grammar({key: text.replace(" ", "") for key, text in _SPACED.templates.items()}, _exact)
_DOMAINS = Grammar({**_EXCEL.templates, "over": "({x}>{0})", "from": "({x}>={0})"}, _exact)


def _variable(centred: Centred, cell: str) -> str:
    variable, short = centred.variable, float(_short(centred.centre))
    if abs(short - centred.centre) <= 1e-14 * (variable.high - variable.low):
        centred = centred._replace(centre=short)
    return _EXCEL.factor(centred.steps, _read(variable, cell), cell)


def _is_at(column: Column, cell: str, key: str, setting: float) -> str:
    """A time is a fraction of a day in a cell, so it matches to the millisecond."""
    if isinstance(column, Factor):
        return _among(column, [column.levels[int(setting)]], cell)
    if not isinstance(column, Date) and not is_duration(column):
        return f"({key}={_EXCEL.signed(setting)})"
    unit = MICROSECONDS[column.unit if isinstance(column, Date) else "seconds"]
    return f"(ABS({_EXCEL.whole(added(-setting), key)})<{1e3 / unit:.0E})"


def _within_domain(centred: Centred, cell: str) -> list[str]:
    steps = centred.admission
    if not steps or steps[-1][0] not in ("over", "from"):
        return []
    return [_DOMAINS.whole(steps, _read(centred.variable, cell), cell=cell)]


def _read(variable: Variable, cell: str) -> str:
    """Excel counts dates, times and durations alike in days."""
    _, column, level, _ = variable
    if isinstance(column, Factor):
        test, share = _among(column, [str(level)], cell), share_of(column, level)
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
    days = _EXCEL.factor(added(-origin), cell)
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


def _references(bundle: Bundle, cells: Sequence[str] | str | None) -> list[str]:
    columns = bundle.inputs
    if cells is None:
        return [f"{_letters(position)}2" for position in range(len(columns))]
    given = [str(cell).strip() for cell in (cells.split(",") if isinstance(cells, str) else cells)]
    if len(given) not in (len(columns), len(bundle.parameters)):
        raise RegpolyError(
            f"cells names {counted(len(given), 'cell')}, and the model has "
            f"{counted(len(columns), 'input')}. Give one for each of "
            f"{listed(column.name for column in columns)}, in that order."
            + (f" One more may name the subject, {c.name!r}." if (c := bundle.subject) else "")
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
