"""`regpoly.fit` and `regpoly.expand`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from regpoly import options
from regpoly.fitting.pipeline import fit_dataset
from regpoly.model.model import Model
from regpoly.options import Descent, Settings, Structure
from regpoly.polynomial import Basis, expansion
from regpoly.rows.arrays import as_numbers
from regpoly.rows.dask_maps import is_dask
from regpoly.rows.dataset import Dataset
from regpoly.rows.encoding import not_finite
from regpoly.rows.loading import from_table
from regpoly.rows.opening import from_xy, opened
from regpoly.selection.designs import check_size
from regpoly.support import checks
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_HELD_BYTES, MAX_TERMS
from regpoly.support.parallel import linear_algebra
from regpoly.tables import ReadOptions
from regpoly.tables.table import is_frame
from regpoly.terms import Family


def fit(
    data: Any,
    target: Any,
    *,
    features: Sequence[str] | None = None,
    weights: Any = None,
    groups: Any = None,
    degree: int | Iterable[int] | None = None,
    penalty: str = "auto",
    alpha: float | Iterable[float] | None = None,
    l1_ratio: float = 0.5,
    center: bool | Literal["auto"] = True,
    standardize: bool = True,
    fit_intercept: bool = True,
    log: Sequence[str] | Literal["auto"] | None = None,
    structure: Structure | None = None,
    solver: str | Descent = "exact",
    cv: Any = 5,
    time_ordered: bool = False,
    rule: str = "auto",
    random_state: int | None = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    date_format: str | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
) -> Model:
    """Fit a polynomial, choosing by cross-validation whatever is not given.

    `data` is a path, several paths, a folder, a data frame or a mapping of columns, and `target`,
    `weights` and `groups` name its columns. Or `data` holds the inputs alone and those three are
    vectors. Rows with a missing value are left out, with a warning. docs/reference.md describes
    every option.
    """
    settings = Settings(
        options.degrees_of(degree), penalty, options.alphas_of(alpha), l1_ratio, center,
        standardize, fit_intercept, options.descent_of(solver), options.structure_of(structure),
        options.log_of(log), cv, time_ordered, rule, random_state,
    )  # fmt: skip
    reading = ReadOptions(delimiter, decimal, skip, date_format, encoding, sheet)
    with (
        linear_algebra(options.jobs_of(n_jobs)),
        dataset(data, target, features, weights, groups, reading, scheduler) as loaded,
    ):
        return fit_dataset(loaded, settings)[0].model


@contextmanager
def dataset(
    data: Any, target: Any, features: Any, weights: Any, groups: Any,
    reading: ReadOptions, scheduler: str | None,
) -> Iterator[Dataset]:  # fmt: skip
    if not isinstance(target, str | int):
        if features is not None or isinstance(weights, str) or isinstance(groups, str):
            raise RegpolyError("features, weights and groups can be names only if the target is.")
        plain = not (is_frame(data) or is_dask(data)) and groups is None
        yield from_xy(data, target, weights, groups, drop_missing=not plain)
        return
    for option, name in (("weights", weights), ("groups", groups)):
        checks.require(name is None or isinstance(name, str), option, "a column's name", name)
    names = None if features is None else options.names_of(features, "features")
    with opened(data, reading, scheduler) as source:
        yield from_table(source, str(target), names, weights, groups)


def expand(X: Any, degree: int) -> Floats:
    """Every monomial of the inputs up to `degree`, the constant first: rows × terms.

    A vector is one row, and gives a vector.
    """
    x, (degree,) = as_numbers(X, "X"), options.degrees_of([degree]) or ()
    rows = np.atleast_2d(x)
    checks.require(x.ndim <= 2, "X", "rows × inputs", x.shape)
    for row, column in np.argwhere(~np.isfinite(rows))[:1]:
        raise not_finite(f"column {column}", rows[row, column], f"row {row}")
    count = rows.shape[1]
    family = Family.complete(count, degree)
    most = min(MAX_TERMS, MAX_HELD_BYTES // (8 * max(len(rows), 1)))
    check_size(family, degree, most, f" for writing out {len(rows):,} rows")
    values = expansion.expand(family.terms(degree), Basis(np.zeros(count), np.ones(count)), rows).T
    if not np.isfinite(values).all():
        raise RegpolyError(f"the terms overflow at degree {degree}. Scale the inputs down first.")
    return values if x.ndim == 2 else values[0]
