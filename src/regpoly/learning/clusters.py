"""Rows that may share an error: copies of one setting, and the rows of one subject."""

from dataclasses import replace

import numpy as np

from regpoly.learning.posterior import Posterior
from regpoly.summary.subjects import subject_sums
from regpoly.support.compiled import Floats, Ints
from regpoly.support.totals import totals_by

# A variance between fewer clusters than this is no more than a few coefficients.
FEWEST = 5
# Fewer repeats than this share of the rows do not flatter a fit.
_LEAST_SHARE = 0.03
# In nats. Chance alone gives as much once in a thousand tables.
CLEAR_GAIN = 5.0
# Of the target's variance. A larger error of a few settings is likelier to be a steep curve.
_SLIGHT = 0.1
_LARGEST_RATIO = 1e6
# Of the mean size of a cluster. Where repeats come by chance, one in 20,000 is larger.
_COMMON = 10


def labels_of(keys: Floats | Ints) -> Ints:
    return np.unique(keys, return_inverse=True)[1]


def parted(labels: Ints) -> Ints:
    """A setting far commoner than the rest, such as all zeros, will come again, and is no set of
    copies. Each of its rows gets a label of its own, and so counts in full."""
    return labels_of(np.where(_is_common(labels), len(labels) + np.arange(len(labels)), labels))


def _is_common(labels: Ints) -> np.ndarray:
    sizes = np.bincount(labels)
    return sizes[labels] > _COMMON * sizes.mean()


def constant_together(settings: Floats) -> list[int]:
    """The inputs that identify a subject, if some do: together they take far fewer values than
    they would apart. A designed experiment, which crosses its inputs, has none."""
    rows, random = len(settings), np.random.default_rng(0)
    labels = [labels_of(values) for values in settings.T]
    counts = [int(label.max()) + 1 for label in labels]
    order = [at for at in np.argsort(counts)[::-1].tolist() if 1 < counts[at] <= rows / 2]
    for first in order[:3]:
        # A value far commoner than the rest, as 0 is of an amount, tells of no subject.
        is_telling = ~_is_common(labels[first])
        chosen, joint = [first], labels_of(labels[first][is_telling])
        for other in order:
            values = labels[other][is_telling]
            together = labels_of(joint * counts[other] + values)
            apart = len(np.unique(joint * counts[other] + random.permutation(values)))
            # An input of the subject's adds a quarter of what one of the visit's would, at most.
            if (
                not _is_same(labels[first], labels[other])
                and 4 * (together.max() - joint.max()) < apart - joint.max() - 1
            ):
                chosen, joint = [*chosen, other], together
        if 1 < len(chosen) < len(labels) and come_again(joint):
            return sorted(chosen)
    return []


def _is_same(ranks: Ints, others: Ints) -> bool:
    """As of an input and its square or logarithm."""
    return bool((others == ranks).all() or (others == ranks.max() - ranks).all())


def come_again(labels: Ints) -> bool:
    """Often enough to be taken for subjects, where nothing says that they are."""
    return bool(FEWEST <= labels.max() + 1 <= len(labels) / 1.5)


def are_many(labels: Ints) -> bool:
    """A row on its own is no cluster. So the centre runs of a design stay runs of their own."""
    sizes = np.bincount(labels)
    return bool((sizes > 1).sum() >= FEWEST and len(sizes) <= (1 - _LEAST_SHARE) * len(labels))


def sharing(apart: Posterior, labels: Ints, values: Floats | None = None) -> Posterior | None:
    """The posterior if rows with one label share an error, or None.

    Copies, whose terms have the `values` of their first row, must show one clearly, or show one
    that is large beside their noise and slight beside the curve. Subjects are taken to have one
    unless the rows clearly deny it: a rough prior could mimic it on these rows, and would be wrong
    on the next subject.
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
        if not (ratio := shown_ratio(best)):
            return None
    gain, share = apart.loss - best.loss, best.response.shares.mean()
    if values is None:
        return best if gain > -CLEAR_GAIN and share > 0.5 else None
    is_slight = _within(best, labels)[0] * best.response.ratio < _SLIGHT * apart.response.y.var()
    return best if gain > CLEAR_GAIN or (gain > 0 and share > 3 and is_slight) else None


def _within(posterior: Posterior, labels: Ints) -> tuple[float, Floats, Floats]:
    """The residuals' variance within clusters, and each cluster's mean residual and weight."""
    weights, residual = posterior.response.weights, posterior.response.y - posterior.fitted
    totals = totals_by(labels, weights)
    means = totals_by(labels, weights * residual) / totals
    within = weights @ np.square(residual - means[labels]) / (len(labels) - len(totals))
    return max(float(within), 1e-280), means, totals


def shown_ratio(posterior: Posterior) -> float:
    """By the analysis of variance, with the fit's own degrees of freedom taken from the means'."""
    response, weights = posterior.response, posterior.response.weights
    if (labels := response.subjects) is None:
        return 0.0
    within, means, totals = _within(posterior, labels)
    centres = subject_sums(posterior.values, weights, labels, len(totals)) / totals
    precision = totals / (1 + response.ratio * totals) / weights.mean()
    left = np.maximum(1 - precision * posterior.leverages(centres), 0.02)
    # A subject whose rows have next to no weight, as at a link's bound, says as little of it.
    between = np.average(means**2 / left - within / totals, weights=precision)
    return float(np.clip(between / within, 0, _LARGEST_RATIO / weights.mean()))


def is_all_shared(posterior: Posterior) -> bool:
    """Whether a subject's rows have no errors of their own, as where its target never changes."""
    return shown_ratio(posterior) * posterior.response.weights.mean() > _LARGEST_RATIO / 2


def resized(posterior: Posterior, steps: int) -> Posterior:
    """With the subjects' variance that its residuals show."""
    return posterior.on(replace(posterior.response, ratio=shown_ratio(posterior)), steps)
