"""The shortened model that `max_terms` or `tolerance` asks for."""

from dataclasses import dataclass, replace

from msgspec import structs

from regpoly.analysis.shortening import Short, length, shortened
from regpoly.axes import Number
from regpoly.fitted.finding import Finding
from regpoly.fitted.fitted import Fitted
from regpoly.fitting.assembly import Trained, with_info
from regpoly.fitting.cautions import unmet
from regpoly.fitting.front import FRONT_TERMS, scored
from regpoly.fitting.measuring import measured
from regpoly.search.folds import Folds
from regpoly.search.rules import is_as_good, standard_error
from regpoly.spec import Spec
from regpoly.support.compiled import Floats

_TOLERANCE_TERMS = 100
# A constant under this share of the target's deviation is let go, if the tolerance allows.
_SMALL_CONSTANT = 0.05


def with_front(found: Trained, folds: Folds) -> Trained:
    """A long model that was cross-validated, with the held-out error of shorter ones."""
    info = found.model.info
    is_programme = info.loss != "squared" or info.constraints
    # A line is read whole, and a curve of one input is shortened by its degree.
    is_series = info.term_source == "adaptive" or (info.degree > 1 and len(found.model.columns) > 1)
    is_short = length(found.model) <= (1 if is_series else FRONT_TERMS)
    if is_short or info.cv_rmse is None or is_programme:
        return found
    return replace(found, model=scored(found, folds, FRONT_TERMS).model)


@dataclass(frozen=True, eq=False)
class _Option:
    """A long model, or one of its shortened forms."""

    rival: int
    model: Fitted
    short: Short | None
    errors: Floats

    def meets(self, tolerance: float) -> bool:
        """On the rows held out, where there are any, and on the training rows."""
        model = self.model
        training = model.info.train_rmse if self.short is None else self.short.rmse(model)
        return max(training, float(self.errors.mean()) ** 0.5) <= tolerance

    def complexity(self) -> int:
        """A logarithm counts as a term, and so does each parameter of a plateau."""
        others = self.model.placed + sum(
            isinstance(c, Number) and not c.transform.is_identity for c in self.model.columns
        )
        return others + (length(self.model) if self.short is None else len(self.short))


def shortest(rivals: list[Trained], spec: Spec, folds: Folds) -> tuple[int, Trained]:
    """The simplest that meets the tolerance, or else that is as good as the best; and its rival."""
    options = [
        option for at, rival in enumerate(rivals) for option in _options(at, rival, spec, folds)
    ]
    tolerance, best = (
        spec.tolerance,
        min((option.errors for option in options), key=lambda errors: errors.mean()),
    )
    good = [option for option in options if tolerance is not None and option.meets(tolerance)]
    chosen = min(
        good or [option for option in options if is_as_good(option.errors, best)],
        key=_Option.complexity,
    )
    if good and tolerance is not None:
        chosen = _without_small_constant(chosen, tolerance)
    model = chosen.model if chosen.short is None else _short_model(chosen, chosen.short)
    findings: list[Finding] = [
        finding for finding in model.info.findings if finding.kind != "tolerance"
    ]
    if tolerance is not None and not good:
        findings.append(
            unmet(tolerance, float(chosen.errors.mean()) ** 0.5, spec.structure.max_terms)
        )
    found = replace(rivals[chosen.rival], model=with_info(model, findings=tuple(findings)))
    if chosen.short is None:
        return chosen.rival, found
    if model.info.reweighted:  # With few terms to spend, weights may give up the loud rows.
        found = replace(found, imbalance=measured(model, found.data).imbalance)
    return chosen.rival, replace(found, standardized=None, largest=None)


def _options(at: int, rival: Trained, spec: Spec, folds: Folds) -> list[_Option]:
    most = spec.structure.max_terms
    found = scored(rival, folds, most or _TOLERANCE_TERMS)
    options = [
        _Option(at, found.model, *pair) for pair in zip(found.shorts, found.errors, strict=False)
    ]
    if not most or length(found.model) <= most:
        return [*options, _Option(at, found.model, None, found.errors[-1])]
    return options or [_Option(at, shortened(found.model, most), None, found.errors[-1])]


def _without_small_constant(option: _Option, tolerance: float) -> _Option:
    """A law such as dx/dt = 10y − 10x has none."""
    short, model = option.short, option.model
    if short is None or short.objective.basis.centre.any() or not model.scale.is_identity:
        return option
    if abs(short.polynomial.coef[0]) > _SMALL_CONSTANT * model.info.target_deviation:
        return option
    bare = Short(short.objective.through_origin(), short.chosen)
    other = replace(option, short=bare, errors=option.errors + bare.error - short.error)
    return other if other.meets(tolerance) else option


def _short_model(option: _Option, short: Short) -> Fitted:
    """With the record of the long model's search, from which it was chosen."""
    long, error = option.model, float(option.errors.mean())
    model, search = short.of(long), long.info.search
    assert search is not None
    chosen = structs.replace(
        search.chosen,
        max_terms=len(short),
        mean_mse=error,
        se_mse=float(standard_error(option.errors)),
    )
    search = structs.replace(search, chosen=chosen, candidates=(*search.candidates, chosen))
    return with_info(model, search=search, cv_rmse=error**0.5 if search.folds else None)
