"""The fewest joined ranges that meet a tolerance. It proposes knots, which are fitted as stated.

Knots start where unjoined ranges have equal errors. Moving a knot by δ is, to first order, letting
the curve jump there by δ times its change of slope, so a linear programme says where each should
go. The search is local: the count is the least found, and not proved least.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import chebyshev
from scipy import sparse

from regpoly.axes import Number
from regpoly.fitted.finding import note
from regpoly.fitting.assembly import Trained, with_findings
from regpoly.fitting.tolerance import between, curve_of
from regpoly.rows.dataset import Dataset
from regpoly.spec import Spec
from regpoly.support import progress
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted
from regpoly.support.parallel import checkpoint

MOST_RANGES = 64
_POINTS, _MOVES, _SPARE_RANGES = 1_000, 40, 3


@dataclass(frozen=True, eq=False)
class _Curve:
    x: Floats
    y: Floats
    """In units of the tolerance."""
    degree: int

    def unjoined(self, level: float) -> list[int]:
        """The first row of each range, if each is as long as keeps least squares within `level`."""
        starts = [0]
        while len(starts) <= len(self.x) // (self.degree + 1):
            low, high = starts[-1] + self.degree + 1, len(self.x)
            if high < low + self.degree + 1 or self._error(starts[-1], high) <= level:
                break
            high -= self.degree
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (
                    (middle, high) if self._error(starts[-1], middle) <= level else (low, middle)
                )
            starts.append(low)
        return starts

    def _error(self, start: int, stop: int) -> float:
        x, y = self.x[start:stop], self.y[start:stop]
        terms = chebyshev.chebvander(2 * (x - x[0]) / (x[-1] - x[0]) - 1, self.degree)
        return float(np.ptp(y - terms @ np.linalg.lstsq(terms, y)[0]) / 2)

    def start(self, count: int) -> Floats:
        """The edges of so many ranges."""
        low, high, starts = 1e-6, float(np.ptp(self.y)) + 1, [0]
        while high > 1.02 * low:
            if len(found := self.unjoined(level := math.sqrt(low * high))) <= count:
                high, starts = level, found
            else:
                low = level
        while len(starts) < count:
            sizes = np.diff([*starts, len(self.x)])
            at = int(sizes.argmax())
            starts.insert(at + 1, starts[at] + sizes[at] // 2)
        knots = [(self.x[row - 1] + self.x[row]) / 2 for row in starts[1:]]
        return np.array([self.x[0], *knots, self.x[-1]])

    def joined(self, edges: Floats, jumps: Floats | float = 0.0) -> tuple[float, Floats, Floats]:
        """The least largest error with jumps of at most these, and each knot's jump and bend."""
        from scipy.optimize import linprog

        checkpoint()
        rows = np.append(self.x.searchsorted(edges[:-1]), len(self.x))
        count, powers = len(edges) - 1, np.arange(self.degree + 1)
        if np.diff(rows).min() < self.degree:
            return np.inf, np.zeros(count - 1), np.zeros(count - 1)
        along = np.interp(self.x, edges, np.arange(count + 1)) - np.repeat(
            np.arange(count), np.diff(rows)
        )
        values = chebyshev.chebvander(2 * along - 1, self.degree)
        terms = sparse.block_diag(list(map(sparse.csr_array, np.split(values, rows[1:-1]))))
        after, before = np.eye(count - 1, count, 1), np.eye(count - 1, count)
        jump = np.kron(after, (-1.0) ** powers) - np.kron(before, powers**0)
        ones, slack = np.ones((len(self.x), 1)), np.broadcast_to(jumps, count - 1)
        limits = sparse.block_array([[terms, -ones], [-terms, -ones], [jump, None], [-jump, None]])
        found = linprog(
            np.eye(limits.shape[1])[-1], limits, np.hstack([self.y, -self.y, slack, slack]),
            bounds=(None, None), options={"presolve": False},
        )  # fmt: skip
        if found.status:
            return np.inf, np.zeros(count - 1), np.zeros(count - 1)
        slopes = found.x[:-1].reshape(count, -1) * powers**2 * 2 / np.diff(edges)[:, None]
        bends = -slopes[1:] @ (-1.0) ** powers - slopes[:-1].sum(axis=1)
        return float(found.fun), jump @ found.x[:-1], bends

    def best(self, count: int) -> tuple[float, Floats]:
        """The least largest error that was found for so many ranges, and their edges."""
        progress.listener.stage(f"Trying {counted(count, 'range')}")
        edges, reach = self.start(count), 0.2
        error, _, bends = self.joined(edges)
        for _ in range(_MOVES * (count > 1 and error < np.inf)):
            widths = np.minimum(np.diff(edges)[1:], np.diff(edges)[:-1])
            hoped, jumps, _ = self.joined(edges, reach * widths * np.abs(bends))
            is_hopeless = error - _MOVES * (error - hoped) > 1 and reach < 0.05
            if hoped > error * (1 - 1e-4) or reach < 1e-4 or is_hopeless:
                break
            moved = edges - np.pad(np.divide(jumps, bends, out=0 * jumps, where=bends != 0), 1)
            if (tried := self.joined(moved))[0] < error:
                edges, (error, _, bends), reach = moved, tried, min(1.5 * reach, 0.4)
            else:
                reach /= 3
        return error, edges

    def fewest(self) -> dict[int, tuple[float, Floats]]:
        """What was tried, by the number of ranges. The error falls like its power -(degree + 1)."""
        most = max(min(MOST_RANGES, len(self.x) // (self.degree + 1)), 1)
        tried, fails, meets, count = {}, 0, most + 1, len(self.unjoined(1.0))
        while meets - fails > 1:
            count = min(max(count, fails + 1), meets - 1)
            error, _ = tried[count] = self.best(count)
            fails, meets = (fails, count) if error <= 1 else (count, meets)
            count = math.ceil(count * min(max(error, 0.1), 10) ** (1 / (self.degree + 1)))
        return tried


def with_ranges(data: Dataset, spec: Spec, fit: Callable[[Spec], Trained]) -> Trained:
    """`fit` takes the request with stated knots."""
    assert spec.degrees and spec.tolerance and spec.ranged
    column = data.columns[data.position(spec.ranged, "knots")]
    if len(data.columns) > 1 or not isinstance(column, Number):
        raise RegpolyError(
            "ranges are found for a model of one numeric input. Name it alone in features, or "
            "give the knots."
        )
    if data.reading.weights or not data.target_transform.is_identity:
        raise RegpolyError(
            "finding ranges does not combine with weights or a transform of the target: the "
            "tolerance is the same for every row. Leave them out, or give the knots."
        )
    x, y = curve_of(data)
    kept = np.unique(np.linspace(0, len(x) - 1, _POINTS).round().astype(int))
    curve = _Curve(x[kept], (y[kept] - y.mean()) / spec.tolerance, spec.degrees[0])
    if len(x) < 2 * (curve.degree + 1):
        return fit(replace(spec, knots=None))
    fits = []
    for knots in _proposals(curve, column):
        fits.append(found := fit(replace(spec, knots={column.name: knots})))
        if _holds(found, spec.tolerance):
            break
    else:
        found = min(
            fits, key=lambda found: max(found.model.info.max_error or 0.0, spec.tolerance or 0.0)
        )
    ranges = counted(1 + len(found.model.info.knots.get(column.name, ())), "range")
    text = f"The search for the fewest ranges of {column.name!r} took {ranges}."
    return replace(found, model=with_findings(found.model, [note("ranges", text)]))


def _proposals(curve: _Curve, column: Number) -> Iterator[tuple[float, ...]]:
    """The best knots, then others in reserve: the search sees no constraint, and only some rows."""
    tried = curve.fewest()
    least = min(tried, key=lambda count: (max(tried[count][0], 1), count))
    yield _rounded(curve, column, *tried[least])
    most = min(least + _SPARE_RANGES, len(curve.x) // (curve.degree + 1))
    for count in range(least, most + 1) if tried[least][0] <= 1 else ():
        error, edges = tried.get(count) or curve.best(count)
        if count > least:
            yield _rounded(curve, column, error, edges)
        # The error peaks at a knot, where only a row can hold it down.
        places = np.interp(edges[1:-1], curve.x, np.arange(len(curve.x)))
        nearest = curve.x[(places + 0.6).astype(int)]  # Those halfway all go the same way.
        yield tuple(float(f"{knot:.14g}") for knot in column.transform.inverse(nearest))


def _holds(found: Trained, tolerance: float) -> bool:
    """At the rows, and between them as far as they tell. More ranges cannot make up for rows."""
    inside = between(found.model, found.data)
    doubt = np.where(inside.error < tolerance / 10, inside.error, -inside.doubt)
    return max(found.model.info.max_error or 0.0, (inside.misses + doubt).max()) <= tolerance


def _rounded(curve: _Curve, column: Number, error: float, edges: Floats) -> tuple[float, ...]:
    """The knots in the input's own units, with as few digits as cost next to nothing."""
    knots, settings = column.transform.inverse(edges[1:-1]), column.transform.inverse(edges)
    widths = np.abs(np.diff(settings))
    places = -np.floor(np.log10(np.minimum(widths[1:], widths[:-1]))).astype(int)
    allowed = min(1.01 * error + 0.01, (1 + error) / 2) if error <= 1 else 1.01 * error
    for digits in range(1, 7):
        short = np.array(list(map(round, knots.tolist(), (places + digits).tolist())))
        moved = np.hstack([edges[0], column.transform.forward(short), edges[-1]])
        if curve.joined(moved)[0] <= allowed:
            return tuple(short.tolist())
    return tuple(knots.tolist())
