"""Clock times that start again at midnight, which a fit would take for earlier ones."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regpoly.tables.table import Kind, Table


def midnight_warnings(table: Table, kinds: Mapping[str, Kind]) -> list[str]:
    """Each column of times without a day is read through."""
    from regpoly.tables.stored import StoredTable

    warnings = []
    for name, kind in kinds.items():
        has_day = kind.date_format is None or re.search("%[dmYybBjcxG]", kind.date_format)
        if has_day or not isinstance(table, StoredTable):  # Only its workers read a Dask frame.
            continue
        times: Any = (chunk.columns[name] for chunk in table.chunks({name: kind}))
        if (row := _first_midnight(times)) is not None:
            warnings.append(
                f"the clock in {name!r} seems to pass midnight at {table.place(row)}, but it "
                "is read as the time of day. For elapsed time, add the date to each cell, or "
                "count the hours on, as in 25:30:00."
            )
    return warnings


def _first_midnight(runs: Iterable[NDArray[np.datetime64]]) -> int | None:
    """The first row at which clock times that run one way jump back by over twelve hours."""
    steps, first, rows, last = np.zeros(5, int), dict[int, int](), 0, np.empty(0, "M8[us]")
    for times in runs:
        known = np.flatnonzero(~np.isnat(times))
        joined = np.append(last if last.size else times[known[:1]], times[known])
        hours = np.diff(joined) / np.timedelta64(1, "h")
        sizes = (np.sign(hours) * (1 + (np.abs(hours) > 12))).astype(int)
        steps += np.bincount(sizes % 5, minlength=5)
        first = {n: rows + int(known[sizes == n][0]) for n in {-2, 2} & set(sizes)} | first
        rows, last = rows + len(times), joined[-1:]
    ways = (way for way in (1, -1) if steps[way] > 10 * steps[-way] + steps[2 * way])
    return next((first.get(-2 * way) for way in ways), None)
