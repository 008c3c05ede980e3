"""The sources of terms, and the contest between them."""

from collections.abc import Callable
from dataclasses import replace

from regpoly.fitting.adaptive import Adaptive, adaptive_contender, standard_error
from regpoly.fitting.adaptive_front import with_front
from regpoly.fitting.adaptive_short import shortest
from regpoly.fitting.assembly import Contender, with_info
from regpoly.fitting.complete import complete_contender
from regpoly.rows.dataset import Dataset
from regpoly.selection.folds import Folds
from regpoly.selection.offer import Offer
from regpoly.selection.search import rounding_floor
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support.limits import SEARCH_TERMS

Source = Callable[[Dataset, Spec, Folds, Summaries], Contender]
"""The summaries are of the data as they are. Several targets may share their passes."""

# The complete search has this many terms at first, and more only where it may yet win.
_FIRST_BUDGET = 170
_LEAST_BUDGET, _TERMS_PER_ROW = 70, 2
_CUT_SHORT = "the error was still falling"
_SHORT_TERMS = 30
# Fewer rows cannot tell how smooth the target is, nor which of two models is better.
_FEWEST_ROWS = 20


def _contest(data: Dataset, spec: Spec, folds: Folds, summaries: Summaries) -> Contender:
    return _decided(_rivals(data, _unlimited(spec), folds, summaries), spec, folds)


def _adaptive(data: Dataset, spec: Spec, folds: Folds, _: Summaries) -> Contender:
    return _decided([adaptive_contender(data, spec, folds)], spec, folds)


def _unlimited(spec: Spec) -> Spec:
    """Both sides are fitted in full, and shortened afterwards."""
    return replace(spec, structure=replace(spec.structure, max_terms=None))


def _rivals(data: Dataset, spec: Spec, folds: Folds, summaries: Summaries) -> list[Contender]:
    """The complete polynomial, and adaptive terms unless it leaves them nothing to gain."""
    if data.rows.count < _FEWEST_ROWS:
        return [complete_contender(data, spec, folds, summaries)]
    # Adaptive terms do the job of the elastic net, and of long polynomials on few rows.
    spec = replace(spec, auto_penalties=("ridge", "lasso"))
    most = min(SEARCH_TERMS, max(_LEAST_BUDGET, _TERMS_PER_ROW * data.rows.count))
    complete = complete_contender(data, spec, folds, summaries, min(_FIRST_BUDGET, most))
    if complete.errors.mean() <= rounding_floor(data):
        return [complete]
    if (adaptive := Adaptive.of(data, spec, folds)) is None:
        return [complete]
    wanted = Offer(data, spec).count(_promising_degree(complete, adaptive))
    if _FIRST_BUDGET < wanted <= most:
        complete = complete_contender(data, spec, folds, summaries, wanted)
    fitted = complete.finish()
    # Adaptive terms have covered the ground that the budget kept the search from.
    warnings = [own for own in fitted.model.info.warnings if not own.startswith(_CUT_SHORT)]
    fitted = replace(fitted, model=with_info(fitted.model, warnings=tuple(warnings)))
    return [replace(complete, finish=lambda: fitted), adaptive.contender(fitted.model.info.search)]


def _promising_degree(complete: Contender, adaptive: Adaptive) -> int:
    """The next, if the search is ahead at its last degree; else that of the adaptive terms."""
    search = complete.finish().model.info.search
    assert search is not None
    reached = search.picks[-1].degree
    if not _is_preferred(complete, adaptive.contender()):
        degree = adaptive.learnt.plain_degree()
        return degree if degree > reached else 0
    return reached + 1 if search.chosen.degree == reached else 0


def _is_preferred(complete: Contender, adaptive: Contender) -> bool:
    """A short plain polynomial needs only to be within a standard error."""
    is_short = complete.terms <= max(_SHORT_TERMS, adaptive.terms // 2)
    return bool(
        complete.errors.mean()
        <= adaptive.errors.mean() + is_short * standard_error(adaptive.errors)
    )


def _decided(rivals: list[Contender], spec: Spec, folds: Folds) -> Contender:
    """The plainer of two rivals comes first."""
    if spec.structure.max_terms or spec.tolerance is not None:
        rivals = shortest(rivals, spec, folds)
    winner = rivals[0] if _is_preferred(rivals[0], rivals[-1]) else rivals[-1]
    return replace(winner, finish=lambda: with_front(winner.finish(), folds))


SOURCES: dict[str, Source] = {
    "complete": complete_contender,
    "listed": complete_contender,
    "adaptive": _adaptive,
    "auto": _contest,
}
