"""The rows of a table, held in memory and divided by the levels of one column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from regpoly.axes import Factor
from regpoly.axes.column import MISSING_LEVEL
from regpoly.fitted.fitted import Fitted
from regpoly.fitting.assembly import Trained
from regpoly.fitting.many.targets import Request, fitted_targets
from regpoly.rows.cautions import spelt_twice
from regpoly.rows.dataset import row_number
from regpoly.rows.encoding import filled
from regpoly.rows.grouping import Sorting, chunk_of, ordered, whole_columns
from regpoly.rows.inputs import kept
from regpoly.rows.kept import KeptTable
from regpoly.rows.levels import kept_apart
from regpoly.rows.streams import Source
from regpoly.rows.survey import Survey
from regpoly.support.compiled import Ints
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.lazy import lazy
from regpoly.support.limits import MAX_HELD_BYTES
from regpoly.support.parallel import linear_algebra
from regpoly.tables.table import CATEGORICAL, TEXT, Labels, Table, Values

FEW_GROUPS = 32
"""Up to this many are fitted one by one, and their rows are named as the table names them."""


@dataclass(frozen=True, eq=False)
class Groups:
    by: str
    levels: Sequence[str]
    codes: np.ndarray
    """The number of each row's level, or -1."""
    sorting: Sorting
    columns: Mapping[str, Values]
    request: Request
    source: str
    place: Callable[[int], str]
    warnings: Sequence[str]
    paths: tuple[Path, ...]

    def source_of(self, number: int) -> Source:
        """The group's rows as a table of their own."""
        rows = self.sorting.order[self.sorting.span(number)]
        chunks, place = [chunk_of(self.columns, rows, len(rows))], partial(self._place, rows)
        table = KeptTable(self.source, self.request.roles.kinds, chunks, len(rows), place)
        table.paths = self.paths
        return Source(table)

    def _place(self, rows: Ints, row: int) -> str:
        return self.place(int(rows[row]))

    def fitted(self, number: int, targets: Sequence[str]) -> dict[str, Trained | str]:
        return fitted_targets(self.source_of(number), self.request.of(targets)) if targets else {}

    def model(self, level: str, target: str) -> Fitted:
        with linear_algebra(1):
            result = self.fitted(self._numbers[level], [target])[target]
        if isinstance(result, str):
            raise RegpolyError(result)
        return result.model

    @lazy
    def _numbers(self) -> dict[str, int]:
        return {level: number for number, level in enumerate(self.levels)}


def groups_of(source: Source, request: Request, found: Survey) -> Groups:
    table, roles = source.table, request.roles
    by = table.find(request.choices.by)
    _check_size(source, found.total, len(roles.kinds))
    labels = _labels(table, by, request)
    if not labels.levels:
        raise RegpolyError(f"{by!r} is empty in every row. Give by a column of levels.")
    if len(labels.levels) == found.total > 1:
        raise RegpolyError(
            f"{by!r} is different in every row, so no group has enough rows for a model. "
            "Give by a column whose levels repeat."
        )
    sorting = Sorting.of(labels.codes, len(labels.levels))
    warnings = spelt_twice([Factor(by, tuple(labels.levels))])
    if lacking := found.total - len(sorting.order):
        warnings.append(
            f"{by!r} is missing in {counted(lacking, 'row')} of {found.total:,}, the first at "
            f"{table.place(int(np.argmin(labels.codes)))}. Such rows were left out; with "
            "--missing fill (missing='fill') they are a group of their own."
        )
    columns = whole_columns(kept(source, roles, found).table.chunks(roles.kinds))
    place = table.place if len(labels.levels) <= FEW_GROUPS else row_number
    return Groups(
        by, labels.levels, labels.codes, sorting, columns, request, table.source, place, warnings,
        table.paths,
    )  # fmt: skip


def _labels(table: Table, by: str, request: Request) -> Labels:
    asked = by in map(table.find, request.choices.categorical)
    # Among names, NA is one more; among numbers or dates, it is a gap.
    kind = CATEGORICAL if asked or table.kind(by) == TEXT else TEXT
    labels = ordered(table.labels(by, kept_apart(table, by, kind)))
    if request.choices.missing == "fill" and MISSING_LEVEL not in labels.levels:
        completed = filled(labels, MISSING_LEVEL)
        assert isinstance(completed, Labels)
        return completed
    return labels


def _check_size(source: Source, rows: int, columns: int) -> None:
    if source.remote:
        raise RegpolyError(
            "by needs all the rows in one place, and on a cluster they stay with the workers. "
            "Fit without the cluster, or make that column a factor of one model."
        )
    if (size := 24 * rows * (columns + 1)) > MAX_HELD_BYTES:
        raise RegpolyError(
            f"by needs all {counted(rows, 'row')} in memory, {size / 2**30:.1f} GiB, and the limit "
            f"is {MAX_HELD_BYTES >> 30} GiB. Fit some of the groups at a time."
        )
