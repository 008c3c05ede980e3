"""Held-out errors of ridge and least squares from one fit, where the folds are many and small.

With H the hat matrix and r the residuals, the rows F have the errors (I − H_FF)⁻¹ r_F when they are
left out. That is exact for least squares. Ridge keeps the standardising of all the rows.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from regpoly.rows.dataset import Dataset
from regpoly.search.folds import Folds
from regpoly.solvers.columns import predictions
from regpoly.solvers.problem import Scaling
from regpoly.summary.parts import AllBut
from regpoly.summary.precision import RANK_CUT
from regpoly.support import lapack
from regpoly.support.compiled import Floats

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


def held_out(data: Dataset, folds: Folds, scaling: Scaling, alphas: Floats, total: Total) -> Floats:
    """Folds × alphas: the weighted mean squared errors, or NaN where they cannot be had so."""
    errors = np.full((len(folds.splits), len(alphas)), np.nan)
    if not 0 < data.rows.count * len(scaling.ids) <= _MOST_VALUES:
        return errors
    batch = data.rows.sample(data.rows.count)
    parts = folds.members(batch)[: len(errors)]
    if (size := max(map(len, parts))) > 2 * _LARGEST_FOLD:
        return errors
    shares = batch.weights_or_ones() / batch.weights_or_ones().sum()
    columns = predictions(replace(scaling, y_mean=0.0), np.eye(len(scaling.ids)), batch.x)
    root, y = np.sqrt(shares), batch.y - scaling.y_mean
    u, s, _ = lapack.svd((columns * root).T)
    is_clear = s[-1] > _LEAST * s[0]
    squares = np.maximum(s * s, 1e-300)
    kept = squares / (squares + alphas[:, None] * (1 - 1 / len(errors)))
    kept *= s > RANK_CUT * s[0]  # A direction of mere rounding may lie along the constant.
    if scaling.intercept:
        u, kept = np.column_stack([u, root]), np.column_stack([kept, np.ones(len(alphas))])
    residuals = y * root - (kept * (u.T @ (y * root))) @ u.T
    # Short folds are filled with a row of no weight.
    rows = np.full((len(parts), size), len(y))
    for padded, part in zip(rows, parts, strict=True):
        padded[: len(part)] = part
    blocks, weights = np.pad(u, ((0, 1), (0, 0)))[rows], np.append(shares, 0.0)[rows]
    hats = (blocks * kept[:, None, None]) @ blocks.transpose(0, 2, 1)
    sides = np.empty((*hats.shape[:3], 2))
    # The second side lies in no special direction, so it shows how large the inverse is.
    sides[..., 0], sides[..., 1] = np.pad(residuals, ((0, 0), (0, 1)))[:, rows], np.cos(range(size))
    # A trace is added, so that a row which only it can fit leaves no singular matrix.
    try:
        solved = np.linalg.solve((1 + _LEAST**2 * 10) * np.eye(size) - hats, sides)
    except np.linalg.LinAlgError:
        return errors
    misses, is_sound = solved[..., 0], np.abs(solved[..., 1]).max(axis=(1, 2)) * _LEAST < 1
    misses /= np.append(root, 1.0)[rows]
    with np.errstate(all="ignore"):
        if not (transform := data.target_transform).is_identity:
            targets = np.append(batch.y, batch.y[0])[rows]
            misses = transform.inverse(targets) - transform.inverse(targets - misses)
        weights *= data.extent.weight
        totals = total(weights.sum(axis=1), (rows < len(y)).sum(axis=1))
        errors = ((weights * misses**2).sum(axis=2) / totals).T
    is_sound &= is_clear | (alphas > _LEAST**2 * squares[0])
    return np.where(is_sound, errors, np.nan)
