"""Training data from a table: which columns are used, and as what."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regpoly.columns import MICROSECONDS, Column, Date, DateUnit, Factor, Number
from regpoly.rows.batches import HeldRows, Rows, joined
from regpoly.rows.dataset import Dataset, Groups, Reading, doubts_about
from regpoly.rows.extent import Extent
from regpoly.rows.streams import Recipe, Source, StreamedRows
from regpoly.rows.survey import Roles, Survey, group_key, survey
from regpoly.support import progress
from regpoly.support.errors import RegpolyError, counted, listed
from regpoly.support.limits import MAX_LEVELS, MAX_UNASKED_LEVELS
from regpoly.tables.table import NUMBER, Table

_HELD_VALUES = 8 << 20


def from_table(
    source: Source, target: str, features: Sequence[str] | None = None,
    weights: str | None = None, groups: str | None = None, drop_missing: bool = True,
) -> Dataset:  # fmt: skip
    table = source.table
    roles = _roles(table, target, features, weights, groups)
    found = _survey(source, roles)
    left_out = {} if features is not None else _not_inputs(roles, found)
    if left_out:
        if len(left_out) == len(roles.features):
            raise RegpolyError(f"{table.source} has no input. {' '.join(left_out.values())}")
        kept = [name for name in roles.features if name not in left_out]
        roles = _roles(table, target, kept, weights, groups)
        found = _survey(source, roles)
    if found.incomplete and not drop_missing:
        raise RegpolyError(
            f"{_gaps(found)} Remove or fill in these NaN values, or use regpoly.fit, "
            "which leaves such rows out."
        )
    extent = _usable_extent(table, found)
    columns, extent = _columns(roles, found, extent)
    dropped = [f"{_gaps(found)} Such rows were left out."] if found.incomplete else []
    reading = Reading(
        table.source,
        True,
        found.incomplete,
        found.total - found.incomplete - extent.rows,
        roles.weights,
        roles.groups,
        table.notes,
    )
    return Dataset(
        _rows(source, Recipe(roles, columns), found, len(extent.mean)),
        columns,
        roles.target,
        extent,
        reading,
        (*left_out.values(), *dropped, *doubts_about(columns)),
        _groups(found),
    )


def _roles(
    table: Table, target: str, features: Sequence[str] | None,
    weights: str | None, groups: str | None,
) -> Roles:  # fmt: skip
    target = table.find(target)
    weights, groups = (None if name is None else table.find(name) for name in (weights, groups))
    if features is None:
        features = [name for name in table.names if name not in (target, weights, groups)]
    features = tuple(table.find(str(name)) for name in features)
    if not features:
        raise RegpolyError(
            f"there is no input besides the target {target!r} in {table.source}. "
            "Name one in features; if a file was read as one column, give its delimiter."
        )
    if target in (*features, weights, groups):
        raise RegpolyError(f"{target!r} is the target, and cannot be used for anything else too.")
    if len(set(features)) < len(features):
        twice = next(name for name in features if features.count(name) > 1)
        raise RegpolyError(f"features names {twice!r} twice. Name each input once.")
    kinds = {name: table.kind(name) for name in (*features, groups) if name is not None}
    kinds |= {name: NUMBER for name in (target, weights) if name is not None}
    return Roles(features, target, weights, groups, kinds)


def _survey(source: Source, roles: Roles) -> Survey:
    progress.listener.stage("Reading", source.table.expected_rows)
    keep = not source.remote
    found = source.over_pieces(lambda piece, _: survey(piece, roles, keep), Survey.merge)
    if found is None or not found.total:
        raise RegpolyError(f"{source.table.source} has no rows. Give a table with data in it.")
    return found


def _not_inputs(roles: Roles, found: Survey) -> dict[str, str]:
    """The columns that nobody asked for and that can explain nothing, each with its notice."""
    notices = {}
    for name in roles.features:
        present, levels = found.total - found.missing[name], len(found.seen.get(name, ()))
        if not present:
            notices[name] = f"{name!r} was left out: it is empty."
        elif levels > MAX_UNASKED_LEVELS or levels > max(present / 2, 2 * (present > 2)):
            many = f"more than {MAX_LEVELS:,}" if levels > MAX_LEVELS else f"{levels:,}"
            notices[name] = (
                f"{name!r} was left out: with {many} different values in "
                f"{counted(present, 'row')} it looks like a label. To use it, name it in features."
            )
    return notices


def _gaps(found: Survey) -> str:
    columns = ", ".join(f"{count:,} in {name!r}" for name, count in found.missing.most_common(8))
    more = found.incomplete - len(found.gaps)
    return (
        f"{counted(found.incomplete, 'row')} of {found.total:,} "
        f"{'has' if found.incomplete == 1 else 'have'} a missing value ({columns}): "
        f"{_places(found.gaps)}{f', and {more:,} more' if more else ''}."
    )


def _places(places: Sequence[str]) -> str:
    """Join places such as "line 3 of a.csv", naming a file that they share only once."""
    parts = [place.partition(" of ") for place in places]
    if len({rest for _, _, rest in parts}) > 1:
        return ", ".join(places)
    return ", ".join([*(first for first, _, _ in parts[:-1]), places[-1]])


def _usable_extent(table: Table, found: Survey) -> Extent:
    if found.extent is not None:
        return found.extent
    if found.incomplete == found.total:
        raise RegpolyError(
            f"{table.source} has no complete row. {_gaps(found)} "
            f"Leave {listed(found.missing)} out of the features, or fill in the gaps."
        )
    raise RegpolyError("all weights are zero. Give at least one complete row a positive weight.")


def _columns(roles: Roles, found: Survey, measured: Extent) -> tuple[tuple[Column, ...], Extent]:
    """The inputs, and the extent of their variables."""
    numbers = iter(np.array([measured.mean, measured.low, measured.high]).T)
    columns: list[Column] = []
    extents = []
    for name in roles.features:
        kind = roles.kinds[name]
        if kind.type == "text":
            factor = _factor(name, found)
            columns.append(factor)
            weights = found.levels[name]
            extents += [[weights[level] / measured.weight, 0, 1] for level in factor.levels[1:]]
            continue
        own = next(numbers)
        if kind.type == "date":
            date = _date(name, own[1], own[2], kind.date_format)
            columns.append(date)
            own = date.elapsed(own)
        else:
            columns.append(Number(name, float(own[1]), float(own[2])))
        extents.append(own)
    mean, low, high = np.array([*extents, next(numbers)]).T.copy()
    return tuple(columns), replace(measured, mean=mean, low=low, high=high)


def _factor(name: str, found: Survey) -> Factor:
    if len(found.seen[name]) > MAX_LEVELS:
        raise RegpolyError(
            f"{name!r} has more than {MAX_LEVELS:,} levels, which is the limit for a factor. "
            "Merge its rare levels, or leave it out of the features."
        )
    return Factor(name, tuple(sorted(found.levels[name])))


def _date(name: str, first: float, last: float, date_format: str | None) -> Date:
    """Count in the largest unit that the range holds twice, from the start of the first one."""
    fitting = (unit for unit, length in MICROSECONDS.items() if last - first >= 2 * length)
    unit: DateUnit = next(fitting, "seconds")
    length = MICROSECONDS[unit]
    origin = int(first) // length * length
    written = np.datetime_as_string(np.datetime64(origin, "us"), "D" if unit == "days" else "s")
    low, high = ((float(end) - float(origin)) / length for end in (first, last))
    return Date(name, low, high, str(written), unit, date_format)


def _rows(source: Source, recipe: Recipe, found: Survey, width: int) -> Rows:
    if found.chunks is None or found.total * width > _HELD_VALUES:
        return StreamedRows(source, recipe, found.pieces)
    return HeldRows(joined(list(recipe.batches(source.table, found.chunks, 0))))


def _groups(found: Survey) -> Groups | None:
    if not found.groups:
        return None
    labels = sorted(found.groups)
    counts = [found.groups[label] for label in labels]
    return Groups(np.array([group_key(label) for label in labels]), np.array(counts))
