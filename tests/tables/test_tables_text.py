from fractions import Fraction

import numpy as np
import pytest
from tables_support import contents, read

from regpoly import RegpolyError
from regpoly.tables import ReadOptions, open_table
from regpoly.tables.table import NUMBER

CLEAN = {"x": [1.5, 2.5, 4.0], "y": [10.0, -20.25, 30.0]}
ROWS = "1.5,10\n2.5,-20.25\n4,30\n"
SAME_TABLE = {
    "clean": "x,y\n" + ROWS,
    "no last line end": "x,y\n" + ROWS.strip(),
    "tabs": "x\ty\n1.5\t10\n2.5\t-20.25\n4\t30\n",
    "runs of tabs": "x\t\ty\n1.5\t10\n2.5\t-20.25\n4\t\t30\n",
    "title over tabs": "Trial 4\nx\ty\n1.5\t10\n2.5\t-20.25\n4\t30\n",
    "bars": "x|y\n1.5|10\n2.5|-20.25\n4|30\n",
    "decimal commas": "x;y\n1,5;10\n2,5;-20,25\n4;30\n",
    "quoted decimal commas": 'x,y\n"1,5",10\n"2,5","-20,25"\n4,30\n',
    "aligned": "   x       y\n 1.5      10\n 2.5  -20.25\n   4      30  \n",
    "aligned decimal commas": "x y\n1,5 10,0\n2,5 -20,25\n4,0 30\n",
    "mixed line ends": "x,y\r\n1.5,10\r2.5,-20.25\n4,30\r\n",
    "doubled line ends": "x,y\r\r\n1.5,10\r\r\n2.5,-20.25\r\r\n4,30\r\r\n",
    "byte-order mark": "\ufeffx,y\n" + ROWS,
    "title": "Calibration of 3 May\n\nx,y\n" + ROWS,
    "padded title": "Calibration,\n,\nx,y\n" + ROWS,
    "title with a comma": "Calibration, May\n\nx,y\n" + ROWS,
    "title with an open quote": '"Calibration\nx,y\n' + ROWS,
    "title that is a year": "2024,\nx,y\n" + ROWS,
    "settings": "Operator:,Ada\nRun:,5\nGain:,2\nRange:,10\nx,y\n" + ROWS,
    "long preamble": "Gain = 2\n" * 40 + "x,y\n" + ROWS,
    "comments": "# made by, a logger\n# x,y\n" + ROWS,
    "savetxt": "# x y\n1.5 10\n2.5 -20.25\n4 30\n",
    "units": "x,y\nmm,kg\n" + ROWS,
    "units in brackets": "x,y\n[furlong],(stone)\n" + ROWS,
    "one unit": "x,y\n,°C\n" + ROWS,
    "dashes for units": "x,y\n-,-\n" + ROWS,
    "rule": "x     y\n---   ---\n1.5   10\n2.5   -20.25\n4     30\n",
    "blank rows": "\nx,y\n\n1.5,10\n,\n2.5,-20.25\n  \n4,30\n\n\n",
    "blank columns": ",x,,y\n,1.5,,10\n,2.5,,-20.25\n,4,,30\n",
    "trailing separator": "x,y,\n1.5,10,\n2.5,-20.25,\n4,30,\n",
    "trailing separator on rows": "x,y\n1.5,10,\n2.5,-20.25,\n4,30\n",
    "trailing separator on header": "x,y,\n" + ROWS,
    "spaces": " x , y \n1.5 , 10\n 2.5, -20.25\n4,30 \n",
    "quotes": '"x", "y"\n"1.5", "10"\n"2.5" ,"-20.25"\n"4","30"\n',
    "separator hint": "sep=:\nx:y\n1.5:10\n2.5:-20.25\n4:30\n",
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_reads_as_the_clean_file(write, route, content):
    path = write(content)
    assert read(path) == read(path, "y") == read(path, "y", "x") == CLEAN


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,5;2,5\n3,5;4,5\n", {"column1": [1.5, 3.5], "column2": [2.5, 4.5]}),
        ("1,5\n2,5\n", {"column1": [1, 2], "column2": [5, 5]}),
        ("a,1\nb,2\n", {"column1": ["a", "b"], "column2": [1, 2]}),
        ("y\n1,5\n2,25\n", {"y": [1.5, 2.25]}),
        ('y\n1\n""\n3\n', {"y": [1, None, 3]}),
        ("city\nNew York\nLos Angeles\n", {"city": ["New York", "Los Angeles"]}),
        ("a,b\nu,v\nw,z\n", {"a": ["u", "w"], "b": ["v", "z"]}),
        ("x,y\n-,kg\n1,5\n2,\n3,\n", {"x": [1, 2, 3], "y": [5, None, None]}),
        ("Trial 4\nx,y\n1,5\n2,\n3,\n", {"x": [1, 2, 3], "y": [5, None, None]}),
        ("Trial 4\nx,y\n-,kg\n1,\n2,\n", {"x": [1, 2], "y": [None, None]}),
        ("1,a;b\n2,a;b\n", {"column1": [1, 2], "column2": ["a;b", "a;b"]}),
        ("t|u,v\na|b,c\nd,e\nf|g,h\n", {"t|u": ["a|b", "d", "f|g"], "v": ["c", "e", "h"]}),
        ("# counts\n1,5\n2,6\n", {"column1": [1, 2], "column2": [5, 6]}),
        ("Points:,2\n\ng,y\na,1\nb,2\n", {"g": ["a", "b"], "y": [1, 2]}),
        ('"y"\n"1" 5\n"2" 7\n"3" 6\n', {"column1": [1, 2, 3], "y": [5, 7, 6]}),
        ("x,y\n1.5D+03,1\n2D-01,2\n", {"x": [1500, 0.2], "y": [1, 2]}),
        ("x,y\n1,2\n", {"x": [1], "y": [2]}),
        ("x,y\n", {"x": [], "y": []}),
        ("x,x,x_2\n1,2,3\n", {"x": [1], "x_3": [2], "x_2": [3]}),
        (",y\n0,5\n1,6\n", {"column1": [0, 1], "y": [5, 6]}),
        ("#,y\n1,5\n2,6\n", {"#": [1, 2], "y": [5, 6]}),
        ("# of cars,y\n1,5\n2,6\n", {"# of cars": [1, 2], "y": [5, 6]}),
        ("% fat,y\n1,5\n2,6\n", {"% fat": [1, 2], "y": [5, 6]}),
        ("m,s\n1,5\n2,6\n", {"m": [1, 2], "s": [5, 6]}),
        ("Title,here\n\nm,s\n1,5\n2,6\n", {"m": [1, 2], "s": [5, 6]}),
        ("x,y\n\nmm,kg\n1,5\n2,6\n", {"x": [1, 2], "y": [5, 6]}),
        ("x,y\nNA,?\n1,2\n", {"x": [None, 1], "y": [None, 2]}),
        ("x,y,z\n1,,\n2,3,4\n", {"x": [1, 2], "y": [None, 3], "z": [None, 4]}),
        ("g,y\nm,\nf,3\n", {"g": ["m", "f"], "y": [None, 3]}),
        ("tag,y\n#red,\n#blue,3\n", {"tag": ["#red", "#blue"], "y": [None, 3]}),
        ("tag,y\n#red,1\n#blue,3\n", {"tag": ["#red", "#blue"], "y": [1, 3]}),
        ("NA,2\n3,4\n", {"column1": [None, 3], "column2": [2, 4]}),
        ("nm,400,410\n1,.5,.6\n2,.7,.8\n", {"nm": [1, 2], "400": [0.5, 0.7], "410": [0.6, 0.8]}),
        ("land,2020,2021\nA,5,6\nB,7,9\n", {"land": ["A", "B"], "2020": [5, 7], "2021": [6, 9]}),
        ("t (s)  v (m/s)\n1  2\n3  4\n", {"t (s)": [1, 3], "v (m/s)": [2, 4]}),
        ("run time  top speed\n1  2\n3  4\n", {"run time": [1, 3], "top speed": [2, 4]}),
        ('name y\n"a b" 1\nc 2\n', {"name": ["a b", "c"], "y": [1, 2]}),
        ('pipe,y\n5" bore,1\nwide,2\n', {"pipe": ['5" bore', "wide"], "y": [1, 2]}),
        ('t,y\n"a,\n""b""",1\nc,2\n', {"t": ['a, "b"', "c"], "y": [1, 2]}),
        ("t,y\na;b,1\nc;d,2\n", {"t": ["a;b", "c;d"], "y": [1, 2]}),
        ("t;y\na, b;1,5\nc, d;2,5\n", {"t": ["a, b", "c, d"], "y": [1.5, 2.5]}),
        ("a, m;b, s\n1,5;2\n2,5;3\n", {"a, m": [1.5, 2.5], "b, s": [2, 3]}),
        ("a'); DROP TABLE t; --,y\n1,2\n", {"a'); DROP TABLE t; --": [1], "y": [2]}),
    ],
)
def test_awkward_tables(write, route, content, expected):
    path, names = write(content), list(expected)[::-1]
    assert read(path, names[0]) == read(path, *names) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n" + "1,2\n" * 9 + "3,4,5\n", "line 11 .* has 3 fields"),
        ("x,y\n1;2\n3,4\n5,6\n7,8\n", "line 2 .* has 1 field"),
        ("x,y\n1,2\n3\n5,6\n", "line 3 .* has 1 field"),
        ("x,y,z\n1,2\n3,4,5\n6,7,8\n", "line 2 .* has 2 fields"),
        ("x,y\n1,2,3\n4,5\n6,7\n", "line 2 .* has 3 fields"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1 .* has 2 fields"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "line 1 .* 2 names.*quotes"),
        ("x,y\n1,oops\n3,4\n5,6\n", "line 2 .*'oops' in column 'y'"),
        ("x,y\nNA,oops\n3,4\n5,6\n", "line 2 .*'oops' in column 'y'"),
        ("g,y\nm,oops\nf,4\nm,6\n", "line 2 .*'oops' in column 'y'"),
        ("g,y\nm,oops\nf,oops\nf,4\nm,6\nm,7\n", "line 2 .*'oops' in column 'y'"),
        ("1,oops\n3,4\n5,6\n", "line 1 .*oops"),
        ('t,y\n"open,1\nb,2\nc,3,4\n', "line 4 .* has 3 fields"),
        ("x,y\n12 kg,1\n13 kg,2\n4 g,3\n", "line 4 .*'4 g'.*unit"),
        ('x,y\n"1,234",1\n"2,345",2\n', "line 2 .*'1,234'.*--decimal"),
        ("x;y\n1.234;1,5\n2.345;2,5\n", "line 2 .*'1.234'.*--decimal"),
        ("x,y\n" + "1,2\n" * 99 + "1_0,2\n", "line 101 .*'1_0'"),
        ("x;y\n" + "1,5;2\n" * 99 + "1.5;2\n", "line 101 .*'1.5'.*--decimal"),
        ("g,y\n\nm,oops\nf,4\nm,6\n", "line 3 .*'oops'"),
        ("m,oops\nf,4\nm,6\n", "line 1 .*'oops'"),
        ("x,y\n1,2\n# pause\n3,4\n", "line 3 .* has 1 field"),
        ("x,y\n" + "1,2\n" * 99 + "+-1,2\n", "line 101 "),
        ("x,y\n-,kg\n1,5\n2,\n3,oops\n", "line 5 .*'oops'"),
        ("", "is empty"),
        (b"x,y\n1,caf\xe9\n", "--encoding"),
        ("x,y\n1,2\n".encode("utf-16-le"), "--encoding"),
        (b"\x1f\x8b\x08\x00", "cannot read .* complete"),
    ],
)
def test_faults_are_named(write, route, content, message):
    with pytest.raises(RegpolyError, match=message):
        read(write(content), "y")


