"""What the residuals point to that the prior has no reason to try.

Among many inputs only some can be in play, and a pair may matter though neither does alone.
"""

import math
from itertools import islice

import numpy as np
from scipy.special import chdtrc, ndtri

from regpoly.axes import spans_of
from regpoly.basis.hats import Hats
from regpoly.learning.posterior import Study
from regpoly.learning.prior import HATS_SLOPE, Limits, Pair
from regpoly.support.compiled import Floats, Ints
from regpoly.support.parallel import spans

_FIRST_INPUTS, _MORE_INPUTS, _MORE_PAIRS, _MORE_PIECED = 64, 60, 6, 3
_DEGREES = 3
_FALSE_ALARM = 0.05
# All pairs cost rows × functions², so they are looked at once, and only up to this many functions.
_PAIRED_FUNCTIONS = 1500
# Pairs are tried beyond their straight lines while functions × √rows is no more than this.
_CURVED_PAIRS = 10_000


class Screen:
    def __init__(self, study: Study, limits: Limits) -> None:
        self._study, functions = study, study.functions
        self._low = np.flatnonzero((functions.order <= _DEGREES) & ~functions.is_local)
        self._owner, self._input = functions.family[self._low], functions.input[self._low]
        is_block = np.isin(self._input, limits.alone)
        self._blocks = np.unique(self._owner[is_block])
        self._joins = ~is_block & (limits.interaction > 1)
        self._is_line = functions.order[self._low] == 1
        self._may_pair_all = self._is_line.sum() <= _PAIRED_FUNCTIONS

    def first(self, residual: Floats) -> tuple[Ints, Floats]:
        """The inputs to begin with, and how strongly each shows alone."""
        alone, _ = self._scores(residual, self._low[:0])
        inputs = np.union1d(self._best(alone, 0.0, _FIRST_INPUTS), self._blocks).astype(np.int64)
        return inputs, np.bincount(self._owner, alone**2)[inputs].astype(float) + 1

    def missed(self, residual: Floats, in_play: Ints) -> tuple[Ints, dict[Pair, float]]:
        """The inputs that stand out, and the pairs that do, each with a guess at its log λ."""
        playing = self._joins & np.isin(self._owner, in_play)
        paired = self._joins & self._is_line if self._may_pair_all else playing & self._is_line
        if playing.sum() * len(residual) ** 0.5 <= _CURVED_PAIRS:
            paired |= playing
        self._may_pair_all, lines = False, np.flatnonzero(paired)[:_PAIRED_FUNCTIONS]
        alone, together = self._scores(residual, lines)
        bar = -float(ndtri(_FALSE_ALARM / 2 / len(alone)))
        return self._best(alone, bar, _MORE_INPUTS), self._pairs(together, lines)

    def pieces(self, residual: Floats) -> dict[int, float]:
        """The families of hats whose ranges differ most in their residuals, the clearest first,
        each with a guess at its log λ."""
        functions, found = self._study.functions, []
        local = np.unique(functions.family[functions.is_local]).tolist()
        own_variables = [span.start for span in spans_of(functions.columns)]
        for number in local:
            hats = functions.families[number]
            assert isinstance(hats, Hats)
            values = self._study.x[:, own_variables[hats.position]]
            finest = np.sort(hats.corners[:, 1])
            ranges, count = finest.searchsorted(values), len(finest) + 1
            sums = np.array([np.bincount(ranges, each, count) for each in (residual, residual**2)])
            for order in range(int(hats.orders.max()), 0, -2):
                cuts = finest.searchsorted(np.sort(hats.corners[hats.orders <= order, 1])) + 1
                squares = np.square(_z(*np.add.reduceat(sums, [0, *cuts], axis=1))).sum()
                if chdtrc(len(cuts), squares) * len(local) < _FALSE_ALARM:
                    size = np.log((squares / len(cuts) - 1) / len(residual))
                    clearness = (squares - len(cuts)) / len(cuts) ** 0.5
                    found.append((clearness, number, float(size - HATS_SLOPE * (order - 1))))
        guesses: dict[int, float] = {}
        for _, number, size in sorted(found, reverse=True):
            guesses.setdefault(number, size)
        return dict(islice(guesses.items(), _MORE_PIECED))

    def _pairs(self, together: Floats, lines: Ints) -> dict[Pair, float]:
        """By χ², over the products of two inputs' functions."""
        inputs, starts = np.unique(self._owner[lines], return_index=True)
        if len(inputs) < 2:
            return {}
        squares, counts = (
            np.add.reduceat(np.add.reduceat(table, starts), starts, axis=1)
            for table in (together**2, 1.0 * (together > 0))
        )
        i, j = np.nonzero(squares > counts + 6)
        chances = chdtrc(counts[i, j], squares[i, j]) * math.comb(len(inputs), 2)
        order = np.argsort(chances, kind="stable")[: min(_MORE_PAIRS, sum(chances < _FALSE_ALARM))]
        sizes = np.log((squares[i, j] / counts[i, j] - 1) / len(self._study.x))
        return {(int(inputs[i[at]]), int(inputs[j[at]])): float(sizes[at]) for at in order}

    def _best(self, scores: Floats, bar: float, most: int) -> Ints:
        order = np.argsort(-scores, kind="stable")
        inputs = self._owner[order[scores[order] >= bar]]
        return inputs[np.sort(np.unique(inputs, return_index=True)[1])][:most]

    def _scores(self, residual: Floats, lines: Ints) -> tuple[Floats, Floats]:
        """The z-score of each low function, and of each pair of `lines`, against w·residual."""
        functions, x = self._study.functions, self._study.x
        pull = residual / (np.abs(residual).max() or 1.0)
        alone, together = np.zeros((2, len(self._low))), np.zeros((2, len(lines), len(lines)))
        for rows in spans(len(x), max(256, 2_000_000 // len(self._low))):
            values = functions.values(x[rows], self._low) - functions.centre[self._low, None]
            parts = values * pull[rows]
            alone += parts.sum(axis=1), np.einsum("ij,ij->i", parts, parts)
            left, right = parts[lines].astype(np.float32), values[lines].astype(np.float32)
            together[0] += left @ right.T
            together[1] += np.square(left) @ np.square(right).T
        owner = self._input[lines]
        return _z(*alone), np.where(owner[:, None] < owner, _z(*together), 0.0)


def _z(total: Floats, squares: Floats) -> Floats:
    return np.abs(total) / np.sqrt(np.maximum(squares, 1e-30))
