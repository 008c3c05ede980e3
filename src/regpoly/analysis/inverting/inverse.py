"""x from y, with any other inputs held."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regpoly.analysis.inverting.curve import Curves
from regpoly.analysis.inverting.held import Held
from regpoly.axes import Date, Variable
from regpoly.fitted.exactness import why_inexact
from regpoly.fitted.fitted import Fitted
from regpoly.predict.budget import Budget, deviation_at
from regpoly.predict.inputs import is_tabular
from regpoly.predict.points import slopes_at
from regpoly.predict.prediction import opened, read_column
from regpoly.predict.ranges import is_outside, range_of, shown, span, to_user, warn_if_outside
from regpoly.predict.sections import reach_of
from regpoly.rows.arrays import as_vector
from regpoly.support.checks import is_number, is_whole, require
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import ExtrapolationWarning, RegpolyError, counted, warn
from regpoly.support.lazy import lazy
from regpoly.support.names import printable
from regpoly.support.parallel import spans
from regpoly.support.records import Records
from regpoly.tables.table import Table

# Curves that are traced together, and the most readings × turning points in one array.
_CURVES, _CELLS = 200, 2_000_000


class Solution(NamedTuple):
    """An end of the interval is infinite if the data do not bound it, and NaN without any noise
    estimate. For a date, all three are NumPy datetimes."""

    x: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class Inversion:
    feature: str
    y: float
    level: float
    exact: bool
    solutions: tuple[Solution, ...]
    problem: str | None
    """Says so if there is no solution in range, or more than one."""
    note: str | None = None
    """Why the intervals are approximate, or why there are none."""
    uncertainties: tuple[float, ...] = ()
    """The standard uncertainty of each solution, to first order. A date's is in its unit."""

    @property
    def uncertainty(self) -> float:
        """That of the only solution, or else NaN."""
        return math.nan if self.problem else self.uncertainties[0]

    @property
    def x(self) -> Any:
        """The solution, which must be the only one."""
        if self.problem is not None:
            raise RegpolyError(self.problem)
        return self.solutions[0].x

    def lines(self, with_standard: bool = False) -> list[str]:
        """One for each solution."""
        kind = f"{'' if self.exact else 'approximate '}{100 * self.level:g}% interval"
        return [
            f"{printable(self.feature)} = {shown(x)}  "
            + ("(no interval)" if _is_nan(low) else f"({kind}: {shown(low)} to {shown(high)})")
            + f"  u = {standard:.4g}" * with_standard
            for (x, low, high), standard in zip(self.solutions, self.uncertainties, strict=True)
        ]

    def __str__(self) -> str:
        if not self.solutions:
            return str(self.problem)
        return "\n".join(filter(None, [*self.lines(), self.note]))


class Reading(NamedTuple):
    """Without exactly one solution, `x` and its interval are NaN and `problem` says why."""

    y: float
    x: Any
    low: Any
    high: Any
    problem: str | None


class Readings(Records[Reading]):
    """A row for each value that was inverted. `inversions` has every solution of each."""

    def __init__(self, inversions: Sequence[Inversion], nothing: Any) -> None:
        self.inversions = tuple(inversions)
        rows = []
        for found in inversions:
            x, low, high = [nothing] * 3 if found.problem else found.solutions[0]
            rows.append(Reading(found.y, x, low, high, found.problem))
        super().__init__(rows, filter(None, [found.note for found in inversions[:1]]))

    @property
    def x(self) -> np.ndarray:
        return np.array([row.x for row in self.rows])

    @property
    def uncertainty(self) -> np.ndarray:
        return np.array([inversion.uncertainty for inversion in self.inversions])

    def heading(self) -> list[str]:
        return ["y", "x", "low", "high", "problem" * any(row.problem for row in self.rows[:200])]

    def cells(self, row: Reading) -> list[str]:
        numbers = ["" if _is_nan(value) else shown(value) for value in row[:4]]
        return [*numbers, (row.problem or "").split(". ")[0]]


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


