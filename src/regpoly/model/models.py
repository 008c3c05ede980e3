"""Many fitted models that users hold as one."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from regpoly.analysis import many as tables
from regpoly.fitted.members import Members, Pair
from regpoly.model.model import Model
from regpoly.options import jobs_of
from regpoly.predict.many import evaluate
from regpoly.rows.dask_maps import is_dask, map_rows
from regpoly.support.checks import is_number, require, require_one_of
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted, listed
from regpoly.support.names import printable
from regpoly.support.parallel import threads
from regpoly.support.records import Records

_SHOWN_MODELS = 12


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

    def __init__(self, members: Members) -> None:
        self.members = members
        self.targets, self.features = members.targets, members.features
        self.by, self.levels, self.failures = members.by, members.levels, members.failures
        self.pooled = {target: Model.of(fitted) for target, fitted in members.pooled.items()}
        self.warnings, self.notes = members.warnings, members.notes
        self._faces: dict[Pair, Model] = {}

    __eq__, __hash__ = object.__eq__, object.__hash__  # A mapping's would build every model.

    def __len__(self) -> int:
        return len(self.members.pairs)

    def __iter__(self) -> Iterator[Any]:
        return map(self.members.key_of, self.members.pairs)

    def __contains__(self, key: object) -> bool:
        return self.members.has(self.members.pair_of(key))

    def __getitem__(self, key: Any) -> Model:
        if self.members.has(pair := self.members.pair_of(key)):
            return self._faces.setdefault(pair, Model.of(self.members.model(*pair)))
        if pair in self.members.reasons:
            raise KeyError(f"{key!r} could not be fitted: {self.members.reasons[pair]}")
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
            return map_rows(
                self.predict, data, None, self.targets if self.members.has_targets else None
            )
        with threads(jobs_of(n_jobs)):
            return self._shaped(evaluate(self.members, data, by)[0])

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
        (array([[ 2.4, -0.1]]), array([[6.1, 3.6]]))
        """
        require_one_of("kind", ("prediction", "confidence"), kind)
        _check_level(level)
        _, low, high = evaluate(self.members, data, by, level, kind == "confidence", weights)
        return self._shaped(low), self._shaped(high)

    def score(self, data: Any) -> dict[Any, float]:
        """The R² of each model on its own rows, as `Model.score` gives it.

        Parameters
        ----------
        data : data frame, mapping or path
            With the targets, and the `by` column if there is one.

        Returns
        -------
        dict
            For each key that has rows. It is NaN where the target does not vary.

        Examples
        --------
        >>> import regpoly as rp
        >>> data = {"x": [0, 1, 2, 3], "up": [1, 3, 5, 8], "down": [3, 2, 1, 1]}
        >>> round(rp.fit(data, ["up", "down"], degree=1, alpha=0).score(data)["up"], 3)
        0.989
        """
        from regpoly.analysis.score import scores

        return {key: score.r_squared for key, score in scores(self.members, data).items()}

    def verify(self, data: Any, *, tolerance: float | str, full_scale: float | None = None) -> Any:
        """Judge each model on its own reference readings.

        Parameters
        ----------
        data
            As for `score`.
        tolerance, full_scale
            As for `Model.verify`.

        Returns
        -------
        table
            As `Model.verify` gives, of all the readings. `units` has one for each key that has
            rows. A unit fails if none of its rows can be judged.

        Examples
        --------
        >>> import regpoly as rp
        >>> data = {"x": [0, 1, 2, 3] * 2, "probe": list("aaaabbbb"), "y": [1, 3, 5, 7, 0, 3, 6, 8]}
        >>> result = rp.fit(data, "y", by="probe", degree=1, alpha=0).verify(data, tolerance=0.1)
        >>> result.passed, {key: unit.passed for key, unit in result.units.items()}
        (False, {'a': True, 'b': False})
        """
        from regpoly.analysis.verification import verify_many

        return verify_many(self.members, data, tolerance, full_scale)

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
        return tables.coefficients(self.members, level, plain, coded)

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
        return tables.overview(self.members)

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
        from regpoly.document import summary_of_many

        return summary_of_many(self.members)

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
        from regpoly.analysis.optimizing.desirability import optimize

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
        from regpoly.export import Bundle, export, formula_of

        formulas = {pair: formula_of(self.members.quick(*pair)) for pair in self.members.pairs}
        formulas |= {(None, target): formula_of(model) for target, model in self.pooled.items()}
        return export(Bundle(self.by, formulas, self.members.unknown), to, name=name, cells=cells)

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
        from regpoly.storage.many import write

        write(path, self.members)

    def __str__(self) -> str:
        shown = self.members.pairs[:_SHOWN_MODELS]
        lines = [
            f"{printable(f'{self.by} = {level}')}: " * (level is not None)
            + str(Model.of(self.members.model(level, t)))
            for level, t in shown
        ]
        more = [f"... and {len(self) - len(shown):,} more"] * (len(shown) < len(self))
        return "\n".join([*lines, *more])

    def __repr__(self) -> str:
        by = f" for {counted(len(self.levels), 'level')} of {self.by!r}" * (self.by is not None)
        failed = f", {len(self.members.reasons):,} not fitted" * bool(self.members.reasons)
        return f"<Models of {listed(self.targets)}{by}{failed}>"

    def _shaped(self, by_target: Floats) -> Floats:
        return by_target.T.copy() if self.members.has_targets else by_target[0]


def _check_level(level: float) -> None:
    require(
        is_number(level, 0, 1) and 0 < level < 1, "level", "between 0 and 1, such as 0.95", level
    )
