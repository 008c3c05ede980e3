import csv
import datetime as dt
import io
import os
import sys
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq
import pytest

from regpoly import RegpolyError
from regpoly.tables import open_table, write_predictions
from regpoly.tables.table import NUMBER


def predict(data, output):
    def thirds(chunk):
        return [chunk.columns["x"] / 3]

    write_predictions(open_table(data), {"x": NUMBER}, thirds, ["prediction"], output)


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "id,x,big\n007,1.50,12345678901234567890\n008,NA,-2\n",
        "Title\n\nid;x;;big;\n007;1,50;;12345678901234567890;\n\n008;NA;;-2;\n",
        'id\tx\tbig\r\n"007"\t1.50\t12345678901234567890\r\n008\tNA\t-2\r\n',
    ],
)
def test_cells_keep_their_text(write, route, tmp_path, content):
    predict(write(content), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == (
        b"id,x,big,prediction\n007,1.50,12345678901234567890,0.5\n008,NA,-2,\n"
    )


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", '=A1,"b"'])
def test_text_never_becomes_a_formula(tmp_path, form, cell):
    frame = pd.DataFrame({"=name": [cell, "-1.5", "a-b", "c"], "x": [-3, 3, 3, 3]})
    source = frame if form == "frame" else tmp_path / f"in.{form}"
    if form != "frame":
        getattr(frame, f"to_{form}")(source, index=False)
    predict(source, tmp_path / "out.csv")
    rows = rows_of(tmp_path / "out.csv")
    assert [row[0] for row in rows] == ["'=name", "'" + cell, "-1.5", "a-b", "c"]
    assert rows[1][1:] == ["-3", "-1"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("second", ["csv", "parquet"])
def test_several_files_row_for_row(tmp_path, suffix, second):
    frame = pd.DataFrame({"x": range(500), "note": ['a,"b"\nc', "é"] * 250})
    frame[:300].to_parquet(tmp_path / "a.parquet")
    getattr(frame[300:][["note", "x"]], f"to_{second}")(tmp_path / f"b.{second}", index=False)
    output = tmp_path / f"out.{suffix}"
    predict([tmp_path / "a.parquet", tmp_path / f"b.{second}"], output)
    found = (arrow_csv.read_csv if suffix == "csv" else pq.read_table)(output)
    assert found.to_pydict() == frame.assign(prediction=frame.x / 3).to_dict("list")
    assert len(list(tmp_path.iterdir())) == 3


def test_parquet_from_text_takes_types_that_lose_nothing(write, tmp_path):
    source = write(
        'id,x,n,big,day,ok,"a ""b"\n'
        "007,3,1,12345678901234567890,2024-01-02,True,=1\n"
        "8,NA,2,1,,false,z\n"
        "9,1.5,3,2,2024-01-03,,z\n"
    )
    predict(source, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "id": ["007", "8", "9"],
        "x": [3, None, 1.5],
        "n": [1, 2, 3],
        "big": ["12345678901234567890", "1", "2"],
        "day": [dt.date(2024, 1, 2), None, dt.date(2024, 1, 3)],
        "ok": [True, False, None],
        'a "b': ["=1", "z", "z"],
        "prediction": [1, None, 0.5],
    }


def test_parquet_keeps_its_types(tmp_path):
    source = pa.table(
        {
            "x": pa.array([3, None], pa.int16()),
            "cost": [Decimal("1.10"), None],
            "tags": [[1, 2], []],
        }
    )
    pq.write_table(source, tmp_path / "in.parquet")
    predict(tmp_path / "in.parquet", tmp_path / "out.parquet")
    found = pq.read_table(tmp_path / "out.parquet")
    assert found.to_pydict() == source.to_pydict() | {"prediction": [1, None]}
    assert found.schema.types[:2] == source.schema.types[:2]


def test_a_taken_name_keeps_both_columns(write, capsys):
    predict(write("x,prediction,prediction_input\n3,a,b\n"), None)
    assert capsys.readouterr().out == (
        "x,prediction_input_input,prediction_input,prediction\n3,a,b,1\n"
    )


def test_no_rows_give_a_header(write, tmp_path):
    predict(write("x,y\n"), tmp_path / "out.csv")
    predict(write("x,y\n"), tmp_path / "out.parquet")
    assert rows_of(tmp_path / "out.csv") == [["x", "y", "prediction"]]
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {
        "x": [],
        "y": [],
        "prediction": [],
    }


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_leaves_the_old_output(write, route, tmp_path, name):
    source, output = write("x\n" + "1\n" * 300 + "oops\n"), write("old", name)
    with pytest.raises(RegpolyError, match="line 302"):
        predict(source, output)
    assert output.read_text() == "old"
    assert set(tmp_path.iterdir()) == {source, output}


def test_an_input_is_never_overwritten(write):
    with pytest.raises(RegpolyError, match="is an input"):
        predict(source := write("x\n1\n"), source)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_full_disk(tmp_path, name):
    (tmp_path / name).symlink_to(Path("/dev/full"))
    with pytest.raises(RegpolyError, match=r"cannot write .*room"):
        predict({"x": [1.0]}, tmp_path / name)


def test_a_closed_pipe_propagates(monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with io.TextIOWrapper(io.FileIO(writing, "w")) as closed, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", closed)
        with pytest.raises(BrokenPipeError):
            predict({"x": [1.0]}, None)
