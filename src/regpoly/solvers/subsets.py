"""The few terms that fit best: forward selection, improved by exchanges."""

import numpy as np
from scipy.linalg import solve_triangular

from regpoly.solvers.problem import Problem
from regpoly.support.compiled import Floats, Ints
from regpoly.support.parallel import checkpoint
from regpoly.terms import divisors

# A column that the chosen ones explain but for this share adds nothing that can be trusted.
_DEPENDENT = 1e-11
_PROPOSALS = 12

Choice = frozenset[int]


class Parents:
    """For the columns of a problem, those whose terms divide theirs."""

    def __init__(self, problem: Problem) -> None:
        self._scaling = problem.scaling
        self._column = {term: column for column, term in enumerate(problem.scaling.ids.tolist())}
        self._known: dict[int, Choice] = {}

    def closure(self, columns: Choice) -> Choice:
        return columns.union(*map(self._of, columns))

    def _of(self, column: int) -> Choice:
        if column not in self._known:
            terms = self._scaling.terms
            found = terms.locate(divisors(terms.monomials(self._scaling.ids[[column]]))).tolist()
            self._known[column] = frozenset(self._column[t] for t in found if t in self._column)
        return self._known[column]


class BestSubsets:
    """The best subset found of each size up to `most`; with `parents`, only closed ones."""

    def __init__(self, problem: Problem, most: int, parents: Parents | None) -> None:
        self._bordered, self._parents = problem.bordered, parents
        self._most = min(most, len(problem))
        self._slack = 1e-13 * problem.total
        self._best: dict[int, tuple[float, Choice]] = {0: (problem.total, frozenset())}
        # Growing can miss a small subset that shrinking a larger one finds, so go a little past.
        self._reach = min(self._most + 3, len(problem), max(problem.rows - 1, 1))
        self._queue = [0] if len(problem) else []
        while self._queue:
            checkpoint()
            self._queue.sort(reverse=True)
            self._explore(self._best[self._queue.pop()][1])

    def __getitem__(self, size: int) -> Ints:
        """The best with at most this many."""
        fitting = [self._best[own] for own in sorted(self._best) if own <= size]
        return np.array(sorted(min(fitting, key=lambda found: found[0])[1]), dtype=np.int64)

    def _explore(self, subset: Choice) -> None:
        """Offer the most promising additions, exchanges and removals."""
        chosen = sorted(subset)
        explained, inverse = self._project(chosen)
        left = self._bordered.diagonal()[:-1] - np.square(explained[:, :-1]).sum(axis=0)
        slopes = self._bordered[-1, :-1] - explained[:, -1] @ explained[:, :-1]
        gains = _gains(slopes, left, chosen)
        tries = _PROPOSALS if self._parents else 1
        for column in _largest(gains, tries):
            self._offer(subset | {column})
        if self._parents:
            for column in _largest(gains, len(gains)):
                if len(self._parents.closure(subset | {column})) == len(subset) + 1:
                    self._offer(subset | {column})
                    break
        if not chosen:
            return
        # Row i is what removing chosen[i] gives back to each column, and last to the target.
        freed = (inverse / np.linalg.norm(inverse, axis=0)).T @ explained
        losses = freed[:, -1] ** 2
        for i in _largest(1 / (losses + 1e-300), tries):
            self._offer(subset - {chosen[i]})
        exchanged = _gains(
            slopes + freed[:, -1:] * freed[:, :-1], left + freed[:, :-1] ** 2, chosen
        )
        for at in _largest((exchanged - losses[:, None]).ravel(), tries):
            i, column = divmod(at, len(left))
            self._offer(subset - {chosen[i]} | {column})

    def _project(self, chosen: list[int]) -> tuple[Floats, Floats]:
        """Every column in an orthonormal basis of the chosen ones, and L⁻¹ for their Gram."""
        rows = self._bordered[chosen]
        if not chosen:
            return rows, rows
        factor = np.linalg.cholesky(rows[:, chosen] + 1e-14 * np.eye(len(chosen)))
        inverse = solve_triangular(factor, np.eye(len(chosen)), lower=True)
        return inverse @ rows, inverse

    def _offer(self, subset: Choice) -> None:
        subset = self._parents.closure(subset) if self._parents else subset
        size, chosen = len(subset), sorted(subset)
        if not 0 < size <= self._reach:
            return
        try:
            factor = np.linalg.cholesky(self._bordered[chosen][:, chosen] + 1e-14 * np.eye(size))
        except np.linalg.LinAlgError:
            return
        explained = solve_triangular(factor, self._bordered[-1, chosen], lower=True)
        error = float(self._bordered[-1, -1] - explained @ explained)
        if size not in self._best or error < self._best[size][0] - self._slack:
            self._best[size] = error, subset
            if size not in self._queue:
                self._queue.append(size)


def _gains(slopes: Floats, left: Floats, chosen: list[int]) -> Floats:
    """By how much adding each column would lower the error."""
    gains = np.where(left > _DEPENDENT, slopes**2 / np.maximum(left, _DEPENDENT), 0.0)
    gains[..., chosen] = 0.0
    return gains


def _largest(values: Floats, count: int) -> list[int]:
    """Positions of the largest positive values, largest first."""
    top = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return [at for at in top[np.argsort(-values[top], kind="stable")].tolist() if values[at] > 0]
