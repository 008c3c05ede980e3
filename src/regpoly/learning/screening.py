"""What the residuals point to that the prior has no reason to try.

Among many inputs only some can be in play, and a product may matter though its factors do not.
"""

import numpy as np
from scipy.special import log_ndtr, ndtri

from regpoly.learning.posterior import TAIL, Posterior, Study
from regpoly.learning.prior import Limits, Prior
from regpoly.support.compiled import Floats, Ints
from regpoly.support.parallel import parallel_map, spans
from regpoly.support.totals import totals_by
from regpoly.terms import covering, stacked

# Budgets: for the families in play at first, for the families and the products that a round adds,
# for the terms and the functions that it multiplies, and for the lines that are all paired once.
_FIRST_FAMILIES, _MORE, _TERMS, _FUNCTIONS, _LINES = 64, 60, 100, 512, 1500
# A product may take this many monomials to write, each of which is a term of the final fit.
_MONOMIALS = 100
# An input that is not in play is tried up to this degree.
_DEGREES = 3
# The share of false discoveries among families; and among products, which the prior then shrinks.
_FALSE_FAMILIES, _FALSE_PRODUCTS = 0.05, 0.5
_PIECE_VALUES = 500_000


class Screen:
    def __init__(self, study: Study, limits: Limits) -> None:
        self._study, self._limits, functions = study, limits, study.functions
        self._low = np.flatnonzero((functions.order <= _DEGREES) & ~functions.is_local)
        self._owner = functions.family[self._low]
        self._unpaired = self._low[functions.order[self._low] == 1][:_LINES]

    def first(self, residual: Floats) -> tuple[Ints, Floats]:
        """The families to begin with, and how strongly each shows alone."""
        scores = self._alone(residual)
        is_block = np.isin(self._study.functions.input[self._low], self._limits.alone)
        families = np.union1d(self._best(scores, 0.0, _FIRST_FAMILIES), self._owner[is_block])
        return families.astype(np.int64), totals_by(self._owner, scores**2)[families] + 1

    def missed(self, residual: Floats, in_play: Ints) -> Ints:
        """The other families that stand out."""
        if np.isin(self._owner, in_play).all():
            return in_play[:0]
        bar = -float(ndtri(_FALSE_FAMILIES / 2 / len(self._low)))
        return self._best(self._alone(residual), bar, _MORE)

    def products(self, posterior: Posterior, prior: Prior) -> tuple[Ints, Floats]:
        """Of a leading term and one more function: those that stand out, and a log λ for each."""
        functions, members, gram = self._study.functions, posterior.members, posterior.gram
        is_line = (members[:, 1:] < 0).all(axis=1) & (functions.order[members[:, 0]] == 1)
        sizes = np.where(is_line, np.inf, posterior.trial.coef**2 * gram.diagonal()[1:-1])
        leading = np.argsort(-sizes, kind="stable")[: _TERMS + min(is_line.sum(), _TERMS)]
        usable, costs = prior.costs()
        best = np.sort(np.argsort(-costs, kind="stable")[:_FUNCTIONS])
        logs = np.append(prior.constant, np.log(posterior.trial.variances[leading]))
        terms = stacked([np.full((1, 1), -1), members[leading]])
        expected = np.add.outer(logs, costs[best])
        found = [self._standing_out(posterior, terms, usable[best], expected, leading)]
        lines, self._unpaired = self._unpaired, self._unpaired[:0]
        if not np.isin(functions.family[lines], prior.families).all():
            found.append(self._standing_out(posterior, lines[:, None], lines, 0.0))
        products, logs = stacked([part for part, _ in found]), np.hstack([log for _, log in found])
        firsts = _distinct(products)
        return products[firsts], logs[firsts]

    def _standing_out(
        self, posterior: Posterior, terms: Ints, by: Ints, expected: Floats | float,
        leading: Ints | None = None,
    ) -> tuple[Ints, Floats]:  # fmt: skip
        """By Benjamini and Hochberg's rule, with each test weighted by the `expected` log λ.

        The terms are the constant and the posterior's `leading` ones, or else the functions.
        """
        weights = posterior.response.root**2
        pulls = posterior.pulls / max(np.sqrt(np.mean(posterior.pulls**2 / weights)), 1e-300)
        # Half as each row's residual says, so that a few rows cannot make a discovery.
        pulls, variances = np.array([pulls, (pulls**2 + weights) / 2], np.float32)

        def sums(rows: slice) -> Floats:
            right = left = self._values(rows, by).astype(np.float32)
            if leading is not None:
                left = posterior.values[np.append(0, leading + 1), rows].astype(np.float32)
            return np.array([left * pulls[rows] @ right.T, left**2 * variances[rows] @ right.T**2])

        totals, sizes = np.array(parallel_map(sums, self._pieces(by)), np.float64).sum(axis=0)
        sizes = np.maximum(np.nan_to_num(sizes, posinf=0.0), 1e-20)
        squares = np.where(sizes > 1e-20, totals**2 / sizes, 0.0)
        odds = np.minimum(np.exp(np.minimum(expected, 50)) * sizes, 1.0) * self._allowed(terms, by)
        shares = np.log(np.maximum(odds / max(odds.sum(), 1e-300), 1e-300))
        i, j = np.nonzero((odds > 0) & (squares > 2 + TAIL))
        chances = np.log(2) + log_ndtr(-np.sqrt(squares[i, j])) - shares[i, j]
        order = np.argsort(chances, kind="stable")[: 4 * _MORE]
        products = _joined(terms[i[order]], by[j[order]])
        order, products = order[firsts := _distinct(products)[:_MORE]], products[firsts]
        bars = np.log(_FALSE_PRODUCTS * np.arange(1, len(order) + 1))
        count = np.flatnonzero(chances[order] < bars).max(initial=-1) + 1
        at = i[order[:count]], j[order[:count]]
        return products[:count], np.log((squares[at] / (1 + TAIL) - 1) / sizes[at])

    def _allowed(self, terms: Ints, by: Ints) -> np.ndarray:
        """Terms × functions."""
        limits, functions = self._limits, self._study.functions
        inputs = np.append(functions.input, -1)
        left, right, joined = inputs[terms], inputs[by], (terms >= 0).sum(axis=1)[:, None]

        def involves(positions: tuple[int, ...]) -> np.ndarray:
            return np.isin(left, positions).any(axis=1, keepdims=True) | np.isin(right, positions)

        hats = np.append(functions.is_local, False)
        is_rough = (joined > 1) | hats[terms].any(axis=1, keepdims=True) | hats[by]
        is_barred = (joined > 0) & (involves(limits.alone) | is_rough & involves(limits.monotone))
        is_barred |= (joined >= limits.interaction) | (left[..., None] == right).any(axis=1)
        counts = np.append(functions.order + 1 + functions.is_local, 1)
        return ~is_barred & (counts[terms].prod(axis=1)[:, None] * counts[by] <= _MONOMIALS)

    def _best(self, scores: Floats, bar: float, most: int) -> Ints:
        order = np.argsort(-scores, kind="stable")
        families = self._owner[order[scores[order] >= bar]]
        return families[np.sort(np.unique(families, return_index=True)[1])][:most]

    def _alone(self, residual: Floats) -> Floats:
        """The z-score of each low function."""
        pulls = residual / (np.abs(residual).max() or 1.0)

        def sums(rows: slice) -> Floats:
            parts = self._values(rows, self._low) * pulls[rows]
            return np.array([parts.sum(axis=1), np.einsum("ij,ij->i", parts, parts)])

        totals, squares = np.sum(parallel_map(sums, self._pieces(self._low)), axis=0)
        return np.abs(totals) / np.sqrt(np.maximum(squares, 1e-30))

    def _values(self, rows: slice, which: Ints) -> Floats:
        functions = self._study.functions
        values = functions.values(self._study.x[rows], which)
        return np.subtract(values, functions.centre[which, None], out=values)

    def _pieces(self, which: Ints) -> list[slice]:
        return spans(len(self._study.x), max(1024, _PIECE_VALUES // len(which)))


def _joined(terms: Ints, functions: Ints) -> Ints:
    """Each term times its function."""
    members = np.column_stack([terms, functions]).astype(np.uint64)  # So that padding sorts last.
    return np.sort(members, axis=1).astype(np.int64)


def _distinct(members: Ints) -> Ints:
    """Where each first stands."""
    return np.sort(np.unique(covering(members, 1 << 24)[1], return_index=True)[1])
