"""Between a model and the newest version of its file. A fault in a file is a ValueError."""

import math
from itertools import pairwise
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from regpoly.axes import (
    IDENTITY,
    NO_LINK,
    Column,
    Date,
    Factor,
    Link,
    Number,
    Power,
    Wave,
    coding,
    variables_of,
)
from regpoly.fitted.bridges import Bridges
from regpoly.fitted.effects import Effects
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.front import Front
from regpoly.fitted.info import Info
from regpoly.fitted.noise import EVEN, PREDICTION, Noise
from regpoly.fitted.placement import Placement, plateau_of
from regpoly.fitted.trend import Trend
from regpoly.fitted.truncation import Truncation
from regpoly.fitted.uncertainty import Spread, Uncertainty
from regpoly.polynomial import Basis, Polynomial
from regpoly.solvers.history import History
from regpoly.storage.privacy import without_folders
from regpoly.support import packed
from regpoly.support.compiled import Floats, Ints

FORMAT, VERSION = "regpoly model", 3

Monomial = Annotated[list[Annotated[int, Meta(ge=0, lt=2**31)]], Meta(max_length=1000)]
# No fit reaches it, and the square of a larger number would overflow.
_LARGEST = 1e150
Bounded = Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST)]
Positive = Annotated[float, Meta(ge=1e-300, le=_LARGEST)]
NotNegative = Annotated[float, Meta(ge=0, le=_LARGEST)]


class _Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Polynomial(_Part, frozen=True):
    centre: list[float]
    scale: list[float]
    terms: list[Monomial]
    coefficients: list[Bounded]
    corrections: list[float]


class _Spread(_Part, frozen=True):
    terms: list[Monomial]
    mean: list[Bounded]
    deviation: list[Positive]
    factor: bytes


class _Uncertainty(_Part, frozen=True):
    exact: bool
    sigma: NotNegative | None
    freedom: NotNegative
    weight: Positive
    typical_leverage: Annotated[float, Meta(ge=0)]
    spread: _Spread | None
    widening: Annotated[float, Meta(ge=1, le=100)] = 1.0
    between: NotNegative = 0.0


class File(_Part, frozen=True):
    """A change to it, or to any struct in it, takes a new version and a migration."""

    format: str
    version: int
    target: str
    columns: tuple[Column, ...]
    polynomial: _Polynomial
    info: Info
    uncertainty: _Uncertainty
    target_transform: Power = IDENTITY
    link: Link = NO_LINK
    noise: Noise = EVEN
    trends: tuple[Trend, ...] = ()
    effects: Effects | None = None
    truncations: tuple[Truncation, ...] = ()
    bridges: tuple[Bridges, ...] = ()
    placement: Placement | None = None


def file_of(model: Fitted) -> File:
    polynomial, uncertainty = model.polynomial, model.uncertainty
    monomials, coef = polynomial.nonzero()
    basis, spread = polynomial.basis, uncertainty.spread
    return File(
        FORMAT, VERSION, model.target, model.columns,
        _Polynomial(
            basis.centre.tolist(), basis.scale.tolist(), _listed(monomials),
            coef.tolist(), polynomial.low[polynomial.coef != 0].tolist(),
        ),
        without_folders(model.info),
        _Uncertainty(
            uncertainty.exact, uncertainty.sigma, uncertainty.freedom, uncertainty.weight,
            uncertainty.typical_leverage,
            None if spread is None else _Spread(
                _listed(spread.monomials), spread.mean.tolist(), spread.deviation.tolist(),
                packed.pack(spread.factor[_upper(len(spread.mean))]),
            ),
            uncertainty.widening, uncertainty.between,
        ),
        model.target_transform, model.link, model.noise, model.trends, model.effects,
        model.truncations, model.bridges, model.placement,
    )  # fmt: skip


