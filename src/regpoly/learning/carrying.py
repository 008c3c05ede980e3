"""What a pilot has learnt of the errors in its sample, carried over to all the rows."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from regpoly.axes import coding
from regpoly.learning.errors import Copies, Errors, Guide
from regpoly.learning.pilot import Pilot
from regpoly.learning.plans import polynomial_of
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import Floats, Ints

# With so many rows in the sample, a subject's wild one is outvoted.
_OUTVOTING = 3


def errors_of(
    pilot: Pilot, data: Dataset, sample: Batch, members: Ints, copies: Copies | None,
    discounts: bool,
) -> Errors:  # fmt: skip
    """`members` has the pilot's row for each of the sample's, or -1 for a wild copy."""
    plain, is_wild = data.plain, np.append(pilot.is_wild, True)[members] & discounts
    errors = Errors(
        plain.columns, pilot.link, pilot.weighting, pilot.gaps, copies=copies,
        subject_inputs=pilot.subject_inputs, lowest=float(pilot.fitted.min()), shift=pilot.shift,
        has_subjects=pilot.posterior.response.subjects is not None,
    )  # fmt: skip
    looks_further = discounts and len(sample) < plain.rows.count
    keys = None
    if errors or looks_further or is_wild.any():
        keys = errors.subjects(sample, coding.settings_of(plain.columns, sample.x))
        errors = replace(errors, guide=_guide(pilot, keys, members))
    if not looks_further:
        return replace(errors, wild=sample.positions()[is_wild])
    met, counts = np.unique([] if keys is None else keys[~is_wild], return_counts=True)
    work = partial(
        _wild_rows, errors, pilot.wild_limit, target_markers(data), met[counts >= _OUTVOTING],
        pilot.posterior.response.ratio,
    )  # fmt: skip
    wild = plain.rows.reduce(work, add, "Looking for wild rows")
    return replace(errors, wild=np.concatenate(wild))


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


def _wild_rows(
    errors: Errors, limit: float, markers: list[float], known: Floats, ratio: float, batch: Batch
) -> list[Ints]:
    """Of a subject that is not well `known`, the effect may be what is wrong."""
    y, weights, _, fitted, keys, _ = errors.working(batch)
    sizes = np.abs(y - fitted) * np.sqrt(weights)
    if keys is not None and errors.guide is not None and len(errors.guide.keys):
        sizes /= np.sqrt(1 + ratio * weights * ~np.isin(keys, known))
        # Nothing tells a stranger's error from its effect.
        sizes *= np.isin(keys, errors.guide.keys)
    return [batch.positions()[(sizes > limit) | np.isin(batch.y, markers)]]
