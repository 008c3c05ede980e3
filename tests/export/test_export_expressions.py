"""The formats that give one expression: SQL and Excel."""

import math
import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest
from export_cases import LARGE, NAMES, TIMES, case, case_of, formula_of, random_formula, spoiled
from export_runners import run_spreadsheet, run_sql

from regpoly.axes import Date, Factor, Number, Power
from regpoly.export import export
from regpoly.support.errors import RegpolyError

FOR_EXCEL = [name for name in NAMES if name not in LARGE]
FLAGS = formula_of(
    [Factor("on", ("false", "true")), Factor("gear", ("3", "4"))], {(0,): 1.0, (1,): 10.0}, None
)
FLAG_ROWS = [(True, 3), (False, 4)]
BAD = [("origin", "USA"), ("origin", None), ("load", None), ("age", None), ("day", None)]
BAD += [("age", 0), ("age", -1)]
LINE = formula_of([Number("x", 10, 20)], {(): 33.0, (0,): 2.0}, [15.0])


@pytest.mark.parametrize("name", NAMES)
def test_sql_matches(name, database):
    if name == "many inputs" and not isinstance(database, sqlite3.Connection):
        pytest.skip("a row this wide is slow in DuckDB, and past PostgreSQL's limit")
    example = case(name)
    example.check(run_sql(database, example.formula, example.rows))


def test_sql_names_long_variables_once_and_apart_from_the_columns(database):
    columns = [Number(name, 1.0, 9.0, held=(2.0, 8.0), fill=3.0) for name in ("u1", "U0", "u")]
    example = case_of(random_formula(columns, 7))
    assert export(example.formula, "sql").count("THEN 8e0") == 3
    example.check(run_sql(database, example.formula, example.rows))
    assert "SELECT" not in export(case("many terms").formula, "sql")


def test_sql_gives_null_for_bad_inputs(database):
    rows = [case("mixed").rows[0], *(spoiled(*each) for each in BAD)]
    assert run_sql(database, case("mixed").formula, rows)[1:] == [None] * len(BAD)


def test_sqlite_does_not_read_text_as_zero():
    bad = [("load", ""), ("load", "NA"), ("age", 0), ("day", ""), ("day", "2024-13-01")]
    rows = [case("mixed").rows[0], *(spoiled(*each) for each in bad)]
    with closing(sqlite3.connect(":memory:")) as database:
        assert run_sql(database, case("mixed").formula, rows)[1:] == [None] * len(bad)


def test_sql_gives_null_outside_any_domain_and_goes_on(database):
    first = case("powers").rows[0]
    bad = [(0, -1e-9), (1, -273.15), (2, 0.0), (3, -5.5), (4, 2.9)]
    rows = [first, *((*first[:at], value, *first[at + 1 :]) for at, value in bad)]
    assert run_sql(database, case("powers").formula, rows)[1:] == [None] * len(bad)
    for power, x in [(0, 1e4), (-1, -100.0), (-0.3, -1.5)]:
        formula = replace(LINE, target_transform=Power(power))
        assert run_sql(database, formula, [(x,)]) == [None]


def test_sql_takes_nan_for_missing(database):
    held = Number("x", 0.0, 4.0, held=(0.0, 4.0))
    filled = Number("x", 0.0, 4.0, held=(0.0, 4.0), fill=3.0)
    rows = [(9.0,), (math.nan,)]
    assert run_sql(database, formula_of([held], {(0,): 1.0}, [0.0]), rows) == [4, None]
    assert run_sql(database, formula_of([filled], {(0,): 1.0}, [0.0]), rows) == [4, 3]


@pytest.mark.parametrize("kind", ["DOUBLE PRECISION", "DECIMAL(12, 6)", "REAL", "TEXT"])
def test_sql_matches_levels_that_are_stored_as_fractions(kind, database):
    terms = {(0,): 1.0, (1,): 2.0, (2,): 3.0, (3,): 4.0}
    formula = formula_of([Factor("dose", ("0.5", "1", "1.5", "10", "0"))], terms, None)
    rows = [(0.5,), (1.0,), (1.5,), (10.0,), (0.0,), (100.0,), (0.05,)]
    assert run_sql(database, formula, rows, [kind]) == [0, 1, 2, 3, 4, None, None]


def test_sql_reads_zones_days_and_clocks(database):
    seconds = formula_of([Date("d", 0.0, 9.0, "2024-05-05", "seconds")], {(0,): 1.0}, [0.0])
    zones = [UTC, timezone(timedelta(hours=-5)), timezone(timedelta(hours=5, minutes=45))]
    rows = [(datetime(2024, 5, 5, 0, 0, 1, 500_000, zone),) for zone in zones]
    for kind in ("TIMESTAMPTZ", "TEXT"):
        assert run_sql(database, seconds, rows, [kind]) == [1.5, 18_001.5, -20_698.5]
    assert run_sql(database, seconds, [("2024-05-06",)], ["DATE"]) == [86_400]
    clock = formula_of(TIMES[:1], {(0,): 1.0}, [0.0])
    rows = [("8:45",), ("25:15:00",), ("noon",), ("",)]
    assert run_sql(database, clock, rows) == [0.5, 17, None, None]


