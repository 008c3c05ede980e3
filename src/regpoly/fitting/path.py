"""Fits at many alphas."""

from collections.abc import Iterable, Iterator
from operator import index
from typing import Any

import numpy as np

from regpoly import options
from regpoly.export import term_names
from regpoly.fitting import doubts
from regpoly.fitting.final import Fit, from_solution, solve
from regpoly.fitting.pipeline import Context, assemble, standardized
from regpoly.model.model import Model
from regpoly.options import Settings
from regpoly.rows.opening import from_xy
from regpoly.selection.designs import Designs
from regpoly.selection.folds import Unsplit
from regpoly.selection.rules import Candidate
from regpoly.selection.tracks import Track
from regpoly.solvers.design import Design
from regpoly.solvers.problem import TOLERANCE, Solutions
from regpoly.summary.summary import NeedsRoot
from regpoly.support import checks
from regpoly.support.compiled import Floats
from regpoly.support.errors import counted, warn
from regpoly.support.lazy import lazy
from regpoly.support.parallel import linear_algebra

_COUNT = 100


class Path:
    """One penalty at many alphas. `path[i]` is the Model at `alphas[i]`."""

    alphas: Floats

    def __init__(self, designs: Designs) -> None:
        self._designs, self._settings = designs, designs.settings
        assert self._settings.degrees
        self._degree, self._penalty = self._settings.degrees[0], self._settings.penalty
        self._l1_ratio = self._settings.l1_share(self._penalty)
        self._context = Context.of(designs.data, designs.family)
        designs.attempt(self._degree, self._solve)

    def _solve(self) -> None:
        designs, settings = self._designs, self._settings
        design = designs.design(designs.folds.whole, self._degree, settings.centerings[0])
        self.alphas = np.array(settings.alphas or self._grid(design))
        self.alphas.flags.writeable = False
        self._design, self._descending = design, np.unique(self.alphas[self.alphas > 0])[::-1]
        self._found: Solutions | None = None
        if len(self._descending):
            self._found = Track(design, self._l1_ratio, settings.structure)(self._descending)[0]
        self._unpenalised: Fit | None = None
        if not self.alphas.all():
            self._unpenalised = solve(design, self._choice(0.0), settings, designs.data.rows)
            standardized(self._unpenalised)  # Asks for QR now, if at all.

    def _grid(self, design: Design) -> Floats:
        if not self._l1_ratio:
            return (
                np.logspace(3, -7, _COUNT) / np.median(np.append(design.penalty_factors(), 1)) ** 2
            )
        depth = 1e-2 if self._designs.is_wide(self._degree) else 1e-5
        return (design.largest_alpha(self._l1_ratio) or 1.0) * np.geomspace(1, depth, _COUNT)

    def _choice(self, alpha: float) -> Candidate:
        return Candidate(self._degree, self._penalty, alpha, self._settings.centerings[0], None)

    def _rows(self, alphas: Any) -> Any:
        return np.searchsorted(-self._descending, -alphas)

    def _warnings(self) -> list[str]:
        messages = list(self._context.warnings)
        if self._unpenalised is not None:
            variables = self._designs.data.variables
            messages += doubts.about_fit(self._unpenalised, variables, self._settings)
        if self._found is not None and (failed := ~(self._found.gaps <= TOLERANCE)).any():
            messages.append(
                f"the path is not certified at {counted(int(failed.sum()), 'alpha')}, the largest "
                f"of them {self._descending[failed][0]:.3g}: gaps reach "
                f"{self._found.gaps.max():.1e}, where {TOLERANCE:g} is asked. Try larger alphas, "
                "a lower degree, or centred and standardised terms."
            )
        return messages

    @lazy
    def standardized_coef(self) -> Floats:
        """θ, as alphas × terms."""
        theta = np.zeros((len(self.alphas), self._designs.family.count(self._degree)))
        positive = np.flatnonzero(self.alphas)
        if self._found is not None:
            scaling, phi = self._found.scaling, self._found.phi[self._rows(self.alphas[positive])]
            theta[positive[:, None], scaling.ids - 1] = scaling.theta(phi)
        if self._unpenalised is not None:
            ids, own = standardized(self._unpenalised)
            theta[np.flatnonzero(self.alphas == 0)[:, None], ids - 1] = own
        return theta

    @lazy
    def terms(self) -> list[str]:
        """The name of each column of `standardized_coef`, with any centring left unwritten."""
        terms = self._designs.terms(self._degree)
        return term_names(terms.monomials()[1:], self._context.columns, np.zeros(terms.variables))

    def __len__(self) -> int:
        return len(self.alphas)

    def __iter__(self) -> Iterator[Model]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, position: int) -> Model:
        alpha = float(self.alphas[index(position)])
        with linear_algebra(None):
            try:
                return self._model(alpha)
            except NeedsRoot:  # The coefficients had digits enough, but their error has not.
                self._designs.summaries.prepare(self._degree, precise=True)
                self._solve()
                return self._model(alpha)

    def _model(self, alpha: float) -> Model:
        fit = self._unpenalised
        if alpha and self._found is not None:
            fit = from_solution(self._design, self._found, self._rows(alpha), alpha, self._l1_ratio)
        assert fit is not None
        route = self._designs.route(self._degree)
        return assemble(fit, self._choice(alpha), self._settings, self._context, route).model

    def __repr__(self) -> str:
        return f"<Path: {self._penalty} at degree {self._degree}, {counted(len(self), 'alpha')}>"


def path(
    X: Any,
    y: Any,
    *,
    degree: int,
    penalty: str = "lasso",
    alphas: Iterable[float] | None = None,
    l1_ratio: float = 0.5,
    center: bool = True,
    standardize: bool = True,
    fit_intercept: bool = True,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Path:
    """Exact fits at each of `alphas`: by default 100, down from where the first term enters."""
    checks.require_one_of("penalty", options.PENALTIES, penalty)
    checks.require(checks.is_flag(center), "center", "True or False", center)
    settings = Settings(
        options.degrees_of([degree]), penalty, options.alphas_of(alphas, "alphas"), l1_ratio,
        center, standardize, fit_intercept, cv=(),
    )  # fmt: skip
    with linear_algebra(options.jobs_of(n_jobs)):
        found = Path(Designs(from_xy(X, y, sample_weight), settings, Unsplit()))
    for message in found._warnings():
        warn(message)
    return found
