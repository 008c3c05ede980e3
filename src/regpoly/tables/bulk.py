"""The quick way through a large block of regular lines: DuckDB, with nothing left to guess.

A block is taken only if the result is certain to be what splitting it in Python would give. Any
other block is declined, and the slow way then reads it or names the line at fault.
"""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regpoly.tables import cells, engine
from regpoly.tables.layout import Layout
from regpoly.tables.spelling import MISSING
from regpoly.tables.table import Values

_LINE_FEED, _SPACE = 10, 32


def read_regular(
    connection: Any, text: str, layout: Layout, delimiter: str, decimals: Mapping[int, str | None]
) -> tuple[int, dict[int, Values]] | None:
    """The number of rows and the fields in `decimals`: as numbers where it gives their mark."""
    import duckdb

    data = text.encode(errors="replace")
    if not delimiter.isascii() or (b'"' in data and (delimiter == " " or b' "' in data)):
        return None
    octets = np.frombuffer(data, np.uint8)
    if delimiter == " ":
        octets = _squeezed(octets)
    ends = np.flatnonzero(octets == _LINE_FEED)
    if _has_blank_line(octets, ends, delimiter):
        return None
    marks = set(decimals.values()) - {None}
    attempts = [decimals] if len(marks) == 1 and not _has_false_number(data) else []
    try:
        with tempfile.TemporaryDirectory(prefix="regpoly-") as folder:
            path = Path(folder, "block.csv")
            path.write_bytes(octets.data)
            for attempt in [*attempts, dict.fromkeys(decimals)]:
                try:
                    query = _query(path, layout, delimiter, attempt)
                    with connection.cursor() as cursor:
                        fetched = cursor.execute(query).fetchnumpy()
                except duckdb.Error:
                    continue
                return _checked(fetched, len(ends), list(decimals))
    except OSError:  # No room for a scratch file costs speed, not the result.
        return None
    return None


def _has_false_number(data: bytes) -> bool:
    """DuckDB would take 1_000 and +-1 for numbers."""
    has_grouping = b"_" in data and re.search(rb"_(?<=\d_)\d", data)
    return bool(has_grouping or (b"+" in data and b"+-" in data))


def _squeezed(octets: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Aligned columns with one space between them and none at either end of a line."""
    blank = (octets == _SPACE) | (octets == ord("\t"))
    after_gap = np.append(True, (blank | (octets == _LINE_FEED))[:-1])
    kept = np.where(blank, np.uint8(_SPACE), octets)[~(blank & after_gap)]
    return kept[~((kept == _SPACE) & np.append(kept[1:] == _LINE_FEED, True))]


def _has_blank_line(octets: NDArray[np.uint8], ends: NDArray[np.intp], delimiter: str) -> bool:
    """Step along all the lines at once, for as long as any has shown nothing but filler."""
    is_filler = np.zeros(256, bool)
    is_filler[list(f' \t"\u00a0\x1a\ufeff{delimiter}'.encode())] = True
    at = np.append(0, ends[:-1] + 1)
    while at.size:
        if (octets[at] == _LINE_FEED).any():
            return True
        at = at[is_filler[octets[at]]] + 1
    return False


def _query(path: Path, layout: Layout, delimiter: str, decimals: Mapping[int, str | None]) -> str:
    fields = range(layout.width)
    types = ", ".join(f"c{at}: '{'DOUBLE' if decimals.get(at) else 'VARCHAR'}'" for at in fields)
    mark = next(filter(None, decimals.values()), ".")
    # Markers count as null only where numbers are wanted, so that text stays as written.
    texts = ", ".join(f"'c{at}'" for at in fields if not decimals.get(at))
    nulls = ", ".join(engine.literal(marker) for marker in MISSING if delimiter not in marker)
    unnamed = sorted(set(fields) - set(layout.positions))
    stray = " OR ".join(f"trim(c{at}) <> ''" for at in unnamed) or "false"
    return (
        f"SELECT {', '.join([*(f'c{at}' for at in decimals), stray])} AS stray "
        f"FROM read_csv({engine.only_file(path)}, auto_detect = false, header = false, "
        f"""delim = {engine.literal(delimiter)}, quote = '"', escape = '"', new_line = '\\n', """
        f"columns = {{{types}}}, decimal_separator = '{mark}', nullstr = [{nulls}], "
        + (f"force_not_null = [{texts}], " if texts else "")
        + f"buffer_size = {max(path.stat().st_size + 64, 1 << 21)}, "
        "strict_mode = true, parallel = false, hive_partitioning = false, compression = 'none')"
    )


def _checked(
    fetched: Mapping[str, Any], lines: int, fields: list[int]
) -> tuple[int, dict[int, Values]] | None:
    if len(fetched["stray"]) != lines or fetched["stray"].any():
        return None
    return lines, {at: cells.cells_of(fetched[f"c{at}"]) for at in fields}
