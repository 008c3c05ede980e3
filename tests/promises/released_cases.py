"""Fits with every setting given, whose results a release fixes for all later ones.

Run against a release, this file records them: `python released_cases.py FOLDER`. A folder of a
past release is never recorded again.
"""

import inspect
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import typer.main

import regpoly as rp
from regpoly.cli.commands import app

LEAST_SQUARES = {"penalty": "ridge", "alpha": 0}
RIDGE = {"penalty": "ridge", "alpha": 0.01}
LASSO = {"penalty": "lasso", "alpha": 0.01}
ELASTIC = {"penalty": "elasticnet", "alpha": 0.02, "l1_ratio": 0.3}
RAW = {"center": False, "standardize": False}


def numbers(rows, inputs):
    rng = np.random.RandomState(rows + inputs)
    x = rng.uniform(1, 3, (rows, inputs))
    table = pd.DataFrame(x, columns=[f"x{i}" for i in range(inputs)])
    table["y"] = np.sin(2 * x[:, 0]) + x[:, 0] * x[:, -1] + rng.normal(0, 0.1, rows)
    return table


def mixed(rows):
    rng = np.random.RandomState(rows)
    table = numbers(rows, 2)
    table["lot"] = rng.choice(["a", "b", "c"], rows)
    table["on"] = rng.rand(rows) < 0.5
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.randint(0, 90, rows), "D")
    table["w"] = rng.uniform(0.5, 2, rows)
    table["y"] += (table["lot"] == "b") * table["x0"] + table["on"] + table["day"].dt.day / 30
    return table


def dependent():
    table = numbers(40, 2)
    table["twice"] = 2 * table["x0"]
    return table


SMALL, TALL, WIDE, MIXED = (60, 2), (6000, 4), (50, 26), 300
CASES = {
    "least-squares": (lambda: numbers(*SMALL), {"degree": 3, **LEAST_SQUARES}),
    "least-squares-one-input": (lambda: numbers(30, 1), {"degree": 5, **LEAST_SQUARES}),
    "least-squares-gram": (lambda: numbers(*TALL), {"degree": 3, **LEAST_SQUARES}),
    "least-squares-origin": (
        lambda: numbers(*SMALL), {"degree": 2, "fit_intercept": False, **LEAST_SQUARES},
    ),
    "least-squares-dependent": (dependent, {"degree": 2, **LEAST_SQUARES}),
    "constant": (lambda: numbers(*SMALL), {"degree": 0, **LEAST_SQUARES}),
    "ridge": (lambda: numbers(*SMALL), {"degree": 4, **RIDGE}),
    "ridge-gram": (lambda: numbers(*TALL), {"degree": 3, **RIDGE}),
    "ridge-raw": (lambda: numbers(*SMALL), {"degree": 3, **RIDGE, **RAW}),
    "ridge-uncentred": (lambda: numbers(*TALL), {"degree": 2, "center": False, **RIDGE}),
    "ridge-wide": (lambda: numbers(*WIDE), {"degree": 3, **RIDGE, "alpha": 1.0}),
    "ridge-scored": (lambda: numbers(*SMALL), {"degree": 3, "cv": 5, **RIDGE}),
    "lasso": (lambda: numbers(*SMALL), {"degree": 4, **LASSO}),
    "lasso-gram": (lambda: numbers(*TALL), {"degree": 3, **LASSO}),
    "lasso-raw": (lambda: numbers(*SMALL), {"degree": 3, **LASSO, **RAW}),
    "lasso-wide": (lambda: numbers(*WIDE), {"degree": 3, **LASSO, "alpha": 0.1}),
    "elastic-net": (lambda: numbers(*SMALL), {"degree": 4, **ELASTIC}),
    "elastic-net-unscaled": (
        lambda: numbers(*TALL), {"degree": 2, "standardize": False, **ELASTIC},
    ),
    "elastic-net-wide": (lambda: numbers(*WIDE), {"degree": 3, **ELASTIC, "alpha": 0.3}),
    "logarithm": (lambda: numbers(*SMALL), {"degree": 3, "log": ["x0"], **LEAST_SQUARES}),
    "columns": (lambda: mixed(MIXED), {"degree": 2, "weights": "w", **LEAST_SQUARES}),
    "columns-ridge": (lambda: mixed(4000), {"degree": 3, "weights": "w", **RIDGE}),
    "columns-lasso": (lambda: mixed(MIXED), {"degree": 2, "log": ["x1"], **LASSO}),
    "refit": (
        lambda: numbers(*SMALL), {"degree": 4, "structure": rp.Structure(refit=True), **LASSO},
    ),
    "parents": (
        lambda: numbers(*SMALL),
        {"degree": 4, "structure": rp.Structure(keep_parents=True), **LASSO},
    ),
    "subset": (
        lambda: numbers(*TALL),
        {"degree": 3, "structure": rp.Structure(max_terms=4), **LEAST_SQUARES},
    ),
    "caps": (
        lambda: numbers(*TALL),
        {"degree": 4, "structure": rp.Structure(max_interaction=2, max_degree={"x1": 1}), **RIDGE},
    ),
    "descent": (lambda: numbers(*SMALL), {"degree": 2, "solver": "gd", **ELASTIC}),
    "plain-descent": (
        lambda: numbers(*SMALL),
        {"degree": 2, "solver": rp.GradientDescent("plain", 0.01, 500), **RIDGE},
    ),
    "stochastic": (
        lambda: numbers(*SMALL),
        {"degree": 2, "solver": rp.StochasticGradientDescent(epochs=20), **RIDGE},
    ),
}  # fmt: skip


