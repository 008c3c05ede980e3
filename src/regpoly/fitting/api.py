"""`regpoly.fit`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from regpoly.axes import Power
from regpoly.fitted.finding import announce
from regpoly.fitting.pipeline import fit_targets
from regpoly.fitting.preparing import choices_for
from regpoly.model.model import Model
from regpoly.options import Descent, Structure, jobs_of
from regpoly.rows.opening import dataset, is_many
from regpoly.rows.request import ColumnChoices
from regpoly.spec import spec_of
from regpoly.support.checks import is_flag, require
from regpoly.support.parallel import linear_algebra
from regpoly.support.status import showing
from regpoly.tables import ReadOptions


def fit(
    data: Any,
    target: Any,
    *,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    missing: Literal["auto", "drop", "fill", "down"] = "auto",
    unknown: Literal["error", "average", "nan"] = "error",
    weights: Any = None,
    uncertainty: Mapping[str, str | float] | None = None,
    by: Any = None,
    terms: str | Sequence[str] = "auto",
    degree: int | Iterable[int] | None = None,
    transform: Mapping[str, str | Power] | None = None,
    log: Sequence[str] | Literal["auto"] | None = None,
    structure: Structure | None = None,
    tolerance: float | None = None,
    loss: Literal["squared", "huber", "max"] = "squared",
    link: Literal["auto", "identity", "log", "logit"] = "auto",
    noise: Literal["auto", "constant", "learnt"] = "auto",
    seasons: Mapping[str, Sequence[str | float]] | Literal["auto"] | None = "auto",
    knots: Mapping[str, Sequence[Any]] | Literal["auto"] | None = "auto",
    penalty: str = "auto",
    alpha: float | Iterable[float] | None = None,
    l1_ratio: float = 0.5,
    center: bool | Literal["auto"] = True,
    standardize: bool = True,
    fit_intercept: bool = True,
    solver: str | Descent = "exact",
    cv: Any = "auto",
    groups: Any = None,
    time_ordered: bool = False,
    rule: str = "auto",
    random_state: int | None = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    date_format: str | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
    na_values: Any = None,
) -> Any:
    """Fit a polynomial, choosing by cross-validation whatever is not given.

    A model is "stated" if its terms are listed or complete, or if a degree, penalty, alpha,
    l1_ratio, centring, standardising or solver is given. Then "auto" adds no link, noise, season
    or knot, no row is discounted, and the model extrapolates as its equation does.

    Parameters
    ----------
    data : path, list of paths, folder, data frame, mapping of columns, or array
        The table. Files of any size are streamed. An array is rows × inputs.
    target : str, list of str, or array
        The column to predict, or its values. Several give a model each.
    features, exclude : list of str, optional
        The inputs to use, or to leave out. By default, all other columns but empty ones, labels
        and counters such as "id".
    categorical : list of str, optional
        Columns to read as factors, though they hold numbers.
    missing : "auto", "drop", "fill" or "down"
        "drop" leaves out rows with a gap, with a warning. With "fill", a gap in an input counts as
        its median, or as a level of its own, in prediction too. "auto" drops for a stated model.
        Otherwise it fills the inputs that have gaps, each with an indicator of the gap.
        With "down", a gap in an input of a table counts as the value above it, in prediction too.
    unknown : "error", "average" or "nan"
        What predicting does with a level that was not seen in training.
    weights : str or array, optional
        A column or values of precisions, 1/σ², or a rule such as "1/amount^2". It may name an
        input, the target, or a column of uncertainties such as u or sd, which is then no input.
    uncertainty : mapping, optional
        Known standard uncertainties of the target or of inputs, each a column or a number, as
        {"y": "u_y", "x": 0.2}. The residuals do not rescale them: `info.chi_squared` tests them.
    by : str or array, optional
        Fit a model for each value of this column.
    terms : "auto", "complete", "adaptive", or list of str
        "complete" is every term up to a degree. "adaptive" learns how smooth the target is along
        each input. With "auto" the two compete, unless the model is stated; for a lone input, so
        does a curve that levels off. A list, such as ["a", "a*b", "log(c)^3"], names the terms,
        and is fitted by least squares unless a penalty is asked for.
    degree : int or list of int, optional
        One degree from 0 to 100, or several to choose among.
    transform : mapping, optional
        For inputs or the target: "log", "sqrt", "reciprocal", "boxcox" or a `Power`. Results stay
        in the target's own units.
    log : list of str or "auto", optional
        Inputs to take the logarithm of. "auto" tries the skewed, positive ones.
    structure : Structure, optional
        Short equations, blocks, mixtures and constraints.
    tolerance : float, optional
        Take the simplest model whose RMSE, or with loss="max" largest error, is within this.
    loss : "squared", "huber" or "max"
        "huber" discounts outliers, and "max" makes the largest error least.
    link : "auto", "identity", "log" or "logit"
        The polynomial is this function of the target's mean. "auto" takes a link only where
        held-out rows show that it pays, and never for a stated model. Given for one, "logit" is
        logistic regression, and "log" is Poisson regression unless noise="constant".
    noise : "auto", "constant" or "learnt"
        Whether the noise follows the prediction or the inputs. If so, it weights the fit and
        shapes the intervals. "auto" learns it where the rows show it, unless the model is stated.
    seasons : "auto", None or mapping
        The periods of some inputs: "year", "week", "day" or a number, as {"angle": [360]}. With
        "auto", dates offer the first three to adaptive terms.
    knots : "auto", None or mapping
        Where the pieces of some inputs join, as {"mV": [4.1, 12.2]}. With "auto", adaptive terms
        take knots where held-out rows show that they pay. {"mV": "auto"}, with a degree,
        loss="max" and a tolerance, finds the fewest ranges that meet it.
    penalty : "auto", "ridge", "lasso" or "elasticnet"
        "auto" takes least squares unless a penalty clearly helps. It tries all three for a stated
        model, and otherwise ridge and subsets of the terms.
    alpha : float or list of float, optional
        The penalty's strength, as in scikit-learn's Lasso. 0 is least squares.
    l1_ratio : float
        The lasso's share of the elastic net.
    center : bool or "auto"
        Make terms of x minus its mean. "auto" takes whichever gives the shorter equation.
    standardize : bool
        Penalise the coefficients of standardised terms.
    fit_intercept : bool
        False fits through the origin.
    solver : "exact", "gd", "sgd", GradientDescent or StochasticGradientDescent
        How the final fit is reached.
    cv : "auto", int, splitter, list of (train, test) pairs, or None
        "auto" is five folds, or for a search by squares max(5, 1600 // rows). Unless the model is
        stated, they keep copies and inferred subjects together, and run forward in time if there is
        a date. With splits of your own, nothing is inferred. None needs degree and alpha.
    groups : str or array, optional
        A column of subjects. Each stays within one fold and, unless the model is stated, gets an
        effect of its own. `info.cv_rmse` is then the error for a new subject.
    time_ordered : bool
        Train on earlier rows and test on the next.
    rule : "auto", "min" or "1se"
        "auto" takes the simplest candidate within a standard error of the best, and "min" the
        lowest error. "1se" also takes the strongest alpha within that standard error.
    random_state : int or None
        The seed of the folds.
    n_jobs : int, optional
        Threads. By default every core, within OMP_NUM_THREADS and its like for OpenBLAS, MKL
        and Numba.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers read the files.
    progress : bool
        Show what a long fit is doing.
    delimiter : str, optional
        A text file's separator: one character, "tab" or "space". By default it is found.
    decimal : "." or ",", optional
        The decimal mark. The other then groups thousands.
    skip : int, optional
        The lines above the header. By default it is searched for.
    date_format : str, optional
        A strptime format, such as "%d/%m/%Y".
    encoding : str
        Of a text file. A byte order mark overrides it.
    sheet : str or int, optional
        Of a workbook: a name, or a number from 1.
    na_values : list, optional
        The markers of missing values, in place of the usual ones.

    Returns
    -------
    Model or Models
        Models, a mapping of Model, for a list of targets or with `by`.

    Examples
    --------
    >>> import regpoly as rp
    >>> x = list(range(10))
    >>> model = rp.fit({"x": x, "y": [1 + 2 * v - 0.5 * v**2 for v in x]}, "y")
    >>> print(model)
    y = 1 + 2*x - 0.5*x^2
    >>> model.predict({"x": [2.5]}).round(6)
    array([2.875])
    """
    spec = spec_of(
        terms=terms, degree=degree, transform=transform, log=log, structure=structure,
        tolerance=tolerance, loss=loss, penalty=penalty, alpha=alpha, l1_ratio=l1_ratio,
        center=center, standardize=standardize, fit_intercept=fit_intercept, solver=solver, cv=cv,
        time_ordered=time_ordered, rule=rule, random_state=random_state, link=link, noise=noise,
        seasons=seasons, knots=knots, uncertainty=uncertainty,
    )  # fmt: skip
    choices = ColumnChoices(
        features=features, exclude=exclude, categorical=categorical, weights=weights,
        groups=groups, missing=missing, unknown=unknown, by=by,
    )  # fmt: skip
    choices = choices_for(spec, choices)
    reading = ReadOptions(delimiter, decimal, skip, date_format, encoding, sheet, na_values)
    require(is_flag(progress), "progress", "True or False", progress)
    with linear_algebra(jobs_of(n_jobs)), showing(progress):
        if is_many(data, target, choices):
            from regpoly.fitting.many import fit_many

            return fit_many(data, target, choices, spec, reading, scheduler)
        with dataset(data, target, choices, reading, scheduler) as loaded:
            (fitted,) = fit_targets(loaded, spec)
    announce(fitted.model.info.findings)
    return Model.of(fitted.model)
