"""How time and memory grow: with rows, with terms, from files and on a cluster. Linux only."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import duckdb
import numpy as np
from results import publish

import regpoly as rp

PART_ROWS = 2_000_000
SEARCH = {"degree": [1, 2, 3, 4]}
LASSO = "rp.PolynomialRegressor({}, penalty='lasso', alpha={}).fit(x, y)"
RIDGE = "rp.PolynomialRegressor({}, alpha=1e-3).fit(x, y)"


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def alone(setup, work, **environment):
    """Seconds, the peak above the start and the whole process's peak, in a fresh process."""
    code = (
        f"import regpoly as rp; from measure import *; {setup}\n"
        f"_, took, above = timed(lambda: {work}, budget=0); print(took, above, megabytes('VmHWM'))"
    )
    run = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", code], cwd=Path(__file__).parent, check=True,
        stdout=subprocess.PIPE, env=os.environ | environment,
    )  # fmt: skip
    return map(float, run.stdout.split()[-3:])


def in_memory():
    for title, rows, inputs, work in [
        ("ridge, degree 4", 400_000, 8, RIDGE.format(4)),
        ("ridge, degree 4", 4_000_000, 8, RIDGE.format(4)),
        ("search, degrees 1–4", 100_000, 8, f"rp.fit(x, y, **{SEARCH})"),
        ("search, degrees 1–4", 1_000_000, 8, f"rp.fit(x, y, **{SEARCH})"),
        ("lasso, degree 3 (176,850 terms)", 2000, 100, LASSO.format(3, 0.1)),
        ("lasso, degree 2 (501,500 terms)", 2000, 1000, LASSO.format(2, 0.1)),
        ("lasso, degree 3 (1,373,700 terms)", 2000, 200, LASSO.format(3, 0.1)),
        ("ridge, degree 3 (176,850 terms)", 1000, 100, RIDGE.format(3)),
    ]:
        warm = f"x, y = friedman({min(rows, 5000)}, {min(inputs, 26)}); {work}"
        setup = f"from problems import friedman; {warm}; x, y = friedman({rows}, {inputs})"
        took, above, peak = alone(setup, work)
        yield [f"{title}, {rows:,} × {inputs}", f"{took:.3g} s", f"{peak:.0f} MB ({above:+.0f})"]


def default_searches():
    from problems import real_folder

    for path in sorted(real_folder().glob("*.csv")):
        target = path.read_text().partition("\n")[0].rpartition(",")[2]
        work = f"rp.fit({str(path.absolute())!r}, {target!r})"
        took, _, peak = alone("", work)
        yield [f"default search, {path.name}, with imports", f"{took:.3g} s", f"{peak:.0f} MB"]


def first_run():
    from problems import real_folder

    work = f"rp.fit({str(real_folder().absolute() / 'power-plant.csv')!r}, 'net_power_output')"
    with tempfile.TemporaryDirectory() as cache:
        took, _, peak = alone("", work, NUMBA_CACHE_DIR=cache)
    yield ["the same for power-plant.csv, compiling first", f"{took:.3g} s", f"{peak:.0f} MB"]


def write_part(path):
    inputs = ", ".join(f"round(random(), 6) AS x{i}" for i in range(1, 9))
    noise = "sqrt(-2*ln(1-random()))*cos(2*pi()*random())"
    y = f"10*sin(pi()*x1*x2) + 20*(x3-0.5)^2 + 10*x4 + 5*x5 + {noise}"
    rows = f"SELECT *, round({y}, 6) AS y FROM (SELECT {inputs} FROM range({PART_ROWS}))"
    duckdb.sql(f"COPY ({rows}) TO '{path}'")


def folder_of(part, rows):
    """The same part many times over, to spare the disk; each is read like any other file."""
    folder = part.with_name(f"{rows}{part.suffix[1:]}")
    folder.mkdir()
    for number in range(rows // PART_ROWS):
        os.link(part, folder / f"{number:03}{part.suffix}")
    return str(folder)


def from_files(scratch, cluster_rows):
    from regpoly.tables import open_table
    from regpoly.tables.table import NUMBER

    for suffix in "csv", "parquet":
        write_part(part := scratch / f"part.{suffix}")
        for rows in 2_000_000, 20_000_000:
            folder = folder_of(part, rows)
            took, _, peak = alone("", f"rp.fit({folder!r}, 'y', **{SEARCH})")
            yield [
                f"search, degrees 1–4, {rows:,} × 8 from {suffix}",
                f"{took:.3g} s",
                f"{peak:.0f} MB",
            ]
        table = open_table(folder)
        read = seconds(
            lambda t=table: sum(c.rows for c in t.chunks(dict.fromkeys(t.names, NUMBER)))
        )
        yield [f"one read of those {suffix} files", f"{read:.3g} s", ""]
    for rows in 2_000_000, 20_000_000:
        folder, model = str(scratch / f"{rows}parquet"), str(scratch / "model.json")
        took, _, peak = alone("", f"rp.fit({folder!r}, 'y').save({model!r})")
        yield [f"default search, {rows:,} × 8 from parquet", f"{took:.3g} s", f"{peak:.0f} MB"]
        line = ["predict", model, folder, "-o", str(scratch / "out.parquet")]
        setup = "from regpoly.cli.commands import app"
        took, _, peak = alone(setup, f"app({line}, standalone_mode=False)")
        yield ["predict, from and to parquet, on those rows", f"{took:.3g} s", f"{peak:.0f} MB"]
    columns = np.tile(list(duckdb.sql(f"FROM '{part}'").fetchnumpy().values()), 10)
    took = seconds(lambda: rp.fit(columns[:-1].T, columns[-1], **SEARCH))
    yield ["the same fit of 20,000,000 × 8 in memory", f"{took:.3g} s", ""]

    from distributed import LocalCluster

    folder = folder_of(part, cluster_rows)
    for workers in 1, 2:
        settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with LocalCluster(n_workers=workers, **settings) as cluster:
            address = cluster.scheduler_address
            took = seconds(lambda own=address: rp.fit(folder, "y", scheduler=own, **SEARCH))
        title = f"the same search, {cluster_rows:,} × 8 from parquet, Dask workers: {workers}"
        yield [title, f"{took:.3g} s", ""]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster-rows", type=int, default=100_000_000)
    cluster_rows = parser.parse_args().cluster_rows
    warnings.simplefilter("ignore", rp.RegpolyWarning)
    scratch, lines = Path(tempfile.mkdtemp()), []
    try:
        for part in in_memory(), default_searches(), first_run(), from_files(scratch, cluster_rows):
            for line in part:
                lines.append(line)
                print(*line, sep=" | ", flush=True)
    finally:
        shutil.rmtree(scratch)
    publish("scale", ["work", "time", "peak memory of the process (above its start)"], lines)


if __name__ == "__main__":
    main()
