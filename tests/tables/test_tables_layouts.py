"""Headers and footers as instruments and programs write them, and advice that can be followed."""

import json
import re
import shlex

import numpy as np
import openpyxl
import pytest
from tables_support import contents, opened, read

from regpoly import RegpolyError
from regpoly.tables import ReadOptions, open_table
from regpoly.tables.table import NUMBER

U, V = [0.5, 1.5, 2.5, 4.5], [7.25, 9.5, 8.0, 6.75]
TABLE = {"u": U, "v": V}


def rows(pattern):
    return "".join(
        pattern.format(n=n, u=u, v=v) + "\n" for n, (u, v) in enumerate(zip(U, V, strict=True), 1)
    )


SETTINGS = "Writer\t2\nSeparator\tTab\nDate\t2025/01/02\nUnit\tVolts\nAxis\tTime\nStep\t0.1\n"
HEADERS = {
    "a name too many": SETTINGS + "***End***\t\nu\tv\tComment\n" + rows("{u}\t{v}"),
    "a name that one row uses": "u,v,Comment\n" + rows("{u},{v}").replace("\n", ",start\n", 1),
    "a name that the last row uses": "u,v,Comment\n" + rows("{u},{v}")[:-1] + ",stop\n",
    "a name too many over a gap": "u,v,Comment\n\n" + rows("{u},{v}"),
    "names too many over units": "u,v,note,flag\nmm,kg\n" + rows("{u},{v}"),
    "settings of the same width": "Operator,Ada\nPoints,4\nu,v\n" + rows("{u},{v}"),
    "names, units and methods": '"LOG","Mast","77"\n"at","n","u","v"\n"TS","RN","mV","%"\n'
    '"","","Avg","Smp"\n' + rows('"2025-01-02 0{n}:00:00",{n},{u},{v}'),
    "a station line as wide as the table": '"LOG","Mast","77"\n"n","u","v"\n"RN","mV","%"\n'
    '"","","Avg"\n' + rows("{n},{u},{v}"),
    "a method for every column": "n,u,v\ns,mm,kg\nSmp,Avg,Avg\n" + rows("{n},{u},{v}"),
    "units of no known kind": "n,u,v\nRN,arb,NTU\n,Avg,Smp\n" + rows("{n},{u},{v}"),
    "a comment with a comma": "# checked again, later\nu,v\n" + rows("{u},{v}"),
    "methods without units": "n,u,v\n,Avg,Max\n" + rows("{n},{u},{v}"),
    "groups above the names": "first,,second,\nu,v,w,z\n" + rows("{u},{v},1,2"),
    "settings and a rule": " Run: wing 7\n\n M = 0.1   Re = 3 e 5\n\n   u     v\n ----- -----\n"
    + rows("  {u}  {v}"),
    "rules all round": "=========\n u     v\n=========\n" + rows(" {u}  {v}") + "=========\n",
    "units of some columns": "Hilltop\n n  k   u     v\n       degC   mm\n"
    + rows(" {n} 3 {u} {v}"),
    "units of one column": "n   u    v\n        mm\n" + rows("{n}  {u}  {v}"),
    "prose above commented names": "# Data of\n# the lab.\n#\n# u v\n" + rows("{u} {v}"),
    "spaces and a tab": "u  v  car\n" + rows('{u}  {v}\t"model {n} coupe"'),
    "spaces or tabs": "u v\n" + rows("{u}\t{v}"),
    "spaces and tabs by turns": "u\tv\n0.5 7.25\n1.5\t9.5\n2.5\t8\n4.5 \t 6.75\n",
    "R's row names": '"u","v"\n' + rows('"run {n}",{u},{v}'),
    "R's row numbers": '"u" "v"\n' + rows('"{n}{n}" {u} {v}'),
    "R's bare row names": "u\tv\n" + rows("gene{n}\t{u}\t{v}"),
    "R's bare row numbers": "u,v\n" + rows("{n},{u},{v}"),
    "R's decimal commas": '"u";"v"\n' + rows('"{n}";{u};{v}').replace(".", ","),
    "a unit in every cell": "Trial 4\nu,v\n" + rows("{u} kg,${v}"),
}
FOOTERS = {
    "a total": "Total,31.5\n",
    "statistics": "Mean,7.9\nStd. dev.,1.2\nn,4\n",
    "a sentence": "End of the report\n",
    "a padded sentence": ",\nSource: the plant's log,\n",
    "comments": "# stopped, at noon\n",
    "a count": "\n(4 rows)\n",
    "settings": "\nblank\n" + "".join(f"Setting {n},{n}.5\nMode {n} on\n" for n in range(30)),
    "prose with numbers": "\n" + "Scan time (sec)   0.100\n" * 30,
}


