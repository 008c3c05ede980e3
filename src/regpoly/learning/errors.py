"""A model of the errors, as working rows: on those, ordinary least squares is the right fit."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from regpoly.axes import NO_LINK, Column, Link, coding
from regpoly.fitted.noise import EVEN, Gaps, Noise
from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch
from regpoly.rows.keys import keys_of, places_in
from regpoly.support.compiled import Floats, Ints

DISCOUNTED = 1e-12
"""The share of its weight that a wild row keeps, since every row in use must have some."""
# On a link's scale: where steps are damped, and else as far as the working target keeps its digits.
_DAMPED_STEP, _LONGEST_STEP = 30.0, 1e8
# Further out, the mean's slope would leave a row no weight at all.
_REACH = {"log": (-140.0, 140.0), "logit": (-25.0, 25.0)}
POISSON = Noise.as_mean(*_REACH["log"])
"""Weights for a variance that goes as the mean."""


@dataclass(frozen=True, eq=False)
class Guide:
    """A fit that working rows follow: a polynomial, and the effects of subjects by their keys."""

    columns: tuple[Column, ...]
    polynomial: Polynomial
    keys: Floats = field(default_factory=lambda: np.zeros(0))
    """In order."""
    effects: Floats = field(default_factory=lambda: np.zeros(0))

    def __call__(self, x: Floats, keys: Floats | None) -> Floats:
        """At rows of the columns' variables."""
        return self.polynomial(x) + self.effect(keys)

    def effect(self, keys: Floats | None) -> Floats | float:
        if keys is None or not len(self.keys):
            return 0.0
        return np.append(self.effects, 0.0)[places_in(self.keys, keys)]

    def toward(self, other: "Guide", share: float) -> "Guide":
        effects = (1 - share) * self.effect(other.keys) + share * other.effects
        polynomial = self.polynomial.toward(other.polynomial, share)
        return replace(other, polynomial=polynomial, effects=effects)


def within_reach(link: Link, fitted: Floats) -> Floats:
    return np.clip(fitted, *_REACH[link.name])


def is_in_reach(link: Link, largest: float) -> bool:
    """Whether the link's steps can follow a target that goes up to so much."""
    return link.name != "log" or abs(np.log(largest - link.bounds[0])) < _REACH["log"][1]


def working(
    link: Link, noise: Noise, y: Floats, weights: Floats,
    settings: Floats, fitted: Floats, is_damped: bool = True,
) -> tuple[Floats, Floats]:  # fmt: skip
    """The target on the link's scale, by a straight line through the fit; and its precision."""
    if link.name == "identity":
        return y, weights / noise(settings, fitted) if noise is not EVEN else weights
    near = within_reach(link, fitted)
    slope, variance = link.slope(near), link.variance(near) * noise(settings, near)
    misses = y - link.inverse(near)
    if link.name == "log" and not noise:
        # With even noise a row near 0 has no pull, and its residual must still count in full.
        slope, is_damped = np.maximum(slope, np.abs(misses) / _LONGEST_STEP), False
    residuals = misses / slope
    # Far from its target a row's line is no guide. A shorter step at a greater weight pulls as
    # hard, and so leaves the optimum where it is.
    stiffness = np.maximum(np.abs(residuals) / (_DAMPED_STEP if is_damped else _LONGEST_STEP), 1.0)
    return fitted + residuals / stiffness, weights * slope**2 / variance * stiffness


class Working(NamedTuple):
    y: Floats
    weights: Floats
    settings: Floats
    fitted: Floats
    subjects: Floats | None
    shares: Floats
    """Of its weight, that Huber's threshold leaves each."""


@dataclass(frozen=True, eq=False)
class Copies:
    """Rows of one setting that share an error."""

    keys: Floats
    """Of the settings, in order."""
    clusters: Floats
    """The key that each has in common with its near copies; NaN where its rows stand apart."""
    shares: Floats
    """Of its weight that a row of each keeps."""
    key: Callable[[Floats], Floats]
    """Gives the keys of settings."""


@dataclass(frozen=True, eq=False)
class Errors:
    """It takes rows as they are encoded for `read`, to working rows."""

    read: tuple[Column, ...]
    link: Link = NO_LINK
    noise: Noise = EVEN
    gaps: Gaps = EVEN.gaps
    wild: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Positions, in order."""
    copies: Copies | None = None
    subject_inputs: tuple[int, ...] = ()
    has_subjects: bool = False
    subject_variance: float = 0.0
    """Of their effects, over that of a working row of weight 1."""
    guide: Guide | None = None
    """The fit at which the noise is taken."""
    lowest: float = -np.inf
    """Of the pilot's values. No noise is taken below it, so that no fit can give rows up."""
    latest: Guide | None = None
    """The fit through which the link's straight line goes, if it is not the guide."""
    shift: float = 0.0
    """What the working target is raised by, for the polynomial to be the mean of all subjects."""
    is_damped: bool = True
    """Damping leaves the optimum where it is, but not the covariance and the residuals' size."""
    threshold: float = np.inf
    """Huber's, where weights stand in for that loss: for a working residual of weight 1."""

    def __bool__(self) -> bool:
        is_plain = self.link.name == "identity" and not (self.noise or self.gaps or len(self.wild))
        return not is_plain or self.copies is not None or self.has_subjects

    def subjects(self, batch: Batch, settings: Floats) -> Floats | None:
        """Each row's key."""
        inputs = list(self.subject_inputs)
        return keys_of(settings[:, inputs]) if inputs else batch.groups

    def fitted(self, guide: Guide | None, batch: Batch, keys: Floats | None) -> Floats:
        if guide is None:
            return np.zeros(len(batch))
        return guide(coding.converted(self.read, guide.columns, batch.x), keys)

    @property
    def family(self) -> Noise:
        """How the noise follows a fit away from the guide. Under a logarithm it goes as the mean,
        which makes the objective convex and each reweighting a step of Newton's."""
        return POISSON if self.link.name == "log" and self.noise else EVEN

    def working(self, batch: Batch, is_wild: np.ndarray | bool = False) -> Working:
        keys = self.subjects(batch, settings := coding.settings_of(self.read, batch.x))
        guided = self.fitted(self.guide, batch, keys)
        fitted = guided if self.latest is None else self.fitted(self.latest, batch, keys)
        weights = batch.weights_or_ones() / self.gaps(self.read, batch.x)
        if self.noise and self.noise is not self.family:
            held = np.maximum(guided, self.lowest)
            weights = weights * self.family(settings, held) / self.noise(settings, held)
        y = np.where(is_wild, self.link.inverse(fitted), batch.y)
        y, weights = working(self.link, self.family, y, weights, settings, fitted, self.is_damped)
        sizes = np.abs(y - fitted) * np.sqrt(weights)
        shares = 1 / np.clip(sizes / self.threshold, 1.0, 1e150)
        weights = weights * np.where(is_wild, DISCOUNTED, shares)
        return Working(y, weights, settings, fitted, keys, shares)

    def __call__(self, batch: Batch) -> Batch:
        is_wild = np.isin(batch.positions(), self.wild)
        y, weights, settings, _, groups, _ = self.working(batch, is_wild)
        if (copies := self.copies) is not None:
            keys = copies.key(settings)
            places = places_in(copies.keys, keys)
            weights = weights * np.append(copies.shares, 1.0)[places]
            if groups is None:
                groups = np.where(places < 0, keys, copies.clusters[places])
                groups = np.where(np.isnan(groups), batch.positions(), groups)
        given = batch.y, batch.weights_or_ones() * ~is_wild, settings
        return replace(batch, y=y + self.shift, weights=weights, groups=groups, measured=given)
