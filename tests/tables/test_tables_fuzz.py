"""Whatever a file holds, it is read whole or refused with a RegpolyError."""

import csv
import io
import os
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables_support import contents, opened

from regpoly import RegpolyError
from regpoly.tables import ReadOptions, blocks, open_table
from regpoly.tables.table import TEXT

EXAMPLES = int(os.environ.get("REGPOLY_FUZZ_EXAMPLES", "150"))
SCRAPS = st.sampled_from(
    [
        *',,,;;\t|  \n\n\n\r"#%-.=\\\ufeff\x1a\u00a0é',
        "1",
        "25",
        "3.5",
        "1e999",
        "x",
        "kg",
        "NA",
        "1/2/24",
        "9:30",
        "0x1F",
        "inf",
    ]
)
NUMBERS = st.floats(-1e6, 1e6).map(lambda value: f"{value:.2f}")
CELLS = NUMBERS | st.lists(SCRAPS, max_size=3).map("".join)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "data.csv"


def outcome(path, options=None, kind=None):
    try:
        table = open_table(path, options or ReadOptions())
        return contents(table, kind and dict.fromkeys(table.names, kind))
    except RegpolyError as error:
        return str(error)


@settings(max_examples=2 * EXAMPLES)
@given(st.lists(SCRAPS, max_size=60).map("".join), st.sampled_from([None, None, 0, 1]))
def test_any_text_is_read_or_refused(path, content, skip):
    path.write_bytes(content.encode())
    found = outcome(path, ReadOptions(skip=skip))
    if isinstance(found, str):
        assert path.name in found
    elif rows := len(next(iter(found.values()))):
        assert open_table(path, ReadOptions(skip=skip)).place(rows - 1).startswith("line ")


@settings(max_examples=EXAMPLES // 3)
@given(
    st.lists(st.lists(CELLS, min_size=2, max_size=3), min_size=1, max_size=3),
    st.sampled_from(",;\t "),
    st.sampled_from([None, TEXT]),
)
def test_both_routes_agree(path, rows, delimiter, kind):
    rows = [["x", "y"], *[["1", "2"]] * 5, *rows]
    path.write_bytes("".join(delimiter.join(row) + "\n" for row in rows).encode())
    with patch.object(blocks.Parser, "_regular", lambda *_: None):
        by_records = outcome(path, ReadOptions(delimiter=delimiter), kind)
    assert by_records == outcome(path, ReadOptions(delimiter=delimiter), kind)


@st.composite
def dressed_tables(draw):
    """A file, its first column's name and values, and whether damage makes a refusal right."""
    delimiter = draw(st.sampled_from(",;\t|"))
    mark = "." if delimiter == "," else draw(st.sampled_from(".,"))
    number = NUMBERS.map(lambda cell: cell.replace(".", mark))
    word = st.sampled_from(["north", "m", "far, east", "a;b", "two words", "None", "#1", ""])
    sorts = draw(
        st.lists(
            st.sampled_from([number, number | st.sampled_from(["", "NA"]), word]),
            min_size=1,
            max_size=4,
        )
    )
    rows = [[str(101 + 7 * at), *map(draw, sorts)] for at in range(draw(st.integers(3, 8)))]
    ids = [float(row[0]) for row in rows]
    damage = draw(st.sampled_from([None, None, "word", "short", "long"]))
    victim = draw(st.sampled_from(rows))
    if damage:
        victim[-1:] = {"word": ["oops"], "short": [], "long": [victim[-1], "9"]}[damage]
    names = [["id", *(f"v{at}" for at in range(len(sorts)))]]
    units = [["-", *("" if sort is word else "kg" for sort in sorts)]]
    header = draw(st.sampled_from([[], names, names, names + units]))
    titles = draw(st.sampled_from([[], [["Trial 4"]], [["Date:", "2024-01-02"], ["By Ada"], []]]))
    lead, trail = ([""] * draw(st.integers(0, 1)) for _ in range(2))
    stream = io.StringIO()
    writer = csv.writer(
        stream, delimiter=delimiter, lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"]))
    )
    writer.writerows(lead + row + trail for row in (titles if header else []) + header + rows)
    return stream.getvalue(), "id" if header else "column1", ids, bool(damage)


@settings(max_examples=EXAMPLES)
@given(dressed_tables())
def test_no_row_is_lost(path, dressed):
    content, first, ids, is_damaged = dressed
    path.write_bytes(content.encode())
    try:
        table = opened(path, first)
        found = contents(table, {first: table.kind(first)})[first]
        # Above a damaged column, a row of units is doubtful, and is kept as a row without an id.
        assert found == ids or (is_damaged and found == [None, *ids])
    except RegpolyError:
        if not is_damaged:
            raise
