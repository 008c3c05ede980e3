"""Lasso and elastic net over very many terms.

The active-set method solves exactly on a working set of explicit columns. A check of every other
term then finds those that should join. When none should, the working set's dual point is feasible
for the whole problem, so its certificate is the whole problem's.
"""

import numpy as np

from regpoly.solvers.active_set import ActiveSet
from regpoly.solvers.columns import Columns
from regpoly.solvers.problem import Solutions
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_DENSE

_LEAST_GROWTH = 64


class WorkingSet:
    def __init__(self, columns: Columns, l1_ratio: float) -> None:
        self._columns, self._l1_ratio = columns, l1_ratio
        self.members = np.zeros(0, dtype=np.int64)
        self._problem = columns.problem(self.members)
        self._phi = np.zeros(0)
        self._solver: ActiveSet | None = None
        # The alpha below which each term would enter, given the current residual.
        self._entry = np.abs(columns.cross) / (columns.scaling.factors * l1_ratio)

    def __call__(self, alphas: Floats) -> Solutions:
        found = [self._solve(alpha) for alpha in alphas.tolist()]
        used = np.unique(np.concatenate([columns for columns, _, _ in found]))
        phi = np.zeros((len(alphas), len(used)))
        for row, (columns, values, _) in zip(phi, found, strict=True):
            row[np.searchsorted(used, columns)] = values
        gaps = np.array([gap for _, _, gap in found])
        return Solutions(self._columns.scaling.select(used), phi, gaps)

    def _solve(self, alpha: float) -> tuple[np.ndarray, Floats, float]:
        gap, solved = 0.0, not len(self.members)
        # The margin leaves the verdict on a near tie to the exact columns of the working set.
        while (grow := bool((self._entry > alpha * (1 - 1e-7)).any())) or not solved:
            if grow:
                self._grow(alpha)
            assert self._solver is not None
            found = self._solver(np.array([alpha]))
            self._phi, gap, solved = found.phi[0], float(found.gaps[0]), True
            root = self._problem.require_root()
            slopes = self._columns.slopes(root[-1] - self._phi @ root[:-1])
            self._entry = np.abs(slopes) / (self._columns.scaling.factors * self._l1_ratio)
            self._entry[self.members] = 0.0
        active = self._phi != 0
        return self.members[active], self._phi[active], gap

    def _grow(self, alpha: float) -> None:
        active = np.flatnonzero(self._phi)
        room = max(_LEAST_GROWTH, len(active))
        if len(active) + _LEAST_GROWTH > MAX_DENSE:
            raise RegpolyError(
                f"at alpha = {alpha:.3g} the fit needs more than {MAX_DENSE:,} non-zero terms, "
                "which is the limit. Raise alpha or l1_ratio, or use ridge."
            )
        # Near misses join too: they are likely to enter next, and each check is a full pass.
        added = np.flatnonzero(self._entry > 0.8 * alpha)
        if len(added) > room:
            added = added[np.argpartition(-self._entry[added], room)[:room]]
        kept = active if len(self.members) > 3 * room + 256 else np.arange(len(self.members))
        self.members = np.append(self.members[kept], added)
        self._problem = self._columns.extended(self._problem, kept, added, self.members)
        self._phi = np.append(self._phi[kept], np.zeros(len(added)))
        self._solver = ActiveSet(self._problem, self._l1_ratio, self._phi if len(active) else None)
