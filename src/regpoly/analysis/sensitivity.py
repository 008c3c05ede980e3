"""Which inputs matter: Sobol's indices, exactly, from the coefficients.

A term is a product of *parts*, one for each of its inputs. Written in products of each input's
orthonormal functions, the polynomial's variance is the sum of its squared coefficients, and each
square belongs to the inputs that its term holds.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from regpoly.analysis.refusals import refuse_overflow
from regpoly.axes import Factor, Variable, spans_of, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.footprint import Footprint
from regpoly.fitted.marginals import gauss_rule
from regpoly.polynomial import Basis
from regpoly.predict.distance import footprint_of
from regpoly.predict.points import Points
from regpoly.predict.ranges import levels_of, named_bounds, range_of
from regpoly.predict.sections import resolved
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError, listed, warn
from regpoly.support.records import Records

_PANELS, _MOST_PANELS = 48, 5_000
_NOTABLE_CORRELATION = 0.5
# The textbook's bar for collinearity, and the error beyond which a share says little.
_COLLINEAR, _STEADY_SHARE = 10, 0.05


class Effect(NamedTuple):
    input: str
    first: float
    """The share of the model's variance that the input causes alone."""
    total: float
    """The share in which it has any part, interactions included."""


class Effects(Records[Effect]):
    def cells(self, row: Effect) -> list[str]:
        return [row.input, f"{row.first:.4f}", f"{row.total:.4f}"]


def sensitivity(model: Fitted, bounds: Mapping[str, Any] | None) -> Effects:
    if model.info.mixture:
        raise RegpolyError(
            f"sensitivity needs inputs that can vary on their own, and {listed(model.info.mixture)}"
            " are shares of a whole. Compare blends with predict or optimize."
        )
    bounds = named_bounds(bounds, model.features)
    monomials, coef = model.polynomial.nonzero()
    inputs = np.array([*(variable.position for variable in variables_of(model.columns)), -1])
    parts, terms = _parts(monomials, inputs)
    powers = (parts[:, :, None] == parts[:, None, :]).sum(axis=2) * (parts >= 0)
    footprint = footprint_of(model)
    if footprint and (powers > np.array(footprint.degrees)[parts]).any():
        footprint = None
    starts = inputs[parts[:, 0]].searchsorted(np.arange(len(model.columns) + 1))
    with np.errstate(over="ignore", invalid="ignore"):
        rules = _rules(model, footprint, bounds, parts.shape[1])
        blocks = [
            _expansion(model.polynomial.basis, parts[start:stop], *rule)
            for (start, stop), rule in zip(pairwise(starts), rules, strict=True)
        ]
        # Each input's trend is one more part of it, which stands alone in a term.
        terms += (terms > 0) * np.append(0, inputs[parts[:, 0]])[terms]
        trends = np.zeros((len(blocks), terms.shape[1]), dtype=np.int64)
        trends[:, 0] = starts[1:] + np.arange(1, len(blocks) + 1)
        terms, coef = np.vstack([terms, trends]), np.append(coef, np.ones(len(blocks)))
        change, owner = _joined(blocks)
        first, total = _indices(*_changed(terms, coef, change), owner, len(model.columns))
    refuse_overflow(total)
    rows = map(Effect, model.features, first.tolist(), total.tolist())
    kept = (row for row in rows if row.input not in model.info.blocks)
    return Effects(kept, _notes(model, bounds, footprint is not None, total))


def warn_if_unsteady(model: Fitted) -> None:
    """A standardised coefficient has the variance (1 − R²)/n, times its inflation factor."""
    info = model.info
    inflation = info.footprint.inflation if info.footprint else 1.0
    variance = inflation * max(1 - info.r_squared, 1e-9) / info.rows
    if inflation > _COLLINEAR and variance > _STEADY_SHARE**2:
        warn(
            f"some inputs move together (variance inflation {inflation:.3g}), and the rows cannot "
            "tell their effects apart: another sample would divide the shares differently. Read "
            "those inputs as one, leave one of them out, or measure where they differ."
        )


