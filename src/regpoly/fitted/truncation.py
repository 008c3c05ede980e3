"""What a fit cannot know between the few values that an input has taken, or beyond them."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.polynomial.polynomial import polyder, polyroots, polyval, polyvalfromroots

from regpoly.axes import Column, variables_of
from regpoly.fitted.bridges import inner_sags, sag
from regpoly.polynomial import Polynomial
from regpoly.support.compiled import Floats

# As with any series cut short, the last term bounds the next. One that has needed so many powers
# falls no faster than they do, and a shorter one in proportion.
_SLOWEST = 5


class Truncation(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The first power of a variable that the fit lacks, or that lower ones match on the rows."""

    variable: int
    centre: float
    half_range: float
    unseen: tuple[float, ...]
    """That power less its match on the rows: by rising powers of (x − centre) / half_range."""
    precision: float = 0.0
    """With which the rows put its coefficient at zero. If they do, it counts only beyond them."""

    def __post_init__(self) -> None:
        is_placed = min(self.variable, self.precision) >= 0 and self.half_range > 0
        if not (is_placed and 2 < len(self.unseen) < 100 and self.unseen[-1] == 1):
            raise ValueError("a truncation is wrong")

    def variance(self, columns: Sequence[Column], polynomial: Polynomial, x: Floats) -> Floats:
        """What the fit has beyond the curve of least degree through the input's values is a guess,
        and so is the next power."""
        u = np.clip((x[:, self.variable] - self.centre) / self.half_range, -1e8, 1e8)
        rows = np.flatnonzero(np.abs(u) > 1) if self.precision else np.arange(len(u))
        variance, u = np.zeros(len(x)), u[rows]
        if not len(rows):
            return variance
        nodes = np.unique(polyroots(self.unseen).real)
        fitted = self._at(nodes, columns, polynomial, x[rows])
        # Lagrange's form of that curve. The weights add up to its last coefficient.
        weights = fitted / polyval(nodes, polyder(self.unseen))[:, None]
        others = (np.delete(nodes, at) for at in range(len(nodes)))
        least = sum(w * polyvalfromroots(u, each) for w, each in zip(weights, others, strict=True))
        prior = np.square(min((len(nodes) - 1) / _SLOWEST, 1.0) * weights.sum(axis=0))
        power = polyval(u, self.unseen) - bool(self.precision) * polyval(np.sign(u), self.unseen)
        variance[rows] = np.square(power) * prior / (1 + self.precision * prior)
        if self.precision:
            return variance
        own = polynomial(x)
        most = np.where(np.abs(u) > 1, np.inf, _from_walk(nodes, fitted, u, own))
        return np.fmin(variance + np.square(own - least), most)

    def _at(
        self, nodes: Floats, columns: Sequence[Column], polynomial: Polynomial, x: Floats
    ) -> Floats:
        """Nodes × rows: the fit with all the input's variables moved there. `x` is written to."""
        variables, fitted = variables_of(columns), []
        own = variables[self.variable]
        moved = [
            v
            for v, variable in enumerate(variables)
            if variable.position == own.position and variable.highest_power > 1
        ]
        values = own.transform.inverse(self.centre + self.half_range * nodes)
        for at_node in np.column_stack([variables[v].of(values) for v in moved]):
            x[:, moved] = at_node
            fitted.append(polynomial(x))
        return np.array(fitted)


def _from_walk(nodes: Floats, fitted: Floats, u: Floats, own: Floats) -> Floats:
    """The squared error of the fit, were the truth as rough as a random walk through the nodes.
    Over many nodes the curve of least degree swings far more than any truth does."""
    if len(nodes) < 3:
        return np.full(len(u), np.inf)
    slopes, row = np.diff(fitted, axis=0) / np.diff(nodes)[:, None], np.arange(len(u))
    rate = inner_sags(nodes) @ np.square(np.diff(slopes, axis=0)) / (len(nodes) - 2)
    at = nodes[1:-1].searchsorted(u)
    line = fitted[at, row] + slopes[at, row] * (u - nodes[at])
    return np.square(own - line) + rate * np.abs(sag(u, nodes[at], nodes[at + 1]))
