"""Blanks that stand for the value above, as when a label is typed once for its replicates."""

import numpy as np

from regpoly.rows.encoding import as_floats
from regpoly.rows.roles import Roles
from regpoly.rows.streams import Source
from regpoly.rows.survey import Survey
from regpoly.support.errors import listed

_FEWEST_RUNS = 3


def advice_to_fill_down(source: Source, roles: Roles, found: Survey) -> str:
    """Empty unless the first rows of some input look like that."""
    kinds = {
        n: roles.kinds[n] for n in roles.features if n in found.missing and not roles.kinds[n].down
    }
    first = None if source.remote or not kinds else next(source.table.chunks(kinds), None)
    names = [name for name in kinds if first and _has_runs(as_floats(first.columns[name]))]
    return bool(names) * (
        f"The blanks in {listed(names)} look like repeats of the value above. To fill them "
        "downwards, give --missing down (missing='down')."
    )


def _has_runs(values: np.ndarray) -> bool:
    """Each value heads a run of blanks, and the runs are alike or the values are in order."""
    heads = np.flatnonzero(~np.isnan(values))
    lengths, steps = np.diff(heads, append=len(values)), np.diff(values[heads])
    if len(heads) < _FEWEST_RUNS or heads[0] or (lengths == 1).mean() > 1 / 3 or not steps.all():
        return False
    is_regular = np.bincount(lengths).max() >= 2 / 3 * len(lengths)
    return bool(is_regular or (steps > 0).all() or (steps < 0).all())
