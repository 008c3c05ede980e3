"""A second pilot, for wild rows that the first has not seen. They may be a rare level or a narrow
regime, which seem wild only because its sample has too few of them."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from regpoly.learning.proposal import Learning
from regpoly.rows.batches import Batch, joined
from regpoly.rows.sampling import with_rows
from regpoly.support.compiled import Ints

# Wild rows may join the sample as this share of it, which is well under the most that can be wild.
_REHEARD = 0.03


def unheard(learning: Learning) -> Ints:
    """The positions of the wild rows that are not in the sample."""
    return np.setdiff1d(learning.errors.wild, learning.sample.positions())


def reheard(first: Learning) -> Learning:
    if len(positions := unheard(first)) < 2:
        return first
    positions = positions[:: -(-len(positions) // int(_REHEARD * len(first.sample)))]
    plain = first.data.plain
    rows = joined(plain.rows.reduce(partial(_at, positions), add, "Fetching wild rows"))
    found = _anew(first, with_rows(first.sample, rows, plain))
    is_wild = np.isin(positions, found.errors.wild)
    if first.errors.has_subjects:  # Their effects would pass for a noise that excuses them.
        met = replace(first.errors, latest=found.errors.guide).working(rows)
        is_wild |= np.abs(met.y - met.fitted) * np.sqrt(met.weights) > first.pilot.wild_limit
    if is_wild.all():
        return first
    # Those that are still wild must not be left to pass for noise.
    is_left = np.isin(found.sample.positions(), np.append(found.errors.wild, positions[is_wild]))
    found = _anew(first, found.sample.take(~is_left)) if is_left[~found.is_wild].any() else found
    return found if len(found.errors.wild) < len(first.errors.wild) else first


def _anew(first: Learning, sample: Batch) -> Learning:
    found = Learning.of(first.data, first.spec, sample)
    assert found is not None
    found = replace(found.completed(), placed=first.placed)
    found = found if first.placed else found.knotted()
    pilot = found.pilot
    # So many could pass for a long tail, which they are not in the table.
    limit = min(pilot.wild_limit, first.pilot.wild_limit)
    is_comparable = pilot.link == first.pilot.link
    return replace(found, pilot=replace(pilot, wild_limit=limit)) if is_comparable else first


def _at(positions: Ints, batch: Batch) -> list[Batch]:
    return [batch.picked(np.flatnonzero(np.isin(batch.positions(), positions)))]
