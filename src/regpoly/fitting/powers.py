"""Powers of the target and of inputs by likelihood: Box–Cox, and advice on a fit that has none."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy.linalg import qr

from regpoly.axes import NAMED_TRANSFORMS, Number, Power
from regpoly.fitted.finding import Finding, note
from regpoly.fitted.fitted import Fitted
from regpoly.polynomial import Basis
from regpoly.polynomial.expansion import expand
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.search.offer import Offer
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.names import quoted
from regpoly.terms import TermSet

_TARGET = -1
_REACH = 4.0
_CHI_SQUARED_95 = 3.841458820694124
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
        self._last: tuple[Powers | None, Floats] = None, np.zeros(0)

    def __call__(self, powers: Powers) -> float:
        y = self._rows.y
        if _TARGET in powers:
            # In units of the geometric mean, the Jacobian is the same for every power.
            middle = np.exp(np.log(y).mean())
            y = middle * _scaled_power(y, middle, powers[_TARGET], self._intercept)
        target, span = self._root * y, self._span({v: p for v, p in powers.items() if v != _TARGET})
        squares = np.square(target - span @ (target @ span)).sum()
        return len(y) * float(np.log(squares + 1e-26 * (target @ target) + 1e-300))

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
        powers = dict.fromkeys(places.values(), 1.0)
        for v in [*powers] * (1 if len(powers) == 1 else 4):
            powers[v] = _lowest(partial(_along, deviance, powers, v))
        # Among degrees, Schwarz's criterion keeps extra terms from doing the power's work.
        trials.append(
            (deviance(powers) + offer.count(degree) * np.log(len(rows)), deviance, powers)
        )
    _, deviance, powers = min(trials, key=lambda trial: trial[0])
    sampled = f", from {len(rows):,} of the rows" * (len(rows) < data.rows.count)
    notes = [
        f"Box–Cox power of {quoted(name)}: {powers[v]:.4g} "
        f"(95% interval {_interval(partial(_along, deviance, powers, v), powers[v])}{sampled})."
        for name, v in places.items()
    ]
    return {name: Power(powers[v]) for name, v in places.items()}, notes


def _place(data: Dataset, name: str) -> int:
    place = next((v for v, own in enumerate(data.variables) if own.column.name == name), _TARGET)
    if (least := data.extent.low[place]) <= 0:
        raise RegpolyError(
            f"{name!r} goes down to {least:g}, but a Box–Cox power needs positive values. "
            "Give a power with a shift, as rp.Power(0.5, shift=...) does, or remove those rows."
        )
    return place


def _along(deviance: _Deviance, powers: Powers, v: int, power: float) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.fmin(deviance({**powers, v: float(power)}), 1e300))


def _lowest(deviance: "partial[float]") -> float:
    from scipy.optimize import minimize_scalar

    start = min(np.arange(-_REACH, _REACH + 0.25, 0.5), key=deviance)
    bounds = max(start - 0.5, -_REACH), min(start + 0.5, _REACH)
    found = minimize_scalar(deviance, bounds=bounds, method="bounded", options={"xatol": 1e-6})
    # Closer to zero than this, a power would lose the digits that the logarithm keeps.
    return round(float(found.x), 4) * (abs(found.x) > 1e-3)


def _interval(deviance: "partial[float]", power: float) -> str:
    from scipy.optimize import brentq

    limit = deviance(power) + _CHI_SQUARED_95
    low, high = (
        f"{brentq(lambda own: deviance(own) - limit, power, end, xtol=1e-5):.3g}"
        if deviance(end) > limit
        else f"past {end:g}"
        for end in (-_REACH, _REACH)
    )
    return f"{low} to {high}"


def advice_on(model: Fitted, data: Dataset, terms: TermSet) -> list[Finding]:
    """A note names the transform that would clearly help the same terms, if there is one."""
    extent, info = data.extent, model.info
    names = {
        v: own.column.name
        for v, own in enumerate(data.variables)
        if isinstance(own.column, Number) and not own.column.extras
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
    written = NAMED_TRANSFORMS[name].written(quoted(names[v]))
    advice = (
        f"The same terms fit clearly better with {written}: "
        f"try transform={{{names[v]!r}: {name!r}}} (--transform)."
    )
    return [note("advice", advice)]
