"""How time and memory grow at ten times the usual size, from files and on a cluster. Linux only."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import polars as pl
from machine import environment
from problems import friedman, real_folder
from results import publish

import regpoly as rp

PART_ROWS = 2_000_000
SEARCH = {"degree": [1, 2, 3, 4]}
RIDGE = "rp.PolynomialRegressor({}, alpha=1e-3).fit(x, y)"
LASSO = "rp.PolynomialRegressor({}, penalty='lasso', alpha=0.1).fit(x, y)"
ROWS, DEFAULT = "x, y = friedman(n)", "rp.fit(x, y)"
LABELLED = "x, y = friedman(100_000); label = np.arange(len(y)) % n"

# A title, the usual size n, how the data are made, and the work.
IN_MEMORY = [
    ("ridge, 8 inputs, degree 4", "rows", 400_000, ROWS, RIDGE.format(4)),
    ("its predictions", "rows", 400_000, f"{ROWS}; fit = {RIDGE.format(4)}", "fit.predict(x)"),
    ("the default fit, 8 inputs", "rows", 200_000, ROWS, DEFAULT),
    ("the default fit, 2,000 rows", "inputs", 100, "x, y = friedman(2000, n)", DEFAULT),
    ("the default fit, 100,000 × 8 and a factor", "levels", 10,
     f"{LABELLED}; data = dict(zip('abcdefgh', x.T), k=label, y=y + label % 3)",
     "rp.fit(data, 'y', categorical=['k'])"),
    ("the default fit, 100,000 × 8, folds by group", "groups", 1000, LABELLED,
     "rp.fit(x, y, groups=label)"),
    ("the default fit, 100,000 × 8 and subjects with effects", "levels", 1000,
     f"{LABELLED}; data = dict(zip('abcdefgh', x.T), k=label, y=y + np.sin(label))",
     "rp.fit(data, 'y', categorical=['k'])"),
    ("the default fit of a knee, with pieces", "rows", 20_000,
     f"{ROWS}; y = y + 60 * abs(x[:, 5] - 0.3)", DEFAULT),
    ("the default fit of counts, with a link", "rows", 20_000,
     f"{ROWS}; y = 1.0 * np.random.default_rng(0).poisson(np.exp(y / 6 - 2))", DEFAULT),
    ("the default fit, 100,000 × 8", "folds", 5, "x, y = friedman(100_000)", "rp.fit(x, y, cv=n)"),
    ("leave-one-out, 8 inputs, degree 2", "rows", 500, ROWS,
     "rp.fit(x, y, degree=2, alpha=0, cv=n)"),
    ("cubics of 50 rows with `by=`", "groups", 20_000, "data = sensors(n)",
     "rp.fit(data, 'y', by='sensor', degree=3, alpha=0, cv=None)"),
    ("lasso, 100 inputs, degree 3 (176,850 terms)", "rows", 2000, "x, y = friedman(n, 100)",
     LASSO.format(3)),
    ("lasso, 2,000 rows, degree 2 (5,150 terms; 501,500)", "inputs", 100,
     "x, y = friedman(2000, n)", LASSO.format(2)),
]  # fmt: skip


def alone(setup, work, **settings):
    """Seconds, the peak above the start and the whole process's peak, in a fresh process."""
    code = (
        f"import regpoly as rp; from measure import *; from problems import *; {setup}\n"
        f"_, took, above = timed(lambda: {work}, budget=0); print(took, above, megabytes('VmHWM'))"
    )
    run = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", code], cwd=Path(__file__).parent, check=True,
        stdout=subprocess.PIPE, env=environment("host") | settings,
    )  # fmt: skip
    return [*map(float, run.stdout.split()[-3:])]


def line_of(title, size, usual, tenfold):
    return [
        title,
        size,
        *(f"{took:.3g} s, {max(memory, 0):,.0f} MB" for took, memory in (usual, tenfold)),
    ]


def in_memory():
    for title, unit, size, data, work in IN_MEMORY:
        warm = f"n = {max(size // 10, 2)}; {data}; {work}"
        found = (alone(f"{warm}; n = {n}; {data}", work)[:2] for n in (size, 10 * size))
        yield line_of(title, f"{size:,} {unit}", *found)


def table():
    x, y = friedman(PART_ROWS)
    return pl.DataFrame(dict(zip("abcdefgh", x.T.round(6), strict=True), y=y.round(6)))


def folder_of(part, copies):
    """The same part many times over, to spare the disk; each is read like any other file."""
    folder = part.with_name(f"{copies}{part.suffix[1:]}")
    folder.mkdir()
    for number in range(copies):
        os.link(part, folder / f"{number:03}{part.suffix}")
    return str(folder)


def from_files(scratch):
    def both(title, folders, work, setup=""):
        found = (alone(setup, work.replace("FOLDER", repr(own)))[::2] for own in folders)
        return line_of(title, f"{PART_ROWS:,} rows", *found)

    for name in "CSV", "Parquet":
        getattr(table(), f"write_{name.lower()}")(part := scratch / f"part.{name.lower()}")
        folders = [folder_of(part, copies) for copies in (1, 10)]
        yield both(f"search, degrees 1–4, from {name}", folders, f"rp.fit(FOLDER, 'y', **{SEARCH})")
    model, out = str(scratch / "model.json"), str(scratch / "out.parquet")
    yield both("the default fit from Parquet", folders, f"rp.fit(FOLDER, 'y').save({model!r})")
    predict = f"app(['predict', {model!r}, FOLDER, '-o', {out!r}], standalone_mode=False)"
    yield both(
        "its predictions, to Parquet", folders, predict, "from regpoly.cli.commands import app"
    )


def whole_runs():
    def line(title, path, **settings):
        target = path.read_text().partition("\n")[0].rpartition(",")[2]
        took, _, peak = alone("", f"rp.fit({str(path.absolute())!r}, {target!r})", **settings)
        return [title, f"{took:.3g} s", f"{peak:.0f} MB"]

    path = real_folder() / "concrete.csv"
    yield line(f"the default fit of {path.name}", path)
    with tempfile.TemporaryDirectory() as cache:
        yield line("the same, compiling first", path, NUMBA_CACHE_DIR=cache)


def on_a_cluster(scratch):
    from distributed import LocalCluster

    pl.concat([table()] * 5).write_csv(path := scratch / "large.csv")
    for workers in 1, 2:
        settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=workers, **settings) as cluster:
            start = time.perf_counter()
            rp.fit(path, "y", scheduler=cluster.scheduler_address, **SEARCH)
            took = time.perf_counter() - start
        title = f"search, degrees 1–4, one CSV of {5 * PART_ROWS:,} × 8; Dask workers: {workers}"
        yield [title, f"{took:.3g} s", ""]


TABLES = {
    "growth": (["work", "usual size", "at that size", "at ten times"], lambda _: in_memory()),
    "files": (["work", "usual size", "at that size", "at ten times"], from_files),
    "runs": (["work", "time", "peak memory"], lambda own: [*whole_runs(), *on_a_cluster(own)]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"only these, of: {', '.join(TABLES)}")
    warnings.simplefilter("ignore", rp.RegpolyWarning)
    for name in parser.parse_args().tables or TABLES:
        (header, measure), lines = TABLES[name], []
        with tempfile.TemporaryDirectory() as scratch:
            for line in measure(Path(scratch)):
                lines.append(line)
                print(*line, sep=" | ", flush=True)
        publish(name, header, lines)


if __name__ == "__main__":
    main()
