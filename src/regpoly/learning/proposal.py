"""From a data set and a request to a model of its errors, and the adaptive plan."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from regpoly.axes import NO_LINK, Link, coding
from regpoly.fitted.noise import EVEN, Noise
from regpoly.learning import clusters, linking, weighting, widening
from regpoly.learning.carrying import errors_of, target_markers
from regpoly.learning.copies import with_copies
from regpoly.learning.errors import POISSON, Copies, Errors, is_in_reach
from regpoly.learning.growth import ROUNDS, Growth
from regpoly.learning.inputs import study_of, with_logarithms
from regpoly.learning.knots import located
from regpoly.learning.laws import Law
from regpoly.learning.links import bounds_of, links_for, stated_link, suits
from regpoly.learning.pilot import Pilot
from regpoly.learning.plateaus import mimics_plateau
from regpoly.learning.prior import Limits
from regpoly.learning.trimming import trimmed
from regpoly.learning.wild import without_wild
from regpoly.rows.batches import Batch
from regpoly.rows.dataset import Dataset
from regpoly.rows.keys import keys_of
from regpoly.search.rare_levels import with_every_level
from regpoly.search.search import rounding_floor
from regpoly.spec import Spec
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.support.limits import LEARNT_ROWS, LEARNT_VALUES

# Each further input in a term doubles its divisors, and no table has been seen to need more.
_MOST_INTERACTION = 8


@dataclass(frozen=True, eq=False)
class Learning:
    data: Dataset
    spec: Spec
    sample: Batch
    """As encoded."""
    pilot: Pilot
    members: Ints
    """For each row of the sample, the pilot's row that stands for it."""
    copies: Copies | None = None
    placed: int = 0
    """How many knots the sample has placed. Every fold then knows of them."""
    law: Law | None = None
    """The one that it is to follow."""
    is_plain: bool = False
    """Whether it adds no link or noise of its own accord."""
    wild: Ints | None = None
    """The positions of all wild rows, if a pilot with better weights has found them."""

    @classmethod
    def of(
        cls, data: Dataset, spec: Spec, sample: Batch | None = None, law: Law | None = None,
        copied: Ints | None = None,
    ) -> "Learning | None":  # fmt: skip
        """As far as which rows are wild and which go together. None if nothing can be learnt.
        `copied` is that of a fit that it is to be compared with."""
        plain = data.plain
        most = min(LEARNT_ROWS, max(1000, LEARNT_VALUES // len(plain.variables)))
        sample = sample or with_every_level(plain, most)
        is_coded = np.isin(sample.y, target_markers(data))
        if law:  # It was offered in spite of these rows, because they are wild.
            is_coded |= (sample.y <= law.link.bounds[0]) | (sample.y >= law.link.bounds[1])
        settings, weights = coding.settings_of(plain.columns, sample.x), sample.weights_or_ones()
        is_logged = law is not None and law.is_logged
        offered = data.recoded(with_logarithms(data, spec, settings, True)) if is_logged else data
        study = study_of(offered, spec, sample)
        if len(sample) < 3 or not len(study.functions) or not np.ptp(sample.y[~is_coded]):
            return None
        structure = spec.structure
        interaction = min(structure.max_interaction or _MOST_INTERACTION, _MOST_INTERACTION)
        blocks = tuple(data.position(name, "blocks") for name in structure.blocks)
        monotone = tuple(data.position(name, "monotone") for name in structure.monotone)
        limits = Limits(interaction, blocks, monotone)
        pilot = Pilot.of(Growth(study, limits), sample.y, weights, settings, is_coded)
        learning = cls(data, spec, sample, _following(pilot, law), np.arange(len(sample)), law=law)
        if spec.is_stated:
            learning = learning._without_wild() if spec.loss == "huber" else learning
            return learning._with_subjects() if data.reading.pooled else learning
        if learning.may_weight:
            learning = replace(learning, pilot=weighting.with_gaps(learning.pilot, False))
        learning = learning._without_wild()
        return learning._with_copies(copied)._with_subjects() if learning._may_group else learning

    @property
    def _may_group(self) -> bool:
        spec = self.spec
        return spec.models_errors and not (spec.has_splits and self.sample.groups is None)

    def _without_wild(self, is_grown: bool = False) -> "Learning":
        pilot, loss = self.pilot, self.spec.loss
        # Where half the rows are alike, the others are all that there is to fit.
        if loss == "max" or 2 * np.unique(pilot.y, return_counts=True)[1].max() >= len(pilot.y):
            return self
        pilot = without_wild(pilot, self.data.rows.count / len(self.sample), is_grown)
        return replace(self, pilot=trimmed(pilot, is_grown) if loss == "huber" else pilot)

    def _with_copies(self, known: Ints | None) -> "Learning":
        if (found := with_copies(self.pilot, self.data, known)) is None:
            return self
        pilot, members, copies = found
        return replace(self, pilot=_following(pilot, self.law), members=members, copies=copies)

    @property
    def copied(self) -> Ints | None:
        """Its `members`, if some of them are copies."""
        return None if self.copies is None else self.members

    @property
    def groups(self) -> Floats:
        """The key of each of the pilot's rows, where a column names them."""
        keys = np.zeros(len(self.pilot.y) + 1)
        keys[self.members] = self.sample.groups
        return keys[:-1]  # Wild copies have no row.

    def _with_subjects(self) -> "Learning":
        pilot, inputs = self.pilot, tuple[int, ...]()
        if self.sample.groups is not None:
            keys = self.groups
        elif inputs := tuple(clusters.constant_together(pilot.settings)):
            keys = keys_of(pilot.settings[:, inputs])
        else:
            return self
        labels = clusters.labels_of(keys)
        pilot = self._with_giants(labels)
        if (posterior := clusters.sharing(pilot.posterior, labels)) is None:
            return self
        posterior = clusters.resized(pilot.growth.round(posterior, ROUNDS[0]), 2)
        pilot = replace(pilot, posterior=posterior, subject_inputs=inputs)
        # Residuals that are only what shrinkage leaves would show a link and a noise of their own.
        is_plain = self.is_plain or clusters.is_all_shared(posterior)
        found = replace(self, pilot=pilot, is_plain=is_plain)
        if self.spec.is_stated:
            return found
        # The spread between subjects has hidden the rows that are wild beside their own.
        return replace(found, pilot=found._without_wild()._with_giants(labels))

    def _with_giants(self, labels: Ints) -> Pilot:
        """Rows that are off together are a subject that stands apart, as a giant firm does."""
        pilot = self.pilot
        is_apart = 2 * np.bincount(labels, pilot.is_wild) > np.maximum(np.bincount(labels), 2)
        if not (is_heard := is_apart[labels] & ~np.isin(pilot.y, target_markers(self.data))).any():
            return pilot
        return replace(pilot, is_wild=pilot.is_wild & ~is_heard).refitted(1, 2)

    def completed(self) -> "Learning":
        """With the link, all the terms that pay, and the noise."""
        if self.is_relative:
            return self
        first, *others = self.links
        plain = linking.linked(self.pilot, first)
        found = self._completed(linking.best_linked(plain, others, self.may_weight), first)
        if (pilot := found.pilot).link == first or not linking.offers_only_shape(pilot):
            return found
        mimics = linking.mimics_polynomial(pilot, self.data.plain.columns)
        mimics = mimics or mimics_plateau(self.data, self.spec, pilot)
        return self._completed(plain, first) if mimics else found

    def _completed(self, pilot: Pilot, plainest: Link) -> "Learning":
        spec, was_linked = self.spec, pilot.link != NO_LINK
        if pilot.weighting and spec.noise == "constant":
            pilot = replace(pilot, weighting=EVEN).refitted(2, 2)
        if not spec.is_stated:
            is_free = spec.models_errors and spec.loss == "squared"
            pilot = weighting.with_strong_noise(pilot) if self.may_weight else pilot
            if pilot.link.name not in ("identity", self.pilot.link.name) and self._may_group:
                # Effects on the link's scale have passed for products of inputs until now.
                pilot = replace(self, pilot=pilot)._with_subjects().pilot
            wider = widening.grown(pilot, is_free and self.sample.groups is None)
            pilot = wider if pilot.link == plainest else widening.or_unlinked(wider, pilot)
        if self.may_weight:
            pilot = weighting.with_noise(weighting.with_gaps(pilot, True), spec.noise == "learnt")
        elif pilot.weighting:
            fitted = pilot.fitted
            noise = Noise.as_mean(fitted.min(), fitted.max())
            pilot = replace(pilot, noise=noise, weighting=POISSON)
        if not pilot.posterior.response.ratio:  # Its terms account for all that subjects share.
            pilot = replace(pilot, subject_inputs=())
        learning = replace(self, pilot=pilot)
        is_changed = was_linked or pilot.weighting
        may_trim = not spec.is_stated or spec.loss == "huber"
        return learning._without_wild(True) if is_changed and may_trim else learning

    def knotted(self) -> "Learning":
        """Learnt afresh with the few knots that its curves show, as if those had been stated."""
        found = self._with_knots(self.pilot) if self.spec.models_errors else None
        if found is not None and found.pilot.link == NO_LINK != self.pilot.link:
            # The link only stood in for a bend, and some of its knots only undo it.
            found = self._with_knots(linking.unlinked(self.pilot)) or found
        return self if found is None or self.pilot.clearly_beats(found.pilot) else found

    def _with_knots(self, pilot: Pilot) -> "Learning | None":
        columns = self.data.columns
        if not (bent := dict(located(pilot, columns))):
            return None
        data = self.data.recoded([bent.get(at, column) for at, column in enumerate(columns)])
        found = Learning.of(data, self.spec, self.sample)
        assert found is not None
        placed = len(data.variables) - len(self.data.variables)
        return replace(found, placed=placed, is_plain=self.is_plain).completed()

    def balanced(self) -> "Learning | None":
        """Without the weights of a learnt noise; None unless it has some that nobody asked for."""
        pilot = self.pilot
        is_weighted = self.spec.noise == "auto" and self.may_weight and pilot.weighting
        if not is_weighted or not self.data.target_transform.is_identity:
            return None
        # Its terms were chosen for the rows that those weights favoured.
        pilot = weighting.balanced(pilot).afresh(pilot.is_wild, False)
        pilot = weighting.with_shown_noise(widening.grown(pilot, False))
        return replace(self, pilot=pilot, wild=self.errors.wild)

    @property
    def has_chosen_errors(self) -> bool:
        """Whether it has a link or weights that nobody asked for, and the values do not force."""
        pilot = self.pilot
        is_weighted = self.spec.noise == "auto" and pilot.link == NO_LINK and bool(pilot.weighting)
        return is_weighted or self.law is not None or pilot.link != self.links[0]

    @property
    def is_relative(self) -> bool:
        return self.law is not None and self.law.is_relative

    @property
    def may_weight(self) -> bool:
        spec = self.spec
        is_free = spec.models_errors and not self.is_plain
        return spec.noise == "learnt" or (spec.noise == "auto" and is_free)

    @property
    def noise(self) -> Noise:
        return structs.replace(self.pilot.noise, gaps=self.pilot.gaps)

    @property
    def _values(self) -> tuple[Floats, float, float]:
        """The sample's targets, and the ends of all of them."""
        y, extent = self.sample.y[~self.is_wild], self.data.extent
        if len(y) == len(self.sample):
            return y, float(extent.low[-1]), float(extent.high[-1])
        return y, float(y.min()), float(y.max())

    @lazy
    def rounding(self) -> float:
        """The mean squared error that is as good as none. No wild row has a say in it."""
        return rounding_floor(self.data.target_transform.inverse(self._values[0]))

    @property
    def links(self) -> list[Link]:
        """Those that it may take, the plainest first."""
        if self.spec.link != "auto":
            return [stated_link(self.spec, self.data.target, *self._values)]
        if self.law:
            return [self.law.link]
        links = links_for(*self._values) if self.may_link and not self.is_plain else []
        return [
            link for link in links if suits(link, self.spec) and is_in_reach(link, self._values[2])
        ] or [NO_LINK]

    @property
    def _may_bound(self) -> bool:
        spec = self.spec
        return spec.link == "auto" and spec.models_errors and self.data.target_transform.is_identity

    @property
    def may_link(self) -> bool:
        """A link keeps the direction of every slope, so it combines with monotone."""
        return self._may_bound and not self.spec.structure.through

    @property
    def is_wild(self) -> np.ndarray:
        return np.append(self.pilot.is_wild, True)[self.members]

    def link(self, is_adaptive: bool, is_law: bool) -> Link:
        """The pilot's; or else none, but held if adaptive terms overshoot."""
        pilot = self.pilot
        if pilot.link.name == "log" and not is_law:
            return structs.replace(pilot.link, ceiling=linking.ceiling(pilot))
        may_hold = pilot.link == NO_LINK and is_adaptive and self.may_link
        return linking.hold(pilot) if may_hold else pilot.link

    @property
    def bounds(self) -> tuple[float, float]:
        """Those at which the target's values may stop."""
        spec = self.spec
        if not self._may_bound or spec.structure.through:
            return NO_LINK.bounds
        return bounds_of(*self._values)

    @property
    def searched_loss(self) -> str:
        """Only squares let subjects' effects be taken out, so beside those they stand in for
        Huber's loss, on the rows that are not wild, until the terms are chosen."""
        return "squared" if self.pilot.posterior.response.ratio else self.spec.loss

    @lazy
    def errors(self) -> Errors:
        # Huber's loss discounts rows by itself, and a tolerance is for all of them.
        discounts = self.spec.models_errors and self.searched_loss == "squared"
        found = self.pilot, self.data, self.sample, self.members, self.copies
        errors = errors_of(*found, discounts, self.wild)
        # Damping would give a wild row back the pull that Huber's loss has capped.
        return replace(errors, is_damped=self.searched_loss == "squared")


def _following(pilot: Pilot, law: Law | None) -> Pilot:
    """A new pilot, under the law's link and noise."""
    if law is None:
        return pilot
    pilot = linking.linked(pilot, law.link, 0.0)
    return weighting.with_relative_noise(pilot) if law.is_relative else pilot
