"""Rows that may share an error: copies of one setting, and the rows of one subject."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array

from regpoly.learning.posterior import Posterior, Response
from regpoly.rows.keys import keys_of
from regpoly.summary.subjects import subject_sums
from regpoly.support.compiled import Floats, Ints
from regpoly.support.totals import totals_by

# Near copies lie this many times nearer to each other than to any other row.
_APART, _CHANCE, _NEIGHBOURS, _DIRECTIONS = 4.0, 1e-4, 12, 6
# A variance between fewer clusters than this is no more than a few coefficients.
_FEWEST = 5
# Fewer repeats than this share of the rows do not flatter a fit.
_LEAST_SHARE = 0.03
# In nats. Chance alone gives as much once in a thousand tables.
_CLEAR_GAIN = 5.0
_LARGEST_RATIO = 1e6
# Of the mean size of a cluster. Where repeats come by chance, one in 20,000 is larger.
_COMMON = 10


def labels_of(keys: Floats | Ints) -> Ints:
    return np.unique(keys, return_inverse=True)[1]


def parted(labels: Ints) -> Ints:
    """A setting far commoner than the rest, such as all zeros, will come again, and is no set of
    copies. Each of its rows gets a label of its own, and so counts in full."""
    sizes = np.bincount(labels)
    is_common = sizes[labels] > _COMMON * sizes.mean()
    return labels_of(np.where(is_common, len(labels) + np.arange(len(labels)), labels))


def near_copies(settings: Floats) -> Ints:
    """A label for each row, shared with those that lie next to it and far from the rest."""
    _, firsts, exact = np.unique(keys_of(settings), return_index=True, return_inverse=True)
    if len(firsts) <= _FEWEST:
        return exact
    spread = (settings[firsts] - settings.min(axis=0)) / np.maximum(settings.std(axis=0), 1e-300)
    distances, nearest = _neighbours(spread)
    jumps = np.maximum(distances[:, 1:], 1e-150) / np.maximum(distances[:, :-1], 1e-150)
    # Of rows at random in d directions, k lie g times nearer than the next with the chance g^-kd.
    surprise = (
        np.log(jumps) * np.arange(1, jumps.shape[1] + 1) * min(settings.shape[1], _DIRECTIONS)
    )
    surprise *= jumps > _APART
    count = np.where(surprise.max(axis=1) > -np.log(_CHANCE), surprise.argmax(axis=1) + 1, 0)
    if not count.any():
        return exact
    from scipy.sparse.csgraph import connected_components

    rows, places = np.nonzero(np.arange(nearest.shape[1]) < count[:, None])
    links = coo_array((np.ones(len(rows)), (rows, nearest[rows, places])), shape=(len(firsts),) * 2)
    return connected_components(links, connection="strong")[1].astype(np.int64)[exact]


def _neighbours(points: Floats) -> tuple[Floats, Ints]:
    """In a few directions, where a tree is quick. Copies are near in all of them."""
    from scipy.spatial import KDTree

    points = points - points.mean(axis=0)
    if points.shape[1] > _DIRECTIONS:
        points = points @ np.random.default_rng(0).normal(size=(points.shape[1], _DIRECTIONS))
    distances, nearest = KDTree(points).query(points, min(_NEIGHBOURS, len(points) - 1) + 1, eps=1)
    return distances[:, 1:], nearest[:, 1:]


def constant_together(settings: Floats) -> list[int]:
    """The inputs that identify a subject, if some do: together they take far fewer values than
    they would apart. A designed experiment, which crosses its inputs, has none."""
    rows, random = len(settings), np.random.default_rng(0)
    labels = [labels_of(values) for values in settings.T]
    counts = [int(label.max()) + 1 for label in labels]
    order = [at for at in np.argsort(counts)[::-1].tolist() if 1 < counts[at] <= rows / 2]
    for first in order[:3]:
        chosen, joint = [first], labels[first]
        for other in order:
            together = labels_of(joint * counts[other] + labels[other])
            apart = len(np.unique(joint * counts[other] + random.permutation(labels[other])))
            # An input of the subject's adds a quarter of what one of the visit's would, at most.
            if other != first and 4 * (together.max() - joint.max()) < apart - joint.max() - 1:
                chosen, joint = [*chosen, other], together
        if 1 < len(chosen) < len(labels) and _FEWEST <= joint.max() + 1 <= rows / 1.5:
            return sorted(chosen)
    return []


def are_many(labels: Ints) -> bool:
    return bool(_FEWEST <= labels.max() + 1 <= (1 - _LEAST_SHARE) * len(labels))


def sharing(apart: Posterior, labels: Ints, values: Floats | None = None) -> Posterior | None:
    """The posterior if rows with one label share an error, or None.

    Copies, whose terms have the `values` of their first row, must show one clearly or show a large
    one. Subjects are taken to have one unless the rows clearly deny it: a rough prior could mimic
    it on these rows, and would be wrong on the next subject.
    """
    if not are_many(labels):
        return None
    best = apart if values is None else replace(apart, values=values)
    # A fit that takes the rows for independent learns their clusters by heart, and leaves no sign
    # of them in its residuals. So the first guess is that all of the spread is theirs.
    within = _within(best, labels)[0]
    ratio = np.average(np.square(apart.response.y - np.median(apart.response.y))) / within / 2
    for steps in (4, 3, 2):
        ratio = min(ratio, _LARGEST_RATIO / apart.response.weights.mean())
        best = best.on(replace(apart.response, subjects=labels, ratio=ratio), steps)
        if not (ratio := _ratio(best, labels)):
            return None
    gain, share = apart.loss - best.loss, best.response.shares.mean()
    if values is None:
        return best if gain > -_CLEAR_GAIN and share > 0.5 else None
    return best if gain > _CLEAR_GAIN or (gain > 0 and share > 3) else None


def _within(posterior: Posterior, labels: Ints) -> tuple[float, Floats, Floats]:
    """The residuals' variance within clusters, and each cluster's mean residual and weight."""
    weights, residual = posterior.response.weights, posterior.response.y - posterior.fitted
    totals = totals_by(labels, weights)
    means = totals_by(labels, weights * residual) / totals
    within = weights @ np.square(residual - means[labels]) / (len(labels) - len(totals))
    return max(float(within), 1e-280), means, totals


def _ratio(posterior: Posterior, labels: Ints) -> float:
    """By the analysis of variance, with the fit's own degrees of freedom taken from the means'."""
    response, weights = posterior.response, posterior.response.weights
    within, means, totals = _within(posterior, labels)
    centres = subject_sums(posterior.values, weights, labels, len(totals)) / totals
    precision = totals / (1 + response.ratio * totals) / weights.mean()
    left = np.maximum(1 - precision * posterior.leverages(centres), 0.02)
    # A subject whose rows have next to no weight, as at a link's bound, says as little of it.
    between = np.average(means**2 / left - within / totals, weights=precision)
    return float(np.clip(between / within, 0, _LARGEST_RATIO / weights.mean()))


def resized(posterior: Posterior, steps: int, response: Response | None = None) -> Posterior:
    """On its response or another, with the subjects' variance that its residuals show."""
    before, response = posterior.response, response or posterior.response
    if before.subjects is not None:
        scale = before.weights.mean() / response.weights.mean()
        response = replace(response, ratio=_ratio(posterior, before.subjects) * scale)
    return posterior.on(response, steps)
