"""Columns with the types that they have in a Parquet file."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from regpoly.tables import arrow
from regpoly.tables.csv_output import own_text
from regpoly.tables.stored import StoredTable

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
    hopes = {name: list(_PATTERNS) for name in names if name not in table.types}
    for part, stored, _ in table.scan({}, list(hopes)) if hopes else ():
        for name, column in zip(hopes, stored.items(), strict=True):
            text = _values(part, *column) if hopes[name] else None
            hopes[name] = [type_ for type_ in hopes[name] if _fits(text, type_)]
    return [[*hopes[n], pa.string()][0] if n in hopes else table.types[n] for n in names]


def typed(type_: Any, table: StoredTable, name: str, stored: Any) -> Any:
    if table.types.get(name) == type_:
        return stored
    if type_ == pa.string():
        return arrow.nulled(own_text(table, name, stored), [""])
    return _values(table, name, stored).cast(type_)


def _values(table: StoredTable, name: str, stored: Any) -> Any:
    text = pc.ascii_trim_whitespace(own_text(table, name, stored))
    return arrow.nulled(text, list(table.markers.texts))


def _fits(text: Any, type_: Any) -> bool:
    pattern = f"^(?:{_PATTERNS[type_]})$"
    if all(
        pc.all(pc.match_substring_regex(t, pattern), min_count=0).as_py() for t in (text[:8], text)
    ):
        with suppress(pa.ArrowInvalid):  # The pattern alone admits 30 February.
            return text.cast(type_) is not None
    return False
