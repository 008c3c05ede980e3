import datetime as dt
from decimal import Decimal
from math import inf

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables_support import contents, read

import regpoly as rp
from regpoly import RegpolyError
from regpoly.tables import FrameTable, ReadOptions, open_table
from regpoly.tables.table import NUMBER, TEXT, Kind

at = dt.datetime


@pytest.fixture(params=["mapping", "pandas", "polars", "arrow", "csv", "parquet"])
def holding(request, tmp_path):
    """Put cells of text into a column `v` of each sort of source."""

    def holding(cells):
        columns = {"n": list(range(len(cells))), "v": cells}
        frames = {
            "mapping": dict,
            "pandas": pd.DataFrame,
            "polars": pl.DataFrame,
            "arrow": pa.table,
        }
        if request.param in frames:
            return frames[request.param](columns)
        path = tmp_path / f"data.{request.param}"
        getattr(pd.DataFrame(columns), f"to_{request.param}")(path, index=False)
        return path

    return holding


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "?", "", None, "#DIV/0!", "None", " 2 "], [1, *[None] * 6, 2]),
        (["1,234.5", "12", "−3e2", "-inf"], [1234.5, 12, -300, -inf]),
        (["1.234,5", "1 000,25"], [1234.5, 1000.25]),
        (["None", " a ", "a", "N/A", "Na", None], ["None", "a", "a", None, "Na", None]),
        (["True", "FALSE", "true"], ["true", "false", "true"]),
        (["1st", "2nd", "3A"], ["1st", "2nd", "3A"]),
        (["2024-01-31", None, "2024-02-01 06:30"], [at(2024, 1, 31), None, at(2024, 2, 1, 6, 30)]),
        (["2024-01-01T00:30:00.25+01:00"], [at(2023, 12, 31, 23, 30, 0, 250_000)]),
        (["01/02/2024", "13/02/2024 1:05 PM"], [at(2024, 2, 1), at(2024, 2, 13, 13, 5)]),
        (["1/2/24", "2/13/24"], [at(2024, 1, 2), at(2024, 2, 13)]),
        (["May 3, 2024", "June 4, 2024"], [at(2024, 5, 3), at(2024, 6, 4)]),
        (["08:15", "23:00:30"], [at(1970, 1, 1, 8, 15), at(1970, 1, 1, 23, 0, 30)]),
    ],
)
def test_text_is_read_alike_from_every_source(holding, cells, expected):
    assert read(holding(cells))["v"] == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "two", "4"], r"(row|line) [234]\b.*'two' in column 'v' is not a number"),
        (["45%", "50%", "0.5"], "'0.5'.*unit"),
        (["$5", "6.50", "7"], r"'\$5'.*unit"),
        (["2024-01-31", "2024-02-30"], "'2024-02-30'.*not a date"),
        (["01/02/2024", "03/04/2024"], "ambiguous.*--date-format"),
    ],
)
def test_doubtful_text_is_refused_from_every_source(holding, cells, message):
    with pytest.raises(RegpolyError, match=message):
        read(holding(cells))


def test_the_whole_column_settles_its_kind(holding):
    table = open_table(holding(["01/02/2024"] * 1_500 + ["01/13/2024"]))
    assert table.kind("v") == Kind("date", "%m/%d/%Y")
    assert open_table(holding([None] * 1_500 + ["word"])).kind("v") == TEXT


def test_a_stored_date_format_serves_for_prediction():
    stored = {"v": Kind("date", "%d/%m/%Y")}
    cells = {"v": ["01/02/2024", "2024-03-04"]}
    assert contents(open_table(cells), stored)["v"] == [at(2024, 2, 1), at(2024, 3, 4)]
    told = open_table(cells, ReadOptions(date_format="%m/%d/%Y"))
    assert contents(told, stored)["v"] == [at(2024, 1, 2), at(2024, 3, 4)]
    assert contents(open_table({"v": ["13.02.2024"]}), {"v": Kind("date")})["v"] == [
        at(2024, 2, 13)
    ]


def test_a_date_format_makes_dates_of_digits_only_where_it_fits():
    found = read({"day": [20240131], "n": [202411]}, date_format="%Y%m%d")
    assert found == {"day": [at(2024, 1, 31)], "n": [202411]}


def test_numbers_as_text_have_one_spelling(write):
    sources = [
        {"v": [3.0, 2.5, np.nan]},
        {"v": np.array([3, 2.5, np.nan], np.float32)},
        pd.DataFrame({"v": pd.Categorical([3.0, 2.5, None])}),
        write("v,n\n3.0,1\n2.50,2\n,3\n"),
        write("v;n\n3;1\n2,5;2\n;3\n", "commas.csv"),
    ]
    for source in sources:
        assert contents(open_table(source), {"v": TEXT})["v"] == ["3", "2.5", None]


