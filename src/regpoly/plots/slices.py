"""A model along some inputs, with the others held at typical values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from regpoly.axes import MICROSECONDS, Column, Date, Factor, spans_of
from regpoly.model.model import Model
from regpoly.options import names_of
from regpoly.predict.points import Points
from regpoly.predict.ranges import recounted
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

    def shown(self, settings: Any) -> Any:
        """Settings as the user knows them: dates, where they are."""
        if isinstance(self.column, Date):
            offsets = np.round(settings * MICROSECONDS[self.column.unit]).astype("m8[us]")
            return np.datetime64(self.column.origin, "us") + offsets
        return settings


def inputs_of(model: Model) -> list[Input]:
    return list(map(Input, range(len(model.columns)), model.columns, spans_of(model.columns)))


def named_inputs(model: Model, features: Sequence[str]) -> list[Input]:
    by_name = dict(zip(model.features, inputs_of(model), strict=True))
    names = names_of(features, "features")
    require(bool(names), "features", "at least one input", features)
    return [by_name[find_name(name, model.features, "the model")] for name in names]


def points_at(model: Model, settings: Floats, of: Model) -> Points:
    """At the settings of a model that may count its dates otherwise. NaN is nowhere."""
    columns = zip(of.columns, model.columns, settings.T, strict=True)
    points = Points.at(model.columns, np.transpose([recounted(*each) for each in columns]))
    return points._replace(missing=np.isnan(settings.sum(axis=1)))


def typical_settings(model: Model, settings: Floats) -> Floats:
    """Each number at its median, each factor at its commonest level, and a mixture at its mean."""
    row = np.median(settings, axis=0)
    for at, column in enumerate(model.columns):
        if isinstance(column, Factor):
            row[at] = np.bincount(settings[:, at].astype(np.int64)).argmax()
        elif column.name in model.info.mixture:
            row[at] = settings[:, at].mean()
    return row


def moved(model: Model, row: Floats, chosen: Mapping[int, Floats]) -> Floats:
    """Copies of `row` with some inputs set. The rest of a mixture makes way, in proportion."""
    settings = np.tile(row, (len(next(iter(chosen.values()))), 1))
    settings[:, list(chosen)] = np.column_stack(list(chosen.values()))
    shares = [model.features.index(name) for name in model.info.mixture]
    others = [at for at in shares if at not in chosen]
    if len(others) < len(shares):
        total = row[shares].sum()
        left = total - settings[:, [at for at in shares if at in chosen]].sum(axis=1)
        left[left < -1e-6 * total] = np.nan
        with np.errstate(invalid="ignore"):
            settings[:, others] = left[:, None] * row[others] / row[others].sum()
    return settings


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
    shuffled = x.copy()
    for along in inputs:
        shuffled[:, along.variables] = np.roll(x[:, along.variables], 1, axis=0)
    return model.polynomial(shuffled)


def check_comparable(first: Model, other: Model) -> None:
    def outline(model: Model) -> list[object]:
        return [(c.name, type(c), getattr(c, "levels", ())) for c in model.columns]

    if outline(first) != outline(other):
        raise RegpolyError(
            "models that are drawn together need the same inputs and levels, but one has "
            f"{listed(first.features)} and another {listed(other.features)}. Draw them apart."
        )
