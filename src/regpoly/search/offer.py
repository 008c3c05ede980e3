"""The sets of terms that a request offers, degree by degree, and the plans that solve them."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from regpoly.axes import Axis, Copy, Factor, Variable, coding
from regpoly.axes.notation import Piece, Term
from regpoly.axes.seasons import is_cyclic
from regpoly.rows.dataset import Dataset
from regpoly.search.constraints import constraints_of
from regpoly.solvers.penalty import Penalty
from regpoly.solvers.plan import Plan
from regpoly.spec import Spec, terms_of
from regpoly.support.compiled import Ints
from regpoly.support.errors import RegpolyError, counted, listed
from regpoly.support.limits import MAX_CONVEX_TERMS, MAX_DEGREE, MAX_DENSE, MAX_TERMS
from regpoly.terms import Family, TermSet

# With more terms than this and than rows, the rows are smaller than their summary.
_WIDE_TERMS = 2_500


class Caps(NamedTuple):
    """Limits on complete terms, besides those of the structure."""

    powers: Ints
    """The highest of each variable."""
    apart: np.ndarray | None = None
    """Variables × variables: those that multiply each other in no term."""
    aliases: tuple[tuple[int, ...], ...] = ()
    """Each is a variable that has no power, and then those of which it is a linear function."""
    shifts: frozenset[int] = frozenset()
    """Variables that multiply no other."""


class Offer:
    """Complete terms within the structure's limits, or the one set that was listed."""

    def __init__(self, data: Dataset, spec: Spec, caps: Caps | None = None) -> None:
        self.caps = caps
        self._spec, self._rows, self._in_memory = spec, data.rows.count, data.rows.in_memory
        structure = spec.structure
        self._blocks = _variables(data, structure.blocks, "blocks")
        self._mixture = _variables(data, structure.mixture, "mixture")
        self.constraints = constraints_of(data, structure)
        self._harmonics = np.array(
            [getattr(variable.axis, "harmonic", 1) for variable in data.variables]
        )
        self._family = self._family_of(data)
        dropped = terms_of(structure.drop, "drop") if structure.drop else ()
        self._dropped = _monomials(data, dropped, "drop")
        self._known: dict[int, TermSet] = {}
        self.degrees = spec.degrees
        """Those to try. None leaves them to the search."""
        if spec.listed:
            self.degrees = (self._list(data),)
        self._check_dropped(dropped)
        self._check(max(self.degrees or (1,)) if spec.is_stated else 0)

    def count(self, degree: int) -> int:
        """How many terms a summary of this degree has, found without making any."""
        known = self._known.get(degree)
        return self._family.count(degree) if known is None else len(known.tree) - 1

    def terms(self, degree: int) -> TermSet:
        if degree not in self._known:
            self._known[degree] = self._trimmed(TermSet.whole(self._family.terms(degree)), degree)
        return self._known[degree]

    def is_wide(self, degree: int) -> bool:
        count = self.count(degree)
        few_rows = count > max(_WIDE_TERMS, self._rows) and self._in_memory
        return count > MAX_DENSE or (few_rows and self._spec.descent is None)

    def plan(self, degree: int, penalty: str, center: bool, max_terms: int | None = None) -> Plan:
        spec, terms, factors = self._spec, self.terms(degree), None
        if self._blocks:
            factors = np.where(np.isin(terms.tree.variable, self._blocks), 0.0, 1.0)
        return Plan(
            terms=terms, wide=self.is_wide(degree), center=center,
            penalty=Penalty(
                l1_ratio=spec.l1_share(penalty), standardize=bool(spec.standardize), factors=factors
            ),
            loss=spec.loss, constraints=self.constraints,
            max_terms=max_terms, refit=bool(spec.structure.unpenalised),
            keep_parents=bool(spec.structure.keep_parents), descent=spec.descent,
        )  # fmt: skip

    def _family_of(self, data: Dataset) -> Family:
        structure = self._spec.structure
        caps = {
            data.position(name, "max_degree"): cap for name, cap in structure.max_degree.items()
        }
        highest = [
            0 if _has_no_trend(variable) else 1 if v in self._mixture else variable.highest_power
            for v, variable in enumerate(data.variables)
        ]
        highest = highest if self.caps is None else np.minimum(highest, self.caps.powers).tolist()
        # With every level indicated, the first stands in for the constant, and for nothing else.
        firsts = [v for v, variable in enumerate(data.variables) if _is_first_level(variable)]
        # A gap only shifts the target: its rows are too few and too noisy to show a shape.
        gaps = () if self._spec.is_stated else coding.gap_variables(data.columns).values()
        return Family(
            tuple(variable.position for variable in data.variables),
            tuple(
                min(caps.get(variable.position, MAX_DEGREE), most)
                for variable, most in zip(data.variables, highest, strict=True)
            ),
            structure.max_interaction or MAX_DEGREE,
            frozenset([*self._blocks, *firsts, *gaps, *(self.caps.shifts if self.caps else ())]),
        )

    def _list(self, data: Dataset) -> int:
        monomials = _monomials(data, self._spec.listed, "terms")
        for monomial in monomials:
            if len(monomial) > 1 and (blocked := set(monomial) & set(self._blocks)):
                raise RegpolyError(
                    f"{data.variables[min(blocked)].column.name!r} is a block, which only shifts "
                    "the target, but terms multiplies it by another input. Leave one of them out."
                )
        every = (monomials | {(v,) for v in self._blocks}) - self._dropped
        terms = TermSet.listed(_padded(every), len(data.variables))
        self._known[terms.tree.degree] = terms
        return terms.tree.degree

    def _trimmed(self, terms: TermSet, degree: int) -> TermSet:
        tree = terms.tree
        if self._harmonics.max() > 1:
            # A harmonic counts as the power that it stands for.
            terms = terms.without(np.flatnonzero(tree.total(self._harmonics) > degree))
        if self._dropped:
            written = (
                tuple(v for v in monomial if v >= 0) for monomial in tree.monomials().tolist()
            )
            terms = terms.without(
                np.flatnonzero([monomial in self._dropped for monomial in written])
            )
        if self.caps is not None and self.caps.apart is not None:
            apart = np.pad(self.caps.apart, (0, 1))  # For the padding of monomials, -1.
            is_out = np.any([apart[pair] for pair in combinations(tree.monomials().T, 2)], axis=0)
            terms = terms.without(np.flatnonzero(is_out)) if is_out.any() else terms
        if self._mixture:
            # The shares add up to a constant, so a term without one is a sum of those with one.
            marks = np.isin(np.arange(tree.variables), [*self._mixture, *self._blocks])
            alone = tree.total(marks.astype(np.int64)) == 0
            terms = terms.without(np.flatnonzero(alone & (tree.degrees < tree.degree)))
        return terms

    def _check_dropped(self, dropped: tuple[Term, ...]) -> None:
        for term in dropped:
            degree = sum(piece.power for piece in term.pieces)
            if not degree:
                raise RegpolyError("drop cannot take the constant. Use fit_intercept=False.")
            if self.degrees is not None and degree > max(self.degrees):
                raise RegpolyError(
                    f"drop names {term.text!r}, but the terms go up to degree {max(self.degrees)}."
                    " Check the term, or leave it out of drop."
                )

    def _check(self, degree: int) -> None:
        spec, family = self._spec, self._family
        purpose = f" with {' and '.join(spec.programme)}" if spec.programme else ""
        if spec.listed:
            most = MAX_CONVEX_TERMS if spec.programme else MAX_DENSE
            if (count := self.count(degree)) > most:
                raise RegpolyError(
                    f"the listed terms and their divisors are {count:,}, and the limit{purpose} "
                    f"is {most:,}. List fewer."
                )
            return
        check_size(family, degree, MAX_CONVEX_TERMS if spec.programme else MAX_TERMS, purpose)
        if spec.descent is not None:
            check_size(family, degree, MAX_DENSE, " for descent", ", or the exact solver")
        sparse = spec.structure.max_terms or (
            all(map(spec.l1_share, spec.penalties)) and 0 not in (spec.alphas or ())
        )
        if self._rows > MAX_DENSE and not sparse:
            purpose = f" for ridge and least squares on more than {MAX_DENSE:,} rows"
            check_size(family, degree, MAX_DENSE, purpose, ", or the lasso")

    def check_dense(self, degree: int, purpose: str) -> None:
        check_size(self._family, degree, MAX_DENSE, purpose)


