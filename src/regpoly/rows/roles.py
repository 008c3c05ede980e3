"""Which of a table's columns a fit uses, and as what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regpoly.axes import Weighting
from regpoly.rows.encoding import as_floats, filled, gaps_in
from regpoly.rows.levels import kept_apart, kind_of_names, names_subjects
from regpoly.rows.request import ColumnChoices
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError, listed
from regpoly.tables.table import CATEGORICAL, NUMBER, Chunk, Kind, Table, Values

_RULE = re.compile(r"\s*1\s*/(.+)", re.DOTALL)
_POWER = re.compile(r"(.+)(?:\^|\*\*)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*", re.DOTALL)
_LARGEST_POWER = 20
_UNCERTAINTY = re.compile(
    r"(?i)^[usσ±δ](?![^\W\d_])|^d[xy]$|±|(?<![a-z])(?:u|sd|se|sem|s\.[de]\.|std\w*|stdev|sigma\w*|"
    r"err\w*|unc\w*|var|variance|dev|deviation|noise|scatter|spread|tolerance)(?![a-z])|err$"
)


@dataclass(frozen=True)
class Roles:
    features: tuple[str, ...]
    targets: tuple[str, ...]
    weights: str | None
    """A column of weights. They come from that or from `weighting`, never from both."""
    weighting: Weighting | None
    groups: str | None
    kinds: Mapping[str, Kind]
    fills: Mapping[str, float | str] = field(default_factory=dict)
    """What stands for a missing value of each input: a number, microseconds, or a level."""
    counters: tuple[str, ...] = ()
    """The columns that were left out as bookkeeping."""
    pooled: bool = False
    """Whether `groups` is a factor of too many levels for indicators."""
    all_usable: bool = False
    """Whether every row is known to be in use, so that none needs checking again."""
    uncertainties: tuple[str, ...] = ()

    def of_type(self, *types: str) -> list[str]:
        return [name for name in self.features if self.kinds[name].type in types]

    def completed(self, chunk: Chunk) -> Mapping[str, Values]:
        return {
            name: filled(values, self.fills.get(name)) for name, values in chunk.columns.items()
        }

    def usable(self, chunk: Chunk) -> tuple[Mapping[str, Values], Ints]:
        """The rows that are complete or can be filled, and have weight; and their positions."""
        columns = dict(chunk.columns)
        if self.groups is not None:  # Inputs are filled as they are encoded.
            columns[self.groups] = filled(columns[self.groups], self.fills.get(self.groups))
        needed = () if self.all_usable else columns.keys() - self.fills.keys()
        unusable = [gaps_in(columns[name]) for name in needed]
        if self.weights is not None and not self.all_usable:
            unusable.append(as_floats(columns[self.weights]) == 0)
        return without(columns, chunk, unusable)

    def weights_of(self, columns: Mapping[str, Values]) -> Floats | None:
        if self.weighting is not None:
            return self.weighting.of(
                filled(columns[name := self.weighting.input], self.fills.get(name))
            )
        return None if self.weights is None else as_floats(columns[self.weights])


def without(
    columns: Mapping[str, Values], chunk: Chunk, masks: Sequence[np.ndarray]
) -> tuple[Mapping[str, Values], Ints]:
    """The chunk's columns and positions, less the rows that any mask marks."""
    if not (masks := [mask for mask in masks if mask.any()]):
        return columns, np.arange(chunk.start, chunk.start + chunk.rows)
    kept = np.flatnonzero(~np.logical_or.reduce(masks))
    return {name: values[kept] for name, values in columns.items()}, chunk.start + kept


