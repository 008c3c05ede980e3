"""Some terms under the learnt prior, on a sample that is held in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd

import numpy as np

from regpoly.basis.functions import Functions
from regpoly.learning.evidence import Evidence, Trial
from regpoly.learning.prior import Prior
from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import expand
from regpoly.summary.subjects import shrinking, subject_sums
from regpoly.support import lapack, progress
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.support.parallel import parallel_map, spans, stream_map
from regpoly.support.totals import totals_by
from regpoly.terms import covering, stacked

_PIECE_VALUES = 600_000
TAIL = 3.0
"""A term's log λ may be lifted over the prior's, at a cost of half this for each unit. Its
coefficient then has the tails of Student's t, with this many degrees of freedom."""
# A knee or a peak takes a few of an input's hats and no others, so theirs are longer still.
_HAT_TAIL = 0.5


@dataclass(frozen=True, eq=False)
class Study:
    """The functions on offer, and the sample's variables."""

    functions: Functions
    variances: Floats
    x: Floats

    def expanded(self, members: Ints) -> tuple[Ints, Floats]:
        """These terms without repeats, and their values after those of the constant."""
        used = np.unique(members[members >= 0])
        renumbered = np.where(members >= 0, used.searchsorted(members), -1)
        tree, basis = (
            covering(renumbered, len(used))[0],
            Basis(self.functions.centre[used], np.ones(len(used))),
        )
        values = np.empty((len(tree), len(self.x)))

        def fill(rows: slice) -> None:
            values[:, rows] = expand(tree, basis, self.functions.values(self.x[rows], used).T)

        parallel_map(fill, _pieces(values))
        return np.append(used, -1)[tree.monomials()[1:]], values


@dataclass(frozen=True, eq=False)
class Response:
    """The working target of each row, and how the rows' errors go together."""

    y: Floats
    weights: Floats
    subjects: Ints | None = None
    ratio: float = 0.0
    """The variance of a subject's effect, over that of a row of weight 1."""
    least_noise: float = 0.0
    """The least variance that a row of average weight can have."""
    discounted: int = 0
    """How many rows are wild. Each would pass for one that is met exactly, and so for no noise."""

    @property
    def freedom(self) -> float:
        """That of the residuals about the mean, less half a row. That is a faint prior against
        σ = 0, toward which the likelihood is level wherever the terms can meet every row."""
        return max(len(self.y) - self.discounted - 1.5, 1.0)

    @lazy
    def root(self) -> Floats:
        """Of weights that average 1, to which the prior's sizes refer."""
        return np.sqrt(self.weights / self.weights.mean())

    @lazy
    def shares(self) -> Floats:
        """τW for each subject."""
        return (
            np.zeros(1)
            if self.subjects is None
            else self.ratio * totals_by(self.subjects, self.weights)
        )

    @lazy
    def shrinking(self) -> Floats | float:
        """For each row, the variance of its subject's effect, in units of a row of weight 1."""
        if (subjects := self.subjects) is None:
            return 0.0
        return shrinking(self.ratio, totals_by(subjects, self.weights))[subjects]

    def unshared(self, values: Floats, times: int = 1) -> Callable[[slice | np.ndarray], Floats]:
        """Some rows of these columns, with their subjects' shared part taken off so many times."""
        if (subjects := self.subjects) is None or not self.ratio:
            return lambda rows: values[:, rows]
        totals = np.maximum(totals_by(subjects, self.weights), 1e-300)
        parts = subject_sums(values, self.weights, subjects, len(totals))
        parts *= (1 - (1 + self.shares) ** (-times / 2)) / totals
        return lambda rows: values[:, rows] - parts.take(subjects[rows], axis=1)

    def summed(self, products: Callable[[Floats], Floats], values: Floats) -> Floats:
        """Over whitened blocks of these columns and then the centred target."""
        y = self.y - np.average(self.y, weights=self.weights)
        terms, target = self.unshared(values), self.unshared(y[None])

        def of(rows: slice) -> Floats:
            root = self.root[rows]
            block = np.empty((len(values) + 1, len(root)))
            np.multiply(terms(rows), root, out=block[:-1])
            block[-1] = target(rows) * root
            return products(block)

        return reduce(iadd, stream_map(of, _pieces(values)))

    def whitened(self, values: Floats) -> Floats:
        """These columns as plain least squares takes them: unshared, and weighted."""
        return self.unshared(np.atleast_2d(values))(slice(None)) * self.root


