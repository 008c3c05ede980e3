"""The few columns that best give a target: forward selection, improved by exchanges."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri

from regpoly.support.compiled import Floats, Ints

# A column that the chosen ones explain but for this share adds nothing that can be trusted.
_DEPENDENT = 1e-10
_EXHAUSTED = 1e-14
# Each degree costs a candidate a tenth of its gain, and an exchange this share of the error.
_DEGREE_DISCOUNT, _DEGREE_COST = 0.9, 0.005
_EXCHANGED_UP_TO, _MOST_EXCHANGES = 30, 4


@dataclass(frozen=True, eq=False)
class Gram:
    """Of some columns and last the target, less `removed`ᵀ · `removed`, made a row at a time."""

    whole: Floats
    removed: Floats

    def diagonal(self) -> Floats:
        return self.whole.diagonal() - np.einsum("ij,ij->j", self.removed, self.removed)

    def row(self, column: int) -> Floats:
        return self.whole[column] - self.removed[:, column] @ self.removed


class Subsets:
    """Iterating adds a column at a time, so a subset does not depend on how far one goes."""

    def __init__(self, gram: Gram, degrees: Ints, floor: float) -> None:
        """`floor` is the error that is left with every column."""
        self._gram, self._degrees, self._floor = gram, degrees, floor
        self._diagonal, self._cross = gram.diagonal(), gram.row(-1)
        self._least = _DEPENDENT * gram.whole.diagonal()[:-1] + 1e-300
        self._discount = _DEGREE_DISCOUNT**degrees
        self._rows: dict[int, Floats] = {}
        self._restart([])

    def __iter__(self) -> Iterator[list[int]]:
        while len(self.chosen) < len(self._degrees):
            gains = self._gains(self._slopes[:-1], self._left[:-1])
            if not gains.max() > _EXHAUSTED * self._diagonal[-1]:
                return
            self._add(int(np.argmax(gains * self._discount)))
            for _ in range(_MOST_EXCHANGES * (1 < len(self.chosen) <= _EXCHANGED_UP_TO)):
                if not self._exchange():
                    break
            yield list(self.chosen)

    @property
    def error(self) -> float:
        return max(self._floor + float(self._left[-1]), _EXHAUSTED * float(self._diagonal[-1]))

    def coefficients(self) -> Floats:
        return self._inverse() @ self._explained[: len(self.chosen), -1]

    def _inverse(self) -> Floats:
        """Of the chosen columns' upper Cholesky factor."""
        return dtrtri(np.triu(self._explained[: len(self.chosen), self.chosen]))[0]

    def _restart(self, chosen: list[int]) -> None:
        self.chosen: list[int] = []
        # Row i has every column's part along the i-th orthonormalised choice.
        self._explained = np.empty((_EXCHANGED_UP_TO, len(self._cross)))
        self._left, self._slopes = self._diagonal.copy(), self._cross.copy()
        for column in chosen:
            self._add(column)

    def _add(self, column: int) -> None:
        size = len(self.chosen)
        if column not in self._rows:
            self._rows[column] = self._gram.row(column)
        if size == len(self._explained):
            self._explained = np.vstack([self._explained, self._explained])
        before = self._explained[:size]
        row = self._rows[column] - before[:, column] @ before
        row /= np.sqrt(max(row[column], self._least[column]))
        self._explained[size] = row
        self._left -= row * row
        self._slopes -= row[-1] * row
        self.chosen.append(column)

    def _gains(self, slopes: Floats, left: Floats) -> Floats:
        gains = slopes * slopes / np.where(left > self._least, left, np.inf)
        gains[..., self.chosen] = 0.0
        return gains

    def _exchange(self) -> bool:
        chosen, inverse = self.chosen, self._inverse()
        # Row i is what removing chosen[i] gives back to each column, and last to the target.
        freed = inverse / np.linalg.norm(inverse, axis=1)[:, None] @ self._explained[: len(chosen)]
        slopes = self._slopes[:-1] + freed[:, -1:] * freed[:, :-1]
        gains = self._gains(slopes, self._left[:-1] + freed[:, :-1] ** 2)
        errors = (self.error + freed[:, -1:] ** 2 - gains) / self.error
        costs = errors + _DEGREE_COST * (self._degrees - self._degrees[chosen, None])
        costs[gains == 0] = np.inf
        out, into = divmod(int(np.argmin(costs)), len(self._degrees))
        if (
            costs[out, into] > 1 - _DEGREE_COST / 2
            or self.error < 10 * _EXHAUSTED * self._diagonal[-1]
        ):
            return False
        self._restart([*chosen[:out], *chosen[out + 1 :], into])
        return True
