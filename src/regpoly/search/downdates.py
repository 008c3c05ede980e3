"""Held-out errors from one fit of all the rows, where the folds are many and small.

With H the hat matrix and r the residuals, the rows F have the errors (I − H_FF)⁻¹ r_F when they are
left out. That is exact for least squares and for a prior. Ridge keeps the standardising of all the
rows, and so the penalty that its final fit has.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.search.folds import Folds
from regpoly.solvers.columns import predictions
from regpoly.solvers.problem import Scaling
from regpoly.solvers.subsets import fits_without
from regpoly.summary.parts import AllBut
from regpoly.summary.precision import RANK_CUT
from regpoly.support import lapack
from regpoly.support.compiled import Floats, Ints

_FEWEST_FOLDS, _LARGEST_FOLD, _MOST_VALUES = 8, 32, 4_000_000
# A subtraction from 1 that leaves less than this has lost too many digits.
_LEAST = 1e-7

Total = Callable[[Any, Any], Any]
"""From the weight of a fold and the number of its rows, to what divides its weighted squares."""


def suits(data: Dataset, folds: Folds) -> bool:
    count = len(folds.splits)
    if count < _FEWEST_FOLDS or data.subject_variance:
        return False
    return isinstance(folds.splits[0][0], AllBut) and data.rows.count <= _LARGEST_FOLD * count


class Downdates(NamedTuple):
    data: Dataset
    batch: Batch
    rows: Ints
    """Folds × their rows. Short folds are filled with one past the last."""
    misses: Floats
    """Alphas × folds × their rows; NaN where they cannot be had so."""

    def errors(self, total: Total) -> Floats:
        """Folds × alphas: the weighted mean squared errors."""
        batch, rows, misses = self.batch, self.rows, self.misses
        weights = np.append(batch.weights_or_ones(), 0.0)[rows]
        with np.errstate(all="ignore"):
            if not (transform := self.data.target_transform).is_identity:
                targets = np.append(batch.y, batch.y[0])[rows]
                misses = transform.inverse(targets) - transform.inverse(targets - misses)
            totals = total(weights.sum(axis=1), (rows < len(batch)).sum(axis=1))
            return ((weights * misses**2).sum(axis=2) / totals).T

    def predictions(self) -> tuple[Batch, Floats]:
        """The held-out rows, and the fits there at the first alpha."""
        is_row = self.rows < len(self.batch)
        held_out = self.batch.take(self.rows[is_row])
        return held_out, held_out.y - self.misses[0][is_row]


def of(data: Dataset, folds: Folds, scaling: Scaling, alphas: Floats) -> Downdates | None:
    """`alphas` are per unit of all the rows' weight. None if the folds must be fitted."""
    if (found := _unsolved(data, folds, scaling, len(alphas))) is None:
        return None
    batch, rows, size = found.batch, found.rows, found.rows.shape[1]
    factors = scaling.factors if alphas.any() else np.ones(len(scaling.ids))
    columns = predictions(replace(scaling, y_mean=0.0), np.diag(1 / factors), batch.x)
    root = np.sqrt(batch.weights_or_ones() / batch.weights_or_ones().sum())
    y = batch.y - scaling.y_mean
    u, s, _ = lapack.svd((columns * root).T)
    squares = np.maximum(s * s, 1e-300)
    kept = squares / (squares + alphas[:, None])
    kept *= s > RANK_CUT * s[0]  # A direction of mere rounding may lie along the constant.
    if scaling.intercept:
        u, kept = np.column_stack([u, root]), np.column_stack([kept, np.ones(len(alphas))])
    residuals = y * root - (kept * (u.T @ (y * root))) @ u.T
    blocks = np.vstack([u, np.zeros(u.shape[1])])[rows]
    hats = (blocks * kept[:, None, None]) @ blocks.transpose(0, 2, 1)
    sides = np.empty((*hats.shape[:3], 2))
    # The second side lies in no special direction, so it shows how large the inverse is.
    sides[..., 0] = np.column_stack([residuals, np.zeros(len(alphas))])[:, rows]
    sides[..., 1] = np.cos(range(size))
    # A trace is added, so that a row which only it can fit leaves no singular matrix.
    left = (1 + _LEAST**2 * 10) * np.eye(size) - hats
    try:
        solved = sides / left if size == 1 and left.all() else np.linalg.solve(left, sides)
    except np.linalg.LinAlgError:
        return None
    is_sound = np.abs(solved[..., 1]).max(axis=(1, 2)) * _LEAST < 1
    is_sound &= (s[-1] > _LEAST * s[0]) | (alphas > _LEAST**2 * squares[0])
    misses = solved[..., 0] / np.append(root, 1.0)[rows]
    misses[~is_sound] = np.nan
    return found._replace(misses=misses)


def of_subsets(data: Dataset, folds: Folds, scaling: Scaling, most: int) -> Downdates | None:
    """With sizes for alphas. Each fold chooses its own, among the terms of all the rows."""
    if (found := _unsolved(data, folds, scaling, most)) is None:
        return None
    batch, count = found.batch, len(scaling.ids)
    columns = predictions(replace(scaling, y_mean=0.0), np.eye(count), batch.x)
    values = np.vstack(
        [np.full(len(batch), scaling.intercept), columns, batch.y - scaling.y_mean]
    ).T
    weighted = values * np.sqrt(batch.weights_or_ones() / batch.weights_or_ones().sum())[:, None]
    gram = weighted[:, 1:].T @ weighted[:, 1:]
    for at, padded in enumerate(found.rows):
        rows = padded[padded < len(batch)]
        fits = fits_without(gram, weighted[rows], values[rows, 1:], most)
        found.misses[:, at, : len(rows)] = values[rows, -1] - fits
    return found


def _unsolved(data: Dataset, folds: Folds, scaling: Scaling, fits: int) -> Downdates | None:
    if not 0 < data.rows.count * len(scaling.ids) <= _MOST_VALUES:
        return None
    batch = data.rows.sample(data.rows.count)
    parts = folds.members(batch)[: len(folds.splits)]
    if (size := max(map(len, parts))) > 2 * _LARGEST_FOLD:
        return None
    rows = np.full((len(parts), size), len(batch))
    for padded, part in zip(rows, parts, strict=True):
        padded[: len(part)] = part
    return Downdates(data, batch, rows, np.zeros((fits, *rows.shape)))