@pytest.mark.parametrize("content", HEADERS.values(), ids=HEADERS)
def test_the_header_is_found(write, route, content):
    for names in (["v"], ["v", "u"]):
        assert contents(opened(write(content), *names), dict.fromkeys(TABLE, NUMBER)) == TABLE


@pytest.mark.parametrize("skip", [None, 0])
def test_row_names_do_not_shift_the_names(write, skip):
    table = open_table(write(HEADERS["R's row names"]), ReadOptions(skip=skip))
    assert contents(table) == {"column1": ["run 1", "run 2", "run 3", "run 4"], **TABLE}
    assert list(table.unasked) == ["column1"]


@pytest.mark.parametrize(
    ("content", "unasked"),
    [
        (",u,v\n" + rows("{n},{u},{v}"), ["column1"]),
        ("Unnamed: 0,u,v\n" + rows("{n},{u},{v}"), ["Unnamed: 0"]),
        (HEADERS["a name that one row uses"], ["Comment"]),
        (",v\n" + rows("{n},{v}"), []),
        (rows("{n},{u},{v}"), []),
    ],
)
def test_columns_that_are_no_inputs(write, content, unasked):
    assert list(open_table(write(content)).unasked) == unasked


@pytest.mark.parametrize("names", [["x-axis", "1"], ["x-axis", "2", "4"]])
def test_numbered_channels_above_units(write, names):
    more = len(names) - 2
    content = f"{','.join(names)}\nsecond,Volt{',Volt' * more}\n" + rows("{u},{v}" + ",1.5" * more)
    assert list(read(write(content), names[-1])) == names
    assert list(read(write("Gain,2\ntime,V\n" + rows("{u},{v}")), "V")) == ["time", "V"]


@pytest.mark.parametrize(
    "comment",
    ["# Values of the", "# Gas record", "# checked again later.", "# old gas record\n#\n# date"],
)
def test_prose_is_no_header(write, comment):
    path = write(f"{comment}\n" + rows("{u} {v} 3"))
    assert read(path, "column2") == {"column1": U, "column2": V, "column3": [3] * 4}


@pytest.mark.parametrize("repeats", [1, 9_000])
@pytest.mark.parametrize("footer", FOOTERS.values(), ids=FOOTERS)
def test_a_footer_is_left_out_at_any_length(write, footer, repeats):
    table = opened(write("u,v\n" + rows("{u},{v}") * repeats + footer), "v")
    assert contents(table) == {"u": U * repeats, "v": V * repeats}
    assert len(table.notes) == 1 and "footer" in table.notes[0]


@pytest.mark.parametrize(
    ("last", "is_kept"),
    [
        ("Total,9,31.5", False),
        ("TOTAL:,,31.5", False),
        ("Average,2,7\nMax,4,9\nCount,4,4", False),
        ("Source: the log,,", False),
        ("\nExported,by,Ada", False),
        ("Max,9,3", True),
        ("Total nitrogen,9,3", True),
        ("new site,,", True),
        ("\nsite 2,,", True),
    ],
)
def test_a_footer_below_labels(write, last, is_kept):
    found = read(write("site,u,v\n" + rows("site {n},{u},{v}") + last + "\n"))
    assert len(found["site"]) == 4 + is_kept


def test_a_total_may_be_named_in_a_later_column(write):
    assert read(write("v,site\n" + rows("{v},site {n}") + "31.5,Total\n"))["v"] == V


