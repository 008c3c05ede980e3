"""Training data from a table: which rows are used, and what is known of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regpoly.axes.column import MISSING_LEVEL
from regpoly.rows.batches import HeldRows, Rows, joined
from regpoly.rows.blanks import advice_to_fill_down
from regpoly.rows.cautions import with_doubts
from regpoly.rows.counters import bookkeeping, names_subjects, numbered_subjects
from regpoly.rows.dataset import Dataset, Groups, Reading
from regpoly.rows.describing import columns_of
from regpoly.rows.extent import Extent
from regpoly.rows.kept import KeptTable
from regpoly.rows.medians import medians
from regpoly.rows.midnight import midnight_warnings
from regpoly.rows.request import NO_CHOICES, ColumnChoices
from regpoly.rows.roles import Roles, roles_in
from regpoly.rows.streams import Recipe, Source, StreamedRows
from regpoly.rows.survey import Survey, group_key, survey
from regpoly.support import progress
from regpoly.support.errors import RegpolyError, counted, listed
from regpoly.support.limits import (
    ADAPTIVE_LEVELS,
    MAX_KEPT_BYTES,
    MAX_LEVELS,
    MAX_SUBJECTS,
    MAX_UNASKED_LEVELS,
)
from regpoly.tables.table import CATEGORICAL, NUMBER, TEXT, Table

_HELD_VALUES = 8 << 20
# With fewer rows than this for each of its levels, a column is a label and no factor.
_LEAST_FILLED = 3
# Of a column that is named for subjects: the rows that each needs for an effect, and for a curve.
_EFFECT_ROWS, _CURVE_ROWS = 1.2, 5
_NO_WEIGHT = "all weights are zero. Give at least one complete row a positive weight."


def load(
    source: Source, targets: Sequence[str], choices: ColumnChoices = NO_CHOICES,
    drop_missing: bool = True,
) -> Dataset:  # fmt: skip
    """The rows that are complete in the inputs, once filled, and in every target."""
    roles, found, notices = chosen_inputs(source, targets, choices)
    return load_surveyed(source, roles, found, choices, notices, drop_missing)


def chosen_inputs(
    source: Source, targets: Sequence[str], choices: ColumnChoices
) -> tuple[Roles, Survey, list[str]]:
    """The columns to use, a look at them, and a notice for each that was left out."""
    roles, found, left_out = _chosen(source, targets, choices)
    # Numbers that can be neither a factor nor the subjects may still say something by their order.
    if numbers := [n for n in left_out if names_subjects(n) and source.table.kind(n) == NUMBER]:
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
        most = min(MAX_SUBJECTS, seen.total / _least_rows(pooled, choices))
        if seen.groups and len(seen.groups) <= most:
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
        return min(MAX_UNASKED_LEVELS, found.total / _CURVE_ROWS)

    counts = {name: len(found.seen[name]) for name in roles.of_type("text")}
    many = [
        name
        for name, count in counts.items()
        if most_levels(name) < count <= found.total / _least_rows(name, choices)
    ]
    return max(many, key=counts.__getitem__, default=None) if roles.groups is None else None


def _least_rows(name: str, choices: ColumnChoices) -> float:
    return _EFFECT_ROWS if names_subjects(name) and not choices.is_stated else _LEAST_FILLED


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
