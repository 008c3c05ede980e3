"""Shorter models, and the held-out error of each. It is saved with the model."""

from typing import NamedTuple

from msgspec import Struct

from regpoly.support.records import Records


class Step(NamedTuple):
    terms: int
    cv_rmse: float


class Front(Struct, frozen=True, forbid_unknown_fields=True):
    steps: tuple[Step, ...] = ()

    def table(self) -> Records[Step]:
        return Records(self.steps)
