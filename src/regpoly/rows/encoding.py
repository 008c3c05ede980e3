"""From a table's values to the polynomial's variables."""

from collections.abc import Callable, Sequence

import numpy as np

from regpoly.columns import Column, Date, Factor, Number, variables_of
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, listed
from regpoly.tables.table import NUMBER, TEXT, Kind, Labels, Values

Place = Callable[[int], str]


def as_floats(values: Values) -> Floats:
    """Numbers, dates in microseconds, or the codes of labels; NaN wherever one is missing."""
    if isinstance(values, Labels):
        return np.where(values.codes < 0, np.nan, values.codes)
    if values.dtype.kind == "M":
        return np.where(np.isnat(values), np.nan, values.view(np.int64))
    return values


def take(values: Values, which: np.ndarray | slice) -> Values:
    return (
        Labels(values.codes[which], values.levels) if isinstance(values, Labels) else values[which]
    )


def encode(columns: Sequence[Column], values: Sequence[Values], place: Place) -> Floats:
    """Rows × variables, before any hold or transform, with NaN where a value is missing."""
    parts = [_encode(column, own, place) for column, own in zip(columns, values, strict=True)]
    return np.vstack(parts).T


def _encode(column: Column, values: Values, place: Place) -> Floats:
    if isinstance(column, Date):
        return column.elapsed(as_floats(values))
    if isinstance(column, Number):
        return as_floats(values)
    assert isinstance(values, Labels)
    return _indicators(column, values, place)


def _indicators(factor: Factor, labels: Labels, place: Place) -> Floats:
    unseen, missing = -2, -1
    known = {level: number for number, level in enumerate(factor.levels)}
    number = np.array([*(known.get(level, unseen) for level in labels.levels), missing])
    number = number[labels.codes]
    if (number == unseen).any():
        row = int(np.argmax(number == unseen))
        raise RegpolyError(
            f"{factor.name!r} is {labels.levels[labels.codes[row]]!r} at {place(row)}, a level "
            f"that the model has not seen. It knows {listed(factor.levels)}. "
            "Correct the value, or fit again with rows of that level."
        )
    indicators = (number == np.arange(factor.baseline, len(factor.levels))[:, None]).astype(
        np.float64
    )
    indicators[:, number == missing] = np.nan
    return indicators


def transformed(columns: Sequence[Column], x: Floats, place: Place) -> Floats:
    """Encoded rows as the polynomial's variables: held within their ends, and transformed."""
    changed = [(v, own) for v, own in enumerate(variables_of(columns)) if not own.is_plain]
    result = np.array(x, order="F") if changed else x
    for v, variable in changed:
        values, transform = x[:, v], variable.transform
        if variable.held is None and (refused := transform.refuses(values)).any():
            row, name = int(np.argmax(refused)), variable.column.name
            raise RegpolyError(
                f"{name!r} is {values[row]:g} at {place(row)}, but the model takes "
                f"{transform.written(name)}, which needs {transform.domain}. Correct the value, "
                "or fit without that transform."
            )
        result[:, v] = variable.of(values)
    return result


def kind_of(column: Column) -> Kind:
    """How a table's column is read for this input."""
    if isinstance(column, Date):
        return Kind("date", column.format)
    return NUMBER if isinstance(column, Number) else TEXT


def not_finite(name: str, value: float, where: str) -> RegpolyError:
    what = "missing (NaN)" if np.isnan(value) else f"{value} (infinity)"
    return RegpolyError(f"{name!r} is {what} at {where}. Correct the value or remove the row.")
