"""Numbers such as -999 that stand for "missing".

One is suspected where it is spelled as such codes are, and stands apart at the end of its column.
Only a column that ends in such a spelling costs a further look.
"""

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial

import numpy as np

from regpoly.rows.batches import Batch, Rows
from regpoly.rows.dataset import Marker
from regpoly.rows.extent import Extent
from regpoly.support.errors import counted

_NINES = re.compile(r"-?99+(\.9+|\.25)?|-9(\.9+)?|-?(888|777)[78]*")
_ROUND = re.compile(r"-[1-9]0*")
_INTEGER_LIMITS = {-(2**15), 1 - 2**15, 2**15 - 1, 2**16 - 1, -(2**31), 2**31 - 1, 2**32 - 1}
_HUGE = 1e20
_NEAREST = 12
"""How many distinct values at an end are looked at."""
_LEAST_OTHERS = 5
_APART = 10
"""How many of the widest steps between its neighbours a negative code lies from them."""

End = tuple[int, int]
"""A column's number, and 1 for its low end or -1 for its high one."""


def markers_in(rows: Rows, extent: Extent, names: Mapping[int, str], remedy: str) -> list[Marker]:
    """For the variables and targets at the keys of `names`. `remedy` has {} for the value."""
    bounds = {1: extent.low.tolist(), -1: extent.high.tolist()}
    ends = [(v, side) for v in names for side in bounds if _is_coded(bounds[side][v], side)]
    if not ends or extent.rows <= _LEAST_OTHERS:
        return []
    nearest = rows.reduce(partial(_nearest, ends), _merge, "Checking the extremes")
    found: dict[int, Marker] = {}
    for (v, side), counts in zip(ends, nearest, strict=True):
        if codes := _codes(counts, side, bounds[-side][v]):
            spelled = [_spelled(side * code) for code in codes]
            count = sum(counts[code] for code in codes)
            warning = (
                f"{names[v]!r} is {' or '.join(spelled)} in {counted(count, 'row')}, far from its "
                "other values, and that was fitted as a measurement. If it means 'missing', "
                f"{remedy.format(','.join(spelled))}."
            )
            _, values, before = found.get(v, ("", (), ""))
            values = (*values, *(side * code for code in codes))
            found[v] = Marker(names[v], values, f"{before} {warning}".lstrip())
    return list(found.values())


def _spelled(value: float) -> str:
    return repr(value).removesuffix(".0")


def _is_coded(value: float, side: int) -> bool:
    """Whether a value at this end is spelled as a code. A round one must be negative."""
    if side * value >= 0:
        return False
    if abs(value) >= _HUGE or value in _INTEGER_LIMITS:
        return True
    text = f"{value:.7g}"  # By way of single precision, -99.99 is -99.98999786376953.
    return bool(_NINES.fullmatch(text) or (value.is_integer() and _ROUND.fullmatch(text)))


def _nearest(ends: list[End], batch: Batch) -> list[Counter[float]]:
    """The count of each of the least values of side × column."""
    found = []
    for v, side in ends:
        width = batch.x.shape[1]
        column = batch.x[:, v] if v < width else batch.targets[v - width]
        values, counts = (
            found[:_NEAREST] for found in np.unique(side * column, return_counts=True)
        )
        found.append(Counter(dict(zip(values.tolist(), counts.tolist(), strict=True))))
    return found


def _merge(first: list[Counter[float]], second: list[Counter[float]]) -> list[Counter[float]]:
    sums = (a + b for a, b in zip(first, second, strict=True))
    return [Counter(dict(sorted(counts.items())[:_NEAREST])) for counts in sums]


def _codes(counts: Counter[float], side: int, far_end: float) -> list[float]:
    """Those of the least values of side × column that are codes; there may be a few."""
    values = sorted(counts)
    for count in range(1, min(3, len(values) - _LEAST_OTHERS) + 1):
        code, others = values[count - 1], np.array(values[count:])
        if not _is_coded(side * code, side):
            break
        gap, spread = others[0] - code, side * far_end - others[0]
        if abs(code) >= _HUGE:
            apart = abs(code) > 1e10 * max(abs(others[0]), abs(far_end))
        else:
            is_lone_negative = side == 1 and others[0] >= 0 and counts[code] > 1
            apart = _is_apart(gap, spread, np.diff(others).max(), is_lone_negative)
        if apart:
            return values[:count]
    return []


def _is_apart(gap: float, spread: float, widest_step: float, is_lone_negative: bool) -> bool:
    """A long tail has wide steps before its last, so the gap must dwarf those."""
    if is_lone_negative:
        return gap > spread or gap > max(_APART * widest_step, spread / 100)
    return gap > spread and gap > 3 * widest_step