def roles_in(table: Table, targets: Sequence[str], choices: ColumnChoices) -> Roles:
    targets = _distinct("target", [table.find(name) for name in targets])
    weighting = _weighting(table, choices.weights)
    weights, groups, by = (
        None if name is None else table.find(name)
        for name in (None if weighting else choices.weights, choices.groups, choices.by)
    )
    uncertainties = tuple(map(table.find, choices.uncertainties))
    features = _features(table, choices, {*targets, weights, groups, by, *uncertainties})
    for name in set(uncertainties) & {*features, *targets, groups, by}:
        raise RegpolyError(f"{name!r} holds uncertainties, and cannot be anything else too.")
    if choices.features is None and (errors := uncertainties_in(table, choices.weights)):
        features = tuple(name for name in features if name != errors) or features
    if not features:
        raise RegpolyError(
            f"there is no input besides the target {listed(targets)} in {table.source}. "
            "Name one in features; if a file was read as one column, give its delimiter."
        )
    levelled = {table.find(name) for name in choices.categorical}
    for target in set(targets) & {*features, *levelled, weights, groups, by}:
        raise RegpolyError(f"{target!r} is the target, and cannot be used for anything else too.")
    if by is not None and by in (*features, weights, groups):
        raise RegpolyError(f"{by!r} is given as by, and cannot be used for anything else too.")
    if weights in levelled:
        raise RegpolyError(f"{weights!r} holds the weights. Leave it out of categorical.")

    def kind_of(name: str) -> Kind:
        if name in levelled:
            return CATEGORICAL
        is_of_names = name == groups or (names_subjects(name) and not choices.is_stated)
        return kind_of_names(table, name) if is_of_names else table.kind(name)

    kinds = {n: kept_apart(table, n, kind_of(n)) for n in (*features, groups) if n is not None}
    for name in features:
        unit = table.unit(name) if kinds[name] == NUMBER else ""
        kinds[name] = replace(kinds[name], unit=unit or None, down=choices.missing == "down")
    followed = weighting.input if weighting else None
    if followed and followed in kinds and kinds[followed].type != "number":
        raise RegpolyError(
            f"the weights {choices.weights!r} follow {followed!r}, which is not fitted as "
            "numbers. Name another column, or give the weights as a column."
        )
    kinds |= {name: NUMBER for name in (*targets, weights, *uncertainties) if name is not None}
    if followed:
        kinds.setdefault(followed, NUMBER)
    return Roles(features, targets, weights, weighting, groups, kinds, uncertainties=uncertainties)


def uncertainties_in(table: Table, weights: Any) -> str | None:
    """The column that a rule of weights follows, if it is named as uncertainties are.

    Any other, such as the amount in "1/amount^2", is an input as well.
    """
    rule = _weighting(table, weights) if isinstance(weights, str) else None
    words = rule and re.sub(r"(?<=[a-z])(?=[A-Z])", " ", rule.input)
    return rule.input if rule and words and _UNCERTAINTY.search(words) else None


def _features(table: Table, choices: ColumnChoices, taken: set[str | None]) -> tuple[str, ...]:
    excluded = {table.find(name) for name in choices.exclude}
    if choices.features is None:
        others = table.unasked.keys() - {*map(table.find, choices.categorical)} | taken | excluded
        return tuple(name for name in table.names if name not in others)
    features = _distinct("features", [table.find(name) for name in choices.features])
    if both := excluded.intersection(features):
        raise RegpolyError(f"features and exclude both name {listed(both)}. Keep it in one.")
    return features


def _distinct(option: str, names: list[str]) -> tuple[str, ...]:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise RegpolyError(f"{option} names {twice!r} twice. Name each column once.")
    return tuple(names)


def _weighting(table: Table, text: str | None) -> Weighting | None:
    """The rule in a text such as "1/amount^2", unless a column has that very name."""
    if text is None or has(table, text) or not (rule := _RULE.fullmatch(text)):
        return None
    name, power = rule[1].replace("²", "^2") if not has(table, rule[1]) else rule[1], 1.0
    name = _bare(table, name)
    if not has(table, name) and (raised := _POWER.fullmatch(name)):
        name, power = _bare(table, raised[1]), float(raised[2])
    if abs(power) > _LARGEST_POWER:
        raise RegpolyError(f"the power in the weights {text!r} must be at most {_LARGEST_POWER}.")
    if not has(table, name):
        raise RegpolyError(
            f"the weights {text!r} are neither a column of {table.source} nor a rule such as "
            f"'1/x' or '1/x^2' for one. Its columns are {listed(table.names, 30)}."
        )
    return Weighting(table.find(name), power)


def _bare(table: Table, name: str) -> str:
    """Without the brackets or backticks round it, unless they are part of a column's name."""
    name = name.strip()
    return name[1:-1] if name[:1] + name[-1:] in ("()", "``") and not has(table, name) else name


def has(table: Table, name: str) -> bool:
    return name.strip().casefold() in {name.strip().casefold() for name in table.names}
