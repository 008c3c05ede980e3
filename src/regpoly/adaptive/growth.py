"""Take the likeliest terms, learn the prior from them, and take more while that pays."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from regpoly.adaptive.evidence import Evidence, Lesson, variances_of
from regpoly.adaptive.prior import Limits, Prior, stacked
from regpoly.adaptive.products import Functions, Products
from regpoly.adaptive.screening import Screen
from regpoly.adaptive.sums import Ridge, Sums, is_heavy
from regpoly.rows.batches import Batch
from regpoly.support import progress
from regpoly.support.compiled import Ints
from regpoly.support.parallel import parallel_map, spans

# For each round: its terms, the most steps that it learns by, and how often it may choose anew.
_ROUNDS = ((150, 8, 4), (300, 6, 4), (600, 4, 1))
_TERMS_PER_ROW = 2
_PIECE_ROWS = 5_000
# In nats: the gain for which a round is repeated, and that for which a larger one is tried.
_REPEAT, _WORTHWHILE = 10.0, 1.0
# A nat a row would cut the RMSE by a factor of e. Many rows raise the bar for a repeat to this.
_REPEAT_PER_ROW = 0.005
# A term whose λ·n is under this is all but zero, whatever the rows say.
_NEGLIGIBLE = 1e-3
# The same for the terms of a pair, which come on top of a round's count.
_VISIBLE = 0.05
# However many the rows, a term that is expected to explain this share of the noise is not missed.
_TRIFLING = 1e-6


@dataclass(frozen=True, eq=False)
class Grown(Lesson):
    ridge: Ridge
    gain: float = 0.0
    """What the last round gained over the one before, in nats."""

    def with_more(self, count: int, rows: int, limits: Limits) -> Products:
        """These terms, and the `count` likeliest of those that so many rows could show."""
        likeliest = self.prior.likeliest(count, limits, np.log(max(_NEGLIGIBLE / rows, _TRIFLING)))
        own = self.ridge.pruned().products
        return Products.of(own.functions, stacked([own.members, likeliest]))


def grow(functions: Functions, sample: Batch, limits: Limits) -> Grown:
    growth = _Growth(functions, sample, limits)
    best = growth.round(*_ROUNDS[0], None)
    for count, steps, repeats in _ROUNDS[1:]:
        if count > max(_TERMS_PER_ROW * len(sample), _ROUNDS[1][0]):
            break
        found = growth.round(count, steps, repeats, best)
        if (gain := best.loss - found.loss) < _WORTHWHILE:
            return replace(best, gain=0.0)
        best = replace(found, gain=gain)
    return best


class _Growth:
    def __init__(self, functions: Functions, sample: Batch, limits: Limits) -> None:
        self._functions, self._sample, self._limits = functions, sample, limits
        self._origin = float(np.average(sample.y, weights=sample.weights))
        self._screen = Screen(functions, sample, limits)

    def round(self, count: int, steps: int, repeats: int, best: Grown | None) -> Grown:
        """A prior learnt from one choice of terms may call for another of the same size."""
        for _ in range(repeats):
            prior = self._prior(best)
            products = self._products(prior, count)
            found = learn(products, self._sums(products), prior, steps)
            gain = np.inf if best is None else best.loss - found.loss
            best = found if gain > 0 else best
            if gain < max(_REPEAT, _REPEAT_PER_ROW * len(self._sample)):
                break
        assert best is not None
        return best

    def _sums(self, products: Products) -> Sums:
        sample = self._sample
        progress.listener.stage(f"Learning {len(products):,} terms")
        longest = min(_PIECE_ROWS, len(sample) - is_heavy(products, sample))
        pieces = [sample.take(rows) for rows in spans(len(sample), longest)]
        return Sums.total(parallel_map(partial(Sums.of, products, self._origin), pieces))

    def _prior(self, best: Grown | None) -> Prior:
        sample = self._sample
        if best is None:
            return Prior.first(self._functions, *self._screen.first(sample.y - self._origin))
        residual = sample.y - best.ridge.predict(sample.x)
        return best.prior.joined_by(*self._screen.missed(residual, best.prior.inputs))

    def _products(self, prior: Prior, count: int) -> Products:
        rows = len(self._sample)
        likeliest = prior.likeliest(count, self._limits, np.log(_NEGLIGIBLE / rows))
        paired = prior.paired(np.log(_VISIBLE / rows))
        return Products.of(self._functions, stacked([likeliest, _lowest(prior), *paired]))


def learn(products: Products, sums: Sums, prior: Prior, steps: int) -> Grown:
    own = Evidence(products, sums, prior).learnt(prior, steps)
    return Grown(own.prior, own.loss, own.determined, under(own.prior, products, sums))


def under(prior: Prior, products: Products, sums: Sums) -> Ridge:
    return Ridge(products, sums, 1 / (variances_of(products, sums, prior) * sums.rows))


def _lowest(prior: Prior) -> Ints:
    """Each input's first two degrees, by which one that was written off can come back."""
    functions = prior.functions
    return np.flatnonzero((functions.degree <= 2) & np.isin(functions.input, prior.inputs))[:, None]
