"""Every kind of fit beside its yardstick: a plain fit of ours, or the usual way to do the job."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from machine import INSTRUCTIONS, environment
from problems import ACCURACY_SETS, friedman, path_alphas, real, sensors
from results import as_ratio, publish
from sklearn.ensemble import HistGradientBoostingRegressor

import regpoly as rp

RIDGE = {"degree": 4, "penalty": "ridge", "alpha": 1e-3, "cv": None}
PLAIN = "the ridge fit"
CASES = {}


def case(title, against):
    """Registers a function that yields pairs of calls: ours, and the yardstick."""

    def register(pairs):
        CASES[pairs.__name__] = title, against, pairs
        return pairs

    return register


@cache
def table(rows=400_000):
    x, y = friedman(rows)
    return pd.DataFrame(x, columns=list("abcdefgh")).assign(y=y)


def ridge(data=None, target="y", **changes):
    data = table() if data is None else data
    return lambda: rp.fit(data, target, **RIDGE | changes)


def beside_boosting(x, y):
    return lambda: rp.fit(x, y), lambda: HistGradientBoostingRegressor(random_state=0).fit(x, y)


@case("the default fit, geometric mean over five real sets", "gradient boosting")
def default():
    return (beside_boosting(*real(name)) for name in ACCURACY_SETS)


@case("the default fit, 2,000,000 × 8", "gradient boosting")
def large():
    yield beside_boosting(*friedman(2_000_000))


@case("the ridge fit with a factor of four levels", PLAIN)
def factor():
    codes = np.random.default_rng(1).integers(4, size=len(table()))
    kind = pd.Categorical.from_codes(codes, list("pqrs"))
    yield ridge(table().assign(kind=kind, y=table().y + codes)), ridge()


@case("the ridge fit with `max_interaction=3`", PLAIN)
def capped():
    yield ridge(structure=rp.Structure(max_interaction=3)), ridge()


@case("the ridge fit of eight targets", PLAIN)
def targets():
    rng = np.random.default_rng(1)
    more = {f"y{j}": table().y + j * table().f + rng.normal(size=len(table())) for j in range(7)}
    yield ridge(table().assign(**more), ["y", *more]), ridge()


@case("least squares, refinement included", PLAIN)
def refined():
    yield ridge(alpha=0), ridge()


@case("intervals for its rows", PLAIN)
def intervals():
    models = [ridge()() for _ in range(MOST_RUNS + 1)]  # Each prepares afresh.
    yield lambda: models.pop().interval(table()), ridge()


def from_file(kind):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"rows.{kind}")
        getattr(pl.from_pandas(table(2_000_000).round(6)), f"write_{kind}")(path)
        yield ridge(path), lambda: ridge(getattr(pl, f"read_{kind}")(path))()


@case("the ridge fit of 2,000,000 rows from Parquet", "Polars, then the fit in memory")
def parquet():
    return from_file("parquet")


@case("the same from CSV", "Polars, then the fit in memory")
def csv():
    return from_file("csv")


@case(
    "20,000 cubics of 50 rows with `by=` and text keys, fitted and predicted",
    "groupby with `numpy.polyfit`",
)
def groups():
    return by_sensor(sensors(20_000), **RIDGE | {"degree": 3, "alpha": 0})


@case("the same with the groups' rows interleaved", "groupby with `numpy.polyfit`")
def interleaved():
    shuffled = pd.DataFrame(sensors(20_000)).sample(frac=1, random_state=0, ignore_index=True)
    return by_sensor(shuffled, **RIDGE | {"degree": 3, "alpha": 0})


@case("the default with `by=`, 300 groups of 15 rows", "groupby with `numpy.polyfit`")
def small_groups():
    return by_sensor(sensors(300, 15))


def by_sensor(columns, **options):
    data = pd.DataFrame(columns)
    data["sensor"] = "unit " + data["sensor"].astype(str)

    def each(group):
        x = group["x"].to_numpy()
        return np.polyval(np.polyfit(x, group["y"].to_numpy(), 3), x)

    yield (
        lambda: rp.fit(data, "y", by="sensor", **options).predict(data),
        lambda: [each(group) for _, group in data.groupby("sensor")],
    )


def one_input():
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, 10_000)
    return x, 5 * x**2 - 0.2 * x**4 + rng.normal(0, 10, len(x))


@case("`PolynomialRegressor`, one input, 10,000 rows, degree 4", "`Polynomial.fit`")
def one():
    x, y = one_input()
    yield (
        lambda: rp.PolynomialRegressor(4).fit(x[:, None], y),
        lambda: np.polynomial.Polynomial.fit(x, y, 4),
    )


@case("the same by `rp.fit`, with its checks of the residuals", "`Polynomial.fit`")
def checked():
    x, y = one_input()
    yield ridge(x, y, alpha=0), lambda: np.polynomial.Polynomial.fit(x, y, 4)


@case("the elastic net's path, airfoil, degree 5, uncentred", "the lasso's path")
def net():
    x, y = real("airfoil")
    settings = {"degree": 5, "center": False}
    alphas = path_alphas(x, y, 5)
    yield (
        lambda: rp.path(x, y, penalty="elasticnet", alphas=2 * alphas, **settings),
        lambda: rp.path(x, y, alphas=alphas, **settings),
    )


MOST_RUNS = 15


def run(call):
    """A quick call is repeated, so that threads left spinning by the other do not slow it."""
    times = []
    while sum(times) < (0.2 if times and times[0] < 0.03 else 1e-9):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def best_times(calls, budget=3.0):
    """Taking turns, so that a slow spell of the machine hits both. The first turn warms up."""
    turns = []
    while len(turns) < 3 or (np.sum(turns[1:]) < budget and len(turns) <= MOST_RUNS):
        turns.append([run(call) for call in calls])
    return np.min(turns[1:], axis=0)


def measured(key):
    times = [best_times(pair) for pair in CASES[key][2]()]
    return np.exp(np.log(times).mean(axis=0)).tolist()


def apart(key, instructions):
    line = [sys.executable, __file__, "--here", key]
    run = subprocess.run(line, env=environment(instructions), check=True, stdout=subprocess.PIPE)
    return json.loads(run.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"only print these, of: {', '.join(CASES)}")
    parser.add_argument("--here", action="store_true", help="in this process, as it is set up")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    lines = []
    for key in arguments.cases or CASES:
        if arguments.here:
            print(json.dumps(measured(key)), flush=True)
            continue
        times = [apart(key, instructions) for instructions in INSTRUCTIONS]
        ratios = [as_ratio(ours / theirs) for ours, theirs in times]
        lines.append([CASES[key][0], f"{times[0][0]:.3g} s", CASES[key][1], *ratios])
        print(*lines[-1], sep=" | ", flush=True)
    if not arguments.cases:
        publish("kinds", ["work", "time", "yardstick", "time ÷ its time", "with AVX2"], lines)


if __name__ == "__main__":
    main()
