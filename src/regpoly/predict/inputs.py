"""New rows for a model: matched to its columns, encoded, and checked against its ranges."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from regpoly.axes import Column, Date, Factor, Number, variables_of
from regpoly.axes.coding import encoded_from, settings_of
from regpoly.fitted.effects import Effects
from regpoly.predict.points import Points
from regpoly.rows.arrays import as_numbers, row_number
from regpoly.rows.encoding import Place, encode, kind_of, not_finite, transformed
from regpoly.rows.roles import has
from regpoly.support.compiled import BOOL, INTS_OUT, STRIDED_MATRIX, VECTOR, Floats, Ints, kernel
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, counted, listed, warn
from regpoly.support.parallel import parallel_map, spans
from regpoly.tables.table import Chunk, Kind, Labels, Table, is_frame

_HUGE = np.finfo(float).max

Watch = Callable[[Floats, np.ndarray], None]
"""Is shown the variables of all rows, and which of the rows are missing or out of range."""


def is_tabular(data: Any) -> bool:
    """Whether the data have column names, as opposed to being an array."""
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], str | os.PathLike) and os.path.exists(data[0])
    return isinstance(data, str | os.PathLike | Mapping | Table) or is_frame(data)


class Inputs:
    """Reads rows for one call, and keeps count of those outside the training range."""

    def __init__(
        self, columns: Sequence[Column], named: bool, refuse_missing: bool = False,
        watch: Watch | None = None, effects: Effects | None = None,
        unused: Callable[[], list[int]] = list,
    ) -> None:  # fmt: skip
        """`unused` gives the variables of inputs that nothing depends on, whose gaps do no harm."""
        self._columns, self._named, self._refuse_missing = columns, named, refuse_missing
        self._variables, self._watch = variables_of(columns), watch
        self._effects, self._unused = effects, unused
        bounds = [v.scale.ends if v.is_own else (-_HUGE, _HUGE) for v in self._variables]
        self._low, self._high = np.array(bounds, dtype=np.float64).T.copy()
        # For each variable the rows outside its range, then the rows outside any, then all rows.
        self._counts = np.zeros(len(bounds) + 2, dtype=np.int64)

    def read(self, data: Any) -> Iterator[Points]:
        if not is_tabular(data):
            if all(isinstance(column, Number) for column in self._columns):
                x = self._shaped(as_numbers(data, "the data"))
                is_plain = len(self._variables) == len(self._columns) and all(
                    column.fill is None for column in self._columns
                )
                yield self.checked(x if is_plain else encoded_from(self._columns, x), row_number)
                return
            cells = self._shaped(np.asanyarray(data, None if hasattr(data, "dtype") else object))
            data = {c.name: values for c, values in zip(self._columns, cells.T, strict=True)}
        from regpoly.tables import open_table

        table = open_table(data)
        kinds = self.kinds(table)
        for chunk in table.chunks(kinds):
            yield self.of_chunk(table, list(kinds), chunk)

    def kinds(self, table: Table) -> dict[str, Kind]:
        """The table's names for the model's columns, in order, and how to read each.

        The column that names the subjects comes last, if the table has it.
        """
        names = [column.name for column in self._columns]
        if self._named or len(table.names) != len(names) or set(names) & set(table.names):
            names = [table.find(name) for name in names]
        else:
            names = list(table.names)  # A model fitted on an array has no names to match.
        if len(set(names)) < len(names):
            wanted = listed(column.name for column in self._columns)
            raise RegpolyError(f"{table.source} needs a column for each of {wanted}, spelled so.")
        kinds = {name: kind_of(column) for name, column in zip(names, self._columns, strict=True)}
        for name, kind in kinds.items():
            if kind.unit and (unit := table.unit(name)) not in ("", kind.unit):
                raise RegpolyError(
                    f"{name!r} is in {unit!r} in {table.source}, but the model was fitted on "
                    f"{kind.unit!r}. Convert it to that unit."
                )
        if (effects := self._effects) and effects.column and has(table, effects.column):
            kinds.setdefault(
                table.find(effects.column), Kind("text", levels=frozenset(effects.levels))
            )
        return kinds

    def of_chunk(self, table: Table, names: Sequence[str], chunk: Chunk) -> Points:
        """`names` are those that `kinds` gives."""

        def place(row: int) -> str:
            return table.place(chunk.start + row)

        values, count = [chunk.columns[name] for name in names], len(self._columns)
        points = self.checked(encode(self._columns, values[:count], place), place)
        if (
            self._effects is None
            or not isinstance(labels := values[-1], Labels)
            or count == len(names)
        ):
            return points
        subjects = np.append(self._effects.subjects_called(list(labels.levels)), -1)
        return points._replace(subjects=subjects[labels.codes])

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        count = len(self._columns)
        if values.ndim < 2 and count in (1, values.size):
            return values.reshape(-1, count)
        if values.ndim != 2 or values.shape[1] != count:
            raise RegpolyError(
                f"the data have the shape {values.shape}, but the model has "
                f"{counted(count, 'input')}: {listed(column.name for column in self._columns)}. "
                "Give rows × inputs in that order, or a data frame."
            )
        return values

    def checked(self, x: Floats, place: Place) -> Points:
        missing, outside = np.zeros((2, len(x)), dtype=bool)

        def scan(rows: slice) -> Ints:
            counts = np.zeros(len(self._counts), dtype=np.int64)
            _scan(x[rows], self._low, self._high, missing[rows], outside[rows], counts)
            return counts

        counts = sum(parallel_map(scan, spans(len(x), 100_000)), 0 * self._counts)
        if counts[-1] or (self._refuse_missing and missing.any()):
            self._refuse(x, bool(counts[-1]), place)
        counts[-1] = len(x)
        self._counts += counts
        unplaced = missing | outside
        if missing.any() and (unused := self._unused()):
            x = np.array(x)
            anywhere = encoded_from(
                self._columns, np.array([[getattr(c, "high", 0) for c in self._columns]])
            )
            x[:, unused] = np.where(np.isnan(x[:, unused]), anywhere[:, unused], x[:, unused])
            missing[:] = np.isnan(x).any(axis=1)
        variables = transformed(self._columns, x, place)
        if self._watch is not None:
            self._watch(variables, unplaced)
        if self._effects is None:
            return Points(variables, x, missing)
        return Points(
            variables, x, missing, self._effects.subjects_at(settings_of(self._columns, x))
        )

    def _refuse(self, x: Floats, has_infinity: bool, place: Place) -> None:
        wrong = np.isinf(x) if has_infinity else np.isnan(x)
        # The NaN of an unseen level is what its factor was asked to give.
        wrong[:, [getattr(v.column, "unknown", "") == "nan" for v in self._variables]] = False
        for row, v in np.argwhere(wrong)[:1]:
            raise not_finite(self._variables[v].column.name, x[row, v], place(int(row)))

    def warn_of_range(self) -> None:
        *by_variable, outside, rows = self._counts.tolist()
        if not outside:
            return
        parts = [
            f"{column.name!r} in {counted(count, 'row')} (fitted on {_range(column)})"
            for (_, column, *_), count in zip(self._variables, by_variable, strict=True)
            if count
        ]
        more = f" and {len(parts) - 12:,} more inputs" if len(parts) > 12 else ""
        warn(
            f"{counted(outside, 'row')} of {rows:,} {'is' if outside == 1 else 'are'} outside the "
            f"training range: {', '.join(parts[:12])}{more}. {self._consequence()}",
            ExtrapolationWarning,
        )

    def _consequence(self) -> str:
        beyond = [v for v, count in zip(self._variables, self._counts, strict=False) if count]
        held = [v.column.name for v in beyond if v.held is not None]
        free = "A polynomial can be far off there."
        if not held:
            return free
        which = "Such values" if len(held) == len(beyond) else f"{free} Those of {listed(held)}"
        return (
            f"{which} lie beyond the curve, which goes on from its nearer end only as far as the "
            "rows there show a trend. Ask for the interval."
        )


def _range(column: Column) -> str:
    assert not isinstance(column, Factor)
    if isinstance(column, Date):
        ends = (column.moment(column.low), column.moment(column.high))
        return " to ".join(str(np.datetime_as_string(end, "auto")) for end in ends)
    return f"{column.low:.10g} to {column.high:.10g}"


@kernel(STRIDED_MATRIX, VECTOR, VECTOR, BOOL[::1], BOOL[::1], INTS_OUT)
def _scan(
    x: Floats, low: Floats, high: Floats, missing: np.ndarray, beyond: np.ndarray, counts: Ints
) -> None:
    """Counts rows outside each range, then rows outside any, then infinities."""
    variables = len(low)
    for row in range(len(x)):
        outside = False
        for v in range(variables):
            value = x[row, v]
            if not (low[v] <= value <= high[v]):
                if value != value:
                    missing[row] = True
                else:
                    outside = True
                    counts[v] += 1
                    counts[variables + 1] += abs(value) == np.inf
        if outside:
            beyond[row] = True
            counts[variables] += 1
