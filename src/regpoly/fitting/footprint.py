"""Where a fit's training rows lie."""

import numpy as np

from regpoly.axes import Factor, spans_of
from regpoly.axes.coding import recoded
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.footprint import Footprint
from regpoly.fitted.marginals import recurrences
from regpoly.fitted.outline import MOST_WATCHED, outline_of, spread_over
from regpoly.predict.sections import GOLDEN
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import Floats, Ints
from regpoly.support.packed import pack

# Every fit pays for the footprint, so each part looks at a bounded number of rows.
_MOST_ROWS, _MOST_VALUES = 10_000, 1_000_000
_OUTLINED_ROWS = 2_000
_MOST_OUTLYING, _QUANTILES = 32, 256


def footprint_of(model: Fitted, data: Dataset) -> Footprint | None:
    """`data` are its training rows, in its own variables and with its target's transform.

    One input needs none: it accounts for all the variance, and its range is its outline.
    """
    if len(model.columns) == 1:
        return None
    x = data.rows.sample(min(_MOST_ROWS, max(500, _MOST_VALUES // len(data.variables)))).x
    degrees, sizes = _degrees_and_sizes(model)
    marginals = recurrences(x, np.full(len(x), 1 / len(x)), degrees)
    few = x[spread_over(len(x), _OUTLINED_ROWS)]
    watched, inputs = _watched(model, data, sizes)
    outline, distances = outline_of(few, watched, inputs)
    return Footprint(
        len(x), tuple(degrees.tolist()), pack(marginals), outline,
        _largest_leverage(model, few, distances), _total(model, data, few),
        _quantiles(model, data, len(x)), _inflation(few[:, watched[data.centred[watched] > 0]]),
    )  # fmt: skip


def _inflation(x: Floats) -> float:
    x = x[:, np.ptp(x, axis=0) > 0]
    z = (x - x.mean(axis=0)) / np.ptp(x, axis=0)
    z /= np.linalg.norm(z, axis=0)
    values, vectors = np.linalg.eigh(z.T @ z)
    # Rounded, so that a model file does not depend on the machine's last digits.
    return float(f"{(vectors**2 @ (1 / np.maximum(values, 1e-12))).max(initial=1.0):.3g}")


def _quantiles(model: Fitted, data: Dataset, count: int) -> dict[int, bytes]:
    """Of each input of which the polynomial uses more than its own variable. NaN is a gap."""
    used, variables = set(model.polynomial.terms.variable[1:].tolist()), data.variables
    positions = {variables[v].position for v in used if not variables[v].is_own}
    positions -= {at for at, column in enumerate(model.columns) if isinstance(column, Factor)}
    if not positions:
        return {}
    rows = recoded(data.plain.columns, model.columns, data.plain.rows.sample(count).x)
    spans, found = spans_of(model.columns), {}
    for position in sorted(positions):
        gaps = [
            v
            for v, variable in enumerate(variables)
            if variable.position == position and variable.is_indicator
        ]
        values = np.where(rows[:, gaps].any(axis=1), np.nan, rows[:, spans[position].start])
        found[position] = pack(_thinned(np.sort(values)))
    return found


def _thinned(values: Floats) -> Floats:
    """Sorted values as a few, with their shares. The strata narrow toward the tails."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) > _QUANTILES:
        edges = np.unique(
            np.round(len(values) * np.sin(np.linspace(0, np.pi / 2, _QUANTILES)) ** 2)
        )
        counts = np.diff(edges)
        # The same place in every stratum could fall in with a season.
        distinct = values[(edges[:-1] + counts * (GOLDEN * np.arange(len(counts)) % 1)).astype(int)]
    return np.array([distinct, counts / len(values)])


def _total(model: Fitted, data: Dataset, x: Floats) -> float | None:
    """The median, because shares such as a third are rounded in a table."""
    if not model.info.mixture:
        return None
    shares = [
        variable.transform.inverse(x[:, v])
        for v, variable in enumerate(data.variables)
        if variable.column.name in model.info.mixture
    ]
    return float(np.median(np.sum(shares, axis=0)))


def _degrees_and_sizes(model: Fitted) -> tuple[Ints, Floats]:
    """For each variable its highest power, at least 1, and a rough measure of its effect."""
    terms = model.polynomial.terms
    power = np.zeros(len(terms), dtype=np.int64)
    for level in terms.levels():
        parent = terms.parent[level]
        power[level] = 1 + power[parent] * (terms.variable[parent] == terms.variable[level])
    degrees = np.ones(terms.variables, dtype=np.int64)
    np.maximum.at(degrees, terms.variable[1:], power[1:])
    sizes = np.bincount(terms.variable[1:], np.abs(model.polynomial.coef[1:]), terms.variables)
    return degrees, np.asarray(sizes, np.float64)


def _watched(model: Fitted, data: Dataset, sizes: Floats) -> tuple[Ints, Ints]:
    """Variables and their inputs: numbers before levels, and then those of most effect first.

    A block only shifts the target, so no combination with it is new.
    """
    variables, blocks = data.variables, model.info.blocks
    ranked = np.lexsort((-sizes, -data.centred)).tolist()
    watched = [v for v in ranked if variables[v].column.name not in blocks]
    watched = [v for v in watched if variables[v].is_own or variables[v].level is not None][
        :MOST_WATCHED
    ]
    inputs = [variables[v].position for v in watched]
    return np.array(watched, dtype=np.int64), np.array(inputs, dtype=np.int64)


def _largest_leverage(model: Fitted, x: Floats, distances: Floats) -> float:
    """Leverage costs terms² a row, so it is found only for the rows furthest from the middle."""
    spread = model.uncertainty.spread
    if spread is None:
        return 0.0
    if len(x) > _MOST_OUTLYING:
        x = x[np.argpartition(distances, -_MOST_OUTLYING)[-_MOST_OUTLYING:]]
    return float(np.fmin(spread.leverage(x).max(), 1e300)) / (len(spread.mean) + 1)
