"""A verdict on a model, from new reference readings and a tolerance."""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from regpoly.analysis.score import Compared, compared, compared_by_key, warn_of_missing
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.members import Members
from regpoly.predict.prediction import Predictor
from regpoly.support.checks import is_number, require
from regpoly.support.errors import RegpolyError, counted, listed
from regpoly.support.records import Records

_TOLERANCE = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(|%|%fs)")


class Check(NamedTuple):
    unit: Any
    """The key of its model among several, or None."""
    row: int
    reference: float
    predicted: float
    error: float
    """The prediction less the reference."""
    allowed: float
    passed: bool | None
    """None where a value is missing."""


class Verification(Records[Check]):
    """A row for each reading. Of several models, `units` has each one's own verification."""

    def __init__(
        self, rows: Any, tolerance: str, units: Mapping[Any, "Verification"], notes: Any = ()
    ) -> None:
        self.rows, self.tolerance, self.units = tuple(rows), tolerance, units
        errors = [abs(row.error) for row in self.rows if row.passed is not None]
        failures = sum(row.passed is False for row in self.rows)
        self.max_error = max(errors, default=math.nan)
        self.passed: bool = bool(errors) and not failures and all(u.passed for u in units.values())
        self.verdict = (
            f"{'Passed' if self.passed else 'Failed'}: {len(errors) - failures:,} of "
            f"{counted(len(errors), 'reading')} within {tolerance}."
        ) + f" The largest error is {self.max_error:.6g}." * bool(errors)
        each = [f"{key}: {unit.verdict}" for key, unit in units.items()]
        super().__init__(self.rows, [*each, *notes, self.verdict])

    def __bool__(self) -> bool:
        return self.passed

    def heading(self) -> list[str]:
        return [*Check._fields[not self.units : -1], "verdict"]

    def cells(self, row: Check) -> list[str]:
        verdict = {True: "pass", False: "FAIL", None: "missing"}[row.passed]
        numbers = ["" if math.isnan(value) else f"{value:.7g}" for value in row[2:-1]]
        return [str(row.unit), str(row.row), *numbers, verdict][not self.units :]


def verify(
    model: Fitted, data: Any, target: Any, tolerance: Any, full_scale: float | None
) -> Verification:
    predictor, limit = Predictor(model), _parsed(tolerance, full_scale)
    parts = list(compared(model, predictor, data, target))
    found = {None: Compared(*map(np.concatenate, zip(*parts, strict=True)))} if parts else {}
    predictor.warn()
    return _judged(found, *limit, full_scale)[None]


def verify_many(
    models: Members, data: Any, tolerance: Any, full_scale: float | None
) -> Verification:
    limit = _parsed(tolerance, full_scale)
    units = _judged(compared_by_key(models, data), *limit, full_scale)
    rows = sorted((row for unit in units.values() for row in unit), key=lambda row: row.row)
    unread = [key for key in map(models.key_of, models.pairs) if key not in units]
    notes = [f"Not verified, for want of readings: {listed(unread)}."] * bool(unread)
    return Verification(rows, next(iter(units.values())).tolerance, units, notes)


def _parsed(tolerance: Any, full_scale: float | None) -> tuple[float, str]:
    """Its size, and its unit: "", "%" or "%fs"."""
    found = _TOLERANCE.fullmatch(str(tolerance).replace(" ", "").lower())
    wanted = "a positive number, a share of the reading ('0.5%') or of full scale ('0.1%FS')"
    require(found is not None and 0 < float(found[1]) < math.inf, "tolerance", wanted, tolerance)
    assert found is not None
    is_valid = full_scale is None or (found[2] == "%fs" and is_number(full_scale, 1e-300))
    require(is_valid, "full_scale", "positive, with a tolerance such as '0.1%FS'", full_scale)
    return float(found[1]), found[2]


def _judged(
    found: Mapping[Any, Compared], size: float, unit: str, full_scale: float | None
) -> dict[Any, Verification]:
    seen = sum(len(part.rows) for part in found.values())
    if not (usable := sum(int(part.usable.sum()) for part in found.values())):
        raise RegpolyError("no row has every value, so none can be verified. Give complete rows.")
    warn_of_missing("the verification", seen - usable, seen)
    words = f"±{size:g}" + {"%": "% of the reading", "%fs": "% of full scale", "": ""}[unit]
    units = {}
    for key, part in found.items():
        span = full_scale or np.fmax.reduce(part.measured) - np.fmin.reduce(part.measured)
        if unit == "%fs" and span == 0:
            raise RegpolyError(
                "full scale is by default the span of the reference values, and here they are all "
                "equal. Give full_scale= or --full-scale."
            )
        scale = {"": 1.0, "%": np.abs(part.measured) / 100, "%fs": span / 100}[unit]
        errors, allowed = part.predicted - part.measured, np.full(len(part.rows), size) * scale
        # An error that equals the tolerance in decimal may exceed it by rounding.
        is_within = np.abs(errors) <= allowed + 1e-14 * np.abs(part.measured)
        passed = np.where(part.usable, is_within, np.array(None))
        columns = part.rows, part.measured, part.predicted, errors, allowed, passed
        rows = (Check(key, *row) for row in zip(*(c.tolist() for c in columns), strict=True))
        units[key] = Verification(rows, words, {})
    return units