def test_flags_settle_what_is_ambiguous(write):
    assert read(write("x,y\napples,pears\n3,4\n"), skip=0) == {"x": [3], "y": [4]}
    assert read(write("x,y\napples,pears\n3,4\n"), skip=1) == {"apples": [3], "pears": [4]}
    assert read(write("x;y\n1.234;1,5\n"), decimal=",") == {"x": [1234], "y": [1.5]}
    assert read(write('x,y\n"1,234",1\n'), decimal=".") == {"x": [1234], "y": [1]}
    assert read(write("x~y\n1~2\n"), delimiter="~") == {"x": [1], "y": [2]}
    assert read(write("x\ty\n1\t2\n"), delimiter="tab") == {"x": [1], "y": [2]}


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
def test_named_encodings(write, route, encoding):
    content = "温度,y\n" + "".join(f"{row},北\n" for row in range(100))
    table = open_table(write(content.encode(encoding)), ReadOptions(encoding=encoding))
    assert contents(table) == {"温度": list(range(100)), "y": ["北"] * 100}
    assert table.place(97).startswith("line 99 ")


def test_notes_state_what_was_passed_over(write):
    notes = " ".join(open_table(write("Trial\n\nx,y\nmm,kg\n1,2\n3,4\nTotal,6\n")).notes)
    assert "line 1 " in notes and "'Trial'" in notes
    assert "line 4 " in notes and "'mm kg'" in notes
    assert "last line " in notes and "'Total 6'" in notes
    assert "no header" in open_table(write(ROWS)).notes[0]
    assert open_table(write("x,y\n" + ROWS)).notes == ()


