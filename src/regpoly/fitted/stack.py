"""Many small polynomials of one shape, held as arrays so that no step visits each in Python."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs
from scipy.special import comb, stdtr, stdtrit

from regpoly.fitted.finding import note
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.uncertainty import Spread
from regpoly.polynomial import Basis, Polynomial
from regpoly.support.compiled import (
    BLOCKS,
    INT,
    INTS,
    STRIDED_MATRIX,
    VECTOR_OUT,
    Floats,
    Ints,
    kernel,
)
from regpoly.support.lazy import lazy
from regpoly.support.parallel import parallel_map, spans
from regpoly.terms import Terms

# The columns of `facts`. The errors and the total are weighted mean squares.
ROWS, WEIGHT, TARGET_MEAN, TOTAL, ERROR, CV_ERROR, FREEDOM, GAP = range(FACTS := 8)
# The rows of a group's `inputs`.
CENTRE, SCALE, LOW, HIGH = range(INPUT_FACTS := 4)
# The rows of a group's `parts`. From FACTOR on stands L, with LLᵀ the Gram matrix of the
# standardised terms plus the ridge. Its first row and column, for the constant, are unused.
MEAN, DEVIATION, COEF, COEF_LOW, FACTOR = range(5)
# The rows of what `evaluated` gives.
VALUE, LEVERAGE, OUTSIDE = range(3)

_LEAN = (
    "This model was saved among very many, without its checks of the residuals. "
    "Fit its group alone to have them."
)


@dataclass(frozen=True, eq=False)
class Stack:
    """An entry for each level; one with no rows stands for a group that was not solved here."""

    template: Fitted
    """One of the models, for all that they share."""
    terms: Terms
    facts: Floats
    inputs: Floats
    parts: Floats

    @lazy
    def solved(self) -> np.ndarray:
        return self.facts[:, ROWS] > 0

    def take(self, groups: Any) -> "Stack":
        return replace(
            self, facts=self.facts[groups], inputs=self.inputs[groups], parts=self.parts[groups]
        )

    def is_sound(self) -> bool:
        """Whether arrays from a file could have come from a fit."""
        solved = self.take(np.flatnonzero(self.solved))
        diagonal = np.einsum("gtt->gt", solved.parts[:, FACTOR + 1 :, 1:])
        positive = (
            solved.facts[:, [WEIGHT, TOTAL, FREEDOM]],
            solved.parts[:, DEVIATION, 1:],
            diagonal,
        )
        return bool(
            len(solved.facts)
            and all(np.isfinite(array).all() for array in (self.facts, self.inputs, self.parts))
            and all((array > 0).all() for array in positive)
            and (solved.facts[:, [ERROR, CV_ERROR, GAP]] >= 0).all()
            and (np.frexp(solved.inputs[:, SCALE])[0] == 0.5).all()
            and (solved.inputs[:, LOW] <= solved.inputs[:, HIGH]).all()
        )

    def sigma(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.sqrt(self.facts[:, ERROR] * self.facts[:, WEIGHT] / self.facts[:, FREEDOM])

    def reach(self, level: float) -> Floats:
        """σ times Student's t."""
        self.template.uncertainty.quantile(level)
        freedoms, which = np.unique(self.facts[:, FREEDOM], return_inverse=True)
        return self.sigma() * stdtrit(freedoms, (1 + level) / 2)[which]

    def evaluated(self, x: Floats, groups: Ints, with_leverage: bool) -> Floats:
        """VALUE, LEVERAGE and OUTSIDE for each row; the first is NaN where its group is -1."""

        found = np.empty((3, len(x)))

        def evaluate(rows: slice) -> None:
            _evaluate(
                x[rows], groups[rows], self.terms.parent, self.terms.variable,
                self.inputs, self.parts, int(with_leverage), *found[:, rows],
            )  # fmt: skip

        parallel_map(evaluate, spans(len(x), 100_000))
        return found

    def polynomial(self, group: int) -> Polynomial:
        inputs, parts = self.inputs[group], self.parts[group]
        basis = Basis(inputs[CENTRE], inputs[SCALE])
        return Polynomial(self.terms, basis, parts[COEF], parts[COEF_LOW])

    def coefficients(self, groups: Ints, level: float) -> Floats:
        """Of plain powers: value, standard error, low, high and p, each as groups × terms."""
        origin = np.zeros(self.terms.variables)
        values = np.array([self.polynomial(g).about(origin).unscaled() for g in groups.tolist()])
        pieces = spans(len(groups), max(1, 2**20 // len(self.terms) ** 2))
        roots = np.vstack([self.take(groups[piece])._roots() for piece in pieces])
        errors, half = (
            spread[groups, None] * roots for spread in (self.sigma(), self.reach(level))
        )
        with np.errstate(all="ignore"):
            tests = 2 * stdtr(self.facts[groups, FREEDOM, None], -np.abs(values / errors))
        return np.array([values, errors, values - half, values + half, tests])

    def _roots(self) -> Floats:
        """The standard errors of the coefficients of plain powers, in units of σ."""
        parts, powers = self.parts, self.terms.powers()
        root = np.zeros_like(parts[:, FACTOR:])
        root[:, 1:, 1:] = np.linalg.inv(parts[:, FACTOR + 1 :, 1:]).transpose(0, 2, 1)
        root[:, 1:] /= parts[:, DEVIATION, 1:, None]
        root[:, 0] = -np.einsum("gt,gts->gs", parts[:, MEAN, 1:], root[:, 1:])
        root[:, 0, 0] = 1.0
        change = np.ones_like(root)  # The share of each centred term in each plain one.
        for v, power in enumerate(powers.T):
            centre, scale = (self.inputs[:, row, v, None, None] for row in (CENTRE, SCALE))
            shifted = (-centre / scale) ** np.maximum(power - power[:, None], 0)
            change *= comb(power, power[:, None]) * shifted / scale ** power[:, None]
        return np.sqrt(np.square(change @ root).sum(axis=2) / self.facts[:, WEIGHT, None])

    def model(self, group: int) -> Fitted:
        """All that follows from the arrays. What takes the rows themselves is left out."""
        like, facts, parts = self.template, self.facts[group].tolist(), self.parts[group]
        polynomial, sigma = self.polynomial(group), float(self.take(np.array([group])).sigma()[0])
        ranges = zip(like.columns, *self.inputs[group, LOW:].tolist(), strict=True)
        spread = Spread(
            polynomial.basis, self.terms.monomials()[1:], parts[MEAN, 1:], parts[DEVIATION, 1:],
            parts[FACTOR + 1 :, 1:].T, True,
        )  # fmt: skip
        uncertainty = replace(
            like.uncertainty, sigma=sigma, freedom=facts[FREEDOM], weight=facts[WEIGHT],
            spread=spread,
        )  # fmt: skip
        info = structs.replace(
            like.info,
            rows=int(facts[ROWS]),
            reading=structs.replace(
                like.info.reading, dropped_rows=0, zero_weight_rows=0, equal_weights=False
            ),
            train_rmse=facts[ERROR] ** 0.5,
            cv_rmse=None if like.info.cv_rmse is None else facts[CV_ERROR] ** 0.5,
            r_squared=1 - facts[ERROR] / facts[TOTAL],
            residual_sd=sigma,
            target_mean=facts[TARGET_MEAN],
            target_deviation=facts[TOTAL] ** 0.5,
            certificate=structs.replace(like.info.certificate, gap=facts[GAP]),
            search=None,
            findings=(note("lean", _LEAN),),
            adequacy=None,
            footprint=None,
            shorter=None,
        )
        columns = tuple(structs.replace(column, low=low, high=high) for column, low, high in ranges)
        return Fitted(like.target, info, columns, polynomial, uncertainty)


@kernel(STRIDED_MATRIX, INTS, INTS, INTS, BLOCKS, BLOCKS, INT, VECTOR_OUT, VECTOR_OUT, VECTOR_OUT)
def _evaluate(
    x: Floats, groups: Ints, parent: Ints, variable: Ints,
    inputs: Floats, parts: Floats, with_leverage: int,
    values: Floats, leverages: Floats, is_outside: Floats,
) -> None:  # fmt: skip
    u, term = np.empty(x.shape[1]), np.ones(len(parent))
    for row in range(len(x)):
        g, value, leverage, outside = groups[row], np.nan, 1.0, False
        if g >= 0:
            for v in range(len(u)):
                setting = x[row, v]
                outside |= (setting < inputs[g, LOW, v]) | (setting > inputs[g, HIGH, v])
                u[v] = (setting - inputs[g, CENTRE, v]) / inputs[g, SCALE, v]
            value = 0.0
            for t in range(1, len(term)):
                term[t] = term[parent[t]] * u[variable[t]]
                value += parts[g, COEF, t] * term[t]
            value += parts[g, COEF, 0]
            for t in range(1, len(term) * with_leverage):
                z = (term[t] - parts[g, MEAN, t]) / parts[g, DEVIATION, t]
                for s in range(1, t):
                    z -= parts[g, FACTOR + t, s] * term[s]
                term[t] = z / parts[g, FACTOR + t, t]
                leverage += term[t] ** 2
        values[row], leverages[row], is_outside[row] = value, leverage, outside