def check_size(family: Family, degree: int, most: int, purpose: str, remedy: str = "") -> None:
    """Refuse more than `most` terms, before any is made."""
    count = family.count(degree)
    if count > most:
        fitting = next(lower for lower in range(degree) if family.count(lower + 1) > most)
        raise RegpolyError(
            f"{counted(len(set(family.inputs)), 'input')} at degree {degree} make "
            f"{count + 1:,} terms ({count:,} besides the constant), and the limit{purpose} is "
            f"{most:,}. Degree {fitting} would fit, with {family.count(fitting) + 1:,}; so might "
            f"fewer inputs, or a cap on interactions{remedy}."
        )


def _has_no_trend(variable: Variable) -> bool:
    column = variable.column
    return (
        variable.is_own
        and not isinstance(column, Factor)
        and is_cyclic(column.extras, column.high - column.low)
    )


def _is_first_level(variable: Variable) -> bool:
    return isinstance(variable.column, Factor) and variable.level == variable.column.levels[0]


def _variables(data: Dataset, names: Sequence[str], option: str) -> list[int]:
    positions = {data.position(name, option) for name in names}
    return [v for v, variable in enumerate(data.variables) if variable.position in positions]


def _monomials(data: Dataset, terms: tuple[Term, ...], option: str) -> set[tuple[int, ...]]:
    """A factor's name stands for each of its indicators in turn."""
    found: set[tuple[int, ...]] = set()
    for term in terms:
        choices = [_choices(data, piece, term, option) for piece in term.pieces]
        for chosen in product(*choices):
            monomial = tuple(sorted(v for power in chosen for v in power))
            levels = [data.variables[v].position for v in monomial if data.variables[v].level]
            if len(set(levels)) < len(levels):
                raise RegpolyError(
                    f"the term {term.text!r} has a factor twice, or to a power. Name it once."
                )
            found.add(monomial)
    return found


