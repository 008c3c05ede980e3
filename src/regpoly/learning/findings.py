"""What a user is told of the errors that were learnt."""

from collections.abc import Sequence

import numpy as np

from regpoly.axes import Column, Link
from regpoly.fitted.finding import Finding, note
from regpoly.fitted.noise import PREDICTION, Noise
from regpoly.solvers.fit import Discounted
from regpoly.support.compiled import Floats
from regpoly.support.errors import counted
from regpoly.support.limits import NAMED_ROWS


def of_wild(wild: Discounted) -> Finding:
    pairs = list(zip(wild.places, wild.residuals, strict=False))[:NAMED_ROWS]
    named = ", ".join(f"{place} (off by {residual:.3g})" for place, residual in pairs)
    more = f" and {wild.count - len(pairs):,} more" * (wild.count > len(pairs))
    return Finding(
        "wild",
        f"{counted(wild.count, 'row')} far from all the others did not count in the fit or in its "
        f"errors: {named}{more}. info.discounted lists them. Check them; a fit with a degree or "
        "--terms complete (terms='complete') counts every row.",
        "adequacy",
    )


def of_link(link: Link, target: str) -> list[Finding]:
    if link.is_identity:
        return []
    low, high = link.bounds[0], link.ceiling or link.bounds[1]
    ends = [f"below {low:g}"] * bool(np.isfinite(low)) + [f"above {high:g}"] * bool(
        np.isfinite(high)
    )
    linked = f"The model has a {link.name} link, so it predicts the mean of {target}"
    start = "Predictions are held" if link.name == "identity" else linked
    return [note("link", f"{start}, never {' or '.join(ends)}.")]


def of_noise(noise: Noise, columns: Sequence[Column], fitted: Floats) -> list[Finding]:
    """`fitted` has the values of a fit, which a profile may reach beyond."""
    parts = []
    for profile in noise.profiles:
        name = (
            "the prediction" if profile.position == PREDICTION else columns[profile.position].name
        )
        steps = np.diff(profile.values)
        is_ordered = (
            not hasattr(columns[profile.position], "levels") or profile.position == PREDICTION
        )
        share = steps.sum() / max(np.abs(steps).sum(), 1e-300) * is_ordered
        way = "rises with" if share > 0.7 else "falls with" if share < -0.7 else "varies with"
        values = np.array(profile.values)
        if profile.position == PREDICTION:
            values = np.interp(fitted, profile.points, values)
        parts.append(f"{way} {name} ({_fold(np.exp(np.ptp(values)))})")
    if noise.gaps:
        at, share = max(noise.gaps.shares, key=lambda pair: pair[1])
        others = ", and less so at other gaps" * (len(noise.gaps.shares) > 1)
        parts.append(f"rises where {columns[at].name} is missing ({_fold(1 + share)}){others}")
    text = f"The noise's deviation {', and '.join(parts)}. Intervals follow it."
    return [note("noise", text)] * bool(parts)


def _fold(variances: float) -> str:
    """A ratio of variances, as one of deviations to two digits."""
    return f"{float(f'{variances**0.5:.2g}'):,g}-fold"
