"""The models that one piece of code holds: one, or one for each target and level."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from regpoly.axes import Column, Factor
from regpoly.export.formula import Formula
from regpoly.support.errors import RegpolyError


@dataclass(frozen=True, eq=False)
class Bundle:
    """`formulas` are by (level of the column `by`, target). The level None stands for any other."""

    by: str | None
    formulas: Mapping[tuple[str | None, str], Formula]
    unknown: Literal["error", "average", "nan"] = "error"

    @classmethod
    def of(cls, formula: Formula) -> "Bundle":
        return cls(None, {(None, formula.target): formula})

    @property
    def only(self) -> Formula | None:
        """The formula, if there is nothing to choose between."""
        first = next(iter(self.formulas.values()))
        return first if self.by is None and len(self.formulas) == 1 else None

    @cached_property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(target for _, target in self.formulas))

    @cached_property
    def groups(self) -> Factor | None:
        """The column `by`, with the levels that have a model."""
        levels = tuple(dict.fromkeys(level for level, _ in self.formulas if level is not None))
        # Any other level has a place of its own in `numbers`, even if no model stands there.
        unknown: Literal["error", "average"] = "error" if self.unknown == "error" else "average"
        return None if self.by is None else Factor(self.by, levels, unknown=unknown)

    @cached_property
    def inputs(self) -> list[Column]:
        """`by`, then each input of any model, as the first that has it knows it."""
        found: dict[str, Column] = {self.groups.name: self.groups} if self.groups else {}
        for formula in self.formulas.values():
            for column in formula.columns:
                if type(found.setdefault(column.name, column)) is not type(column):
                    raise RegpolyError(
                        f"{column.name!r} is not the same kind of column in every model. "
                        "Export the models one by one."
                    )
        return list(found.values())

    @cached_property
    def subject(self) -> Column | None:
        """The column that names the subjects, if it is none of the inputs."""
        named = filter(None, (formula.subject for formula in self.formulas.values()))
        return next((c for c in named if c.name not in [i.name for i in self.inputs]), None)

    @property
    def parameters(self) -> list[Column]:
        return [*self.inputs, *filter(None, [self.subject])]

    def numbers(self, target: str) -> list[int | None]:
        """The place in `formulas` of the model of `target` for each level, then for any other."""
        other = self._places.get((None, target))
        levels = self.groups.levels if self.groups else ()
        return [*(self._places.get((level, target), other) for level in levels), other]

    @cached_property
    def _places(self) -> dict[tuple[str | None, str], int]:
        return {key: place for place, key in enumerate(self.formulas)}
