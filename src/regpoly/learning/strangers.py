"""The effects and the wild rows of all subjects, where a pilot has met only some of their rows."""

from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from regpoly.learning.errors import Errors, Guide
from regpoly.rows.batches import Batch, Rows
from regpoly.rows.keys import places_in
from regpoly.summary.subjects import shrinking
from regpoly.support.compiled import Floats, Ints
from regpoly.support.totals import Totals

# A step takes off this share of a mean at most, so these reach over twelve decades.
_MOST_STEPS, _DEEPEST = 8, 0.97


@dataclass(frozen=True, eq=False)
class Strangers:
    """The subjects, each beside the polynomial of the errors' guide."""

    errors: Errors
    keys: Floats
    """In order."""
    sums: Floats
    """For each: its rows that count, their weight, and their weighted residuals."""

    @classmethod
    def of(cls, errors: Errors, rows: Rows) -> "Strangers":
        """A subject may lie decades from the polynomial, where a link's straight line says little
        of it, and where the noise is another. So the guide is led there step by step."""
        for step in range(_MOST_STEPS):
            keys, sums = rows.reduce(partial(_of_batch, errors), Totals.merge, "Finding effects")
            found = cls(errors, keys, sums.T)
            if errors.link.name == "identity":
                is_near = step > 0 or not errors.noise
            else:
                is_near = bool(np.abs(found._steps()).max() < 1)
            if is_near:
                break
            errors = found.followed()
        return found

    def followed(self) -> Errors:
        """With a guide that has every subject's effect."""
        effects = self._guide.effect(self.keys) + self._steps()
        return replace(self.errors, guide=replace(self._guide, keys=self.keys, effects=effects))

    def widened(self, met: Floats) -> "Strangers":
        """Its variance of effects is that of the subjects with these keys, which may have missed
        the few largest. This has that of them all."""
        _, weights, pulls = self.sums
        squares = pulls**2 / np.maximum(weights * (1 + self._ratio * weights), 1e-300)
        factor = squares.mean() / max(squares[np.isin(self.keys, met)].mean(), 1e-300) or 1.0
        return replace(self, errors=replace(self.errors, subject_variance=self._ratio * factor))

    @property
    def _ratio(self) -> float:
        return self.errors.subject_variance

    @property
    def _guide(self) -> Guide:
        assert self.errors.guide is not None
        return self.errors.guide

    def _steps(self) -> Floats:
        _, weights, pulls = self.sums
        goal, link = shrinking(self._ratio, weights) * pulls - self.errors.shift, self.errors.link
        steps = goal - self._guide.effect(self.keys)
        if link.name == "log":
            return np.log1p(np.maximum(steps, -_DEEPEST))
        return steps if link.name == "identity" else np.arcsinh(steps)

    def wild(self, rows: Rows, limit: float, widest: float) -> Ints:
        """The positions of the rows that the others of their subject miss by more than the limit.
        A subject's worst row makes its others seem far too, so they are judged again without it.
        Nothing tells a lone row's error from its effect, unless it is over the `widest` of those.
        """
        far = np.hstack(rows.reduce(partial(self._far, limit), add, "Looking for wild rows"))
        positions, subjects = far[:2].astype(np.int64)
        sums, is_wild = self.sums.copy(), np.zeros(len(positions), bool)
        waiting = np.flatnonzero(far[2])
        while len(waiting):
            sizes = self._sizes(far[:, waiting], sums)
            is_lone = sums[0, subjects[waiting]] == 1
            is_far = (sizes.min(axis=0) > limit) & ~(is_lone & (np.abs(far[4, waiting]) < widest))
            waiting = waiting[is_far][np.argsort(-sizes[:, is_far].sum(axis=0), kind="stable")]
            firsts = np.unique(subjects[waiting], return_index=True)[1]
            worst, waiting = waiting[firsts], np.delete(waiting, firsts)
            is_wild[worst] = True
            sums[:, subjects[worst]] -= _sums(*far[2:, worst])
        return positions[is_wild]

    def _far(self, limit: float, batch: Batch) -> list[Floats]:
        keys, *own = _rows(self.errors, batch)
        listed = np.array([batch.positions(), places_in(self.keys, keys), *own])
        return [listed[:, self._sizes(listed, self.sums).min(axis=0) > limit]]

    def _sizes(self, listed: Floats, sums: Floats) -> Floats:
        """How far the others of its subject miss each row, as if that had a weight of 1: by their
        effect, and by their plain mean. Rows that are off together, as a giant firm's are, are near
        the second."""
        _, subjects, _, weights, residuals = listed
        count, total, pull = sums[:, subjects.astype(np.int64)] - _sums(*listed[2:])
        shrunk = shrinking(self._ratio, total := np.maximum(total, 1e-9 * weights))
        unknown = np.array([shrunk, np.where(count > 0, 1 / total, shrunk)])
        return np.abs(residuals - unknown * pull) * np.sqrt(weights / (1 + weights * unknown))


def _rows(errors: Errors, batch: Batch) -> tuple[Floats, ...]:
    """Each one's key, 1 unless it is wild, its weight, and its residual with the effect in it."""
    y, weights, _, fitted, keys, _ = errors.working(batch)
    assert errors.guide is not None and keys is not None
    counts = np.where(np.isin(batch.positions(), errors.wild), 0.0, 1.0)
    residuals = y - fitted + errors.guide.effect(keys) + errors.shift
    return (
        keys,
        counts,
        np.maximum(weights, 1e-290),
        residuals,
    )


def _sums(counts: Floats, weights: Floats, residuals: Floats) -> Floats:
    return counts * np.array([counts, weights, weights * residuals])


def _of_batch(errors: Errors, batch: Batch) -> Totals:
    keys, *own = _rows(errors, batch)
    return Totals.of(keys, _sums(*own))
