"""Models with transforms, held ends, weights and mixtures."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
from truth import quietly

import regpoly as rp


def lab(data_dir, name):
    return pd.read_csv(data_dir / "lab" / f"{name}.csv")


def fitted(data, target="y", **options):
    """Least squares, without the warnings of a model that is inadequate on purpose."""
    with quietly():
        return rp.fit(data, target, **{"alpha": 0, "cv": None, **options})


def holding(model, **ends):
    columns = tuple(
        msgspec.structs.replace(own, held=ends[own.name]) if own.name in ends else own
        for own in model.columns
    )
    return replace(model, columns=columns)


def uniform(rows, low=0.0, high=1.0, names="ab", seed=0):
    values = np.random.default_rng(seed).uniform(low, high, (len(names), rows))
    return pd.DataFrame(dict(zip(names, values, strict=True)))


def noise(rows, size, seed=1):
    return np.random.default_rng(seed).normal(0, size, rows)


def transformed(data, transforms, target="y", **options):
    return fitted(data, target, transform=transforms, **options)


def scheffe(data, shares):
    return fitted(data, degree=2, structure=rp.Structure(mixture=shares))


def blocked(data, target, block):
    """A quadratic with the block as a shift."""
    return fitted(data, target, degree=2, structure=rp.Structure(blocks=[block]))
