"""The options that users build as objects. They check themselves, and load no numerical library."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from regpoly.support.checks import is_flag, is_number, is_whole, require, require_one_of

PENALTIES = ("ridge", "lasso", "elasticnet")
LOSSES = ("squared", "huber", "max")
LINKS = ("identity", "log", "logit")
RULES = ("auto", "min", "1se")

Callback = Callable[[int, float, Any], object]
"""Called with the step, the cost J and the coefficients, constant first. True ends the descent."""


@dataclass(frozen=True)
class GradientDescent:
    """Batch gradient descent on the cost J, from zero. Give it as `solver`.

    J is the mean squared error plus twice the penalty. `model.info.history` has the `iterations`,
    `costs` and `coefficients` of every early step, and of ever fewer later ones.

    Parameters
    ----------
    method : "accelerated" or "plain"
        "plain" is the textbook's loop. "accelerated" is proximal, with momentum.
    learning_rate : float, optional
        The step. By default a safe one is taken from the data.
    max_iter : int, optional
        The most steps: by default 100,000 for "plain" and a million for "accelerated".
    tol : float, optional
        "plain" stops when J changes by less than this (1e-6), and "accelerated" when the gradient
        is under this (1e-12) times the target's deviation.
    callback : callable, optional
        Called as `callback(step, cost, coefficients)` after each step. True ends the descent.

    Examples
    --------
    >>> import regpoly as rp
    >>> data = {"x": [0, 1, 2, 3, 4], "y": [1, 3, 5, 7, 9]}
    >>> model = rp.fit(data, "y", degree=1, alpha=0, solver=rp.GradientDescent())
    >>> model.info.history.converged
    True
    """

    method: Literal["accelerated", "plain"] = "accelerated"
    learning_rate: float | None = None
    max_iter: int | None = None
    tol: float | None = None
    callback: Callback | None = None

    def __post_init__(self) -> None:
        require_one_of("method", ("accelerated", "plain"), self.method)
        if self.max_iter is not None:
            _check_count(self, "max_iter")
        require(self.tol is None or is_number(self.tol), "tol", "zero or more", self.tol)
        _check_descent(self.learning_rate, self.callback)


@dataclass(frozen=True)
class StochasticGradientDescent:
    """Descent on shuffled rows. Give it as `solver`. It nearly always stops short, and says so.

    Parameters
    ----------
    learning_rate : float, optional
        The first step. By default a safe one is taken from the data.
    epochs : int
        Passes over the rows.
    batch_size : int
        Rows in an update.
    schedule : "invscaling" or "constant"
        With "invscaling", update t has the step learning_rate / t^¼.
    random_state : int or None
        The seed of the shuffles.
    callback : callable, optional
        Called as `callback(epoch, cost, coefficients)` after each epoch. True ends the descent.

    Examples
    --------
    >>> import regpoly as rp
    >>> data = {"x": [0, 1, 2, 3, 4], "y": [1, 3, 5, 7, 9]}
    >>> solver = rp.StochasticGradientDescent(epochs=500)
    >>> rp.fit(data, "y", degree=1, alpha=0, solver=solver).predict([2.5]).round(4)
    array([6.])
    """

    learning_rate: float | None = None
    epochs: int = 200
    batch_size: int = 1
    schedule: Literal["invscaling", "constant"] = "invscaling"
    random_state: int | None = 0
    callback: Callback | None = None

    def __post_init__(self) -> None:
        _check_count(self, "epochs")
        _check_count(self, "batch_size")
        require_one_of("schedule", ("invscaling", "constant"), self.schedule)
        check_seed(self.random_state)
        _check_descent(self.learning_rate, self.callback)


Descent = GradientDescent | StochasticGradientDescent


@dataclass(frozen=True)
class Structure:
    """Which terms an equation may have, and what it must obey. Give it as `structure`.

    Parameters
    ----------
    max_terms : int, optional
        At most this many besides the constant, the best that a subset search finds.
        Cross-validation may choose fewer.
    refit : bool
        Fit the chosen terms again, without the penalty.
    keep_parents : bool
        Keep every term that divides a chosen one. It implies `refit`.
    max_interaction : int, optional
        At most this many different inputs in a term.
    max_degree : mapping
        The highest power of some inputs, by name.
    drop : list of str
        Terms to leave out, as equations print them: ["a*b", "c^2"].
    blocks : list of str
        Factors, such as the day of a run, that only shift the target. They are not penalised.
    mixture : list of str
        Inputs that are shares of a whole. The equation has Scheffé's form, with no constant and
        no squares.
    monotone : mapping
        "increasing" or "decreasing" for some inputs, by name. It holds over the whole training
        range, and not just at the rows. Among adaptive terms, such an input multiplies at most
        one other.
    through : list of mappings
        Points that the fit must pass through, each with every input and the target.

    Examples
    --------
    >>> import regpoly as rp
    >>> data = {"a": [1, 2, 3, 1, 2, 3, 1, 2, 3], "b": [1, 1, 1, 2, 2, 2, 4, 4, 4]}
    >>> data["y"] = [2 + 3 * a * b for a, b in zip(data["a"], data["b"])]
    >>> structure = rp.Structure(drop=["a", "b", "a^2", "b^2"])
    >>> print(rp.fit(data, "y", degree=2, alpha=0, structure=structure))
    y = 2 + 3*a*b
    """

    max_terms: int | None = None
    refit: bool = False
    keep_parents: bool = False
    max_interaction: int | None = None
    max_degree: Mapping[str, int] = field(default_factory=dict)
    drop: Sequence[str] = ()
    blocks: Sequence[str] = ()
    mixture: Sequence[str] = ()
    monotone: Mapping[str, str] = field(default_factory=dict)
    through: Sequence[Mapping[str, Any]] = ()

    def __post_init__(self) -> None:
        for option in ("max_terms", "max_interaction"):
            if getattr(self, option) is not None:
                _check_count(self, option)
        for option in ("refit", "keep_parents"):
            require(is_flag(getattr(self, option)), option, "True or False", getattr(self, option))
        caps = self.max_degree
        valid = isinstance(caps, Mapping) and all(map(is_whole, caps.values()))
        require(valid, "max_degree", "a mapping from inputs to degrees, such as {'x': 2}", caps)
        for option in ("drop", "blocks", "mixture"):
            object.__setattr__(self, option, names_of(getattr(self, option), option))
        require(len(self.mixture) != 1, "mixture", "two inputs or more", self.mixture)
        self._check_constraints()

    def _check_constraints(self) -> None:
        wanted = "a mapping such as {'x': 'increasing'}"
        require(isinstance(self.monotone, Mapping), "monotone", wanted, self.monotone)
        for name, direction in self.monotone.items():
            require_one_of(f"monotone for {name!r}", ("increasing", "decreasing"), direction)
        points: Any = [self.through] if isinstance(self.through, Mapping) else self.through
        valid = isinstance(points, list | tuple) and all(isinstance(p, Mapping) for p in points)
        require(valid, "through", "a list of points such as [{'x': 0, 'y': 100}]", self.through)
        object.__setattr__(self, "through", tuple(points))

    @property
    def unpenalised(self) -> bool:
        return self.refit or self.keep_parents


def _check_descent(learning_rate: Any, callback: object) -> None:
    valid = learning_rate is None or (is_number(learning_rate) and learning_rate > 0)
    require(valid, "learning_rate", "a positive number, or None", learning_rate)
    require(callback is None or callable(callback), "callback", "a function", callback)


def _check_count(options: object, option: str) -> None:
    """It may be written as 1e5."""
    value = getattr(options, option)
    valid = is_number(value, 1, 2**62) and value == int(value)
    require(valid, option, "a whole number, 1 or more", value)
    object.__setattr__(options, option, int(value))


def check_seed(seed: object) -> None:
    require(seed is None or is_whole(seed, 0, 2**63 - 1), "random_state", "a whole number", seed)


def names_of(names: Any, option: str) -> tuple[str, ...]:
    require(isinstance(names, Iterable), option, "a list of column names", names)
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def uncertainties_of(given: Any) -> dict[str, str | float]:
    wanted = "a mapping such as {'y': 'u_y', 'x': 0.2}"
    require(given is None or isinstance(given, Mapping), "uncertainty", wanted, given)
    for name, source in (given or {}).items():
        valid = isinstance(source, str) or is_number(source, 0, 1e120)
        wanted = "a column's name, or a finite number, 0 or more"
        require(valid, f"the uncertainty of {name!r}", wanted, source)
    pairs = (given or {}).items()
    return {
        str(name): source if isinstance(source, str) else float(source) for name, source in pairs
    }


def columns_among(uncertainties: Mapping[str, str | float]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in uncertainties.values() if isinstance(name, str)))


def jobs_of(n_jobs: Any) -> int | None:
    valid = n_jobs is None or (is_whole(n_jobs, -1024, 1024) and n_jobs != 0)
    require(valid, "n_jobs", "a number of threads, or -1 or None for every core", n_jobs)
    return None if n_jobs is None else int(n_jobs)
