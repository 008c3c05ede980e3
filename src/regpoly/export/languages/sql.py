"""One SQL expression, in what SQLite and DuckDB have in common."""

import numpy as np

from regpoly.columns import MICROSECONDS, Column, Date, Factor
from regpoly.export.digits import spelled
from regpoly.export.formula import Formula
from regpoly.export.names import spellings
from regpoly.export.nested import Centred, Notation, nested
from regpoly.support.errors import RegpolyError, listed

# Databases take longer than in proportion to plan an expression.
MAX_SQL_TERMS = 10_000


def sql(formula: Formula) -> str:
    _check_size(formula)
    form = nested(formula)
    columns = [formula.columns[position] for position in form.positions]
    _check_text(columns)
    variables = {v: _centred(centred) for v, centred in form.variables.items()}
    notation = Notation(variables, _number, "POWER({}, {})")
    # Each check adds 0 or NULL. Inside a CASE, DuckDB would compute every repeat of a variable.
    checks = [f"CASE WHEN {_valid(column)} THEN 0e0 END" for column in columns]
    return f"({notation.added([notation.expression(form.root), *checks])})"


def _number(value: float) -> str:
    """With an exponent, which makes it a double and not an integer or a DECIMAL."""
    text = spelled(value)
    return text if "e" in text else f"{text}e0"


def _centred(centred: Centred) -> str:
    _, column, level = centred.variable
    if isinstance(column, Factor):
        return f"CASE WHEN {_among(column, [str(level)])} THEN 1e0 ELSE 0e0 END"
    if isinstance(column, Date):
        value = _elapsed(column)
    else:
        value = f"CAST({_name(column)} AS DOUBLE)"
        value = f"LN({value})" if column.log else value
    text = Notation({}, _number).centred(value, centred)
    return text if text == value else f"({text})"


def _elapsed(column: Date) -> str:
    """The two share no function for a difference of dates, so it is counted from the calendar."""
    name, text = _name(column), f"CAST({_name(column)} AS TEXT)"
    years = f"(CAST(SUBSTR({text}, 1, 4) AS DOUBLE) - 1e0)"
    origin = column.moment(0)
    midnight = origin.astype("M8[D]")
    ordinal = int((midnight - np.datetime64("0000-12-31")).astype(np.int64))
    days = (
        f"FLOOR({years} * 365.25e0) - FLOOR(FLOOR({years} / 100e0) * 0.75e0 + 0.75e0)"
        f" + CAST(STRFTIME('%j', DATE({name})) AS DOUBLE) - {ordinal}e0"
    )
    seconds = (
        f"({days}) * 86400e0"
        f" + CAST('0' || SUBSTR({text}, 12, 2) AS DOUBLE) * 3600e0"
        f" + CAST('0' || SUBSTR({text}, 15, 2) AS DOUBLE) * 60e0"
    )
    if origin != midnight:
        seconds += f" - {_number((origin - midnight) / np.timedelta64(1, 's'))}"
    seconds += f" + CAST('0' || RTRIM(SUBSTR({text}, 18), 'Z') AS DOUBLE)"
    return f"(({seconds}) / {_number(MICROSECONDS[column.unit] / 1e6)})"


def _valid(column: Column) -> str:
    name = _name(column)
    if isinstance(column, Factor):
        return _among(column, list(column.levels))
    if isinstance(column, Date):
        text = f"CAST({name} AS TEXT)"
        return f"REPLACE({text}, '+', '-') NOT LIKE '____-__-__%-%' AND {text} LIKE '____-__-__%'"
    # SQLite casts any text to 0, and keeps an empty field of a CSV file as text. A number equals
    # its cast, unless it is an integer too large for a double to hold exactly.
    cast = f"CAST({name} AS DOUBLE)"
    number = f"{name} = {cast} OR ABS({cast}) > 9e15"
    return f"({number}) AND {cast} > 0e0" if column.log else number


def _among(column: Factor, levels: list[str]) -> str:
    texts = [text.replace("'", "''") for level in levels for text in spellings(column, level)]
    return f"CAST({_name(column)} AS TEXT) IN ('" + "', '".join(texts) + "')"


def _name(column: Column) -> str:
    return '"' + column.name.replace('"', '""') + '"'


def _check_size(formula: Formula) -> None:
    count = np.count_nonzero(formula.polynomial.coef)
    if count > MAX_SQL_TERMS:
        raise RegpolyError(
            f"The model has {count:,} terms, and a SQL expression may have {MAX_SQL_TERMS:,}. "
            "Fit a shorter one (a lower degree, or the lasso), or export to 'python' or 'c'."
        )


def _check_text(columns: list[Column]) -> None:
    seen: dict[bytes, str] = {}
    for column in columns:
        levels = column.levels if isinstance(column, Factor) else ()
        if not column.name or any("\0" in text for text in (column.name, *levels)):
            raise RegpolyError(
                f"SQL cannot spell the column {column.name!r}: its name is empty, or it or a level "
                "holds a NUL character. Rename it and fit again."
            )
        other = seen.setdefault(column.name.encode(errors="surrogatepass").lower(), column.name)
        if other != column.name:
            raise RegpolyError(
                f"SQL cannot tell apart the columns {listed([other, column.name])}, which differ "
                "only in case. Rename one and fit again."
            )
