"""Values and intervals of many models, from one reading of the rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regpoly.axes import Factor
from regpoly.axes.column import MISSING_LEVEL
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.members import Members, Pair
from regpoly.fitted.stack import LEVERAGE, OUTSIDE, VALUE, WEIGHT, Stack
from regpoly.predict.budget import Budget, column_in
from regpoly.predict.inputs import Inputs, is_tabular
from regpoly.predict.intervals import confined_band
from regpoly.predict.merging import merged_warnings
from regpoly.predict.points import between_levels
from regpoly.predict.precision import found_noise, noise_of, stated_noise, weights_column
from regpoly.predict.prediction import Predictor, opened
from regpoly.rows.encoding import as_floats, encode, not_finite, unseen_level
from regpoly.rows.grouping import Sorting, chunk_of, whole_columns
from regpoly.rows.kept import KeptTable
from regpoly.rows.roles import has
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import (
    ExtrapolationWarning,
    RegpolyError,
    counted,
    gathered,
    listed,
    warn,
)
from regpoly.tables.table import NUMBER, Chunk, Kind, Labels, Table

_NO_LEVEL, _NO_MODEL = -1, -2
"""In place of a group's number: the cell is empty, or holds a level that was not fitted."""
Place = Callable[[int], str]


class Evaluation:
    """Serves one call on one table, however many chunks it has, and then warns once."""

    def __init__(
        self, models: Members, table: Table, level: float | None = None, of_mean: bool = False
    ) -> None:
        self._models, self._table, self._level, self._of_mean = models, table, level, of_mean
        self.kinds = _kinds(models, table)
        self._names = list(self.kinds)
        known = (u.column for m in models.distinct() for u in m.info.uncertainties.values())
        for name in filter(None, known if level and not of_mean else ()):
            self.kinds |= {table.find(name): NUMBER} if has(table, name) else {}
        subjects = {member.effects.column for member in models.distinct() if member.effects}
        self._subjects = [table.find(name) for name in subjects if name and has(table, name)]
        for name in self._subjects:
            levels = (member.effects.levels for member in models.distinct() if member.effects)
            self.kinds.setdefault(name, Kind("text", levels=frozenset().union(*levels)))
        self._predictors: dict[Pair, Predictor] = {}
        self._noises: dict[Pair, Any] = {}
        self._said: dict[Pair, list[Any]] = {}
        self._outside = np.zeros(len(models.levels), np.int64)
        self._failed: dict[str, int] = {}
        self._rows = 0

    def weighting(self, weights: Any) -> tuple[Any, Callable[[Any, int], Floats]]:
        """The weights or their column, by default the fit's; and how they give the noise."""
        model = self._models.distinct()[0]
        if self._level is None or self._of_mean:
            return None, stated_noise
        if weights is None and (column := weights_column(model, self._table)):
            return self._table.find(column), lambda values, _: found_noise(model, values)
        return self._table.find(weights) if isinstance(weights, str) else weights, stated_noise

    def by_kind(self) -> Kind:
        failed = (level for level, _ in self._models.reasons)
        return Kind("text", levels=frozenset(filter(None, (*self._models.levels, *failed))))

    def of_chunk(self, chunk: Chunk, labels: Labels | None, noise: Floats | None) -> Floats:
        """The values, and with a level the low and high ends: 1 or 3 × targets × rows."""

        def place(row: int) -> str:
            return self._table.place(chunk.start + row)

        models, self._rows = self._models, self._rows + chunk.rows
        found = np.full((1 if self._level is None else 3, len(models.targets), chunk.rows), np.nan)
        groups = None if labels is None else self._groups(labels, place)
        for number, target in enumerate(models.targets):
            of_target = found[:, number]
            if groups is not None:
                self._of_groups(target, chunk, place, groups, noise, of_target)
            elif (None, target) not in models.reasons:
                of_target[:] = self._of_one((None, target), chunk, place, noise)
        return found

    def _groups(self, labels: Labels, place: Place) -> Ints:
        models = self._models
        numbers = [models.numbers.get(level, _NO_MODEL) for level in labels.levels]
        groups = np.array([*numbers, models.numbers.get(MISSING_LEVEL, _NO_LEVEL)])[labels.codes]
        if _NO_MODEL not in numbers and not models.reasons:
            return groups
        counts = np.bincount(labels.codes + 1, minlength=len(numbers) + 1)[1:].tolist()
        failed = {level for level, _ in models.reasons}
        for code, (level, count) in enumerate(zip(labels.levels, counts, strict=True)):
            if count and level in failed:
                self._failed[level] = self._failed.get(level, 0) + count
            elif count and numbers[code] == _NO_MODEL and models.unknown == "error":
                where = place(int(np.argmax(labels.codes == code)))
                raise unseen_level(str(models.by), level, where, models.levels)
        return groups

    def _of_groups(
        self, target: str, chunk: Chunk, place: Place, groups: Ints, noise: Floats | None,
        out: Floats,
    ) -> None:  # fmt: skip
        models = self._models
        if (stack := models.stacks.get(target)) is not None:
            stacked = np.append(stack.solved, [False, False])[groups]
            in_stack = groups if stacked.all() else np.where(stacked, groups, -1)
            out[:] = self._of_stack(stack, chunk, place, in_stack, noise)
            if in_stack is groups:
                return
            groups = np.where(stacked, _NO_LEVEL, groups)
        levels = (*models.levels, None)  # The last stands for the pooled model.
        if models.reasons:
            lacks = [(level, target) in models.reasons for level in models.levels]
            groups = np.where(np.append(lacks, [False, False])[groups], _NO_MODEL, groups)
        if target in models.pooled:
            groups = np.where(groups == _NO_MODEL, len(models.levels), groups)
        sorting = Sorting.of(groups, len(levels))
        for group in np.flatnonzero(np.diff(sorting.starts)).tolist():
            rows = sorting.order[sorting.span(group)]
            out[:, rows] = self._of_one(
                (levels[group], target),
                chunk_of(chunk.columns, rows, len(rows)),
                partial(_among, place, rows),
                None if noise is None else noise[rows],
            )

    def _member(self, pair: Pair) -> Fitted:
        is_pooled = pair[0] is None and self._models.by is not None
        return self._models.pooled[pair[1]] if is_pooled else self._models.model(*pair)

    def _of_one(self, pair: Pair, chunk: Chunk, place: Place, noise: Floats | None) -> Any:
        model = self._member(pair)
        if pair not in self._predictors:
            self._predictors[pair] = Predictor(model)
        predictor = self._predictors[pair]
        names = [self._names[self._models.features.index(name)] for name in model.features]
        names += self._subjects * bool(model.effects and model.effects.column)
        table = KeptTable(self._table.source, {}, [], 0, lambda row: place(row - chunk.start))
        points = predictor.inputs.of_chunk(table, names, chunk)
        fitted = predictor.fitted(points)
        values = model.scale.inverse(fitted)
        if self._level is None:
            return values
        if model.uncertainty.sigma is None and self._models.by is not None:
            self._said[pair] = [("no degree of freedom is left for an interval.", None)]
            return values, *np.full((2, len(values)), np.nan)
        if model.info.uncertainties and noise is None:
            with gathered() as self._said[pair]:
                budget = Budget(model, self._table, self._of_mean, None, None)
            read = partial(column_in, self._table, chunk)
            return values, *budget.band(points, fitted, self._level, read)
        noise = self._noise(pair, model, points.encoded, noise)
        added = between_levels(model, points)
        return values, *confined_band(model, points, fitted, self._level, noise, added)

    def _of_stack(
        self, stack: Stack, chunk: Chunk, place: Place, groups: Ints, noise: Floats | None
    ) -> Any:
        like = stack.template
        x = encode(like.columns, [chunk.columns[name] for name in self._names], place)
        found = stack.evaluated(x, groups, self._level is not None)
        values, outside = found[VALUE], np.flatnonzero(found[OUTSIDE])
        for row, v in np.argwhere(np.isinf(x[outside]))[:1]:
            raise not_finite(like.features[v], x[outside[row], v], place(int(outside[row])))
        if like.target == next(iter(self._models.stacks)):
            self._outside += np.bincount(groups[outside], minlength=len(self._outside))
        if self._level is None:
            return values
        variance = self._noise(("", like.target), like, x, noise)
        with np.errstate(divide="ignore", invalid="ignore"):
            variance += found[LEVERAGE] / stack.facts[groups, WEIGHT]
        half = stack.reach(self._level)[groups] * np.sqrt(variance)
        return values, values - half, values + half

    def _noise(self, pair: Pair, model: Fitted, raw: Floats, stated: Floats | None) -> Any:
        if self._of_mean or stated is not None:
            return 0.0 if self._of_mean or stated is None else stated.copy()
        if pair not in self._noises:
            with gathered() as said:
                self._noises[pair] = noise_of(model)
            self._said[pair] = said
        return self._noises[pair](raw)

    def warn(self) -> None:
        models = self._models
        for pair, predictor in self._predictors.items():
            with gathered() as said:
                predictor.warn()
            self._said[pair] = [*self._said.get(pair, ()), *said]
        for message, category in merged_warnings(self._said, models.label_of):
            warn(message, category)
        if beyond := [models.levels[group] for group in np.flatnonzero(self._outside)]:
            count = int(self._outside.sum())
            warn(
                f"{counted(count, 'row')} of {self._rows:,} {'is' if count == 1 else 'are'} "
                f"outside the range that their own group was fitted on, where {models.by!r} is "
                f"{listed(beyond, 5)}. A polynomial can be far off there.",
                ExtrapolationWarning,
            )
        if self._failed:
            warn(
                f"{models.by!r} is {listed(self._failed, 5)} in "
                f"{counted(sum(self._failed.values()), 'row')}, for which a model could not be "
                f"fitted. They have {'the pooled' if models.pooled else 'no'} prediction."
            )


