"""Which inputs matter: Sobol's indices, exactly, from the coefficients.

Written in products of each input's orthonormal functions, the polynomial's variance is the sum of
its squared coefficients, and each square belongs to the inputs that its term holds.
"""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from regpoly.axes import Factor, Variable, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.marginals import powers_in_orthonormal, recurrences
from regpoly.predict.distance import footprint_of
from regpoly.predict.ranges import levels_of, named_bounds, range_of
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.records import Records

_PANELS = 48
_NOTABLE_CORRELATION = 0.5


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
    powers, degrees = _numbered_powers(monomials, model.polynomial.terms.variables)
    blocks, is_known = _expansions(model, degrees, bounds)
    change, owner = _joined(blocks)
    with np.errstate(over="ignore", invalid="ignore"):
        first, total = _indices(*_changed(powers, coef, change), owner, len(model.columns))
    if not np.isfinite(total).all():
        raise RegpolyError("the model overflows within these bounds. Narrow them.")
    rows = map(Effect, model.features, first.tolist(), total.tolist())
    kept = (row for row in rows if row.input not in model.info.blocks)
    return Effects(kept, _notes(model, bounds, is_known, total))


def _numbered_powers(monomials: Ints, variables: int) -> tuple[Ints, Ints]:
    """Each term as its variables' powers, and each variable's highest.

    Powers are numbered from 1, variable by variable and then upward. 0 pads a term.
    """
    power = (monomials >= 0).astype(np.int64)
    for place in range(1, monomials.shape[1]):
        repeats = (monomials[:, place] == monomials[:, place - 1]) & (monomials[:, place] >= 0)
        power[repeats, place] += power[repeats, place - 1]
        power[repeats, place - 1] = 0
    degrees = np.ones(variables, dtype=np.int64)
    np.maximum.at(degrees, monomials, power)
    numbers = np.where(power > 0, (degrees.cumsum() - degrees)[monomials] + power, 0)
    return -np.sort(-numbers)[:, : (power > 0).sum(axis=1).max(initial=0)], degrees


def _expansions(
    model: Fitted, degrees: Ints, bounds: Mapping[str, Any]
) -> tuple[list[Floats], bool]:
    """For each input, a row for each of its powers: the mean, then the orthonormal coordinates.

    With them comes whether the training rows' distribution is known.
    """
    footprint, basis = footprint_of(model), model.polynomial.basis
    is_known = footprint is not None and bool((degrees <= footprint.degrees).all())
    known = footprint.recurrences() if footprint and is_known else None
    blocks = []
    for column, members in groupby(enumerate(variables_of(model.columns)), lambda m: m[1].column):
        own, variables = map(list, zip(*members, strict=True))
        trained = None if known is None or bounds.get(column.name) is not None else known
        if isinstance(column, Factor):
            wanted = levels_of(column, bounds.get(column.name))
            shares = np.isin(column.indicated, wanted) / len(wanted)
            if trained is not None:
                shares = np.array([trained[v][0, 0] for v in own])
            if column.name in model.info.blocks:
                shares = np.zeros(len(own))
            rows = _indicators(np.clip(shares, 0, 1), basis.centre[own]) / basis.scale[own, None]
            blocks.append(np.repeat(rows, degrees[own], axis=0))
            continue
        v = own[0]
        if trained is None:
            points, shares = _uniform(variables[0], bounds.get(column.name), int(degrees[v]))
            recurrence = recurrences(points[:, None], shares, degrees[own])
        else:
            recurrence = trained[v][: degrees[v]]
        blocks.append(powers_in_orthonormal(recurrence, basis.centre[v], basis.scale[v])[1:])
    return blocks, is_known


def _indicators(shares: Floats, centre: Floats) -> Floats:
    """The coordinates of a centred function of a factor are √share times its value at a level."""
    root = np.sqrt(np.append(shares, max(1 - shares.sum(), 0.0)))
    centred = np.eye(len(shares), len(root)) - shares[:, None]
    return np.column_stack([shares - centre, centred * root])


def _uniform(variable: Variable, bounds: Any, degree: int) -> tuple[Floats, Floats]:
    """Gauss's rule for an input that is uniform in its own units: the variable, and its weights."""
    column, transform = variable.column, variable.transform
    assert not isinstance(column, Factor)
    ends = range_of(variable, bounds, (column.low, column.high))
    low, high = np.sort(transform.inverse(np.array(ends)))
    if low == high:
        return variable.of(np.array([low])), np.ones(1)
    edges = [low, high, *(variable.held or ())]
    if transform.power != 1:
        # A transform bends most near the end of its domain.
        near, far = low + transform.shift, high + transform.shift
        edges += (np.geomspace(near or 1e-12 * far, far, _PANELS) - transform.shift).tolist()
    cuts = np.unique(np.clip(edges, low, high))
    nodes, weights = np.polynomial.legendre.leggauss(degree + 4)
    widths = np.diff(cuts)[:, None]
    values = cuts[:-1, None] + widths * (nodes + 1) / 2
    return variable.of(values.ravel()), (widths * weights).ravel() / (2 * (high - low))


def _joined(blocks: list[Floats]) -> tuple[sparse.csr_array, Ints]:
    """From numbered powers to numbered functions, where 0 is the constant; and each one's input."""
    means = np.concatenate([[1.0], *(block[:, 0] for block in blocks)])
    rest = sparse.block_diag([np.zeros((1, 0)), *(block[:, 1:] for block in blocks)])
    change = sparse.csr_array(sparse.hstack([sparse.coo_array(means[:, None]), rest]))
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
    of = model.target_transform.written(model.target)
    notes = [f"Shares of the variance of {of} as modelled: alone (first), and in all (total)."]
    if not model.target_transform.is_identity:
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
