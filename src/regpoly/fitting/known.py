"""A fit to rows whose standard uncertainties are known: generalised distance regression.

Each row is moved to the point ξ of the model that is nearest in units of its uncertainties, and
χ² is the sum of the squared distances. With g the slopes there, a Gauss–Newton step is least
squares on the working row (ξ, y − g·(x − ξ)) at the weight 1/(u_y² + Σ g²·u_x²). The covariance
of that last solve is the fit's own, as in ISO/TS 28037. Exact inputs need just the one solve.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from regpoly.axes import Column, Number, Power, coding, spans_of
from regpoly.fitted.finding import Finding
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.known import ChiSquared, Known
from regpoly.fitting.assembly import Trained, with_findings, with_info
from regpoly.predict.points import Points, slopes_at
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.solvers.fit import Certificate
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.names import find_name

_MOST_STEPS = 200
# The squared length of a last step, in units of the uncertainties.
_SETTLED = 1e-16
_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class _Working:
    """It takes rows as they are encoded for `read`, to working rows."""

    read: tuple[Column, ...]
    transform: Power
    sources: Mapping[int, str | float]
    """For the position of an input, or -1 for the target: a column's name, or a number."""
    names: tuple[str, ...]
    """The columns that the rows carry."""
    guide: Fitted | None = None

    def uncertainties(self, batch: Batch) -> Floats:
        """Rows × (inputs and target)."""
        found = np.zeros((len(batch), len(self.read) + 1))
        columns = dict(zip(self.names, batch.uncertainties, strict=True))
        for at, given in self.sources.items():
            found[:, at] = columns[given] if isinstance(given, str) else given
        return found

    def variances(self, batch: Batch) -> tuple[Floats, Floats]:
        """Of the inputs, and of the target as it is fitted."""
        squares, slope = self.uncertainties(batch) ** 2, self.transform.slope(batch.y)
        with np.errstate(all="ignore"):
            return squares[:, :-1], squares[:, -1] / slope**2

    def __call__(self, batch: Batch) -> Batch:
        of_x, of_y = self.variances(batch)
        if self.guide is not None:
            return self._nearest(batch, self.guide, of_x, of_y)
        return replace(batch, weights=1 / of_y if set(self.sources) == {-1} else None)

    def _nearest(self, batch: Batch, model: Fitted, of_x: Floats, of_y: Floats) -> Batch:
        """A row's steps shorten if they overshoot, or leave a transform's domain."""
        x = coding.settings_of(self.read, batch.x)
        unit = np.divide(1, np.sqrt(of_x), out=np.zeros(x.shape), where=of_x > 0)
        moves, last, share = np.zeros(x.shape), np.zeros(x.shape), np.ones((len(x), 1))
        points = Points.at(model.columns, x)
        for _ in range(_MOST_STEPS):
            slopes = np.where(of_x > 0, slopes_at(model, points), 0.0)
            y, variance = batch.y + (slopes * moves).sum(axis=1), of_y + (slopes**2 * of_x).sum(1)
            # On a level stretch, a row with an exact target would have all the weight.
            variance = np.maximum(variance, (1e-12 * model.info.target_deviation) ** 2 + 1e-100)
            step = of_x * slopes * ((y - model.polynomial(points.x)) / variance)[:, None] - moves
            if np.square(share * step * unit).sum(axis=1).max() <= _SETTLED:
                break
            share[((2 * step + last) * last * unit**2).sum(axis=1) < 0] /= 2
            is_lost = np.isnan(
                coding.variables_at(model.columns, x + moves + share * step).sum(axis=1)
            )
            moves, last = moves + share * step * ~is_lost[:, None], step
            share[is_lost] /= 2
            points = Points.at(model.columns, x + moves)
        widths = [span.stop - span.start for span in spans_of(self.read)]
        return replace(batch, x=batch.x + np.repeat(moves, widths, 1), y=y, weights=1 / variance)


