"""How often a fit warns of its residuals: on correct models, and on models with a planted fault."""

import warnings
from itertools import product

import numpy as np

import regpoly as rp

DRAWS = 1_000
LEAST_SQUARES = {"degree": 2, "alpha": 0, "cv": None}
CUBE = np.array([*product([1.0, 5, 9], repeat=3), *[(5, 5, 5)] * 3])
DECADES = np.repeat([1, 3, 10, 30, 100, 300.0], 4)


def even(settings, repeats=1):
    return np.repeat(np.linspace(1, 10, settings), repeats)


def spike(x, noise):
    return noise + 8 * (np.arange(len(x)) == len(x) // 3)


def rate(x, options=LEAST_SQUARES, error=lambda x, noise: noise, word=""):
    """The share of fits to a quadratic that have a warning with `word` in it."""
    random, total = np.random.default_rng(0), x if x.ndim == 1 else x.sum(axis=1)
    warned = 0
    for _ in range(DRAWS):
        y = 5 + 3 * total + 0.2 * total**2 + error(x, random.normal(size=len(x)))
        warned += any(word in message for message in rp.fit(x, y, **options).info.warnings)
    return warned / DRAWS


CASES = {
    "correct, 8 rows": (even(8),),
    "correct, 20 rows": (even(20),),
    "correct, 6 settings × 5": (even(6, 5),),
    "correct, 200 rows": (even(200),),
    "correct, 50 settings × 200": (even(50, 200),),
    "correct, 3³ factorial": (CUBE,),
    "correct, weights 1/x²": (DECADES, LEAST_SQUARES | {"weights": DECADES**-2}, np.multiply),
    "correct, degree searched": (even(10, 3), {}),
    "a line, 6 settings × 5": (even(6, 5), LEAST_SQUARES | {"degree": 1}, lambda x, e: e, "lack"),
    "one row 8σ off, of 20": (even(20), LEAST_SQUARES, spike, "outlier"),
    "noise ∝ x, 60 rows": (even(60), LEAST_SQUARES, lambda x, e: 0.3 * x * e, "spread"),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", rp.RegpolyWarning)
    for name, case in CASES.items():
        print(f"{name:28}{rate(*case):7.1%}", flush=True)
