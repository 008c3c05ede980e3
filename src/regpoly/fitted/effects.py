"""What each known subject adds to the polynomial: a random effect, which a new subject lacks."""

import numpy as np
from msgspec import Struct

from regpoly.rows.keys import keys_of, places_in
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.support.packed import floats


class Effects(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, dict=True):
    """A subject is known by its level of `column`, or else by its settings of some `inputs`."""

    values: tuple[float, ...]
    variances: tuple[float, ...]
    """What each adds to the variance of the polynomial, whose error it may make up for."""
    between: float
    """The variance of a new subject's effect."""
    column: str | None = None
    levels: tuple[str, ...] = ()
    inputs: tuple[int, ...] = ()
    packed_settings: bytes = b""

    def __post_init__(self) -> None:
        count = len(self.settings if self.column is None else self.levels)
        is_whole = 0 < count == len(self.values) == len(self.variances)
        if not (is_whole and min((self.between, *self.inputs)) >= 0):
            raise ValueError("its subjects are wrong")

    @property
    def settings(self) -> Floats:
        """Subjects × inputs, in the order of their keys."""
        return floats(self.packed_settings).reshape(-1, max(len(self.inputs), 1))

    @lazy
    def _keys(self) -> Floats:
        return keys_of(self.settings)

    @lazy
    def _numbers(self) -> dict[str, int]:
        return {level: number for number, level in enumerate(self.levels)}

    def subjects_at(self, settings: Floats) -> Ints:
        """The subject of each row, or -1 for a new one."""
        if self.column is not None:
            return np.full(len(settings), -1)
        return places_in(self._keys, keys_of(settings[:, list(self.inputs)]))

    def subjects_called(self, levels: list[str]) -> Ints:
        return np.array([self._numbers.get(level, -1) for level in levels], dtype=np.int64)

    def __call__(self, subjects: Ints) -> Floats:
        return np.append(self.values, 0.0)[subjects]

    def variance(self, subjects: Ints) -> Floats:
        return np.append(self.variances, self.between)[subjects]