def _parts(monomials: Ints, inputs: Ints) -> tuple[Ints, Ints]:
    """The distinct parts, as monomials in order; and each term's, numbered from 1 and padded."""
    width = max(monomials.shape[1], 1)
    padded = np.pad(monomials, ((0, 0), (0, 2 * width - monomials.shape[1])), constant_values=-1)
    is_first = (np.diff(inputs[padded], prepend=-1) != 0) & (padded >= 0)
    term, place = np.nonzero(is_first)
    onward = padded[term[:, None], place[:, None] + np.arange(width)]
    onward[inputs[onward] != inputs[onward[:, :1]]] = -1
    parts, numbers = np.unique(onward, axis=0, return_inverse=True)
    terms = np.zeros((len(monomials), is_first.sum(axis=1).max(initial=1)), dtype=np.int64)
    terms[term, is_first.cumsum(axis=1)[term, place] - 1] = 1 + numbers
    return parts, terms


def _rules(
    model: Fitted, footprint: Footprint | None, bounds: Mapping[str, Any], degree: int
) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
    """For each input: its variables, points of them, its trend there and the weights' roots."""
    known, samples = (footprint.recurrences(), footprint.samples()) if footprint else ([], {})
    spans = spans_of(model.columns)
    for position, (column, span) in enumerate(zip(model.columns, spans, strict=True)):
        given, width = bounds.get(column.name), span.stop - span.start
        is_trained = footprint is not None and given is None
        if isinstance(column, Factor):
            wanted = levels_of(column, given)
            shares = np.isin(column.indicated, wanted) / len(wanted)
            shares = np.array([first[0, 0] for first in known[span]]) if is_trained else shares
            shares = np.clip(shares, 0, 1) * (column.name not in model.info.blocks)
            shares = np.append(shares, max(1 - shares.sum(), 0.0))
            yield span, np.eye(width + 1, width), np.zeros(width + 1), np.sqrt(shares)
        elif is_trained and position not in samples:
            nodes, roots = gauss_rule(known[span.start])
            yield span, np.outer(nodes, np.eye(1, width)), 0 * nodes, roots
        else:
            values, shares = (
                samples[position] if is_trained else _uniform(model, position, given, degree)
            )
            points = Points.at([column], values[:, None])
            trends = [t(points.encoded[:, 0]) for t in model.trends if t.position == position]
            yield span, points.x, sum(trends, np.zeros(len(values))), np.sqrt(shares)


def _expansion(
    basis: Basis, parts: Ints, span: slice, x: Floats, trend: Floats, roots: Floats
) -> Floats:
    """For each of an input's parts, and its trend: the mean, then the orthonormal coordinates."""
    scaled = np.column_stack([(x - basis.centre[span]) / basis.scale[span], np.ones(len(x))])
    values = np.ones((len(x), len(parts)))
    for variables in np.where(parts < 0, -1, parts - span.start).T:
        values *= scaled[:, variables]
    values = np.column_stack([values, trend])
    # Differences from one point leave an input that is held with no variance at all.
    offsets = values - values[np.abs(roots).argmax()]
    centred = (offsets - roots**2 @ offsets) * roots[:, None]
    return np.column_stack([roots**2 @ values, np.asarray(np.linalg.qr(centred, "r")).T])


def _uniform(model: Fitted, position: int, bounds: Any, degree: int) -> tuple[Floats, Floats]:
    """Gauss's rule for an input that is uniform in its own units: its values and their weights."""
    variable = Variable(position, model.columns[position])
    ends, transform = range_of(variable, bounds, variable.scale.ends), variable.transform
    low, high = np.sort(transform.inverse(np.array(ends)))
    if low == high:
        return np.array([low]), np.ones(1)
    edges = np.linspace(low, high, _PANELS if model.trends else 2)
    if transform.power != 1:
        # A transform bends most near the end of its domain.
        near, far = low + transform.shift, high + transform.shift
        edges = np.append(edges, np.geomspace(near or 1e-12 * far, far, _PANELS) - transform.shift)
    cuts = resolved(model, position, np.clip(edges, low, high), _MOST_PANELS)
    nodes, weights = np.polynomial.legendre.leggauss(degree + 4)
    widths = np.diff(cuts)[:, None]
    values = cuts[:-1, None] + widths * (nodes + 1) / 2
    return values.ravel(), (widths * weights).ravel() / (2 * (high - low))


