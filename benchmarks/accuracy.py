"""How well the default fit predicts rows that it has not seen, with no option given.

    python benchmarks/accuracy.py                  everything
    python benchmarks/accuracy.py srbench --splits 1 --only cpu fri_c0

Fits run one after another, each on every core, so that their times are those that a user sees.
"""

import argparse
import json
import time
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from problems import real, real_folder
from real_tables import beside_catboost, beyond, rmse
from results import publish
from scipy.stats import gmean, qmc
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split

import regpoly as rp

# The published error of a tuned dropout network on the same splits.
NETWORK = {"concrete": 4.82, "energy": 0.54, "yacht": 0.67, "power-plant": 4.01, "kin8nm": 0.08}
SRBENCH_SEEDS, SRBENCH_ROWS = (23654, 15795, 860), 10_000
PEERS = {"Operon": "Operon", "XGB": "XGBoost"}


@dataclass
class Trial:
    """A fit, and how it does on test rows."""

    model: rp.Model
    seconds: float
    rmse: float
    r_squared: float

    @classmethod
    def of(cls, x, x_test, y, y_test, **options):
        start = time.perf_counter()
        model = rp.fit(x, y, **options)
        seconds = time.perf_counter() - start
        error = rmse(model.predict(x_test), y_test)
        return cls(model, seconds, error, 1 - error**2 / y_test.var())

    @property
    def honesty(self):
        return self.rmse / self.model.info.cv_rmse


def srbench(options):
    folder = real_folder().parent / "srbench"
    published = pd.read_csv(folder / "published.csv").pivot(index="dataset", columns="algorithm")
    paths = {path.name.removesuffix(".tsv.gz"): path for path in sorted(folder.glob("*.tsv.gz"))}
    found = {name: srbench_set(paths[name], options.splits) for name in chosen(paths, options)}
    if not found:
        return
    sets = pd.DataFrame(found).T.join(published["r2_test"][list(PEERS)].rename(columns=PEERS))
    methods = ["regpoly", "max_terms=20", *PEERS.values()]
    scores, peers = sets[methods], sets[list(PEERS.values())]
    measured = scores[~sets.index.str.contains("fri_")]
    seconds = published["seconds"].loc[sets.index, list(PEERS)].rename(columns=PEERS)
    seconds = seconds.join(sets[["seconds", "short seconds"]].set_axis(methods[:2], axis=1))
    lines = {
        f"median test R², {len(sets)} sets": scores.median().map("{:.3f}".format),
        f"mean R² (floored at 0), {len(measured)} sets not named fri_": (
            measured.clip(lower=0).mean().map("{:.3f}".format)
        ),
        **{f"sets won against {peer}": scores.gt(peers[peer], axis=0).sum() for peer in peers},
        "seconds a set, median": seconds.median().map("{:,.2f}".format),
        "seconds a set, worst": seconds.max().map("{:,.2f}".format),
        "test RMSE over `cv_rmse`, median": {"regpoly": f"{sets['honesty'].median():.2f}"},
    }
    rows = [[name, *(str(own.get(m, "")) for m in methods)] for name, own in lines.items()]
    yield "srbench", ["", *methods], rows


def srbench_set(path, splits):
    """The medians over SRBench's splits."""
    table = pd.read_csv(path, sep="\t", dtype=float)
    x, y = table.drop(columns="target").to_numpy(), table["target"].to_numpy()
    found = []
    for seed in SRBENCH_SEEDS[:splits]:
        x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.25, random_state=seed)
        parts = x_train[:SRBENCH_ROWS], x_test, y_train[:SRBENCH_ROWS], y_test
        long, short = Trial.of(*parts), Trial.of(*parts, structure=rp.Structure(max_terms=20))
        found.append([long.r_squared, short.r_squared, long.seconds, short.seconds, long.honesty])
    names = ["regpoly", "max_terms=20", "seconds", "short seconds", "honesty"]
    medians = dict(zip(names, np.median(found, axis=0), strict=True))
    return {"rows": len(y), "inputs": x.shape[1], **medians}


