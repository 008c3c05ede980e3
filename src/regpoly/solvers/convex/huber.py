"""Huber's loss: e²/2 up to a threshold δ, and δ·|e| − δ²/2 beyond, with e = √w · residual.

δ is 1.345 times the scaled median of the fit's own |e|, so it is a fixed point, found by secants.
At each δ the loss is quadratic until a row crosses it, and Newton's method ends in a few passes.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch, HeldRows
from regpoly.solvers.convex.frame import Block, Passes
from regpoly.solvers.convex.huber_scorer import PER_MEDIAN, HuberScorer
from regpoly.solvers.convex.median import Tally
from regpoly.solvers.convex.programme import TINY, Evidence, Loss, Programme
from regpoly.solvers.convex.squared import Squared
from regpoly.solvers.convex.steps import Step
from regpoly.solvers.fit import Discounted
from regpoly.summary.precision import EPS
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.support.limits import MAX_DISCOUNTED

_MOST_THRESHOLDS, _MOST_STEPS = 200, 200
_LEAST_DAMPING = 1e-6
_ROUNDINGS = 2_048


@dataclass(frozen=True)
class _Sums:
    """Over the rows at one fit, those within the threshold apart from those beyond it."""

    within: Floats
    beyond: Floats
    """Gram matrices of the whitened columns, the second with the weights δ/|e|."""
    pulls: Floats
    """Σ e · whitened column within, and Σ sign(e) · whitened column beyond."""
    totals: Floats
    """Σ e² within, and beyond Σ |e| and the count."""
    sizes: Tally | float
    """Of |e|, or for a lone block their median."""

    @classmethod
    def of(cls, fit: Floats | Polynomial, threshold: float, alone: bool, block: Block) -> "_Sums":
        errors = block.errors(fit)
        sizes = np.abs(errors)
        is_beyond = sizes > threshold
        # Few rows are beyond, so only those are gathered.
        far, beyond = block.whitened.compress(is_beyond, axis=1), sizes[is_beyond]
        e, damped = np.where(is_beyond, 0.0, errors), far * np.sqrt(threshold / beyond)
        return cls(
            block.gram - far @ far.T, damped @ damped.T,
            np.array([block.whitened @ e, far @ np.sign(errors[is_beyond])]),
            np.array([e @ e, beyond.sum(), len(beyond)]),
            _median(sizes) if alone else Tally.of(sizes, threshold / PER_MEDIAN),
        )  # fmt: skip

    def merge(self, other: "_Sums") -> "_Sums":
        assert isinstance(self.sizes, Tally) and isinstance(other.sizes, Tally)
        return _Sums(
            self.within + other.within, self.beyond + other.beyond, self.pulls + other.pulls,
            self.totals + other.totals, self.sizes.merge(other.sizes),
        )  # fmt: skip

    @property
    def median(self) -> float:
        return self.sizes.median() if isinstance(self.sizes, Tally) else self.sizes

    def loss(self, threshold: float) -> float:
        squares, sizes, count = self.totals.tolist()
        return squares / 2 + threshold * (sizes - count * threshold / 2)


def _median(values: Floats) -> float:
    middle = (len(values) - 1) // 2, len(values) // 2
    ordered = np.partition(values, middle)
    return float(ordered[middle[0]] + ordered[middle[1]]) / 2


def _line_search(
    programme: Programme, block: Block, threshold: float, z: Floats, step: Step
) -> float:
    """The share of a step at which the cost is least, with the lasso bounded by its chord.

    The cost's slope is linear between the shares at which rows cross the threshold.
    """
    change = step.change
    errors, moves = block.errors(z), change @ block.columns
    slope = programme.ridge @ (z * change) + programme.lasso @ (np.abs(z + change) - np.abs(z))
    slope -= np.clip(errors, -threshold, threshold) @ moves / len(moves)
    # Within the constraints, it is −length² or less. From outside, only a whole step gets in.
    if not slope < -(step.length**2) / 2:
        return 1.0
    with np.errstate(all="ignore"):
        crossings = np.add.outer([-threshold, threshold], errors) / moves
    shares = np.append(np.fmin(np.fmax(crossings, 0), 1), [0, 1])
    order, bends = np.argsort(shares), moves * np.abs(moves) / len(moves)
    curvature = np.concatenate([bends, -bends, [programme.ridge @ change**2, 0]])[order].cumsum()
    rises = np.append(0, np.maximum(curvature[:-1], 0) * np.diff(shares[order]))
    return float(np.interp(-slope, rises.cumsum(), shares[order]))


class Huber(Loss):
    scorer = HuberScorer
    threshold = 0.0

    def minimise(self, programme: Programme, z: Floats) -> tuple[Floats, bool]:
        z = z if self.threshold else self._start(programme, z)
        sums, root = self._sums(z), _Root()
        for _ in range(_MOST_THRESHOLDS):
            z, sums, has_ended = self._at_threshold(programme, z, sums)
            if programme.rough and not has_ended:
                break
            wanted = self._wanted(sums.median, z)
            if programme.is_small(min(abs(wanted - self.threshold), root.width) / 10, z, wanted):
                return z, has_ended
            self.threshold = max(root.next(self.threshold, wanted), self._wanted(0.0, z))
            # While no row crosses, the gradient is linear in the threshold: this saves a pass.
            z = z + self._step(programme, z, sums, 1e-3).change
            sums = self._sums(z)
        return z, False

    def _start(self, programme: Programme, z: Floats) -> Floats:
        """From the squared loss's fit, or where a pass is costly from the fit of a sample.
        Without its penalty, that might pass through every row and leave no threshold."""
        if block := self.passes.lone:
            squared = Squared(self.frame, self.problem, self.passes, self.plan)
            z = squared.minimise(replace(programme, rough=True), z)[0]
            self.threshold = self._wanted(_median(np.abs(block.errors(z))), z)
            return z
        sample = Passes(self.frame, partial(HeldRows, self.passes.sample()))
        few = Huber(self.frame, self.problem, sample, self.plan)
        z, _ = few.minimise(replace(programme, rough=True), z)
        self.threshold = few.threshold
        return z

    def _at_threshold(
        self, programme: Programme, z: Floats, sums: _Sums
    ) -> tuple[Floats, _Sums, bool]:
        """Rows beyond the threshold have no curvature. Damping lends them a share of that of
        reweighted least squares, all of which makes a step that is sure to descend. Among
        few rows it would zigzag, and there a line search costs less than a step."""
        threshold, damping, rows = self.threshold, _LEAST_DAMPING, self.passes.rows.count
        cost = sums.loss(threshold) / rows + programme.penalty(z)
        for _ in range(_MOST_STEPS):
            step = self._step(programme, z, sums, damping)
            if programme.is_small(step.length, z, threshold):
                return z + step.change, sums, True
            programme.eased(step)
            block = self.passes.lone
            share = _line_search(programme, block, threshold, z, step) if block else 1.0
            trial = self._sums(moved := z + share * step.change)
            new_cost = trial.loss(threshold) / rows + programme.penalty(moved)
            noise = 16 * (EPS * cost + threshold * self.frame.rounding(z))
            if new_cost <= cost + noise or damping == 1 or step.length < 1e-4 * threshold:
                if new_cost >= cost and step.length < 1e-6 * threshold:
                    return moved, trial, True
                z, sums, cost, damping = moved, trial, new_cost, max(damping / 10, _LEAST_DAMPING)
            else:
                damping = min(max(10 * damping, 0.01), 1.0)
        return z, sums, False

    def _step(self, programme: Programme, z: Floats, sums: _Sums, damping: float) -> Step:
        (root, gradient), size = self._model(sums, damping), self.threshold
        return programme.step(z, programme.whitener(root, z, size), gradient, size)

    def _model(self, sums: _Sums, damping: float) -> tuple[Floats, Floats]:
        """The root of the curvature, and the gradient."""
        frame, rows = self.frame, self.passes.rows.count
        curvature = (sums.within + damping * sums.beyond) / rows + self._steadying
        gradient = -(sums.pulls[0] + self.threshold * sums.pulls[1]) / rows
        return np.linalg.cholesky(curvature).T @ frame.root, gradient @ frame.root

    @lazy
    def _steadying(self) -> Floats:
        is_free = np.arange(len(self.frame)) >= self.frame.rank
        return np.diag(np.where(is_free, 1e-10, 1e-13))

    def _sums(self, fit: Floats | Polynomial) -> _Sums:
        work = partial(_Sums.of, fit, self.threshold, bool(self.passes.lone))
        return self.passes(work, _Sums.merge, "Discounting outliers")

    def _wanted(self, median: float, z: Floats) -> float:
        """Where most rows are fitted exactly, the threshold stays clear of their rounding."""
        median = max(median, self.plan.least_median)
        return max(PER_MEDIAN * median, _ROUNDINGS * self.frame.rounding(z), self._least)

    @lazy
    def _least(self) -> float:
        sizes = np.abs(self.passes.sample().y)
        return max(_ROUNDINGS * EPS * _median(sizes[sizes > 0]), TINY) if sizes.any() else TINY

    def evidence(self, polynomial: Polynomial, z: Floats) -> Evidence:
        """The threshold must be the one that this polynomial's own residuals give."""
        threshold, rows, sums = self.threshold, self.passes.rows.count, self._sums(polynomial)
        root, gradient = self._model(sums, _LEAST_DAMPING)
        worst = self.passes.picked(partial(_furthest, threshold), polynomial, "Listing outliers")
        squares, _, count = sums.totals.tolist()
        clipped, share = (squares + count * threshold**2) / rows, max(1 - count / rows, 1 / rows)
        # Huber's correction for few rows, as in the covariance "H1" of statsmodels.
        inflation = (1 + self.frame.rank / rows * (1 - share) / share) / share
        residuals = worst.errors / Block(self.frame, worst.batch).root
        listed = worst.batch.positions(), residuals, threshold / np.abs(worst.errors)
        discounted = Discounted(
            threshold * self.frame.mean_weight**0.5, int(count),
            *(tuple(column.tolist()) for column in listed),
        )  # fmt: skip
        return Evidence(
            cost=clipped / 2, gradient=gradient, root=root, error=worst.squares / rows,
            slack=abs(self._wanted(sums.median, z) - threshold) * threshold,
            noise=clipped * inflation**2, discounted=discounted,
        )  # fmt: skip


