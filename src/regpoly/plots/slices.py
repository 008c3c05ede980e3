"""A model along one input, with the others held at typical values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regpoly.columns import MICROSECONDS, Column, Date, Factor, Number
from regpoly.model.model import Model
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, listed

_INFLUENCE_ROWS = 200


@dataclass(frozen=True)
class Input:
    """A column and its variables. A *place* along it is its variable, or a level's number."""

    column: Column
    variables: slice

    def places(self, x: Floats) -> Floats:
        own = x[:, self.variables]
        if isinstance(self.column, Factor):
            return own @ np.arange(1.0, len(self.column.levels))
        return own[:, 0]

    def moved(self, row: Floats, places: Floats) -> Floats:
        """Copies of `row`, with this input at each of `places`."""
        x, own = np.tile(row, (len(places), 1)), places[:, None]
        is_factor = isinstance(self.column, Factor)
        x[:, self.variables] = own == np.arange(1, _width(self.column) + 1) if is_factor else own
        return x

    def shown(self, places: Floats) -> Any:
        """Places as the user knows them: numbers without their logarithm, or dates."""
        if isinstance(self.column, Date):
            offsets = np.round(places * MICROSECONDS[self.column.unit]).astype("m8[us]")
            return np.datetime64(self.column.origin, "us") + offsets
        return np.exp(places) if is_logged(self.column) else places


def is_logged(column: Column) -> bool:
    return isinstance(column, Number) and column.log


def _width(column: Column) -> int:
    return len(column.levels) - 1 if isinstance(column, Factor) else 1


def inputs_of(model: Model) -> list[Input]:
    ends = np.cumsum([_width(column) for column in model.columns]).tolist()
    return [
        Input(column, slice(end - _width(column), end))
        for column, end in zip(model.columns, ends, strict=True)
    ]


def typical_row(model: Model, x: Floats) -> Floats:
    """Each number at its median, and each factor at its commonest level."""
    row = np.median(x, axis=0)
    for own in inputs_of(model):
        if isinstance(own.column, Factor):
            commonest = np.bincount(own.places(x).astype(np.int64)).argmax()
            row = own.moved(row, np.array([commonest]))[0]
    return row


def most_influential(model: Model, x: Floats, count: int) -> list[Input]:
    """The inputs whose shuffling moves the predictions most, in the model's order."""
    inputs = inputs_of(model)
    if len(inputs) <= count:
        return inputs
    x = x[np.random.default_rng(0).permutation(len(x))[:_INFLUENCE_ROWS]]
    fitted, influence = model.polynomial(x), []
    for own in inputs:
        kept = x[:, own.variables].copy()
        x[:, own.variables] = np.roll(kept, 1, axis=0)
        influence.append(-np.abs(model.polynomial(x) - fitted).mean())
        x[:, own.variables] = kept
    return [inputs[i] for i in np.sort(np.argsort(influence, kind="stable")[:count])]


def check_comparable(first: Model, other: Model) -> None:
    def outline(model: Model) -> list[object]:
        return [(c.name, type(c), getattr(c, "levels", ())) for c in model.columns]

    if outline(first) != outline(other):
        raise RegpolyError(
            "models that are drawn together need the same inputs and levels, but one has "
            f"{listed(first.features)} and another {listed(other.features)}. Draw them apart."
        )


def recoded(x: Floats, old: Model, new: Model) -> Floats:
    """The same rows for a model that may take other logarithms, or count dates otherwise."""
    x = x.copy()
    for own, column in zip(inputs_of(old), new.columns, strict=True):
        if isinstance(column, Factor) or column == own.column:
            continue
        values = own.shown(x[:, own.variables])
        if isinstance(column, Date):
            values = column.elapsed(values.astype(np.int64).astype(np.float64))
        elif column.log:
            values = np.log(np.where(values > 0, values, np.nan))
        x[:, own.variables] = values
    return x
