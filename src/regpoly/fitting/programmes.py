"""What a model records of its loss and its constraints, and what its user must be told of them."""

from functools import partial
from operator import add
from typing import Any

import numpy as np
from msgspec import structs

from regpoly.axes import NO_LINK, Link
from regpoly.fitted.finding import Finding, note
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.front import Front
from regpoly.fitted.uncertainty import Spread
from regpoly.fitted.wording import threshold_of
from regpoly.fitting.assembly import with_info
from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.solvers.fit import Discounted, Fit
from regpoly.solvers.plan import Plan
from regpoly.spec import Spec
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import counted
from regpoly.support.limits import NAMED_ROWS, PLACED_ROWS

_WILD_WEIGHT = 1 / 3


def record_of(fit: Fit, plan: Plan, data: Dataset, link: Link) -> dict[str, Any]:
    """Fields of the model's info."""
    record: dict[str, Any] = {}
    if (constraints := plan.constraints) is not None:
        where = "range" if len(data.columns) == 1 else "box"
        record["constraints"] = tuple(
            f"{words} over the training {where} ({'proved' if proved else 'searched'})"
            if at < len(constraints.directions)
            else words
            for at, (words, proved) in enumerate(zip(constraints.words, fit.proved, strict=True))
        )
    if (discounted := fit.discounted) is not None:
        if link != NO_LINK:  # Its residuals are those of working rows.
            work = partial(_misses, link, fit.polynomial, np.array(discounted.rows))
            misses = dict(data.rows.reduce(work, add, "Listing outliers"))
            discounted = structs.replace(
                discounted, residuals=tuple(misses[row] for row in discounted.rows)
            )
        record["huber"] = _placed(discounted, data)
    return record


def with_record_for_shortening(model: Fitted, plan: Plan, data: Dataset) -> Fitted:
    """Least squares leaves residuals orthogonal to its terms. Others must say how theirs lie."""
    constraints, spread = plan.constraints, model.uncertainty.spread
    if not plan.is_programme or spread is None or (constraints and constraints.directions):
        return model
    sums = data.rows.reduce(partial(_products, model.polynomial, spread), add, "Measuring")
    points = np.column_stack([constraints.x, constraints.y]).tolist() if constraints else []
    front = structs.replace(
        model.info.shorter or Front(), residuals=tuple((sums / data.extent.weight).tolist()),
        through=tuple(map(tuple, points)),
    )  # fmt: skip
    return with_info(model, shorter=front)


def _products(polynomial: Polynomial, spread: Spread, batch: Batch) -> Floats:
    residuals = batch.weights_or_ones() * (batch.y - polynomial(batch.x))
    return np.append(residuals.sum() * spread.intercept, spread.whitened(batch.x) @ residuals)


def _misses(
    link: Link, polynomial: Polynomial, rows: Ints, batch: Batch
) -> list[tuple[int, float]]:
    batch = batch.picked(np.flatnonzero(np.isin(batch.positions(), rows)))
    misses = batch.measured[0] - link.inverse(polynomial(batch.x))
    return list(zip(batch.positions().tolist(), misses.tolist(), strict=True))


def _placed(discounted: Discounted, data: Dataset) -> Discounted:
    return structs.replace(discounted, places=tuple(map(data.place, discounted.rows[:PLACED_ROWS])))


def about_discounting(discounted: Discounted | None, is_reweighted: bool) -> list[Finding]:
    if discounted is None:
        return []
    rows = counted(discounted.count, "row")
    said = f"The Huber loss discounted {rows} beyond {threshold_of(discounted, is_reweighted)}"
    wild = [
        f"{place} (off by {residual:.3g})"
        for place, residual, weight in zip(
            discounted.places, discounted.residuals, discounted.weights, strict=False
        )
        if weight < _WILD_WEIGHT
    ]
    if not wild:
        return [note("loss", f"{said}, and none of them is wild.")]
    named = ", ".join(wild[:NAMED_ROWS])
    return [note("loss", f"{said}, above all {named}. info.discounted lists them.")]


def findings_on(fit: Fit, plan: Plan, data: Dataset, spec: Spec) -> list[Finding]:
    warnings = []
    is_lasso = plan.penalty.l1_ratio and (fit.rank is None or plan.refit)
    if plan.constraints is not None and not (is_lasso or spec.structure.max_terms):
        used, offered = fit.polynomial.nonzero()[0], plan.terms.tree.monomials(plan.terms.offered)
        if fit.scaling is not None and fit.scaling.powers is not None:
            offered = fit.scaling.powers.monomials
        varies = data.extent.low < data.extent.high
        warnings += [
            f"the best fit in which {words} is flat along it: the data do not go that way. "
            "Check the direction."
            for (variable, *_), words in zip(
                plan.constraints.directions, plan.constraints.words, strict=False
            )
            if variable in offered and variable not in used and varies[[variable, -1]].all()
        ]
    discounted, rows = fit.discounted, data.rows.count
    if (
        discounted is not None
        and discounted.count
        and fit.rank is not None
        and rows <= 2 * (fit.rank + 1)
    ):
        warnings.append(
            f"{counted(rows, 'row')} are too few for the Huber loss to tell outliers with "
            f"{counted(fit.rank, 'term')}: a fit can pass through half of them, whatever they are. "
            "Lower the degree, or measure more points."
        )
    notes = []
    if plan.loss == "max" and not data.target_transform.is_identity:
        fitted = data.target_transform.written(data.target)
        notes.append(f"It is the largest error in {fitted} that was made least.")
    return [
        *(Finding("programme", warning) for warning in warnings),
        *(note("loss", text) for text in notes),
    ]
