"""Where one form of plateau lies, and how wide it is: by a grid, then Gauss and Newton's method.

A line is a pair: the form's t where the readings start, and its rise over their range. The constant
and the height are solved for at each line.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regpoly.axes import Plateau
from regpoly.axes.plateaus import FORMS, Form, FormName
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy

# The grid has middles at quantiles of the input, and is tried on about so many readings.
_MIDDLES, _RISES, _GRID_ROWS = np.linspace(0, 1, 13), 2.0 ** np.arange(1, 7), 300
_MOVES, _SHARES = 40, 0.3 ** np.arange(5)[:, None]
# Readings must show this share of the curve's height, on each side of a peak, or it is a parabola.
# No gap between them may hide this share of what they show, or it is a jump at an unknown place.
_SHOWN, _HIDDEN = 0.25, 0.8
# Each parameter takes a value that is off the levels by this share, or it has no finite variance.
_LEVEL = 0.01


class Readings(NamedTuple):
    x: Floats
    y: Floats
    roots: Floats
    """Of their weights."""


@dataclass(frozen=True, eq=False)
class Placing:
    name: FormName
    readings: Readings
    values: Floats
    """The input's distinct ones, in order."""

    @lazy
    def _form(self) -> Form:
        return FORMS[self.name]

    @lazy
    def _inner(self) -> Floats:
        """Those on the form's scale, without a blank, which has no logarithm."""
        return self._form.scaled(self.values[(self.values > 0) | (not self._form.is_logged)])

    @lazy
    def _shares(self) -> Floats:
        """Of their range: at the values, and then at the readings."""
        scaled = self._form.scaled(np.append(self.values, self.readings.x))
        return (scaled - self._inner[0]) / (self._inner[-1] - self._inner[0])

    @lazy
    def _weights(self) -> Floats:
        roots = self.readings.roots
        return roots**2 / (roots @ roots)

    def _centred(self, values: Floats) -> Floats:
        return (values - (values @ self._weights)[..., None]) * self.readings.roots

    @lazy
    def _y(self) -> Floats:
        return self._centred(self.readings.y - self.readings.y[0])

    def _misses(self, curves: Floats) -> Floats:
        curves = self._centred(curves)
        return self._y - (curves @ self._y / np.vecdot(curves, curves))[..., None] * curves

    def _are_shown(self, curves: Floats) -> np.ndarray:
        top, first, last = curves.max(axis=1), curves[:, 0], curves[:, -1]
        spread = top - np.minimum(first, last)
        shown = top - np.maximum(first, last) if self._form.turns else spread
        is_shown = shown >= _SHOWN * (top if self.name == "exponential" else 1.0)
        is_shown &= np.abs(curves[:, 1:] - curves[:, :-1]).max(axis=1) <= _HIDDEN * spread
        on_flank = np.abs((top[:, None] - curves) / spread[:, None] - 0.5) < 0.5 - _LEVEL
        return is_shown & (on_flank.sum(axis=1) >= self._form.parameters)

    @property
    def _starts(self) -> Floats:
        if (step := len(self.readings.x) // _GRID_ROWS) > 1:
            few = Readings(*np.array(self.readings)[:, np.argsort(self.readings.x)[::step]])
            values = np.union1d(few.x, self.values[[0, 1, -1]])
            return replace(self, readings=few, values=values)._best[0][None]
        if self.name == "exponential":
            rises = np.outer([-1, 1], [0.5, *_RISES]).ravel()
            return np.column_stack([-np.maximum(rises, 0), rises])
        inner = self._shares[len(self.values) - len(self._inner) : len(self.values)]
        middles = np.interp(_MIDDLES * (len(inner) - 1), np.arange(len(inner)), inner)
        return np.column_stack([-np.outer(middles, _RISES).ravel(), np.tile(_RISES, len(middles))])

    @lazy
    def _best(self) -> tuple[Floats, Floats | None]:
        lines, count, rows = self._starts, len(self.values), len(self._y)
        line, found, least = lines[0], None, np.inf
        with np.errstate(all="ignore"):
            for _ in range(_MOVES):
                t = lines[:, :1] + lines[:, 1:] * self._shares
                curves = self._form.of(t)
                errors = np.vecdot(misses := self._misses(curves[:, count:]), misses)
                errors[~(self._are_shown(curves[:, :count]) & (errors < least))] = np.inf
                if errors[at := errors.argmin()] == np.inf:
                    break
                line, found, before, least = lines[at], misses[at], least, errors[at]
                if before <= least * (1 + 0.05 / rows):
                    break
                terms = self._centred(self._form.tangents(t[at, count:])[1:])
                height, stretch, *shift = np.linalg.lstsq(terms.T, self._y)[0].tolist()
                lines = line + _SHARES * (stretch * line + (sum(shift), 0.0)) / height
        return line, found

    @property
    def misses(self) -> Floats | None:
        """Weighted. None if the readings can show no such curve."""
        return self._best[1]

    def rounded(self) -> Plateau:
        """To the fewest digits that the readings cannot tell from the best."""
        (start, rise), misses = self._best
        assert misses is not None
        width = float(np.ptp(self._inner) / rise)
        middle, unit = float(self._inner[0] - start * width), abs(width)
        if self.name == "exponential":
            top = float(self.values[0 if width < 0 else -1])
            middle = top if abs(top) > 3 * unit else 0.0
        else:
            width = 1 / unit if self.name == "Hill" else unit
        if self._form.is_logged:
            middle = unit = math.exp(middle)
        allowed = misses @ misses * (1 + 0.25 / len(misses)) + 1e-28 * (self._y @ self._y)
        for digits in range(1, 18):
            places = digits - 1 - math.floor(math.log10(unit))
            plateau = Plateau(self.name, round(middle, places), float(f"{width:.{digits}g}"))
            near = self._misses(self._form.of(plateau.standard(self.readings.x)))
            seen = self._form.of(plateau.standard(self.values))
            if near @ near <= allowed and self._are_shown(seen[None]):
                break
        return plateau
