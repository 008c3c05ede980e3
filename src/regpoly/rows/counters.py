"""Columns that only keep the books, such as a row's number. Name and values must both say so."""

import re
from collections.abc import Mapping
from functools import partial

import numpy as np

from regpoly.rows.encoding import as_floats
from regpoly.rows.roles import Roles
from regpoly.rows.streams import Source
from regpoly.tables.table import Kind, Table

# Of a name in lower case, with single blanks between its words.
_COUNTER = re.compile(
    r"(.* )?(id|idx)|unnamed 0|(std|standard|run|random)? ?order|std|index|rownames?|no|nr|n0|"
    r"(row|run|obs|observation|record|case|sample|serial|seq|sequence|trial|experiment|exp)"
    r" ?(id|no|nr|num|number|index)?"
)
_OF_DESIGNS = re.compile(r"(center|centre) ?(pt|point)|pt ?type|blocks?")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def bookkeeping(source: Source, roles: Roles) -> list[str]:
    """Counters of distinct whole numbers, and a design's own columns where they never vary."""
    named = {name: _words(name) or "no" * (name.strip() == "#") for name in roles.of_type("number")}
    kinds = {
        name: roles.kinds[name]
        for name, words in named.items()
        if _COUNTER.fullmatch(words) or _OF_DESIGNS.fullmatch(words)
    }
    if not kinds:
        return []
    found = source.over_pieces(partial(_shown, kinds), set.intersection) or set()
    return [name for name in kinds if name in found]


def _shown(kinds: Mapping[str, Kind], table: Table, _: int) -> set[str] | None:
    """Repeats are looked for within each chunk, which is where a measured column shows them."""
    found = None
    for chunk in table.chunks(kinds):
        found = set(kinds) if found is None else found
        for name in list(found):
            values = as_floats(chunk.columns[name])
            distinct = np.unique(values)
            if _OF_DESIGNS.fullmatch(_words(name)):
                keeps_books = len(distinct) == 1
            else:
                keeps_books = len(distinct) == len(values) and not np.any(distinct % 1)
            found -= set() if keeps_books else {name}
    return found
