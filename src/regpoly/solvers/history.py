"""The track that a descent took, in bounded memory."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from regpoly.polynomial import Basis, Polynomial
from regpoly.support import packed
from regpoly.support.compiled import Floats, Ints

_GROWTH = 1.02
_MOST_VALUES = 1_000_000
LANDSCAPE_TERMS = 100


class History(Struct, frozen=True, forbid_unknown_fields=True):
    """The cost J and the coefficients after some of the steps (for SGD, epochs).

    Every early step is kept, later ones more and more thinly, and always the last. A row of
    `coefficients` is the constant and then θ, for the terms that vary.
    """

    learning_rate: float
    converged: bool
    iterations: tuple[int, ...]
    costs: tuple[float, ...]
    packed_coefficients: bytes
    # What θ multiplies: z = (term of (x − centre) / scale − offset) · gain.
    packed_monomials: bytes
    centre: tuple[float, ...]
    scale: tuple[float, ...]
    offset: bytes
    gain: bytes
    # J = ‖(1, −coefficients)·root‖² + 2·l1·‖θ‖₁ + l2·‖θ‖²; the root is kept for few terms only.
    root: bytes
    l1: float
    l2: float

    def __repr__(self) -> str:
        return f"History({self.iterations[-1]:,} steps, cost {self.costs[-1]:.6g})"

    @property
    def coefficients(self) -> Floats:
        return packed.floats(self.packed_coefficients).reshape(len(self.iterations), -1)

    @property
    def monomials(self) -> Ints:
        return packed.monomials(self.packed_monomials, len(packed.floats(self.gain)))

    def polynomial(self, coefficients: Floats) -> Polynomial:
        """The fit that a row of coefficients stands for."""
        coef = coefficients[1:] * packed.floats(self.gain)
        constant = coefficients[0] - coef @ packed.floats(self.offset)
        monomials = np.vstack([np.full((1, self.monomials.shape[1]), -1), self.monomials])
        basis = Basis(np.array(self.centre), np.array(self.scale))
        return Polynomial.of(monomials, basis, np.append(constant, coef))

    def cost_at(self, coefficients: Floats) -> Floats | None:
        """J at any coefficients (along the last axis), or None if there were too many terms."""
        if not self.root:
            return None
        root = packed.floats(self.root).reshape(coefficients.shape[-1] + 1, -1)
        theta = coefficients[..., 1:]
        error = np.square(root[0] - coefficients @ root[1:]).sum(axis=-1)
        return error + (2 * self.l1 * np.abs(theta) + self.l2 * theta**2).sum(axis=-1)


def milestones(last: int, terms: int) -> Iterator[int]:
    """The steps to record, up to `last`: a few hundred for a million steps."""
    growth = max(_GROWTH, last ** (terms / _MOST_VALUES))
    step = 0
    while step < last:
        step = min(last, max(step + 1, int(step * growth)))
        yield step
