"""What a fit's variance gains because the same rows have placed its plateau."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from regpoly.axes import Column, Plateau
from regpoly.polynomial import Basis, Polynomial
from regpoly.support.compiled import Floats


class Placement(Struct, frozen=True, forbid_unknown_fields=True):
    """With the polynomial's own variance, it makes that of the delta method."""

    deviations: tuple[tuple[float, ...], ...]
    """For each parameter of the plateau, the sum of its tangents by which the fit may be off."""

    def variance(self, columns: Sequence[Column], polynomial: Polynomial, x: Floats) -> Floats:
        plateau = plateau_of(columns)
        assert plateau is not None
        with np.errstate(all="ignore"):
            return np.square(np.array(self.deviations) @ plateau.tangents(x[:, 0])).sum(axis=0)

    def of_coefficients(self, basis: Basis) -> Floats:
        """The deviations of the constant, and those of the plateau's coefficient in this basis."""
        constant, height = np.array(self.deviations).T[:2]
        return np.array([constant + height * basis.centre[1], height * basis.scale[1]])


def plateau_of(columns: Sequence[Column]) -> Plateau | None:
    """It is the second variable of a model's only input."""
    axis = next(iter(getattr(columns[0], "extras", ())), None)
    return axis if isinstance(axis, Plateau) else None
