"""Models with transforms, held ends, weights and mixtures, built on plain fits."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
from truth import quietly

import regpoly as rp
from regpoly.columns import IDENTITY, Number, Weighting
from regpoly.polynomial import Basis, Polynomial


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
    """Least squares in transformed columns, as a model of the columns themselves."""
    data = pd.DataFrame(data)
    changed = data.assign(**{name: own.forward(data[name]) for name, own in transforms.items()})
    model = fitted(changed, target, **options)
    columns = tuple(
        Number(
            own.name, float(data[own.name].min()), float(data[own.name].max()), transforms[own.name]
        )
        if own.name in transforms
        else own
        for own in model.columns
    )
    return replace(model, columns=columns, target_transform=transforms.get(target, IDENTITY))


def scheffe(data, shares):
    """The complete quadratic without the last share is the same function on the simplex."""
    model = fitted(data.drop(columns=shares[-1]), degree=2)
    whole = fitted(data, degree=1, alpha=1, penalty="ridge")
    basis = Basis(
        np.append(model.polynomial.basis.centre, 0), np.append(model.polynomial.basis.scale, 1)
    )
    monomials, coef = model.polynomial.nonzero()
    footprint = msgspec.structs.replace(
        whole.info.footprint,
        total=float(data[shares].sum(axis=1).median()),
        leverage=model.info.footprint.leverage,
    )
    return replace(
        model,
        columns=whole.columns,
        polynomial=Polynomial.of(monomials, basis, coef),
        uncertainty=replace(
            model.uncertainty, spread=replace(model.uncertainty.spread, basis=basis)
        ),
        info=msgspec.structs.replace(model.info, mixture=tuple(shares), footprint=footprint),
    )


def blocked(data, target, block):
    """A quadratic with the block as a shift."""
    return fitted(data, target, degree=2, structure=rp.Structure(blocks=[block]))


def ruled(model, name, power):
    reading = msgspec.structs.replace(model.info.reading, weighting=Weighting(name, power))
    return replace(model, info=msgspec.structs.replace(model.info, reading=reading))
