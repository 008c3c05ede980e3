"""What a pilot has learnt of the errors in its sample, carried over to all the rows."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from regpoly.axes import coding
from regpoly.learning.errors import Copies, Errors, Guide
from regpoly.learning.pilot import Pilot
from regpoly.learning.plans import polynomial_of
from regpoly.learning.strangers import Strangers
from regpoly.learning.wild import GAP
from regpoly.rows.batches import Batch, Rows
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import Floats, Ints


def errors_of(
    pilot: Pilot, data: Dataset, sample: Batch, members: Ints, copies: Copies | None,
    discounts: bool, wild: Ints | None,
) -> Errors:  # fmt: skip
    """`members` has the pilot's row for each of the sample's, or -1 for a wild copy. Wild rows
    beyond the sample are looked for, unless all are given."""
    plain, is_wild = data.plain, np.append(pilot.is_wild, True)[members] & discounts
    errors = Errors(
        plain.columns, pilot.link, pilot.weighting, pilot.gaps, copies=copies,
        subject_inputs=pilot.subject_inputs, lowest=float(pilot.fitted.min()), shift=pilot.shift,
        has_subjects=pilot.posterior.response.subjects is not None,
        subject_variance=pilot.posterior.response.ratio,
    )  # fmt: skip
    looks_further = discounts and len(sample) < plain.rows.count
    if errors or looks_further or is_wild.any():
        keys = errors.subjects(sample, coding.settings_of(plain.columns, sample.x))
        errors = replace(errors, guide=_guide(pilot, keys, members))
    if len(sample) == plain.rows.count or errors.guide is None:
        return replace(errors, wild=sample.positions()[is_wild])
    rows, markers = plain.rows, target_markers(data) if discounts else []
    limit = pilot.wild_limit if discounts and wild is None else np.inf
    is_listed = len(errors.guide.keys) and (pilot.subject_inputs or data.groups is not None)
    if wild is None and (markers or (discounts and not is_listed)):
        work = partial(_wild_rows, errors, np.inf if is_listed else limit, markers)
        wild = np.concatenate(rows.reduce(work, add, "Looking for wild rows"))
    errors = errors if wild is None else replace(errors, wild=wild)
    return _with_strangers(errors, rows, limit) if is_listed else errors


def _with_strangers(errors: Errors, rows: Rows, limit: float) -> Errors:
    met, found = errors.guide, Strangers.of(errors, rows)
    assert met is not None
    widest = GAP * float(np.abs(met.effects + errors.shift).max())
    if np.isfinite(limit) and len(more := found.wild(rows, limit, widest)):
        found = Strangers.of(replace(found.followed(), wild=np.union1d(errors.wild, more)), rows)
    return found.widened(met.keys).followed()


def target_markers(data: Dataset) -> list[float]:
    """The values of the target that stand for a missing one, as its rows have them."""
    values = [
        value for marker in data.markers if marker.name == data.target for value in marker.values
    ]
    return data.target_transform.forward(np.array(values)).tolist()


def _guide(pilot: Pilot, keys: Floats | None, members: Ints) -> Guide:
    guide = Guide(*polynomial_of(pilot.posterior, pilot.shift))
    if keys is None or not pilot.effects.any():
        return guide
    keys, firsts = np.unique(keys[kept := members >= 0], return_index=True)
    return replace(guide, keys=keys, effects=pilot.effects[members[kept][firsts]] - pilot.shift)


def _wild_rows(errors: Errors, limit: float, markers: list[float], batch: Batch) -> list[Ints]:
    """Where subjects are too many to list, a row may be off by its subject's effect."""
    y, weights, _, fitted, _, _ = errors.working(batch)
    sizes = np.abs(y - fitted) * np.sqrt(weights / (1 + errors.subject_variance * weights))
    return [batch.positions()[(sizes > limit) | np.isin(batch.y, markers)]]
