"""Between a model and the newest version of its file. A fault in a file is a ValueError."""

import math
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from regpoly.axes import IDENTITY, Column, Date, Factor, Number, Power, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.info import Info
from regpoly.fitted.uncertainty import Spread, Uncertainty
from regpoly.polynomial import Basis, Polynomial
from regpoly.solvers.history import History
from regpoly.storage import version1, version2
from regpoly.storage.version2 import File
from regpoly.support import packed
from regpoly.support.compiled import Floats, Ints

FORMAT, VERSION = "regpoly model", 2


def file_of(model: Fitted) -> File:
    polynomial, uncertainty = model.polynomial, model.uncertainty
    monomials, coef = polynomial.nonzero()
    basis, spread = polynomial.basis, uncertainty.spread
    return File(
        FORMAT, VERSION, model.target, _stored_power(model.target_transform),
        tuple(map(_stored_column, model.columns)),
        version1.Polynomial(
            basis.centre.tolist(), basis.scale.tolist(), _listed(monomials),
            coef.tolist(), polynomial.low[polynomial.coef != 0].tolist(),
        ),
        _stored(model.info, version2.Info),
        version1.Uncertainty(
            uncertainty.exact, uncertainty.sigma, uncertainty.freedom, uncertainty.weight,
            uncertainty.typical_leverage,
            None if spread is None else version1.Spread(
                _listed(spread.monomials), spread.mean.tolist(), spread.deviation.tolist(),
                packed.pack(spread.factor[_upper(len(spread.mean))]),
            ),
        ),
    )  # fmt: skip


def _stored(value: Any, kind: Any) -> Any:
    """A field that the file lacks is an error, so a new one cannot be lost in silence."""
    return msgspec.convert(msgspec.to_builtins(value, builtin_types=[bytes]), kind)


def _stored_power(own: Power) -> version2.Power | None:
    return None if own.is_identity else version2.Power(own.power, own.shift)


def _stored_column(column: Column) -> Any:
    stored = _stored(column, version2.Number | version2.Date | version2.Factor)
    if isinstance(column, Number):
        return msgspec.structs.replace(stored, transform=_stored_power(column.transform))
    return stored


def _power(stored: version2.Power | None) -> Power:
    return IDENTITY if stored is None else Power(stored.power, stored.shift)


def _column(stored: version2.Number | version2.Date | version2.Factor) -> Column:
    fields: dict[str, Any] = msgspec.structs.asdict(stored)
    if isinstance(stored, version2.Number):
        fields["transform"] = _power(stored.transform)
        return Number(**fields)
    return Date(**fields) if isinstance(stored, version2.Date) else Factor(**fields)


def _check(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def model_of(file: File) -> Fitted:
    _check_columns(columns := tuple(map(_column, file.columns)))
    own, variables = file.polynomial, len(variables_of(columns))
    _check(len(own.centre) == len(own.scale) == variables > 0, "its variables do not match")
    _check(len(own.terms) == len(own.coefficients) == len(own.corrections), "terms are missing")
    basis = _basis(own.centre, own.scale)
    coef, low = np.array(own.coefficients), np.array(own.corrections)
    _check(
        (np.abs(low) <= 1e-15 * np.abs(coef)).all(), "a coefficient does not match its correction"
    )
    polynomial = Polynomial.of(_padded(own.terms, variables), basis, coef, low)
    info = msgspec.convert(file.info, Info, from_attributes=True)
    _check(info.rows > 0 and min(info.train_rmse, info.target_deviation) >= 0, "its info is wrong")
    _check(info.search is None or info.search.candidates, "its search is empty")
    footprint = info.footprint
    _check(footprint is None or len(footprint.degrees) == variables, "its footprint does not match")
    if info.history is not None:
        _check_history(info.history, variables)
    uncertainty = _uncertainty(file, basis)
    return Fitted(
        file.target, info, columns, polynomial, uncertainty, _power(file.target_transform)
    )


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
        _check(column.low <= held[0] <= held[1] <= column.high, "a column's held ends are wrong")
        if isinstance(column, Date):
            _check(column.origin[:1].isdigit(), "a date's origin is wrong")
            _check(column.moment(column.low) <= column.moment(column.high), "a date is wrong")
        else:
            _check(not column.transform.refuses(held[0]), "a transform's range is wrong")


def _basis(
    centre: list[float] | tuple[float, ...], scale: list[float] | tuple[float, ...]
) -> Basis:
    valid = all(math.frexp(own)[0] == 0.5 and 1e-150 < own < 1e150 for own in scale)
    _check(valid and all(abs(own) <= 1e120 for own in centre), "a centre or a scale is wrong")
    return Basis(np.array(centre), np.array(scale))


def _uncertainty(file: File, basis: Basis) -> Uncertainty:
    own, spread = file.uncertainty, None
    _check(own.sigma is None or own.freedom > 0, "its degrees of freedom are wrong")
    if own.spread is not None:
        count, values = len(own.spread.terms), packed.floats(own.spread.factor)
        whole = len(own.spread.mean) == len(own.spread.deviation) == count
        _check(whole and len(values) == count * (count + 1) // 2, "its uncertainty is cut short")
        factor = np.zeros((count, count))
        factor[_upper(count)] = values
        valid = np.isfinite(values).all() and factor.diagonal().all() and all(own.spread.terms)
        _check(valid, "its uncertainty is wrong")
        spread = Spread(
            basis, _padded(own.spread.terms, len(basis.centre)), np.array(own.spread.mean),
            np.array(own.spread.deviation), factor, file.info.fit_intercept,
        )  # fmt: skip
    return Uncertainty(own.exact, own.sigma, own.freedom, own.weight, spread, own.typical_leverage)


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
