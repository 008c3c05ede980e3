"""The default on real tables: beside CatBoost, and beyond the end of an input."""

import time

import numpy as np
import pandas as pd
from problems import real_folder
from scipy.stats import gmean

import regpoly as rp

OUTER = 0.15


def tables(options):
    for path in sorted((real_folder().parent / "tables").glob("*.csv.gz")):
        if any(part in path.name for part in options.only):
            yield path.name.removesuffix(".csv.gz"), pd.read_csv(path)


def rmse(predicted, y):
    return float(np.sqrt(np.mean(np.square(predicted - y))))


def ours(train):
    return rp.fit(train, "target", unknown="average")


def catboost(train):
    from catboost import CatBoostRegressor

    def inputs(rows):
        return rows.drop(columns="target").assign(**{n: rows[n].fillna("") for n in texts})

    texts = list(train.select_dtypes(exclude=["number", "bool"]))
    model = CatBoostRegressor(cat_features=texts, verbose=False, allow_writing_files=False)
    model.fit(inputs(train), train["target"])
    return lambda rows: model.predict(inputs(rows))


def timed(fit, train):
    start = time.perf_counter()
    return fit(train), time.perf_counter() - start


def compared(table, splits):
    """On 75/25 splits: three of a small table, and one of a large."""
    found, seconds = [], []
    for seed in range(splits or (3 if len(table) < 2000 else 1)):
        order = np.random.default_rng(seed).permutation(len(table))
        test, train = table.iloc[order[: len(table) // 4]], table.iloc[order[len(table) // 4 :]]
        (model, took), (peer, peer_took) = timed(ours, train), timed(catboost, train)
        predicted = np.nan_to_num(model.predict(test), nan=train["target"].mean())
        inside = test["target"].between(*model.interval(test))
        found.append(np.column_stack([predicted, peer(test), test["target"], inside]))
        seconds.append([took, peer_took, model.info.cv_rmse])
    predicted, by_peer, y, inside = np.vstack(found).T
    took, peer_took, claimed = np.mean(seconds, axis=0)
    error = rmse(predicted, y)
    return {
        "error": error / rmse(by_peer, y),
        "lead": peer_took / took,
        "honesty": error / claimed,
        "covered": inside.mean(),
    }


def beside_catboost(options):
    found = pd.DataFrame({n: compared(t, options.splits) for n, t in tables(options)}).T
    error, lost = found["error"], found["error"][found["error"] > 1.1].sort_values()
    rows = [
        ["test RMSE over CatBoost's, median", f"{error.median():.2f}"],
        ["tables where it is lower", str((error < 1).sum())],
        ["tables where it is over 1.1", ", ".join(f"{n} {e:.2f}" for n, e in lost.items())],
        ["CatBoost's time over regpoly's, geometric mean", f"{gmean(found['lead']):.1f}×"],
        ["test RMSE over `cv_rmse`, median", f"{found['honesty'].median():.2f}"],
        ["within 95% intervals, mean", f"{found['covered'].mean():.1%}"],
    ]
    yield "tables", [f"{len(found)} real tables", "regpoly"], rows


def past_the_end(table):
    """Of the inputs with many values, the one that goes most with the target is cut short."""
    numbers = table.select_dtypes("number").drop(columns="target")
    numbers = numbers.loc[:, numbers.nunique() >= 20]
    if numbers.empty:
        return None
    name = numbers.corrwith(table["target"], method="spearman").abs().idxmax()
    is_outer = table[name] > table[name].quantile(1 - OUTER)
    train, test = table[~is_outer], table[is_outer]
    model, y = ours(train), test["target"]
    held = model.predict(test.assign(**{name: train[name].max()}))
    followed, held = (np.nan_to_num(p, nan=y.mean()) for p in (model.predict(test), held))
    return rmse(followed, y) / rmse(held, y), y.between(*model.interval(test)).mean()


def beyond(options):
    found = {name: past_the_end(table) for name, table in tables(options)}
    ratios, covered = np.transpose(list(filter(None, found.values())))
    rows = [
        ["RMSE over that of holding the input at its end, geometric mean", f"{gmean(ratios):.2f}"],
        ["the same, on the worst table", f"{ratios.max():.2f}"],
        ["within 95% intervals, mean", f"{covered.mean():.1%}"],
    ]  # fmt: skip
    yield "beyond", [f"the outer {OUTER:.0%} of an input, {len(ratios)} tables", "regpoly"], rows
