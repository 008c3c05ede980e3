"""Powers of the target and of inputs by likelihood: Box–Cox, and advice on a fit that has none."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.linalg import qr

from regpoly.axes import NAMED_TRANSFORMS, Number, Power
from regpoly.fitted.finding import Finding, note
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.info import Info
from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import expand
from regpoly.rows.batches import Batch, HeldRows
from regpoly.rows.dataset import Dataset
from regpoly.search.offer import Offer
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.names import quoted
from regpoly.terms import TermSet

_TARGET = -1
_REACH, _MOST_STEPS = 4.0, 60
_NORMAL_95 = 1.959963984540054
_ROWS, _TERMS, _DEGREE = 20_000, 300, 4
_ADVICE_ROWS, _ADVICE_TERMS, _ADVICE_COLUMNS = 400, 60, 9
# Advice needs this much evidence, and a mean squared error that falls to this share.
_CLEAR_DEVIANCE, _CLEAR_SHARE = 16.0, 0.6

Powers = Mapping[int, float]
"""By the number of a variable, or _TARGET."""


class _Deviance:
    """−2 log likelihood of least squares on some terms, after powers of some columns."""

    def __init__(self, rows: Batch, terms: TermSet, centring: Floats, intercept: bool) -> None:
        self._rows, self._terms, self._intercept = rows, terms, intercept
        self._centring = centring * terms.movable * intercept
        self._root = np.sqrt(rows.weights_or_ones())
        self._size = float(np.linalg.norm(self._root * rows.y)) or 1.0
        self._last: tuple[Powers | None, Floats] = None, np.zeros(0)

    def __call__(self, powers: Powers) -> float:
        residuals = self.residuals(powers)
        return len(residuals) * float(np.log(residuals @ residuals + 1e-26))

    def residuals(self, powers: Powers) -> Floats:
        """As shares of the target's size. Those that overflow are merely huge."""
        y = self._rows.y
        with np.errstate(over="ignore", invalid="ignore"):
            if _TARGET in powers:
                # In units of the geometric mean, the Jacobian is the same for every power.
                middle = np.exp(np.log(y).mean())
                y = middle * _scaled_power(y, middle, powers[_TARGET], self._intercept)
            span = self._span({v: power for v, power in powers.items() if v != _TARGET})
            target = self._root * y / self._size
            return np.fmax(np.fmin(target - span @ (target @ span), 1e50), -1e50)

    def refined(self, start: Powers, held: int | None = None) -> Powers:
        """The nearest optimum. Powers trade off along a narrow valley, so they move together."""
        from scipy.optimize import least_squares

        if not (free := [v for v in start if v != held]):
            return start

        def moved(values: Floats) -> Powers:
            return {**start, **dict(zip(free, values.tolist(), strict=True))}

        found = least_squares(
            lambda values: self.residuals(moved(values)), [start[v] for v in free],
            bounds=(-_REACH, _REACH), method="dogbox", gtol=None, max_nfev=_MOST_STEPS,
        )  # fmt: skip
        return moved(found.x)

    def _span(self, powers: Powers) -> Floats:
        if self._last[0] != powers:
            x = np.array(self._rows.x)
            for v, power in powers.items():
                x[:, v] = _scaled_power(x[:, v], x[:, v].mean(), power, bool(self._centring[v]))
            basis = Basis.spanning(x.mean(axis=0) * self._centring, x.min(axis=0), x.max(axis=0))
            kept = np.append(np.zeros(int(self._intercept), np.int64), self._terms.offered)
            values = expand(self._terms.tree, basis, x, self._root)[kept].T
            values /= np.maximum(np.linalg.norm(values, axis=0), 1e-300)
            q, r, _ = qr(values, mode="economic", pivoting=True, check_finite=False)
            self._last = powers, q[:, np.abs(r.diagonal()) > 1e-11]
        return self._last[1]


def _scaled_power(values: Floats, middle: float, power: float, may_shift: bool) -> Floats:
    """The power in units where its slope at `middle` is 1/middle. A shift keeps it smooth at 0."""
    if not power:
        return np.log(values / middle if may_shift else values)
    logs = power * np.log(values / middle)
    return (np.expm1(logs) if may_shift else np.exp(logs)) / power


def box_cox(data: Dataset, spec: Spec, names: list[str]) -> tuple[dict[str, Power], list[str]]:
    """The likeliest power of each of these columns, and a note with its interval."""
    places = {name: _place(data, name) for name in names}
    rows, offer = data.rows.sample(_ROWS), Offer(data, spec)
    room = min(_TERMS, len(rows) - 2 - len(names))
    degrees = [d for d in offer.degrees or range(1, _DEGREE + 1) if offer.count(d) <= room]
    if not degrees:
        raise RegpolyError(
            f"a Box–Cox power needs at most {_TERMS} terms, and a few more rows than terms. "
            "Lower the degree, or name the transform."
        )
    trials = []
    for degree in degrees:
        deviance = _Deviance(rows, offer.terms(degree), data.centred, spec.intercept)
        powers = _likeliest(deviance, list(places.values()))
        # Among degrees, Schwarz's criterion keeps extra terms from doing the power's work.
        trials.append(
            (deviance(powers) + offer.count(degree) * np.log(len(rows)), deviance, powers)
        )
    _, deviance, powers = min(trials, key=lambda trial: trial[0])
    sampled = f", from {len(rows):,} of the rows" * (len(rows) < data.rows.count)
    notes = [
        f"Box–Cox power of {quoted(name)}: {powers[v]:.4g} "
        f"(95% interval {_end(deviance, powers, v, -1)} to {_end(deviance, powers, v, 1)}"
        f"{sampled})."
        for name, v in places.items()
    ]
    return {name: Power(powers[v]) for name, v in places.items()}, notes


