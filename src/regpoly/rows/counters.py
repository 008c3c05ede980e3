"""Numbers that measure nothing, as of rows or of patients. Name and values must both say so."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from regpoly.rows.encoding import as_floats
from regpoly.rows.levels import names_subjects, words_of
from regpoly.rows.roles import Roles
from regpoly.rows.streams import Source
from regpoly.support.compiled import Floats
from regpoly.tables.table import Kind, Table

_Test = Callable[[Floats], bool]

_COUNTER = re.compile(
    r"(.* )?(id|idx)|unnamed 0|(std|standard|run|random)? ?order|std|index|rownames?|no|nr|n0|"
    r"(row|run|obs|observation|record|case|sample|serial|seq|sequence|trial|experiment|exp)"
    r" ?(id|no|nr|num|number|index)?"
)
_OF_DESIGNS = re.compile(r"(center|centre) ?(pt|point)|pt ?type|blocks?")


def bookkeeping(source: Source, roles: Roles) -> list[str]:
    """Counters of distinct whole numbers, and a design's own columns where they never vary."""
    named = {
        name: words_of(name) or "no" * (name.strip() == "#") for name in roles.of_type("number")
    }
    tests = {name: _counts for name, words in named.items() if _COUNTER.fullmatch(words)}
    tests |= {name: _never_varies for name, words in named.items() if _OF_DESIGNS.fullmatch(words)}
    return _passing(source, roles, tests)


def numbered_subjects(source: Source, roles: Roles) -> list[str]:
    """Whole numbers that only tell subjects apart, as their names would."""
    names = (name for name in roles.of_type("number") if names_subjects(name))
    return _passing(source, roles, dict.fromkeys(names, _are_whole))


def _are_whole(values: Floats) -> bool:
    return not np.any(values % 1 > 0)


def _counts(values: Floats) -> bool:
    return len(np.unique(values)) == len(values) and not np.any(values % 1)


def _never_varies(values: Floats) -> bool:
    return len(np.unique(values)) == 1


def _passing(source: Source, roles: Roles, tests: Mapping[str, _Test]) -> list[str]:
    kinds = {name: roles.kinds[name] for name in roles.features if name in tests}
    if not kinds:
        return []
    found = source.over_pieces(partial(_shown, kinds, tests), set.intersection) or set()
    return [name for name in kinds if name in found]


def _shown(
    kinds: Mapping[str, Kind], tests: Mapping[str, _Test], table: Table, _: int
) -> set[str] | None:
    """Repeats are looked for within each chunk, which is where a measured column shows them."""
    found = None
    for chunk in table.chunks(kinds):
        left = kinds if found is None else found
        found = {name for name in left if tests[name](as_floats(chunk.columns[name]))}
    return found
