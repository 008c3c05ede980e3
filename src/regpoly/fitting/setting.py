"""The rows that a contest is held on."""

from dataclasses import dataclass, replace

import numpy as np

from regpoly.fitting.subjects import guide_of
from regpoly.learning.errors import Errors, Guide
from regpoly.learning.proposal import Learning
from regpoly.rows.clusters import group_of, tallied
from regpoly.rows.dataset import Dataset
from regpoly.search.folds import is_forward
from regpoly.spec import Spec
from regpoly.support.limits import MAX_SUBJECTS

# A step takes off this share of a mean at most, so these reach over twelve decades.
_MOST_STEPS, _DEEPEST = 8, 0.97


@dataclass(frozen=True, eq=False)
class Setting:
    data: Dataset
    """With the user's own targets and weights."""
    working: Dataset
    errors: Errors
    learning: Learning | None = None

    @classmethod
    def of(cls, data: Dataset, spec: Spec, learning: Learning | None = None) -> "Setting":
        if learning is None:
            # Folds that follow a date read it from working rows.
            is_dated = not spec.is_stated and is_forward(data, spec)
            errors = Errors(data.plain.columns)
            return cls(data, data.mapped(errors) if is_dated else data, errors)
        errors = learning.errors
        is_changed = errors or learning.pilot.noise or is_forward(data, spec)
        setting = cls(data, _working(data, learning) if is_changed else data, errors, learning)
        if errors.guide is None or not len(errors.guide.keys) or errors.link.name == "identity":
            return setting
        if not setting.working.subject_variance:  # The model will have no effects to follow.
            guide = Guide(errors.guide.columns, errors.guide.polynomial)
            return setting._under(replace(errors, guide=guide, shift=0.0))
        return setting._with_strangers() if len(learning.sample) < data.rows.count else setting

    def _under(self, errors: Errors) -> "Setting":
        return replace(self, working=self.reweighted(self.working, errors), errors=errors)

    def _with_strangers(self) -> "Setting":
        """With the effects of all subjects. The pilot has met only some, and the others may lie
        decades from its polynomial, where a straight line through that says little of them."""
        errors, guide = self.errors, self.errors.guide
        assert guide is not None
        like = self.working.recoded(guide.columns)
        for _ in range(_MOST_STEPS):
            goal = guide_of(guide.polynomial, like, errors)
            before = guide.effect(goal.keys)
            step, is_log = goal.effects - before, errors.link.name == "log"
            step = np.log1p(np.maximum(step, -_DEEPEST)) if is_log else np.arcsinh(step)
            errors = replace(errors, guide=(guide := replace(goal, effects=before + step)))
            if np.abs(step).max() < 1:
                break
            like = self.reweighted(like, errors)
        return self._under(errors)

    @property
    def is_textbook(self) -> bool:
        """Whether all of the model of its errors was stated, as for Poisson regression."""
        if self.learning is None:
            return True
        spec = self.learning.spec
        return spec.is_stated and spec.noise != "learnt" and not self.errors.has_subjects

    def reweighted(self, like: Dataset, errors: Errors) -> Dataset:
        """Working rows in the columns and the groups of others."""
        plain = self.data.plain
        if like.columns == plain.columns:
            working = plain.mapped(errors)
        else:
            working = replace(plain, rows=plain.rows.mapped(errors)).recoded(like.columns)
        return replace(
            working, groups=like.groups, grouped_by=like.grouped_by,
            subject_variance=like.subject_variance,
        )  # fmt: skip


def _working(data: Dataset, learning: Learning) -> Dataset:
    """The rows on which least squares is the right fit, with dependent ones in groups."""
    pilot, data = learning.pilot, data.mapped(learning.errors)
    inputs, monotone = pilot.subject_inputs, pilot.growth.limits.monotone
    if inputs or (learning.copies is not None and not data.reading.groups):
        noun = "subject" if inputs else "setting"
        data = replace(data, groups=tallied(data.rows, group_of), grouped_by=noun)
    is_listed = data.groups is not None and len(data.groups.keys) <= MAX_SUBJECTS
    # An effect that is looked up by a constrained input's value would break the constraint.
    is_free = not inputs or not (learning.spec.structure.through or set(inputs) & set(monotone))
    return replace(data, subject_variance=pilot.posterior.response.ratio * (is_listed and is_free))