def test_sql_reads_a_duration_as_an_interval_or_as_seconds(database):
    formula = formula_of(TIMES[1:], {(0,): 1.0}, [0.0])
    assert run_sql(database, formula, [(1.5e-7,), (-3.0,), (None,)]) == [1.5e-7, -3, None]
    texts = ["3 days", "-1 days +02:00:00", "-100:00:01.5", "1 mon", ""]
    found = run_sql(database, formula, [(text,) for text in texts])
    assert found == [259_200, -79_200, -360_001.5, None, None]


def test_sql_matches_booleans_and_integers_to_levels(database):
    assert run_sql(database, FLAGS, FLAG_ROWS) == [1, 10]


def test_sql_counts_days_as_the_calendar_does(database):
    formula = formula_of([Date("d", 0.0, 9.0, "2000-01-01", "seconds")], {(0,): 1.0}, [0.0])
    texts = [f"{year}-03-01" for year in (1600, 1899, 1900, 1901, 2000, 2001, 2100, 2101, 2401)]
    texts += ["2024-12-31T23:59", "2024-12-31 23:59:59.25", "2024-02-29T01:02:03Z"]
    spans = [datetime.fromisoformat(text.rstrip("Z")) - datetime(2000, 1, 1) for text in texts]
    found = run_sql(database, formula, [(text,) for text in texts])
    assert found == [span.total_seconds() for span in spans]


@pytest.mark.parametrize("kind", ["SMALLINT", "BIGINT", "DECIMAL(4, 1)", "REAL"])
def test_sql_computes_in_doubles_whatever_the_column(kind, database):
    formula = formula_of([Number("x", 0, 100)], {(0,) * 12: 0.5}, [0.0])
    assert run_sql(database, formula, [(100,)], [kind]) == [pytest.approx(0.5e24, rel=1e-14)]


def test_sqlite_takes_integers_that_doubles_round():
    query = f"SELECT {export(LINE, 'sql')} FROM (SELECT 1700000000000000001 AS x)"
    with closing(sqlite3.connect(":memory:")) as connection:
        assert connection.execute(query).fetchone() == (3.4e18,)


def test_sql_refuses_what_it_cannot_say():
    with pytest.raises(RegpolyError, match="differ only in case"):
        export(random_formula([Number("t", 0, 1), Number("T", 0, 1)], 1), "sql")
    with pytest.raises(RegpolyError, match=r"10,626 terms.*Fit a shorter one"):
        export(random_formula([Number(f"x{i}", 0, 1) for i in range(20)], 4), "sql")


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    jobs = {name: (case(name).formula, case(name).rows) for name in FOR_EXCEL}
    jobs["bad"] = case("mixed").formula, [spoiled(*each) for each in [*BAD, ("load", "n/a")]]
    first = case("lenient").rows[0]
    jobs["text"] = case("lenient").formula, [(cell, *first[1:]) for cell in (28, "NA", "28 days")]
    jobs["flags"] = FLAGS, FLAG_ROWS
    return run_spreadsheet(jobs, tmp_path_factory.mktemp("sheet"))


def test_excel_formulas_run(sheet):
    """One test, so that parallel workers do not each start LibreOffice."""
    for name in FOR_EXCEL:
        case(name).check(sheet[name])
    assert sheet["bad"] == ["#N/A"] * (len(BAD) + 1)
    assert sheet["text"][1:] == [sheet["text"][0], "#N/A"]
    assert [float(text) for text in sheet["flags"]] == [1, 10]


@pytest.mark.parametrize("name", FOR_EXCEL)
def test_excel_formulas_keep_to_what_can_be_typed(name):
    text = export(case(name).formula, "excel")
    string = r'"((?:[^"]|"")*)"'
    assert len(text) <= 8192
    assert all(len(found) <= 255 for found in re.findall(string, text))
    numbers = re.findall(r"\d[\d.]*", re.sub(string, "", text))
    assert max(len(number.replace(".", "").strip("0")) for number in numbers) <= 15


def test_excel_refers_to_the_second_row_unless_told_otherwise():
    assert export(LINE, "excel") == "=IF(ISNUMBER(A2),2*(A2-15)+33,NA())"
    assert "2*('My data'!$C$7-15)" in export(LINE, "excel", cells=["'My data'!$C$7"])
    wide = random_formula([Number(f"x{i}", 0, 1) for i in range(28)], 1)
    assert "ISNUMBER(Z2)*ISNUMBER(AA2)*ISNUMBER(AB2)," in export(wide, "excel")
    assert export(FLAGS, "excel", cells="D5, F5") == export(FLAGS, "excel", cells=["D5", "F5"])


@pytest.mark.parametrize(
    ("cells", "message"), [(["A1", "B1"], "one for each of 'x'"), (["A1)+(1"], "is not a cell")]
)
def test_excel_refuses_bad_cells(cells, message):
    with pytest.raises(RegpolyError, match=message):
        export(LINE, "excel", cells=cells)


@pytest.mark.parametrize("name", LARGE)
def test_excel_refuses_a_formula_past_its_limits(name):
    with pytest.raises(RegpolyError, match=r"8,192 characters.*a shortened model"):
        export(case(name).formula, "excel")


def test_excel_refuses_dates_that_it_cannot_count():
    with pytest.raises(RegpolyError, match="before March 1900"):
        export(random_formula([Date("d", 0.0, 9e4, "1850-01-01", "days")], 1), "excel")
