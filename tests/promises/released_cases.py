"""What a release fixes for all later ones: stated fits, model files, and its manual's examples.

Run from the root of a release's checkout, this file records them: `python released_cases.py
FOLDER`. A folder of a past release is never recorded again.
"""

import inspect
import json
import re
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


def shares():
    table = numbers(30, 3)
    names = ["x0", "x1", "x2"]
    table[names] = table[names].div(table[names].sum(axis=1), axis=0)
    return table


def gappy():
    table = mixed(150).drop(columns="w")
    table["x1"] = np.exp(3 * table["x1"]).mask(table.index % 5 == 1)
    return table


def probes():
    return numbers(4004, 1).assign(probe=np.arange(4004) % 1001)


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
    "huber": (lambda: numbers(*SMALL), {"degree": 3, "loss": "huber", **LEAST_SQUARES}),
    "minimax": (lambda: numbers(30, 1), {"degree": 4, "loss": "max"}),
    "constrained": (
        lambda: numbers(30, 1),
        {"degree": 3, **LEAST_SQUARES, "structure": rp.Structure(
            monotone={"x0": "increasing"}, through=[{"x0": 2, "y": 3.2}])},
    ),
    "transforms": (
        lambda: numbers(*SMALL),
        {"degree": 2, "transform": {"x0": "sqrt", "y": rp.Power(-1, 2)}, **LEAST_SQUARES},
    ),
    "listed": (lambda: mixed(80), {"terms": ["x0", "x0^3", "log(x1)", "x0*lot"]}),
    "weight-rule": (lambda: numbers(30, 1), {"degree": 2, "weights": "1/x0^2", **LEAST_SQUARES}),
    "blocks": (
        lambda: mixed(80),
        {"degree": 2, "features": ["x0", "x1"], "structure": rp.Structure(blocks=["lot"]), **RIDGE},
    ),
    "mixture": (
        shares, {"degree": 2, "structure": rp.Structure(mixture=["x0", "x1", "x2"]), "alpha": 0},
    ),
    "filled": (gappy, {"degree": 1, "missing": "fill", "unknown": "average", **LEAST_SQUARES}),
    "targets": (lambda: numbers(60, 3), {"target": ["y", "x2"], "degree": 2, **LEAST_SQUARES}),
    "by": (lambda: mixed(90), {"by": "lot", "features": "x0", "degree": 2, **LEAST_SQUARES}),
    "by-stacked": (probes, {"by": "probe", "degree": 1, **LEAST_SQUARES}),
}  # fmt: skip
# What a search chooses may change. What its file predicts may not.
CHOSEN = {
    "default-plain": (lambda: numbers(30, 1), {"cv": "auto"}),
    "default-adaptive": (gappy, {"cv": "auto", "terms": "adaptive", "missing": "fill"}),
    "default-short": (
        lambda: numbers(200, 2), {"cv": "auto", "structure": rp.Structure(max_terms=4)},
    ),
    "box-cox": (lambda: numbers(*SMALL), {"degree": 2, "transform": {"y": "boxcox"}, "alpha": 0}),
}  # fmt: skip
EVERY = CASES | CHOSEN


def fitted(name):
    make, settings = EVERY[name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rp.RegpolyWarning)
        return rp.fit(make(), **{"target": "y", "cv": None, **settings})


def results(name, model):
    """What a user can get from the model, on the first rows of its data."""
    rows = EVERY[name][0]()[:6]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rp.RegpolyWarning)
        # The recorded intervals are of rows whose weights are not known.
        unweighted = rows.drop(columns=EVERY[name][1].get("weights", []), errors="ignore")
        found = {"predict": model.predict(rows), "interval": model.interval(unweighted)}
        if isinstance(model, rp.Model):
            found["gradient"] = model.gradient(rows)[:, :3]
            info = model.info
            found["errors"] = [info.train_rmse, info.r_squared, info.cv_rmse or 0.0]
        if name == "default-adaptive":
            found["beyond"] = model.predict(rows.assign(x0=50.0))
            found["shortened"] = model.shortened(3).predict(rows)
            found["sensitivity"] = [row.total for row in model.sensitivity()]
        elif not name.endswith(("wide", "stacked")):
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


def _pages():
    pages = [Path("README.md"), *sorted(Path("docs").glob("*.md"))]
    return {page.name: page.read_text() for page in pages if page.name != "architecture.md"}


def documented():
    """Of the interface, what the user's manual names."""
    words = set(re.findall(r"--?[\w-]+|\w+", " ".join(_pages().values())))
    options = {f"--{word.replace('_', '-')}" for word in words}  # "A flag for each option."
    return {
        name: [own for own in parameters if own.split(":")[-1] in words | options]
        for name, parameters in interface().items()
        if re.split("[. ]", name)[-1] in words
    }


def examples():
    """Each page's Python and its commands. The tutorial's blocks are excerpts, and do not run."""
    return {
        name: {
            "python": "".join(re.findall(r"```python\n(.*?)```", text, re.S)),
            "commands": re.findall(r"^\$ regpoly (.*)", text, re.M),
        }
        for name, text in _pages().items()
        if name != "tutorial.md" and re.search("```(python|console)", text)
    }


if __name__ == "__main__":
    folder, record = Path(sys.argv[1]), {}
    for case in EVERY:
        if case.endswith("wide"):  # Their files are large, and of no other kind.
            continue
        model = fitted(case)
        record[case] = results(case, model)
        model.save(folder / f"{case}.json")
    parts = {"results": record, "interface": documented(), "examples": examples()}
    for title, content in parts.items():
        lines = [f"{json.dumps(key)}: {json.dumps(own)}" for key, own in sorted(content.items())]
        (folder / f"_{title}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
