"""Intervals in the target's own units, and within the values that it can take."""

import numpy as np
from msgspec import structs
from scipy.special import betaincinv, gammaincinv, ndtr

from regpoly.axes import Link
from regpoly.fitted.fitted import Fitted
from regpoly.predict.points import Points, noise_at, variance_at
from regpoly.support.compiled import Floats


def band(
    model: Fitted, points: Points, fitted: Floats, level: float, noise: Floats | float,
    added: Floats | float = 0.0,
) -> tuple[Floats, Floats]:  # fmt: skip
    """`noise` is 1/w for new measurements in a prediction interval, and 0 in a confidence one.

    `added` is any further variance, on the polynomial's scale.
    """
    reach, link, scale = model.uncertainty.reach(level), model.link, model.scale
    variance, of_noise = variance_at(model, points) + added, noise * noise_at(model, points, fitted)
    half = reach * np.sqrt(variance + of_noise * (link.name == "identity"))
    if link.name != "identity":
        # Wilson's interval, not Wald's, which has no end where the rows say little, as of zeros.
        half = 2 * np.arcsinh(half / 2)
    if link.name == "identity" or not np.any(noise):
        ends = scale.inverse(fitted - half), scale.inverse(fitted + half)
        return ends if scale.is_rising else ends[::-1]
    with np.errstate(all="ignore"):
        # A link bends, so the mean's own deviation is taken over its whole interval.
        # A ceiling does not make it any surer.
        unheld = structs.replace(link, ceiling=None).inverse
        of_mean = (unheld(fitted + half) - unheld(fitted - half)) / (2 * reach)
        mean, deviation = link.inverse(fitted), np.sqrt(of_mean**2 + of_noise)
        if link.crossed:
            return mean - reach * deviation, mean + reach * deviation
        return _bounded(link, mean, deviation, reach)


def confined_band(
    model: Fitted, points: Points, fitted: Floats, level: float, noise: Floats | float,
    added: Floats | float = 0.0,
) -> tuple[Floats, Floats]:  # fmt: skip
    """`band`, within the target's support. Where a line has gone past that, it bounds nothing."""
    low, high = band(model, points, fitted, level, noise, added)
    floor, ceiling = model.info.support
    if floor is not None:
        low = np.where(fitted >= floor, np.maximum(low, floor), low)
    if ceiling is not None:
        high = np.where(fitted <= ceiling, np.minimum(high, ceiling), high)
    return low, high


def _bounded(link: Link, mean: Floats, deviation: Floats, reach: float) -> tuple[Floats, Floats]:
    """From the gamma or beta distribution of this mean and deviation, which respects the bounds."""
    (least, most), chances = link.bounds, ndtr(np.array([[-reach], [reach]]))
    if link.name == "log":
        shape = np.clip(((mean - least) / deviation) ** 2, 1e-3, 1e30)
        low, high = least + gammaincinv(shape, chances) * (mean - least) / shape
        # Where the deviation dwarfs the mean, the gamma's quantiles fall back toward the bound.
        high = np.maximum(high, mean + reach * deviation)
    else:
        share = np.clip((mean - least) / (most - least), 1e-12, 1 - 1e-12)
        size = np.clip(share * (1 - share) * ((most - least) / deviation) ** 2 - 1, 1e-3, 1e12)
        low, high = least + (most - least) * betaincinv(share * size, (1 - share) * size, chances)
    # Neither puts a value on a bound. Within a deviation of one they are densest there, and their
    # quantile swings by decades with the deviation's last digit.
    near = (reach if link.reached else min(reach, 1.0)) * deviation
    low, high = (
        np.where(mean - near <= least, least, low),
        np.where(mean + near >= most, most, high),
    )
    if link.whole:
        low, high = np.round(low), np.round(high)
    return np.clip(low, least, mean), np.clip(high, mean, most)