def test_late_fraction(write, route):
    column = read(write("x,y\n" + "1,2\n" * 2_000 + "2.5,3\n"))["x"]
    assert column == [1] * 2_000 + [2.5]


def test_late_fraction_and_decimal_comma_in_a_large_file(write):
    for content in ("x,y\n{}2.5,3\n", "x;y\n{}2,5;3\n"):
        rows = f"1000{content[1]}2000000\n" * 70_000
        table = open_table(write(content.format(rows)))
        assert contents(table, {"x": NUMBER})["x"] == [1000] * 70_000 + [2.5]
        sizes = [chunk.rows for chunk in table.chunks({})]
        assert sum(sizes) == 70_001 and max(sizes) < 66_000


def test_late_value_in_a_blank_column_is_not_dropped(write, route):
    with pytest.raises(RegpolyError, match=r"line 1102 .* without a name"):
        read(write("x,y,\n" + "1,2,\n" * 1_100 + "1,2,3\n"))


def test_numbers_are_correctly_rounded(write, route):
    rng = np.random.default_rng(0)
    cells = [
        f"{rng.integers(10**18)}.{rng.integers(10**9)}e{rng.integers(-300, 280)}" for _ in range(60)
    ]
    cells += ["9007199254740993", "9007199254740993.0000000001", "2.2250738585072011e-308"]
    assert read(write("x\n" + "\n".join(cells)))["x"] == [float(Fraction(cell)) for cell in cells]


