"""Three ways to hold rows of inputs, and the ways between them.

*Settings* have one value for each input: a number, or the position of a level. *Encoded* rows have
one for each variable: an indicator, or the input's value as yet neither held nor transformed.
*Variables* are what the polynomial multiplies.
"""

from collections.abc import Sequence

import numpy as np

from regpoly.axes.axis import Gap
from regpoly.axes.column import MISSING_LEVEL, Column, Date, Factor, Number, spans_of, variables_of
from regpoly.support.compiled import Floats


def settings_of(columns: Sequence[Column], encoded: Floats) -> Floats:
    """A gap is at its fill, and a level that was not seen lies between the others."""
    spans = spans_of(columns)
    if not any(isinstance(column, Factor) for column in columns):
        return encoded if len(spans) == encoded.shape[1] else encoded[:, [s.start for s in spans]]
    return np.array(
        [
            encoded[:, span] @ np.arange(column.baseline, len(column.levels))
            if isinstance(column, Factor)
            else encoded[:, span.start]
            for column, span in zip(columns, spans, strict=True)
        ]
    ).T


def gap_variables(columns: Sequence[Column]) -> dict[int, int]:
    """The indicator of each input that has one for its gaps."""
    found = {}
    for at, (column, span) in enumerate(zip(columns, spans_of(columns), strict=True)):
        if isinstance(column, Factor):
            if column.fill == MISSING_LEVEL and MISSING_LEVEL in column.indicated:
                found[at] = span.start + column.indicated.index(MISSING_LEVEL)
        elif Gap() in column.extras:
            found[at] = span.start + 1 + column.extras.index(Gap())
    return found


def encoded_from(columns: Sequence[Column], settings: Floats) -> Floats:
    """NaN is a gap."""
    spans = spans_of(columns)
    encoded = np.empty((spans[-1].stop, len(settings)))
    for column, span, values in zip(columns, spans, settings.T, strict=True):
        if isinstance(column, Factor):
            encoded[span] = values == np.arange(column.baseline, len(column.levels))[:, None]
        else:
            encode_number(column, values, encoded[span])
    return encoded.T


def encode_number(column: Number | Date, values: Floats, out: Floats) -> None:
    """Write its variables × rows."""
    out[:] = values
    if column.fill is not None:
        gaps = np.isnan(values) | np.isin(values, column.markers)
        out[:, gaps] = column.fill
        if Gap() in column.extras:
            out[1 + column.extras.index(Gap())] = gaps


def variables_from(columns: Sequence[Column], encoded: Floats) -> Floats:
    """NaN outside a transform's domain."""
    is_plain = all(variable.is_plain for variable in variables_of(columns))
    return encoded if is_plain else _to_variables(columns, np.array(encoded, order="F"))


def variables_at(columns: Sequence[Column], settings: Floats) -> Floats:
    return _to_variables(columns, encoded_from(columns, settings))


def converted(old: Sequence[Column], new: Sequence[Column], encoded: Floats) -> Floats:
    """Rows that are encoded for some columns, in the variables of others of the same inputs."""
    return _to_variables(new, recoded(old, new, encoded))


def _to_variables(columns: Sequence[Column], encoded: Floats) -> Floats:
    """In place."""
    for values, variable in zip(encoded.T, variables_of(columns), strict=True):
        if not variable.is_plain:
            values[:] = variable.of(values)
    return encoded


def recoded(old: Sequence[Column], new: Sequence[Column], encoded: Floats) -> Floats:
    """Rows that are encoded for some columns, as encoded for others of the same inputs."""
    settings = settings_of(old, encoded)
    for at, v in gap_variables(old).items():  # With an indicator, the settings are a copy.
        if not isinstance(old[at], Factor):
            settings[encoded[:, v] > 0, at] = np.nan
    return encoded_from(new, settings)
