"""A model along some inputs, with the others held at typical values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from regpoly.axes import MICROSECONDS, Column, Date, Factor, spans_of
from regpoly.model.model import Model
from regpoly.options import names_of
from regpoly.plots.sample import Sample
from regpoly.predict.points import Points
from regpoly.predict.ranges import recounted
from regpoly.support.checks import require
from regpoly.support.compiled import Floats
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


def moved(sample: Sample, chosen: Mapping[int, Floats], other: Model | None = None) -> Points:
    """Typical rows with some inputs set. The rest of a mixture makes way, in proportion.

    They are for the sample's model, or for an `other` that may count its dates otherwise.
    """
    model, row = sample.model, sample.typical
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
    columns = (other or model).columns
    values = list(map(recounted, model.columns, columns, settings.T))
    return Points.at(columns, np.transpose(values))._replace(missing=np.isnan(settings.sum(axis=1)))


def what_is_held(model: Model, moving: int) -> list[str]:
    """What a picture must say of the inputs that it does not move."""
    shares = len(model.info.mixture)
    held = ["other inputs held at typical values"] * (len(model.features) > max(moving, shares))
    return held + ["the other shares make way in proportion"] * (shares > moving)


def most_influential(sample: Sample, count: int) -> list[Input]:
    """The inputs whose shuffling moves the predictions most, in the model's order."""
    inputs = inputs_of(sample.model)
    if len(inputs) <= count:
        return inputs
    shuffled = _shuffling(sample)
    fitted = shuffled()
    influence = [-np.abs(shuffled(along) - fitted).mean() for along in inputs]
    return [inputs[i] for i in np.sort(np.argsort(influence, kind="stable")[:count])]


def interactions(sample: Sample) -> list[tuple[float, Input, Input]]:
    """Pairs of inputs that are not factors, after their share of the variance, largest first."""
    leading, shuffled = most_influential(sample, _PAIRED_INPUTS), _shuffling(sample)
    alone = [(along, shuffled(along)) for along in leading if not isinstance(along.column, Factor)]
    fitted, pairs = shuffled(), []
    for (one, by_one), (other, by_other) in combinations(alone, 2):
        if {one.column.name, other.column.name} != set(sample.model.info.mixture):
            # What the two do together, beyond the sum of what each does.
            joint = shuffled(one, other) - by_one - by_other + fitted
            pairs.append((float(np.mean(joint**2) / 4 / (fitted.var() or np.inf)), one, other))
    return sorted(pairs, key=lambda pair: -pair[0])


def _shuffling(sample: Sample) -> Callable[..., Floats]:
    """The polynomial on a few rows, each of which has the given inputs from the row before."""
    x = sample.points.x[np.random.default_rng(0).permutation(len(sample))[:_INFLUENCE_ROWS]]

    def shuffled(*inputs: Input) -> Floats:
        rows = x.copy()
        for along in inputs:
            rows[:, along.variables] = np.roll(x[:, along.variables], 1, axis=0)
        return sample.model.polynomial(rows)

    return shuffled
