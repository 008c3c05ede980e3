"""A model along some inputs, with the others held at typical values.

A *place* along an input is its own value, a date's time since its origin, or a level's number.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from regpoly.axes import MICROSECONDS, Column, Date, Factor, variables_of
from regpoly.model.model import Model
from regpoly.options import names_of
from regpoly.support.checks import require
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.names import find_name

_INFLUENCE_ROWS, _PAIRED_INPUTS = 200, 8


@dataclass(frozen=True)
class Input:
    position: int
    column: Column
    variables: slice

    def shown(self, places: Any) -> Any:
        """Places as the user knows them: dates, where they are."""
        if isinstance(self.column, Date):
            offsets = np.round(places * MICROSECONDS[self.column.unit]).astype("m8[us]")
            return np.datetime64(self.column.origin, "us") + offsets
        return places


def inputs_of(model: Model) -> list[Input]:
    widths = [len(c.indicated) if isinstance(c, Factor) else 1 for c in model.columns]
    ends = np.cumsum(widths).tolist()
    return [
        Input(at, column, slice(ends[at] - widths[at], ends[at]))
        for at, column in enumerate(model.columns)
    ]


def named_inputs(model: Model, features: Sequence[str]) -> list[Input]:
    by_name = dict(zip(model.features, inputs_of(model), strict=True))
    names = names_of(features, "features")
    require(bool(names), "features", "at least one input", features)
    return [by_name[find_name(name, model.features, "the model")] for name in names]


def places_of(model: Model, raw: Floats) -> Floats:
    """Rows × inputs, from encoded rows."""

    def along(own: Input) -> Floats:
        part = raw[:, own.variables]
        if not isinstance(own.column, Factor):
            return part[:, 0]
        baseline = [1 - part.sum(axis=1)] * own.column.baseline
        return np.column_stack([*baseline, part]).argmax(axis=1)

    return np.column_stack([along(own) for own in inputs_of(model)]).astype(np.float64)


def encoded(model: Model, places: Floats, of: Model) -> Floats:
    """The inverse of `places_of`, for places of a model that may count its dates otherwise."""
    parts = []
    for own, column, values in zip(inputs_of(of), model.columns, places.T, strict=True):
        if isinstance(column, Factor):
            values = values == np.arange(column.baseline, len(column.levels))[:, None]
        elif isinstance(column, Date) and column != own.column:
            values = column.elapsed(own.shown(values).astype(np.int64).astype(np.float64))
        parts.append(values)
    return np.vstack(parts, dtype=np.float64).T


def variables_at(model: Model, raw: Floats) -> Floats:
    """Encoded rows, held and transformed; NaN outside a transform's domain."""
    x = np.array(raw, order="F")
    for v, variable in enumerate(variables_of(model.columns)):
        x[:, v] = variable.of(x[:, v])
    return x


def typical_places(model: Model, places: Floats) -> Floats:
    """Each number at its median, each factor at its commonest level, and a mixture at its mean."""
    row = np.median(places, axis=0)
    for at, column in enumerate(model.columns):
        if isinstance(column, Factor):
            row[at] = np.bincount(places[:, at].astype(np.int64)).argmax()
        elif column.name in model.info.mixture:
            row[at] = places[:, at].mean()
    return row


def moved(model: Model, row: Floats, settings: Mapping[int, Floats]) -> Floats:
    """Copies of `row` with some inputs set. The rest of a mixture makes way, in proportion."""
    places = np.tile(row, (len(next(iter(settings.values()))), 1))
    places[:, list(settings)] = np.column_stack(list(settings.values()))
    shares = [model.features.index(name) for name in model.info.mixture]
    others = [at for at in shares if at not in settings]
    if len(others) < len(shares):
        total = row[shares].sum()
        left = total - places[:, [at for at in shares if at in settings]].sum(axis=1)
        left[left < -1e-6 * total] = np.nan
        with np.errstate(invalid="ignore"):
            places[:, others] = left[:, None] * row[others] / row[others].sum()
    return places


def what_is_held(model: Model, moving: int) -> list[str]:
    """What a picture must say of the inputs that it does not move."""
    shares = len(model.info.mixture)
    held = ["other inputs held at typical values"] * (len(model.features) > max(moving, shares))
    return held + ["the other shares make way in proportion"] * (shares > moving)


def most_influential(model: Model, x: Floats, count: int) -> list[Input]:
    """The inputs whose shuffling moves the predictions most, in the model's order."""
    inputs = inputs_of(model)
    if len(inputs) <= count:
        return inputs
    x = _few(x)
    fitted = model.polynomial(x)
    influence = [-np.abs(_shuffled(model, x, [own]) - fitted).mean() for own in inputs]
    return [inputs[i] for i in np.sort(np.argsort(influence, kind="stable")[:count])]


def interactions(model: Model, x: Floats) -> list[tuple[float, Input, Input]]:
    """Pairs of inputs that are not factors, after their share of the variance, largest first."""
    leading = most_influential(model, x, _PAIRED_INPUTS)
    leading = [own for own in leading if not isinstance(own.column, Factor)]
    x = _few(x)
    fitted = model.polynomial(x)
    alone = [_shuffled(model, x, [own]) for own in leading]
    pairs = []
    for (i, one), (j, other) in combinations(enumerate(leading), 2):
        if {one.column.name, other.column.name} != set(model.info.mixture):
            # What the two do together, beyond the sum of what each does.
            joint = _shuffled(model, x, [one, other]) - alone[i] - alone[j] + fitted
            pairs.append((float(np.mean(joint**2) / 4 / (fitted.var() or np.inf)), one, other))
    return sorted(pairs, key=lambda pair: -pair[0])


def _few(x: Floats) -> Floats:
    return x[np.random.default_rng(0).permutation(len(x))[:_INFLUENCE_ROWS]]


def _shuffled(model: Model, x: Floats, inputs: Sequence[Input]) -> Floats:
    """The polynomial's values where each row has these inputs from the row before."""
    kept = [x[:, own.variables].copy() for own in inputs]
    for own, part in zip(inputs, kept, strict=True):
        x[:, own.variables] = np.roll(part, 1, axis=0)
    values = model.polynomial(x)
    for own, part in zip(inputs, kept, strict=True):
        x[:, own.variables] = part
    return values


def check_comparable(first: Model, other: Model) -> None:
    def outline(model: Model) -> list[object]:
        return [(c.name, type(c), getattr(c, "levels", ())) for c in model.columns]

    if outline(first) != outline(other):
        raise RegpolyError(
            "models that are drawn together need the same inputs and levels, but one has "
            f"{listed(first.features)} and another {listed(other.features)}. Draw them apart."
        )
