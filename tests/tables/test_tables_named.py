"""The table is found by the columns that the user names, whatever else the file holds."""

import json
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest
from tables_support import contents, opened, read
from typer.testing import CliRunner

import regpoly as rp
from regpoly.cli.commands import app
from regpoly.tables.table import NUMBER

LINE = {"degree": 1, "alpha": 0, "cv": None}
U, V = [0.5, 1.5, 2.5, 4.5], [7.25, 9.5, 8.0, 6.75]
TABLE, KINDS = {"u": U, "v": V}, {"u": NUMBER, "v": NUMBER}


def rows(pattern="{u},{v}"):
    pairs = enumerate(zip(U, V, strict=True), 1)
    return "".join(pattern.format(n=n, u=u, v=v) + "\n" for n, (u, v) in pairs)


OURS, OTHER = "u,v\n" + rows(), "vial,blank\n" + rows("{n},0.0{n}")
WIDE = "a,b,c,d\n" + rows("{n},1,2,3") * 3
ONCE = {
    "a second table": f"Blanks\n{OTHER}\nStandards\n{OURS}",
    "a first table": f"Standards\n{OURS}\nBlanks\n{OTHER}",
    "a table between others": f"{WIDE}\n{OURS}\n{WIDE}",
    "tables without gaps": f"Blanks\n{OTHER}Standards\n{OURS}Blanks\n{OTHER}",
    "a table far down": "a,b\n" + "1,2\n" * 3_000 + "\n" + OURS,
    "a table of labels below": f"{OURS}\nSettings\nname,value\ngain,2\nrange,10\n",
    "a total above the next table": f"{OURS}Total,31.5\n\n{OTHER}",
    "a name among the settings": "v,3.3\nGain,2\n" + OURS,
    "names among the settings": "Channel,v\nColumns,u,v\n" + OURS,
    "names in a title": "v against u\n" + "u v\n" + rows("{u} {v}"),
    "names in a comment": "# v against\n# u v\n# v rises slowly\n" + rows("{u} {v}"),
    "names that go on": "n,u,v\n,raw,smoothed\n,Decimal,[ppb]\n" + rows("{n},{u},{v}"),
    "conditions": "well,u,v\n,5s,5s\n,21.5 °C,21.7 °C\n" + rows("A{n},{u},{v}"),
    "an empty first field": "Gain\t2\t\nt\tu\tv\tComment\n" + rows("\t{u}\t{v}").replace(".", ","),
    "a remark on one row": OURS.replace("8.0", "8.0,checked twice"),
    "remarks on most rows": "u v\n" + rows("{u} {v} Provisional").replace(" Provisional", "", 1),
    "a remark with a number": OURS.replace("6.75", "6.75,see note,3"),
    "marked values": OURS.replace("9.5", "9.5*").replace("4.5", "4.5 †"),
    "marks on every value": "u,v\n" + rows("{u}#,{v}"),
    "reads that never took place": OURS + "0\n" * 40,
    "a last line cut short": OURS + "5.5",
}
THRICE = {
    "a header again": OURS * 3,
    "with a byte order mark": ("\ufeff" + OURS) * 3,
    "with units": ("u,v\nmm,kg\n" + rows()) * 3,
    "with titles and totals": "".join(f"Run {n}\n{OURS}Total,31.5\n\n" for n in range(3)),
    "with settings": "".join(
        f"\t\nSamples\t4\t4\nStep\t0.{n}\t0.1\nEnd\t\t\nt\tu\tv\n" + rows("\t{u}\t{v}")
        for n in range(3)
    ),
    "among labels": ("g,u,v\n" + rows("a,{u},{v}")) * 3,
    "around another table": f"{OURS}\n{OTHER}\n{OURS}{OURS}",
}


def as_sheet(content, path):
    book = openpyxl.Workbook()
    for line in content.splitlines():
        cells = line.lstrip("\ufeff").split(",")
        book.active.append([float(c) if c.replace(".", "").isdigit() else c or None for c in cells])
    book.save(path)
    return path


@pytest.mark.parametrize("names", [["v"], ["V", "u"]])
@pytest.mark.parametrize("case", [*ONCE, *THRICE])
def test_the_rows_under_the_names(write, case, names):
    content, times = (ONCE[case], 1) if case in ONCE else (THRICE[case], 3)
    table = opened(write(content), *names)
    assert contents(table, KINDS) == {"u": U * times, "v": V * times}
    assert [*table.notes, *table.notes_on(KINDS)]


