"""How the noise varies: a Gamma regression of the residuals' sizes, a profile at a time.

Sizes and not squares, so that a few rows in a long tail do not decide it. But where many rows lie
on a bound, as small counts do, their noise is all in that tail, and only squares measure it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from regpoly.fitted.noise import EVEN, PREDICTION, Noise, Profile
from regpoly.support.compiled import Floats
from regpoly.support.totals import totals_by

# A profile is taken if chance would gain as much from any of them once in a hundred tables,
# and it moves the deviation by a tenth.
_CHANCE, LEAST_CHANGE = 0.01, 0.1
_MOST_PROFILES, _MOST_POINTS = 8, 7
# Of the sizes and the squares of normal noise, relative to their mean.
_NORMAL_DISPERSION = {1: np.pi / 2 - 1, 2: 2.0}
# A profile follows a value's logarithm where that gains so many nats, and in steps of this.
_POWER_GAIN, _STEP = 2.0, 0.25


class _Hats(NamedTuple):
    """The functions of which a profile is a sum. Each is straight between the points."""

    points: Floats
    heights: Floats
    """Functions × points."""

    @classmethod
    def even(cls, values: Floats, is_level: bool) -> "_Hats":
        points = np.unique(values) if is_level else _quantiles(values)
        return cls(points, np.eye(len(points)))

    def logarithmic(self, values: Floats, zero: float) -> "_Hats":
        """Over the logarithm of the values' size, for noise that goes as a power of it. That levels
        off among the smallest tenth, as an instrument's does near a blank."""
        values = values - zero
        floor = np.quantile(np.abs(np.unique(values[values != 0])), 0.1)
        low, high = np.arcsinh(np.array([self.points[0] - zero, values.max()]) / floor)
        steps = np.linspace(low, high, 2 + int((high - low) / _STEP))
        points = np.unique(zero + floor * np.sinh(steps))
        logs = np.log(np.hypot(values, floor))
        hats = _Hats.even(logs, False).continued(logs.max())
        return _Hats(points, hats(np.log(np.hypot(points - zero, floor))))

    def continued(self, end: float) -> "_Hats":
        """With their last slope, for one more span at most. A row far up a long tail would
        otherwise have the noise of much smaller ones, and outweigh all the rest."""
        if len(self.points) < 2 or end <= self.points[-1]:
            return self
        width = self.points[-1] - self.points[-2]
        reach = min((end - self.points[-1]) / width, 1.0)
        last = self.heights[:, -1] + reach * (self.heights[:, -1] - self.heights[:, -2])
        points = np.append(self.points, self.points[-1] + reach * width)
        return _Hats(points, np.column_stack([self.heights, last]))

    def __call__(self, values: Floats) -> Floats:
        return np.array([np.interp(values, self.points, heights) for heights in self.heights])


class _ScoreTest:
    """Of the even hats on some points. A row lies under two at most, so none is written out."""

    def __init__(self, points: Floats, values: Floats) -> None:
        self.freedom = len(points) - 1
        places = np.interp(values, points, np.arange(len(points)))
        self._below = np.minimum(places.astype(np.int64), self.freedom - 1)
        self._share = places - self._below
        shared = totals_by(self._below, self._share * (1 - self._share), self.freedom)
        gram = np.diag(shared, 1) + np.diag(shared, -1)
        gram += np.diag(self._sums(np.ones(len(values))) - gram.sum(axis=1) + 1e-9)
        self._inverse = np.linalg.inv(gram)

    def _sums(self, values: Floats) -> Floats:
        """Their product with each hat."""
        above = totals_by(self._below, values * self._share, self.freedom + 1)
        sums = totals_by(self._below, values, self.freedom + 1) - above
        sums[1:] += above[:-1]
        return sums

    def __call__(self, excess: Floats) -> float:
        """The statistic, but for the dispersion."""
        pulls = self._sums(excess - excess.mean())
        return float(pulls @ self._inverse @ pulls)


