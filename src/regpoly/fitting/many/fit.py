"""Several targets, or a model for each group of rows, from one request."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from regpoly.fitted.finding import announce
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.members import Members, Pair
from regpoly.fitted.stack import Stack
from regpoly.fitting.assembly import Trained
from regpoly.fitting.many.groups import Groups, groups_of
from regpoly.fitting.many.stacks import is_stackable, stack_of
from regpoly.fitting.many.targets import Request, fitted_targets
from regpoly.model.models import Models
from regpoly.predict.merging import merged_warnings
from regpoly.rows.batches import Batch
from regpoly.rows.inputs import chosen_inputs, kept
from regpoly.rows.loading import notes_on
from regpoly.rows.midnight import midnight_warnings
from regpoly.rows.opening import opened_for, wants_several_targets
from regpoly.rows.request import ColumnChoices
from regpoly.rows.streams import Source
from regpoly.rows.survey import Survey
from regpoly.spec import Spec
from regpoly.support import progress
from regpoly.support.checks import is_whole
from regpoly.support.errors import RegpolyError, RegpolyWarning, Said, counted, gathered, warn
from regpoly.tables import ReadOptions

_SAMPLED_MODELS = 24
_NAMED_FAILURES = 3
_STACKED = (
    "The groups were solved together, so their residuals have not been checked. Each model is "
    "checked when it is first asked for: see models[level].info.warnings."
)


def fit_many(
    data: Any, target: Any, choices: ColumnChoices, spec: Spec, reading: ReadOptions,
    scheduler: str | None = None, sample_rows: int = 0,
) -> Models:  # fmt: skip
    """With `sample_rows`, the first models keep that many of their rows, for pictures."""
    if choices.by is not None and not _suits_any_group(spec.cv):
        raise RegpolyError(
            "a list of splits does not combine with by: each group has its own rows. "
            "Give cv as a number of folds, or as a splitter."
        )
    if spec.random_state is None:  # A model built later must have the folds that it has now.
        spec = replace(spec, random_state=secrets.randbits(31))
    with opened_for(data, target, choices, reading, scheduler) as opened:
        source, table = opened.source, opened.source.table
        roles, found, notices = chosen_inputs(source, opened.targets, opened.choices)
        request = Request(roles, replace(opened.choices, exclude=()), spec, opened.named, reading)
        notices = [*notices, *midnight_warnings(table, roles.kinds)]
        said = [(message, RegpolyWarning) for message in notices]
        harvest = _Harvest(sample_rows, said, notes_on(table, roles, opened.choices))
        groups = None
        if opened.choices.by is None:
            harvest.add(None, fitted_targets(kept(source, roles, found), request, found))
        else:
            groups = groups_of(source, request, found)
            _fit_groups(groups, kept(source, roles, found), found, harvest)
    models = harvest.models(request, groups, wants_several_targets(data, target))
    for message, category in harvest.said:
        warn(message, category)
    return models


def _suits_any_group(cv: Any) -> bool:
    return cv is None or is_whole(cv) or hasattr(cv, "split") or not isinstance(cv, Iterable)


@dataclass
class _Harvest:
    """What has been fitted so far, and what could not be."""

    sample_rows: int
    said: list[Said]
    notes: list[str]
    members: dict[Pair, Fitted] = field(default_factory=dict)
    reasons: dict[Pair, str] = field(default_factory=dict)
    stacks: dict[str, Stack] = field(default_factory=dict)
    pooled: dict[str, Fitted] = field(default_factory=dict)
    samples: dict[Pair, Batch] = field(default_factory=dict)
    warned: dict[Pair, list[Said]] = field(default_factory=dict)

    @property
    def wants_samples(self) -> bool:
        return bool(self.sample_rows) and len(self.samples) < _SAMPLED_MODELS

    def add(
        self, level: str | None, results: dict[str, Trained | str], quiet: bool = False
    ) -> None:
        for target, result in results.items():
            if isinstance(result, str):
                self.reasons[level, target] = result
                continue
            self.members[level, target] = result.model
            if self.wants_samples:
                self.samples[level, target] = result.sample(self.sample_rows)
            if not quiet:
                with gathered() as self.warned[level, target]:
                    announce(result.model.info.findings)

    def models(self, request: Request, groups: Groups | None, has_targets: bool) -> Models:
        roles, levels = request.roles, [] if groups is None else groups.levels
        stacks = self.stacks
        if self.reasons:
            fitted = [
                any((level, t) not in self.reasons for t in roles.targets) for level in levels
            ]
            levels = [level for level, has_model in zip(levels, fitted, strict=True) if has_model]
            stacks = {target: stack.take(fitted) for target, stack in stacks.items()}
        notes = (*self.notes, *[_STACKED] * bool(stacks))
        models = Members(
            targets=roles.targets, has_targets=has_targets, features=roles.features,
            by=None if groups is None else groups.by, levels=tuple(levels),
            unknown=request.choices.unknown, built=self.members, stacks=stacks,
            build=groups.model if groups and stacks else None, reasons=self.reasons,
            pooled=self.pooled, samples=self.samples, notes=notes,
        )  # fmt: skip
        if not self.members:
            raise RegpolyError(_nothing_fitted(self.reasons, models.label_of))
        self.said = list(dict.fromkeys(self.said)) + _failures(self.reasons, models.label_of)
        if stacks:  # What is said of the few that were fitted alone is not true of all.
            self.warned["", ""] = []
        remedy = " Each model has its own in info.warnings."
        self.said += merged_warnings(self.warned, models.label_of, remedy)
        return Models(replace(models, warnings=tuple(message for message, _ in self.said)))


def _fit_groups(groups: Groups, whole: Source, found: Survey, harvest: _Harvest) -> None:
    request = groups.request
    harvest.said += [(message, RegpolyWarning) for message in groups.warnings]
    for target in request.roles.targets if is_stackable(groups) else ():
        if stacked := stack_of(groups, target, whole, found):
            harvest.stacks[target], first, doubts = stacked
            harvest.members[first, target] = harvest.stacks[target].template
            harvest.said += [(message, RegpolyWarning) for message in doubts]
    try:
        for number, targets in _left_to_fit(groups, harvest):
            level = groups.levels[number]
            progress.listener.part(f"Group {number + 1:,} of {len(groups.levels):,}")
            harvest.add(level, groups.fitted(number, targets))
    finally:
        progress.listener.part("")
    for number, level in enumerate(groups.levels if harvest.stacks else ()):
        if not harvest.sample_rows or number * len(request.roles.targets) >= _SAMPLED_MODELS:
            break
        stacked_targets = [t for t, stack in harvest.stacks.items() if stack.solved[number]]
        harvest.add(level, groups.fitted(number, stacked_targets), quiet=True)
    if request.choices.unknown == "average":
        for target, result in fitted_targets(whole, request, found).items():
            if isinstance(result, str):
                raise RegpolyError(f"unknown='average' needs a model of all the groups: {result}")
            harvest.pooled[target] = result.model


def _left_to_fit(groups: Groups, harvest: _Harvest) -> list[tuple[int, Sequence[str]]]:
    left: dict[int, list[str]] = {}
    for target in groups.request.roles.targets:
        stack = harvest.stacks.get(target)
        for number in range(len(groups.levels)) if stack is None else (~stack.solved).nonzero()[0]:
            left.setdefault(int(number), []).append(target)
    return sorted(left.items())


def _nothing_fitted(reasons: dict[Pair, str], label: Callable[[Pair], str]) -> str:
    (first, reason), *_ = reasons.items()
    if len(set(reasons.values())) == 1:
        return reason
    return f"no model could be fitted. For {label(first)}: {reason}"


def _failures(reasons: dict[Pair, str], label: Callable[[Pair], str]) -> list[Said]:
    if not reasons:
        return []
    named = [f"For {label(pair)}: {reasons[pair]}" for pair in list(reasons)[:_NAMED_FAILURES]]
    more = " The others are in models.failures." * (len(reasons) > len(named))
    count = counted(len(reasons), "model")
    return [(f"{count} could not be fitted. {' '.join(named)}{more}", RegpolyWarning)]
