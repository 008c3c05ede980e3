"""The links that a target's values allow."""

import math

import numpy as np

from regpoly.axes import NO_LINK, Link
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError

# So large a share of the rows at the very end of the range shows that the target stops there.
_PILED = 0.05


def links_for(y: Floats, low: float, high: float) -> list[Link]:
    """From a sample, and the ends of all the rows. The plainest comes first."""
    is_piled = [np.count_nonzero(y == end) > max(_PILED * len(y), 2) for end in (low, high)]
    if low == high:
        return [NO_LINK]
    if (low, high) == (0, 1) and np.isin(y, (0, 1)).all():
        return [_link("logit", y, 0.0, 1.0)]
    floor = 0.0 if low > 0 and not all(is_piled) else low if low == 0 or is_piled[0] else None
    if floor is None:
        return [NO_LINK]
    ceiling = high if all(is_piled) else 1.0 if floor == 0 and high <= 1 else None
    bounded = [] if ceiling is None else [_link("logit", y, floor, ceiling)]
    return [NO_LINK, *bounded, *[_link("log", y, floor, None)] * (not all(is_piled))]


def bounds_of(y: Floats, low: float, high: float) -> tuple[float, float]:
    """The tightest of any link that the values allow."""
    bounds = [link.bounds for link in links_for(y, low, high)]
    return max(floor for floor, _ in bounds), min(ceiling for _, ceiling in bounds)


def stated_link(spec: Spec, target: str, y: Floats, low: float, high: float) -> Link:
    if (name := spec.link) == "identity":
        return NO_LINK
    is_decay = name == "log" and low < 0 < float(y.mean())
    if is_decay and spec.noise == "constant":
        return Link("log", 0.0, crossed=True)
    ceiling = 1.0 if name == "logit" else None
    if low < 0 or high > (ceiling or math.inf) or high == 0 or low == ceiling:
        needed = "from 0 to 1" if ceiling else "of 0 or more"
        noisy = " If noise takes readings below 0, add --noise constant (noise='constant')."
        raise RegpolyError(
            f"link={name!r} needs values {needed} that are not all on a bound, but {target!r} runs "
            f"from {low:g} to {high:g}. Correct or rescale the values, or leave link out."
            + noisy
            * is_decay
        )
    if not suits(link := _link(name, y, 0.0, ceiling), spec):
        raise RegpolyError(
            f"loss='huber' does not combine with link={name!r} where {target!r} lies on a bound, "
            "as counts of 0 do: it would take the other rows for wild. Leave one of them out."
        )
    return link


def suits(link: Link, spec: Spec) -> bool:
    """Noise on a bound is all to one side, where Huber's loss would discount it."""
    return spec.loss == "squared" or not link.reached


def _link(name: str, y: Floats, low: float, high: float | None) -> Link:
    is_whole = bool((y == np.round(y)).all())
    reached = bool(np.isin(y, (low, high or low)).any())
    return Link("log" if name == "log" else "logit", low, high, reached, whole=is_whole)
