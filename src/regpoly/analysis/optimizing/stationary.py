"""The point where a second-order surface is level, and its shape there."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from scipy.linalg import null_space

from regpoly.analysis.optimizing.region import Region, Response, warn_of_far
from regpoly.axes import spans_of, variables_of
from regpoly.fitted.fitted import Fitted
from regpoly.predict.prediction import is_unreachable, target_slope
from regpoly.predict.ranges import setting_lines
from regpoly.predict.sections import shapes_of
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.names import printable

# Curvature and slope under this share of the largest are rounding.
_FLAT = 1e-9


@dataclass(frozen=True)
class StationaryPoint:
    inputs: dict[str, Any]
    value: float
    eigenvalues: tuple[float, ...]
    """Largest first. A coded step s along a direction changes the target by eigenvalue × s²."""
    kind: str
    """"maximum", "minimum", "saddle", or "ridge" if it is level along a whole line."""
    directions: tuple[dict[str, float], ...] = field(repr=False)
    """For each eigenvalue, its unit vector in coded units."""
    far_from_data: bool

    def __str__(self) -> str:
        lines = [
            f"A {self.kind} of {self.value:.8g} at",
            *setting_lines(self.inputs, {}),
            "Eigenvalues and their directions, with each input from -1 to 1 over its range:",
        ]
        for eigenvalue, direction in zip(self.eigenvalues, self.directions, strict=True):
            parts = (f"{printable(name)} {part:+.3f}" for name, part in direction.items())
            lines.append(f"  {eigenvalue:>11.5g}  along  {'  '.join(parts)}")
        return "\n".join(lines)


def stationary_point(model: Fitted, at: Mapping[str, Any] | None) -> StationaryPoint:
    region = Region([model], at)
    box = region.box
    if ranged := [name for a in box.free if (name := region.axes[a].column.name) in region.bounds]:
        raise RegpolyError(
            f"at holds inputs, so it takes one value for {listed(ranged)}, not a range."
        )
    response = Response(model, region, region.combinations()[0])
    axes = _moving_axes(response)
    names = [region.axes[a].column.name for a in axes]
    half, point = box.widths[axes] / 2, box.middle.copy()
    # The slope of a quadratic is linear, so differences of slopes are exact.
    probes = np.tile(point, (len(axes) + 1, 1))
    probes[1 + np.arange(len(axes)), axes] += half / 2
    slopes = response.slopes(probes, axes) * half
    # A mixture can move only within the plane of its total.
    plane = null_space((box.shares[axes] * half)[None])
    slope, curvature = slopes[0] @ plane, plane.T @ (slopes[1:] - slopes[0]) @ plane
    eigenvalues, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    slope, vectors = slope @ vectors, plane @ vectors
    size = _FLAT * np.abs(np.append(eigenvalues, slope)).max(initial=0)
    is_flat = np.abs(eigenvalues) <= size
    if is_flat.all() or (np.abs(slope[is_flat]) > size).any():
        rising = np.abs(vectors[:, is_flat] @ slope[is_flat]) > size
        raise _no_point(list(compress(names, rising)) or names)
    point[axes] -= half * (vectors[:, ~is_flat] @ (slope[~is_flat] / (2 * eigenvalues[~is_flat])))
    fitted = _checked_value(response, point)
    eigenvalues = np.where(is_flat, 0.0, eigenvalues * target_slope(model, fitted)[0])
    order = np.argsort(-eigenvalues, kind="stable")
    directions = tuple(dict(zip(names, _signed(way), strict=True)) for way in vectors.T[order])
    value, inputs = float(model.scale.inverse(fitted[0])), region.inputs(point, response.levels)
    far = response.is_far(point)
    if not region.warn_of_range([point]) and far:
        warn_of_far("the stationary point", model)
    return StationaryPoint(
        inputs, value, tuple(eigenvalues[order].tolist()), _kind(eigenvalues), directions, far
    )


def _moving_axes(response: Response) -> list[int]:
    """The free axes that the model uses. It must be a quadratic in them, the same at each level."""
    model, region = response.model, response.region
    monomials, variables = model.polynomial.nonzero()[0], variables_of(model.columns)
    used = set(np.unique(monomials).tolist())
    free = {a: response.position_of[a] for a in region.box.free}
    if shaped := [model.features[at] for at in free.values() if shapes_of(model, at)]:
        raise RegpolyError(
            "a stationary point needs one quadratic, and the model has pieces, seasons or "
            f"another function of {listed(shaped)}. Hold those inputs with at, or use optimize."
        )
    spans = spans_of(model.columns)
    axes = [a for a, at in free.items() if spans[at].start in used or region.box.shares[a]]
    degrees = np.isin(monomials, [spans[free[a]].start for a in axes]).sum(axis=1)
    if degrees.max(initial=0) > 2:
        raise RegpolyError(
            f"a stationary point needs a model of degree 2, and this one has degree "
            f"{degrees.max()}. Fit it with degree=2, or use optimize."
        )
    if degrees.max(initial=0) < 2:
        raise _no_point([region.axes[a].column.name for a in axes] or list(model.features))
    joined = {variables[v].column.name for v in np.unique(monomials[degrees > 0]) if v >= 0}
    combinations = region.combinations()
    for name, level in combinations[0].items():
        if name in joined and any(combination[name] != level for combination in combinations):
            raise RegpolyError(
                f"the surface has another shape at each level of {name!r}. Choose one, as in "
                f"at={{{name!r}: {level!r}}}, or to the command with --bounds."
            )
    return axes


def _no_point(names: list[str]) -> RegpolyError:
    return RegpolyError(
        f"the model has no stationary point: it does not bend along {listed(names)}. Fit it with "
        "degree=2, hold those inputs with at, or use optimize."
    )


def _checked_value(response: Response, point: Floats) -> Floats:
    """The polynomial's own stationary point may lie where the model does not follow it."""
    model, region = response.model, response.region
    for a in region.box.free:
        axis = region.axes[a]
        is_held = axis.held is not None and not axis.low <= point[a] <= axis.high
        if is_held or is_unreachable(axis.transform, point[a]):
            raise RegpolyError(
                f"the model has no stationary point: it would lie beyond the values of "
                f"{axis.column.name!r} that the model follows. Use optimize."
            )
    fitted = response(point[None])
    if is_unreachable(model.target_transform, fitted[0]):
        raise RegpolyError(
            f"the model has no stationary point: no {model.target!r} gives its value there. "
            "Use optimize."
        )
    return fitted


def _signed(vector: Floats) -> list[float]:
    """With its largest part positive, so that it is the same on every machine."""
    return list((vector * np.sign(vector[np.abs(vector).argmax()]) + 0.0).tolist())


def _kind(eigenvalues: Floats) -> str:
    if eigenvalues.min() < 0 < eigenvalues.max():
        return "saddle"
    return "ridge" if not eigenvalues.all() else "maximum" if eigenvalues[0] < 0 else "minimum"
