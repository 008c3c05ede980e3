"""From rows to adaptive terms, their ridge fit, and its held-out errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from regpoly.adaptive.growth import Grown, grow, learn, under
from regpoly.adaptive.holdout import HoldOut, Round
from regpoly.adaptive.prior import Limits
from regpoly.adaptive.products import Functions, Products
from regpoly.adaptive.sums import Ridge
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import Floats
from regpoly.support.parallel import parallel_map

SAMPLE_ROWS, PROBE_ROWS = 10_000, 1_000
_SAMPLE_VALUES = 10_000_000
# The pass over all rows costs rows × terms². It gets this much, within these numbers of terms.
_PASS_FLOPS, _FEWEST_TERMS, _MOST_TERMS = 1.2e11, 200, 1200
_SUMMARY_VALUES = 30_000_000
# A last round that still gained this, in nats a row, cut the RMSE by about as much.
_STILL_GAINING = 0.01
_POLISHING_STEPS = 1
# As a share of the held-out error.
_NEXT_TO_NOTHING = 0.05
_COVERED = 0.95


def sample_of(data: Dataset) -> Batch:
    return data.rows.sample(min(SAMPLE_ROWS, max(1000, _SAMPLE_VALUES // len(data.variables))))


@dataclass(frozen=True, eq=False)
class Learnt:
    data: Dataset
    holdout: HoldOut
    ridge: Ridge
    rounds: Sequence[Round]
    """The model of each round of `holdout`."""
    flattery: float = 0.0
    """The share that the rounds' errors lack, if their prior has seen the rows held out."""

    @cached_property
    def _errors(self) -> Floats:
        found = self.holdout.errors(self.data.rows, self.rounds, self.data.target_transform)
        return found * (1 + self.flattery)

    @property
    def errors(self) -> Floats:
        """Each split's mean squared error, in the target's own units."""
        return self._errors[0]

    def plain_degree(self) -> int:
        """The lowest total degree past which the terms add next to nothing."""
        ridge, members = self.ridge, self.ridge.products.members
        degrees = np.where(members >= 0, ridge.products.functions.degree[members], 0).sum(axis=1)
        coef, covariance = ridge.coef[1:], ridge.sums.covariance[:-1, :-1]
        beyond = (degrees > np.arange(degrees.max() + 1)[:, None]) * coef
        variances = (beyond @ covariance * beyond).sum(axis=1)
        return int(np.argmax(variances <= _NEXT_TO_NOTHING * self._errors[1].mean()))

    def noise(self) -> float:
        """The variance of a row of weight 1 at which the held-out errors are as expected.

        Each holds the noise and the error of the fitted value; the probe tells their shares.
        Where errors have long tails, it is raised until 95% intervals hold that share of them.
        """
        squares = np.concatenate([own.squares for own in self.rounds])
        scaled = squares / np.concatenate([own.expected for own in self.rounds])
        variance, sums = float(self._errors[1].mean()), self.ridge.sums
        if squares.any():
            covering = np.quantile(scaled, _COVERED) / chdtri(1, 1 - _COVERED)
            variance *= max(scaled.mean(), covering) / squares.mean()
        return variance * sums.weight / sums.rows


def learnt(data: Dataset, sample: Batch, holdout: HoldOut, limits: Limits) -> Learnt:
    """`data` and its `sample` have the columns that `inputs.prepared` gives."""
    functions = Functions.of(data.columns, sample, limits.caps)
    count, are_few = len(holdout), _are_few(data.rows.count, len(data.columns))
    if are_few and len(sample) == data.rows.count:
        probe = holdout.probe(data.rows, len(sample))
        batches = [*map(probe.batch.take, probe.trained), sample]
        *ridges, whole = parallel_map(lambda rows: _alone(functions, rows, limits), batches)
        rounds = [holdout.scored(ridge, probe, at) for at, ridge in enumerate(ridges)]
        return Learnt(data, holdout, whole, rounds)
    grown = grow(functions, sample, limits)
    products = _for_all_rows(grown, data.rows.count, limits, holdout.summaries)
    cells = holdout.cells(data.rows, products, grown.ridge.sums.origin)
    sums = holdout.training(cells, count)
    if len(sample) < data.rows.count:
        grown = learn(products, sums, grown.prior, _POLISHING_STEPS)
    whole = under(grown.prior, products, sums)
    probe, ridge = holdout.probe(data.rows, PROBE_ROWS), whole.pruned()

    def solved(at: int) -> Round | Floats:
        if at == count:
            return ridge.coef
        return holdout.scored(whole.on(holdout.training(cells, at)), probe, at)

    rounds = [own for own in parallel_map(solved, range(count + 1)) if isinstance(own, Round)]
    # Akaike's allowance, for the parameters of the prior.
    flattery = 2 * grown.determined / data.rows.count * holdout.folds.holds_out
    return Learnt(data, holdout, ridge, rounds, flattery)


def _are_few(rows: int, inputs: int) -> bool:
    """Whether a prior learnt from all rows would flatter the folds, which then learn their own."""
    return rows < 120 + 10 * inputs


def _alone(functions: Functions, rows: Batch, limits: Limits) -> Ridge:
    return grow(functions, rows, limits).ridge.pruned()


def _for_all_rows(grown: Grown, rows: int, limits: Limits, summaries: int) -> Products:
    most = np.clip(np.sqrt(_PASS_FLOPS / rows), _FEWEST_TERMS, _MOST_TERMS)
    most = int(min(most, rows / 2, np.sqrt(_SUMMARY_VALUES / summaries)))
    own, seen = grown.ridge.pruned(), grown.ridge.sums.rows
    if len(own.products) > most and rows > seen:
        return own.pruned(most).products
    if grown.gain > _STILL_GAINING * seen:
        return grown.with_more(most, rows, limits)
    if rows > seen:
        return grown.with_more(
            min(most, int(len(own.products) * (rows / seen) ** 0.5)), rows, limits
        )
    return own.products