def _choices(data: Dataset, piece: Piece, term: Term, option: str) -> list[tuple[int, ...]]:
    position = data.position(piece.name, f"the term {term.text!r} in {option}")
    named = {
        v: variable for v, variable in enumerate(data.variables) if variable.position == position
    }
    column = data.columns[position]
    if piece.level is not None:
        named = {v: variable for v, variable in named.items() if variable.level == piece.level}
        if not named:
            levels = column.indicated if isinstance(column, Factor) else ()
            raise RegpolyError(
                f"the term {term.text!r} needs an indicator of {piece.level!r}, but "
                f"{column.name!r} has " + (f"those of {listed(levels)}." if levels else "none.")
            )
    elif len(term.pieces) > 1:
        named = {v: variable for v, variable in named.items() if not _is_first_level(variable)}
    if not isinstance(column, Factor):
        powers = [(v, each) for v, each in named.items() if type(each.axis) in (Axis, Copy)]
        alike = [pair for pair in powers if pair[1].transform == piece.transform]
        # A plain name stands for the input with the transform that it was given.
        named = dict(alike or powers[: piece.transform.is_identity])
    if (not named and not isinstance(column, Factor)) or (
        isinstance(column, Factor) and not piece.transform.is_identity
    ):
        raise RegpolyError(
            f"{option} names {term.text!r}, but the model does not transform {column.name!r} so. "
            "Give that transform, or correct the term."
        )
    return [(v,) * piece.power for v in named]


def _padded(monomials: set[tuple[int, ...]]) -> Ints:
    degree = max(map(len, monomials), default=0)
    rows = [monomial + (-1,) * (degree - len(monomial)) for monomial in sorted(monomials)]
    return np.array(rows, dtype=np.int64).reshape(len(rows), degree)
