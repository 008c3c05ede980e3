"""Near copies: rows that lie next to each other, and far from the rest."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from regpoly.axes import IDENTITY, Column, Number
from regpoly.learning.clusters import FEWEST, labels_of, parted
from regpoly.rows.keys import keys_of
from regpoly.summary.subjects import subject_sums
from regpoly.support.compiled import FLOAT, INTS_OUT, MATRIX, VECTOR_OUT, Floats, Ints, kernel, span

# Near copies lie this many times nearer to each other than to any other row.
_APART, _CHANCE, _NEIGHBOURS, _DIRECTIONS = 4.0, 1e-4, 12, 6
# Of the centres that seem nearest a row in those directions, so many are measured.
_RIVALS = 3
# Balls shrink by this factor, which is over a lattice's 2. So many times the balls is hardly more.
_SHRINKING, _PLATEAU = 2.5, 1.3
_COVERED_ROWS, _COVERED_DIRECTIONS = 2_000, 16
UNMATCHED = -1.0
"""The key of a row that lies in no known cluster."""


class Space:
    """Where nearness is measured: in the variables that the pilot's curves are of, standardised.
    In its own units, the low end of an input that spans decades would seem one setting."""

    def __init__(self, columns: Sequence[Column], settings: Floats) -> None:
        self._transforms = [
            column.transform if isinstance(column, Number) else IDENTITY for column in columns
        ]
        values = self._transformed(settings)
        self._centre = values.mean(axis=0)
        self._scale = np.where(np.ptp(values, axis=0), values.std(axis=0), np.inf)

    def _transformed(self, settings: Floats) -> Floats:
        pairs = zip(self._transforms, settings.T, strict=True)
        return np.column_stack([transform.forward(values) for transform, values in pairs])

    def __call__(self, settings: Floats) -> Floats:
        return (self._transformed(settings) - self._centre) / self._scale


class _Index:
    """Finds near points in a few directions, where a tree is quick, and measures them in all."""

    def __init__(self, points: Floats) -> None:
        from scipy.spatial import KDTree

        self._points, self._tree = points, KDTree(_projected(points, _DIRECTIONS))

    def nearest(self, queries: Floats, count: int, within: float = np.inf) -> tuple[Floats, Ints]:
        """Distances and positions, queries × count, nearest first. Some may be past `within`."""
        ranks = range(1, min(count, len(self._points)) + 1)
        found = self._tree.query(_projected(queries, _DIRECTIONS), ranks, 1, 2, within)[1]
        found = np.minimum(found, len(self._points) - 1)
        differences = (self._points[column] - queries for column in found.T)
        distances = np.sqrt([np.einsum("ij,ij->i", each, each) for each in differences]).T
        order = np.argsort(distances, axis=1, kind="stable")
        return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)


def proposed_copies(space: Space, settings: Floats) -> Iterator[Ints]:
    """Labels that copies share: exact ones, and then each way in which some rows are near."""
    _, firsts, exact = np.unique(keys_of(settings), return_index=True, return_inverse=True)
    yield (separate := parted(exact))
    is_common = np.bincount(exact)[exact] > np.bincount(separate)[separate]
    if len(firsts) > FEWEST:
        points = space(settings[firsts])
        for labels in (_isolated(points), _bunched(points)):
            if labels.max() < exact.max():
                yield labels_of(np.where(is_common, len(points) + separate, labels[exact]))


def _isolated(points: Floats) -> Ints:
    """A few rows, among whose neighbours the distance jumps."""
    distances, nearest = _Index(points).nearest(points, _NEIGHBOURS + 1)
    distances, nearest = distances[:, 1:], nearest[:, 1:]
    jumps = np.maximum(distances[:, 1:], 1e-150) / np.maximum(distances[:, :-1], 1e-150)
    # Of rows at random in d directions, k lie g times nearer than the next with the chance g^-kd.
    surprise = np.log(jumps) * np.arange(1, jumps.shape[1] + 1) * (jumps > _APART)
    surprise *= min(points.shape[1], _DIRECTIONS)
    counts = np.where(surprise.max(axis=1) > -np.log(_CHANCE), surprise.argmax(axis=1) + 1, 0)
    if not counts.any():
        return np.arange(len(points))
    from scipy.sparse.csgraph import connected_components

    ends = nearest[np.arange(nearest.shape[1]) < counts[:, None]]
    links = csr_array((np.ones(len(ends)), ends, np.append(0, counts.cumsum())), (len(counts),) * 2)
    return connected_components(links, connection="strong")[1].astype(np.int64)


def _bunched(points: Floats) -> Ints:
    """Clusters of any size. It takes many more balls to cover scattered rows if they are smaller.
    For clusters it takes hardly more, over some range of radii."""
    columns = np.ascontiguousarray(_projected(points, _COVERED_DIRECTIONS).T)
    # The points stand in the order of their hashes, so the first are a random sample.
    some = np.ascontiguousarray(columns[:, :_COVERED_ROWS])
    radii, apart = np.zeros(3 * some.shape[1] // 4), np.arange(len(points))
    _cover(some, 0.0, radii, labels := apart.copy())
    counts, smaller = np.arange(1, len(radii) + 1), 1 + np.searchsorted(-radii, -radii / _SHRINKING)
    # In odds, since any count grows slowly as it nears that of the rows.
    growth = smaller / counts * (some.shape[1] - counts) / np.maximum(some.shape[1] - smaller, 1)
    growth[(counts < FEWEST) | (smaller > len(radii))] = np.inf
    if growth.min() >= _PLATEAU:
        return apart
    _cover(columns, radii[growth.argmin()] / _SHRINKING, np.zeros(len(points)), labels)
    return labels if _stand_clear(columns.T, labels) else apart


def _stand_clear(points: Floats, labels: Ints) -> bool:
    """Whether most clusters do, by their rows. Rows that thin out over decades, or lie on a grid,
    can leave a plateau too, but no gap between one ball and the next."""
    (centres, distances), sizes = _centres(points, labels), np.bincount(labels)
    radii = np.zeros(len(centres))
    np.maximum.at(radii, labels, distances)
    gaps = _Index(centres).nearest(centres, _NEIGHBOURS)[0][:, 1] - 2 * radii
    return bool(2 * (sizes - 1) @ (gaps > _SHRINKING * radii) > (sizes - 1).sum())


@kernel(MATRIX, FLOAT, VECTOR_OUT, INTS_OUT, exact=True)
def _cover(columns: Floats, least: float, radii: Floats, labels: Ints) -> None:
    """The farthest row becomes the next centre, until all lie within `least` or `radii` is full.
    Writes the radius that each number of centres leaves, and each row's centre."""
    rows, centre = columns.shape[1], 0
    nearest, squares = np.full(rows, np.inf), np.empty(rows)
    for number in range(len(radii)):
        for row in span(0, rows):
            squares[row] = 0.0
        for column in columns:
            middle = column[centre]
            for row in span(0, rows):
                squares[row] += (column[row] - middle) ** 2
        farthest = -1.0
        for at in range(rows):
            if squares[at] < nearest[at]:
                nearest[at], labels[at] = squares[at], number
            if nearest[at] > farthest:
                farthest, centre = nearest[at], at
        radii[number] = np.sqrt(farthest)
        if radii[number] <= least:
            break


