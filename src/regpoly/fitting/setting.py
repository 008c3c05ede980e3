"""The rows that a contest is held on."""

from dataclasses import dataclass, replace

from regpoly.learning.errors import Errors, Guide
from regpoly.learning.proposal import Learning
from regpoly.rows.clusters import group_of, tallied
from regpoly.rows.dataset import Dataset
from regpoly.search.folds import is_forward
from regpoly.spec import Spec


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
        guide, has_effects = errors.guide, setting.working.subject_variance > 0
        if guide is None or not len(guide.keys) or errors.link.name == "identity" or has_effects:
            return setting
        # The model will have no effects to follow.
        errors = replace(errors, guide=Guide(guide.columns, guide.polynomial), shift=0.0)
        return replace(setting, working=setting.reweighted(setting.working, errors), errors=errors)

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
    is_listed = data.groups is not None
    # An effect that is looked up by a constrained input's value would break the constraint.
    is_free = not inputs or not (learning.spec.structure.through or set(inputs) & set(monotone))
    return replace(
        data, subject_variance=learning.errors.subject_variance * (is_listed and is_free)
    )
