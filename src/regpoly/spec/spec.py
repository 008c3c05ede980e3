"""What a user asks of a fit, as plain data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal

from regpoly.axes import Power
from regpoly.axes.notation import Term
from regpoly.options import (
    LINKS,
    LOSSES,
    PENALTIES,
    RULES,
    Descent,
    Structure,
    check_seed,
)
from regpoly.support.checks import is_flag, is_number, require, require_one_of
from regpoly.support.lazy import lazy

Transform = Power | Literal["boxcox"]

STATING = "degree", "penalty", "alpha", "l1_ratio", "center", "standardize", "solver"
"""The options that say which polynomial is meant."""
COMPLETE_ONLY = "fit_intercept", "uncertainty", "refit", "keep_parents", "drop", "mixture"
"""The others that are about the terms of a complete polynomial."""
LOSS = "loss='huber'", "loss='max'"
PROGRAMME = *LOSS, "monotone", "through"
"""Those that take a general convex programme."""


@dataclass(frozen=True, kw_only=True)
class Spec:
    """None for `degrees` or `alphas` leaves them to the search."""

    terms: str = "complete"
    """The source of terms: "complete", "listed", "adaptive", or "auto" for a contest."""
    listed: tuple[Term, ...] = ()
    degrees: tuple[int, ...] | None = None
    transforms: Mapping[str, Transform] = field(default_factory=dict)
    """By the name of an input or a target."""
    copies: Mapping[str, tuple[Power, ...]] = field(default_factory=dict)
    """The further transforms in which listed terms name an input."""
    choose_logs: bool = False
    link: str = "auto"
    noise: str = "auto"
    seasons: Any = "auto"
    knots: Any = "auto"
    """Each of these two is "auto", None, or a tuple for each of some inputs."""
    uncertainty: Mapping[str, str | float] = field(default_factory=dict)
    """By the name of an input or a target: a column's name, or a number."""
    uncertain_columns: tuple[str, ...] = ()
    """Those that it names, for any target, in the order in which the rows carry them."""
    kept_complete: tuple[str, ...] = ()
    """The options that kept adaptive terms out of the contest, though no model was stated."""
    penalty: str = "auto"
    auto_penalties: tuple[str, ...] = PENALTIES
    """Those that "auto" tries."""
    alphas: tuple[float, ...] | None = None
    l1_ratio: float = 0.5
    center: bool | Literal["auto"] = True
    standardize: bool = True
    fit_intercept: bool = True
    loss: str = "squared"
    tolerance: float | None = None
    structure: Structure = field(default_factory=Structure)
    descent: Descent | None = None
    cv: Any = None
    time_ordered: bool = False
    rule: str = "auto"
    random_state: int | None = 0

    def __post_init__(self) -> None:
        require_one_of("penalty", ("auto", *PENALTIES), self.penalty)
        require_one_of("rule", RULES, self.rule)
        require_one_of("loss", LOSSES, self.loss)
        require(is_number(self.l1_ratio, 0, 1), "l1_ratio", "between 0 and 1", self.l1_ratio)
        valid = is_flag(self.center) or (isinstance(self.center, str) and self.center == "auto")
        require(valid, "center", "True, False or 'auto'", self.center)
        for option in ("standardize", "fit_intercept", "time_ordered"):
            require(is_flag(getattr(self, option)), option, "True or False", getattr(self, option))
        valid = self.tolerance is None or (is_number(self.tolerance) and self.tolerance > 0)
        require(valid, "tolerance", "a positive number", self.tolerance)
        check_seed(self.random_state)
        require_one_of("link", ("auto", *LINKS), self.link)
        require_one_of("noise", ("auto", "constant", "learnt"), self.noise)

    @property
    def is_stated(self) -> bool:
        """Whether the terms are complete or listed. Then "auto" adds nothing to the model."""
        return self.terms in ("complete", "listed")

    @property
    def ranged(self) -> str | None:
        """The input whose knots are to be found."""
        knots = self.knots if isinstance(self.knots, Mapping) else {}
        return next((name for name, given in knots.items() if "auto" in map(str, given)), None)

    @property
    def measures(self) -> tuple[str, ...]:
        """The columns that it transforms, bends, gives seasons or a direction."""
        options = self.transforms, self.knots, self.seasons, self.structure.monotone
        return tuple(name for each in options if isinstance(each, Mapping) for name in each)

    @property
    def learns(self) -> bool:
        """Whether it takes a pilot fit."""
        return not self.is_stated or self.link in ("log", "logit") or self.noise == "learnt"

    @property
    def models_errors(self) -> bool:
        """A tolerance and the largest error are of the rows as they are."""
        return not self.is_stated and self.tolerance is None and self.loss != "max"

    @property
    def has_splits(self) -> bool:
        """Whoever gives the splits has said which rows are new, and nothing is inferred of that."""
        return self.cv is not None and not isinstance(self.cv, str | Integral)

    @property
    def pools_folds(self) -> bool:
        """Whether held-out rows are weighted against all the rows. Stated folds of a stated model
        each have their own weighted mean, as in scikit-learn, where a lone row's weight is lost."""
        return not self.is_stated or (isinstance(self.cv, str) and self.cv == "auto")

    @property
    def open_choices(self) -> list[str]:
        is_open = {
            "degree": not self.listed and (self.degrees is None or len(self.degrees) > 1),
            "penalty": len(self.penalties) > 1,
            "alpha": self.alphas is None or len(self.alphas) > 1,
            "center": len(self.centerings) > 1,
            "log": self.choose_logs,
        }
        return [option for option, undecided in is_open.items() if undecided]

    def among(self, options: Iterable[str]) -> list[str]:
        """Those of these options that were given, as messages spell them."""
        return [option for option in options if self._given.get(option)]

    @lazy
    def _given(self) -> dict[str, Any]:
        return {
            "a list of terms": self.listed,
            "degree": self.degrees is not None,
            "penalty": self.penalty != "auto",
            "alpha": self.alphas is not None,
            "l1_ratio": self.l1_ratio != 0.5,
            "center": self.center != True,  # noqa: E712  NumPy's True is another object.
            "standardize": not self.standardize,
            "fit_intercept": not self.fit_intercept,
            "solver": self.descent,
            "descent": self.descent,
            "tolerance": self.tolerance,
            "uncertainty": self.uncertainty,
            "knots": isinstance(self.knots, Mapping),
            "seasons": isinstance(self.seasons, Mapping),
            "log='auto'": self.choose_logs,
            "'boxcox'": "boxcox" in self.transforms.values(),
            **{
                f"{option}={getattr(self, option)!r}": True
                for option in ("terms", "loss", "link", "noise", "center")
            },
            **vars(self.structure),
        }

    @property
    def programme(self) -> list[str]:
        return self.among(PROGRAMME)

    @property
    def shortens(self) -> bool:
        """Whether `max_terms` may be met by shortening a long model, which is least squares."""
        return not (self.programme and self.structure.max_terms)

    @property
    def intercept(self) -> bool:
        """A mixture's shares add up to a constant, so it needs none of its own."""
        return bool(self.fit_intercept) and not self.structure.mixture

    @property
    def penalties(self) -> tuple[str, ...]:
        if self.penalty != "auto":
            return (self.penalty,)
        # Least squares needs trying only once, and a subset search does the lasso's job.
        is_plain = self.alphas == (0,) or self.structure.max_terms
        # A programme costs too much at each alpha to try every penalty unasked.
        is_costly = self.programme and self.alphas is None
        return ("ridge",) if is_plain or is_costly else self.auto_penalties

    @property
    def centerings(self) -> tuple[bool, ...]:
        if not self.intercept or self.listed:
            return (False,)
        return (True, False) if self.center == "auto" else (bool(self.center),)

    def l1_share(self, penalty: str) -> float:
        return {"ridge": 0.0, "lasso": 1.0}.get(penalty, float(self.l1_ratio))