def learnt_noise(
    residuals: Floats, settings: Floats, fitted: Floats, is_level: list[bool], insist: bool,
    power: int, is_linked: bool,
) -> Noise:  # fmt: skip
    """With `insist`, the likeliest profile is taken however faint it is. Under a link, the zero of
    `fitted` lies wherever the target's units put it, so its least value takes that place."""
    if not residuals.any():
        return EVEN
    sizes, count = np.abs(residuals) ** power, len(residuals)
    sizes /= sizes.mean()
    along = {PREDICTION: fitted} | dict(enumerate(settings.T))
    offered = {at: _Hats.even(values, at >= 0 and is_level[at]) for at, values in along.items()}
    tests = {
        at: _ScoreTest(hats.points, along[at])
        for at, hats in offered.items()
        if 1 < len(hats.points) < count / 2
    }
    chosen: dict[int, _Hats] = {}
    design = np.ones((1, count))
    logs, coef = np.zeros(count), np.zeros(1)
    while len(chosen) < min(_MOST_PROFILES, len(tests)):
        excess, dispersion = sizes * np.exp(-logs) - 1, _dispersion(sizes, logs, power)
        gains = {at: test(excess) for at, test in tests.items() if at not in chosen}
        chances = {at: chdtrc(tests[at].freedom, gain / dispersion) for at, gain in gains.items()}
        best = min(gains, key=lambda at: (chances[at], -gains[at]))
        chance = chances[best]
        if chance * len(tests) >= _CHANCE and power == 1 and not chosen:
            chance = _by_ranks(fitted, sizes)
        is_clear = chance * len(tests) < _CHANCE and gains[best] > LEAST_CHANGE**2 * count
        if not is_clear and (chosen or not insist):
            break
        ways, designs = [offered[best]], [np.vstack([design, offered[best](along[best])])]
        if power == 1 and (best == PREDICTION or not is_level[best]):
            zero = fitted.min() if is_linked and best == PREDICTION else 0.0
            ways.append(offered[best].logarithmic(along[best], zero))
            designs.append(np.vstack([design, ways[-1](along[best])]))
        fits = [_fitted(each, sizes, logs, power) for each in designs]
        losses = [np.sum(fit + sizes * np.exp(-fit)) for fit, _ in fits]
        pick = int(losses[0] - losses[-1] > _POWER_GAIN * _dispersion(sizes, fits[-1][0], power))
        chosen[best], design, (logs, coef) = ways[pick], designs[pick], fits[pick]
    if not chosen:
        return EVEN
    logs, coef = logs / power, coef / power
    level = float(np.log(np.square(residuals * np.exp(-logs)).mean()))
    parts = np.split(2 * coef[1:], np.cumsum([len(way.heights) for way in chosen.values()])[:-1])
    parts[0] = parts[0] + 2 * coef[0] + level
    profiles = (
        Profile(at, tuple(way.points.tolist()), tuple((part @ way.heights).tolist()))
        for (at, way), part in zip(chosen.items(), parts, strict=True)
    )
    least, most = np.quantile(2 * logs + level, [0.01, 1]).tolist()
    return Noise(tuple(profiles), (least, most))


def _quantiles(values: Floats) -> Floats:
    """More rows afford more."""
    count = int(np.clip(len(values) ** (1 / 3) / 1.5, 2, _MOST_POINTS))
    ranks = np.linspace(0.01, 0.99, count) * (len(values) - 1)
    return np.unique(np.interp(ranks, np.arange(len(values)), np.sort(values)))


def _by_ranks(fitted: Floats, sizes: Floats) -> float:
    """Spearman's test. Where sizes span decades, the largest few are all that a score test sees."""
    first, second = (
        np.argsort(np.argsort(values)) - (len(values) - 1) / 2 for values in (fitted, sizes)
    )
    return float(chdtrc(1, (len(sizes) - 1) * (first @ second / (first @ first)) ** 2))


def _dispersion(sizes: Floats, logs: Floats, power: int) -> float:
    return max(float((sizes * np.exp(-logs)).var()), _NORMAL_DISPERSION[power])


def _fitted(design: Floats, sizes: Floats, logs: Floats, power: int) -> tuple[Floats, Floats]:
    """A loose first fit shows how far the sizes scatter about their profiles, and those about zero.
    It also follows a long tail, so there it counts for less, and for squares not at all."""
    normal, spread = _NORMAL_DISPERSION[power], 0.0
    if power == 1:
        logs, coef = _scored(design, sizes, logs, normal)
        spread = float(np.square(coef[1:]).mean())
    dispersion = _dispersion(sizes, logs, power)
    return _scored(design, sizes, logs, dispersion / max(spread * normal / dispersion, 1.0))


def _scored(design: Floats, sizes: Floats, logs: Floats, rows: float) -> tuple[Floats, Floats]:
    """By Fisher scoring. Each value is held at zero as by so many rows, and steps are capped."""
    hold = np.diag(np.append(0, np.full(len(design) - 1, rows)))
    inverse = np.linalg.inv(design @ design.T + hold)
    coef = inverse @ design @ logs
    for _ in range(40):
        step = inverse @ (design @ (sizes * np.exp(-coef @ design) - 1) - hold @ coef)
        length = np.abs(step @ design).max()
        coef = coef + step / max(length, 1.0)
        if length < 0.01:
            break
    return coef @ design, coef
