"""Markers of missing values, units, levels, clocks and merged cells."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
from tables_support import contents, opened, read

from regpoly import RegpolyError
from regpoly.rows.midnight import midnight_warnings
from regpoly.tables import open_table, text
from regpoly.tables.table import CATEGORICAL, CLOCK, NUMBER, Kind

EPOCH = dt.datetime(1970, 1, 1)


@pytest.fixture(params=["frame", "csv", "parquet", "xlsx"])
def saved(request, tmp_path):
    def saved(columns):
        frame, path = pd.DataFrame(columns), tmp_path / f"data.{request.param}"
        if request.param == "frame":
            return frame
        getattr(frame, f"to_{request.param.replace('xlsx', 'excel')}")(path, index=False)
        return path

    return saved


@pytest.mark.parametrize("markers", [[-99.99, -999], ["-99.990", "-999.0"], "-99.99,-999"])
def test_numbers_that_mean_missing(saved, markers):
    columns = {"x": np.array([1, -99.99, np.nan], np.float32), "n": [-999, 2, 3]}
    columns["x"] = columns["x"] if isinstance(saved(columns), pd.DataFrame) else [1, -99.99, None]
    assert read(saved(columns), na_values=markers) == {"x": [1, None, None], "n": [None, 2, 3]}


def test_markers_replace_the_usual_ones(saved):
    data = saved({"n": [1, 2, 3, 4], "g": ["NA", "EU", None, "gone"], "x": ["1", "gone", "", "2"]})
    found = read(data, na_values="gone")
    assert found["g"] == ["NA", "EU", None, None] and found["x"] == [1, None, None, 2]
    with pytest.raises(RegpolyError, match=r"'\?' in column 'x'.*--na-values"):
        read(saved({"x": ["1", "2", "?", "4"]}), na_values=[])


@pytest.mark.parametrize(
    ("marker", "given", "five"),
    [
        ("<0,5", "<0,5", 5),
        ("LOD 0,5", "LOD 0,5", 5),
        ("n.d.", "n.d.,5", None),
        ("9.5", "9.5,5", None),
    ],
)
def test_a_decimal_comma_does_not_divide_a_marker(write, marker, given, five):
    path = write(f"x;y\n1;1\n{marker};2\n5;3\n7;4\n")
    assert read(path, na_values=given)["x"] == [1, None, five, 7]


def test_the_advice_on_markers_says_that_they_replace_the_usual_ones(write):
    path = write("x,y\n1,2\nNA,3\nn.d.,4\n5,6\n")
    with pytest.raises(RegpolyError, match=r"'n\.d\.'.*--na-values.*even NA"):
        read(path)
    assert read(path, na_values=["n.d.", "NA"])["x"] == [1, None, None, 5]


def test_the_decimal_flag_is_not_offered_as_a_cure_for_mixed_marks(write):
    with pytest.raises(RegpolyError, match=r"'1\.5'.*Only if every number.*--decimal"):
        read(write("x;y\n1,5;2\n2,5;3\n1.5;4\n3,5;6\n"))


def test_markers_in_the_first_rows_are_no_header(write):
    assert read(write("x;y\nlost;lost\n1,5;-9,9\n"), na_values=["lost", -9.9]) == {
        "x": [None, 1.5],
        "y": [None, None],
    }


def test_a_categorical_keeps_na_and_spells_numbers_alike(saved):
    table = open_table(saved({"g": ["NA", "EU", None], "x": [0.5, 1.0, 2e-5], "n": [4, 6, 8]}))
    assert contents(table, dict.fromkeys(table.names, CATEGORICAL)) == {
        "g": ["NA", "EU", None],
        "x": ["0.5", "1", "2e-05"],
        "n": ["4", "6", "8"],
    }


def test_na_is_a_level_of_a_categorical_type_and_of_a_model_that_has_it():
    assert read(pd.DataFrame({"g": pd.Categorical(["NA", None])})) == {"g": ["NA", None]}
    known = {"g": Kind("text", levels=frozenset({"NA", "EU"}))}
    assert contents(open_table({"g": ["NA", "?", np.nan]}), known) == {"g": ["NA", None, None]}


def test_a_word_among_numbers_names_the_remedies(write):
    with pytest.raises(RegpolyError, match=r"line 4 .*'rotary'.*--na-values.*--categorical"):
        read(write("cylinders,y\n4,1\n6,2\nrotary,3\n8,4\n"))


def test_unicode_forms_are_one_level():
    table = open_table({"g": ["caf\u00e9", "cafe\u0301"]})
    assert contents(table)["g"] == ["caf\u00e9"] * 2
    older = {"g": Kind("text", levels=frozenset({"cafe\u0301"}))}
    assert contents(table, older)["g"] == ["cafe\u0301"] * 2


@pytest.mark.parametrize(
    ("cells", "unit", "numbers"),
    [
        (["45%", "7.5 %", "NA"], "%", [45, 7.5, None]),
        (["$3", "-$1,250.50", "$-2"], "$", [3, -1250.5, -2]),
        (["12,5 €", "1.000,25 €", "3 €"], "€", [12.5, 1000.25, 3]),
        (["1.5e-3 V", "-2 V", "3V"], "V", [0.0015, -2, 3]),
        (["12 m2", "3 m2", "4 m2"], "m2", [12, 3, 4]),
        (["21.5°C", "−3°C", "0 °C"], "°C", [21.5, -3, 0]),
    ],
)
def test_a_unit_in_every_cell(saved, cells, unit, numbers):
    table = open_table(saved({"n": [1, 2, 3], "v": cells}))
    assert contents(table)["v"] == numbers
    assert table.notes_on({"n": NUMBER}) == []
    assert repr(unit) in table.notes_on({"v": NUMBER})[0]


@pytest.mark.parametrize("odd", ["500 g", "5", "<5 kg", "(5 kg)"])
def test_a_late_cell_with_another_unit(write, monkeypatch, odd):
    monkeypatch.setattr(text, "BLOCK_SIZE", 800)
    with pytest.raises(RegpolyError, match=r"line 1202 .*'kg'"):
        read(write("m,y\n" + "12 kg,1\n" * 1_200 + f"{odd},2\n"))


def test_bands_with_open_ends_are_levels_and_censored_readings_are_not(write):
    bands = ["<25", "25-29", "<25", "30-35", ">35", ">35"]
    rows = "".join(f"{band},1\n" for band in bands)
    assert contents(open_table(write(f"age,y\n{rows}")))["age"] == bands
    with pytest.raises(RegpolyError, match=r"'<0\.5'"):
        read(write("lead,y\n<0.5,1\n<0.5,2\n0.7,3\nlost,4\n", "lead.csv"))


def test_a_single_value_among_bands_is_one_and_a_range_among_values_is_not(write):
    bands = ["12 yrs"] * 4 + ["<12 yrs", "13-15 yrs", "16 yrs", ">16 yrs"]
    rows = "".join(f"{band},1\n" for band in bands)
    assert contents(open_table(write(f"school,y\n{rows}")))["school"] == bands
    with pytest.raises(RegpolyError, match="'<1'"):
        read(write("lead,y\n<1,1\n2,2\n3,3\n5-6,4\n4,5\n", "lead.csv"))


def test_two_open_bands_are_levels(write):
    assert contents(open_table(write("stay,y\n<6m,1\n>6m,2\n")))["stay"] == ["<6m", ">6m"]


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        *(
            ([form.format(y=2023, q=4), form.format(y=2024, q=2)], ["2023-10-01", "2024-04-01"])
            for form in ("{y}Q{q}", "{y} Q{q}", "{y}-q{q}", "Q{q} {y}", "Q{q}/{y}")
        ),
        (["2023M12", "2024M3"], ["2023-12-01", "2024-03-01"]),
        (["2023 Dec", "2024 March"], ["2023-12-01", "2024-03-01"]),
        (["2020-W53", "2025 W01"], ["2020-12-28", "2024-12-30"]),
    ],
)
def test_a_period_is_its_first_day(write, cells, days):
    table = open_table(write("when,y\n" + "".join(f"{cell},1\n" for cell in cells)))
    [chunk] = table.chunks({"when": table.kind("when")})
    assert chunk.columns["when"].astype("M8[D]").astype(str).tolist() == days


def test_periods_of_different_lengths_are_levels(write):
    table = open_table(write("when,y\n2024,1\n2024Q1,1\n2024Q2,1\n"))
    assert contents(table)["when"] == ["2024", "2024Q1", "2024Q2"]


def test_a_month_that_does_not_exist_is_refused(write):
    with pytest.raises(RegpolyError, match="2024M13"):
        read(write("when,y\n2024M11,1\n2024M12,1\n2024M13,1\n"))


def test_files_with_different_units(write):
    table = open_table([write("m,y\n1 kg,1\n", "a.csv"), write("m,y\n1 g,1\n", "b.csv")])
    with pytest.raises(RegpolyError, match=r"kg in .*a\.csv but g in .*b\.csv"):
        table.notes_on({"m": NUMBER})


@pytest.mark.parametrize(
    ("minutes", "line"),
    [
        (range(1_380, 1_500, 10), 8),
        (range(1_500, 1_380, -10), 9),
        (range(0, 4_000, 8), 182),
        (range(0, 1_440, 10), None),
        (np.random.default_rng(0).permutation(1_440)[:200], None),
    ],
)
def test_a_clock_that_passes_midnight(write, route, minutes, line):
    table = open_table(write("t,y\n" + "".join(f"{m // 60 % 24}:{m % 60:02},1\n" for m in minutes)))
    doubts = midnight_warnings(table, {"t": table.kind("t")})
    assert [f"midnight at line {line} " in doubt for doubt in doubts] == [True] * bool(line)


def test_hours_may_count_on_past_midnight():
    table = open_table({"t": ["23:30", "24:30:00", "125:00:00"]})
    assert contents(table)["t"] == [EPOCH + dt.timedelta(hours=h) for h in (23.5, 24.5, 125)]
    assert midnight_warnings(table, {"t": table.kind("t")}) == []


def sheet(path, rows, formats=(), merged=(), epoch=None, names=()):
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    for row in rows:
        book.active.append(row)
    for column, number_format in zip(book.active.columns, formats, strict=False):
        for cell in column:
            cell.number_format = number_format
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path / "book.xlsx")
    return opened(path / "book.xlsx", *names)


@pytest.mark.parametrize(
    ("hours", "epoch"),
    [
        ([18, 23.5, 24, 25, 49, 1_500], None),
        ([30, 36, 42], None),
        ([18, 24, 30], dt.datetime(1904, 1, 1)),
    ],
)
def test_elapsed_times_in_a_sheet(tmp_path, hours, epoch):
    rows = [["clock", "lasted"], *([hour / 24] * 2 for hour in hours)]
    table = sheet(tmp_path, rows, ["h:mm", "[h]:mm"], epoch=epoch)
    assert contents(table) == {
        "clock": [EPOCH + dt.timedelta(hours=hour) for hour in hours],
        "lasted": [3_600 * hour for hour in hours],
    }
    assert table.kind("clock") == CLOCK and table.kind("lasted").duration


def test_merged_cells_are_filled(tmp_path):
    rows = [
        [None, "Trial 4"],
        [None, "lot", "load", "Temperature"],
        [None, None, None, "in", "out"],
        [None, "A", 10, 1, 2],
        [None, None, None, 3, 4],
        [None, "B", 20, 5],
    ]
    merged = ["B1:E1", "B2:B3", "C2:C3", "D2:E2", "B4:B5", "C4:C5", "D6:E6"]
    assert contents(sheet(tmp_path, rows, merged=merged, names=["Temperature"])) == {
        "lot": ["A", "A", "B"],
        "load": [10, 10, 20],
        "Temperature": [1, 3, 5],
        "Temperature_2": [2, 4, 5],
    }


def test_names_that_differ_in_case_only(saved):
    assert read(saved({"t": [1, 2], "T": [3, 4]})) == {"t": [1, 2], "T": [3, 4]}


def test_repeated_and_dotted_names_in_parquet(tmp_path):
    arrays = [pa.array([1]), pa.array([2]), pa.array([3]), pa.array([4])]
    pq.write_table(pa.table(arrays, ["a", "a.b", "a", "z"]), tmp_path / "a.parquet")
    table = open_table(tmp_path / "a.parquet")
    assert contents(table) == {"a": [1], "a.b": [2], "a_2": [3], "z": [4]}
    assert contents(table, {"a_2": NUMBER}) == {"a_2": [3]}


def test_periods_in_parquet_are_counts(tmp_path):
    months = pd.period_range("1970-03", periods=2, freq="M")
    pd.DataFrame({"month": months}).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == {"month": [2, 3]}


def test_wide_integers_of_polars():
    frame = pl.DataFrame({"n": pl.Series([2**100, -3, None], dtype=pl.Int128)})
    assert read(frame) == {"n": [2.0**100, -3, None]}


def test_datasets_of_xarray():
    listed = xr.Dataset({"x": ("run", [1, 2]), "y": ("run", [3, 4])}, {"run": [7, 8]})
    assert read(listed) == {"x": [1, 2], "y": [3, 4], "run": [7, 8]}
    assert list(open_table(listed).unasked) == ["run"]
    grid = xr.Dataset({"z": (("a", "b"), [[1, 2], [3, 4]])}, {"a": [0, 1], "b": [5, 6]})
    assert read(grid) == {"z": [1, 2, 3, 4], "a": [0, 0, 1, 1], "b": [5, 6, 5, 6]}
    assert not open_table(grid).unasked
