"""How the noise varies: a Gamma regression of the residuals' sizes, a profile at a time.

Sizes and not squares, so that a few rows in a long tail do not decide it. But where many rows lie
on a bound, as small counts do, their noise is all in that tail, and only squares measure it.
"""

import numpy as np
from scipy.special import chdtrc

from regpoly.fitted.noise import EVEN, PREDICTION, Noise, Profile
from regpoly.support.compiled import Floats

# A profile is taken if chance would gain as much from any of them once in a hundred tables,
# and it moves the deviation by a tenth.
_CHANCE, LEAST_CHANGE = 0.01, 0.1
_MOST_PROFILES, _MOST_POINTS = 8, 7
# Of the sizes and the squares of normal noise, relative to their mean.
_NORMAL_DISPERSION = {1: np.pi / 2 - 1, 2: 2.0}


def learnt_noise(
    residuals: Floats, settings: Floats, fitted: Floats, is_level: list[bool], insist: bool,
    power: int,
) -> Noise:  # fmt: skip
    """With `insist`, the likeliest profile is taken however faint it is."""
    if not residuals.any():
        return EVEN
    sizes, count = np.abs(residuals) ** power, len(residuals)
    sizes /= sizes.mean()
    along = {PREDICTION: fitted} | dict(enumerate(settings.T))
    points = {at: _points(values, at >= 0 and is_level[at]) for at, values in along.items()}
    hats = {at: _hats(along[at], at_) for at, at_ in points.items() if 1 < len(at_) < count / 2}
    chosen: list[int] = []
    logs, coef = np.zeros(count), np.zeros(1)
    while len(chosen) < min(_MOST_PROFILES, len(hats)):
        excess = sizes * np.exp(-logs) - 1
        dispersion = max(float(excess.var()), _NORMAL_DISPERSION[power])
        gains = {at: _explained(each, excess) for at, each in hats.items() if at not in chosen}
        chances = {at: chdtrc(len(hats[at]) - 1, gain / dispersion) for at, gain in gains.items()}
        best = min(gains, key=lambda at: (chances[at], -gains[at]))
        is_clear = chances[best] * len(hats) < _CHANCE and gains[best] > LEAST_CHANGE**2 * count
        if not is_clear and (chosen or not insist):
            break
        chosen.append(best)
        design = np.vstack([np.ones(count), *(hats[at] for at in chosen)])
        logs, coef = _fitted(design, sizes, logs, dispersion)
    if not chosen:
        return EVEN
    logs, coef = logs / power, coef / power
    level = float(np.log(np.square(residuals * np.exp(-logs)).mean()))
    parts = np.split(2 * coef[1:], np.cumsum([len(points[at]) for at in chosen])[:-1])
    parts[0] = parts[0] + 2 * coef[0] + level
    profiles = (
        Profile(at, tuple(points[at].tolist()), tuple(values.tolist()))
        for at, values in zip(chosen, parts, strict=True)
    )
    least, most = np.quantile(2 * logs + level, [0.01, 1]).tolist()
    return Noise(tuple(profiles), (least, most))


def _points(values: Floats, is_level: bool) -> Floats:
    """Every level; or quantiles, of which more rows afford more."""
    if is_level:
        return np.unique(values)
    count = int(np.clip(len(values) ** (1 / 3) / 1.5, 2, _MOST_POINTS))
    return np.unique(np.quantile(values, np.linspace(0.01, 0.99, count)))


def _hats(values: Floats, points: Floats) -> Floats:
    return np.array([np.interp(values, points, peak) for peak in np.eye(len(points))])


def _explained(hats: Floats, excess: Floats) -> float:
    """The score statistic, but for the dispersion."""
    pulls = hats @ (excess - excess.mean())
    return float(pulls @ np.linalg.solve(hats @ hats.T + 1e-9 * np.eye(len(hats)), pulls))


def _fitted(
    design: Floats, sizes: Floats, logs: Floats, dispersion: float
) -> tuple[Floats, Floats]:
    """By Fisher scoring, with each value held loosely at zero. Steps are capped, for safety."""
    hold = np.diag(np.append(0, np.full(len(design) - 1, dispersion)))
    inverse = np.linalg.inv(design @ design.T + hold)
    coef = inverse @ design @ logs
    for _ in range(40):
        step = inverse @ (design @ (sizes * np.exp(-coef @ design) - 1) - hold @ coef)
        length = np.abs(step @ design).max()
        coef = coef + step / max(length, 1.0)
        if length < 0.01:
            break
    return coef @ design, coef
