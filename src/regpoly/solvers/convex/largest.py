"""The least largest error: t²/2, where t bounds every |e| = √w · |residual|.

Only a few rows hold the optimum. The programme is solved on a working set, a pass adds the rows
that exceed its t, and so on until none does. Without a penalty it is a linear programme.
"""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch, joined
from regpoly.solvers.constraints import Infeasible
from regpoly.solvers.convex.frame import Block, Frame, Picked, numbered
from regpoly.solvers.convex.programme import TINY, Evidence, Loss, Programme, Steadying
from regpoly.solvers.convex.scorer import LossScorer
from regpoly.solvers.convex.steps import Limits, Quadratic, Step, linear, whitener_of
from regpoly.support.compiled import Floats, Ints

_MOST_ROUNDS = 200
# The loss has no curvature in z, and a quadratic programme needs some.
_STEADYING, _LEAST_STEADYING = 1e-3, 1e-5
_SLICED = 2
_LEEWAY = 1e-9


def _peaks(frame: Frame, salt: int, batch: Batch, errors: Floats) -> Ints:
    """The worst row on each side of the fit, in each of some cells that divide the rows.

    The worst rows of all would crowd around one peak of the error, and the programme needs all.
    """
    cells, sizes = 2 * _cells(frame, batch, salt) + (errors > 0), np.abs(errors)
    peaks = np.zeros(cells.max() + 1)
    np.maximum.at(peaks, cells, sizes)
    tied = np.flatnonzero(sizes == peaks[cells])
    return tied[np.unique(cells[tied], return_index=True)[1]]


def _cells(frame: Frame, batch: Batch, salt: int) -> Ints:
    """Slices across the inputs, in a direction of the round's own. They narrow toward the ends.

    Among many inputs a slice would mean little, and rows are dealt out by position.
    """
    basis, count = (frame.scaling.powers or frame.scaling).basis, 4 * len(frame) + 32
    if len(basis.centre) > _SLICED:
        return batch.positions() % (count + salt)
    way = np.cos((salt + 1) * np.arange(len(basis.centre)) * 2.399963229728653)
    along = (batch.x - basis.centre) @ (way / basis.scale) / np.abs(way).sum()
    return (np.arccos(np.clip(along, -1, 1)) * (count / np.pi)).astype(np.int64)


class _LargestScorer(LossScorer):
    by_worst = True

    def __call__(self, rows: slice, fitted: Floats) -> Floats:
        weights = 1.0 if self._weights is None else self._weights[rows] / self._weights.mean()
        return (np.square(fitted - self.targets[rows]) * weights).max(axis=1)