class Inverter:
    """Serves one call, however many chunks of readings it has, and then warns once."""

    def __init__(
        self, model: Fitted, level: float, is_of_mean: bool, bounds: Any, replicates: int,
        held: Held, table: Table | None, weights: Any, uncertainty: Any,
    ) -> None:  # fmt: skip
        self.held, self.variable = held, Variable(held.position, model.columns[held.position])
        require(is_whole(replicates, 1), "replicates", "a whole number from 1 up", replicates)
        if is_of_mean and replicates != 1:
            raise RegpolyError(
                "kind='confidence' takes y as known exactly, so replicates does not apply. "
                "Leave one of them out."
            )
        self.model, self._level = model, level
        self._replicates, name = replicates, self.variable.column.name
        self.budget = Budget(model, table, is_of_mean, weights, uncertainty, name)
        self.shows_standard = bool(self.budget.sources or model.info.uncertainties)
        self.note = _note(model, level)
        reach = reach_of(model, held.position)
        asked = range_of(self.variable, bounds, self.variable.scale.ends)
        low, high = self._ends = tuple(np.clip(asked, *reach).tolist())
        if low > asked[1] or high < asked[0]:
            raise RegpolyError(
                f"the model holds {self.variable.column.name!r} within "
                f"{span(self.variable, (self.variable.low, self.variable.high))}, so it is "
                "constant between these bounds. Fit with terms='complete' to extrapolate."
            )
        self._can_widen = reach != (self.variable.low, self.variable.high)
        self._readings = self._problems = 0
        self._first_problem: str | None = None
        self._outside: list[float] = []

    def of_table(self, data: Any, target: str | None) -> list[Inversion]:
        read = partial(read_column, data)
        return self.solve(read(target or self.model.target), read, data)

    def solve(self, readings: Any, read: Any = None, table: Any = None) -> list[Inversion]:
        """`read` gives the budget's columns, and `table` is as for `Held.rows`."""
        y = as_vector(readings, "y", len(readings))
        columns = {name: read(name) for name in self.budget.columns}
        stated = self.budget.stated(len(y), columns.__getitem__) / self._replicates
        held = self.held.rows(len(y), table)
        solutions: list[list[tuple[Solution, float]]] = [[] for _ in y]
        ranges = np.full((len(y), 2), np.nan)
        for curves, rows, of in traced(self.model, self.held.position, self._ends, held):
            which, roots = curves.roots(on_scale(self.model, y[rows]), of)
            solved = rows[which]
            cells = {name: values[solved] for name, values in columns.items()}
            intervals = self._intervals(curves, roots, y[solved], of[which], stated[solved], cells)
            self._outside += roots[is_outside(self.variable, roots)].tolist()
            found = np.column_stack([roots, intervals]).tolist()
            for row, (x, low, high, standard) in zip(solved.tolist(), found, strict=True):
                solutions[row].append((self._solution(x, low, high), standard))
            values = self.model.scale.inverse(curves.knots()[1])
            ranges[rows] = np.transpose([np.fmin.reduce(values, 1), np.fmax.reduce(values, 1)])[of]
        return list(map(self._inversion, y.tolist(), solutions, ranges.tolist()))

    def _intervals(
        self, curves: Curves, roots: Floats, y: Floats, of: Ints, stated: Floats,
        cells: dict[str, Floats],
    ) -> Floats:  # fmt: skip
        """For each root, the ends of its interval and its standard uncertainty."""
        model, budget = self.model, self.budget
        if model.uncertainty.sigma is None or not len(roots):
            return np.full((len(roots), 3), np.nan)

        def noise(raw: Floats) -> Floats:
            return budget.unstated(raw) / self._replicates

        points, fitted = curves.points(roots, of), on_scale(model, y)
        added = budget.added(points, fitted, cells.__getitem__, self._replicates)
        edges = [
            curves.edges(roots[p], y[p], of[p], self._level, noise, stated[p], added[p])
            for p in _parts(len(roots), curves)
        ]
        with np.errstate(all="ignore"):
            standard = deviation_at(model, points, fitted, stated + noise(points.encoded), added)
            standard /= np.abs(slopes_at(model, points)[:, self.held.position])
        intervals = np.column_stack([np.vstack(edges), standard])
        return np.where(np.isnan(stated + added)[:, None], np.nan, intervals)

    def _solution(self, x: float, low: float, high: float) -> Solution:
        """In the input's units."""
        values = (x, high, low) if self.variable.transform.power < 0 else (x, low, high)
        return Solution(*(v if math.isnan(v) else to_user(self.variable, v) for v in values))

    def _inversion(
        self, y: float, found: list[tuple[Solution, float]], values: list[float]
    ) -> Inversion:
        found.sort(key=lambda pair: pair[0].x)
        problem, solutions = None, [solution for solution, _ in found]
        if len(solutions) != 1:
            problem = printable(self._problem(y, solutions, *values))
            self._problems += 1
            self._first_problem = self._first_problem or problem
        self._readings += 1
        name, exact = self.variable.column.name, self.model.uncertainty.exact
        standard = tuple(uncertainty for _, uncertainty in found)
        return Inversion(
            name, y, self._level, exact, tuple(solutions), problem, self.note, standard
        )

    def _problem(self, y: float, solutions: list[Solution], low: float, high: float) -> str:
        model = self.model
        if not math.isfinite(y):
            return f"{model.target} is {'missing' if math.isnan(y) else 'infinite'}."
        wanted = f"{model.target} = {y:.8g}"
        if solutions:
            return (
                f"{wanted} has more than one solution, {counted(len(solutions), 'value')} of "
                f"{self._where}: {', '.join(shown(each.x) for each in solutions[:12])}"
                f"{' and more' * (len(solutions) > 12)}. "
                "Narrow the bounds to choose one."
            )
        if math.isnan(low):
            return f"{wanted} has no solution: a held input is missing."
        if low == high:
            return f"{wanted} has no single solution: the model is constant at {low:.8g}."
        remedy = "widen the bounds" if self._can_widen else "fit with terms='complete'"
        return (
            f"{wanted} has no solution for {self._where}, where the model runs from {low:.8g} to "
            f"{high:.8g}. Check the value, or {remedy} to extrapolate."
        )

    @lazy
    def _where(self) -> str:
        return f"{self.variable.column.name} from {span(self.variable, self._ends)}"

    def warn(self) -> None:
        self.held.warn()
        variable = self.variable
        if self._readings == 1 or len(self._outside) == 1:
            for root in self._outside:
                warn_if_outside(variable, root)
        elif self._outside:
            warn(
                f"{counted(len(self._outside), 'solution')} lie outside the training range of "
                f"{variable.column.name!r}, {span(variable, (variable.low, variable.high))}. "
                "A polynomial can be far off there.",
                ExtrapolationWarning,
            )
        if self._problems > 1:
            warn(
                f"{self._problems:,} of {counted(self._readings, 'reading')} have no single "
                f"solution. The first: {self._first_problem}"
            )
        elif self._first_problem:
            warn(self._first_problem)


