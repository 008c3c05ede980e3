"""The complete sets of terms that some inputs allow, degree by degree."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

import numpy as np

from regpoly.terms.tree import Terms


@dataclass(frozen=True)
class Family:
    """The monomials that may be terms, at any degree.

    Variable v comes from input `inputs[v]` and has a power of at most `caps[v]`. The variables
    of one input are neighbours, and no term holds two of them. A term joins at
    most `interaction` inputs. A variable among `shifts` is a term by itself, and in no other.
    """

    inputs: tuple[int, ...]
    caps: tuple[int, ...]
    interaction: int
    shifts: frozenset[int] = frozenset()

    @classmethod
    def complete(cls, variables: int, degree: int) -> "Family":
        return cls(tuple(range(variables)), (degree,) * variables, degree)

    def count(self, degree: int) -> int:
        """How many terms there are besides the constant, found without making any."""
        return _count(self, degree)

    def terms(self, degree: int) -> Terms:
        return _remembered(self, degree) if self.count(degree) < 20_000 else _generate(self, degree)


@lru_cache(maxsize=256)
def _count(family: Family, degree: int) -> int:
    # ways[k, d] counts the monomials of degree d that join k of the inputs met so far.
    joined = min(family.interaction, degree, len(family.inputs))
    ways = np.zeros((joined + 1, degree + 1), dtype=object)
    ways[0, 0] = 1
    joining = (v for v in range(len(family.inputs)) if v not in family.shifts)
    for _, members in groupby(joining, key=family.inputs.__getitem__):
        caps = [family.caps[v] for v in members]
        below = np.zeros((joined, degree + 2), dtype=object)
        below[:, 1:] = ways[:-1].cumsum(axis=1)
        for cap, count in Counter(caps).items():
            lowest = np.maximum(np.arange(degree + 1) - cap, 0)
            ways[1:] += count * (below[:, :-1] - below[:, lowest])
    return int(ways.sum()) - 1 + sum(min(degree, family.caps[v], 1) for v in family.shifts)


def _generate(family: Family, degree: int) -> Terms:
    count = len(family.inputs)
    # The extra entry stands for the constant's "last variable", -1.
    caps = np.array([*family.caps, 0])
    next_input = np.append(np.searchsorted(family.inputs, family.inputs, side="right"), 0)
    joins = ~np.isin(np.arange(count + 1), list(family.shifts))
    parents, lasts, starts = [np.zeros(1, np.int64)], [np.full(1, -1)], [0, 1]
    power = joined = np.zeros(1, np.int64)
    for _ in range(degree):
        last = lasts[-1]
        first = np.where(power < caps[last], last, next_input[last])
        end = np.where(joined < family.interaction, count, last + 1)
        children = np.maximum(end - first, 0)
        parent = np.repeat(np.arange(len(last)), children)
        variable = np.arange(len(parent)) + np.repeat(
            first - children.cumsum() + children, children
        )
        alone = last[parent] < 0
        allowed = (caps[variable] > 0) & (alone | (joins[variable] & joins[last[parent]]))
        allowed &= (variable == last[parent]) | (variable >= next_input[last[parent]])
        parent, variable = parent[allowed], variable[allowed]
        repeated = variable == last[parent]
        power, joined = np.where(repeated, power[parent] + 1, 1), joined[parent] + ~repeated
        if not len(parent):
            break
        parents.append(starts[-2] + parent)
        lasts.append(variable)
        starts.append(starts[-1] + len(parent))
    return Terms(count, np.concatenate(parents), np.concatenate(lasts), tuple(starts), True)


_remembered = lru_cache(maxsize=64)(_generate)
