"""Columns as the text of clean CSV."""

from collections.abc import Callable, Sequence
from functools import partial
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
_NOTHING, _COMMA, _QUOTE, _LINE_FEED, _UTC = arrow.from_texts(["", ",", '"', "\n", "+00"])


def csv_lines(texts: Sequence[Any]) -> Any:
    """A buffer with a line for each row of some columns of text."""
    rows = pc.binary_join_element_wise(*map(_escaped, texts), _COMMA, null_handling="replace")
    lines = pc.binary_join_element_wise(rows, _NOTHING, _LINE_FEED)
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def own_text(table: StoredTable, name: str, stored: Any) -> Any:
    """The cells of a table as they were written, but with a decimal point."""
    text = text_of(stored)
    style = table.style(name) if cells.is_text(stored) else cells.Style()
    if style.decimal == "." or style.unit or not style.is_numeric or table.declared(name):
        return text
    if style.decimal == ",":
        is_grouped = pc.and_not(_has(text, "[.,]"), _has(text, _WITH_COMMA))
        text = _patched(text, is_grouped, partial(_with_point, style))
        return pc.replace_substring_regex(text, _WITH_COMMA, r"\1.\2")
    return _patched(text, _has(text, "[.,]"), partial(_with_point, style))


def text_of(stored: Any) -> Any:
    if not isinstance(stored, np.ndarray | Labels):
        stored = arrow.whole(stored)
        type_ = stored.type
        if type_ == pa.float64() or pa.types.is_duration(type_):
            return number_text(np.asarray(cells.values_of(stored)))
        if pa.types.is_timestamp(type_) or pa.types.is_time(type_):
            is_zoned = getattr(type_, "tz", None)
            text = (stored.cast(pa.timestamp(type_.unit)) if is_zoned else stored).cast(pa.string())
            text = pc.replace_substring_regex(text, r"\.0+$|(\.\d*[1-9])0+$", r"\1")
            return pc.binary_join_element_wise(text, _UTC, _NOTHING) if is_zoned else text
        if arrow.kind_of(type_) != TEXT:
            return stored.cast(pa.string())
    return arrow.from_labels(cells.as_labels(stored))


def number_text(values: np.ndarray) -> Any:
    """As Python spells floats, which Arrow does too for fractions of middling size."""
    text = arrow.from_numpy(values, np.isnan(values)).cast(pa.string())
    if values.dtype == bool:
        return text
    is_extreme = (abs(values) < 1e-4) & (values != 0) | (abs(values) >= 1e10)
    text = _patched(text, arrow.from_numpy(is_extreme), lambda cell: repr(float(cell)))
    is_whole = (values == np.trunc(values)) & ~is_extreme
    return pc.replace_substring_regex(text, r"^-?\d+$", r"\0.0") if is_whole.any() else text


def _escaped(text: Any) -> Any:
    """Quoted where need be, and never a formula."""
    raw = bytes(text.buffers()[2] or b"")
    if any(sign in raw for sign in b"-+=@"):
        is_formula = pc.and_not(_has(text, _FORMULA), _has(text, _HARMLESS))
        text = _patched(text, is_formula, lambda c: c if spelling.is_number(c) else "'" + c)
    if any(sign in raw for sign in b',"\r\n'):
        doubled = pc.replace_substring(text, '"', '""')
        quoted = pc.binary_join_element_wise(_QUOTE, doubled, _QUOTE, _NOTHING)
        text = pc.if_else(_has(text, r'[,"\r\n]'), quoted, text)
    return text


def _has(text: Any, pattern: str) -> Any:
    return pc.match_substring_regex(text, pattern)


def _patched(text: Any, which: Any, rewrite: Callable[[str], str]) -> Any:
    """With the cells `which` rewritten in Python."""
    if not (chosen := text.filter(which).to_pylist()):
        return text
    return pc.replace_with_mask(text, which, arrow.from_texts(list(map(rewrite, chosen))))


def _with_point(style: cells.Style, cell: str) -> str:
    return style.plain(cell.strip()) or cell
