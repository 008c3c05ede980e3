"""A problem's coefficients as one vector z, the constant first, and passes over its rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from regpoly.polynomial import Polynomial
from regpoly.polynomial.expansion import expand
from regpoly.rows.batches import Batch, Rows, joined, merge_all
from regpoly.solvers import ridge
from regpoly.solvers.problem import Problem, Scaling
from regpoly.summary.precision import EPS, RANK_CUT
from regpoly.summary.summary import root_of
from regpoly.support import lapack
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.support.parallel import checkpoint, spans

T = TypeVar("T")
Pick = Callable[[Batch, Floats], Ints]
"""From rows and their errors to the places of those to keep."""

_BLOCK_VALUES = 1_000_000
# A direction that the rows leave free is held this firmly in a step, so that only a constraint or
# a penalty moves it.
_SLACK = 1e-5


@dataclass(frozen=True, eq=False)
class Frame:
    """The fit is z · columns, where the columns are 1 and the problem's standardised terms."""

    scaling: Scaling
    mean_weight: float
    whitener: Floats
    """Its rows combine the columns into functions that are orthonormal on the data, or zero."""
    root: Floats
    """The inverse of the whitener's transpose. RᵀR is the Gram matrix, in the directions fixed."""
    rank: int
    """How many directions the rows fix. They come first."""

    @classmethod
    def of(cls, problem: Problem) -> tuple["Frame", Floats]:
        """With the z of least squares."""
        scaling, first = problem.scaling, int(problem.scaling.intercept)
        found, count = ridge.least_squares(problem), len(problem)
        matrix = root_of(problem.bordered) if problem.root is None else problem.root
        directions, lengths = np.eye(count + first), np.ones(count + first)
        if count:
            padded = np.hstack([matrix[:-1], np.zeros((count, max(count - matrix.shape[1], 0)))])
            directions[first:, first:], values, _ = lapack.svd(padded)
            lengths[first : first + found.rank] = np.maximum(values[: found.rank], RANK_CUT)
        frame = cls(
            scaling, problem.weight / problem.rows, (directions / lengths).T,
            (directions * lengths).T, found.rank + first,
        )  # fmt: skip
        return frame, np.append([scaling.y_mean] * first, found.phi)

    def __len__(self) -> int:
        return len(self.root)

    @lazy
    def firmness(self) -> Floats:
        """A root of the squared loss's curvature."""
        return self.root * np.where(np.arange(len(self)) < self.rank, 1.0, _SLACK)[:, None]

    def padded(self, per_term: np.ndarray, constant: float = 0.0) -> np.ndarray:
        return np.append(constant, per_term) if self.scaling.intercept else per_term

    def split(self, z: Floats) -> tuple[Scaling, Floats]:
        """A scaling that has this constant, and φ."""
        if not self.scaling.intercept:
            return self.scaling, z
        return replace(self.scaling, y_mean=float(z[0])), z[1:]

    def polynomial(self, z: Floats) -> Polynomial:
        scaling, phi = self.split(z)
        return scaling.polynomial(phi)

    def columns(self, x: Floats) -> Floats:
        """Columns × rows."""
        scaling = self.scaling
        values = expand(scaling.terms, scaling.basis, x)[self.padded(scaling.ids, 0)]
        values -= self.padded(scaling.mean)[:, None]
        values /= self.padded(scaling.deviation, 1.0)[:, None]
        return values

    def gradient(self, problem: Problem, z: Floats) -> Floats:
        """Of half the mean squared error, from the summary."""
        scaling, phi = self.split(z)
        return self.padded(-problem.slopes(phi), scaling.y_mean - problem.scaling.y_mean)

    def rounding(self, z: Floats) -> float:
        """The typical error in a fitted value, as `predict` adds it up."""
        return EPS * float(np.abs(z) @ self._sizes)

    def resolution(self, z: Floats) -> float:
        """The same as the columns give it, which cancel far less than their powers may."""
        return EPS * float(np.abs(z) @ self.padded(self.scaling.column_sizes, 1.0))

    @lazy
    def _sizes(self) -> Floats:
        return self.padded(self.scaling.sizes, 1.0)


class Block:
    """Some rows, each multiplied by the root of its weight, where weights average 1."""

    def __init__(self, frame: Frame, batch: Batch) -> None:
        self.frame, self.batch = frame, batch
        self.root = 1.0 if batch.weights is None else np.sqrt(batch.weights / frame.mean_weight)

    @lazy
    def columns(self) -> Floats:
        return self.frame.columns(self.batch.x) * self.root

    @lazy
    def whitened(self) -> Floats:
        return self.frame.whitener @ self.columns

    @lazy
    def gram(self) -> Floats:
        """Of the whitened columns."""
        return self.whitened @ self.whitened.T

    def errors(self, fit: Floats | Polynomial) -> Floats:
        """Of a z, or of a polynomial as `predict` evaluates it."""
        if isinstance(fit, Polynomial):
            return (self.batch.y - fit(self.batch.x)) * self.root
        return self.batch.y * self.root - fit @ self.columns


class Picked(NamedTuple):
    """Some of the rows, with their errors."""

    batch: Batch
    errors: Floats
    squares: float
    """Σ e² of all rows."""

    @classmethod
    def of(cls, pick: Pick, fit: Floats | Polynomial, block: Block) -> "Picked":
        errors = block.errors(fit)
        return cls(numbered(block.batch), errors, float(errors @ errors)).thinned(pick)

    @classmethod
    def merged(cls, pick: Pick, a: "Picked", b: "Picked") -> "Picked":
        batch, errors = joined([a.batch, b.batch]), np.append(a.errors, b.errors)
        return cls(batch, errors, a.squares + b.squares).thinned(pick)

    def thinned(self, pick: Pick) -> "Picked":
        kept = pick(self.batch, self.errors)
        return Picked(self.batch.take(kept), self.errors[kept], self.squares)


def numbered(batch: Batch) -> Batch:
    """Its rows keep their positions in the data, however they are taken and joined."""
    return replace(batch, origins=batch.positions(), groups=None)


class Passes:
    """Over rows of any number, a block at a time. A lone block is kept from pass to pass."""

    def __init__(self, frame: Frame, rows: Callable[[], Rows]) -> None:
        self.frame, self._rows = frame, rows

    @lazy
    def rows(self) -> Rows:
        """Not fetched for a loss that a summary serves."""
        return self._rows()

    @lazy
    def lone(self) -> Block | None:
        """All the rows, if one block holds them."""
        is_lone = self.rows.count <= _block_rows(self.frame)
        return Block(self.frame, self.sample()) if is_lone else None

    def __call__(self, work: Callable[[Block], T], merge: Callable[[T, T], T], what: str) -> T:
        if self.lone:
            checkpoint()
            return work(self.lone)
        return self.rows.reduce(partial(_in_blocks, self.frame, work, merge), merge, what)

    def picked(self, pick: Pick, fit: Floats | Polynomial, what: str) -> Picked:
        return self(partial(Picked.of, pick, fit), partial(Picked.merged, pick), what)

    def sample(self) -> Batch:
        """As many rows as a block holds."""
        return self.rows.sample(_block_rows(self.frame))


def _block_rows(frame: Frame) -> int:
    return min(max(_BLOCK_VALUES // len(frame.scaling.terms), 4_096), 32_768)


def _in_blocks(
    frame: Frame, work: Callable[[Block], T], merge: Callable[[T, T], T], batch: Batch
) -> T | None:
    def one(part: slice) -> T:
        checkpoint()
        return work(Block(frame, batch.take(part)))

    return merge_all(merge, map(one, spans(len(batch), _block_rows(frame))))
