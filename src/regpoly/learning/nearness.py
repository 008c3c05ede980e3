"""Near copies: rows that lie next to each other, and far from the rest."""

import numpy as np
from scipy.sparse import csr_array

from regpoly.learning.clusters import FEWEST, labels_of
from regpoly.rows.keys import keys_of
from regpoly.summary.subjects import subject_sums
from regpoly.support.compiled import Floats, Ints

# Near copies lie this many times nearer to each other than to any other row.
_APART, _CHANCE, _NEIGHBOURS, _DIRECTIONS = 4.0, 1e-4, 12, 6
# Of the centres that seem nearest a row in those directions, so many are measured.
_RIVALS = 3
UNMATCHED = -1.0
"""The key of a row that lies in no known cluster."""


class _Index:
    """Finds near points in a few directions, where a tree is quick, and measures them in all."""

    def __init__(self, points: Floats) -> None:
        from scipy.spatial import KDTree

        count, random = points.shape[1], np.random.default_rng(0)
        self._points, self._directions = points, np.eye(min(count, _DIRECTIONS))
        if count > _DIRECTIONS:
            self._directions = np.linalg.qr(random.normal(size=(count, _DIRECTIONS)))[0]
        self._tree = KDTree(points @ self._directions)

    def nearest(self, queries: Floats, count: int, within: float = np.inf) -> tuple[Floats, Ints]:
        """Distances and positions, queries × count, nearest first. Some may be past `within`."""
        ranks = range(1, min(count, len(self._points)) + 1)
        found = self._tree.query(queries @ self._directions, ranks, 1, 2, within)[1]
        found = np.minimum(found, len(self._points) - 1)
        differences = (self._points[column] - queries for column in found.T)
        distances = np.sqrt([np.einsum("ij,ij->i", each, each) for each in differences]).T
        order = np.argsort(distances, axis=1, kind="stable")
        return np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)


def near_copies(settings: Floats) -> Ints:
    """A label for each row, which its near copies share."""
    _, firsts, exact = np.unique(keys_of(settings), return_index=True, return_inverse=True)
    if len(firsts) <= FEWEST:
        return exact
    centre, scale = _standardising(settings)
    points = (settings[firsts] - centre) * scale
    distances, nearest = _Index(points).nearest(points, _NEIGHBOURS + 1)
    distances, nearest = distances[:, 1:], nearest[:, 1:]
    jumps = np.maximum(distances[:, 1:], 1e-150) / np.maximum(distances[:, :-1], 1e-150)
    # Of rows at random in d directions, k lie g times nearer than the next with the chance g^-kd.
    surprise = np.log(jumps) * np.arange(1, jumps.shape[1] + 1) * (jumps > _APART)
    surprise *= min(points.shape[1], _DIRECTIONS)
    counts = np.where(surprise.max(axis=1) > -np.log(_CHANCE), surprise.argmax(axis=1) + 1, 0)
    large = _large_clusters(points, nearest)
    return labels_of(np.where(large < 0, _components(nearest, counts), len(points) + large))[exact]


def _large_clusters(points: Floats, nearest: Ints) -> Ints:
    """-1 for a row in none. A cluster of more rows than a row has neighbours shows no jump among
    them, but no chain of neighbours leads out of it."""
    labels = _components(nearest, np.full(len(points), nearest.shape[1]))
    centres, distances = _centres(points, labels)
    radii, is_large = np.zeros(len(centres)), np.bincount(labels) > nearest.shape[1]
    np.maximum.at(radii, labels, distances)
    if is_large.sum() < 2:
        return np.full(len(points), -1)
    centres, radii = centres[is_large], radii[is_large]
    index = _Index(centres)
    is_compact = _APART * radii < index.nearest(centres, _NEIGHBOURS)[0][:, 1]
    # A row at a cluster's edge is no other's neighbour, so no chain leads back to it.
    distances, ranked = index.nearest(points, _RIVALS)
    closest = ranked[:, 0]
    return np.where(is_compact[closest] & (distances[:, 0] <= 2 * radii[closest]), closest, -1)


class Matcher:
    """Gives any row of the table the key of the sample's cluster that it lies in."""

    def __init__(self, settings: Floats, labels: Ints, keys: Floats) -> None:
        """`keys` has one for each label."""
        self._keys, (self._centre, self._scale) = keys, _standardising(settings)
        centres, distances = _centres((settings - self._centre) * self._scale, labels)
        # Exact copies say nothing of how far near ones spread.
        is_near = np.bincount(labels, keys_of(settings) != keys[labels])[labels] > 0
        self._reach = _APART * float(np.quantile(distances[is_near], 0.95))
        self._index = _Index(centres)

    def __call__(self, settings: Floats) -> Floats:
        points = (settings - self._centre) * self._scale
        distances, closest = self._index.nearest(points, _RIVALS, self._reach)
        return np.where(distances[:, 0] <= self._reach, self._keys[closest[:, 0]], UNMATCHED)


def _standardising(settings: Floats) -> tuple[Floats, Floats]:
    return settings.mean(axis=0), 1 / np.where(
        np.ptp(settings, axis=0), settings.std(axis=0), np.inf
    )


def _centres(points: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Of each label, and each row's distance from its own."""
    sizes = np.bincount(labels)
    centres = (subject_sums(points.T, np.ones(len(points)), labels, len(sizes)) / sizes).T
    return centres, np.linalg.norm(points - centres[labels], axis=1)


def _components(nearest: Ints, counts: Ints) -> Ints:
    """Rows share a label if each leads to the other, by steps to a row's `counts` nearest."""
    from scipy.sparse.csgraph import connected_components

    ends = nearest[np.arange(nearest.shape[1]) < counts[:, None]]
    links = csr_array((np.ones(len(ends)), ends, np.append(0, counts.cumsum())), (len(counts),) * 2)
    return connected_components(links, connection="strong")[1].astype(np.int64)