def _joined(blocks: list[Floats]) -> tuple[sparse.csr_array, Ints]:
    """From numbered parts to numbered functions, where 0 is the constant; and each one's input."""
    means = np.concatenate([[1.0], *(block[:, 0] for block in blocks)])
    rest = sparse.block_diag([sparse.coo_array((1, 0)), *(block[:, 1:] for block in blocks)])
    change = sparse.csr_array(sparse.hstack([means[:, None], rest]))
    change.eliminate_zeros()
    widths = [1, *(block.shape[1] - 1 for block in blocks)]
    return change, np.repeat(np.arange(-1, len(blocks)), widths)


def _changed(terms: Ints, coef: Floats, change: sparse.csr_array) -> tuple[Ints, Floats]:
    """Expand the first place of every term, gather like terms, and go on to the next place."""
    for place in range(terms.shape[1]):
        parts = change[terms[:, place]].tocoo()
        terms, coef = terms[parts.row], coef[parts.row] * parts.data
        terms[:, place] = parts.col
        terms[:, : place + 1].sort()
        order = np.lexsort(terms.T)
        terms, is_new = terms[order], np.ones(len(order), dtype=bool)
        is_new[1:] = (terms[1:] != terms[:-1]).any(axis=1)
        sums = np.bincount(is_new.cumsum() - 1, coef[order])
        terms, coef = terms[is_new], np.asarray(sums, np.float64)
    return terms, coef


def _indices(terms: Ints, coef: Floats, owner: Ints, inputs: int) -> tuple[Floats, Floats]:
    joined = (terms > 0).sum(axis=1)
    varying = np.abs(coef) * (joined > 0)
    # What rounding leaves of a model that is constant within the bounds is no effect.
    if varying.max(initial=0) <= 1e-15 * np.abs(coef).max(initial=0) < np.inf:
        return np.zeros(inputs), np.zeros(inputs)
    squares = np.square(varying / varying.max())
    squares /= squares.sum()
    term, place = np.nonzero(terms)
    of = owner[terms[term, place]]
    first = np.bincount(of, (squares * (joined == 1))[term], inputs)
    return np.minimum(first, 1), np.minimum(np.bincount(of, squares[term], inputs), 1)


def _notes(model: Fitted, bounds: Mapping[str, Any], is_known: bool, total: Floats) -> list[str]:
    if not total.any():
        return ["The model is constant here, so no input has an effect."]
    info, footprint = model.info, model.info.footprint
    of = model.scale.written(model.target)
    notes = [f"Shares of the variance of {of} as modelled: alone (first), and in all (total)."]
    if of != model.target:
        notes.append(f"They are of the transformed target, not of {model.target} itself.")
    if len(model.columns) == 1:
        return notes
    how = "as in the training rows" if is_known else "uniformly over their training ranges"
    if footprint and is_known and footprint.rows < info.rows:
        how = f"as in a sample of {footprint.rows:,} training rows"
    if len(bounds) == len(model.columns):
        how = "uniformly within their bounds"
    elif bounds:
        how = f"uniformly within their bounds, or else {how}"
    notes.append(f"Inputs vary independently, {how}.")
    if footprint and footprint.outline and footprint.outline.correlation > _NOTABLE_CORRELATION:
        notes.append(
            f"In the data they do not (correlation up to {footprint.outline.correlation:.2f}), "
            "so the shares count combinations that no row has."
        )
    return notes + ["Blocks are left out: they only shift the target."] * bool(info.blocks)
