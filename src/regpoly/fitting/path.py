"""Fits at many alphas."""

from collections.abc import Iterable, Iterator
from operator import index
from typing import Any

import numpy as np

from regpoly import options
from regpoly.export import term_names
from regpoly.fitted.finding import Finding, announce
from regpoly.fitting import cautions
from regpoly.fitting.assembly import Context, Standardized
from regpoly.fitting.finishing import plain_model
from regpoly.fitting.preparing import prepared
from regpoly.model.model import Model
from regpoly.rows.dataset import Dataset
from regpoly.rows.opening import from_xy
from regpoly.search.offer import Offer
from regpoly.search.rules import Candidate
from regpoly.solvers.problem import TOLERANCE
from regpoly.solvers.solve import Solve
from regpoly.solvers.training import SummarisedTraining
from regpoly.spec import Spec, alphas_of, spec_of
from regpoly.summary.parts import Partition
from regpoly.summary.store import Summaries
from regpoly.support import checks
from regpoly.support.compiled import Floats
from regpoly.support.errors import counted
from regpoly.support.lazy import lazy
from regpoly.support.parallel import linear_algebra

_COUNT = 100


class Path:
    """One penalty at many alphas, as `regpoly.path` gives it. It keeps nothing of the caller's.

    Attributes
    ----------
    alphas : array
        `path[i]` is the Model at `alphas[i]`.
    standardized_coef : array
        The objective's coefficients θ, as alphas × terms.
    terms : list of str
        The name of each column of `standardized_coef`.
    """

    alphas: Floats

    def __init__(self, data: Dataset, spec: Spec) -> None:
        assert spec.degrees
        self._spec, self._degree, self._context = spec, spec.degrees[0], Context.of(data, spec)
        self._plan = Offer(data, spec).plan(self._degree, spec.penalty, spec.centerings[0])
        centred = self._plan.center or 0 in (spec.alphas or ())
        summaries = Summaries(data, Partition(), spec.intercept, centred)
        solve = Solve(SummarisedTraining(summaries), self._plan)
        self.alphas = np.array(spec.alphas or self._grid(solve))
        self.alphas.flags.writeable = False
        self._descending = np.unique(self.alphas[self.alphas > 0])[::-1]
        self._penalised = solve.path(self._descending) if len(self._descending) else None
        self._unpenalised = None if self.alphas.all() else solve.fit(0.0)

    def _grid(self, solve: Solve) -> Floats:
        (scaling, cross), l1_ratio = solve.outline(), self._plan.penalty.l1_ratio
        if not l1_ratio:
            return np.logspace(3, -7, _COUNT) / np.median(np.append(scaling.factors, 1)) ** 2
        depth = 1e-2 if self._plan.wide else 1e-5
        return (scaling.entry_alpha(cross, l1_ratio) or 1.0) * np.geomspace(1, depth, _COUNT)

    def _rows(self, alphas: Any) -> Any:
        return np.searchsorted(-self._descending, -alphas)

    def _findings(self) -> list[Finding]:
        messages = list(self._context.findings)
        if self._unpenalised is not None:
            columns = self._context.columns
            messages += cautions.about_fit(self._unpenalised, columns, self._spec.intercept)
        gaps = np.zeros(0) if self._penalised is None else self._penalised.solutions.gaps
        if (failed := ~(gaps <= TOLERANCE)).any():
            text = (
                f"the path is not certified at {counted(int(failed.sum()), 'alpha')}, the largest "
                f"of them {self._descending[failed][0]:.3g}: gaps reach "
                f"{gaps.max():.1e}, where {TOLERANCE:g} is asked. Try larger alphas, "
                "a lower degree, or centred and standardised terms."
            )
            messages.append(Finding("uncertified", text))
        return messages

    @lazy
    def standardized_coef(self) -> Floats:
        """θ, as alphas × terms."""
        theta = np.zeros((len(self.alphas), len(self._plan.terms)))
        positive = np.flatnonzero(self.alphas)
        if self._penalised is not None:
            found = self._penalised.solutions
            phi = found.phi[self._rows(self.alphas[positive])]
            theta[positive[:, None], found.scaling.ids - 1] = found.scaling.theta(phi)
        if self._unpenalised is not None:
            theta[self.alphas == 0] = Standardized.of(self._unpenalised, self._plan.terms).theta
        return theta

    @lazy
    def terms(self) -> list[str]:
        """The name of each column of `standardized_coef`, with any centring left unwritten."""
        tree = self._plan.terms.tree
        return term_names(tree.monomials()[1:], self._context.columns, np.zeros(tree.variables))

    def __len__(self) -> int:
        return len(self.alphas)

    def __iter__(self) -> Iterator[Model]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, position: int) -> Model:
        alpha, fit = float(self.alphas[index(position)]), self._unpenalised
        choice = Candidate(self._degree, self._spec.penalty, alpha, self._plan.center, None)
        with linear_algebra(None):
            if alpha and self._penalised is not None:
                fit = self._penalised.fit(self._rows(alpha))
            assert fit is not None
            return Model.of(plain_model(self._context, self._spec, choice, self._plan, fit))

    def __repr__(self) -> str:
        penalty = self._spec.penalty
        return f"<Path: {penalty} at degree {self._degree}, {counted(len(self), 'alpha')}>"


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
    """Exact fits of one penalty at many alphas.

    Parameters
    ----------
    X : array or data frame
        Rows × inputs.
    y : array
        One value for each row.
    degree : int
        Every term up to this degree is offered.
    penalty : "lasso", "ridge" or "elasticnet"
    alphas : list of float, optional
        By default 100, down from where the first term enters to 1e-5 of that.
    l1_ratio, center, standardize, fit_intercept, n_jobs
        As in `regpoly.fit`.
    sample_weight : array, optional
        One weight for each row.

    Returns
    -------
    Path
        It has `alphas`, `standardized_coef` (alphas × terms) and `terms`. `path[i]` is the Model
        at `alphas[i]`.

    Examples
    --------
    >>> import numpy as np, regpoly as rp
    >>> x = np.linspace(-1, 1, 21)
    >>> found = rp.path(x, 1 + 2 * x**2, degree=3, alphas=[1, 0.1])
    >>> found.terms
    ['x', 'x^2', 'x^3']
    >>> found.standardized_coef != 0
    array([[False, False, False],
           [False,  True, False]])
    """
    checks.require_one_of("penalty", options.PENALTIES, penalty)
    checks.require(checks.is_flag(center), "center", "True or False", center)
    spec = spec_of(
        degree=[degree], penalty=penalty, alpha=alphas_of(alphas, "alphas"), l1_ratio=l1_ratio,
        center=center, standardize=standardize, fit_intercept=fit_intercept, cv=(),
    )  # fmt: skip
    with linear_algebra(options.jobs_of(n_jobs)):
        data = from_xy(X, y, sample_weight)
        checks.require(len(data.targets) == 1, "y", "one target", np.shape(y))
        found = Path(prepared(data, spec)[0], spec)
    announce(found._findings())
    return found
