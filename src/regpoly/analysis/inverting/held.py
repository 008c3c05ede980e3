"""The inputs that are held while another is solved for."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regpoly.axes import Factor, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.predict.inputs import Inputs, is_tabular
from regpoly.predict.prediction import opened
from regpoly.rows.roles import has
from regpoly.support.checks import require
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.names import find_name


class Held:
    """`at` has values of some inputs, and `named` are columns of the readings' `table`.

    If none are named and several inputs are left, all that the table has are read from it.
    """

    def __init__(self, model: Fitted, at: Any, named: Any, table: Any) -> None:
        wanted = "a mapping such as {'T': 40}, a table, or names of the readings' columns"
        require(at is None or is_tabular(at), "at", wanted, at)
        require(table is not None or not named, "at", "values, unless y is a table", named)
        for name in at if isinstance(at, Mapping) else ():
            find_name(name, [*model.features, model.target], "the model")
        at, self._model = opened(model, at), model
        given = [name for name in model.features if at is not None and has(at, name)]
        rest = [name for name in model.features if name not in given]
        read = [find_name(name, rest, "the model") for name in named or ()]
        if not read and table is not None and len(rest) > 1:
            read = [name for name in rest if has(table, name)]
        if len(free := [name for name in rest if name not in read]) != 1:
            raise RegpolyError(
                f"inverting solves for one input, with the others held, and here "
                f"{listed(free) or 'none'} would be free. Hold all but one of "
                f"{listed(model.features)} with at= or --at: by value, or by their columns' names."
            )
        self.position = model.features.index(free[0])
        if isinstance(model.columns[self.position], Factor) or free[0] in model.info.mixture:
            raise RegpolyError(
                f"inverting needs a numeric input that can vary alone, and {free[0]!r} is none. "
                "Solve for another, or use optimize."
            )
        self.inputs, self._given = self._reader(read), self._reader(given)
        """The reader of the readings' table, if it holds any."""
        names = np.array([variable.column.name for variable in variables_of(model.columns)])
        self._read = np.isin(names, read)
        values = self._encoded(self._given, at)
        self._rows = np.zeros((len(values), len(names)))
        self._rows[:, np.isin(names, given)] = values

    def _reader(self, names: list[str]) -> Inputs | None:
        return Inputs([c for c in self._model.columns if c.name in names], True) if names else None

    @staticmethod
    def _encoded(inputs: Inputs | None, table: Any) -> Floats:
        if inputs is None:
            return np.zeros((1, 0))
        return np.vstack([points.encoded for points in inputs.read(table)] or [np.zeros((0, 1))])

    def rows(self, count: int, table: Any = None) -> Floats:
        """Encoded, for each reading. `table` is theirs, or the encoded values of a chunk of it."""
        if len(self._rows) not in (1, count):
            raise RegpolyError(
                f"at has {len(self._rows):,} rows, and y has {count:,}. Give one value of each "
                "held input, or one for each reading."
            )
        rows = np.array(np.broadcast_to(self._rows, (count, len(self._read))))
        is_read = isinstance(table, np.ndarray)
        rows[:, self._read] = table if is_read else self._encoded(self.inputs, table)
        return rows

    def warn(self) -> None:
        for inputs in filter(None, [self._given, self.inputs]):
            inputs.warn_of_range()