class Matcher:
    """Gives any row of the table the key of the sample's cluster that it lies in."""

    def __init__(self, space: Space, settings: Floats, labels: Ints, keys: Floats) -> None:
        """`keys` has one for each label."""
        self._space, self._keys = space, keys
        centres, distances = _centres(space(settings), labels)
        # Exact copies say nothing of how far near ones spread.
        is_near = np.bincount(labels, keys_of(settings) != keys[labels])[labels] > 0
        self._reach = _APART * float(np.quantile(distances[is_near], 0.95))
        self._index = _Index(centres)

    def __call__(self, settings: Floats) -> Floats:
        distances, closest = self._index.nearest(self._space(settings), _RIVALS, self._reach)
        return np.where(distances[:, 0] <= self._reach, self._keys[closest[:, 0]], UNMATCHED)


def _projected(points: Floats, most: int) -> Floats:
    """In at most so many directions, the same each time. No distance grows."""
    if (count := points.shape[1]) <= most:
        return points
    return points @ np.linalg.qr(np.random.default_rng(0).normal(size=(count, most)))[0]


def _centres(points: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Of each label, and each row's distance from its own."""
    sizes = np.bincount(labels)
    centres = (subject_sums(points.T, np.ones(len(points)), labels, len(sizes)) / sizes).T
    return centres, np.linalg.norm(points - centres[labels], axis=1)