TYPED = {
    "whole": (pa.array([1, None]), [1, None]),
    "single": (pa.array([0.5, None], pa.float32()), [0.5, None]),
    "exact": (pa.array([Decimal("1.10"), None]), [1.1, None]),
    "flag": (pa.array([True, None]), ["true", None]),
    "day": (pa.array([dt.date(2024, 1, 2), None]), [at(2024, 1, 2), None]),
    "zoned": (
        pa.array([3_600 * 10**9, None], pa.timestamp("ns", "Asia/Tokyo")),
        [at(1970, 1, 1, 1), None],
    ),
    "clock": (pa.array([dt.time(8, 15), None]), [at(1970, 1, 1, 8, 15), None]),
    "lasted": (pa.array([dt.timedelta(minutes=1.5), None]), [90, None]),
    "level": (pa.array(["7", None]).dictionary_encode(), ["7", None]),
    "nothing": (pa.nulls(2), [None, None]),
}


@pytest.mark.parametrize(
    "form", ["arrow", "polars", "lazy", "pandas", "nullable", "backed", "parquet"]
)
def test_typed_columns(form, tmp_path):
    arrow = pa.table({name: array for name, (array, _) in TYPED.items()})
    arrow.to_pandas().to_parquet(tmp_path / "typed.parquet")
    source = {
        "arrow": lambda: arrow,
        "polars": lambda: pl.from_arrow(arrow),
        "lazy": lambda: pl.from_arrow(arrow).lazy(),
        "pandas": arrow.to_pandas,
        "nullable": lambda: arrow.to_pandas().convert_dtypes(),
        "backed": lambda: arrow.to_pandas(types_mapper=pd.ArrowDtype),
        "parquet": lambda: tmp_path / "typed.parquet",
    }[form]()
    assert read(source) == {name: values for name, (_, values) in TYPED.items()}


def test_large_identifiers_stay_distinct(tmp_path):
    arrow = pa.table({"id": [2**60, 2**60 + 1, None]})
    pq.write_table(arrow, tmp_path / "ids.parquet")
    for source in (arrow, tmp_path / "ids.parquet"):
        assert contents(open_table(source), {"id": TEXT})["id"] == [
            str(2**60),
            str(2**60 + 1),
            None,
        ]


def test_float64_is_not_copied():
    values = np.arange(70_000.0)
    for frame in (
        {"x": values},
        pd.DataFrame({"x": values}, copy=False),
        pl.DataFrame({"x": values}),
    ):
        chunks = list(FrameTable(frame).chunks({"x": NUMBER}))
        assert [chunk.start for chunk in chunks] == [0, 65_536]
        assert all(np.shares_memory(chunk.columns["x"], values) for chunk in chunks)


def test_series_and_odd_names():
    assert read(pd.Series([1, 2], index=[9, 8])) == {"column1": [1, 2]}
    assert read(pl.Series("x", [1, 2])) == {"x": [1, 2]}
    assert read(pd.DataFrame([[1, 2, 3]], columns=[0, "a", "a"])) == {
        "0": [1],
        "a": [2],
        "a_2": [3],
    }


def test_mappings():
    mixed = {
        "x": range(2),
        "g": "a",
        "h": pd.Series(["u", None]),
        "k": [1, None],
        "f": [True, False],
    }
    assert read(mixed) == {
        "x": [0, 1],
        "g": ["a", "a"],
        "h": ["u", None],
        "k": [1, None],
        "f": ["true", "false"],
    }
    assert read({"x": 2.5, "day": dt.date(2024, 1, 2)}) == {"x": [2.5], "day": [at(2024, 1, 2)]}
    with pytest.raises(RegpolyError, match="'y' has 3 values, but 'x' has 2"):
        open_table({"x": [1, 2], "y": [1, 2, 3]})
    with pytest.raises(RegpolyError, match="'x' is not one-dimensional"):
        open_table({"x": [[1, 2], [3]]})
    with pytest.raises(RegpolyError, match="cannot read a set"):
        open_table({1, 2})


def test_an_empty_frame_has_no_chunks():
    table = FrameTable(pd.DataFrame({"x": [1.0], "g": ["a"]}).iloc[:0])
    assert table.kind("x") == NUMBER
    assert list(table.chunks({"x": NUMBER, "g": TEXT})) == []


def test_dates_are_not_numbers():
    with pytest.raises(RegpolyError, match="row 0: '2024-01-02' in column 'x'"):
        contents(FrameTable({"x": np.array(["2024-01-02"], "datetime64[D]")}), {"x": NUMBER})


def test_spans_of_days_are_levels_and_not_dates():
    spans = ["Jan 29 - Feb 25", "Feb 26 - Mar 26", "Mar 27 - Apr 23", "Oct 9 - Nov 5"]
    y = np.tile([1.0, 5.0, 2.0, 7.0], 6)
    model = rp.fit({"season": spans * 6, "y": y}, "y", degree=1, alpha=0)
    np.testing.assert_allclose(model.predict({"season": spans}), y[:4])
