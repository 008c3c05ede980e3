"""What a user can ask of a fit, checked before any work begins."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from regpoly.support.checks import is_flag, is_number, is_whole, require, require_one_of
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_DEGREE

PENALTIES = ("ridge", "lasso", "elasticnet")
RULES = ("auto", "min", "1se")

Callback = Callable[[int, float, Any], object]
"""Called with the step, the cost J and the coefficients, constant first. True ends the descent."""


def _check_descent(learning_rate: Any, callback: object) -> None:
    valid = learning_rate is None or (is_number(learning_rate) and learning_rate > 0)
    require(valid, "learning_rate", "a positive number, or None", learning_rate)
    require(callback is None or callable(callback), "callback", "a function", callback)


@dataclass(frozen=True)
class GradientDescent:
    """Batch gradient descent on the cost J, from zero.

    "plain" is the textbook's loop; it stops when J changes by less than `tol` (1e-6), or after
    `max_iter` steps (100,000). "accelerated" is proximal, with momentum; it stops when the
    gradient is under `tol` (1e-12) times the target's deviation, or after a million steps.
    Without a `learning_rate`, a safe one is taken from the data.
    """

    method: Literal["accelerated", "plain"] = "accelerated"
    learning_rate: float | None = None
    max_iter: int | None = None
    tol: float | None = None
    callback: Callback | None = None

    def __post_init__(self) -> None:
        require_one_of("method", ("accelerated", "plain"), self.method)
        valid = self.max_iter is None or is_whole(self.max_iter, 1, 2**62)
        require(valid, "max_iter", "a whole number, 1 or more", self.max_iter)
        require(self.tol is None or is_number(self.tol), "tol", "zero or more", self.tol)
        _check_descent(self.learning_rate, self.callback)


@dataclass(frozen=True)
class StochasticGradientDescent:
    """Descent on shuffled rows. With "invscaling", update t has the step learning_rate / t^¼."""

    learning_rate: float | None = None
    epochs: int = 200
    batch_size: int = 1
    schedule: Literal["invscaling", "constant"] = "invscaling"
    random_state: int | None = 0
    callback: Callback | None = None

    def __post_init__(self) -> None:
        for option in ("epochs", "batch_size"):
            value = getattr(self, option)
            require(is_whole(value, 1, 2**62), option, "a whole number, 1 or more", value)
        require_one_of("schedule", ("invscaling", "constant"), self.schedule)
        _check_seed(self.random_state)
        _check_descent(self.learning_rate, self.callback)


Descent = GradientDescent | StochasticGradientDescent


@dataclass(frozen=True)
class Structure:
    """Which terms an equation may have.

    max_terms: at most this many besides the constant, the best that a subset search finds.
    refit: fit the chosen terms again, without the penalty.
    keep_parents: keep every term that divides a chosen one; this implies `refit`.
    max_interaction: at most this many different inputs in a term.
    max_degree: the highest power of some inputs, by name.
    """

    max_terms: int | None = None
    refit: bool = False
    keep_parents: bool = False
    max_interaction: int | None = None
    max_degree: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for option in ("max_terms", "max_interaction"):
            value = getattr(self, option)
            require(value is None or is_whole(value, 1), option, "a whole number, 1 or more", value)
        for option in ("refit", "keep_parents"):
            require(is_flag(getattr(self, option)), option, "True or False", getattr(self, option))
        caps = self.max_degree
        valid = isinstance(caps, Mapping) and all(map(is_whole, caps.values()))
        require(valid, "max_degree", "a mapping from inputs to degrees, such as {'x': 2}", caps)

    @property
    def unpenalised(self) -> bool:
        return self.refit or self.keep_parents


_ANY_STRUCTURE = Structure()


@dataclass(frozen=True)
class Settings:
    """A whole request. None for `degrees` or `alphas` leaves them to the search."""

    degrees: tuple[int, ...] | None
    penalty: str
    alphas: tuple[float, ...] | None
    l1_ratio: float = 0.5
    center: bool | Literal["auto"] = True
    standardize: bool = True
    fit_intercept: bool = True
    descent: Descent | None = None
    structure: Structure = _ANY_STRUCTURE
    log: tuple[str, ...] | Literal["auto"] = ()
    cv: Any = None
    time_ordered: bool = False
    rule: str = "auto"
    random_state: int | None = 0

    def __post_init__(self) -> None:
        require_one_of("penalty", ("auto", *PENALTIES), self.penalty)
        require_one_of("rule", RULES, self.rule)
        require(is_number(self.l1_ratio, 0, 1), "l1_ratio", "between 0 and 1", self.l1_ratio)
        valid = is_flag(self.center) or (isinstance(self.center, str) and self.center == "auto")
        require(valid, "center", "True, False or 'auto'", self.center)
        for option in ("standardize", "fit_intercept", "time_ordered"):
            require(is_flag(getattr(self, option)), option, "True or False", getattr(self, option))
        _check_seed(self.random_state)
        if self.cv is None and (open_choices := self._open_choices()):
            raise RegpolyError(
                f"choosing {' and '.join(open_choices)} takes cross-validation. "
                "Give a value, or cross-validate (regpoly.fit and PolynomialRegressorCV do)."
            )

    def _open_choices(self) -> list[str]:
        is_open = {
            "degree": self.degrees is None or len(self.degrees) > 1,
            "penalty": len(self.penalties) > 1,
            "alpha": self.alphas is None or len(self.alphas) > 1,
            "center": self.center == "auto",
            "log": self.log == "auto",
        }
        return [option for option, undecided in is_open.items() if undecided]

    @property
    def penalties(self) -> tuple[str, ...]:
        if self.penalty != "auto":
            return (self.penalty,)
        # Least squares needs trying only once, and a subset search does the lasso's job.
        return ("ridge",) if self.alphas == (0,) or self.structure.max_terms else PENALTIES

    @property
    def centerings(self) -> tuple[bool, ...]:
        if not self.fit_intercept:
            return (False,)
        return (True, False) if self.center == "auto" else (bool(self.center),)

    def l1_share(self, penalty: str) -> float:
        return {"ridge": 0.0, "lasso": 1.0}.get(penalty, float(self.l1_ratio))


def _check_seed(seed: object) -> None:
    require(seed is None or is_whole(seed, 0, 2**63 - 1), "random_state", "a whole number", seed)


def _several(option: str, values: Any, valid: Callable[[Any], bool], wanted: str) -> list[Any]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    found = list(values) if is_list and getattr(values, "ndim", None) != 0 else [values]
    require(bool(found), option, "at least one value", values)
    for value in found:
        require(valid(value), option, wanted, value)
    return found


def degrees_of(values: Any, option: str = "degree") -> tuple[int, ...] | None:
    """One degree or several, rising."""
    if values is None:
        return None
    wanted = f"a whole number from 0 to {MAX_DEGREE}"
    found = _several(option, values, lambda value: is_whole(value, 0, MAX_DEGREE), wanted)
    return tuple(sorted(set(map(int, found))))


def alphas_of(values: Any, option: str = "alpha") -> tuple[float, ...] | None:
    """One alpha or several, in the order given."""
    if values is None:
        return None
    return tuple(map(float, _several(option, values, is_number, "a finite number, 0 or more")))


def descent_of(solver: Any) -> Descent | None:
    if isinstance(solver, GradientDescent | StochasticGradientDescent):
        return solver
    require_one_of("solver", ("exact", "gd", "sgd"), solver)
    if solver == "exact":
        return None
    return GradientDescent() if solver == "gd" else StochasticGradientDescent()


def structure_of(structure: Any) -> Structure:
    valid = structure is None or isinstance(structure, Structure)
    require(valid, "structure", "a regpoly.Structure", structure)
    return structure or _ANY_STRUCTURE


def names_of(names: Any, option: str) -> tuple[str, ...]:
    valid = isinstance(names, Iterable)
    require(valid, option, "a list of column names", names)
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def log_of(log: Any) -> tuple[str, ...] | Literal["auto"]:
    if isinstance(log, str) and log == "auto":
        return "auto"
    return () if log is None else names_of(log, "log")


def jobs_of(n_jobs: Any) -> int | None:
    valid = n_jobs is None or (is_whole(n_jobs, -1024, 1024) and n_jobs != 0)
    require(valid, "n_jobs", "a number of threads, or -1 or None for every core", n_jobs)
    return None if n_jobs is None else int(n_jobs)
