"""How large each term is expected to be, and which terms are expected to be largest.

A term with the order kⱼ in each of its q families has a coefficient N(0, σ²λ), with

    log λ = η + Σⱼ (aⱼ + sⱼ·(kⱼ − 1)) + mⱼ·[q = 1] + g·Σⱼ log kⱼ + h·(q − 1)

and a further b for the terms of just two families, if the residuals have pointed to that pair.
The parameters stand in one vector: η, g, h; a, s and m, each for every family in play; and b.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from regpoly.basis.functions import Functions
from regpoly.support.compiled import Floats, Ints
from regpoly.terms import stacked

# Each parameter's start, its variance about that, and its upper bound. The bounds make λ fall
# with every degree and every input added; without them a strong square beside a weak line reads
# as variance that rises with the degree.
_SHARED = np.array([[2.0, 100.0, np.inf], [0.0, 4.0, 0.0], [0.0, 4.0, 0.0]])
_OF_INPUT = np.array([[-2.0, 9.0, 0.0], [-1.5, 2.0, -0.2], [0.0, 2.0, np.inf]])
_OF_PAIR = np.array([[0.0, 16.0, np.inf]])
HATS_SLOPE = -0.7
"""Each order has twice as many hats, so this start gives each the same variance in all."""
_TERMS_OF_PAIR = 30
_COMMON_VARIANCE = 10
_FEW_INPUTS = 8
# Breaks ties in favour of a term's divisors.
_TIE = 1e-6

Pair = tuple[int, int]


@dataclass(frozen=True)
class Limits:
    """The terms that the user allows."""

    interaction: int
    alone: tuple[int, ...] = ()
    """Inputs that multiply no other."""
    monotone: tuple[int, ...] = ()
    """Inputs that multiply one other at most. A slope with more has too many dips to be held."""


@dataclass(frozen=True, eq=False)
class Prior:
    functions: Functions
    variances: Floats
    """Of each function on the rows."""
    families: Ints
    """Those in play, rising."""
    offset: Floats
    """The parameters less their start."""
    pairs: tuple[Pair, ...] = ()
    """The pairs of inputs that have a b."""

    @classmethod
    def first(
        cls, functions: Functions, variances: Floats, families: Ints, strengths: Floats
    ) -> "Prior":
        """Learning sets out with the first products among the families that show most alone."""
        count = len(families)
        offset = np.zeros(3 + 3 * count)
        offset[3 : 3 + count] = np.log(strengths / strengths.max()) + _crowding(count)
        return cls(functions, variances, families, offset)

    def joined_by(self, others: Mapping[int, float | None], pairs: Mapping[Pair, float]) -> "Prior":
        """With more families and pairs in play, each with the log λ that it seems to have."""
        new = [pair for pair in pairs if pair not in self.pairs]
        families = np.unique([*self.families, *others, *np.ravel(new)]).astype(np.int64)
        shared, before, b = self._parts(self.offset)
        of_families = np.zeros((3, len(families)))
        for family, size in others.items():
            if size is not None:
                of_families[0, families.searchsorted(family)] = min(
                    size - self.values[0] - _OF_INPUT[0, 0], 0
                )
        of_families[:, families.searchsorted(self.families)] = before
        prior = replace(
            self, families=families, offset=np.concatenate([shared, of_families.ravel(), b])
        )
        (eta, _, h), (a, _, _), _ = prior._parts(prior.values)
        lifts = [max(pairs[two] - eta - h - a[families.searchsorted(two)].sum(), 0) for two in new]
        return replace(prior, offset=np.append(prior.offset, lifts), pairs=(*self.pairs, *new))

    def sloped(self, families: Ints, slope: float) -> "Prior":
        """With another s for these families."""
        offset = self.offset.copy()
        at = self.families.searchsorted(families[np.isin(families, self.families)])
        self._parts(offset)[1][1, at] = slope - self._parts(self._start)[1][1, at]
        return replace(self, offset=offset)

    def moved(self, step: Floats) -> "Prior":
        return replace(self, offset=np.minimum(self.offset + step, self.ceiling))

    def _parts(self, parameters: Floats) -> tuple[Floats, Floats, Floats]:
        end = 3 + 3 * len(self.families)
        return parameters[:3], parameters[3:end].reshape(3, -1), parameters[end:]

    def _table(self, column: int) -> Floats:
        counts = [1] * 3 + [len(self.families)] * 3 + [len(self.pairs)]
        return np.repeat(np.vstack([_SHARED, _OF_INPUT, _OF_PAIR])[:, column], counts)

    @cached_property
    def _start(self) -> Floats:
        start = self._table(0)
        _, (a, s, _), _ = self._parts(start)
        a -= _crowding(len(self.functions.columns))
        s[[self.functions.families[family].is_local for family in self.families]] = HATS_SLOPE
        return start

    @property
    def values(self) -> Floats:
        return self._start + self.offset

    @property
    def ceiling(self) -> Floats:
        """The largest that each offset may be."""
        return self._table(2) - self._start

    def precision(self) -> Floats:
        """Of the offsets. Inputs move together more freely than apart."""
        count = len(self.families)
        apart = np.eye(count) - _COMMON_VARIANCE / (1 + _COMMON_VARIANCE * count)
        shares = block_diag(np.eye(3), apart, apart, apart, np.eye(len(self.pairs)))
        return shares / self._table(1)

    def design(self, members: Ints) -> Floats:
        """The matrix that takes the parameters to each term's log λ."""
        term, slot = np.nonzero(members >= 0)
        function, count = members[term, slot], len(self.families)
        degree = self.functions.order[function]
        column = 3 + self.families.searchsorted(self.functions.family[function])
        joined = np.bincount(term)
        design = np.zeros((len(members), len(self.offset)))
        design[:, 0], design[:, 1], design[:, 2] = 1, np.bincount(term, np.log(degree)), joined - 1
        design[term, column] = 1
        design[term, column + count] = degree - 1
        design[term, column + 2 * count] = joined[term] == 1
        for at, pair in enumerate(self.pairs, 3 + 3 * count):
            design[:, at] = (joined == 2) & design[:, 3 + self.families.searchsorted(pair)].all(
                axis=1
            )
        return design

    def paired(self, least: float) -> list[Ints]:
        """The members of each pair's likeliest terms, of those over `least`, and their divisors."""
        (eta, _, h), _, b = self._parts(self.values)
        usable, cost = self._costs()
        found = []
        for pair, lift in zip(self.pairs, b, strict=True):
            first, second = (
                np.flatnonzero(self.functions.family[usable] == family) for family in pair
            )
            scores = eta - h + lift + np.add.outer(cost[first], cost[second])
            i, j = np.nonzero(scores > max(_bar([scores.ravel()], _TERMS_OF_PAIR), least))
            members = usable[np.column_stack([first[i], second[j]])]
            found += [members, members.reshape(-1, 1)]
        return found

    def _costs(self) -> tuple[Ints, Floats]:
        """The functions in play, and what each adds to the score of a product."""
        (_, g, h), (a, s, _), _ = self._parts(self.values)
        functions = self.functions
        usable = np.flatnonzero(np.isin(functions.family, self.families))
        degree, at = functions.order[usable], self.families.searchsorted(functions.family[usable])
        cost = a[at] + s[at] * (degree - 1) + g * np.log(degree) + h - _TIE
        first = np.where(
            degree > 1, functions.family.searchsorted(functions.family[usable]), usable
        )
        # A rare level, or an input that is nearly constant, has little to explain with.
        return usable, cost + np.log(np.clip(self.variances[first], 1e-6, 1.0))

    def likeliest(self, count: int, limits: Limits, least: float = -np.inf) -> Ints:
        """The members of the `count` terms of largest λ, of those whose log λ is over `least`.

        Scores only fall as a term is multiplied, which ends the search.
        """
        (eta, _, h), (_, _, m), _ = self._parts(self.values)
        (usable, cost), functions = self._costs(), self.functions
        owner, at = functions.input[usable], self.families.searchsorted(functions.family[usable])
        levels, scores = [usable[:, None]], [eta - h + cost + np.maximum(m[at], 0)]
        joining = np.flatnonzero(~np.isin(owner, limits.alone))
        joining = joining[np.argsort(-cost[joining], kind="stable")]
        members, score = usable[joining, None], eta - h + cost[joining]
        while len(score) and len(levels) < limits.interaction:
            bar = max(_bar(scores, count), least)
            reach = np.searchsorted(-cost[joining], score - bar)
            term = np.repeat(np.arange(len(score)), reach)
            by = joining[np.arange(len(term)) - np.repeat(reach.cumsum() - reach, reach)]
            later = owner[by] > functions.input[members[term, -1]]
            if len(levels) > 1:
                inputs = np.column_stack([functions.input[members[term]], owner[by]])
                later &= ~np.isin(inputs, limits.monotone).any(axis=1)
            term, by = term[later], by[later]
            score = score[term] + cost[by]
            kept = score > _bar([*scores, score], count)
            members, score = np.column_stack([members[term[kept]], usable[by[kept]]]), score[kept]
            levels.append(members)
            scores.append(score)
        bar = max(_bar(scores, count), least)
        return stacked([level[score > bar] for level, score in zip(levels, scores, strict=True)])


def _crowding(count: int) -> float:
    return float(np.log(max(count / _FEW_INPUTS, 1.0)))


def _bar(scores: list[Floats], count: int) -> float:
    """The score that at most `count` exceed. Rounding does not part those that are equal."""
    together = np.concatenate(scores)
    return -np.inf if len(together) <= count else _TIE / 10 - np.partition(-together, count)[count]
