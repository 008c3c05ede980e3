"""Which combinations of values the training rows avoid, though each value alone is common.

Two tests see them. Inputs that vary together leave the rows in a thin slab, which principal
directions find. Curves, clusters and holes leave empty patches in the plot of some pair of inputs.
Both are loose, so that a row which fails is clearly unlike any that the model has seen.
"""

import math

import numpy as np
from msgspec import Struct

from regpoly.support.compiled import Floats, Ints
from regpoly.support.packed import floats, pack

MOST_WATCHED = 32
_MOST_SLABS, _MOST_PAIRED = 12, 12
_CELLS = 8
# A patch is a cell and its neighbours. It must lack rows where independent inputs would put many.
_NEAR = (np.abs(np.arange(_CELLS) - np.arange(_CELLS)[:, None]) <= 1).astype(np.float32)
_EXPECTED_ROWS = 12
# Beyond its rows a slab has room of half their reach, and at least a twentieth of a range.
_ROOM, _LEAST_ROOM = 1.5, 0.05
# A sample says nothing of rows that lie further than this beyond its own range.
_JUDGED = 0.1


class Outline(Struct, frozen=True, forbid_unknown_fields=True):
    """Lengths are shares of each watched variable's range among the `rows` that drew it."""

    rows: int
    watched: tuple[int, ...]
    ranges: bytes
    """The low ends, and then the widths."""
    slabs: bytes
    """For each, a direction and an offset. Rows have |direction·z − offset| ≤ 1."""
    pairs: tuple[tuple[int, int], ...]
    empty: bytes
    """For each pair of watched variables, a bit for each cell whose patch is empty."""
    correlation: float
    """The largest between two inputs, without its sign."""

    def __post_init__(self) -> None:
        count, ranges, slabs = len(self.watched), floats(self.ranges), floats(self.slabs)
        if not (
            self.rows > 0
            and min(self.watched, default=-1) >= 0
            and len(ranges) == 2 * count
            and len(slabs) % (count + 1) == 0
            and len(self.empty) * 8 == len(self.pairs) * _CELLS**2
            and all(0 <= a < b < count for a, b in self.pairs)
            and np.abs(np.append(ranges, slabs)).max() < 1e150
            and ranges[count:].min() > 1e-150
        ):
            raise ValueError("the outline of its rows is wrong")

    @property
    def excludes_any(self) -> bool:
        return bool(self.slabs or self.pairs)

    def excludes(self, x: Floats) -> np.ndarray:
        """For each row of variables, whether it is far from the training rows."""
        low, width = floats(self.ranges).reshape(2, -1, 1)
        z = (x.T[list(self.watched)] - low) / width
        is_judged = (np.abs(z - 0.5) <= 0.5 + _JUDGED).all(axis=0)
        z[:, ~is_judged] = 0.0
        slabs = floats(self.slabs).reshape(-1, len(z) + 1)
        far = (np.abs(slabs[:, :-1] @ z - slabs[:, -1:]) > 1).any(axis=0)
        if self.pairs:
            cells = _cells(z[: max(b for _, b in self.pairs) + 1])
            empty = np.unpackbits(np.frombuffer(self.empty, np.uint8)).view(bool)
            for (a, b), own in zip(self.pairs, empty.reshape(-1, _CELLS**2), strict=True):
                far |= own.take(cells[a] * _CELLS + cells[b])
        return far & is_judged


def outline_of(points: Floats, variables: Ints, inputs: Ints) -> Outline | None:
    """From variables × rows, the most telling first, with each one's number and its input's."""
    low = points.min(axis=1)
    width = points.max(axis=1) - low
    if not (varies := width > 1e-150).all():
        points, low, width, variables, inputs = (
            own[varies] for own in (points, low, width, variables, inputs)
        )
    are_apart = inputs[:, None] < inputs
    if not are_apart.any():
        return None
    are_apart |= are_apart.T
    z = (points - low[:, None]) / width[:, None]
    centred = z - z.mean(axis=1)[:, None]
    scatter = centred @ centred.T
    deviation = np.sqrt(scatter.diagonal())
    correlation = float(np.abs(scatter / deviation / deviation[:, None])[are_apart].max())
    return Outline(
        z.shape[1], tuple(variables.tolist()), pack([low, width]), pack(_slabs(z, scatter)),
        *_empty_patches(z[:_MOST_PAIRED], are_apart[:_MOST_PAIRED, :_MOST_PAIRED]), correlation,
    )  # fmt: skip


def _slabs(z: Floats, scatter: Floats) -> Floats:
    """The thinnest of those that cut a corner off the box of the ranges."""
    count, rows = z.shape
    if rows < 2 * count + 2:
        return np.zeros(0)
    directions = np.linalg.eigh(scatter)[1].T[:_MOST_SLABS]
    along = directions @ z
    least, most = along.min(axis=1), along.max(axis=1)
    middle, reach = (least + most) / 2, (most - least) / 2
    # By Marchenko and Pastur's law, few rows look this much thinner than their population.
    limit = np.maximum(reach * _ROOM / (1 - math.sqrt(count / rows)), reach + _LEAST_ROOM)
    corner = np.abs(directions.sum(axis=1) / 2 - middle) + np.abs(directions).sum(axis=1) / 2
    return (np.column_stack([directions, middle]) / limit[:, None])[corner > limit]


def _empty_patches(z: Floats, are_apart: np.ndarray) -> tuple[tuple[tuple[int, int], ...], bytes]:
    count, rows = z.shape
    if rows < 4 * _EXPECTED_ROWS:
        return (), b""
    near = _NEAR.take(_cells(z.T), axis=0).reshape(rows, -1)
    found = near.T @ near
    alone = found.diagonal()
    empty = (found == 0) & (alone * alone[:, None] >= _EXPECTED_ROWS * rows)
    empty = empty.reshape(count, _CELLS, count, _CELLS).swapaxes(1, 2)
    first, second = np.nonzero(empty.any(axis=(2, 3)) & are_apart)
    first, second = first[first < second], second[first < second]
    pairs = tuple(zip(first.tolist(), second.tolist(), strict=True))
    return pairs, np.packbits(empty[first, second]).tobytes()


def _cells(z: Floats) -> Ints:
    return np.minimum((z * _CELLS).astype(np.int64, order="C"), _CELLS - 1)


def spread_over(count: int, most: int) -> Ints | slice:
    """At most `most` positions, one from each of equal stretches, locked to no period."""
    if count <= most:
        return slice(None)
    steps = np.arange(most)
    turns = steps * 0.6180339887498949
    return ((steps + turns - np.floor(turns)) * (count / most)).astype(np.int64)
