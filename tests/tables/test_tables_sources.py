"""Packings, encodings, folders and cells that could be misread without a sign."""

import csv
import datetime as dt
import gzip
import io
import json
import lzma
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables_support import contents, opened, read

import regpoly as rp
from regpoly.tables import text
from regpoly.tables.table import NUMBER

LINE = {"degree": 1, "alpha": 0, "cv": None}
TOP, REST = b"x\n1\n2\n", b"3\n4\n"


def zipped(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


PACKED = {
    "xz, padded": lzma.compress(TOP) + bytes(70_000) + lzma.compress(REST) + bytes(8),
    "gzip, padded": gzip.compress(TOP) + bytes(9) + gzip.compress(REST) + bytes(100),
    "zstd, with a skippable frame": struct.pack("<II", 0x184D2A5B, 2)
    + b"ab"
    + pa.compress(TOP + REST, "zstd", asbytes=True),
    "zip": zipped(runs=TOP + REST),
    **{name: (TOP + REST).decode().encode(name) for name in ("utf-16", "utf-32", "utf-8-sig")},
    "utf-16, big-endian": ("\ufeff" + (TOP + REST).decode()).encode("utf-16-be"),
    "utf-16 in gzip": gzip.compress((TOP + REST).decode().encode("utf-16")),
    "utf-16 in xz": lzma.compress((TOP + REST).decode().encode("utf-16")),
    "utf-16 in zip": zipped(runs=(TOP + REST).decode().encode("utf-16")),
}


@pytest.mark.parametrize("case", PACKED)
def test_every_row_of_packed_or_marked_text(write, case):
    assert read(write(PACKED[case])) == {"x": [1, 2, 3, 4]}


@pytest.mark.parametrize(
    "content",
    [
        lzma.compress(TOP) + b"damaged" + lzma.compress(REST),
        gzip.compress(TOP) + b"damaged" + gzip.compress(REST),
        zipped(first=TOP, second=TOP),
    ],
    ids=["xz", "gzip", "zip"],
)
def test_packed_rows_that_cannot_be_reached_are_an_error(write, content):
    with pytest.raises(rp.RegpolyError, match="cannot read"):
        read(write(content))


@pytest.mark.parametrize("stray", ['5" pipe', 'pipe 5"', '5 " pipe', '2" by 4" by 6"'])
def test_an_inch_mark_opens_no_cell(write, monkeypatch, stray):
    monkeypatch.setattr(text, "BLOCK_SIZE", 90)
    notes = [stray if n % 23 == 2 else '"two\nlines, ""so"""' for n in range(100)]
    content = "note,x\n" + "".join(f"{note},{n}\n" for n, note in enumerate(notes))
    right = [float(row["x"]) for row in csv.DictReader(io.StringIO(content))]
    assert contents(opened(write(content), "x"), {"x": NUMBER})["x"] == right


def delta(folder, *commits):
    (folder / "_delta_log").mkdir(parents=True)
    (folder / "site=a b").mkdir()
    for n in range(3):
        pq.write_table(pa.table({"x": [n]}), folder / f"site=a b/{n}.parquet")
    for version, commit in enumerate(commits):
        lines = [json.dumps({kind: {"path": f"site=a%20b/{n}.parquet"}}) for kind, n in commit]
        (folder / f"_delta_log/{version:020}.json").write_text("\n".join(lines))
    return folder


def test_a_delta_table_holds_what_its_log_says(tmp_path):
    folder = delta(tmp_path / "t", [("add", 0)], [("add", 1), ("remove", 0)])
    for path in (folder, tmp_path, folder / "site=a b"):
        assert read(path) == {"x": [1]}
    (folder / f"_delta_log/{0:020}.json").unlink()
    with pytest.raises(rp.RegpolyError, match="version 0 is missing"):
        read(folder)
    saved = pa.table({"add": [{"path": f"site=a%20b/{n}.parquet"} for n in (0, 2)]})
    pq.write_table(saved, folder / f"_delta_log/{0:020}.checkpoint.parquet")
    assert read(folder) == {"x": [1, 2]}
    marked = {"add": {"path": "site=a%20b/1.parquet", "deletionVector": {"cardinality": 1}}}
    (folder / f"_delta_log/{2:020}.json").write_text(json.dumps(marked))
    with pytest.raises(rp.RegpolyError, match="rows as deleted"):
        read(folder)


def test_an_iceberg_table_is_refused(write, tmp_path):
    write("x\n1\n", "data/a.csv"), write("{}", "metadata/v1.metadata.json")
    with pytest.raises(rp.RegpolyError, match="Iceberg"):
        read(tmp_path)


def test_a_column_in_the_folders_names_is_mentioned(tmp_path):
    frame = pd.DataFrame({"site": ["a", "b"] * 3, "x": range(6), "y": [0, 11, 2, 13, 4, 15]})
    frame.to_parquet(tmp_path, partition_cols=["site"])
    assert "'site' was left out" in rp.fit(tmp_path, "y", **LINE).info.reading.notes[0]
    assert rp.fit(tmp_path, "y", features=["site", "x"], **LINE).info.train_rmse < 1e-9


def test_old_timestamps_far_from_1970(tmp_path):
    days = [dt.datetime(1400, 2, 3), dt.datetime(2500, 4, 5, 6)]
    pq.write_table(pa.table({"t": days}), tmp_path / "a.pq", use_deprecated_int96_timestamps=True)
    assert read(tmp_path / "a.pq") == {"t": days}


def sheet(path, cells, shown="General"):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *cells]:
        book.active.append(row)
    for cell in book.active["A"]:
        cell.number_format = shown
    book.save(path / "a.xlsx")
    return path / "a.xlsx"


