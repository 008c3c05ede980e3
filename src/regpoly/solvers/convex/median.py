"""The median of sizes that are never all at hand, from one pass and a guess.

Bins narrow toward the guess, down to neighbouring doubles, and each keeps its least and greatest
value. So the median is good to a hundredth of the guess's error, and exact once that is small.
"""

from dataclasses import dataclass

import numpy as np

from regpoly.support.compiled import Floats

_FINEST, _PER_E_FOLD, _SIDE = 1e-15, 100, 4_200


@dataclass(frozen=True)
class Tally:
    counts: Floats
    least: Floats
    greatest: Floats

    @classmethod
    def of(cls, sizes: Floats, guess: float) -> "Tally":
        with np.errstate(divide="ignore", over="ignore"):
            away = np.clip(np.log(sizes / guess), -700, 700)
        steps = np.sign(away) * np.ceil(_PER_E_FOLD * np.log1p(np.abs(away) / _FINEST))
        bins, count = steps.astype(np.int64) + _SIDE, 2 * _SIDE + 1
        least, greatest = np.full(count, np.inf), np.zeros(count)
        np.minimum.at(least, bins, sizes)
        np.maximum.at(greatest, bins, sizes)
        return cls(np.bincount(bins, minlength=count).astype(np.float64), least, greatest)

    def merge(self, other: "Tally") -> "Tally":
        return Tally(
            self.counts + other.counts, np.minimum(self.least, other.least),
            np.maximum(self.greatest, other.greatest),
        )  # fmt: skip

    def median(self) -> float:
        ends = np.cumsum(self.counts)
        ranks = np.array([(ends[-1] - 1) // 2, ends[-1] // 2])
        bins = np.searchsorted(ends, ranks, "right")
        share = (ranks - ends[bins] + self.counts[bins]) / np.maximum(self.counts[bins] - 1, 1)
        return float(np.mean(self.least[bins] * (1 - share) + self.greatest[bins] * share))