def _among(place: Place, rows: Ints, row: int) -> str:
    return place(int(rows[row]))


def _kinds(models: Members, table: Table) -> dict[str, Kind]:
    """The table's name for each feature, with the levels that any of the models knows."""
    members = list(models.distinct())
    columns = {column.name: column for model in members for column in model.columns}
    inputs = Inputs([columns[name] for name in models.features], members[0].info.reading.named)
    kinds = inputs.kinds(table)
    for name, feature in zip(kinds, models.features, strict=True):
        if isinstance(columns[feature], Factor):
            factors = (c for m in members for c in m.columns if c.name == feature)
            known = (level for factor in factors for level in getattr(factor, "levels", ()))
            kinds[name] = replace(kinds[name], levels=frozenset(known))
    return kinds


def evaluate(
    models: Members, data: Any, by: Any, level: float | None = None, of_mean: bool = False,
    weights: Any = None,
) -> Floats:  # fmt: skip
    """As `Evaluation.of_chunk`, for all the rows."""
    from regpoly.tables import open_table

    columns = data if is_tabular(data) else _as_columns(models, data)
    table = open_table(opened(models.distinct()[0], columns))
    evaluation = Evaluation(models, table, level, of_mean)
    kinds = dict(evaluation.kinds)
    weights, as_noise = evaluation.weighting(weights)
    if isinstance(weights, str):
        kinds[weights] = NUMBER
    columns = whole_columns(table.chunks(kinds))
    if not columns:
        return np.zeros((1 if level is None else 3, len(models.targets), 0))
    rows = len(as_floats(next(iter(columns.values()))))
    weights = columns[weights] if isinstance(weights, str) else weights
    noise = None if weights is None else as_noise(weights, rows)
    labels = _labels(models, table, by, evaluation.by_kind(), rows)
    found = evaluation.of_chunk(Chunk(0, rows, columns), labels, noise)
    evaluation.warn()
    return found