@pytest.mark.parametrize("names", [["year", "mean"], ["Rate of flow", "conc."]])
def test_names_that_look_like_units_or_prose(write, names):
    for top, row in (
        ("# sorted, twice\n" + ",".join(names), "{u},{v}"),
        ("   ".join(names), "{u} {v}"),
    ):
        assert list(read(write(f"{top}\n{rows(row)}"), names[1])) == names


def test_standards_are_no_statistics(write):
    assert read(write("vial,v\n" + rows("Standard {n},{v}") + "Total,31.5\n"))["v"] == V


def test_a_level_called_total_is_data(write):
    assert read(write("part,v\nFree,1\nTotal,2\nFree,3\nTotal,4\n"))["v"] == [1, 2, 3, 4]


@pytest.mark.parametrize("last", ["5.5,oops", "oops,5.5", "5.5", "5.5,6,7"])
def test_a_damaged_last_row_is_no_footer(write, last):
    with pytest.raises(RegpolyError, match="line 6 "):
        read(write("u,v\n" + rows("{u},{v}") + last))


def test_a_footer_in_a_long_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in (["u", "v"], *[[1, 2]] * 1_200, ["Total", 2_400], [], ["Checked by Ada"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    table = open_table(tmp_path / "a.xlsx")
    assert contents(table) == {"u": [1] * 1_200, "v": [2] * 1_200}
    assert "last 2 rows" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "advice", "last_column"),
    [
        ("name,v\na,1,5\nb,2,5\n", r"--(skip) \(skip=\) (\d+)", [5, 5]),
        ("top speed v\n" + rows("{u} {v}"), r"--(skip) \(skip=\) (\d+)", V),
        ("top speed v\n m/s kg\n" + rows("{u} {v} 1 {v}"), r"--(skip) \(skip=\) (\d+)", V),
        ("u,v\n1,2\n2,n.d.\n3,4\n", r"'(?P<value>.*?)' .*--(?P<flag>na-values)", [2, None, 4]),
        ("u,v\n1,2 kg\n2,<1\n3,4 kg\n", r"'(?P<value>.*?)' .*--(?P<flag>na-values)", [2, None, 4]),
        ('u,v\n1,"1,234"\n', r"--(decimal)(?=.*(\.))", [1234]),
        ("u,v\n1,01/02/1970\n", r"'(?P<value>%d.*?)'.*--(?P<flag>date-format)", ["1970-02-01"]),
        ("u,v\n1,2\n".encode("utf-16-be"), r"--(encoding) .*reads as ([\w-]+)", [2]),
        ("u,é\n1,2\n".encode("cp1252"), r"--(encoding) .*reads as (\w+)", [2]),
    ],
)
def test_advice_works(write, content, advice, last_column):
    path = write(content)
    with pytest.raises(RegpolyError) as refusal:
        read(path)
    match = re.search(advice, str(refusal.value))
    flag, value = (match["flag"], match["value"]) if match.groupdict() else match.groups()
    found = read(path, **{flag.replace("-", "_"): int(value) if flag == "skip" else value})
    last = [str(c.date()) if hasattr(c, "date") else c for c in list(found.values())[-1]]
    assert last == last_column


@pytest.mark.parametrize(
    "name",
    [
        *("r-row-names.csv", "prose-comment.txt", "labview.lvm", "logger.dat", "polar.txt"),
        *("spaces-and-a-tab.data", "station.txt", "scope.csv", "footer.csv"),
    ],
)
def test_files_like_those_of_instruments(data_dir, name):
    case = json.loads((data_dir / "reported/expected.json").read_text())[name]
    _, target, _, feature, *_ = shlex.split(case["flags"])
    table = opened(data_dir / "reported" / name, target, feature)
    found = contents(table, {feature: NUMBER, target: NUMBER})
    right = case["right"]
    assert len(found[target]) == right["rows"]
    line = np.polyfit(found[feature], found[target], 1)
    assert line == pytest.approx([right["slope"], right["intercept"]], rel=1e-9)
