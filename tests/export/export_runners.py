"""Run exported code for real."""

import csv
import json
import os
import shutil
import sqlite3
import subprocess
from datetime import UTC, datetime, time, timedelta

import pytest

from regpoly.export import Bundle, export


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


def defined(source, name="predict"):
    # From bytes, as from a file, so that a comment could change the encoding.
    space = {}
    exec(compile(source.encode(), "exported", "exec"), space)
    return space[name]


def seconds(cell):
    """Of a time of day or a duration; anything else stays."""
    if isinstance(cell, time):
        cell = datetime.combine(datetime.min, cell) - datetime.min
    return cell.total_seconds() if isinstance(cell, timedelta) else cell


def run_c(source, rows, folder, name="predict"):
    def literal(cell):
        cell = seconds(cell)
        if isinstance(cell, str):
            return '"' + "".join(f"\\x{byte:02x}" for byte in cell.encode()) + '"'
        if isinstance(cell, datetime):
            return repr(cell.replace(tzinfo=cell.tzinfo or UTC).timestamp())
        return "NULL" if cell is None else repr(cell).replace("nan", "NAN")

    calls = "".join(
        f'printf("%.17g\\n", (double){name}({", ".join(map(literal, row))}));\n' for row in rows
    )
    main = f"#include <stdio.h>\n{source}\nint main(void) {{\n{calls}return 0;\n}}\n"
    (folder / "model.c").write_text(main, encoding="utf-8")
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wdouble-promotion", "-pedantic", "-Werror"]
    output(program("gcc"), *flags, "model.c", "-o", "model", "-lm", cwd=folder)
    return [float(line) for line in output(folder / "model").split()]


def run_javascript(source, rows, folder, calls="rows.map((row) => predict(...row))"):
    (folder / "model.js").write_text(source, encoding="utf-8")
    script = f"""
        const {{ predict }} = require("./model.js");
        const rows = JSON.parse(require("fs").readFileSync(0, "utf8"));
        console.log({calls}.join(" "));"""
    # Away from UTC, where reading a time as local would go unseen.
    zone = {**os.environ, "TZ": "America/New_York"}
    given = json.dumps(
        rows, default=lambda cell: seconds(cell) if type(cell) is timedelta else cell.isoformat()
    )
    printed = output(program("node"), "-e", script, input=given, cwd=folder, env=zone)
    return [float(value) for value in printed.split()]


_TYPES = {
    int: "INTEGER", float: "DOUBLE PRECISION", str: "TEXT", bool: "BOOLEAN",
    datetime: "TIMESTAMP", time: "TIME", timedelta: "INTERVAL",
}  # fmt: skip


def query(database, expression, names, rows, types=None):
    """The rows of results. SQLite has dates and times as text, and durations as seconds."""

    def literal(cell):
        if isinstance(cell, timedelta):
            if isinstance(database, sqlite3.Connection):
                return repr(cell.total_seconds())
            cell = f"{cell.days} days {seconds(cell - timedelta(cell.days))} seconds"
        if cell is None or isinstance(cell, bool):
            return {None: "NULL", True: "TRUE", False: "FALSE"}[cell]
        return "'" + str(cell).replace("'", "''") + "'"

    types = types or [_TYPES[type(cell)] for cell in rows[0]]
    names = ['"' + name.replace('"', '""') + '"' for name in names]
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(names, types, strict=True))
    values = (f"({k}, {', '.join(map(literal, row))})" for k, row in enumerate(rows))
    database.execute("DROP TABLE IF EXISTS t")
    database.execute(f"CREATE TABLE t (line INTEGER, {columns})")
    database.execute(f"INSERT INTO t VALUES {', '.join(values)}")
    return database.execute(f"SELECT {expression} FROM t ORDER BY line").fetchall()


def run_sql(database, formula, rows, types=None):
    names = [column.name for column in Bundle.of(formula).parameters]
    return [value for (value,) in query(database, export(formula, "sql"), names, rows, types)]


def run_spreadsheet(jobs, folder):
    """For each (formula, rows), the text of the last target's results. LibreOffice starts once."""
    soffice, openpyxl = program("soffice"), pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    sheet, line = book.active, 0
    for formula, rows in jobs.values():
        for row in rows:
            line += 1
            cells = [sheet.cell(line, at, value).coordinate for at, value in enumerate(row, 2)]
            result = sheet.cell(line, 1, export(formula, "excel", cells=cells).split("\n")[-1])
            result.number_format = "0.00000000000000E+00"
    book.save(folder / "models.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    output(soffice, profile, "--headless", "--convert-to", "csv", "models.xlsx", cwd=folder)
    with open(folder / "models.csv", encoding="latin-1", newline="") as file:
        results = iter([record[0] for record in csv.reader(file)])
    return {name: [next(results) for _ in rows] for name, (_, rows) in jobs.items()}
