"""The shortened model that `max_terms` or `tolerance` asks for."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from regpoly.analysis.shortening import Short, length, shortened
from regpoly.axes import Number
from regpoly.fitted.fitted import Fitted
from regpoly.fitting.adaptive import standard_error
from regpoly.fitting.adaptive_front import scored
from regpoly.fitting.assembly import Contender, Trained, with_info
from regpoly.search.folds import Folds
from regpoly.spec import Spec
from regpoly.support.compiled import Floats

_TOLERANCE_TERMS = 100
# A further term must cut the mean squared error by a standard error, or else by this share.
_WORTHWHILE = 0.03
# A constant under this share of the target's deviation is let go, if the tolerance allows.
_SMALL_CONSTANT = 0.05
_UNMET = "no model meets the tolerance"


@dataclass(frozen=True, eq=False)
class _Option:
    """A long model, or one of its shortened forms."""

    fitted: Trained
    short: Short | None
    errors: Floats

    @property
    def terms(self) -> int:
        return length(self.fitted.model) if self.short is None else len(self.short)

    def meets(self, tolerance: float) -> bool:
        """On the rows held out, where there are any, and on the training rows."""
        model = self.fitted.model
        is_plain = model.target_transform.is_identity
        if self.short is None:
            training = model.info.train_rmse * is_plain
        else:
            training = self.short.rmse(model)
        return max(training, float(self.errors.mean()) ** 0.5) <= tolerance

    def complexity(self) -> int:
        """A logarithm counts as a term."""
        columns = self.fitted.model.columns
        return self.terms + sum(
            isinstance(c, Number) and not c.transform.is_identity for c in columns
        )


def shortest(rivals: list[Contender], spec: Spec, folds: Folds) -> list[Contender]:
    """The simplest model that meets the tolerance, or else the best of each rival."""
    sides, tolerance = [_options(rival, spec, folds) for rival in rivals], spec.tolerance
    if tolerance is not None:
        good = [option for side in sides for option in side if option.meets(tolerance)]
        if good:
            simplest = min(good, key=_Option.complexity)
            return [_contender(_without_small_constant(simplest, tolerance), spec)]
    return [_contender(_best(side), spec) for side in sides]


def _options(rival: Contender, spec: Spec, folds: Folds) -> list[_Option]:
    fitted, most = rival.finish(), spec.structure.max_terms
    found = scored(fitted, folds, most or _TOLERANCE_TERMS)
    fitted = replace(fitted, model=found.model)
    options = [_Option(fitted, *own) for own in zip(found.shorts, found.errors, strict=True)]
    if not most or length(fitted.model) <= most:
        return [*options, _Option(fitted, None, rival.errors)]
    return options or [
        _Option(replace(fitted, model=shortened(fitted.model, most)), None, rival.errors)
    ]


def _best(options: list[_Option]) -> _Option:
    best = min((option.errors for option in options), key=np.mean)
    reach = best.mean() + min(standard_error(best), _WORTHWHILE * best.mean())
    return next(option for option in options if option.errors.mean() <= reach)


def _without_small_constant(option: _Option, tolerance: float) -> _Option:
    """A law such as dx/dt = 10y − 10x has none."""
    short, model = option.short, option.fitted.model
    if (
        short is None
        or short.objective.basis.centre.any()
        or not model.target_transform.is_identity
    ):
        return option
    if abs(short.polynomial.coef[0]) > _SMALL_CONSTANT * model.info.target_deviation:
        return option
    bare = Short(short.objective.through_origin(), short.chosen)
    other = _Option(option.fitted, bare, option.errors + bare.error - short.error)
    return other if other.meets(tolerance) else option


def _contender(option: _Option, spec: Spec) -> Contender:
    return Contender(option.errors, option.terms, lambda: _fitted(option, spec))


def _fitted(option: _Option, spec: Spec) -> Trained:
    model = option.fitted.model if option.short is None else _short_model(option, option.short)
    warnings = [warning for warning in model.info.warnings if not warning.startswith(_UNMET)]
    if spec.tolerance is not None and not option.meets(spec.tolerance):
        limit = f" with max_terms={most}" if (most := spec.structure.max_terms) else ""
        warnings.append(
            f"{_UNMET} of {spec.tolerance:g}{limit}: this one, the best found, reaches "
            f"{float(option.errors.mean()) ** 0.5:.3g}. Loosen it, or try a transform."
        )
    model = with_info(model, warnings=tuple(warnings))
    return (
        replace(option.fitted, model=model)
        if option.short is None
        else Trained(model, option.fitted.data)
    )


def _short_model(option: _Option, short: Short) -> Fitted:
    """With the record of the long model's search, from which it was chosen."""
    long, error = option.fitted.model, float(option.errors.mean())
    model, search = short.of(long), long.info.search
    assert search is not None
    chosen = structs.replace(
        search.chosen, max_terms=len(short), mean_mse=error, se_mse=standard_error(option.errors)
    )
    search = structs.replace(search, chosen=chosen, candidates=(*search.candidates, chosen))
    return with_info(model, search=search, cv_rmse=error**0.5 if search.folds else None)
