"""Levels that would be mistaken for numbers."""

import re
from dataclasses import replace

from regpoly.support.errors import listed
from regpoly.tables.table import CATEGORICAL, NUMBER, TEXT, Kind, Table

_FRACTION = re.compile(r"\d+[.,]\d+")
_MOST_NUMBERS = 100_000
_SUBJECT = re.compile(
    r"(.* )?id|(subject|subj|patient|participant|respondent|person|individual|animal|child)"
    r" ?(id|no|nr|num|number|code)?"
)


def words_of(name: str) -> str:
    """In lower case, with single blanks between them."""
    return " ".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_subjects(name: str) -> bool:
    return bool(_SUBJECT.fullmatch(words_of(name)))


def kind_of_names(table: Table, name: str) -> Kind:
    """Of a column that tells subjects apart, where 207a beside 207 is no mistyped number."""
    from regpoly.tables.stored import StoredTable

    kind = table.kind(name)
    if kind == NUMBER and isinstance(table, StoredTable) and not table.begins_with_numbers(name):
        return TEXT
    return kind


def kept_apart(table: Table, name: str, kind: Kind) -> Kind:
    """The kind under which "1.1" and "1.10" stay as they are, if the column holds both.

    Alone, "1.10" is the level "1.1", as it would be in a data frame of numbers.
    """
    from regpoly.tables import cells
    from regpoly.tables.stored import StoredTable

    if kind.type != "text" or not isinstance(table, StoredTable):
        return kind
    is_text = table.declared(name) in (None, CATEGORICAL)
    if not (is_text and any(map(_FRACTION.fullmatch, table.sample(name)))):
        return kind
    written: dict[str, set[str]] = {}
    for _, stored, _ in table.scan({}, [name]):
        [column] = stored.values()
        for cell in filter(_FRACTION.fullmatch, map(str.strip, cells.as_labels(column).levels)):
            # Whole numbers such as 2.0 and 2.00 are always one level.
            if (bare := cell.rstrip("0"))[-1].isdigit() and (
                bare in written or len(written) < _MOST_NUMBERS
            ):
                written.setdefault(bare, set()).add(cell)
    twins = sorted(
        cell for spellings in written.values() if len(spellings) > 1 for cell in spellings
    )
    if twins:
        table.met[name] = f"{listed(twins, 4)} in {name!r} differ as text, so they stay apart."
    return replace(kind, levels=kind.levels | set(twins))
