import datetime as dt
import gc
import io
import os
import pickle
import subprocess
import sys
import threading

import openpyxl
import pandas as pd
import pytest
from tables_support import contents, read

from regpoly import RegpolyError
from regpoly.tables import ReadOptions, open_table, parquet
from regpoly.tables.table import NUMBER


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": ";;"},
        {"decimal": "x"},
        {"skip": -1},
        {"skip": True},
        {"date_format": "dd/mm"},
        {"date_format": "%Q"},
        {"encoding": "nonesuch"},
        {"encoding": "hex"},
        {"sheet": 0},
    ],
)
def test_bad_options_name_flag_and_keyword(options):
    (keyword,) = options
    with pytest.raises(RegpolyError, match=rf"--{keyword.replace('_', '-')} \({keyword}=\)"):
        ReadOptions(**options)


def test_only_what_is_needed_is_imported(write, tmp_path):
    pd.DataFrame({"x": [1.0, None], "g": ["a", None]}).to_parquet(tmp_path / "data.parquet")
    script = """if True:
        import sys
        from regpoly import tables
        assert "numpy" not in sys.modules
        from pathlib import Path
        copied = lambda chunk: [chunk.columns["x"]]
        for path in sys.argv[1:]:
            table = tables.open_table(path)
            list(table.chunks({name: table.kind(name) for name in table.names}))
            for output in ("out.csv", "out.parquet"):
                target = Path(path).with_name(output)
                tables.write_predictions(table, {"x": table.kind("x")}, copied, ["p"], target)
            print(sorted({"duckdb", "narwhals", "pandas", "polars"} & set(sys.modules)))
    """
    command = [sys.executable, "-c", script, write("x,g\n1,a\n"), tmp_path / "data.parquet"]
    assert subprocess.check_output(command, text=True).split() == ["[]", "[]"]


def test_a_name_is_neither_a_pattern_nor_a_column(tmp_path):
    folder = tmp_path / "year=2024"
    folder.mkdir()
    for name, value in (("run[1]", 1), ("run1", 2), ("it's", 3)):
        pd.DataFrame({"x": [value]}).to_parquet(folder / f"{name}.parquet")
        (folder / f"{name}.csv").write_text(f"x\n{value}\n")
    for suffix in ("csv", "parquet"):
        assert read(folder / f"run[1].{suffix}") == {"x": [1]}
        assert read(folder / f"it's.{suffix}") == {"x": [3]}


def test_a_folder_is_read_in_order_and_matched_by_name(write, tmp_path):
    write("Y;x\n2,5;2\n", "b.csv")
    write("x,y\n1,1.5\n", "a.csv")
    write("x,y\n", "c.csv")
    write("", "d.csv")
    write("About these files", "README.txt")
    write("", "_SUCCESS")
    pd.DataFrame({"y": [3.5], "x": [3]}, index=[7]).iloc[[0]].to_parquet(tmp_path / "e.parquet")
    table = open_table(tmp_path)
    assert table.place(1) == f"line 2 of {tmp_path / 'b.csv'}"
    assert contents(table) == {"x": [1, 2, 3], "y": [1.5, 2.5, 3.5]}
    assert table.place(2) == f"row 1 of {tmp_path / 'e.parquet'}"
    assert "README.txt" in table.notes[0]
    assert len(table.paths) == 5


def test_a_later_file_settles_the_date_format(write):
    files = [write("d,y\n01/02/2024,1\n", "a.csv"), write("d,y\n13/02/2024,2\n", "b.csv")]
    assert read(files)["d"] == [dt.datetime(2024, 2, 1), dt.datetime(2024, 2, 13)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.csv", "x,z\n1,2\n", "b.csv .* lacks 'y' and adds 'z'"),
        ("b.csv", "x,y\n1,2\n3,oops\n", "line 3 of .*b.csv"),
        ("b.parquet", "PAR1 and no more", "b.parquet as Parquet"),
        ("b.xlsx", "PK\x03\x04 and no more", "b.xlsx as a workbook"),
    ],
)
def test_the_faulty_file_among_several_is_named(write, name, content, message):
    with pytest.raises(RegpolyError, match=message):
        read([write("x,y\n1,2\n", "a.csv"), write(content, name)])


