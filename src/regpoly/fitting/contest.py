"""The sources of terms, and the contest between them."""

from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from regpoly.fitted.info import Search
from regpoly.fitting.adaptive import Adaptive, adaptive_contender, standard_error
from regpoly.fitting.adaptive_front import with_front
from regpoly.fitting.adaptive_short import shortest
from regpoly.fitting.assembly import Contender, Trained, noted, with_info
from regpoly.fitting.complete import complete_contender
from regpoly.rows.dataset import Dataset
from regpoly.search.few_rows import FEW_ROWS
from regpoly.search.folds import Folds
from regpoly.search.logs import with_chosen_logs
from regpoly.search.offer import Offer
from regpoly.search.search import rounding_floor
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support.limits import SEARCH_TERMS

Source = Callable[[Dataset, Spec, Folds, Summaries], Contender]
"""The summaries are of the data as they are. Several targets may share their passes."""

# The complete search has this many terms at first, and more only where it may yet win.
_FIRST_BUDGET = 170
_LEAST_BUDGET, _TERMS_PER_ROW = 70, 2
# A pass costs rows × terms².
_PASS_FLOPS = 2e10
# Estimating a term adds about this share of the held-out error, over the number of rows.
_COST_OF_TERM = 2.0
# Of the target's deviation. The complete search settles for as much.
_FIVE_DIGITS = 2e-5
# On few rows, a logarithm must cut the squared error to this share.
_CLEAR_SHARE = 0.1
_CUT_SHORT = "the error was still falling"
_SHORT_TERMS, _LOW_DEGREE = 30, 4


def _contest(data: Dataset, spec: Spec, folds: Folds, summaries: Summaries) -> Contender:
    return _decided(_rivals(data, _unlimited(spec), folds, summaries), spec, folds)


def _adaptive(data: Dataset, spec: Spec, folds: Folds, _: Summaries) -> Contender:
    return _decided([adaptive_contender(data, spec, folds)], spec, folds)


def _unlimited(spec: Spec) -> Spec:
    """Both sides are fitted in full, and shortened afterwards."""
    return replace(spec, structure=replace(spec.structure, max_terms=None))


def _rivals(data: Dataset, spec: Spec, folds: Folds, summaries: Summaries) -> list[Contender]:
    """The complete polynomial, and adaptive terms unless it leaves them nothing to gain."""
    # Few rows cannot tell how smooth the target is, nor which of two close models is better.
    if data.rows.count <= FEW_ROWS:
        logged = with_chosen_logs(data, spec, folds, _CLEAR_SHARE)
        return [complete_contender(logged, spec, folds, summaries if logged is data else None)]

    def searched(budget: int, *penalties: str) -> Contender:
        own = replace(spec, auto_penalties=penalties)
        return complete_contender(data, own, folds, summaries, budget)

    most = _most_terms(data.rows.count)
    budget = min(_FIRST_BUDGET, most)
    complete = searched(budget, "ridge")
    adaptive = None if _is_exact(complete, data) else Adaptive.of(data, spec, folds)
    if adaptive is None:
        return [searched(budget, "ridge", "lasso")]
    offer = Offer(data, spec)
    wanted = offer.count(_promising_degree(complete, adaptive))
    budget = wanted if budget < wanted <= most else budget
    # Adaptive terms do the job of the elastic net, and the lasso is tried only where it could win.
    if budget > _FIRST_BUDGET or _least_error(complete, offer, data) <= _bar(adaptive.contender()):
        complete = searched(budget, "ridge", "lasso")
    rivals = [_beside(complete, adaptive), adaptive.contender(_search(complete))]
    return rivals[:1] if _is_plain_law(_search(complete), adaptive) else rivals


def _is_plain_law(search: Search, adaptive: Adaptive) -> bool:
    """Least squares will do, and adaptive terms find neither higher degrees nor a lower error."""
    if search.chosen.alpha or search.chosen.degree > _LOW_DEGREE:
        return False
    if adaptive.learnt.plain_degree() > search.chosen.degree:
        return False
    return min(own.mean_mse for own in search.candidates) <= _bar(adaptive.contender())


def _most_terms(rows: int) -> int:
    affordable = max(_FIRST_BUDGET, int((_PASS_FLOPS / rows) ** 0.5))
    return min(SEARCH_TERMS, affordable, max(_LEAST_BUDGET, _TERMS_PER_ROW * rows))


def _search(complete: Contender) -> Search:
    search = complete.finish().model.info.search
    assert search is not None
    return search


def _is_exact(complete: Contender, data: Dataset) -> bool:
    settled = _FIVE_DIGITS * complete.finish().model.info.target_deviation
    return bool(complete.errors.mean() <= max(settled**2, rounding_floor(data)))


def _least_error(complete: Contender, offer: Offer, data: Dataset) -> float:
    """What the best degree might reach, if a penalty spared it all the cost of estimating."""
    return min(
        pick.mean_mse * (1 - _COST_OF_TERM * offer.count(pick.degree) / data.rows.count)
        for pick in _search(complete).picks
    )


def _bar(contender: Contender) -> float:
    return float(contender.errors.mean()) + standard_error(contender.errors)


def _promising_degree(complete: Contender, adaptive: Adaptive) -> int:
    """The next, if the search is ahead at its last degree; else the adaptive terms' own, if low."""
    search = _search(complete)
    reached = search.picks[-1].degree
    if not _is_preferred(complete, adaptive.contender()):
        degree = adaptive.learnt.plain_degree()
        return degree if reached < degree <= _LOW_DEGREE else 0
    return reached + 1 if search.chosen.degree == reached else 0


def _beside(complete: Contender, adaptive: Adaptive) -> Contender:
    """Adaptive terms have covered the ground that the budget kept the search from."""
    fitted, search = complete.finish(), _search(complete)
    note = f"Adaptive terms: RMSE {adaptive.learnt.errors.mean() ** 0.5:#.5g} on the same folds."
    model = with_info(
        fitted.model,
        warnings=tuple(own for own in fitted.model.info.warnings if not own.startswith(_CUT_SHORT)),
        search=structs.replace(search, notes=(*search.notes, note)),
    )
    return replace(complete, finish=lambda: replace(fitted, model=model))


def _is_preferred(complete: Contender, adaptive: Contender) -> bool:
    """A short plain polynomial needs only to be within a standard error."""
    is_short = complete.terms <= max(_SHORT_TERMS, adaptive.terms // 2)
    return bool(complete.errors.mean() <= (_bar(adaptive) if is_short else adaptive.errors.mean()))


def _decided(rivals: list[Contender], spec: Spec, folds: Folds) -> Contender:
    """The plainer of two rivals comes first."""
    if spec.structure.max_terms or spec.tolerance is not None:
        rivals = shortest(rivals, spec, folds)
    winner = rivals[0] if _is_preferred(rivals[0], rivals[-1]) else rivals[-1]
    return replace(winner, finish=lambda: _judged(with_front(winner.finish(), folds), winner))


def _judged(fitted: Trained, winner: Contender) -> Trained:
    """With a note, if the inputs have told nothing."""
    model, deviation = fitted.model, fitted.model.info.target_deviation
    is_comparable = model.info.cv_rmse and model.target_transform.is_identity and deviation
    if not is_comparable or _bar(winner) < deviation**2:
        return fitted
    note = (
        f"The held-out error is not clearly below the target's own deviation, {deviation:.5g}: "
        "what was fitted may be only noise."
    )
    return replace(fitted, model=noted(model, [note]))


SOURCES: dict[str, Source] = {
    "complete": complete_contender,
    "listed": complete_contender,
    "adaptive": _adaptive,
    "auto": _contest,
}
