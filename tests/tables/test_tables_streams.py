"""Compressed text, folders as columns, pieces, and what large files cost."""

import bz2
import datetime as dt
import gzip
import lzma
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables_support import contents, read

from regpoly import RegpolyError
from regpoly.tables import ReadOptions, blocks, open_table, text, write_predictions
from regpoly.tables.table import NUMBER, TEXT

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
LOG = "Trial\nx;é\n" + "".join(f"{n},5;{n}\n" for n in range(300)) + "Total;7\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_text(write, route, suffix, encoding):
    data = LOG.encode(encoding)
    # Two members, as joining two compressed files gives.
    path = write(PACKERS[suffix](data[:101]) + PACKERS[suffix](data[101:]), f"a.csv.{suffix}")
    table = open_table(path, ReadOptions(encoding=encoding))
    assert contents(table) == {"x": [n + 0.5 for n in range(300)], "é": list(range(300))}
    assert table.place(250) == f"line 253 of {path}"


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_text_that_is_cut_short(write, suffix):
    with pytest.raises(RegpolyError, match=r"cannot read .*complete"):
        read(write(PACKERS[suffix](LOG.encode())[:-20]))


def test_a_folder_counts_a_packed_copy_once(write, tmp_path):
    write("x\n1\n", "a.csv")
    write(gzip.compress(b"x\n1\n"), "a.csv.gz")
    write(gzip.compress(b"x\n2\n"), "b.csv.gz")
    assert read(tmp_path) == {"x": [1, 2]}


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_folders_are_columns_for_whoever_names_them(tmp_path, form):
    for year, site in (("2023", "New%20York"), ("2024", "__HIVE_DEFAULT_PARTITION__")):
        (folder := tmp_path / f"in/year={year}/site={site}").mkdir(parents=True)
        getattr(pd.DataFrame({"x": [1, 2]}), f"to_{form}")(folder / f"part.{form}", index=False)
    table = open_table(tmp_path / "in")
    kinds = {name: table.kind(name) for name in ("Year", "site")}
    assert table.names == ("x",) and kinds == {"Year": NUMBER, "site": TEXT}
    expected = {"Year": [2023, 2023, 2024, 2024], "site": ["New York", "New York", None, None]}
    assert contents(table, kinds) == expected
    assert contents(table.pieces()[1], kinds)["Year"] == [2024, 2024]
    assert table.notes_on(kinds) == []
    output = tmp_path / "out.parquet"
    write_predictions(table, {"year": NUMBER}, lambda c: [c.columns["year"] + 1], ["next"], output)
    assert pq.read_table(output).to_pylist()[2] == {"x": 1, "year": 2024, "next": 2025}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_one_file_in_pieces(write, monkeypatch, end):
    monkeypatch.setattr(text, "BLOCK_SIZE", 64)
    monkeypatch.setattr(text, "PIECE_SIZE", 300)
    lines = [f'"a{end}1,""b",{n}' if n % 3 else f"c,{n}{end}" for n in range(200)]
    content = end.join(["Trial", "note,x", *lines, "c,oops", "c,1", "Total,9"])
    *pieces, last = pickle.loads(pickle.dumps(open_table(path := write(content)).pieces()))
    found = [value for piece in pieces for value in contents(piece)["x"]]
    assert len(pieces) > 5 and found == list(range(len(found))) and len(found) > 170
    assert last.place(0) == f"line {3 + 2 * len(found)} of {path}"
    with pytest.raises(RegpolyError, match=r"line 403 .*'oops'"):
        contents(last)


def test_ordinary_files_never_leave_arrow(write, monkeypatch):
    monkeypatch.setattr(blocks, "split_records", None)
    for content in (
        'x,g\r\n1,"a\r\n""b"\r\nNA,c',
        " x   g\n 1   a\n\n NA  b\n",
        "x;g;\n1,0;a;\n?;b;\n",
    ):
        assert read(write(content))["x"] == [1, None]


def test_empty_columns_share_one_pass(write, monkeypatch):
    names = ",".join(f"c{n}" for n in range(50))
    table = open_table(write(f"{names}\n" + ("1" + "," * 49 + "\n") * 1_100 + "1" + ",a" * 49))
    passes, batches = [], table.batches
    monkeypatch.setattr(table, "batches", lambda *given: passes.append(1) or batches(*given))
    assert [table.kind(name) for name in table.names] == [NUMBER] + [TEXT] * 49
    assert len(passes) == 1


def test_times_keep_their_types_in_parquet(tmp_path):
    frame = pd.DataFrame(
        {
            "x": [1.5, 2.0],
            "lasted": [dt.timedelta(minutes=1.5), None],
            "when": pd.to_datetime(["2024-01-02 09:00:00.25", None])
            .tz_localize("Asia/Tokyo")
            .as_unit("us"),
            "lot": pd.Categorical(["7", "8"]),
        }
    )
    frame.to_parquet(tmp_path / "in.parquet")
    for name in ("out.parquet", "out.csv"):
        write_predictions(
            open_table(tmp_path / "in.parquet"),
            {"x": NUMBER},
            lambda chunk: [chunk.columns["x"] > 1.5],
            ["high"],
            tmp_path / name,
        )
    found = pd.read_parquet(tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(found, frame.assign(high=[False, True]))
    assert (tmp_path / "out.csv").read_text().split("\n")[1:3] == [
        "1.5,90,2024-01-02 00:00:00.250000+00,7,false",
        "2,,,8,true",
    ]


def test_written_numbers_read_back_exactly(capsys):
    rng = np.random.default_rng(0)
    values = rng.normal(size=3_000) * 10.0 ** rng.integers(-20, 20, 3_000)
    values = np.concatenate([values, values.round(), [np.inf, -np.inf, -0.0, 1e-4, 1e10, 1e16]])
    write_predictions(open_table({"n": range(len(values))}), {}, lambda _: [values], ["p"], None)
    written = [line.split(",")[1] for line in capsys.readouterr().out.split()[1:]]
    assert list(map(float, written)) == values.tolist()