def test_paths_that_lead_nowhere(tmp_path):
    for data, message in ((tmp_path / "no.csv", "no.csv"), (tmp_path, "holds no"), ([], "empty")):
        with pytest.raises(RegpolyError, match=message):
            open_table(data)


def test_a_change_during_a_pass_is_an_error(write, route):
    path = write("x,y\n1,2\n")
    table = open_table(path)
    chunks = table.chunks({"x": NUMBER})
    next(chunks)
    path.write_text("x,y\n1,2\n3,4\n")
    for rest in (chunks, table.chunks({})):
        with pytest.raises(RegpolyError, match="changed while it was being read"):
            list(rest)


def test_standard_input_can_be_read_twice_but_not_by_workers(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"x,y\n1,2\n")))
    table = open_table("-")
    assert contents(table) == contents(table) == {"x": [1], "y": [2]}
    assert table.place(0) == "line 2 of standard input"
    with pytest.raises(RegpolyError, match="cannot read standard input"):
        table.pieces()
    copy, _ = table.paths
    del table
    gc.collect()
    assert not copy.exists()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_parquet_through_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    content = pd.DataFrame({"x": [1, 2]}).to_parquet()
    threading.Thread(target=pipe.write_bytes, args=(content,), daemon=True).start()
    assert read(pipe) == {"x": [1, 2]}


def test_pieces_hold_every_row_once(write, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "PIECE_ROWS", 40)
    monkeypatch.setattr(parquet, "CHUNK_ROWS", 16)
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"x": range(100)}).to_parquet("a.parquet", row_group_size=20)
    write("x\n100\n101\n", "b.csv")
    sent = pickle.dumps(open_table(["a.parquet", "b.csv"]).pieces())
    monkeypatch.chdir(tmp_path.parent)
    pieces = pickle.loads(sent)
    columns = [contents(piece)["x"] for piece in pieces]
    assert columns == [list(range(*ends)) for ends in ((0, 40), (40, 80), (80, 100), (100, 102))]
    assert pieces[1].place(2) == "row 43 of a.parquet"


def test_a_large_row_group_is_read_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 1)
    frame = pd.DataFrame({"x": range(5_000), "file_row_number": 7})
    frame.to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == frame.to_dict("list")


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Cover"
    book.active.append(["Measured in May"])
    sheet = book.create_sheet("Runs")
    for row in (
        [],
        [None, "Trial 4"],
        [None, "day", "x", None, "x", "ok"],
        [None, None, "mm", None, "kg"],
        [None, dt.date(2024, 1, 2), 1.234, None, 1, True],
        [],
        [None, dt.datetime(2024, 1, 3, 12), "2,5", None, "#DIV/0!", False],
        [None, None, 3, None, 0.1, None],
    ):
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


@pytest.mark.parametrize("sheet", [None, "runs", 2, "2"])
def test_a_sheet(workbook, sheet):
    table = open_table(workbook, ReadOptions(sheet=sheet))
    assert contents(table) == {
        "day": [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 3, 12), None],
        "x": [1.234, 2.5, 3],
        "x_2": [1, None, 0.1],
        "ok": ["true", "false", None],
    }
    assert table.place(1) == f"row 7 of sheet 'Runs' in {workbook}"
    assert any("--sheet" in note for note in table.notes) == (sheet is None)


def test_an_unknown_sheet_lists_the_known(workbook):
    with pytest.raises(RegpolyError, match=r"no sheet 3.*'Cover', 'Runs'"):
        read(workbook, sheet=3)


def test_thousands_points_typed_into_a_sheet_are_not_taken_for_decimals(tmp_path):
    pd.DataFrame({"x": ["1.200", "1.717"], "y": ["2,5", "3,5"]}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    with pytest.raises(RegpolyError, match=r"'1\.200'.*--decimal"):
        read(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx", decimal=",")["x"] == [1200, 1717]
