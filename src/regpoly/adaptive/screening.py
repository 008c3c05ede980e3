"""What the residuals point to that the prior has no reason to try.

Among many inputs only some can be in play, and a pair may matter though neither does alone.
"""

import numpy as np
from scipy.special import ndtri

from regpoly.adaptive.prior import Limits
from regpoly.adaptive.products import Functions, Products
from regpoly.rows.batches import Batch
from regpoly.support.compiled import Floats, Ints

_FIRST_INPUTS, _MORE_INPUTS, _MORE_PAIRS = 64, 60, 30
_DEGREES = 3
_FALSE_ALARM = 0.05
# All pairs cost rows × functions², so they are looked at once, and only up to this many functions.
_PAIRED_FUNCTIONS = 1500


class Screen:
    def __init__(self, functions: Functions, sample: Batch, limits: Limits) -> None:
        self._functions, self._sample = functions, sample
        self._low = np.flatnonzero(functions.degree <= _DEGREES)
        self._owner = functions.input[self._low]
        self._blocks = np.intersect1d(self._owner, limits.alone).astype(np.int64)
        self._joins = (functions.degree[self._low] == 1) & ~np.isin(self._owner, self._blocks)
        self._joins &= limits.interaction > 1
        self._may_pair_all = self._joins.sum() <= _PAIRED_FUNCTIONS

    def first(self, residual: Floats) -> tuple[Ints, Floats]:
        """The inputs to begin with, and how strongly each shows alone."""
        alone, _ = self._scores(residual, self._low[:0])
        inputs = np.union1d(self._best(alone, 0.0, _FIRST_INPUTS), self._blocks)
        return inputs, 1 + np.bincount(self._owner, alone**2)[inputs]

    def missed(self, residual: Floats, in_play: Ints) -> tuple[Ints, Ints]:
        """The inputs that stand out, and the pairs of functions."""
        lines = np.flatnonzero(self._joins & (self._may_pair_all | np.isin(self._owner, in_play)))
        self._may_pair_all = False
        alone, together = self._scores(residual, lines[:_PAIRED_FUNCTIONS])
        found = np.argwhere(together > _bar(together.size // 2))
        order = np.argsort(-together[tuple(found.T)], kind="stable")[:_MORE_PAIRS]
        return self._best(alone, _bar(len(alone)), _MORE_INPUTS), self._low[lines[found[order]]]

    def _best(self, scores: Floats, bar: float, most: int) -> Ints:
        order = np.argsort(-scores, kind="stable")
        inputs = self._owner[order[scores[order] >= bar]]
        return inputs[np.sort(np.unique(inputs, return_index=True)[1])][:most]

    def _scores(self, residual: Floats, lines: Ints) -> tuple[Floats, Floats]:
        """The z-score against the residuals of each low function, and of each pair of `lines`."""
        sample = self._sample
        pull = residual * sample.weights_or_ones()
        pull /= np.abs(pull).max() or 1.0
        alone, together = np.zeros((2, len(self._low))), np.zeros((2, len(lines), len(lines)))
        for rows, values in Products.of(self._functions, self._low[:, None]).chunks(sample.x):
            parts = values[1:] * pull[rows]
            alone += parts.sum(axis=1), np.einsum("ij,ij->i", parts, parts)
            left, right = parts[lines].astype(np.float32), values[1 + lines].astype(np.float32)
            together[0] += left @ right.T
            together[1] += np.square(left) @ np.square(right).T
        owner = self._owner[lines]
        return _z(*alone), np.where(owner[:, None] < owner, _z(*together), 0.0)


def _z(total: Floats, squares: Floats) -> Floats:
    return np.abs(total) / np.sqrt(np.maximum(squares, 1e-30))


def _bar(tests: int) -> float:
    return -float(ndtri(_FALSE_ALARM / 2 / max(tests, 1)))
