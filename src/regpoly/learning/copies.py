"""Copies that share an error are learnt from as one row, their mean, and count as about one."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from regpoly.axes import Column, coding
from regpoly.learning import clusters, weighting
from regpoly.learning.errors import Copies
from regpoly.learning.growth import Growth
from regpoly.learning.nearness import UNMATCHED, Matcher, Space, proposed_copies
from regpoly.learning.pilot import Pilot
from regpoly.learning.posterior import Posterior
from regpoly.rows.batches import Batch
from regpoly.rows.clusters import tallied
from regpoly.rows.dataset import Dataset
from regpoly.rows.keys import keys_of
from regpoly.support.compiled import Floats, Ints
from regpoly.support.totals import totals_by


def with_copies(
    pilot: Pilot, data: Dataset, known: Ints | None
) -> tuple[Pilot, Ints, Copies] | None:
    """A pilot of their means, its row for each of this one's, and how the table's rows count.

    Copies that a rival has `known` stay together even if they share no error here. Otherwise this
    fit would be scored on rows whose copies it has seen, and its rival would not.
    """
    if _is_exhaustive(pilot):
        return None
    space = Space(pilot.growth.study.functions.columns, pilot.settings)
    found: list[tuple[Posterior, Ints, Ints]] = []
    for labels in proposed_copies(space, pilot.settings):
        if clusters.are_many(labels):
            firsts = np.unique(labels, return_index=True)[1]
            if shared := _sharing(pilot, labels, firsts):
                found.append((shared, labels, firsts))
    if not found and known is not None:
        labels = clusters.labels_of(np.where(known < 0, len(known) + np.arange(len(known)), known))
        found.append((pilot.posterior, labels, np.unique(labels, return_index=True)[1]))
    if not found:
        return None
    posterior, labels, firsts = min(found, key=lambda entry: entry[0].loss)
    ratio = posterior.response.ratio * pilot.weights.mean()
    collapsed = _collapsed(pilot, labels, firsts, ratio)
    members = np.where(
        pilot.is_wild & (np.bincount(labels, ~pilot.is_wild) > 0)[labels], -1, labels
    )
    return collapsed, members, _in_table(data.plain, space, pilot.settings, labels, firsts, ratio)


def _is_exhaustive(pilot: Pilot) -> bool:
    """Whether the inputs are factors, and the rows have most of the settings that there can be. The
    next row then has one of those, so what a setting's rows share is its mean, and no error."""
    if not pilot.is_categorical.all():
        return False
    possible = math.prod(len(np.unique(values)) for values in pilot.settings.T)
    return 2 * len(np.unique(keys_of(pilot.settings))) > possible


def _sharing(pilot: Pilot, labels: Ints, firsts: Ints) -> Posterior | None:
    """The inputs of near copies may differ by noise, or truly, and then the target follows."""
    posterior = pilot.posterior
    shared = clusters.sharing(posterior, labels, posterior.values[:, firsts[labels]])
    is_exact = (pilot.settings == pilot.settings[firsts[labels]]).all()
    return shared if shared or is_exact else clusters.sharing(posterior, labels, posterior.values)


def _collapsed(pilot: Pilot, labels: Ints, firsts: Ints, ratio: float) -> Pilot:
    weights, mean = pilot.weights * np.where(pilot.is_wild, 1e-300, 1.0), pilot.weights.mean()
    totals, is_wild = totals_by(labels, weights), np.bincount(labels, ~pilot.is_wild) == 0
    y = totals_by(labels, weights / totals[labels] * pilot.y)
    totals = np.where(is_wild, mean, totals)
    growth = Growth(
        replace(pilot.growth.study, x=pilot.growth.study.x[firsts]), pilot.growth.limits
    )
    weights = totals * (1 + ratio) / (1 + ratio * totals / mean)
    collapsed = Pilot.of(growth, y, weights, pilot.settings[firsts], is_wild)
    collapsed = replace(collapsed, wild_limit=pilot.wild_limit)
    return weighting.with_gaps(collapsed, False) if pilot.gaps else collapsed


def _in_table(
    data: Dataset, space: Space, settings: Floats, labels: Ints, firsts: Ints, ratio: float
) -> Copies:
    """From the clusters of a sample. If that is not the whole table, a pass counts their rows."""
    keys, sizes = keys_of(settings), np.bincount(labels)
    known, places, rows = np.unique(keys, return_index=True, return_counts=True)
    counts, copy_of = sizes[labels[places]], keys[firsts][labels[places]]
    apart = np.append(known[rows > counts], UNMATCHED)
    key: Callable[[Floats], Floats] = keys_of
    if len(settings) < data.rows.count:
        if (copy_of != known).any():
            key = Matcher(space, settings, labels, keys[firsts])
        if every := tallied(data.rows, partial(_keys, data.columns, key)):
            known, counts, copy_of = every.keys, every.counts, every.keys
    is_apart = np.isin(known, apart)
    counts = np.where(is_apart, 1.0, counts)
    # A cluster that the sample missed is likely as large as those that it met least often.
    is_rare = np.isin(known, keys[firsts[sizes == sizes.min()]])
    counts[known == UNMATCHED] = np.median(counts[is_rare]) if is_rare.any() else 1.0
    shares = (1 + ratio) / (1 + ratio * counts)
    return Copies(known, np.where(is_apart, np.nan, copy_of), shares, key)


def _keys(columns: tuple[Column, ...], key: Callable[[Floats], Floats], batch: Batch) -> Floats:
    return key(coding.settings_of(columns, batch.x))
