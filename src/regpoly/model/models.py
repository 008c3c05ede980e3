"""Many fitted models that users hold as one."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Literal

from regpoly.model import models_tables
from regpoly.model.model import Model
from regpoly.model.models_prediction import evaluate
from regpoly.model.models_stack import Stack
from regpoly.options import jobs_of
from regpoly.rows.batches import Batch
from regpoly.rows.dask_maps import is_dask, map_rows
from regpoly.rows.grouping import spelled
from regpoly.support.checks import is_number, require, require_one_of
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted, listed
from regpoly.support.lazy import lazy
from regpoly.support.names import printable
from regpoly.support.parallel import threads
from regpoly.support.records import Records

Pair = tuple[str | None, str]
"""A level, which is None without `by`, and a target."""

_SHOWN_MODELS = 12


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Models(Mapping[Any, Model]):
    """A `Model` for each of several targets, for each level of `by`, or for both.

    `regpoly.fit` makes it. It is a mapping whose keys are targets, levels, or (level, target).
    Levels are text, as a factor's are, but `models[3]` finds "3".

    Attributes
    ----------
    targets, features : tuple of str
    by : str or None
        The column whose levels tell the groups apart.
    levels : tuple of str
        Those that have a model.
    failures : mapping
        For each key whose model could not be fitted, the reason.
    pooled : mapping
        With `unknown="average"`, a model of all the groups for each target, for other levels.
    warnings, notes : tuple of str
        Of the whole fit. Each model has its own in `info`.

    Examples
    --------
    >>> import regpoly as rp
    >>> data = {"x": [0, 1, 2, 3] * 2, "probe": list("aaaabbbb"), "y": [1, 3, 5, 7, 0, 3, 6, 9]}
    >>> models = rp.fit(data, "y", by="probe", degree=1, alpha=0)
    >>> print(models["a"])
    y = 1 + 2*x
    >>> models.predict({"x": 2.5, "probe": ["a", "b"]}).round(6)
    array([6. , 7.5])
    """

    targets: tuple[str, ...]
    has_targets: bool
    """Whether the targets were given as a list, and so are part of each key."""
    features: tuple[str, ...]
    by: str | None = None
    levels: tuple[str, ...] = ()
    unknown: str = "error"
    members: dict[Pair, Model]
    """Those that have been built."""
    stacks: Mapping[str, Stack] = field(default_factory=dict)
    """For each target, the groups that were solved together."""
    build: Callable[[str, str], Model] | None = None
    """Makes the whole model of a group in a stack, while its rows are at hand."""
    reasons: Mapping[Pair, str] = field(default_factory=dict)
    pooled: Mapping[str, Model] = field(default_factory=dict)
    samples: Mapping[Pair, Batch] = field(default_factory=dict)
    """Some rows of the first models, where the fit was asked to keep them for pictures."""
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    __eq__, __hash__ = object.__eq__, object.__hash__  # A mapping's would build every model.

    @property
    def failures(self) -> Mapping[Any, str]:
        return MappingProxyType({self.key_of(pair): why for pair, why in self.reasons.items()})

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[Any]:
        return map(self.key_of, self.pairs)

    def __contains__(self, key: object) -> bool:
        return self._has(self._pair_of(key))

    def __getitem__(self, key: Any) -> Model:
        if self._has(pair := self._pair_of(key)):
            return self.model(*pair)
        if pair in self.reasons:
            raise KeyError(f"{key!r} could not be fitted: {self.reasons[pair]}")
        raise KeyError(f"there is no model {key!r}. The keys are {listed(self)}.")

    def predict(self, data: Any, *, by: Any = None, n_jobs: int | None = None) -> Any:
        """Predict each row with the model of its own group.

        Parameters
        ----------
        data : data frame, mapping, path or array
            As for `Model.predict`, with the `by` column if there is one.
        by : level or vector, optional
            The level of all the rows, or of each, in place of that column.
        n_jobs : int, optional
            The most threads to use.

        Returns
        -------
        ndarray
            A value for each row, or rows × targets for a list of targets. NaN where an input is
            missing or the model could not be fitted. Dask data give a lazy result.

        Examples
        --------
        >>> import regpoly as rp
        >>> data = {"x": [0, 1, 2, 3], "up": [1, 3, 5, 7], "down": [3, 2, 1, 0]}
        >>> rp.fit(data, ["up", "down"], degree=1, alpha=0).predict({"x": [1.5]}).round(6)
        array([[4. , 1.5]])
        """
        if is_dask(data):
            require(by is None, "by", "a column of Dask data", by)
            return map_rows(self.predict, data, None, self.targets if self.has_targets else None)
        with threads(jobs_of(n_jobs)):
            return self._shaped(evaluate(self, data, by)[0])

    def interval(
        self, data: Any, level: float = 0.95,
        kind: Literal["prediction", "confidence"] = "prediction",
        weights: Any = None, *, by: Any = None,
    ) -> tuple[Floats, Floats]:  # fmt: skip
        """Bounds for each row, from the model of its own group.

        Parameters
        ----------
        data, by
            As for `predict`.
        level, kind, weights
            As for `Model.interval`.

        Returns
        -------
        low, high : ndarray
            Each with the shape that `predict` gives.

        Examples
        --------
        >>> import regpoly as rp
        >>> data = {"x": [0, 1, 2, 3], "up": [1, 3, 5, 8], "down": [3, 2, 1, 1]}
        >>> low, high = rp.fit(data, ["up", "down"], degree=1, alpha=0).interval({"x": [1.5]})
        >>> low.round(1), high.round(1)
        (array([[2.4, 0. ]]), array([[6.1, 3.6]]))
        """
        require_one_of("kind", ("prediction", "confidence"), kind)
        _check_level(level)
        _, low, high = evaluate(self, data, by, level, kind == "confidence", weights)
        return self._shaped(low), self._shaped(high)

    def coefficients(
        self, level: float = 0.95, *, plain: bool | None = None, coded: bool = False
    ) -> Records[Any]:
        """The coefficients of all the models in one table.

        Parameters
        ----------
        level, plain, coded
            As for `Model.coefficients`. With `by`, powers are plain unless `plain` is False or
            they are coded, so that a term means the same in every group.

        Returns
        -------
        table
            Rows of group (with `by`), target, term, value, std_error, low, high and p_value.

        Examples
        --------
        >>> import regpoly as rp
        >>> data = {"x": [0, 1, 2, 3], "up": [1, 3, 5, 8], "down": [3, 2, 1, 1]}
        >>> table = rp.fit(data, ["up", "down"], degree=1, alpha=0).coefficients()
        >>> [(row.target, round(row.value, 6)) for row in table if row.term == "x"]
        [('up', 2.3), ('down', -0.7)]
        """
        _check_level(level)
        plain = self.by is not None and not coded if plain is None else plain
        return models_tables.coefficients(self, level, plain, coded)

    def overview(self) -> Records[Any]:
        """How well each model fits.

        Returns
        -------
        table
            Rows of group (with `by`), target, rows, degree, train_rmse, cv_rmse and r_squared.

        Examples
        --------
        >>> import regpoly as rp
        >>> data = {"x": [0, 1, 2, 3], "up": [1, 3, 5, 8], "down": [3, 2, 1, 1]}
        >>> table = rp.fit(data, ["up", "down"], degree=1, alpha=0).overview()
        >>> [round(row.r_squared, 3) for row in table]
        [0.989, 0.891]
        """
        return models_tables.overview(self)

    def summary(self) -> Any:
        """What `regpoly fit` prints for these models.

        Returns
        -------
        summary
            Prints as text, and shows as HTML in a notebook.

        Examples
        --------
        >>> import regpoly as rp
        >>> data = {"x": [0, 1, 2, 3], "up": [1, 3, 5, 8], "down": [3, 2, 1, 1]}
        >>> "down" in str(rp.fit(data, ["up", "down"], degree=1, alpha=0).summary())
        True
        """
        from regpoly.model.summary import summary_of_many

        return summary_of_many(self)

    def optimize(self, goals: Mapping[str, Any], bounds: Mapping[str, Any] | None = None) -> Any:
        """The inputs that best meet goals for several targets at once.

        Parameters
        ----------
        goals : mapping
            A `Goal` for each target that matters.
        bounds : mapping, optional
            As for `Model.optimize`.

        Returns
        -------
        compromise
            Its `inputs`, the targets' `values` there, and the overall `desirability`.

        Examples
        --------
        >>> import regpoly as rp
        >>> data = {"x": [0, 1, 2, 3], "up": [1, 3, 5, 7], "down": [3, 2, 1, 0]}
        >>> models = rp.fit(data, ["up", "down"], degree=1, alpha=0)
        >>> best = models.optimize({"up": rp.Goal(low=1, best=7), "down": rp.Goal(low=0, best=3)})
        >>> round(best.inputs["x"], 3)
        1.5
        """
        from regpoly.model.desirability import optimize

        if self.by is not None:
            raise RegpolyError(
                f"each level of {self.by!r} has its own optimum. Optimise one model, or fit "
                f"with {self.by!r} as a factor to compare its levels."
            )
        return optimize(self, goals, bounds)

    def export(self, to: str, *, name: str = "predict", cells: Sequence[str] | None = None) -> str:
        """Code that predicts without regpoly, for all the models together.

        Parameters
        ----------
        to, name, cells
            As for `Model.export`. The `by` column is the function's first argument.

        Returns
        -------
        str

        Examples
        --------
        >>> import regpoly as rp
        >>> data = {"x": [0, 1, 2, 3], "up": [1, 3, 5, 7], "down": [3, 2, 1, 0]}
        >>> "def predict(x)" in rp.fit(data, ["up", "down"], degree=1, alpha=0).export("python")
        True
        """
        from regpoly.export import Bundle, export

        formulas = {pair: self.quick(*pair).formula for pair in self.pairs}
        formulas |= {(None, target): model.formula for target, model in self.pooled.items()}
        return export(Bundle(self.by, formulas, self.unknown), to, name=name, cells=cells)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the models as one JSON file, which `regpoly.load` reads.

        Parameters
        ----------
        path : path
            A file that is there is replaced only on success.

        Examples
        --------
        >>> import regpoly as rp, tempfile
        >>> data = {"x": [0, 1, 2, 3], "up": [1, 3, 5, 7], "down": [3, 2, 1, 0]}
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     rp.fit(data, ["up", "down"], degree=1, alpha=0).save(f"{folder}/m.json")
        ...     list(rp.load(f"{folder}/m.json"))
        ['up', 'down']
        """
        from regpoly.model.models_file import write

        write(path, self)

    def __str__(self) -> str:
        shown = self.pairs[:_SHOWN_MODELS]
        lines = [
            f"{printable(f'{self.by} = {level}')}: " * (level is not None)
            + str(self.model(level, t))
            for level, t in shown
        ]
        more = [f"... and {len(self) - len(shown):,} more"] * (len(shown) < len(self))
        return "\n".join([*lines, *more])

    def __repr__(self) -> str:
        by = f" for {counted(len(self.levels), 'level')} of {self.by!r}" * (self.by is not None)
        failed = f", {len(self.reasons):,} not fitted" * bool(self.reasons)
        return f"<Models of {listed(self.targets)}{by}{failed}>"

    # What follows serves the rest of regpoly, which names a model by its level and its target.

    @classmethod
    def of_targets(cls, models: Sequence[Model]) -> "Models":
        """Of models that have the same inputs."""
        return cls(
            targets=tuple(model.target for model in models), has_targets=True,
            features=models[0].features, members={(None, model.target): model for model in models},
        )  # fmt: skip

    @lazy
    def pairs(self) -> list[Pair]:
        every = [(level, t) for level in (self.levels if self.by else [None]) for t in self.targets]
        return [pair for pair in every if pair not in self.reasons]

    @lazy
    def numbers(self) -> dict[str | None, int]:
        return {level: number for number, level in enumerate(self.levels)}

    def model(self, level: str | None, target: str) -> Model:
        if (level, target) not in self.members:
            if (stack := self.stack_of(level, target)) is None or level is None:
                raise KeyError(self.key_of((level, target)))
            built = self.build(level, target) if self.build else stack.model(self.numbers[level])
            self.members.setdefault((level, target), built)
        return self.members[level, target]

    def quick(self, level: str | None, target: str) -> Model:
        """As `model`, but perhaps without what only the rows can tell."""
        stack = None if (level, target) in self.members else self.stack_of(level, target)
        return self.model(level, target) if stack is None else stack.model(self.numbers[level])

    def entries(self) -> Iterator[tuple[str | None, str, Model]]:
        return ((*pair, self.model(*pair)) for pair in self.pairs)

    def distinct(self) -> list[Model]:
        """The models that between them have every input and every level of a factor."""
        templates = [stack.template for stack in self.stacks.values()]
        return [*self.members.values(), *templates, *self.pooled.values()]

    def stack_of(self, level: str | None, target: str) -> Stack | None:
        stack, number = self.stacks.get(target), self.numbers.get(level)
        return stack if stack is not None and number is not None and stack.solved[number] else None

    def pick(self, text: str) -> Model:
        """The model that a command names, as LEVEL, TARGET or LEVEL,TARGET."""
        keys: list[Any] = [text, (text, self.targets[0])][: 1 + (len(self.targets) == 1)]
        keys += [(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == ","]
        for key in keys:
            if key in self:
                return self[key]
            if (pair := self._pair_of(key)) in self.reasons:
                raise RegpolyError(f"{text!r} could not be fitted: {self.reasons[pair]}")
        names = (",".join(key) if isinstance(key, tuple) else key for key in self)
        raise RegpolyError(f"there is no model {text!r}. Name one of {listed(names)}.")

    def key_of(self, pair: Pair) -> Any:
        return pair[1] if self.by is None else pair if self.has_targets else pair[0]

    def label_of(self, pair: Pair) -> str:
        level, target = pair
        parts = [f"{self.by} {level!r}"] * bool(level) + [repr(target)] * self.has_targets
        return ", ".join(parts)

    def _pair_of(self, key: Any) -> Pair:
        if self.by is None:
            return None, key if isinstance(key, str) else ""
        if not self.has_targets:
            key = key, self.targets[0]
        if not (isinstance(key, tuple) and len(key) == 2 and isinstance(key[1], str)):
            return None, ""
        is_known = isinstance(key[0], str) and key[0] in self.numbers
        return key[0] if is_known else spelled(key[0]), key[1]

    def _has(self, pair: Pair) -> bool:
        is_placed = pair[1] in self.targets and (self.by is None or pair[0] in self.numbers)
        return is_placed and pair not in self.reasons

    def _shaped(self, by_target: Floats) -> Floats:
        return by_target.T.copy() if self.has_targets else by_target[0]


def _check_level(level: float) -> None:
    require(
        is_number(level, 0, 1) and 0 < level < 1, "level", "between 0 and 1, such as 0.95", level
    )
