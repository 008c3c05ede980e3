"""A whole request for a fit, checked before any work begins."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Literal

from regpoly.axes import LOG, NAMED_TRANSFORMS, Power
from regpoly.axes.notation import Term, parse_term
from regpoly.options import (
    LINKS,
    LOSSES,
    PENALTIES,
    RULES,
    Descent,
    GradientDescent,
    StochasticGradientDescent,
    Structure,
    check_seed,
    columns_among,
    names_of,
    uncertainties_of,
)
from regpoly.support.checks import is_flag, is_number, is_whole, require, require_one_of
from regpoly.support.errors import RegpolyError, listed, warn
from regpoly.support.limits import MAX_DEGREE, MAX_POINTS

Transform = Power | Literal["boxcox"]

_MOST_ALPHAS = 100_000
_PLAIN = Structure()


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
    def open_choices(self) -> list[str]:
        is_open = {
            "degree": not self.listed and (self.degrees is None or len(self.degrees) > 1),
            "penalty": len(self.penalties) > 1,
            "alpha": self.alphas is None or len(self.alphas) > 1,
            "center": len(self.centerings) > 1,
            "log": self.choose_logs,
        }
        return [option for option, undecided in is_open.items() if undecided]

    @property
    def stating(self) -> list[str]:
        """The options given that say which polynomial is meant."""
        given = {
            "degree": self.degrees is not None,
            "penalty": self.penalty != "auto",
            "alpha": self.alphas is not None,
            "l1_ratio": self.l1_ratio != 0.5,
            "center": self.center != True,  # noqa: E712  NumPy's True is another object.
            "standardize": not self.standardize,
            "solver": self.descent is not None,
        }
        return [option for option, is_given in given.items() if is_given]

    @property
    def complete_only(self) -> list[str]:
        """The others given that are about the terms of a complete polynomial."""
        given = {
            "fit_intercept": not self.fit_intercept,
            "uncertainty": self.uncertainty,
            **{name: getattr(self.structure, name) for name in _COMPLETE_STRUCTURE},
        }
        return [option for option, is_given in given.items() if is_given]

    @property
    def programme(self) -> list[str]:
        """The options given that take a general convex programme."""
        given = {
            f"loss={self.loss!r}": self.loss != "squared",
            "monotone": self.structure.monotone,
            "through": self.structure.through,
        }
        return [option for option, is_given in given.items() if is_given]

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


_COMPLETE_STRUCTURE = ("refit", "keep_parents", "drop", "mixture")


def spec_of(
    *, terms: Any = "complete", degree: Any = None, alpha: Any = None, transform: Any = None,
    log: Any = None, structure: Any = None, solver: Any = "exact", seasons: Any = "auto",
    knots: Any = "auto", uncertainty: Any = None, **others: Any,
) -> Spec:  # fmt: skip
    """From the arguments of `regpoly.fit`."""
    valid = structure is None or isinstance(structure, Structure)
    require(valid, "structure", "a regpoly.Structure", structure)
    choose_logs = isinstance(log, str) and log == "auto"
    logged = () if log is None or choose_logs else names_of(log, "log")
    is_source = isinstance(terms, str) and terms in ("auto", "complete", "adaptive")
    own = () if is_source else terms_of(terms, "terms")
    transforms, copies = _transforms(transform, logged, own)
    known = uncertainties_of(uncertainty)
    given = Spec(
        terms=terms if is_source else "listed", listed=own, degrees=degrees_of(degree),
        alphas=alphas_of(alpha), transforms=transforms, copies=copies,
        seasons=_by_input(seasons, "seasons", "{'date': ['year'], 'angle': [360]}"),
        knots=_by_input(knots, "knots", "{'x': [4.1, 12.2]}"),
        choose_logs=choose_logs, structure=structure or _PLAIN, descent=_descent_of(solver),
        uncertainty=known, uncertain_columns=columns_among(known), **others,
    )  # fmt: skip
    spec = _settled(given)
    if spec.cv is None and (open_choices := spec.open_choices) and not _needs_no_folds(spec):
        raise RegpolyError(
            f"choosing {' and '.join(open_choices)} takes cross-validation. "
            "Give a value, or cross-validate (regpoly.fit and PolynomialRegressorCV do)."
        )
    return spec


def _needs_no_folds(spec: Spec) -> bool:
    """A tolerance can choose the degree from the training rows alone."""
    return spec.tolerance is not None and spec.open_choices == ["degree"]


def _settled(spec: Spec) -> Spec:
    """With what the options given imply, or an error for those that do not combine."""
    if spec.terms == "adaptive" and (clash := spec.stating + spec.complete_only):
        raise RegpolyError(
            f"terms='adaptive' does not combine with {listed(clash)}: it chooses its own terms "
            "and their penalties. Leave one of them out."
        )
    if spec.listed:
        structure = spec.structure
        clashes = {
            "degree": spec.degrees is not None, "log='auto'": spec.choose_logs,
            "center='auto'": spec.center == "auto", "max_degree": structure.max_degree,
            "max_interaction": structure.max_interaction,
            "knots": isinstance(spec.knots, Mapping), "seasons": isinstance(spec.seasons, Mapping),
        }  # fmt: skip
        if clash := [option for option, is_given in clashes.items() if is_given]:
            raise RegpolyError(
                f"a list of terms does not combine with {', '.join(clash)}: it says exactly which "
                "terms there are. Leave one of them out."
            )
    if spec.programme:
        _check_programme(spec)
    _check_errors(spec)
    _check_calibration(spec)
    if spec.terms == "auto" and (spec.stating or spec.complete_only or spec.cv is None):
        spec = replace(
            spec, terms="complete", kept_complete=tuple(spec.complete_only) * (not spec.stating)
        )
    # The default tries logarithms unasked.
    spec = replace(spec, choose_logs=spec.choose_logs and spec.is_stated)
    plain = spec.listed or spec.loss == "max" or (spec.tolerance is not None and spec.cv is None)
    if (plain or spec.uncertainty) and spec.penalty == "auto" and spec.alphas is None:
        spec = replace(spec, alphas=(0.0,))
    return spec


def _check_programme(spec: Spec) -> None:
    structure, first = spec.structure, spec.programme[0]
    subsets = "terms are chosen by plain least squares. Use the lasso, or list the terms"
    clashes = [
        (first, "descent", spec.descent, "it takes the exact solver. Leave solver out"),
        (first, "max_terms", structure.max_terms, subsets),
        (first, "refit", structure.refit, subsets),
        (first, "keep_parents", structure.keep_parents, subsets),
        (
            first, "'boxcox'", spec.loss != "squared" and "boxcox" in spec.transforms.values(),
            "its power is chosen for normal errors. Give the power, as rp.Power(0.5)",
        ),
        (
            "monotone", "knots",
            isinstance(spec.knots, Mapping) and structure.monotone.keys() & spec.knots.keys(),
            "a slope's sign is not held across given knots. Without them, the default places some",
        ),
        (
            "monotone", "mixture", structure.monotone and structure.mixture,
            "a share cannot change while the others stay. Leave one of them out",
        ),
    ]  # fmt: skip
    for option, other, is_given, reason in clashes:
        if is_given:
            raise RegpolyError(f"{option} does not combine with {other}: {reason}.")
    if (count := len(structure.through)) > MAX_POINTS:
        raise RegpolyError(f"through has {count:,} points, and the limit is {MAX_POINTS:,}.")


def _check_errors(spec: Spec) -> None:
    """A link and learnt noise reweight the squared loss."""
    clashes = {
        f"loss={spec.loss!r}": spec.loss != "squared", "descent": spec.descent,
        "tolerance": spec.tolerance is not None,
    }  # fmt: skip
    linked = clashes | {"through": spec.structure.through}
    asked = [(f"link={spec.link!r}", linked)] * (spec.link in ("log", "logit"))
    for option, others in asked + [("noise='learnt'", clashes)] * (spec.noise == "learnt"):
        if clash := [other for other, is_given in others.items() if is_given]:
            raise RegpolyError(
                f"{option} does not combine with {clash[0]}: it is fitted by reweighted least "
                "squares. Leave one of them out."
            )


def _check_calibration(spec: Spec) -> None:
    clashes = {
        f"loss={spec.loss!r}": spec.loss != "squared", "descent": spec.descent,
        f"link={spec.link!r}": spec.link in ("log", "logit"),
        "noise='learnt'": spec.noise == "learnt", "'boxcox'": "boxcox" in spec.transforms.values(),
    }  # fmt: skip
    if spec.uncertainty and (clash := [option for option, is_given in clashes.items() if is_given]):
        raise RegpolyError(
            f"uncertainty does not combine with {clash[0]}: it takes the exact solver, and normal "
            "errors of the stated sizes. Leave one of them out."
        )
    is_whole_request = spec.tolerance and spec.loss == "max" and len(spec.degrees or ()) == 1
    if spec.ranged and not (is_whole_request and spec.degrees != (0,) and not spec.choose_logs):
        raise RegpolyError(
            f"finding the knots of {spec.ranged!r} takes one degree of 1 or more, loss='max' and "
            "a tolerance, and no log='auto'. Give those, or give the knots."
        )


def _by_input(given: Any, option: str, example: str) -> Any:
    if given is None or (isinstance(given, str) and given == "auto"):
        return given
    require(
        isinstance(given, Mapping), option, f"'auto', None, or a mapping such as {example}", given
    )
    return {
        str(name): tuple(own) if isinstance(own, Iterable) and not isinstance(own, str) else (own,)
        for name, own in given.items()
    }


def terms_of(terms: Any, option: str) -> tuple[Term, ...]:
    texts = [terms] if isinstance(terms, str) or not isinstance(terms, Iterable) else list(terms)
    valid = bool(texts) and all(isinstance(text, str) for text in texts)
    require(valid, option, "'auto', 'complete', 'adaptive' or a list such as ['a', 'a^2']", terms)
    return tuple(map(parse_term, texts))


def _transforms(
    given: Any, logged: tuple[str, ...], terms: tuple[Term, ...]
) -> tuple[dict[str, Transform], dict[str, tuple[Power, ...]]]:
    """Each input's or target's transform, and the others in which terms name an input."""
    valid = given is None or isinstance(given, Mapping)
    require(valid, "transform", "a mapping such as {'x': 'log'}", given)
    pairs = [(str(name), _transform_of(own)) for name, own in (given or {}).items()]
    pairs += [(name, LOG) for name in logged]
    transforms: dict[str, Transform] = {}
    for name, transform in pairs:
        if (other := transforms.setdefault(name, transform)) != transform:
            both = (own if own == "boxcox" else own.written(name) for own in (other, transform))
            raise RegpolyError(
                f"{name!r} is asked for both as {' and as '.join(both)}, but an input has one "
                "transform. Keep one, or list the terms, which may have both."
            )
    # A plain name in a list of terms stands for the input with the transform that it was given.
    named, copies = set(transforms), dict[str, tuple[Power, ...]]()
    for name, own, *_ in (piece for term in terms for piece in term.pieces):
        known = transforms.setdefault(name, own), *copies.get(name, ())
        if own not in known and not (own.is_identity and name in named):
            copies[name] = (*copies.get(name, ()), own)
    kept = {name: own for name, own in transforms.items() if own == "boxcox" or not own.is_identity}
    return kept, copies


def _transform_of(transform: Any) -> Transform:
    if isinstance(transform, Power):
        return transform
    names = (*NAMED_TRANSFORMS, "boxcox")
    valid = isinstance(transform, str) and transform in names
    require(valid, "a transform", f"one of {listed(names)}, or a regpoly.Power", transform)
    return NAMED_TRANSFORMS.get(transform, "boxcox")


def _several(option: str, values: Any, valid: Callable[[Any], bool], wanted: str) -> list[Any]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    found = []
    for value in values if is_list and getattr(values, "ndim", None) != 0 else [values]:
        require(valid(value), option, wanted, value)
        found.append(value)
        if len(found) > _MOST_ALPHAS:
            raise RegpolyError(f"{option} has more than {_MOST_ALPHAS:,} values. Give fewer.")
    require(bool(found), option, "at least one value", values)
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
    if option == "alphas" and is_whole(values, 2):
        warn(
            f"alphas={values} is one alpha of {values}, and not a grid of {values} as in "
            f"scikit-learn's LassoCV. Leave alphas out for a grid, or write [{values}]."
        )
    return tuple(map(float, _several(option, values, is_number, "a finite number, 0 or more")))


def _descent_of(solver: Any) -> Descent | None:
    if isinstance(solver, GradientDescent | StochasticGradientDescent):
        return solver
    require_one_of("solver", ("exact", "gd", "sgd"), solver)
    if solver == "exact":
        return None
    return GradientDescent() if solver == "gd" else StochasticGradientDescent()
