"""The further variables that a request asks for, and the gaps that markers stand for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from regpoly.axes import Copy, Date, Factor, Gap, Hinge, Number, Wave, coding
from regpoly.axes.seasons import DAYS, MOST_HARMONICS, PER_DAY, waves
from regpoly.fitted.finding import Finding, note
from regpoly.rows.dataset import Dataset
from regpoly.search.constraints import number_of
from regpoly.spec import Spec
from regpoly.support.checks import is_number
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.limits import LEARNT_ROWS

# Rows that cover less of a period than this cannot tell a season from a trend.
_LEAST_COVERED = 0.75


def with_axes(data: Dataset, spec: Spec) -> Dataset:
    """With copies for listed terms, stated knots and stated seasons."""
    columns = list(data.columns)

    def added(option: str, by_name: Any) -> Iterable[tuple[int, Number | Date, Any]]:
        for name, wanted in by_name.items() if isinstance(by_name, Mapping) else ():
            column = columns[at := data.position(name, option)]
            if isinstance(column, Factor):
                raise RegpolyError(
                    f"{option} names {column.name!r}, which is a factor. Give it as a number."
                )
            yield at, column, wanted

    def extend(at: int, column: Number | Date, axes: Sequence[Any]) -> None:
        columns[at] = structs.replace(column, extras=(*column.extras, *axes))

    for at, column, transforms in added("terms", spec.copies):
        extend(at, column, list(map(Copy, transforms)))
    for at, column, knots in added("knots", spec.knots):
        extend(at, column, _hinges(column, knots))
    for at, column, periods in added("seasons", spec.seasons):
        most = min(max(spec.degrees or (MOST_HARMONICS,)), MOST_HARMONICS)
        extend(
            at,
            column,
            [w for period in periods for w in _waves(column, period, _settings(data)[:, at], most)],
        )
    if not spec.is_stated:  # Holds must leave room for the points to pass through.
        columns = [c if isinstance(c, Factor) else _with_points(c, spec) for c in columns]
    return data.recoded(columns)


def _with_points(column: Number | Date, spec: Spec) -> Number | Date:
    values = [column.low, column.high, *_points(column, spec)]
    return structs.replace(column, low=min(values), high=max(values))


def _points(column: Number | Date, spec: Spec) -> list[float]:
    """Its values at the points to pass through. Any that it cannot take is refused later."""
    values = (
        number_of(column, given)
        for point in spec.structure.through
        for name, given in point.items()
        if str(name).strip().casefold() == column.name.strip().casefold()
    )
    return [value for value in values if abs(value) < 1e120 and not column.transform.refuses(value)]


def _settings(data: Dataset) -> Floats:
    plain = data.plain
    return coding.settings_of(plain.columns, plain.rows.sample(LEARNT_ROWS).x)


def _hinges(column: Number | Date, knots: Sequence[Any]) -> list[Hinge]:
    values = sorted({number_of(column, knot, "knots") for knot in knots})
    for value in values:
        if not column.low < value < column.high:
            shown = column.moment if isinstance(column, Date) else "{:.10g}".format
            raise RegpolyError(
                f"the knot {shown(value) if np.isfinite(value) else value} lies outside the "
                f"rows of {column.name!r}, which run from "
                f"{shown(column.low)} to {shown(column.high)}. Give knots between those."
            )
    return sorted(
        (Hinge(float(column.transform.forward(value))) for value in values),
        key=lambda hinge: hinge.knot,
    )


def _waves(column: Number | Date, given: Any, values: Floats, most: int) -> tuple[Wave, ...]:
    is_date = isinstance(column, Date)
    if not (is_number(given) and given > 0) and not (is_date and given in tuple(DAYS)):
        wanted = f"{listed(DAYS)} or a number of days" if is_date else "a positive number"
        raise RegpolyError(f"a period of {column.name!r} must be {wanted}, not {given!r}.")
    period = float(
        DAYS.get(given, given) * PER_DAY[column.unit] if isinstance(column, Date) else given
    )
    found = waves(period, values, max(most, 1))
    if column.high - column.low < _LEAST_COVERED * period or not found:
        cause = "take fewer than three places within it" if not found else "cover too little of it"
        raise RegpolyError(
            f"the rows cannot show the period {given!r} of {column.name!r}: they {cause}. "
            "Check the period and its units, or leave it out of seasons."
        )
    return found


def without_markers(data: Dataset, spec: Spec) -> tuple[Dataset, list[Finding]]:
    """An input's marker, such as -999, is a gap: it is filled, and has an indicator."""
    columns, findings = list(data.columns), []
    for marker in (marker for marker in data.markers if marker.name not in data.targets):
        column = columns[at := data.position(marker.name, "markers")]
        assert isinstance(column, Number)
        if np.isin(_points(column, spec), marker.values).any():  # Then it is a measurement.
            continue
        values = _settings(data)[:, at]
        others = values[~np.isin(values, marker.values)]
        low = float(others.min()) if column.low in marker.values else column.low
        high = float(others.max()) if column.high in marker.values else column.high
        columns[at] = structs.replace(
            column, low=low, high=high, markers=marker.values, extras=(Gap(),),
            fill=float(np.median(others)),
        )  # fmt: skip
        spelled = " or ".join(f"{value:.10g}" for value in marker.values)
        findings.append(
            note(
                "marker",
                f"{spelled} in {marker.name!r} stands apart, and was taken to mean 'missing'.",
            )
        )
    return replace(data.recoded(columns), encoded=None), findings
