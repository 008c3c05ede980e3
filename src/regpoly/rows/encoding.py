"""From a table's values to the polynomial's variables."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from regpoly.axes import Column, Date, Factor, Number, spans_of, variables_of
from regpoly.axes.coding import encode_number, variables_from
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, listed
from regpoly.tables.table import Kind, Labels, Values

Place = Callable[[int], str]

_UNSEEN, _MISSING = -2, -1


def as_floats(values: Values) -> Floats:
    """Numbers, dates in microseconds, or the codes of labels; NaN wherever one is missing."""
    if isinstance(values, Labels):
        return np.where(values.codes < 0, np.nan, values.codes)
    if values.dtype.kind == "M":
        return np.where(np.isnat(values), np.nan, values.view(np.int64))
    return values


def gaps_in(values: Values) -> np.ndarray:
    return values.codes < 0 if isinstance(values, Labels) else np.isnan(values)


def filled(values: Values, fill: float | str | None) -> Values:
    """With `fill` for each missing value. Dates with gaps come back as microseconds."""
    if fill is None or not (gaps := gaps_in(values)).any():
        return values
    if isinstance(values, Labels):
        codes = np.where(gaps, np.int32(len(values.levels)), values.codes)
        return Labels(codes, [*values.levels, str(fill)])
    return np.where(gaps, fill, as_floats(values))


def encode(columns: Sequence[Column], values: Sequence[Values], place: Place) -> Floats:
    """Rows × variables, filled but neither held nor transformed; NaN where still missing.

    The result may be a view of the values, and is not to be written to.
    """
    if all(
        isinstance(column, Number) and not (column.extras or column.markers) for column in columns
    ):
        numbers = [
            as_floats(filled(value, c.fill)) for c, value in zip(columns, values, strict=True)
        ]
        if (view := _side_by_side(numbers)) is not None:
            return view
        return np.array(numbers).T
    spans, first = spans_of(columns), values[0]
    x = np.empty((spans[-1].stop, len(first.codes if isinstance(first, Labels) else first)))
    for column, value, span in zip(columns, values, spans, strict=True):
        if isinstance(column, Factor):
            assert isinstance(value, Labels)
            _indicate(column, value, place, x[span])
        else:
            counts = as_floats(value)
            encode_number(
                column, column.elapsed(counts) if isinstance(column, Date) else counts, x[span]
            )
    return x.T


def _side_by_side(vectors: Sequence[Floats]) -> Floats | None:
    """The vectors as a matrix without a copy, if they are evenly spaced in one array.

    That is how pandas holds the columns of a frame.
    """
    first = vectors[0]
    if len(vectors) == 1:
        return first[:, None]
    owner = _owner(first)
    if any(vector.strides != first.strides or _owner(vector) is not owner for vector in vectors):
        return None
    steps = np.diff([vector.__array_interface__["data"][0] for vector in vectors])
    if (steps != steps[0]).any():
        return None
    shape, strides = (len(first), len(vectors)), (first.strides[0], int(steps[0]))
    return as_strided(first, shape, strides, writeable=False)


def _owner(array: np.ndarray) -> np.ndarray:
    return _owner(array.base) if isinstance(array.base, np.ndarray) else array


def _indicate(factor: Factor, labels: Labels, place: Place, out: Floats) -> None:
    """Write the indicators × rows."""
    known = {level: number for number, level in enumerate(factor.levels)}
    missing = _MISSING if factor.fill is None else known[factor.fill]
    numbers = [*(known.get(level, _UNSEEN) for level in labels.levels), missing]
    number = np.array(numbers, np.int32)[labels.codes]
    indicated = np.arange(factor.baseline, len(factor.levels), dtype=np.int32)
    np.equal(number, indicated[:, None], out=out, casting="unsafe")
    if number.min(initial=0) >= 0:
        return
    unseen = number == _UNSEEN
    if factor.unknown == "error" and unseen.any():
        row = int(np.argmax(unseen))
        raise unseen_level(factor.name, labels.levels[labels.codes[row]], place(row), factor.levels)
    out[:, number < 0] = np.nan
    if factor.unknown == "average":
        out[:, unseen] = np.array(factor.shares[factor.baseline :])[:, None]


def unseen_level(name: str, level: str, where: str, known: Sequence[str]) -> RegpolyError:
    return RegpolyError(
        f"{name!r} is {level!r} at {where}, a level that the model has not seen. It knows "
        f"{listed(known)}. Correct the value, or fit again: with rows of that level, or with "
        "--unknown (unknown=) set to 'average' or 'nan'."
    )


def transformed(columns: Sequence[Column], x: Floats, place: Place) -> Floats:
    """Encoded rows as the polynomial's variables: held within their ends, and transformed."""
    for v, variable in enumerate(variables_of(columns)):
        transform = variable.transform
        if variable.is_plain or variable.scale.held:
            continue
        if (refused := transform.refuses(x[:, v])).any():
            row, name = int(np.argmax(refused)), variable.column.name
            raise RegpolyError(
                f"{name!r} is {x[row, v]:g} at {place(row)}, but the model takes "
                f"{transform.written(name)}, which needs {transform.domain}. Correct the value, "
                "or fit without that transform."
            )
    return variables_from(columns, x)


def kind_of(column: Column) -> Kind:
    """How a table's column is read for this input."""
    if isinstance(column, Date):
        return Kind("date", column.format, down=column.down)
    if isinstance(column, Number):
        return Kind("number", unit=column.unit or "", down=column.down)
    return Kind("text", levels=frozenset(column.levels), down=column.down)


def not_finite(name: str, value: float, where: str) -> RegpolyError:
    what = "missing (NaN)" if np.isnan(value) else f"{value} (infinity)"
    return RegpolyError(f"{name!r} is {what} at {where}. Correct the value or remove the row.")
