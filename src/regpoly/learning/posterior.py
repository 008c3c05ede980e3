"""Some terms under the learnt prior, on a sample that is held in memory."""

from dataclasses import dataclass, replace

import numpy as np

from regpoly.basis.functions import Functions
from regpoly.learning.evidence import MILD, Evidence, Trial
from regpoly.learning.prior import Prior
from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import expand
from regpoly.summary.subjects import shared_parts, subject_sums
from regpoly.support import lapack, progress
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.support.parallel import parallel_map, spans
from regpoly.support.totals import totals_by
from regpoly.terms import covering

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

    def shared_squares(self, values: Floats, y: Floats) -> Floats | float:
        """What `whitened` takes off the sums of products of these columns and a target."""
        if self.subjects is None or not self.ratio:
            return 0.0
        weights, count = self.root**2, len(self.shares)
        parts = [subject_sums(part, weights, self.subjects, count) for part in (values, y[None])]
        totals = np.maximum(totals_by(self.subjects, weights), 1e-300)
        sums = np.vstack(parts) * np.sqrt(self.shares / (1 + self.shares) / totals)
        return sums @ sums.T

    def whitened(self, block: Floats) -> Floats:
        """Columns × rows, times √w already, with their subjects' shared part taken off."""
        if self.subjects is None or not self.ratio:
            return block
        totals = totals_by(self.subjects, self.root**2)
        sums = subject_sums(block, self.root, self.subjects, len(totals))
        parts = shared_parts(sums, totals, self.ratio * self.weights.mean())
        return block - self.root * parts[:, self.subjects]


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
        lifts: Floats | None = None,
    ) -> "Posterior":  # fmt: skip
        progress.listener.stage(f"Learning {len(members):,} terms")
        y = response.y - np.average(response.y, weights=response.weights)

        def weighted(rows: slice) -> Floats:
            block = np.empty((len(values) + 1, len(y[rows])))
            np.multiply(values[:, rows], response.root[rows], out=block[:-1])
            block[-1] = y[rows] * response.root[rows]
            return block

        if response.shares.max() > MILD:  # A difference of sums would lose too many digits.
            block = response.whitened(weighted(slice(None)))
            gram = block @ block.T
        else:
            squares = parallel_map(lambda rows: (b := weighted(rows)) @ b.T, _pieces(values))
            gram = np.sum(squares, 0) - response.shared_squares(values, y)
        lifts = np.zeros(len(members)) if lifts is None else lifts
        evidence = Evidence(members, gram, len(y), prior, lifts)
        trial, parameters = evidence.learnt(prior, steps)
        return cls(members, values, response, evidence, trial, gram, parameters, lifts)

    def on(self, response: Response, steps: int) -> "Posterior":
        found = Posterior.of(self.members, self.values, response, self.prior, steps, self.lifts)
        return found if steps else replace(found, parameters=self.parameters)

    def under(self, prior: Prior, lifts: Floats, steps: int) -> "Posterior":
        evidence = Evidence(self.members, self.gram, len(self.response.y), prior, lifts)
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

    @lazy
    def fitted(self) -> Floats:
        return self.coef @ self.values

    @lazy
    def pulls(self) -> Floats:
        """The residuals times their precision matrix."""
        response = self.response
        scaled = ((response.y - self.fitted) * response.root)[None]
        return response.whitened(response.whitened(scaled))[0] * response.root

    def leverages(self, values: Floats) -> Floats:
        """The variance of the fit at these values of the terms, in units of the noise's."""
        mean, root = self.gram[0, 1:-1] / self.gram[0, 0], np.sqrt(self.trial.variances)
        inverse = self.trial.inverse

        def of(rows: slice) -> Floats:
            half = np.empty((len(root), len(values[0, rows])), inverse.dtype)
            np.multiply(values[1:, rows] - mean[:, None] * values[0, rows], root[:, None], out=half)
            lapack.multiply(inverse, half)
            return np.einsum("ij,ij->j", half, half) + values[0, rows] ** 2 / self.gram[0, 0]

        return np.concatenate([np.zeros(0), *parallel_map(of, _pieces(values))])

    @lazy
    def precisions(self) -> Floats:
        """Of each row's prediction from all the others, in units of the noise's."""
        response, root = self.response, self.response.root
        if response.subjects is None or not response.ratio:
            return root**2 * np.maximum(1 - root**2 * self.leverages(self.values), 1e-9)
        unshared = 1 - response.ratio * response.weights / (1 + response.shares[response.subjects])
        whitened = response.whitened(response.whitened(self.values * root))
        return root**2 * np.maximum(unshared - self.leverages(whitened), 1e-9)

    @property
    def left_out(self) -> Floats:
        """Each row's residual, were it left out of the fit. Its subject's other rows stay in."""
        return self.pulls / self.precisions

    @property
    def studentized(self) -> Floats:
        """The same, each scaled to the noise of a row of average weight."""
        return self.pulls / np.sqrt(self.precisions)

    @property
    def optimism(self) -> float:
        """Akaike's allowance for held-out errors under a prior that has seen every row. A lift
        counts as several parameters, since it was the best of many."""
        parameters = self.parameters + np.minimum(self.lifts, 1 + TAIL).sum()
        return float(np.exp(2 * parameters / len(self.response.y)))


def _pieces(values: Floats) -> list[slice]:
    return spans(values.shape[1], max(_PIECE_VALUES // len(values), 256))
