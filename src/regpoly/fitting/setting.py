"""The rows that a contest is held on."""

from dataclasses import dataclass, replace

from regpoly.learning.errors import Errors
from regpoly.learning.proposal import Learning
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
            return cls(data, data, Errors(data.plain.columns))
        errors = learning.errors
        is_changed = errors or learning.pilot.noise or is_forward(data, spec)
        return cls(data, learning.working(data, errors) if is_changed else data, errors, learning)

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
