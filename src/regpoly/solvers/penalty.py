"""The penalty, apart from its strength alpha."""

from dataclasses import dataclass, replace

import numpy as np

from regpoly.support.compiled import Floats, Ints

FREE, FORBIDDEN = 1e-140, 1e140
"""Beyond these factors a term is free or forbidden to every digit, and squares overflow."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Penalty:
    """Σⱼ r·|fⱼθⱼ| + (1 − r)/2·(fⱼθⱼ)², with r the `l1_ratio` and f the `factors`."""

    l1_ratio: float = 0.0
    standardize: bool = True
    """Whether θ are the coefficients of standardised terms, or of terms in the user's units."""
    factors: Floats | None = None
    """One for each term of the tree, or None for all 1. A term with 0 is not penalised."""

    is_prior: bool = False
    """Whether f² are a prior's precisions, which count for less beside a greater weight of rows."""

    def on(self, weight: float) -> "Penalty":
        if not self.is_prior or self.factors is None:
            return self
        return replace(self, factors=self.factors / np.sqrt(weight), is_prior=False)

    def of(self, ids: Ints, units: Floats) -> Floats:
        """The factors on the coefficients φ of standardised terms, where θ = units·φ."""
        return np.clip(
            units if self.factors is None else units * self.factors[ids], FREE, FORBIDDEN
        )
