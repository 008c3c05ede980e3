"""Which of a table's columns are inputs, once a first look shows labels, counters and subjects."""

from collections.abc import Sequence
from dataclasses import replace

from regpoly.rows.counters import bookkeeping, numbered_subjects
from regpoly.rows.kept import KeptTable
from regpoly.rows.levels import names_subjects
from regpoly.rows.request import ColumnChoices
from regpoly.rows.roles import Roles, roles_in
from regpoly.rows.streams import Source
from regpoly.rows.survey import Survey, survey
from regpoly.support import progress
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.limits import (
    ADAPTIVE_LEVELS,
    MAX_LEVELS,
    MAX_UNASKED_LEVELS,
)
from regpoly.tables.table import CATEGORICAL, NUMBER

# With fewer rows than this for each of its levels, a column is a label and no factor.
_LEAST_FILLED = 3
# Of a column that is named for subjects: the rows that each needs for an effect, and for a curve.
_EFFECT_ROWS, _CURVE_ROWS = 1.2, 5
# So few may not show a variance between them, and stay a factor.
_FEW_SUBJECTS = 10


def chosen_inputs(
    source: Source, targets: Sequence[str], choices: ColumnChoices
) -> tuple[Roles, Survey, list[str]]:
    """The columns to use, a look at them, and a notice for each that was left out."""
    roles, found, left_out = _chosen(source, targets, choices)
    # Numbers that can be neither a factor nor the subjects may still say something by their order.
    numbers = [n for n in left_out if names_subjects(n) and source.table.kind(n) == NUMBER]
    if numbers and choices.pools:
        choices = replace(choices, measures=(*choices.measures, *numbers))
        roles, found, left_out = _chosen(source, targets, choices)
    return roles, found, list(left_out.values())


def _chosen(
    source: Source, targets: Sequence[str], choices: ColumnChoices
) -> tuple[Roles, Survey, dict[str, str]]:
    table = source.table
    if choices.missing == "down" and source.remote:
        raise RegpolyError(
            "missing='down' needs the rows in order, and a cluster reads them in pieces. "
            "Fill the gaps first, as ffill() does, or fit without the cluster."
        )
    roles = roles_in(table, targets, choices)
    found = surveyed(source, roles)
    asked = {table.find(name) for name in choices.categorical}
    left_out, counters = dict[str, str](), list[str]()
    if choices.features is None:
        held = kept(source, roles, found)
        measures = {name.strip().casefold() for name in choices.measures}
        free = tuple(name for name in roles.features if name.strip().casefold() not in measures)
        counters = bookkeeping(held, replace(roles, features=free))
        if not choices.is_stated and (numbered := _numbered(held, roles, free, counters)):
            roles = replace(roles, kinds={**roles.kinds, **dict.fromkeys(numbered, CATEGORICAL)})
            found = surveyed(source, roles)
        left_out = _not_inputs(roles, found, asked)
    if not (inputs := [name for name in roles.features if name not in left_out]):
        raise RegpolyError(f"{table.source} has no input. {' '.join(left_out.values())}")
    source = kept(source, roles, found)

    def narrowed(names: list[str]) -> Roles:
        # A counter that is the only input is what the user means.
        used = [name for name in names if name not in counters] or names
        fewer = roles_in(table, targets, replace(choices, features=used))
        kinds = {**fewer.kinds, **{name: roles.kinds[name] for name in used}}
        return replace(fewer, kinds=kinds, counters=tuple(n for n in names if n not in used))

    pooled = _pooled(roles, found, asked, choices) if choices.pools else None
    if pooled is not None and (others := [name for name in inputs if name != pooled]):
        fewer = narrowed(others)
        kinds = {**fewer.kinds, pooled: roles.kinds[pooled]}
        seen = surveyed(source, fewer := replace(fewer, groups=pooled, pooled=True, kinds=kinds))
        if seen.groups and len(seen.groups) <= seen.total / _least_rows(pooled, choices):
            left_out.pop(pooled, None)
            return fewer, replace(seen, chunks=found.chunks), left_out
    if not (left_out or counters):
        return roles, found, {}
    seen = surveyed(source, fewer := narrowed(inputs))
    return fewer, replace(seen, chunks=found.chunks), left_out


def _numbered(source: Source, roles: Roles, free: Sequence[str], counters: list[str]) -> list[str]:
    """The subjects' numbers among the `free` columns, unless they are all that there is to fit."""
    taken = (*counters, roles.weighting.input if roles.weighting else None)
    others = tuple(name for name in free if name not in taken)
    found = numbered_subjects(source, replace(roles, features=others))
    return found if len(found) + len(counters) < len(roles.features) else []


def _pooled(roles: Roles, found: Survey, asked: set[str], choices: ColumnChoices) -> str | None:
    """The factor to take for subjects: that of the most levels, if many and well filled."""

    def most_levels(name: str) -> float:
        if name in asked:
            return MAX_LEVELS if choices.is_stated else ADAPTIVE_LEVELS
        if choices.is_stated or not names_subjects(name):
            return MAX_UNASKED_LEVELS
        return min(MAX_UNASKED_LEVELS, max(found.total / _CURVE_ROWS, _FEW_SUBJECTS))

    counts = {name: len(found.seen[name]) for name in roles.of_type("text")}
    many = [
        name
        for name, count in counts.items()
        if most_levels(name) < count <= found.total / _least_rows(name, choices)
    ]
    return max(many, key=counts.__getitem__, default=None) if roles.groups is None else None


def _least_rows(name: str, choices: ColumnChoices) -> float:
    return _EFFECT_ROWS if names_subjects(name) and not choices.is_stated else _LEAST_FILLED


def surveyed(source: Source, roles: Roles) -> Survey:
    progress.listener.stage("Reading", source.table.expected_rows)
    keep = not (source.remote or isinstance(source.table, KeptTable))
    found = source.over_pieces(lambda piece, _: survey(piece, roles, keep), Survey.merge)
    if found is None or not found.total:
        raise RegpolyError(f"{source.table.source} has no rows. Give a table with data in it.")
    return found


def kept(source: Source, roles: Roles, found: Survey) -> Source:
    """The source to read from now on: what the first look kept, if it did."""
    if found.chunks is None:
        return source
    table = source.table
    held = KeptTable(table.source, roles.kinds, found.chunks, found.total, table.place)
    held.paths = table.paths
    return Source(held)


def _not_inputs(roles: Roles, found: Survey, asked: set[str]) -> dict[str, str]:
    """The columns that nobody asked for and that can explain nothing, each with its notice."""
    notices = {}
    for name in roles.features:
        present, levels = found.total - found.missing[name], len(found.seen.get(name, ()))
        is_label = levels > MAX_UNASKED_LEVELS or levels > max(present / 2, 2 * (present > 2))
        if not present:
            notices[name] = f"{name!r} was left out: it is empty."
        elif is_label and name not in asked:
            many = f"more than {MAX_LEVELS:,}" if levels > MAX_LEVELS else f"{levels:,}"
            notices[name] = (
                f"{name!r} was left out: with {many} different values in "
                f"{counted(present, 'row')} it looks like a label. To use it, name it in features "
                "or categorical; to leave it out in silence, in exclude."
            )
    return notices
