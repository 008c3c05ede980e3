"""From the arguments of `regpoly.fit` to a request."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from regpoly.axes import LOG, NAMED_TRANSFORMS, Power
from regpoly.axes.notation import Term, parse_term
from regpoly.options import (
    Descent,
    GradientDescent,
    StochasticGradientDescent,
    Structure,
    columns_among,
    names_of,
    uncertainties_of,
)
from regpoly.spec.clashes import check_combination
from regpoly.spec.spec import COMPLETE_ONLY, STATING, Spec, Transform
from regpoly.support.checks import is_number, is_whole, require, require_one_of
from regpoly.support.errors import RegpolyError, listed, warn
from regpoly.support.limits import MAX_DEGREE

_MOST_ALPHAS = 100_000
_PLAIN = Structure()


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
    parsed = () if is_source else terms_of(terms, "terms")
    transforms, copies = _transforms(transform, logged, parsed)
    known = uncertainties_of(uncertainty)
    given = Spec(
        terms=terms if is_source else "listed", listed=parsed, degrees=degrees_of(degree),
        alphas=alphas_of(alpha), transforms=transforms, copies=copies,
        seasons=_by_input(seasons, "seasons", "{'date': ['year'], 'angle': [360]}"),
        knots=_by_input(knots, "knots", "{'x': [4.1, 12.2]}"),
        choose_logs=choose_logs, structure=structure or _PLAIN, descent=_descent_of(solver),
        uncertainty=known, uncertain_columns=columns_among(known), **others,
    )  # fmt: skip
    check_combination(given)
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
    """With what the options given imply."""
    stating, complete_only = spec.among(STATING), spec.among(COMPLETE_ONLY)
    if spec.terms == "auto" and (stating or complete_only or spec.cv is None):
        spec = replace(spec, terms="complete", kept_complete=tuple(complete_only) * (not stating))
    elif spec.terms == "auto" and not spec.shortens:
        spec = replace(spec, kept_complete=(f"max_terms with {spec.programme[0]}",))
    # The default tries logarithms unasked.
    spec = replace(spec, choose_logs=spec.choose_logs and spec.is_stated)
    plain = spec.listed or spec.loss == "max" or (spec.tolerance is not None and spec.cv is None)
    if (plain or spec.uncertainty) and spec.penalty == "auto" and spec.alphas is None:
        spec = replace(spec, alphas=(0.0,))
    return spec


def _by_input(given: Any, option: str, example: str) -> Any:
    if given is None or (isinstance(given, str) and given == "auto"):
        return given
    require(
        isinstance(given, Mapping), option, f"'auto', None, or a mapping such as {example}", given
    )
    return {
        str(name): tuple(values)
        if isinstance(values, Iterable) and not isinstance(values, str)
        else (values,)
        for name, values in given.items()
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
    pairs = [(str(name), _transform_of(kind)) for name, kind in (given or {}).items()]
    pairs += [(name, LOG) for name in logged]
    transforms: dict[str, Transform] = {}
    for name, transform in pairs:
        if (other := transforms.setdefault(name, transform)) != transform:
            both = (kind if kind == "boxcox" else kind.written(name) for kind in (other, transform))
            raise RegpolyError(
                f"{name!r} is asked for both as {' and as '.join(both)}, but an input has one "
                "transform. Keep one, or list the terms, which may have both."
            )
    # A plain name in a list of terms stands for the input with the transform that it was given.
    named, copies = set(transforms), dict[str, tuple[Power, ...]]()
    for name, power, *_ in (piece for term in terms for piece in term.pieces):
        known = transforms.setdefault(name, power), *copies.get(name, ())
        if power not in known and not (power.is_identity and name in named):
            copies[name] = (*copies.get(name, ()), power)
    kept = {
        name: power
        for name, power in transforms.items()
        if power == "boxcox" or not power.is_identity
    }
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
