"""Shorter models, and the held-out error of each. It is saved with the model."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.sparse import coo_array

from regpoly.support import packed
from regpoly.support.compiled import Floats
from regpoly.support.records import Records


class Step(NamedTuple):
    terms: int
    cv_rmse: float


class Penalty(Struct, frozen=True, forbid_unknown_fields=True):
    """A sparse square S over the terms of the model's spread: the fit paid ‖Sφ‖² for their φ."""

    size: int
    places: bytes
    values: bytes

    def __post_init__(self) -> None:
        places, values = self._entries()
        inside = self.size >= 0 and (places >= 0).all() and (places < self.size**2).all()
        if len(places) != len(values) or not inside or not np.isfinite(values).all():
            raise ValueError("its penalty is wrong")

    @classmethod
    def of(cls, root: coo_array | Floats) -> "Penalty":
        sparse = coo_array(root)
        size = sparse.shape[0]
        return cls(
            size, packed.pack(sparse.row * size + sparse.col, "<i4"), packed.pack(sparse.data)
        )

    def _entries(self) -> tuple[np.ndarray, Floats]:
        return np.frombuffer(self.places, "<i4"), packed.floats(self.values)

    def root(self) -> Floats:
        root = np.zeros((self.size, self.size))
        np.put(root, *self._entries())
        return root


class Front(Struct, frozen=True, forbid_unknown_fields=True):
    steps: tuple[Step, ...] = ()
    """The shortened models, and last the model itself."""
    train_rmse: tuple[float, ...] = ()
    """Of each shortened model, where a transform of the target keeps it from being derived."""
    penalty: Penalty | None = None
    """Where `alpha` does not tell it."""
    error: float | None = None
    """The polynomial's mean squared error, before any transform of the target is undone."""
    residuals: tuple[float, ...] = ()
    """Under another loss or constraints: their mean, then its product with each whitened term."""
    through: tuple[tuple[float, ...], ...] = ()
    """The points to pass through: their variables, and last the polynomial's value."""

    def __post_init__(self) -> None:
        errors = [*(step.cv_rmse for step in self.steps), *self.train_rmse, self.error or 0.0]
        counted = len(self.train_rmse) in (0, len(self.steps) - 1)
        if not counted or not all(0 <= error < math.inf for error in errors):
            raise ValueError("its shorter models are wrong")

    def table(self) -> Records[Step]:
        return Records(self.steps)

    def measured(self, terms: int) -> tuple[float | None, float | None]:
        """The training and held-out RMSE of the shortened model of so many terms, where known."""
        for at, step in enumerate(self.steps[:-1]):
            if step.terms == terms:
                return self.train_rmse[at] if self.train_rmse else None, step.cv_rmse
        return None, None
