"""One penalty on one design, followed down its alphas, with the structure that was asked for."""

from dataclasses import replace

import numpy as np

from regpoly.options import Structure
from regpoly.solvers.design import DenseDesign, Design, Walker, support
from regpoly.solvers.problem import Solutions
from regpoly.solvers.subsets import BestSubsets, Parents
from regpoly.support.compiled import Floats, Ints
from regpoly.support.lazy import lazy
from regpoly.terms import Terms, divisors

_LEAST_SQUARES = np.zeros(1)


def subset_designs(design: Design, sizes: list[int], structure: Structure) -> list[Design]:
    """For each size, the design on the best subset of at most that many terms."""
    problem = design.shortlist(max(sizes))
    if not len(problem):
        return [DenseDesign.of(problem)] * len(sizes)
    best = BestSubsets(problem, max(sizes), Parents(problem) if structure.keep_parents else None)
    return [DenseDesign.of(problem.select(best[size])) for size in sizes]


def refit_design(design: Design, terms: Terms, chosen: Ints, structure: Structure) -> DenseDesign:
    if structure.keep_parents:
        chosen = terms.locate(divisors(terms.monomials(chosen)))
    return DenseDesign.of(design.restricted(chosen))


class Track:
    def __init__(self, design: Design, l1_ratio: float, structure: Structure) -> None:
        self._design, self._l1_ratio, self._structure = design, l1_ratio, structure

    def __call__(self, alphas: Floats) -> list[Solutions]:
        """At descending alphas, each call going on from the last."""
        if not self._l1_ratio:
            if self._structure.unpenalised:  # Ridge chooses every term, whatever alpha is.
                return self._design.ridge(_LEAST_SQUARES) * len(alphas)
            return self._design.ridge(alphas)
        found = [self._walker(alphas[alphas > 0])] if alphas[0] > 0 else []
        if found and self._structure.unpenalised:
            found = self._refitted(found[0])
        return found + (self._design.ridge(_LEAST_SQUARES) if alphas[-1] == 0 else [])

    @lazy
    def _walker(self) -> Walker:
        return self._design.walker(self._l1_ratio)

    def _refitted(self, path: Solutions) -> list[Solutions]:
        found: list[Solutions] = []
        before = None
        for phi, gap in zip(path.phi, path.gaps, strict=True):
            chosen = support(path.scaling, phi)
            if before is None or not np.array_equal(chosen, before):
                design = refit_design(self._design, path.scaling.terms, chosen, self._structure)
                before, refitted = chosen, design.ridge(_LEAST_SQUARES)[0]
            found.append(replace(refitted, gaps=np.maximum(refitted.gaps, gap)))
        return found