def on_scale(model: Fitted, y: Floats) -> Floats:
    """The values of the polynomial that give these targets; NaN where none does."""
    with np.errstate(all="ignore"):
        fitted = model.scale.forward(y)
    return np.where(np.isfinite(fitted), fitted, np.nan)


def traced(
    model: Fitted, position: int, ends: Any, held: Floats
) -> Iterator[tuple[Curves, Ints, Ints]]:
    """The curves of complete encoded rows, a few at a time, with the rows and the curve of each."""
    complete = np.flatnonzero(~np.isnan(held).any(axis=1))
    distinct, of = np.unique(held[complete], axis=0, return_inverse=True)
    for some in spans(len(distinct), _CURVES):
        curves = Curves(model, position, ends, distinct[some])
        among = np.flatnonzero((some.start <= of) & (of < some.stop))
        for part in _parts(len(among), curves):
            yield curves, complete[among[part]], of[among[part]] - some.start


def _parts(count: int, curves: Curves) -> list[slice]:
    return spans(count, _CELLS // (curves.turns.shape[1] + 500) or 1)


def _note(model: Fitted, level: float) -> str | None:
    model.uncertainty.reach(level)  # A wrong level is an error, and not a reason.
    try:
        model.uncertainty.quantile(level)
    except RegpolyError as refusal:
        return f"No interval: {refusal}"
    why = why_inexact(model)
    return why and f"Approximate, because {why}."


def invert(
    model: Fitted, y: Any, level: float, is_of_mean: bool,
    weight: Any, bounds: Any, replicates: int, at: Any, uncertainty: Any = None,
) -> Inversion | Readings:  # fmt: skip
    table = opened(model, y, model.target) if is_tabular(y) else None
    are_names = isinstance(at, list | tuple) and all(isinstance(name, str) for name in at)
    held = Held(model, None, at, table) if are_names else Held(model, at, None, table)
    inverter = Inverter(
        model, level, is_of_mean, bounds, replicates, held, table, weight, uncertainty
    )
    is_one = table is None and not isinstance(y, list | tuple) and not np.ndim(y)
    if is_one:
        y = y.item() if isinstance(y, np.ndarray) else y
        require(is_number(y, -math.inf), "y", "a finite number, several, or a table", y)
    readings = [y] if is_one else y
    found = inverter.solve(readings) if table is None else inverter.of_table(table, None)
    inverter.warn()
    if is_one:
        return replace(found[0], y=y)
    is_date = isinstance(inverter.variable.column, Date)
    return Readings(found, np.datetime64("NaT", "us") if is_date else math.nan)