@pytest.mark.parametrize(("shown", "right"), [("0.0%", [7, 12.5]), ('0.0"%"', [0.07, 0.125])])
def test_a_percentage_in_a_sheet_is_what_it_shows(tmp_path, shown, right):
    assert read(sheet(tmp_path, [(0.07, 1), (0.125, 2)] * 600, shown))["x"] == right * 600


def test_rows_of_errors_are_rows(tmp_path):
    cells = [("#N/A", "#DIV/0!"), *[(1, 2)] * 1_100, (None, None), ("#REF!", None)]
    assert read(sheet(tmp_path, cells))["x"] == [None, *[1] * 1_100, None]


def test_negative_times(tmp_path, write):
    hours = [-30, -6.5, 0, 2]
    right = [dt.datetime(1970, 1, 1) + dt.timedelta(hours=hour) for hour in hours]
    assert read(sheet(tmp_path, [(hour / 24, 1) for hour in hours], "h:mm"))["x"] == right
    assert read(write("x\n-30:00:00\n-6:30\n0:00\n2:00\n"))["x"] == right


@pytest.mark.parametrize(
    "content",
    [
        "x;y\n900;1\n1.250;2\n",
        "x\ty\n900\t1\n1.000\t2\n",
        "x;y\n" + "900;1\n" * 1_100 + "1.250;2\n",
    ],
    ids=["semicolons", "tabs", "late"],
)
def test_a_point_that_may_group_thousands(write, content):
    with pytest.raises(rp.RegpolyError, match="--decimal"):
        read(write(content))
    assert read(write(content), decimal=",")["x"][-1] >= 1_000


def test_a_point_that_other_cells_explain(write):
    assert read(write("x;y\n900;1.5\n1.250;2\n"))["x"] == [900, 1.25]
    assert read(write("x,y\n2,1\n1.500,2\n"))["x"] == [2, 1.5]


@pytest.mark.parametrize("form", ["%Y%m%d", "%Y%m", "%Y%m%d%H%M%S"])
def test_digits_that_are_all_dates(write, form):
    days = [dt.datetime(2023, 11, 1), dt.datetime(2023, 12, 1), dt.datetime(2024, 1, 1)]
    content = "t,n\n" + "".join(f"{day:{form}},{20231130 + n}\n" for n, day in enumerate(days))
    table = opened(write(content))
    assert contents(table) == {"t": days, "n": [20231130, 20231131, 20231132]}
    assert "as dates" in table.notes_on({})[0]


@pytest.mark.parametrize("levels", [("1.1", "1.10"), ("2.50", "2.500"), ("EU", "NA")])
def test_levels_that_differ_as_text(write, levels):
    x = np.arange(1_200) % 10
    lines = [f"{level},{v},{k * v}\n" for k, level in enumerate(levels, 1) for v in x]
    path, new = write("g,x,y\n" + "".join(lines)), {"g": list(levels), "x": [3, 3]}
    models = rp.fit(path, "y", by="g", **LINE)
    assert sorted(models) == sorted(levels) and models.predict(new) == pytest.approx([3, 6])
    assert models[levels[1]].predict({"x": [3]}) == pytest.approx([6])
    model = rp.fit(path, "y", categorical="g", degree=2, alpha=0, cv=None)
    assert model.predict(new) == pytest.approx([3, 6])


def test_runs_of_blanks_in_a_level_are_one_space():
    data = {"g": ["a b", "a\u00a0b", "c d", "c  d"], "y": [1, 3, 10, 12]}
    assert rp.fit(data, "y", **LINE).predict({"g": ["a  b", "c\td"]}) == pytest.approx([2, 11])


@pytest.mark.parametrize("twin", ["North.", "Ｎｏｒｔｈ"])
def test_a_level_that_is_nearly_another(twin):
    with pytest.warns(rp.RegpolyWarning, match="differ only in"):
        rp.fit({"g": ["North", twin, "South"] * 3, "y": range(9)}, "y", **LINE)