def with_known(data: Dataset, spec: Spec, fit: Callable[[Dataset], Trained]) -> Trained:
    """`fit` solves working rows."""
    plain = data.plain
    rows = _Working(
        plain.columns, data.target_transform, _sources(data, spec), spec.uncertain_columns
    )
    for position in plain.rows.reduce(partial(_first_exact, rows), add, "Checking")[:1]:
        raise RegpolyError(
            f"{data.place(position)} has no uncertainty, in the target as it is fitted or in any "
            "input, so its weight would be infinite. Give it one, or make it a point to pass "
            "through (through)."
        )
    found, gap = fit(data.mapped(rows)), 0.0
    if set(rows.sources) != {-1}:
        if spec.open_choices or spec.structure.max_terms or spec.choose_logs:
            raise RegpolyError(
                "uncertainty in an input takes one polynomial, since held-out rows cannot judge "
                "a distance from it. Give one degree or a list of terms, without max_terms."
            )
        found, gap = _settled(data, rows, found, fit)
    model, proof = found.model, found.model.info.certificate
    squares = plain.rows.reduce(partial(_ends, rows), _merged, "Measuring")
    names = [*model.features, model.target]
    known = {
        names[at]: Known(
            given if isinstance(given, str) else None,
            float(squares[0, at] / data.rows.count) ** 0.5 if isinstance(given, str) else given,
            bool(squares[1, at] < squares[2, at]),
        )
        for at, given in rows.sources.items()
    }
    if gap > _TOLERANCE:
        text = (
            "the fit is not certified: its distance regression did not settle, as where an "
            "input's uncertainty is wide beside the curve's bends. Try a lower degree."
        )
        model = with_findings(model, [Finding("uncertified", text)])
        proof = Certificate.of(max(gap, proof.gap), _TOLERANCE, proof.violation)
    return replace(
        found, model=with_info(model, uncertainties=known, certificate=proof), given=data
    )


def made_absolute(found: Trained) -> Trained:
    """The residuals no longer set the noise. They test it."""
    model, uncertainty = found.model, found.model.uncertainty
    assert model.info.adequacy is not None
    test = ChiSquared(model.info.adequacy.residual_squares, uncertainty.freedom)
    model = with_findings(model, test.findings())
    model = replace(model, uncertainty=replace(uncertainty, sigma=1.0, is_known=True))
    return replace(found, model=with_info(model, chi_squared=test))


def _sources(data: Dataset, spec: Spec) -> dict[int, str | float]:
    names, sources = [*(column.name for column in data.columns), data.target], {}
    for name, given in spec.uncertainty.items():
        at = names.index(find_name(name, names, "the list of inputs and targets for uncertainty"))
        if at < len(data.columns) and not isinstance(data.columns[at], Number):
            raise RegpolyError(f"{name!r} is not a number, so it has no uncertainty. Leave it out.")
        sources[at if at < len(data.columns) else -1] = given
    return sources


def _settled(
    data: Dataset, rows: _Working, found: Trained, fit: Callable[[Dataset], Trained]
) -> tuple[Trained, float]:
    """With what the last step gained, as a share of χ². Steps shorten if they fail to close in."""
    guide, share, last = found.model, 1.0, np.inf
    for _ in range(_MOST_STEPS):
        found = fit(data.mapped(replace(rows, guide=guide)))
        model, weight = found.model, found.data.extent.weight
        gain, size = found.data.rows.reduce(partial(_gain, guide, model), add, "Reweighting")
        gap = gain / max(size, 1.0, 1e-13 * weight * float(found.data.extent.mean[-1]) ** 2)
        if gap <= _SETTLED or last <= gap <= _TOLERANCE:
            break
        share = min(1.5 * share, 1.0) if gap < 0.8 * last else max(share / 2, 0.05)
        polynomial = guide.polynomial.toward(model.polynomial, share)
        guide, last = replace(model, polynomial=polynomial), gap
    return found, gap


def _gain(before: Fitted, after: Fitted, batch: Batch) -> Floats:
    fitted = after.polynomial(batch.x)
    return (
        np.square([before.polynomial(batch.x) - fitted, batch.y - fitted]) @ batch.weights_or_ones()
    )


def _first_exact(rows: _Working, batch: Batch) -> list[int]:
    of_x, of_y = rows.variances(batch)
    variance = of_x.sum(axis=1) + of_y
    return batch.positions()[~((variance > 0) & (variance < np.inf))][:1].tolist()


def _ends(rows: _Working, batch: Batch) -> Floats:
    """The sum, the least and the greatest of the squared uncertainties."""
    squares = rows.uncertainties(batch) ** 2
    return np.array([squares.sum(axis=0), squares.min(axis=0), squares.max(axis=0)])


def _merged(a: Floats, b: Floats) -> Floats:
    return np.array([a[0] + b[0], np.minimum(a[1], b[1]), np.maximum(a[2], b[2])])
