"""Whole fits under different links and noises, and the one of them that the rule takes.

A pilot settles link and noise before any polynomial is tried, and it knows nothing of laws.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regpoly.fitting.assembly import Trained
from regpoly.fitting.choosing import decided, polynomials, stated, with_adaptive
from regpoly.fitting.contest import Contest
from regpoly.fitting.setting import Setting
from regpoly.learning.pilot import Pilot
from regpoly.learning.proposal import Learning
from regpoly.predict.points import Points
from regpoly.rows.dataset import Dataset
from regpoly.search.folds import folds_for
from regpoly.search.rules import climb
from regpoly.search.search import rounding_floor
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import RIVALLED_ROWS

# Where noise has a long tail, its large values make their own rows seem noisy, and weights then
# pull the mean down. They may move the targets' total by this share. So many standard errors
# are a bias, and no chance of a few loud rows.
_IMBALANCE, _BIASED = 0.03, 3.0
# From a straight line: the logarithms, the link, and the search for them.
_POWER_LAW_STEPS = 3


class _Rival(NamedTuple):
    fit: Trained
    learning: Learning

    @property
    def steps(self) -> int:
        """Away from a straight line. A link or weights count as one more."""
        search, learning = self.fit.model.info.search, self.learning
        of_errors = learning.has_chosen_errors + (learning.form == "power")
        return of_errors + (search.chosen.steps if search else 0)

    def yields_to(self, perplexity: float, steps: int) -> bool:
        own, data = self.fit.perplexity(), self.learning.data
        if own <= (floor := rounding_floor(data)):  # What was learnt of its errors is then false.
            return perplexity <= floor and self.learning.has_chosen_errors
        return perplexity * climb(steps - self.steps, data.rows.count) < own


def learnt(data: Dataset, spec: Spec) -> Trained:
    """Where a pilot fit has something to add: the terms themselves, a link or the noise."""
    learning = Learning.of(data, spec)
    if learning is None and spec.terms == "adaptive":
        raise RegpolyError(
            "terms='adaptive' has no terms to choose from: no input varies and may have a power, "
            "or the target does not vary. Add an input that varies, or raise max_degree."
        )
    if spec.is_stated or learning is None:
        setting = Setting.of(data, spec, learning.completed() if learning else None)
        return stated(setting, spec, folds_for(setting.working, spec))
    best, *others = _rivals(learning, spec)
    for rival in others:
        best = rival if best.yields_to(rival.fit.perplexity(), rival.steps) else best
    # A line through the logarithms shows whether a power law is worth a fit.
    foreseen = learning.of_power_law()
    if foreseen is not None and best.yields_to(foreseen, _POWER_LAW_STEPS):
        power = Learning.of(data, spec, learning.sample, "power")
        assert power is not None
        rival = next(_rivals(power, spec))
        best = rival if best.yields_to(rival.fit.perplexity(), rival.steps) else best
    return best.fit


def _rivals(learning: Learning, spec: Spec) -> Iterator[_Rival]:
    """With all that the pilot can learn; and on few rows, without its link and noise too."""
    # An exact law needs no more learning, and what is learnt of its rounding would hide it.
    known, data, pilot = None, learning.data, learning.pilot
    if spec.terms == "auto" and pilot.errors.mean() < 0.01 * np.var(pilot.y) * pilot.weights.mean():
        contest = polynomials(setting := Setting.of(data, spec, learning), spec)
        is_given = spec.link not in ("auto", "identity") or spec.noise == "learnt"
        if not is_given and contest.is_exact() and not len(learning.unheard):
            yield _Rival(decided(contest, setting, spec), learning)
            return
        known = None if setting.errors else contest
    yield _balanced(modelled := learning.completed().knotted().reheard(), spec, known)
    if modelled.has_chosen_errors and data.rows.count <= RIVALLED_ROWS:
        yield _balanced(replace(learning, form="plain").completed().knotted(), spec, known)


def _balanced(learning: Learning, spec: Spec, contest: Contest | None) -> _Rival:
    """Its fit, without learnt weights if those move the total. `contest` is of the plain rows."""
    setting = Setting.of(data := learning.data, spec, learning)
    if contest is None or learning.placed or setting.errors:
        contest = polynomials(setting, spec)
    found = decided(with_adaptive(contest, setting, spec), setting, spec)
    share, score = found.imbalance
    if share <= _IMBALANCE or (balanced := learning.balanced()) is None:
        return _Rival(found, learning)
    setting = Setting.of(data, spec, balanced)
    even = decided(with_adaptive(polynomials(setting, spec), setting, spec), setting, spec)
    # If it clearly misses the quiet rows, the total is that of a few loud ones.
    pilot = learning.pilot
    if score <= _BIASED and pilot.quietly_beats(*(_means(fit, pilot) for fit in (found, even))):
        return _Rival(found, learning)
    return _Rival(min(even, found, key=lambda fit: fit.imbalance.share), learning)


def _means(found: Trained, pilot: Pilot) -> Floats:
    model = found.model
    with np.errstate(over="ignore"):
        return model.link.inverse(model.polynomial(Points.at(model.columns, pilot.settings).x))