def test_place_counts_every_line(write, route):
    content, lines = "Title\n\nnote,y\n", []
    for row in range(120):
        lines.append(content.count("\n") + 1)
        content += (
            f'"two\nlines",{row}\r\n' if row % 17 == 0 else f"a,{row}\n" + "\n" * (row % 29 == 0)
        )
    path = write(content)
    table = open_table(path)
    for row in (77, 0, 119, 17, 18, 30):
        assert table.place(row) == f"line {lines[row]} of {path}"
    assert contents(table)["y"] == list(range(120))


def test_an_unused_awkward_column_blocks_nothing(write, route):
    table = open_table(write("when,size,y\n01/02/2024,12 kg,1\n03/04/2024,big,2\n"))
    assert contents(table, {"Y ": table.kind("y")}) == {"Y ": [1, 2]}


@pytest.mark.parametrize(
    ("name", "options", "column", "rows", "first"),
    [
        ("messy/hplc-calibration.csv", {}, "area", 60, 8963.37),
        ("messy/chi660e-impedance.txt", {}, 'Z"/ohm', 73, -2.748),
        ("messy/xray-compton-al.txt", {"encoding": "latin-1"}, "Rate bei 35kV", 31, 113.5),
        ("messy/force-sensor-calibration.xlsx", {}, "reading", 23, 483),
        ("real/auto-mpg.csv", {}, "horsepower", 392, 130),
        ("real/california-housing.csv", {}, "total_bedrooms", 20_640 - 207, 129),
    ],
)
def test_files_as_their_authors_saved_them(data_dir, name, options, column, rows, first):
    found = read(data_dir / name, column, **options)[column]
    values = [value for value in found if value is not None]
    assert (len(values), values[0]) == (rows, first)
