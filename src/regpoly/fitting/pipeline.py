"""From a data set and a request to its models."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from regpoly.fitted.fitted import Fitted
from regpoly.fitting.adequacy import with_adequacy
from regpoly.fitting.assembly import Trained, noted, with_info
from regpoly.fitting.contest import SOURCES
from regpoly.fitting.footprint import with_footprint
from regpoly.fitting.own_units import in_own_units
from regpoly.fitting.powers import with_advice
from regpoly.fitting.preparing import prepared, transforms_a_target
from regpoly.fitting.turning import about_turning
from regpoly.rows.dataset import Dataset
from regpoly.search.folds import folds_for
from regpoly.search.offer import Offer
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support.parallel import parallel_map


def fit_targets(data: Dataset, spec: Spec, evidence: bool = True) -> list[Trained]:
    """One for each target, from the same summaries. Their warnings are not raised here."""
    count = len(data.targets)
    if count > 1 and (transforms_a_target(data, spec) or spec.structure.through):
        narrowed = (_for_target(spec, data, j) for j in range(count))
        return [fit_targets(data.only(j), own, evidence)[0] for j, own in enumerate(narrowed)]
    folds = folds_for(data, spec)
    data, notes = prepared(data, spec)
    shared = Summaries(data, folds, spec.intercept)

    def fit(summaries: Summaries) -> Trained:
        fitted = SOURCES[spec.terms](summaries.data, spec, folds, summaries).finish()
        model = noted(in_own_units(fitted.model, fitted.data), notes)
        return replace(fitted, model=_examined(model, fitted, spec) if evidence else model)

    if count == 1:
        return [fit(shared)]
    # A search makes summaries as it goes, so its results would depend on which thread came first.
    is_parallel = not folds.splits and data.rows.is_at_hand and _summarised_ahead(shared, spec)
    return parallel_map(fit, [shared.of_target(j) for j in range(count)], is_parallel)


def _summarised_ahead(summaries: Summaries, spec: Spec) -> bool:
    """Make the one summary of an exact fit on given terms, while every thread is free for it."""
    offer = Offer(summaries.data, spec)
    if not offer.degrees or spec.descent is not None or offer.is_wide(degree := offer.degrees[-1]):
        return False
    summaries.prepare(offer.terms(degree).tree)
    return True


def _examined(model: Fitted, fitted: Trained, spec: Spec) -> Fitted:
    model = with_adequacy(with_footprint(model, fitted.data), fitted.data)
    if not spec.structure.monotone:
        model = _doubted(model, about_turning(model, fitted.data))
    # Advice compares fits by plain least squares.
    if fitted.standardized is None or spec.transforms or spec.choose_logs or spec.loss != "squared":
        return model
    return with_advice(model, fitted.data, fitted.standardized.terms)


def _doubted(model: Fitted, warnings: list[str]) -> Fitted:
    """With more warnings on its adequacy."""
    info = model.info
    if not warnings or info.adequacy is None:
        return model
    adequacy = structs.replace(info.adequacy, warnings=(*info.adequacy.warnings, *warnings))
    return with_info(model, adequacy=adequacy, warnings=(*info.warnings, *warnings))


def _for_target(spec: Spec, data: Dataset, target: int) -> Spec:
    return without_targets(spec, [name for j, name in enumerate(data.targets) if j != target])


def without_targets(spec: Spec, others: list[str]) -> Spec:
    """The request, less what it says of targets that are fitted apart."""
    folded = {name.strip().casefold() for name in others}

    def kept(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {name: own for name, own in by_name.items() if name.strip().casefold() not in folded}

    structure = replace(spec.structure, through=[kept(point) for point in spec.structure.through])
    return replace(spec, transforms=kept(spec.transforms), structure=structure)
