"""Where a table's rows end: above a total, a footer or another table.

Only what cannot be a damaged row ends a table. A doubtful record is kept, so that it is read or
named in an error.
"""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from regpoly.tables import spelling
from regpoly.tables.records import Record
from regpoly.tables.shape import VALUE, Row, Shape, sort_of

_SUMS = r"(?i)(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|mean|average|mittelwert"
_TOTAL = re.compile(_SUMS + r")(?: \(.*)?:?")
# These could be levels too, so they begin a footer only where a number belongs.
_STATISTIC = re.compile(
    _SUMS + r"|avg|median|min|minimum|max|maximum|count|n|overall|all|variance|%? ?rsd|cv|sd|std$"
    r"|(?:std?\.?|standard) ?(?:dev|err)\w*)\b\D*"
)


def other_table(records: Sequence[Record], shape: Shape) -> int:
    """The index at which another table begins, with its titles; or the number of records."""
    start = 0
    for at, (above, record) in enumerate(pairwise(records), 1):
        if VALUE in map(sort_of, record.cells) or not (row := Row(record, shape)).has_only_words:
            start = 0
            continue
        start = start or at * (record.is_apart_from(above) or row.filled == 1)
        # "site 3, n.d., n.d." is a row without values, even after a gap.
        is_header = len(set(filter(None, row.cells))) == row.filled > 1
        if start and is_header and (row.words > 1 or not row.fits or (row.words and start < at)):
            return start
    return len(records)


def table_end(records: Sequence[Record], shape: Shape, reach: int, titles: Collection[str]) -> int:
    """How many of the records are rows, which reach the field `reach` and repeat no title."""
    records, below = records[: other_table(records, shape)], list[tuple[int, Row, str]]()
    for at in reversed(range(len(records))) if shape.valued else ():
        row = Row(records[at], shape)
        levels = (row.cells[field] for field in shape.texts if field < len(row.cells))
        label = row.label or next(filter(_TOTAL.fullmatch, levels), "")
        if row.is_plain and not _STATISTIC.fullmatch(label) and row.label not in titles:
            break
        below.append((at, row, label))
    for at, row, label in reversed(below):
        is_apart = at > 0 and records[at].is_apart_from(records[at - 1])
        if (row.is_short and len(row.cells) <= reach) or row.label in titles:
            return at
        if _begins_footer(row, label, shape, is_apart) and not _is_level(records, at, label, shape):
            return at
    return len(records)


def _begins_footer(row: Row, label: str, shape: Shape, is_apart: bool) -> bool:
    if not label:
        return (row.is_rule and not row.fits) or row.values <= 1 < row.words
    displaces_value = bool(row.label) and row.start in shape.valued
    if row.is_remark or (_STATISTIC if displaces_value else _TOTAL).fullmatch(label):
        return True
    is_sentence = row.filled == 1 and (":" in label or len(label.split()) > 2)
    is_alien = not row.fits or (displaces_value and (shape.width > 1 or is_apart))
    if VALUE in row.sorts:
        return is_alien and (is_apart or (not row.fits and row.words > 0))
    return is_alien or is_sentence or is_apart


def _is_level(records: Sequence[Record], at: int, label: str, shape: Shape) -> bool:
    """A label such as "Average" is a level if it comes again, or sums up none of the rows."""
    row = Row(records[at], shape)
    if not (label and row.fits) or (field := row.cells.index(label)) not in shape.texts:
        return False
    if sum(label == "".join(record.cells[field : field + 1]).strip() for record in records) > 1:
        return True
    is_whole = records[0].line > 0 and not records[at].is_apart_from(records[at - 1])
    rows = [record.cells for record in records[: at + 1] if len(record.cells) > shape.valued[-1]]
    columns = ([cells[field] for cells in rows] for field in shape.valued)
    return is_whole and row.values == len(shape.valued) and not any(map(_ends_in_sum, columns))


def _ends_in_sum(column: Sequence[str]) -> bool:
    """Whether the last cell is the sum or the mean of the others, as far as rounding can tell."""
    bare = [spelling.split_unit(cell.strip())[0] for cell in column]
    mark = spelling.decimal_of(bare) or "."
    *others, last = (spelling.plain_number(cell, mark) for cell in bare)
    if not (last and (numbers := [float(cell) for cell in others if cell])):
        return False
    total, digit = float(last), 10.0 ** -len(last.partition(".")[2]) + 1e-9 * abs(float(last))
    is_sum = abs(total - sum(numbers)) <= digit * len(numbers) ** 0.5  # Each cell's rounding adds.
    return is_sum or abs(total - sum(numbers) / len(numbers)) <= digit