def _check(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def model_of(file: File) -> Fitted:
    _check_columns(columns := file.columns)
    saved, variables = file.polynomial, len(variables_of(columns))
    _check(len(saved.centre) == len(saved.scale) == variables > 0, "its variables do not match")
    _check(
        len(saved.terms) == len(saved.coefficients) == len(saved.corrections), "terms are missing"
    )
    basis = _basis(saved.centre, saved.scale)
    coef, low = np.array(saved.coefficients), np.array(saved.corrections)
    _check(
        (np.abs(low) <= 1e-15 * np.abs(coef)).all(), "a coefficient does not match its correction"
    )
    polynomial = Polynomial.of(_padded(saved.terms, variables), basis, coef, low)
    info = file.info
    _check_info(file, variables)
    _check_sizes(file)
    footprint = info.footprint
    _check(footprint is None or len(footprint.degrees) == variables, "its footprint does not match")
    if info.history is not None:
        _check_history(info.history, variables)
    numbers = [at for at, column in enumerate(columns) if not isinstance(column, Factor)]
    named = [
        *(profile.position for profile in file.noise.profiles),
        *getattr(file.effects, "inputs", ()),
    ]
    _check(all(PREDICTION <= at < len(columns) for at in named), "it names an input that it lacks")
    _check(all(trend.position in numbers for trend in file.trends), "a trend has no input")
    _check(all(each.position in numbers for each in file.bridges), "a bridge has no input")
    _check(
        all(truncation.variable < len(basis.centre) for truncation in file.truncations),
        "a variable is lost",
    )
    _check(file.link.is_identity or file.target_transform.is_identity, "its link is wrong")
    if file.placement:
        plateau, shape = plateau_of(columns), list(map(len, file.placement.deviations))
        count = plateau.form.parameters if plateau else 0
        _check(count and shape == [count + 2] * count and variables == 2, "its plateau is wrong")
    return Fitted(
        file.target, info, columns, polynomial, _uncertainty(file, basis), file.target_transform,
        file.link, file.noise, file.trends, file.effects, file.truncations, file.bridges,
        file.placement,
    )  # fmt: skip


def _check_info(file: File, variables: int) -> None:
    info, spread = file.info, file.uncertainty.spread
    errors = info.train_rmse, info.target_deviation, info.cv_rmse or 0, info.mean_weight or 0
    _check(info.rows > 0 and all(0 <= error <= _LARGEST for error in errors), "its info is wrong")
    _check(info.alpha >= 0 and 0 <= info.l1_ratio <= 1, "its penalty is wrong")
    _check(info.search is None or info.search.candidates, "its search is empty")
    numbers = {column.name for column in file.columns if isinstance(column, Number)}
    is_named = info.uncertainties.keys() <= {file.target, *numbers}
    is_tested = bool(info.uncertainties) == (info.chi_squared is not None)
    _check(is_named and is_tested, "its known uncertainties are wrong")
    front = info.shorter or Front()
    is_whole = len(front.residuals) in (0, 1 + len(spread.terms) if spread else 0)
    is_placed = all(len(point) == variables + 1 for point in front.through)
    _check(is_whole and is_placed, "its shorter models are wrong")


def _check_sizes(file: File) -> None:
    axes = [axis for column in file.columns for axis in getattr(column, "extras", ())]
    numbers = [
        file.info.target_mean, file.link.low or 0, file.link.high or 0, file.link.ceiling or 0,
        *(getattr(axis, "knot", 0) for axis in axes),
        *(1 / axis.period for axis in axes if isinstance(axis, Wave)),
        *(column.fill or 0 for column in file.columns if not isinstance(column, Factor)),
        *(size for t in file.trends for size in (t.end, t.span, 1 / t.span, t.gain, t.deviation)),
        *(size for t in file.truncations for size in (t.centre, 1 / t.half_range, *t.unseen)),
        *(end for each in file.bridges for stretch in each.stretches for end in stretch),
        *(size for row in getattr(file.placement, "deviations", ()) for size in row),
        *(file.effects.values if file.effects else ()),
    ]  # fmt: skip
    _check(all(abs(number) <= _LARGEST for number in numbers), "a number is out of range")
    gappy = coding.gap_variables(file.columns)
    is_sound = all(at in gappy and 0 <= share <= _LARGEST for at, share in file.noise.gaps.shares)
    _check(is_sound, "the noise of its gaps is wrong")
    low, high = file.noise.limits
    _check(-700 <= low <= high <= 700, "the limits of its noise are wrong")


def _check_columns(columns: tuple[Column, ...]) -> None:
    _check(len({column.name for column in columns}) == len(columns), "a column is repeated")
    for column in columns:
        if isinstance(column, Factor):
            _check(0 < len(set(column.levels)) == len(column.levels), "a factor's levels are wrong")
            averaged = len(column.shares) == len(column.levels) or column.unknown != "average"
            _check(averaged and column.fill in (None, *column.levels), "a factor is wrong")
            continue
        _check(-1e120 <= column.low <= column.high <= 1e120, "a column's range is wrong")
        held = column.held or (column.low, column.high)
        is_inner = column.low <= held[0] <= held[1] <= column.high
        is_outer = -1e130 < held[0] < column.low and column.high < held[1] < 1e130
        _check(is_inner or is_outer, "a column's held ends are wrong")
        if isinstance(column, Date):
            _check(column.origin[:1].isdigit(), "a date's origin is wrong")
            _check(column.moment(column.low) <= column.moment(column.high), "a date is wrong")
        else:
            _check(not column.transform.refuses(held[0]), "a transform's range is wrong")


def _basis(
    centre: list[float] | tuple[float, ...], scale: list[float] | tuple[float, ...]
) -> Basis:
    valid = all(math.frexp(value)[0] == 0.5 and 1e-150 < value < 1e150 for value in scale)
    _check(valid and all(abs(value) <= 1e120 for value in centre), "a centre or a scale is wrong")
    return Basis(np.array(centre), np.array(scale))


def _uncertainty(file: File, basis: Basis) -> Uncertainty:
    uncertainty, spread = file.uncertainty, None
    is_known = file.info.chi_squared is not None
    _check(
        uncertainty.sigma is None or uncertainty.freedom > 0 or is_known,
        "its degrees of freedom are wrong",
    )
    if uncertainty.spread is not None:
        count, values = len(uncertainty.spread.terms), packed.floats(uncertainty.spread.factor)
        whole = len(uncertainty.spread.mean) == len(uncertainty.spread.deviation) == count
        _check(whole and len(values) == count * (count + 1) // 2, "its uncertainty is cut short")
        factor = np.zeros((count, count))
        factor[_upper(count)] = values
        valid = (
            np.isfinite(values).all() and factor.diagonal().all() and all(uncertainty.spread.terms)
        )
        _check(valid, "its uncertainty is wrong")
        stored = uncertainty.spread
        spread = Spread(
            basis, _padded(stored.terms, len(basis.centre)), np.array(stored.mean),
            np.array(stored.deviation), factor, file.info.fit_intercept,
        )  # fmt: skip
    return Uncertainty(
        uncertainty.exact,
        uncertainty.sigma,
        uncertainty.freedom,
        uncertainty.weight,
        spread,
        uncertainty.typical_leverage,
        is_known,
        uncertainty.widening,
        uncertainty.between,
    )


def _check_history(history: History, variables: int) -> None:
    _check(len(history.iterations) == len(history.costs) > 0, "its history is cut short")
    _check(len(history.centre) == len(history.scale) == variables, "its history does not match")
    _basis(history.centre, history.scale)
    last: Floats = history.coefficients[-1]
    _check(len(last) == len(history.monomials) + 1, "its history does not match")
    _padded(_listed(history.monomials), variables)
    history.polynomial(last)
    history.cost_at(last)


def _upper(count: int) -> np.ndarray:
    return np.tri(count, dtype=bool).T


def _listed(monomials: Ints) -> list[list[int]]:
    return [[v for v in monomial if v >= 0] for monomial in monomials.tolist()]


def _padded(monomials: list[list[int]], variables: int) -> Ints:
    _check(len(set(map(tuple, monomials))) == len(monomials), "a term is repeated")
    ordered = all(a <= b for monomial in monomials for a, b in pairwise(monomial))
    degree = max(map(len, monomials), default=0)
    rows = [monomial + [-1] * (degree - len(monomial)) for monomial in monomials]
    padded = np.array(rows, dtype=np.int64).reshape(len(rows), degree)
    _check(ordered and padded.max(initial=0) < variables, "a term is wrong")
    return padded
