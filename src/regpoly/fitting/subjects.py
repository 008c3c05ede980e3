"""Each subject's effect: its mean residual, shrunk by how little its rows weigh."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from regpoly.fitted.effects import Effects
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.uncertainty import Uncertainty
from regpoly.learning.errors import Errors, Guide
from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.rows.grouping import spelled
from regpoly.rows.keys import numbers_in
from regpoly.summary.subjects import shrinking
from regpoly.support.compiled import Floats, Ints
from regpoly.support.packed import pack
from regpoly.support.parallel import parallel_map, spans
from regpoly.support.totals import totals_by

# An effect may take the chance of a yes this share of the way to a bound.
_NEAREST = 0.95
# Nearer to 1, a leverage has no digits left: that from a sample, and that from all the rows.
_MOST_LEVERAGE = 0.9, 1 - 1e-12
_PIECE_ROWS = 1_024


def guide_of(polynomial: Polynomial, data: Dataset, errors: Errors) -> Guide:
    """With the effects that its subjects have on these working rows, where those follow them."""
    if not data.subject_variance or errors.link.is_binary:
        return Guide(data.columns, polynomial)
    found = Subjects.of(polynomial, data)
    order = np.argsort(found.keys)
    return Guide(data.columns, polynomial, found.keys[order], found.means[order] - errors.shift)


@dataclass(frozen=True, eq=False)
class Subjects:
    """Beside a polynomial on some working rows, in the order of their groups."""

    data: Dataset
    keys: Floats
    weights: Floats
    pulls: Floats
    """The sums of the weighted residuals."""
    fitted: Floats
    firsts: Floats
    """The variables and the settings of each one's first row."""

    @classmethod
    def of(cls, polynomial: Polynomial, data: Dataset) -> "Subjects":
        assert data.groups is not None
        work = partial(_of_batch, polynomial, keys := data.groups.keys)
        sums, firsts = data.rows.reduce(work, _merged, "Finding subjects' effects")
        return cls(data, keys, sums[0], sums[1], sums[2] / sums[0], firsts)

    @property
    def shrinking(self) -> Floats:
        return shrinking(self.data.subject_variance, self.weights)

    @property
    def means(self) -> Floats:
        return self.shrinking * self.pulls

    def leverages(self, uncertainty: Uncertainty, rows: Batch, numbers: Ints) -> Floats:
        """On its subject's effect, and on the polynomial by how it differs from its subject."""
        weights = rows.weights_or_ones()
        of_effect = weights * self.shrinking[numbers]
        spread, most = uncertainty.spread, _MOST_LEVERAGE[len(rows) == self.data.rows.count]
        if spread is None:
            share = 1 - uncertainty.freedom / self.data.rows.count
            return of_effect + (1 - of_effect) * np.clip(share, 0, most)
        count, pieces = len(self.keys), spans(len(rows), _PIECE_ROWS)
        whitened = parallel_map(lambda piece: spread.whitened(rows.x[piece]).T, pieces)
        totals = np.maximum(totals_by(numbers, weights, count), 1e-300)
        entries = weights / totals[numbers], numbers, np.arange(len(rows) + 1)
        shares = csr_array(entries, shape=(len(rows), count))
        centres = sum(shares[at].T @ terms for at, terms in zip(pieces, whitened, strict=True))
        centres *= (self.shrinking * self.weights)[:, None]

        def squares(at: int) -> Floats:
            terms = whitened[at] - centres[numbers[pieces[at]]]
            return np.einsum("rt,rt->r", terms, terms)

        of_terms = np.concatenate(parallel_map(squares, range(len(pieces))))
        of_terms *= weights / uncertainty.weight
        return of_effect + np.minimum(of_terms, most * (1 - of_effect))

    def effects(self, model: Fitted, between: float, errors: Errors) -> Effects:
        data, uncertainty, link = self.data, model.uncertainty, model.link
        assert data.groups is not None
        values = self.means - errors.shift
        if link.is_binary:  # A working residual is a step along the tangent.
            mean, ends = link.inverse(self.fitted), np.array(link.bounds)[:, None]
            step = np.clip(link.slope(self.fitted) * values, *(_NEAREST * (ends - mean)))
            values = np.nan_to_num(link.forward(mean + step) - self.fitted)
        x, settings = np.split(self.firsts, [len(data.variables)], axis=1)
        # An effect makes up for the polynomial's own error at its subject, all but the usual part.
        used = max(1 - uncertainty.freedom / data.rows.count, 0.0)
        usual = uncertainty.deviation**2 * used / self.weights.mean()
        excess = np.maximum(uncertainty.variance(x) - usual, 0.0)
        made_up = (1 - np.square(1 - self.shrinking * self.weights)) * excess
        variances = uncertainty.deviation**2 * self.shrinking - made_up
        found = tuple(values.tolist()), tuple(variances.tolist()), between
        if inputs := errors.subject_inputs:
            return Effects(*found, inputs=inputs, packed_settings=pack(settings[:, inputs]))
        return Effects(*found, data.reading.groups, tuple(map(spelled, data.groups.labels)))


def _of_batch(polynomial: Polynomial, keys: Floats, batch: Batch) -> tuple[Floats, Floats]:
    """Sums for each subject, and the variables and settings of its first row."""
    subjects, fitted = numbers_in(keys, batch.groups), polynomial(batch.x)
    weights = batch.weights_or_ones()
    sums = [
        np.bincount(subjects, weights * values, len(keys))
        for values in (1.0, batch.y - fitted, fitted)
    ]
    present, rows = np.unique(subjects, return_index=True)
    firsts = np.full((len(keys), batch.x.shape[1] + batch.measured[2].shape[1]), np.nan)
    firsts[present] = np.hstack([batch.x[rows], batch.measured[2][rows]])
    return np.array(sums), firsts


def _merged(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return a[0] + b[0], np.where(np.isnan(a[1]), b[1], a[1])