def five_sets(options):
    rows, ratios = [], []
    for name in chosen(NETWORK, options):
        x, y = real(name)
        tests = json.loads((real_folder() / "splits" / f"{name}.json").read_text())["test"]
        found = pd.DataFrame([real_split(x, y, test) for test in tests[: options.splits]])
        mean, spread = found.mean(), found.sem().fillna(0)
        ratios.append(found["seconds"].median() / found["boosting seconds"].median())
        rows.append([
            name, *(f"{mean[own]:#.3g} ± {spread[own]:.1g}" for own in ("regpoly", "boosting")),
            f"{NETWORK[name]:g}", f"{mean['honesty']:.2f}", f"{mean['covered']:.1%}",
            f"{found['seconds'].median():.2f} s", f"{ratios[-1]:.1f}×",
        ])  # fmt: skip
    if not rows:
        return
    header = [
        "test RMSE", "regpoly", "gradient boosting", "dropout network", "over `cv_rmse`",
        "within 95% intervals", "time", "over boosting's",
    ]  # fmt: skip
    yield "accuracy", header, [*rows, ["geometric mean", *[""] * 6, f"{gmean(ratios):.1f}×"]]


def real_split(x, y, test):
    train = np.setdiff1d(np.arange(len(y)), test)
    ours = Trial.of(x[train], x[test], y[train], y[test])
    low, high = ours.model.interval(x[test])
    start = time.perf_counter()
    boosting = HistGradientBoostingRegressor(random_state=0).fit(x[train], y[train])
    seconds = time.perf_counter() - start
    return {
        "regpoly": ours.rmse,
        "honesty": ours.honesty,
        "covered": np.mean((low <= y[test]) & (y[test] <= high)),
        "seconds": ours.seconds,
        "boosting": rmse(boosting.predict(x[test]), y[test]),
        "boosting seconds": seconds,
    }


def small_cases(_):
    strengths = concrete_with_age()
    fall = (np.maximum.accumulate(strengths) - strengths).max()
    claimed, found = np.median([pure_noise(seed) for seed in range(20)], axis=0)
    rows = [
        [
            "Ishigami function, 100 Latin hypercube runs: test RMSE over deviation, median of 5",
            f"{np.median([ishigami(seed) for seed in range(5)]):.4f}",
        ],
        [
            "the median concrete mix at 3, 28, 90 and 365 days, MPa; its largest fall",
            ", ".join(f"{strengths[day - 3]:.1f}" for day in (3, 28, 90, 365)) + f"; {fall:.1f}",
        ],
        [
            "pure noise, 50 × 20: `cv_rmse` and test RMSE over deviation, medians of 20",
            f"{claimed:.2f} and {found:.2f}",
        ],
    ]
    yield "small cases", ["case", "regpoly"], rows


def ishigami(seed):
    runs = qmc.LatinHypercube(3, seed=seed).random(100)
    x = np.pi * (2 * np.vstack([runs, np.random.default_rng(seed).random((10_000, 3))]) - 1)
    y = np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2
    return Trial.of(x[:100], x[100:], y[:100], y[100:]).rmse / y[100:].std()


def concrete_with_age():
    """From 3 to 365 days. Age is the last input."""
    x, y = real("concrete")
    mixes = np.tile(np.median(x, axis=0), (363, 1))
    mixes[:, -1] = np.arange(3, 366)
    return rp.fit(x, y).predict(mixes)


def pure_noise(seed):
    table = np.random.default_rng(seed).normal(size=(2050, 21))
    trial = Trial.of(table[:50, 1:], table[50:, 1:], table[:50, 0], table[50:, 0])
    return trial.model.info.cv_rmse / table[:50, 0].std(ddof=1), trial.rmse


def chosen(names, options):
    return [name for name in names if any(part in name for part in options.only)]


PARTS = {
    "tables": beside_catboost,
    "beyond": beyond,
    "srbench": srbench,
    "real": five_sets,
    "small": small_cases,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--splits", type=int, help="only the first so many splits of each set")
    parser.add_argument("--only", nargs="+", default=[""], help="only sets whose names hold these")
    parser.add_argument("--publish", action="store_true", help="write to docs/benchmarks.md too")
    options = parser.parse_args()
    if set(options.parts) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    warnings.simplefilter("ignore", rp.RegpolyWarning)
    ishigami(0)  # Compiling and importing are not timed.
    for part in options.parts or PARTS:
        for name, header, rows in PARTS[part](options):
            for row in [header, ["---"] * len(header), *rows]:
                print(f"| {' | '.join(row)} |")
            print(flush=True)
            if options.publish:
                publish(name, header, rows)


if __name__ == "__main__":
    main()
