"""Data and models for the pictures and the report."""

import warnings
from functools import cache

import numpy as np

import regpoly as rp

HOSTILE = ["<b>bold</b>", "$x^$", "_a", "温度", '"><script>document.title="run"</script>']


def quietly(*args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rp.RegpolyWarning)
        return rp.fit(*args, **options)


def parabola(rows=60):
    x = np.linspace(1, 5, rows)
    return {"x": x, "y": (x - 2) ** 2 + np.random.default_rng(0).normal(0, 0.2, rows)}


def mixed(rows=150):
    """A number, a logged number, a date and a factor, which act without interacting."""
    random = np.random.default_rng(0)
    a, dose = random.uniform(-1, 1, rows), np.geomspace(0.1, 100, rows)
    days, kind = random.integers(0, 700, rows), random.choice(["p", "q", "r"], rows)
    y = 2 * a + np.log(dose) + days / 100 + 3 * (kind == "q") + random.normal(0, 0.1, rows)
    return {"a": a, "dose": dose, "day": np.datetime64("2023-01-01") + days, "kind": kind, "y": y}


def hostile(rows=60):
    random = np.random.default_rng(0)
    data = {name: random.uniform(0, 1, rows) for name in HOSTILE[1:]}
    data["</text></svg>"] = random.choice(["$\\bad$", "<i>级别</i>"], rows)
    data[HOSTILE[0]] = sum(data[name] for name in HOSTILE[1:]) + random.normal(0, 0.1, rows)
    return data


def many_inputs(rows, count):
    """The last two inputs are the only ones that matter."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (rows, count))
    y = 3 * x[:, -1] + 4 * x[:, -1] * x[:, -2] + random.normal(0, 0.05, rows)
    return {f"x{j}": x[:, j] for j in range(count)} | {"y": y}


def wild():
    data = parabola()
    data["y"][30] = 5000
    return data


def design():
    """A three-level factorial, twice over, far from zero. It peaks at heat 155 and time 30."""
    u, v = np.tile(np.mgrid[-1:2, -1:2].reshape(2, 9), 2)
    y = 50 - 4 * (u - 0.5) ** 2 - 2 * v**2 + 2 * (u - 0.5) * v
    y += np.random.default_rng(0).normal(0, 0.05, 18)
    return {"heat": 150.0 + 10 * u, "time": 30.0 + 5 * v, "yield": y}


def wave(rows=300):
    a, b, noise = np.random.default_rng(0).uniform(0, 2, (3, rows))
    return {"a": np.exp(3 * a), "b": b, "y": np.sin(3 * a) * np.cos(2 * b) + noise / 20}


def _kinds():
    line, several, fixed = parabola(), mixed(), {"alpha": 0, "cv": None}
    rising = rp.Structure(monotone={"x": "increasing"})
    exact = {"x": np.arange(4.0), "y": np.array([1.0, 3, 2, 5])}
    return {
        "searched": (line, {"terms": "complete"}),
        "least squares": (line, {"degree": 2, **fixed}),
        "degree 0": (line, {"degree": 0}),
        "constant target": (line | {"y": np.full(60, 7.0)}, {}),
        "constant input": (line | {"x": np.full(60, 2.0)}, {"degree": 1, **fixed}),
        "noise-free": (line | {"y": line["x"] ** 2}, {}),
        "all-zero lasso": (line, {"degree": 3, "penalty": "lasso", "alpha": 1e3}),
        "no noise estimate": (exact, {"degree": 3, **fixed}),
        "degree 100": (line, {"degree": [2, 100], "alpha": [0, 1e-3], "penalty": "ridge"}),
        "huge units": ({"x": line["x"] * 1e100, "y": line["y"] * 1e-100}, {"degree": 2}),
        "weighted": (line | {"w": np.arange(60.0) * 100}, {"weights": "w", "degree": 2}),
        "factor only": ({"kind": several["kind"], "y": several["y"]}, {}),
        "one level": ({"kind": ["p"] * 60, **line}, {"degree": 2, **fixed}),
        "date only": ({"day": several["day"], "y": several["y"]}, {"degree": 2}),
        "mixed": (several, {"degree": 1, "log": ["dose"], **fixed}),
        "huber": (wild(), {"degree": 2, "loss": "huber", "alpha": 0}),
        "max": (line, {"degree": 2, "loss": "max", "alpha": 0}),
        "monotone": (line, {"degree": 3, "structure": rising, **fixed}),
        "adaptive": (wave(), {"terms": "adaptive"}),
        "descent": (line, {"degree": 2, "solver": "gd", **fixed}),
        "1,000 terms": (many_inputs(1500, 10), {"degree": 4, "alpha": 1e-3, "cv": None}),
        "wide ridge": (many_inputs(40, 200), {"degree": 2, "alpha": 1.0, "cv": None}),
        "wide sparse": (many_inputs(200, 300), {"degree": 2, "alpha": 0.1, "cv": None}),
    }


KINDS = list(_kinds())


@cache
def case(kind):
    """A model and its data."""
    data, options = _kinds()[kind]
    if options.get("cv", 5) is None:
        options = {"penalty": "lasso" if kind == "wide sparse" else "ridge", **options}
    return quietly(data, "y", **options), data
