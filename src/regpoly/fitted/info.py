"""The evidence that comes with a model. All of it is immutable, and is saved with the model."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from regpoly.axes import Column, Hinge, variables_of
from regpoly.fitted.adequacy import Adequacy
from regpoly.fitted.finding import Finding
from regpoly.fitted.footprint import Footprint
from regpoly.fitted.front import Front, Step
from regpoly.fitted.known import ChiSquared, Known
from regpoly.polynomial import Polynomial
from regpoly.rows.dataset import Reading
from regpoly.search.rules import Candidate
from regpoly.solvers.fit import Certificate, Discounted
from regpoly.solvers.history import History
from regpoly.support.records import Records


class Search(Struct, frozen=True, forbid_unknown_fields=True):
    folds: int
    """0 where candidates were judged on the training rows, against a tolerance."""
    description: str
    rule: str
    chosen: Candidate
    candidates: tuple[Candidate, ...]
    notes: tuple[str, ...] = ()
    picks: tuple[Candidate, ...] = ()
    """What the rule takes at each degree."""

    def __repr__(self) -> str:
        return f"Search({self.description}, {len(self.candidates):,} candidates, {self.chosen})"

    def results(self) -> dict[str, np.ndarray]:
        """The candidates as arrays of equal length. `max_terms` is 0 where there was no limit."""
        return {
            name: np.array([getattr(candidate, name) for candidate in self.candidates])
            if name != "max_terms"
            else np.array([candidate.max_terms or 0 for candidate in self.candidates])
            for name in Candidate.__struct_fields__
        }

    def best_by_degree(self) -> list[Candidate]:
        degrees = sorted({candidate.degree for candidate in self.candidates})
        return list(self.picks) or [
            min((c for c in self.candidates if c.degree == degree), key=lambda c: c.mean_mse)
            for degree in degrees
        ]


class DiscountedRow(NamedTuple):
    row: int
    place: str | None
    residual: float
    weight: float


class Info(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    rows: int
    """The rows used: those that are complete and have a positive weight."""
    reading: Reading
    degree: int
    penalty: str
    alpha: float
    l1_ratio: float
    center: bool
    standardize: bool
    fit_intercept: bool
    refit: bool
    solver: str
    route: str
    """How the rows were reduced: "Gram", "QR" or "working set"."""
    terms: int
    """How many were on offer, besides the constant."""
    train_rmse: float
    cv_rmse: float | None
    r_squared: float
    """On the training rows; about zero, not the mean, for a fit through the origin."""
    residual_sd: float | None
    """The estimated noise of a row of weight 1. None if no degree of freedom is left."""
    target_mean: float
    target_deviation: float
    certificate: Certificate
    search: Search | None
    history: History | None
    findings: tuple[Finding, ...] = ()
    term_source: str = "complete"
    """One of "complete", "listed", "adaptive" or "plateau"."""
    loss: str = "squared"
    maximum_likelihood: bool = False
    """Whether it is an unpenalised fit under a stated link, as Poisson regression is."""
    chosen_least_squares: bool = False
    """Whether it is least squares on all the terms of a degree or transform that the data chose.
    Its tests are then the usual ones, though they ignore that choice."""
    blocks: tuple[str, ...] = ()
    mixture: tuple[str, ...] = ()
    """The inputs that are shares of a whole. The polynomial then has no constant."""
    constraints: tuple[str, ...] = ()
    """Each constraint that the fit obeys, in words."""
    huber: Discounted | None = None
    """With the Huber loss, its `threshold` and the `count` of rows beyond it."""
    wild: Discounted | None = None
    """The gross outliers that the default fit left out of account."""
    support: tuple[float | None, float | None] = (None, None)
    """Bounds that no row crossed, though some came near. Intervals stop at them."""
    known_rmse: float | None = None
    new_rmse: float | None = None
    """Where rows go together: the held-out error of a new row of a known subject or setting, and
    of a new subject or setting. `cv_rmse` is the second, for copies and named groups."""
    knots: dict[str, tuple[float, ...]] = field(default_factory=dict)
    """For each input that has pieces, where they join, in its own units."""
    uncertainties: dict[str, Known] = field(default_factory=dict)
    """The standard uncertainties that were given, by the name of an input or of the target."""
    chi_squared: ChiSquared | None = None
    """Their test: its `value`, `df` and `p_value`."""
    mean_weight: float | None = None
    """Of the user's weights, where the fit was `reweighted`."""
    adequacy: Adequacy | None = None
    footprint: Footprint | None = None
    shorter: Front | None = None

    def __repr__(self) -> str:
        shown = "rows", "degree", "term_source", "train_rmse", "cv_rmse", "r_squared", "certificate"
        return f"Info({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)}, ...)"

    @property
    def has_degree(self) -> bool:
        """Whether its terms go by their degree. If not, the picks of its search are its rivals."""
        return self.term_source not in ("adaptive", "plateau")

    @property
    def reweighted(self) -> bool:
        """Whether a link, the noise, or wild or dependent rows changed the weights of the fit."""
        return self.mean_weight is not None

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(finding.text for finding in self.findings if finding.level != "note")

    @property
    def notes(self) -> tuple[str, ...]:
        """What is worth knowing, and no cause for doubt."""
        return tuple(finding.text for finding in self.findings if finding.level == "note")

    @property
    def max_error(self) -> float | None:
        """The largest error on a training row. Like the next two, None without `adequacy`."""
        return self.adequacy.max_error if self.adequacy else None

    @property
    def adjusted_r_squared(self) -> float | None:
        return self.adequacy.adjusted_r_squared if self.adequacy else None

    @property
    def predicted_r_squared(self) -> float | None:
        return self.adequacy.predicted_r_squared if self.adequacy else None

    @property
    def front(self) -> Records[Step]:
        """Rows of `terms` and `cv_rmse`: the held-out error of ever longer models."""
        return (self.shorter or Front()).table()

    @property
    def discounted(self) -> Records[DiscountedRow]:
        """The rows that were discounted, worst first, with the share of weight kept."""
        if (record := self.huber or self.wild) is None:
            return Records([])
        rows = zip_longest(record.rows, record.places, record.residuals, record.weights)
        note = f"These are the worst of {record.count:,}."
        return Records(map(DiscountedRow._make, rows), [note] * (record.count > len(record.rows)))

    @property
    def dropped_rows(self) -> int:
        return self.reading.dropped_rows


def knots_of(columns: Sequence[Column], polynomial: Polynomial) -> dict[str, tuple[float, ...]]:
    knots: dict[str, tuple[float, ...]] = {}
    if any(getattr(column, "extras", ()) for column in columns):
        used = polynomial.used_variables()
        for v, variable in enumerate(variables_of(columns)):
            if isinstance(variable.axis, Hinge) and v in used:
                name, knot = variable.column.name, variable.transform.inverse(variable.axis.knot)
                knots[name] = (*knots.get(name, ()), float(f"{knot:.14g}"))
    return knots