class Largest(Loss):
    scorer = _LargestScorer
    _set: Batch | None = None
    _signs = _multipliers = np.zeros(0)
    """For each row of the working set, the side that it bounds, and its multiplier."""

    def minimise(self, programme: Programme, z: Floats) -> tuple[Floats, bool]:
        level, has_settled, steadying = 0.0, False, Steadying(_STEADYING, _LEAST_STEADYING)
        for round_ in range(_MOST_ROUNDS):
            worst, largest = self._worst(z, round_)
            size = max(largest, self.frame.rounding(z), TINY)
            is_new = self._admit(worst, level)
            if has_settled and (programme.is_small(largest - level, z, size) or not is_new):
                return self._central(programme, z, size), True
            step = self._step(programme, z, size, steadying.share)
            if not is_new:
                steadying.eased(step, self.frame.root)
                programme.eased(step)
            z, level = z + step.change[:-1], size + step.change[-1]
            # A solver's tolerance is a share of `size`, so a far smaller level needs another step.
            has_settled = level > size / 100 or size <= 100 * self.frame.rounding(z) + TINY
            has_settled &= _by_simplex(programme) or programme.is_small(step.length / 100, z, size)
        return z, False

    def _central(self, programme: Programme, z: Floats, level: float) -> Floats:
        """Where a few rows decide the largest error, as a pair of repeats can, many fits are as
        good. Take the one with the least squared error. The multipliers vouch for it as well."""
        if programme.alpha or np.count_nonzero(self._multipliers) > len(z):
            return z
        frame, moved, programme = self.frame, z, replace(programme, cuts=copy(programme.cuts))
        bound = level * (1 + _LEEWAY) + 8 * frame.rounding(z)
        whitener = whitener_of(programme.steadied(frame.firmness))
        with suppress(Infeasible):
            for round_ in range(_MOST_ROUNDS):
                rows, errors = self._sides(moved)
                gradient = frame.gradient(self.problem, moved)
                model = Quadratic(whitener, gradient, moved, programme.lasso)
                solve = partial(_with_rows, model, rows, errors - bound, level)
                moved = moved + programme.within(solve, moved, level).change
                worst, largest = self._worst(moved, round_)
                if largest <= bound + (bound - level):
                    z = moved
                    break
                if not self._admit(worst, bound):
                    break
        return z

    def _worst(self, fit: Floats | Polynomial, salt: int) -> tuple[Picked, float]:
        """With the largest error."""
        worst = self.passes.picked(partial(_peaks, self.frame, salt), fit, "Finding the worst rows")
        return worst, float(np.abs(worst.errors).max())

    def _sides(self, z: Floats) -> tuple[Floats, Floats]:
        """For the working set, the signed columns and errors."""
        assert self._set is not None
        block = Block(self.frame, self._set)
        return (block.columns * self._signs).T, self._signs * block.errors(z)

    def _admit(self, worst: Picked, level: float) -> bool:
        batch, signs = worst.batch, np.where(worst.errors > 0, 1.0, -1.0)
        if self._set is None:
            if self.passes.rows.count <= 4 * len(self.frame) + 32:
                batch = numbered(self.passes.sample())
            self._set, self._signs = joined([batch, batch]), np.repeat([1.0, -1.0], len(batch))
            return True
        known = self._set.positions() * 2 + (self._signs > 0)
        is_known = np.isin(batch.positions() * 2 + (signs > 0), known)
        is_new = (np.abs(worst.errors) > level) & ~is_known
        self._set = joined([self._set, batch.take(is_new)])
        self._signs = np.append(self._signs, signs[is_new])
        self._multipliers = np.append(self._multipliers, np.zeros(is_new.sum()))
        return bool(is_new.any())

    def _step(self, programme: Programme, z: Floats, size: float, share: float) -> Step:
        """In z and, last, in t, which starts at `size`."""
        frame, (rows, errors) = self.frame, self._sides(z)
        rows, least = np.column_stack([rows, np.ones(len(rows))]), errors - size
        root = programme.steadied(programme.curvature(share * frame.root, z, size))
        gradient, lasso = np.append(programme.ridge * z, size), np.append(programme.lasso, 0.0)
        quadratic = Quadratic(
            block_diag(whitener_of(root), 1.0), gradient, np.append(z, size), lasso
        )
        if _by_simplex(programme):
            inverse = block_diag(whitener_of(programme.steadied(frame.root, 1e-2)), 1.0)

        def solve(limits: Limits) -> Step:
            limits = limits.widened(1).plus(rows, least, self._multipliers)
            if _by_simplex(programme):
                # Cuts that all but coincide can defeat the simplex method, and then DAQP decides.
                with suppress(Infeasible):
                    return _linear(inverse, limits, size)
            step = quadratic(limits, size)
            self._multipliers = step.multipliers[-len(rows) :]
            return step

        step = programme.within(solve, z, size)
        self._multipliers = step.multipliers
        return step

    def evidence(self, polynomial: Polynomial, z: Floats) -> Evidence:
        """For multipliers u ≥ 0 on any rows, t²/2 ≥ Σ u·(±e) − (Σ u)²/2, which is linear in z."""
        assert self._set is not None
        worst, largest = self._worst(polynomial, 0)
        block, multipliers = Block(self.frame, self._set), np.maximum(self._multipliers, 0.0)
        signed = multipliers * self._signs
        below = signed @ block.errors(polynomial) - multipliers.sum() ** 2 / 2
        return Evidence(
            cost=largest**2 / 2, gradient=-block.columns @ signed, root=self.frame.firmness,
            slack=max(largest**2 / 2 - below, 0.0), radius=2 * largest,
            error=worst.squares / self.passes.rows.count,
        )  # fmt: skip


def _by_simplex(programme: Programme) -> bool:
    """It gives every digit, but starts afresh each time, and DAQP goes on from its last step."""
    return not (programme.alpha or programme.rough)


def _with_rows(model: Quadratic, rows: Floats, least: Floats, size: float, limits: Limits) -> Step:
    return model(limits.plus(rows, least), size)


def _linear(inverse: Floats, limits: Limits, size: float) -> Step:
    """Minimises t. The multipliers of t²/2 are t times as large."""
    step = linear(np.eye(len(inverse))[-1], inverse, limits, size)
    return replace(step, multipliers=step.multipliers * max(size + step.change[-1], 0.0))
