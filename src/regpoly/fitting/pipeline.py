"""From a data set and a request to its fits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec import structs

from regpoly.fitted.finding import Finding
from regpoly.fitted.fitted import Fitted
from regpoly.fitting.adequacy import adequacy_of
from regpoly.fitting.assembly import Trained
from regpoly.fitting.choosing import stated
from regpoly.fitting.footprint import footprint_of
from regpoly.fitting.known import made_absolute, with_known
from regpoly.fitting.powers import advice_on
from regpoly.fitting.preparing import prepared, transforms_a_target
from regpoly.fitting.ranges import with_ranges
from regpoly.fitting.rivals import learnt
from regpoly.fitting.setting import Setting
from regpoly.fitting.tolerance import about_tolerance
from regpoly.fitting.turning import about_turning
from regpoly.rows.clusters import by_value
from regpoly.rows.dataset import Dataset
from regpoly.search.folds import folds_for
from regpoly.search.offer import Offer
from regpoly.spec import Spec
from regpoly.summary.store import Summaries
from regpoly.support.parallel import parallel_map


def fit_targets(data: Dataset, spec: Spec, evidence: bool = True) -> list[Trained]:
    """One for each target, from the same summaries where they can be. Nothing is warned of here."""
    count, learns = len(data.targets), spec.learns or data.reading.pooled
    is_apart = learns or spec.uncertainty or spec.ranged
    if count > 1 and (is_apart or transforms_a_target(data, spec) or spec.structure.through):
        narrowed = (_for_target(spec, data, j) for j in range(count))
        return [
            fit_targets(data.only(j), request, evidence)[0] for j, request in enumerate(narrowed)
        ]
    if spec.ranged:
        plain = prepared(data, replace(spec, knots=None))[0]
        return [with_ranges(plain, spec, lambda knotted: fit_targets(data, knotted)[0])]
    data, findings = prepared(data, spec)
    if spec.uncertainty:
        found = with_known(
            data, spec, lambda rows: stated(Setting.of(rows, spec), spec, folds_for(rows, spec))
        )
        return [made_absolute(_examined(found, spec, findings, True))]
    if learns:
        return [_examined(learnt(data, spec), spec, findings, evidence)]
    if isinstance(spec.cv, str) and spec.open_choices and not spec.time_ordered:
        data = by_value(data)
    folds = folds_for(data, spec)
    shared = Summaries(data, folds, spec.intercept)

    def fit(summaries: Summaries) -> Trained:
        found = stated(Setting.of(summaries.data, spec), spec, folds, summaries)
        return _examined(found, spec, findings, evidence)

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


def _examined(found: Trained, spec: Spec, earlier: list[Finding], evidence: bool) -> Trained:
    """With what its rows say of it."""
    model, data = found.model, found.data
    if not (evidence or earlier):
        return found
    findings, parts = [*model.info.findings, *earlier], dict[str, Any]()
    if evidence:
        parts["footprint"] = footprint_of(model, data)
        parts["adequacy"], symptoms = adequacy_of(model, data, found.largest)
        findings += symptoms + ([] if spec.structure.monotone else about_turning(model, data))
        findings += about_tolerance(model, data, spec, parts["adequacy"].max_error)
        # Advice compares fits by plain least squares, and the default has tried it already.
        is_plain = not (spec.transforms or spec.choose_logs or spec.uncertainty)
        if found.standardized and spec.is_stated and is_plain:
            findings += advice_on(model, data, spec, found.standardized.terms, _refitted)
    info = structs.replace(model.info, findings=tuple(findings), **parts)
    return replace(found, model=replace(model, info=info))


def _refitted(data: Dataset, spec: Spec) -> Fitted:
    return fit_targets(data, spec, evidence=False)[0].model


def _for_target(spec: Spec, data: Dataset, target: int) -> Spec:
    return without_targets(spec, [name for j, name in enumerate(data.targets) if j != target])


def without_targets(spec: Spec, others: list[str]) -> Spec:
    """The request, less what it says of targets that are fitted apart."""
    folded = {name.strip().casefold() for name in others}

    def kept(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: value for name, value in by_name.items() if name.strip().casefold() not in folded
        }

    structure = replace(spec.structure, through=[kept(point) for point in spec.structure.through])
    return replace(
        spec, transforms=kept(spec.transforms), structure=structure,
        uncertainty=kept(spec.uncertainty),
    )  # fmt: skip
