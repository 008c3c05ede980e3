"""Whole fits under different links and noises, and the one of them that the rule takes.

A pilot settles link and noise before any polynomial is tried, and it knows nothing of laws.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regpoly.axes import NO_LINK
from regpoly.axes.coding import variables_at
from regpoly.fitting.assembly import Trained
from regpoly.fitting.choosing import decided, polynomials, stated, with_adaptive
from regpoly.fitting.contest import Contest
from regpoly.fitting.handicaps import Handicaps
from regpoly.fitting.setting import Setting
from regpoly.learning import promises
from regpoly.learning.between import Between
from regpoly.learning.proposal import Learning
from regpoly.learning.rehearing import reheard, unheard
from regpoly.learning.weighting import with_relative_noise
from regpoly.rows.dataset import Dataset
from regpoly.rows.keys import numbers_in
from regpoly.search.folds import folds_for
from regpoly.search.rules import climb
from regpoly.spec import Spec
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import RIVALLED_ROWS

# Where noise has a long tail, its large values make their own rows seem noisy, and weights then
# pull the mean down. They may move the targets' total by this share. So many standard errors
# are a bias, and no chance of a few loud rows.
_IMBALANCE, _BIASED = 0.03, 3.0


class _Rival(NamedTuple):
    fit: Trained
    learning: Learning

    @property
    def steps(self) -> int:
        """Away from a straight line. A link or weights count as one, and so does seeking a law
        or a plateau."""
        search, learning = self.fit.model.info.search, self.learning
        of_errors = learning.has_chosen_errors + (learning.law is not None)
        of_errors += self.fit.model.placed > 0
        return of_errors + (search.chosen.steps if search else 0)

    @property
    def is_exact(self) -> bool:
        """Whether it is a plain polynomial that only rounding parts from its rows."""
        is_plain = not self.learning.has_chosen_errors
        return is_plain and self.fit.perplexity() <= self.learning.rounding

    def price(self, steps: int, leeway: float = 1.0) -> float:
        """The factor on the errors of a rival of so many steps. If it has fewer, it may be worse
        by their allowance or by `leeway`."""
        factor = climb(steps - self.steps, self.learning.data.rows.count)
        return min(factor, 1 / leeway) if steps < self.steps else factor

    def yields_to(self, perplexity: float, price: float) -> bool:
        is_exact = perplexity <= self.learning.rounding
        return is_exact or perplexity * price < self.fit.perplexity()

    def gives_up(self, rival: "_Rival") -> bool:
        """Whether it misses its own rows by twice what a plain rival would miss new ones by, and by
        a larger share of them too. Its noise then only excuses a shape that it lacks."""
        own, other, pilot = self.fit.model.info, rival.fit.model.info, rival.learning.pilot
        is_plain = other.certificate.optimal and pilot.link == NO_LINK and not pilot.weighting
        if not (is_plain and own.train_rmse > 2 * other.train_rmse):
            return False
        has_own_units = self.fit.data.target_transform.is_identity
        in_use = Between(pilot).ruled_out ** 0.5 if has_own_units else np.inf
        if own.train_rmse <= min(2 * (other.cv_rmse or np.inf), in_use):
            return False
        y, means = pilot.y, np.array([_means(each.fit, rival.learning) for each in (self, rival)])
        shares = np.square((means - y) / (np.abs(means) + np.abs(y) + 1e-300)) @ ~pilot.is_wild
        return bool(shares[0] > shares[1])

    def loses_to(self, rival: "_Rival", leeway: float = 1.0) -> bool:
        price = self.price(rival.steps, leeway)
        is_certified = rival.fit.model.info.certificate.optimal
        return is_certified and self.yields_to(rival.fit.perplexity(), price)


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
    best = _modelled(learning)
    # A fit may owe it to its link or its weights that it predicts no better than the mean, or
    # misses its own rows by more than the first pilot missed new ones.
    info, pilot = best.fit.model.info, learning.pilot
    is_off = info.train_rmse**2 * pilot.weights.mean() > pilot.errors.mean()
    has_failed = any(finding.kind == "only noise" for finding in info.findings)
    has_failed |= is_off and best.learning.has_chosen_errors
    if (has_failed or data.rows.count <= RIVALLED_ROWS) and not best.is_exact:
        best = _or_simpler_errors(learning, best)
    return _law(learning, best) or best.fit


def _or_simpler_errors(learning: Learning, best: _Rival) -> _Rival:
    """Or a fit without a link: under even noise, or under relative noise if that promises a win."""
    plain = best
    if best.learning.has_chosen_errors:
        plain = _balanced(replace(learning, is_plain=True).completed().knotted())
        best = plain if best.loses_to(plain) or best.gives_up(plain) else best
    even = plain.learning
    promised = promises.of_relative_noise(learning) if even.pilot.link == NO_LINK else np.inf
    if best.yields_to(promised, best.price(1)):
        relative = _fitted(replace(even, pilot=with_relative_noise(even.pilot)))
        share, score = relative.fit.imbalance
        is_biased = share > _IMBALANCE and score > _BIASED
        if best.loses_to(relative) and not (is_biased or relative.gives_up(plain)):
            return relative
    return best


def _law(learning: Learning, best: _Rival) -> Trained | None:
    """The fit of the law that promises most, if it beats the best."""
    data = learning.data
    # The best's pilot knows more of which rows are wild. A power law that an exact polynomial
    # matches is one of its terms, and those take any sign.
    laws = promises.of_laws(replace(best.learning, data=data, is_plain=False), not best.is_exact)
    # A polynomial can follow any law to within the noise. This is a standard error of that.
    leeway = 1 + (2 / len(learning.sample)) ** 0.5
    promising = [
        law for law in laws if best.yields_to(laws[law], best.price(2 + law.is_logged, leeway**2))
    ]
    if not promising:
        return None
    # Small values allow a logit too, which is then the logarithm but for luck.
    law = min(promising, key=lambda law: laws[law] * leeway ** (law.link.name == "logit"))
    following = Learning.of(data, learning.spec, learning.sample, law, best.learning.copied)
    assert following is not None
    rival = _modelled(following)
    return rival.fit if best.loses_to(rival, leeway) and not rival.gives_up(best) else None


def _modelled(learning: Learning) -> _Rival:
    """With all that the pilot can learn."""
    # An exact law needs no more learning, and what is learnt of its rounding would hide it.
    known, data, spec, pilot = None, learning.data, learning.spec, learning.pilot
    if spec.terms == "auto" and pilot.errors.mean() < 0.01 * np.var(pilot.y) * pilot.weights.mean():
        contest = polynomials(setting := Setting.of(data, spec, learning), spec)
        is_given = spec.link not in ("auto", "identity") or spec.noise == "learnt"
        if (
            not is_given
            and contest.is_exact(Handicaps(contest, pilot))
            and not len(unheard(learning))
        ):
            return _Rival(decided(contest, setting, spec), learning)
        known = None if setting.errors else contest
    learning = learning.completed()
    return _balanced(learning if learning.law else reheard(learning.knotted()), known)


def _fitted(learning: Learning, contest: Contest | None = None) -> _Rival:
    """`contest` is of the polynomials on the plain rows, if it has been held."""
    setting, spec = Setting.of(learning.data, learning.spec, learning), learning.spec
    if contest is None or learning.placed or setting.errors or learning.pilot.noise:
        contest = polynomials(setting, spec)
    return _Rival(decided(with_adaptive(contest, setting, spec), setting, spec), learning)


def _balanced(learning: Learning, contest: Contest | None = None) -> _Rival:
    """Its fit, without learnt weights if those move the total."""
    found = _fitted(learning, contest)
    share, score = found.fit.imbalance
    is_chance = learning.is_relative and score <= _BIASED
    if share <= _IMBALANCE or is_chance or (balanced := learning.balanced()) is None:
        return found
    even = _fitted(balanced).fit
    # If it clearly misses the quiet rows, the total is that of a few loud ones.
    means = _means(found.fit, learning), _means(even, learning)
    if score <= _BIASED and learning.pilot.quietly_beats(*means):
        return found
    return _Rival(min(even, found.fit, key=lambda fit: fit.imbalance.share), learning)


def _means(found: Trained, learning: Learning) -> Floats:
    """At the pilot's rows, with their subjects' effects."""
    model, groups = found.model, found.data.groups
    fitted = model.polynomial(variables_at(model.columns, settings := learning.pilot.settings))
    if model.effects is not None and model.effects.column is None:
        fitted += model.effects(model.effects.subjects_at(settings))
    elif model.effects is not None and groups is not None:
        fitted += model.effects(numbers_in(groups.keys, learning.groups))
    with np.errstate(over="ignore"):
        return model.link.inverse(fitted)
