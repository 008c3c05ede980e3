"""A table's columns as they are written out again: as text, or with a type for Parquet."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regpoly.tables import arrow, cells, spelling
from regpoly.tables.stored import StoredTable
from regpoly.tables.table import TEXT, Labels

# A spreadsheet runs a cell that starts like this, unless it is a number or a bare dash.
_FORMULA = r"^\s*[-+=@]"
_HARMLESS = r"^ *(?:[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|-inf|-+) *$"
_WITH_COMMA = r"^ *([-+]?\d+),(\d+(?:[eE][-+]?\d+)?) *$"
_ISO_DAY = r"\d{4}-\d\d-\d\d"
# Text takes the first type that all its cells fit. Cells such as 007 fit none, and stay text.
_PATTERNS = {
    pa.int64(): r"-?(?:0|[1-9]\d{0,18})",
    pa.float64(): r"(?i)[-+]?(?:(?:(?:0|[1-9]\d*)\.\d*|\.\d+|0|[1-9]\d{0,15})(?:e[-+]?\d+)?|inf)",
    pa.bool_(): "(?i)true|false",
    pa.date32(): _ISO_DAY,
    pa.timestamp("us"): _ISO_DAY + r"(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?",
}


def types_of(table: StoredTable, names: Sequence[str]) -> list[Any]:
    """A column keeps its type. If it has none, a pass over it finds one that loses nothing."""
    fitting = {name: list(_PATTERNS) for name in names if name not in table.types}
    for part, stored, _ in table.scan({}, list(fitting)) if fitting else ():
        for name, column in zip(fitting, stored.items(), strict=True):
            text = _values(part, *column) if fitting[name] else None
            fitting[name] = [type_ for type_ in fitting[name] if _fits(text, type_)]
    return [[*fitting[n], pa.string()][0] if n in fitting else table.types[n] for n in names]


def typed(type_: Any, table: StoredTable, name: str, stored: Any) -> Any:
    if table.types.get(name) == type_:
        return arrow.whole(stored) if type_ == pa.string() else stored
    if type_ == pa.string():
        return arrow.nulled(_text(table, name, stored), [""])
    return _values(table, name, stored).cast(type_)


def without_formulas(text: Any) -> Any:
    if not any(sign in bytes(text.buffers()[2] or b"") for sign in b"-+=@"):
        return text
    is_formula = pc.and_not(_has(text, _FORMULA), _has(text, _HARMLESS))
    return _patched(text, is_formula, lambda cell: cell if spelling.is_number(cell) else "'" + cell)


def _text(table: StoredTable, name: str, stored: Any) -> Any:
    """The cells as they were written, but with a decimal point."""
    kind = cells.kind_of(stored)
    if isinstance(stored, np.ndarray | Labels) or kind == TEXT or (kind and kind.duration):
        text = arrow.from_labels(cells.as_labels(stored))
    elif getattr(stored.type, "tz", None):  # Any zone but UTC needs a database of zones.
        text = arrow.whole(stored).cast(pa.timestamp(stored.type.unit)).cast(pa.string())
        text = pc.replace_substring_regex(text, r"(.)$", r"\1+00")
    else:
        text = arrow.whole(stored).cast(pa.string())
    style = table.style(name)
    if style.decimal == "." or style.unit or not style.is_numeric or table.declared(name):
        return text
    is_simple = _has(text, _WITH_COMMA if style.decimal == "," else "^$")  # Arrow's share.
    is_grouped = pc.and_not(_has(text, "[.,]"), is_simple)
    text = _patched(text, is_grouped, lambda cell: style.plain(cell.strip()) or cell)
    return pc.if_else(is_simple, pc.replace_substring_regex(text, _WITH_COMMA, r"\1.\2"), text)


def _values(table: StoredTable, name: str, stored: Any) -> Any:
    text = pc.ascii_trim_whitespace(_text(table, name, stored))
    return arrow.nulled(text, list(table.markers.texts))


def _fits(text: Any, type_: Any) -> bool:
    pattern = f"^(?:{_PATTERNS[type_]})$"
    if all(pc.all(_has(run, pattern), min_count=0).as_py() for run in (text[:8], text)):
        with suppress(pa.ArrowInvalid):  # The pattern alone admits 30 February.
            return text.cast(type_) is not None
    return False


def _has(text: Any, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern)


def _patched(text: Any, which: Any, rewrite: Callable[[str], str]) -> Any:
    """With the cells `which` rewritten in Python."""
    if not (chosen := text.filter(which).to_pylist()):
        return text
    return pc.replace_with_mask(text, which, arrow.from_texts(list(map(rewrite, chosen))))