def _as_columns(models: Members, data: Any) -> Mapping[str, Any]:
    cells = np.asanyarray(data, None if hasattr(data, "dtype") else object)
    count = len(models.features)
    if cells.ndim < 2 and count in (1, cells.size):
        cells = cells.reshape(-1, count)
    if cells.ndim != 2 or cells.shape[1] != count:
        raise RegpolyError(
            f"the data have the shape {cells.shape}, but the models have "
            f"{counted(count, 'input')}: {listed(models.features)}. Give rows × inputs in that "
            "order, or a data frame."
        )
    return dict(zip(models.features, cells.T, strict=True))


def _labels(models: Members, table: Table, by: Any, kind: Kind, rows: int) -> Labels | None:
    from regpoly.tables import open_table

    if models.by is None:
        if by is not None:
            raise RegpolyError("these models were not fitted by groups. Leave out by.")
        return None
    if by is None:
        try:
            name = table.find(models.by)
        except RegpolyError as error:
            raise RegpolyError(f"{error} Add it, or give each row's level as by=.") from None
        return table.labels(name, kind)
    labels = open_table({models.by: by}).labels(models.by, kind)
    if np.ndim(by) == 0:
        return Labels(np.repeat(labels.codes, rows), labels.levels)
    if len(labels.codes) != rows:
        raise RegpolyError(
            f"the data have {counted(rows, 'row')} but by has {len(labels.codes):,}. "
            "Give one level, or one for each row."
        )
    return labels