@dataclass(frozen=True, eq=False)
class Posterior:
    members: Ints
    values: Floats
    response: Response
    evidence: Evidence
    trial: Trial
    gram: Floats
    parameters: float
    """How many of the prior's parameters the rows have set, in effect."""
    lifts: Floats
    """Of each term's log λ over the prior's."""

    @classmethod
    def of(
        cls, members: Ints, values: Floats, response: Response, prior: Prior, steps: int,
        lifts: Floats | None = None, gram: Floats | None = None,
    ) -> "Posterior":  # fmt: skip
        progress.listener.stage(f"Learning {len(members):,} terms")
        lifts = np.zeros(len(members)) if lifts is None else lifts
        gram = response.summed(lambda block: block @ block.T, values) if gram is None else gram
        evidence = Evidence(members, gram, response.freedom, prior, lifts, response.least_noise)
        trial, parameters = evidence.learnt(prior, steps)
        return cls(members, values, response, evidence, trial, gram, parameters, lifts)

    def gram_with(self, members: Ints, values: Floats) -> Floats:
        """That of other terms on the same rows. It has the products of many of them already."""
        numbers = np.arange(1, len(self.members) + 1, dtype=np.float64)
        places = looked_up(self.members, numbers, members).astype(int)
        # The constant comes first and the target last, and both are known.
        is_new, places = np.pad(places == 0, 1), np.pad(places, 1, constant_values=(0, -1))
        new, old = np.flatnonzero(is_new), np.flatnonzero(~is_new)

        def products(block: Floats) -> Floats:
            added = block[new]
            return np.hstack([added @ added.T, added @ block[old].T])

        gram = self.gram.take(places, axis=0).take(places, axis=1)
        gram[new] = self.response.summed(products, values).take(np.argsort([*new, *old]), axis=1)
        gram[:, new] = gram[new].T
        return gram

    def on(self, response: Response, steps: int) -> "Posterior":
        found = Posterior.of(self.members, self.values, response, self.prior, steps, self.lifts)
        return found if steps else replace(found, parameters=self.parameters)

    def under(self, prior: Prior, lifts: Floats, steps: int) -> "Posterior":
        evidence = Evidence(
            self.members, self.gram, self.response.freedom, prior, lifts, self.response.least_noise
        )
        trial, parameters = evidence.learnt(prior, steps)
        return replace(self, evidence=evidence, trial=trial, parameters=parameters, lifts=lifts)

    def only(self, is_kept: np.ndarray, prior: Prior, steps: int) -> "Posterior":
        """With some of its terms, among which are the parents of each."""
        rows = np.append(True, is_kept)
        gram = self.gram[np.ix_(*[np.append(rows, True)] * 2)]
        fewer = replace(self, members=self.members[is_kept], values=self.values[rows], gram=gram)
        return fewer.under(prior, self.lifts[is_kept], steps)

    @property
    def _tails(self) -> Floats:
        return np.where(self.is_local & (self.members[:, 1:] < 0).all(axis=1), _HAT_TAIL, TAIL)

    @property
    def next_lifts(self) -> Floats:
        """By a step of MacKay's fixed point."""
        wanted = self.trial.scores**2 / (self.trial.freedoms + self._tails)
        return np.maximum(self.lifts + np.log(np.clip(wanted, 1e-2, 1e2)), 0.0)

    @property
    def is_local(self) -> np.ndarray:
        """Which terms have a hat."""
        return np.append(self.prior.functions.is_local, False)[self.members].sum(axis=1) > 0

    @property
    def prior(self) -> Prior:
        return self.trial.prior

    @lazy
    def loss(self) -> float:
        """Minus the logarithm of the marginal likelihood, for any variance of the subjects."""
        shared = np.log1p(self.response.shares).sum() + np.log(self.gram[0, 0])
        return self.trial.loss + float(shared + self._tails @ self.lifts) / 2

    @lazy
    def coef(self) -> Floats:
        """The constant comes first."""
        coef, mean = self.trial.coef, self.gram[0, 1:] / self.gram[0, 0]
        origin = np.average(self.response.y, weights=self.response.weights)
        return np.append(origin + mean[-1] - mean[:-1] @ coef, coef)

    def shown_by_input(self, is_curved: bool = False) -> Floats:
        """The squares that each input's terms explain, each taken alone, over the noise. With
        `is_curved`, only powers, products and hats count."""
        functions, gram = self.prior.functions, self.gram
        scatter = gram.diagonal()[1:-1] - gram[0, 1:-1] ** 2 / gram[0, 0]
        terms, places = np.nonzero(self.members >= 0)
        squares = (self.trial.coef**2 * scatter / self.trial.noise)[terms]
        if is_curved:
            degrees = np.append(functions.order + functions.is_local, 0)[self.members].sum(axis=1)
            squares *= degrees[terms] > 1
        return totals_by(
            functions.input[self.members[terms, places]], squares, len(functions.columns)
        )

    @lazy
    def fitted(self) -> Floats:
        return self.coef @ self.values

    @lazy
    def effects(self) -> Floats:
        """For each row, its subject's mean residual, shrunk by how little those rows weigh."""
        response = self.response
        if (subjects := response.subjects) is None:
            return np.zeros(len(response.y))
        sums = totals_by(subjects, response.weights * (response.y - self.fitted))
        return sums[subjects] * response.shrinking

    @lazy
    def pulls(self) -> Floats:
        """The residuals times their precision matrix."""
        response = self.response
        residuals = response.unshared((response.y - self.fitted)[None], 2)
        return residuals(slice(None))[0] * response.root**2

    def leverages(self, values: Floats) -> Floats:
        """The variance of the fit at these values of the terms, in units of the noise's."""
        return self._leverages(lambda rows: values[:, rows], _pieces(values))

    def _leverages(self, values: Callable[[slice], Floats], pieces: list[slice]) -> Floats:
        def of(rows: slice) -> Floats:
            half = np.array(values(rows), root.dtype, order="C")
            lapack.multiply(root, half)
            return np.einsum("ij,ij->j", half, half)

        root = self._root
        return np.concatenate([np.zeros(0), *parallel_map(of, pieces)])

    @lazy
    def _root(self) -> np.ndarray:
        """Of the coefficients' covariance: an upper triangle, with the constant first."""
        inverse, weight = self.trial.inverse, self.gram[0, 0]
        root = np.zeros((len(inverse) + 1,) * 2, inverse.dtype)
        np.multiply(inverse, np.sqrt(self.trial.variances)[:, None], out=root[1:, 1:])
        root[0] = np.append(weight**-0.5, -self.gram[0, 1:-1] / weight @ root[1:, 1:])
        return root

    @lazy
    def precisions(self) -> Floats:
        """Of each row's prediction from all the others, in units of the noise's."""
        response, weights = self.response, self.response.root**2
        left = 1 - weights * self._leverages(
            response.unshared(self.values, 2), _pieces(self.values)
        )
        return weights * np.maximum(left - response.weights * response.shrinking, 1e-9)

    @property
    def left_out(self) -> Floats:
        """Each row's residual, were it left out of the fit. Its subject's other rows stay in."""
        return self.pulls / self.precisions

    @property
    def studentized(self) -> Floats:
        """The same, each scaled to the noise of a row of average weight."""
        return self.pulls / np.sqrt(self.precisions)

    @lazy
    def usual(self) -> float:
        """The variance of the noise, as held-out rows show it."""
        return float(np.square(self.studentized).mean() * self.optimism)

    @property
    def optimism(self) -> float:
        """Akaike's allowance for held-out errors under a prior that has seen every row. A lift
        counts as several parameters, since it was the best of many."""
        parameters = self.parameters + np.minimum(self.lifts, 1 + TAIL).sum()
        return float(np.exp(2 * parameters / len(self.response.y)))


def looked_up(known: Ints, values: Floats, members: Ints) -> Floats:
    """The value of each of these terms, or 0 for one that is not among the known."""
    numbers = covering(stacked([known, members]), 1 << 24)[1]
    return totals_by(numbers[: len(known)], values, numbers.max() + 1)[numbers[len(known) :]]


def _pieces(values: Floats) -> list[slice]:
    return spans(values.shape[1], max(_PIECE_VALUES // len(values), 256))