@pytest.mark.parametrize(
    "case",
    [case for case, text in (ONCE | THRICE).items() if "u,v" in text and "short" not in case],
)
def test_the_same_in_a_sheet(tmp_path, case):
    content, times = (ONCE[case], 1) if case in ONCE else (THRICE[case], 3)
    found = contents(opened(as_sheet(content, tmp_path / "a.xlsx"), "v"), KINDS)
    assert found["v"][: 4 * times] == V * times and not any(found["v"][4 * times :])


@pytest.mark.parametrize("names", ["u,v", "400,410"])
def test_a_header_that_comes_again_late(write, names):
    part = f"{names}\n" + "1,2\n" * 70_000
    table = opened(write(part * 2 + "3,4\n"), names[-3:].strip("u,"))
    first, second = contents(table).values()
    assert first == [1] * 140_000 + [3] and second == [2] * 140_000 + [4]
    assert "line 70002 " in table.notes_on({})[0]
    assert table.place(140_000).startswith("line 140003 ")


def test_the_sheet_that_has_the_names(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"a": U, "b": V}).to_excel(book, sheet_name="Blanks", index=False)
        pd.DataFrame(TABLE).to_excel(book, sheet_name="Runs", index=False)
    model = rp.fit(tmp_path / "a.xlsx", "v", **LINE)
    line = np.polyval(np.polyfit(U, V, 1), U)
    assert model.predict(tmp_path / "a.xlsx") == pytest.approx(line)


def test_a_setting_with_the_name_is_no_header(write):
    with pytest.raises(rp.RegpolyError, match=r"no column 'temp'.*'time', 'temperature'"):
        rp.fit(write("temp,25\ntime,temperature\n" + rows()), "temp")


@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("row", ["s9,n.d.,n.d.", "s9,5,lost", "s9,5"])
def test_a_faulty_row_does_not_end_the_table(write, gap, row):
    part = rows("s{n},{u},{v}")
    with pytest.raises(rp.RegpolyError, match=f"line {6 + len(gap)} "):
        read(write(f"site,u,v\n{part}{gap}{row}\n{part}"), "v")


@pytest.mark.parametrize("label", ["Average", "Total", "Mean"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_last_level_that_is_named_like_a_total(write, label, count):
    last = "".join(f"{label},0.7,2.{n}\n" for n in range(count))
    found = read(write("grade,u,v\n" + rows("g{n},{u},{v}") + last), "v")
    assert found["grade"][4:] == [label] * count


def test_the_advice_for_a_grid_works(write):
    path = write("t/p,1,2,4\n" + "".join(f"{t},{t + 2},{t + 4},{t + 8}\n" for t in (20, 30, 50)))
    with pytest.raises(rp.RegpolyError, match="grid") as refusal:
        rp.fit(path, "flow")
    advice = str(refusal.value).partition("pass on ")[2].rstrip(".")
    cells = eval(advice, {"frame": pd.read_csv(path, index_col=0)})
    model = rp.fit(cells, "flow", **LINE)
    assert model.predict({"down": [25], "across": [3]}) == pytest.approx([31])


def fitted(path, flags, tmp_path):
    run = CliRunner().invoke(app, ["fit", str(path), *flags, "-o", str(tmp_path / "m.json")])
    assert run.exit_code == 0, run.exception
    return rp.load(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("flags", "inputs"),
    [
        (["--features", "T, C"], ["T, C"]),
        (["--features", "n,T, C"], ["n", "T, C"]),
        (["--features", '"T, C",n'], ["T, C", "n"]),
        (["--exclude", "T, C"], ["n"]),
    ],
)
def test_a_comma_in_a_name_needs_no_quotes(write, tmp_path, flags, inputs):
    path = write("n;T, C;p, kPa\n" + rows("{n};{u};{v}").replace(".", ","))
    flags = ["--target", "p, kPa", "--degree", "1", "--alpha", "0", "--no-cv", *flags]
    assert list(fitted(path, flags, tmp_path).features) == inputs


@pytest.mark.filterwarnings("ignore::regpoly.RegpolyWarning")
@pytest.mark.parametrize(
    "name",
    [
        *("labview-no-time.lvm", "repeated-header.csv", "stacked-header.csv", "station-marks.txt"),
        *("comma-in-name.csv", "unicode-text.txt", "two-tables.xlsx", "kinetic-stopped.txt"),
        *("reader-conditions.xlsx", "level-spaces.csv", "digit-dates.csv"),
    ],
)
def test_files_as_instruments_save_them(data_dir, tmp_path, name):
    case = json.loads((data_dir / "cases/expected.json").read_text("utf-8"))[name]
    info = fitted(data_dir / "cases" / name, shlex.split(case["flags"]), tmp_path).info
    assert info.rows == case["right"]["rows"]
    assert info.train_rmse == pytest.approx(case["right"]["rmse"], rel=1e-9)