def _furthest(threshold: float, _: Batch, errors: Floats) -> Ints:
    """The rows furthest beyond the threshold, worst first."""
    beyond = np.flatnonzero(np.abs(errors) > threshold)
    return beyond[np.argsort(-np.abs(errors[beyond]), kind="stable")[:MAX_DISCOUNTED]]


class _Root:
    """Seeks the δ that asks for itself: by secants, within a bracket once there is one."""

    def __init__(self) -> None:
        self._low, self._high = 0.0, np.inf
        self._last: tuple[float, float] | None = None

    @property
    def width(self) -> float:
        return self._high - self._low

    def next(self, tried: float, wanted: float) -> float:
        excess, guess = wanted - tried, wanted
        self._low, self._high = (tried, self._high) if excess > 0 else (self._low, tried)
        if self._last is not None and tried != self._last[0]:
            slope = (excess - self._last[1]) / (tried - self._last[0])
            # Where the slope points nowhere, strides double. They are limited, as there can be
            # several roots, and plain iteration would stop at the nearest.
            stride = max(abs(excess), 2 * abs(tried - self._last[0]))
            guess = tried + np.sign(excess) * min(abs(excess / min(slope, -1e-9)), stride)
            guess = max(guess, min(wanted, tried / 10))
        self._last = tried, excess
        return float(guess if self._low < guess < self._high else (self._low + self._high) / 2)