def _place(data: Dataset, name: str) -> int:
    place = next(
        (v for v, variable in enumerate(data.variables) if variable.column.name == name), _TARGET
    )
    if (least := data.extent.low[place]) <= 0:
        raise RegpolyError(
            f"{name!r} goes down to {least:g}, but a Box–Cox power needs positive values. "
            "Give a power with a shift, as rp.Power(0.5, shift=...) does, or remove those rows."
        )
    return place


def _likeliest(deviance: _Deviance, places: list[int]) -> Powers:
    """From the best half-integer of each column in turn, and from a law of powers."""
    coarse: Powers = dict.fromkeys(places, 1.0)
    for v in places:
        grid = np.arange(-_REACH, _REACH + 0.25, 0.5).tolist()
        coarse = min(({**coarse, v: power} for power in grid), key=deviance)
    starts = [coarse, dict.fromkeys(places, 0.0)]
    best = min(map(deviance.refined, starts[: len(places)]), key=deviance)
    # Closer to zero than this, a power would lose the digits that the logarithm keeps.
    return {v: round(power, 4) * (abs(power) > 1e-3) for v, power in best.items()}


def _end(deviance: _Deviance, best: Powers, v: int, side: int) -> str:
    """Of a profile interval: at each value of this power, the others take their likeliest."""
    from scipy.optimize import brentq

    lowest, profile = deviance(best), {0.0: best}

    @cache
    def deviations(step: float) -> float:
        nearest = profile[min(profile, key=lambda known: abs(known - step))]
        profile[step] = deviance.refined({**nearest, v: best[v] + side * step}, held=v)
        return max(deviance(profile[step]) - lowest, 0.0) ** 0.5

    furthest = _REACH - side * best[v]
    inner, outer = 0.0, min(0.01, furthest)
    while (reached := deviations(outer)) < _NORMAL_95:
        if outer == furthest:
            return f"past {side * _REACH:g}"
        inner, outer = outer, min(outer * 1.2 * _NORMAL_95 / max(reached, 0.2), furthest)
    step = brentq(lambda step: deviations(step) - _NORMAL_95, inner, outer, xtol=1e-5)
    return f"{best[v] + side * step:.3g}"


def advice_on(
    model: Fitted, data: Dataset, spec: Spec, terms: TermSet,
    refit: Callable[[Dataset, Spec], Fitted],
) -> list[Finding]:  # fmt: skip
    """A note names the transform or link that would clearly help the same terms, if one does.

    The likelihood proposes it, and a fit that follows the advice must bear it out.
    """
    extent, info = data.extent, model.info
    names = {
        v: variable.column.name
        for v, variable in enumerate(data.variables)
        if isinstance(variable.column, Number) and not variable.column.extras
    }
    names |= {_TARGET: data.target}
    # Over less than a doubling, every power is nearly a straight line.
    places = [v for v in names if 0 < 2 * extent.low[v] < extent.high[v]]
    small = len(terms) <= min(_ADVICE_TERMS, data.rows.count - 5) and len(places) <= _ADVICE_COLUMNS
    if not (places and small and len(terms)) or info.mixture or info.loss != "squared":
        return []
    rows = data.rows.sample(_ADVICE_ROWS)
    deviance = _Deviance(rows, terms, data.centred, info.fit_intercept)
    plain = deviance({})
    best, v, name = min(
        (deviance({v: transform.power}), v, name)
        for v in sorted(places)
        for name, transform in NAMED_TRANSFORMS.items()
    )
    share = np.exp((best - plain) / len(rows))
    if plain - best < _CLEAR_DEVIANCE or share > _CLEAR_SHARE:
        return []
    transform = NAMED_TRANSFORMS[name]
    if is_link := v == _TARGET and name == "log":
        if spec.descent or spec.tolerance or spec.structure.through:
            return []
        advice = 'with a link: try link="log" (--link log)'
    else:
        advice = (
            f"with {transform.written(quoted(names[v]))}: "
            f"try transform={{{names[v]!r}: {name!r}}} (--transform)"
        )
    sample = replace(data.plain, rows=HeldRows(data.plain.rows.sample(_ADVICE_ROWS)), groups=None)
    sample, spec = sample.mapped(lambda batch: batch), _settled(spec, info)
    advised = (
        replace(spec, link="log") if is_link else replace(spec, transforms={names[v]: transform})
    )
    try:
        before, after = (refit(sample, request).info.train_rmse for request in (spec, advised))
    except RegpolyError:
        return []
    is_better = after**2 < _CLEAR_SHARE * before**2
    return [note("advice", f"The same terms fit clearly better {advice}.")] * is_better


def _settled(spec: Spec, info: Info) -> Spec:
    """With what the fit chose, and nothing left to choose."""
    return replace(
        spec, degrees=None if spec.listed else (info.degree,), alphas=(info.alpha,),
        penalty=info.penalty, center=info.center, cv=None, tolerance=None,
    )  # fmt: skip
