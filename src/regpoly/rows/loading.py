"""Training data from a table: which rows are used, and what is known of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regpoly.axes.column import MISSING_LEVEL
from regpoly.rows.batches import HeldRows, Rows, joined
from regpoly.rows.blanks import advice_to_fill_down
from regpoly.rows.cautions import with_doubts
from regpoly.rows.dataset import Dataset, Groups, Reading
from regpoly.rows.describing import columns_of
from regpoly.rows.extent import Extent
from regpoly.rows.inputs import chosen_inputs, kept, surveyed
from regpoly.rows.medians import medians
from regpoly.rows.midnight import midnight_warnings
from regpoly.rows.request import NO_CHOICES, ColumnChoices
from regpoly.rows.roles import Roles
from regpoly.rows.streams import Recipe, Source, StreamedRows
from regpoly.rows.survey import Survey, group_key
from regpoly.support.errors import RegpolyError, counted, listed
from regpoly.support.limits import (
    MAX_KEPT_BYTES,
)
from regpoly.tables.table import TEXT, Table

_HELD_VALUES = 8 << 20
_NO_WEIGHT = "all weights are zero. Give at least one complete row a positive weight."


def load(
    source: Source, targets: Sequence[str], choices: ColumnChoices = NO_CHOICES,
    drop_missing: bool = True,
) -> Dataset:  # fmt: skip
    """The rows that are complete in the inputs, once filled, and in every target."""
    roles, found, notices = chosen_inputs(source, targets, choices)
    return load_surveyed(source, roles, found, choices, notices, drop_missing)


def load_surveyed(
    source: Source, roles: Roles, found: Survey, choices: ColumnChoices,
    notices: Sequence[str] = (), drop_missing: bool = True,
) -> Dataset:  # fmt: skip
    table, source = source.table, kept(source, roles, found)
    downwards = advice_to_fill_down(source, roles, found)
    if choices.fills:
        roles = replace(roles, fills=_fills(source, roles, found, choices.missing == "fill"))
        found = surveyed(source, roles) if found.missing.keys() & roles.fills else found
    if found.incomplete and not drop_missing:
        raise RegpolyError(
            f"{_gaps(found, roles)} Remove or fill in these NaN values, or use regpoly.fit, "
            "which leaves such rows out, or fills inputs with missing='fill'."
        )
    extent = _usable_extent(table, roles, found)
    gappy = [name for name in roles.features if name in found.missing and name not in roles.fills]
    lost = max((found.missing[name] for name in roles.targets), default=0)
    if (
        choices.missing == "auto"
        and len(roles.features) > 1
        and gappy
        and found.incomplete - lost > (found.total - lost) / 2
    ):
        remedy = downwards or (
            f"Leave {listed(gappy)} out with --exclude (exclude=), or give --missing (missing=) "
            "as 'fill' or 'drop'."
        )
        raise RegpolyError(f"most rows would be lost. {_gaps(found, roles)} {remedy}")
    columns, extent = columns_of(roles, found, extent, choices)
    reading = Reading(
        table.source,
        True,
        found.incomplete,
        found.total - found.incomplete - extent.rows,
        choices.weights if roles.weighting else roles.weights,
        roles.groups,
        (*notes_on(table, roles, choices), *_filling_note(roles, found)),
        roles.weighting,
        roles.weights is not None and bool(found.weight_ends[0] == found.weight_ends[1]),
        pooled=roles.pooled,
        folders=tuple(sorted({str(path.parent) for path in table.paths} - {"."})),
    )
    recipe = Recipe(replace(roles, all_usable=extent.rows == found.total), columns)
    data = Dataset(
        _rows(source, recipe, found, len(extent.mean)),
        columns,
        roles.targets[0],
        extent,
        reading,
        (*notices, *midnight_warnings(table, roles.kinds), *_gap_warning(roles, found, downwards)),
        _groups(found),
        other_targets=roles.targets[1:],
        place=partial(source.place, found.pieces),
        paths=table.paths,
        grouped_by=None if roles.groups is None else "group",
    )
    return with_doubts(data, "say so with --na-values={} (na_values=)")


def notes_on(table: Table, roles: Roles, choices: ColumnChoices) -> list[str]:
    """What was passed over or decided in reading these columns."""
    named = {*roles.kinds, *map(table.find, choices.exclude)}
    unasked = [note for name, note in table.unasked.items() if name not in named]
    notes = [*table.notes, *unasked * (choices.features is None), *table.notes_on(roles.kinds)]
    if roles.weighting and choices.features is None:
        if (name := roles.weighting.input) not in (*roles.features, *roles.targets):
            notes.append(f"{name!r} only weights the rows. To fit it too, name it in features.")
        elif name in roles.features and len(roles.features) > 1:
            notes.append(f"{name!r} weights the rows, and is an input too unless you exclude it.")
    if roles.counters:
        notes.append(
            f"Left out as bookkeeping: {listed(roles.counters)}. To use one, name it in features."
        )
    return notes


def _fills(source: Source, roles: Roles, found: Survey, every: bool) -> Mapping[str, float | str]:
    """For `every` input, or else for those that have gaps, unless one is all that there is."""
    pooled = {str(roles.groups): MISSING_LEVEL} if roles.pooled else {}
    if not every:
        gappy = (name for name in roles.features if name in found.missing)
        roles = replace(roles, features=tuple(gappy) * (len(roles.features) > 1))
    fills = medians(source, roles) | dict.fromkeys(roles.of_type("text"), MISSING_LEVEL) | pooled
    empty = [name for name in roles.features if name not in fills]
    if empty and found.extent is None and found.incomplete < found.total:
        raise RegpolyError(_NO_WEIGHT)
    if empty and all(found.missing[name] < found.total for name in roles.targets):
        raise RegpolyError(
            f"there is no value to fill {listed(empty)} with, in the rows of "
            f"{source.table.source} that are used. Leave it out with --exclude (exclude=)."
        )
    return fills


def _filling_note(roles: Roles, found: Survey) -> list[str]:
    filled = [
        f"{count:,} in {name!r} "
        + (f"as {MISSING_LEVEL}" if roles.kinds[name].type == "text" else "by the median")
        for name, count in found.missing.most_common()
        if name in roles.fills
    ]
    more = f", and those in {counted(len(filled) - 8, 'more column')}" * (len(filled) > 8)
    return [f"Missing values were filled in: {', '.join(filled[:8])}{more}."] * bool(filled)


def _gap_warning(roles: Roles, found: Survey, downwards: str) -> list[str]:
    if not found.incomplete:
        return [f"gaps were filled without regard to the rows above. {downwards}"] * bool(downwards)
    if downwards:
        return [f"{_gaps(found, roles)} Such rows were left out. {downwards}"]
    can_fill = not roles.fills and not found.missing.keys().isdisjoint(roles.features)
    remedy = " To keep those that lack an input, give --missing fill (missing='fill')." * can_fill
    if any(name in found.missing and roles.kinds[name] == TEXT for name in roles.features):
        remedy += " If NA is a level there, name the column in --categorical, or give --na-values."
    return [f"{_gaps(found, roles)} Such rows were left out.{remedy}"]


def _gaps(found: Survey, roles: Roles) -> str:
    counts = [pair for pair in found.missing.most_common() if pair[0] not in roles.fills]
    columns = ", ".join(f"{count:,} in {name!r}" for name, count in counts[:8])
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


def _usable_extent(table: Table, roles: Roles, found: Survey) -> Extent:
    if found.extent is not None:
        return found.extent
    if found.incomplete < found.total:
        raise RegpolyError(_NO_WEIGHT)
    gappy = [name for name in roles.features if name in found.missing and not roles.fills]
    remedy = "Fill in the gaps."
    if gappy:
        remedy = (
            f"Leave {listed(gappy)} out with --exclude (exclude=), or fill in the gaps with "
            "--missing fill (missing='fill')."
        )
    raise RegpolyError(f"{table.source} has no complete row. {_gaps(found, roles)} {remedy}")


def _rows(source: Source, recipe: Recipe, found: Survey, width: int) -> Rows:
    is_small = 8 * found.total * len(recipe.roles.kinds) <= MAX_KEPT_BYTES
    if source.remote or not is_small or found.total * width > _HELD_VALUES:
        return StreamedRows(source, recipe, found.pieces)
    parts = recipe.parts(source.table.chunks(recipe.roles.kinds), 0)
    return HeldRows(joined([recipe.batch(source.table, part) for part in parts]))


def _groups(found: Survey) -> Groups | None:
    if not found.groups:
        return None
    labels = sorted(found.groups)
    counts = [found.groups[label] for label in labels]
    return Groups(np.array([group_key(label) for label in labels]), np.array(counts), tuple(labels))