def fitted(name):
    make, settings = CASES[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rp.RegpolyWarning)
        return rp.fit(make(), "y", **{"cv": None, **settings})


def results(name, model):
    """What a user can get from the model, on the first rows of its data."""
    rows = CASES[name][0]()[:6]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rp.RegpolyWarning)
        found = {
            "predict": model.predict(rows),
            "interval": model.interval(rows),
            "gradient": model.gradient(rows)[:, :3],
            "errors": [model.info.train_rmse, model.info.r_squared, model.info.cv_rmse or 0.0],
        }
        if not name.endswith("wide"):
            table = model.coefficients(plain=True)
            found["coefficients"] = [row.value for row in table]
            if "dependent" not in name:
                found["std_errors"] = [row.std_error for row in table]
    return {key: np.ravel(values).tolist() for key, values in found.items()}


def interface():
    """The parameters of every public callable, in order, and the flags of every subcommand."""
    import regpoly.plots
    import regpoly.report

    found = {}
    for module in (rp, regpoly.plots, regpoly.report):
        for name in module.__all__:
            item = getattr(module, name)
            members = {name: item}
            if isinstance(item, type) and not issubclass(item, BaseException):
                own = {
                    key
                    for base in item.__mro__
                    if "regpoly" in base.__module__
                    for key in vars(base)
                }
                members |= {f"{name}.{key}": getattr(item, key) for key in own if key[0] != "_"}
            members.pop("Model", None)  # Users get models from fit and load.
            for label, member in members.items():
                found[f"{module.__name__}.{label}"] = _parameters(member)
    for name, command in typer.main.get_command(app).commands.items():
        found[f"regpoly {name}"] = sorted(
            flag
            for own in command.params
            for flag in own.opts + own.secondary_opts
            if flag[0] == "-"
        )
    return found


def _parameters(member):
    try:
        parameters = inspect.signature(member).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        f"{own.name}" if own.kind is own.KEYWORD_ONLY else f"{at}:{own.name}"
        for at, own in enumerate(parameters)
    ]


if __name__ == "__main__":
    folder, record = Path(sys.argv[1]), {}
    for case in CASES:
        model = fitted(case)
        record[case] = results(case, model)
        if case != "ridge-wide":
            model.save(folder / f"{case}.json")
    for title, content in (("results", record), ("interface", interface())):
        lines = [f"{json.dumps(key)}: {json.dumps(own)}" for key, own in sorted(content.items())]
        (folder / f"_{title}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
