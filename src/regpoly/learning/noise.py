"""How the noise varies: a Gamma regression of squared residuals, a profile at a time."""

import numpy as np
from scipy.special import chdtrc

from regpoly.fitted.noise import EVEN, PREDICTION, Noise, Profile
from regpoly.support.compiled import Floats

# A profile is taken if chance would gain as much from any of them once in a hundred tables,
# and it gains this many nats a row, which takes a spread that varies by a fifth.
_CHANCE, _LEAST_GAIN = 0.01, 0.005
_MOST_PROFILES, _MOST_POINTS = 8, 7


def learnt_noise(
    squares: Floats, settings: Floats, fitted: Floats, is_level: list[bool], insist: bool = False
) -> Noise:
    """`squares` have the noise's variance for their mean. With `insist`, one profile is taken."""
    if not squares.any():
        return EVEN
    level, count = float(np.log(squares.mean())), len(squares)
    squares = squares / squares.mean()
    along = {PREDICTION: fitted} | dict(enumerate(settings.T))
    points = {at: _points(own, at >= 0 and is_level[at]) for at, own in along.items()}
    hats = {at: _hats(along[at], own) for at, own in points.items() if 1 < len(own) < count / 2}
    chosen: list[int] = []
    logs, coef = np.zeros(count), np.zeros(1)
    while len(chosen) < min(_MOST_PROFILES, len(hats)):
        excess = squares * np.exp(-logs) - 1
        # Long tails scatter the squares more than normal noise does, and weaken the evidence.
        dispersion = max(float(excess.var()), 2.0)
        gains = {at: _explained(own, excess) for at, own in hats.items() if at not in chosen}
        chances = {at: chdtrc(len(hats[at]) - 1, own / dispersion) for at, own in gains.items()}
        best = min(gains, key=lambda at: (chances[at], -gains[at]))
        is_clear = chances[best] * len(hats) < _CHANCE and gains[best] / 4 > _LEAST_GAIN * count
        if not is_clear and (chosen or not insist):
            break
        chosen.append(best)
        logs, coef = _fitted(
            np.vstack([np.ones(count), *(hats[at] for at in chosen)]), squares, logs, dispersion
        )
    if not chosen:
        return EVEN
    parts = np.split(coef[1:], np.cumsum([len(points[at]) for at in chosen])[:-1])
    parts[0] = parts[0] + coef[0] + level
    profiles = (
        Profile(at, tuple(points[at].tolist()), tuple(own.tolist()))
        for at, own in zip(chosen, parts, strict=True)
    )
    least, most = np.quantile(logs + level, [0.005, 1]).tolist()
    return Noise(tuple(profiles), (least, most))


def _points(values: Floats, is_level: bool) -> Floats:
    """Every level; or quantiles, of which more rows afford more."""
    if is_level:
        return np.unique(values)
    count = int(np.clip(len(values) ** (1 / 3) / 1.5, 2, _MOST_POINTS))
    return np.unique(np.quantile(values, np.linspace(0.01, 0.99, count)))


def _hats(values: Floats, points: Floats) -> Floats:
    return np.array([np.interp(values, points, own) for own in np.eye(len(points))])


def _explained(hats: Floats, excess: Floats) -> float:
    """The score statistic, but for the dispersion."""
    pulls = hats @ (excess - excess.mean())
    return float(pulls @ np.linalg.lstsq(hats @ hats.T, pulls)[0])


def _fitted(
    design: Floats, squares: Floats, logs: Floats, dispersion: float
) -> tuple[Floats, Floats]:
    """By Fisher scoring, with each value held loosely at zero. Steps are capped, for safety."""
    hold = np.diag(np.append(0, np.full(len(design) - 1, dispersion / 4)))
    inverse = np.linalg.inv(design @ design.T + hold)
    coef = inverse @ design @ logs
    for _ in range(40):
        step = inverse @ (design @ (squares * np.exp(-coef @ design) - 1) - hold @ coef)
        length = np.abs(step @ design).max()
        coef = coef + step / max(length, 1.0)
        if length < 0.01:
            break
    return coef @ design, coef
