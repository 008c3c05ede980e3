"""How large each term is expected to be, and which terms are expected to be largest.

A term with the order kⱼ in each of its q families has a coefficient N(0, σ²λ), with

    log λ = η + Σⱼ (aⱼ + sⱼ·(kⱼ − 1)) + mⱼ·[q = 1] + g·Σⱼ log kⱼ + h·(q − 1)

The parameters stand in one vector: η, g, h; and a, s and m, each for every family in play.
"""

from dataclasses import dataclass, replace

import numpy as np

from regpoly.basis.functions import Functions
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.terms import stacked

# Each parameter's start, its variance about that, and its upper bound. The bounds make λ fall
# with every degree and every input added; without them a strong square beside a weak line reads
# as variance that rises with the degree.
_SHARED = np.array([[2.0, 100.0, np.inf], [0.0, 4.0, 0.0], [0.0, 4.0, 0.0]])
_OF_INPUT = np.array([[-2.0, 3.0, 0.0], [-1.5, 0.5, -0.2], [0.0, 0.5, np.inf]])
# Each order has twice as many hats, so this start of s gives each the same variance in all.
_HATS_SLOPE = -0.7
_PIECED_INPUTS = 16
_COMMON_VARIANCE = 20
_FEW_INPUTS = 8
# Breaks ties in favour of a term's divisors.
_TIE = 1e-6


@dataclass(frozen=True)
class Limits:
    """The terms that the user allows."""

    interaction: int
    alone: tuple[int, ...] = ()
    """Inputs that multiply no other."""
    monotone: tuple[int, ...] = ()
    """Inputs that multiply one other at most, and never with hats. Otherwise a slope has too many
    dips to be held."""


@dataclass(frozen=True, eq=False)
class Prior:
    functions: Functions
    variances: Floats
    """Of each function on the rows."""
    families: Ints
    """Those in play, rising."""
    offset: Floats
    """The parameters less their start."""
    looseness: float = 1.0
    """By which the variance of each a is multiplied."""

    @classmethod
    def first(
        cls, functions: Functions, variances: Floats, families: Ints, strengths: Floats
    ) -> "Prior":
        """Learning sets out with the first products among the families that show most alone."""
        count = len(families)
        offset = np.zeros(3 + 3 * count)
        offset[3 : 3 + count] = np.log(strengths / strengths.max()) + _crowding(count)
        return cls(functions, variances, families, offset)

    def joined_by(self, others: Ints, sizes: Floats | float = 0.0) -> "Prior":
        """With more families in play, each with this offset of a."""
        families = np.union1d(self.families, others)
        shared, before = self._parts(self.offset)
        of_families = np.zeros((3, len(families)))
        of_families[0, families.searchsorted(others)] = sizes
        of_families[:, families.searchsorted(self.families)] = before
        return replace(self, families=families, offset=np.append(shared, of_families))

    def loosened(self) -> "Prior":
        """Where a few inputs stand out from the others, all may differ more."""
        sizes = self._parts(self.offset)[1][0, ~self._is_local]
        return replace(self, looseness=float(0.5 + sizes.var() / _OF_INPUT[0, 1]))

    def with_hats(self) -> "Prior":
        """For the inputs that matter most. They set out as strong as their squares are."""
        is_hats = np.array([*(family.is_local for family in self.functions.families), False])
        sizes = self._parts(self.offset)[1][0] + self._parts(self.values)[1][1]
        follow = np.flatnonzero(is_hats[self.families + 1])
        best = follow[np.argsort(-sizes[follow], kind="stable")[:_PIECED_INPUTS]]
        return self.joined_by(self.families[best] + 1, sizes[best])

    def without_hats(self) -> "Prior":
        kept, (shared, of_families) = ~self._is_local, self._parts(self.offset)
        offset = np.append(shared, of_families[:, kept])
        return replace(self, families=self.families[kept], offset=offset)

    def sloped(self, slope: float) -> "Prior":
        """With this s for all but hats."""
        offset = self.offset.copy()
        self._parts(offset)[1][1, ~self._is_local] = slope - _OF_INPUT[1, 0]
        return replace(self, offset=offset)

    @property
    def _is_local(self) -> np.ndarray:
        return np.array([self.functions.families[family].is_local for family in self.families])

    def moved(self, step: Floats) -> "Prior":
        return replace(self, offset=np.minimum(self.offset + step, self.ceiling))

    def _parts(self, parameters: Floats) -> tuple[Floats, Floats]:
        return parameters[:3], parameters[3:].reshape(3, -1)

    def _table(self, column: int) -> Floats:
        return np.append(_SHARED[:, column], _OF_INPUT[:, column].repeat(len(self.families)))

    @lazy
    def _start(self) -> Floats:
        start = self._table(0)
        _, (a, s, _) = self._parts(start)
        a -= _crowding(len(self.functions.columns))
        s[self._is_local] = _HATS_SLOPE
        return start

    @property
    def constant(self) -> float:
        """The score of a product of no functions."""
        return float(self.values[0] - self.values[2])

    @lazy
    def values(self) -> Floats:
        return self._start + self.offset

    @lazy
    def ceiling(self) -> Floats:
        """The largest that each offset may be."""
        return self._table(2) - self._start

    def precision(self) -> Floats:
        """Of the offsets. Inputs move together more freely than apart."""
        count = len(self.families)
        apart = np.eye(count) - _COMMON_VARIANCE / (1 + _COMMON_VARIANCE * count)
        shares = np.eye(len(self.offset))
        for start, share in zip(3 + count * np.arange(3), (1 / self.looseness, 1, 1), strict=True):
            shares[start : start + count, start : start + count] = share * apart
        return shares / self._table(1)

    def design(self, members: Ints) -> Floats:
        """The matrix that takes the parameters to each term's log λ."""
        term, slot = np.nonzero(members >= 0)
        function, count = members[term, slot], len(self.families)
        degree = self.functions.order[function]
        column = 3 + self.families.searchsorted(self.functions.family[function])
        joined = np.bincount(term, minlength=len(members))
        design = np.zeros((len(members), len(self.offset)))
        design[:, 0], design[:, 1], design[:, 2] = 1, np.bincount(term, np.log(degree)), joined - 1
        design[term, column] = 1
        design[term, column + count] = degree - 1
        design[term, column + 2 * count] = joined[term] == 1
        return design

    def costs(self) -> tuple[Ints, Floats]:
        """The functions in play, and what each adds to the score of a product."""
        (_, g, h), (a, s, _) = self._parts(self.values)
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
        m = self._parts(self.values)[1][2]
        (usable, cost), functions = self.costs(), self.functions
        owner, at = functions.input[usable], self.families.searchsorted(functions.family[usable])
        levels, scores = [usable[:, None]], [self.constant + cost + np.maximum(m[at], 0)]
        joining = np.flatnonzero(~np.isin(owner, limits.alone))
        joining = joining[np.argsort(-cost[joining], kind="stable")]
        members, score = usable[joining, None], self.constant + cost[joining]
        while len(score) and len(levels) < limits.interaction:
            bar = max(_bar(scores, count), least)
            reach = np.searchsorted(-cost[joining], score - bar)
            term = np.repeat(np.arange(len(score)), reach)
            by = joining[np.arange(len(term)) - np.repeat(reach.cumsum() - reach, reach)]
            later = owner[by] > functions.input[members[term, -1]]
            if limits.monotone:
                products = np.column_stack([members[term], usable[by]])
                is_rough = functions.is_local[products].any(axis=1) | (len(levels) > 1)
                later &= ~(is_rough & np.isin(functions.input[products], limits.monotone).any(1))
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
