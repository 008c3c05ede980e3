"""The prior under which the rows are likeliest, by Fisher scoring.

With G and c the sums of products of the centred terms and target, B = I + Λ^½ G Λ^½,
u = B⁻¹Λ^½c, r = yᵀy − cᵀΛ^½u and ν degrees of freedom, the loss is ½ log det B + ½ ν log r, plus
the loose hold on the parameters. Its slope in log λₜ is ½ (1 − B⁻¹ₜₜ − ν uₜ²/r).
Where r/ν is less than σ² can be, the least σ² stands for it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrsv

from regpoly.learning.prior import Prior
from regpoly.support import lapack
from regpoly.support.compiled import MATRIX, MATRIX_OUT, VECTOR, Floats, Ints, kernel, span
from regpoly.support.lazy import lazy
from regpoly.support.parallel import checkpoint

# λ·G is kept within these, so that B can be factorised and every penalty is finite.
_WEAKEST, _STRONGEST = 1e-30, 1e10
_LONGEST_STEP = 3.0
_SHORTENINGS = (1.0, 0.4, 0.1)
_SETTLED = 0.1
# A sum that cancels by no more than this factor may be taken with fewer digits.
_MILD = 2e3


@dataclass(frozen=True, eq=False)
class Trial:
    prior: Prior
    loss: float
    """In nats."""
    variances: Floats
    """λ for each term."""
    capped: np.ndarray
    factor: Floats
    """The Cholesky factor of B, an upper triangle."""
    scores: Floats
    """u·√(ν/r)."""
    coef: Floats
    noise: float
    """r/ν, the estimate of σ²."""

    @lazy
    def rounded(self) -> np.ndarray:
        """The factor. Noisy rows keep it small, and then single precision is enough and quicker."""
        return self.factor.astype(
            np.float32 if self.factor.diagonal().max() < _MILD else np.float64
        )

    @lazy
    def inverse(self) -> np.ndarray:
        """Of the factor."""
        return lapack.inverted(self.rounded)

    @lazy
    def freedoms(self) -> Floats:
        """For each term, the share of it that the rows decide."""
        return np.maximum(1 - np.vecdot(self.inverse, self.inverse).astype(np.float64), 0.0)


class Evidence:
    def __init__(
        self,
        members: Ints,
        gram: Floats,
        freedom: float,
        prior: Prior,
        lifts: Floats,
        least_noise: float = 0.0,
    ) -> None:
        """`gram` is of the constant, the terms and the target. `lifts` add to each log λ."""
        self._freedom, self._lifts, self._least_noise = freedom, lifts, least_noise
        self._design, self._precision = prior.design(members), prior.precision()
        # Rounding in a covariance follows the term's whole size, mean and all.
        self._sizes = np.maximum(gram.diagonal()[1:-1], 1e-12 * freedom)
        self._gram, self._mean = gram, gram[0] / np.sqrt(gram[0, 0])
        self._cross = gram[-1, 1:] - self._mean[-1] * self._mean[1:]

    def learnt(self, prior: Prior, steps: int) -> tuple[Trial, float]:
        """With how many of the parameters the rows have set, in effect."""
        trial, fisher = self.at(prior), self._precision
        for _ in range(steps):
            checkpoint()
            slope, fisher = self._derivatives(trial)
            step = _bounded_step(fisher, slope, trial.prior.ceiling - trial.prior.offset)
            if -(slope @ step + step @ fisher @ step / 2) < _SETTLED:
                break
            step /= max(np.abs(step).max() / _LONGEST_STEP, 1.0)
            attempts = (self.at(trial.prior.moved(share * step)) for share in _SHORTENINGS)
            better = next((other for other in attempts if other.loss < trial.loss), trial)
            gain, trial = trial.loss - better.loss, better
            if gain < _SETTLED:
                break
        free = np.ix_(*[trial.prior.offset < trial.prior.ceiling] * 2)
        determined = np.linalg.solve(fisher[free], (fisher - self._precision)[free]).trace()
        return trial, max(float(determined), 0.0)

    def at(self, prior: Prior) -> Trial:
        variances, capped = bounded(self._design @ prior.values + self._lifts, self._sizes)
        count = len(variances)
        root = np.sqrt(variances)
        matrix = np.empty((count, count))
        _upper_triangle(self._gram, self._mean, root, matrix)
        if lapack.call("dpotrf", "L", count, matrix, count):
            raise np.linalg.LinAlgError("the evidence's matrix is not positive definite")
        total = max(self._cross[-1], 1e-300)
        cross = self._cross[:-1] * root / np.sqrt(total)
        half = dtrsv(matrix.T, cross, lower=True)
        left = max(1 - half @ half, 1e-14)
        u = dtrsv(matrix.T, half, lower=True, trans=True)
        loss = np.log(matrix.diagonal()).sum() + prior.offset @ self._precision @ prior.offset / 2
        freedom = self._freedom
        noise = max(left * total / freedom, self._least_noise)
        loss += (freedom * (np.log(noise * freedom) - 1) + left * total / noise) / 2
        scores, coef = u * np.sqrt(total / noise), u * root * np.sqrt(total)
        return Trial(prior, float(loss), variances, capped, matrix, scores, coef, noise)

    def _derivatives(self, trial: Trial) -> tuple[Floats, Floats]:
        """The loss's slope, and Fisher's matrix."""
        freedom, inverse, prior = trial.freedoms, trial.inverse.copy(), trial.prior
        lapack.call(f"{lapack.prefix(inverse)}lauum", "L", len(inverse), inverse, len(inverse))
        design = self._design * ~trial.capped[:, None]
        slope = design.T @ (freedom - trial.scores**2) / 2 + self._precision @ prior.offset
        # Fisher's matrix is half the elementwise square of I − B⁻¹, less what σ accounts for.
        np.fill_diagonal(inverse, freedom / np.sqrt(2))
        half = design.T @ (np.square(inverse, out=inverse) @ design.astype(inverse.dtype))
        shared = design.T @ freedom * (trial.noise > self._least_noise)
        of_noise = np.outer(shared, shared) / (self._freedom + 1)
        return slope, (half + half.T - of_noise) / 2 + self._precision


@kernel(MATRIX, VECTOR, VECTOR, MATRIX_OUT, exact=True)
def _upper_triangle(gram: Floats, mean: Floats, root: Floats, matrix: Floats) -> None:
    """Of B."""
    for i in range(len(root)):
        for j in span(0, i):
            matrix[i, j] = 0.0
        for j in span(i, len(root)):
            scatter = gram[i + 1, j + 1] - mean[i + 1] * mean[j + 1]
            matrix[i, j] = scatter * root[i] * root[j]
        matrix[i, i] += 1


def bounded(logs: Floats, sizes: Floats) -> tuple[Floats, np.ndarray]:
    """λ from its logarithm, and where it was capped."""
    wanted = logs + np.log(sizes)
    strength = np.clip(wanted, np.log(_WEAKEST), np.log(_STRONGEST))
    return np.exp(strength) / sizes, wanted > strength


def _bounded_step(fisher: Floats, slope: Floats, headroom: Floats) -> Floats:
    """A parameter that would pass its bound stops there, and the others are solved for again."""
    stopped = (headroom <= 0) & (slope < 0)
    while True:
        step, free = np.where(stopped, headroom, 0.0), ~stopped
        step[free] = np.linalg.solve(fisher[free][:, free], -(slope + fisher @ step)[free])
        if not (passing := step > headroom).any():
            return step
        stopped |= passing
