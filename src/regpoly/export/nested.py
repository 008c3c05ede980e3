"""The nested (Horner) form that all exported code evaluates, as statements or one expression."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from regpoly.axes import Column
from regpoly.axes.steps import Step, inverse
from regpoly.export.formula import Formula
from regpoly.export.statement import printed_scale, rescaled
from regpoly.export.steps import Centred
from regpoly.support.errors import RegpolyError

# Parsers recurse on brackets and on long sums alike: SQLite's stack has 100 places, and its
# expressions, like DuckDB's, a depth of 1,000.
_DEEPEST, _WIDEST = 10, 32
_NODES_IN_A_LINE = 3


@dataclass
class Node:
    """Σ (branch × its variable) + constant. `size` counts this node and all below it."""

    constant: float
    branches: list[tuple[int, "Node"]] = field(default_factory=list)
    size: int = 1


Branch = tuple[int, Node]
# A part of the tree, and the variables on the way to it.
Layer = tuple[tuple[int, ...], Node]


class Nested(NamedTuple):
    """`variables` holds those that the tree uses, by number. `result` leads on to the target."""

    root: Node
    variables: dict[int, Centred]
    result: list[Step]

    @property
    def columns(self) -> dict[int, Column]:
        """The inputs that matter, by position."""
        return {c.variable.position: c.variable.column for c in self.variables.values()}


def inputs_used(forms: Iterable[Nested]) -> set[str]:
    return {column.name for form in forms for column in form.columns.values()}


def nested(formula: Formula, keep_scale: bool = False) -> Nested:
    """Scales go into the coefficients where doubles can hold them there. That rounds nothing."""
    polynomial, terms = formula.polynomial, formula.polynomial.terms
    if not np.isfinite(polynomial.coef).all():
        raise RegpolyError("The model has a coefficient that is not finite. Fit it again.")
    scale = printed_scale(formula, polynomial)
    if keep_scale:
        scale = np.where([v.level is None for v in formula.variables], polynomial.basis.scale, 1.0)
    nodes = [Node(constant) for constant in rescaled(polynomial, scale).tolist()]
    used = set()
    for term in range(len(terms) - 1, 0, -1):
        node, parent, v = nodes[term], nodes[terms.parent[term]], int(terms.variable[term])
        if node.constant or node.branches:
            parent.branches.insert(0, (v, node))
            parent.size += node.size
            used.add(v)
    centre = polynomial.basis.centre
    return Nested(
        nodes[0],
        {v: Centred(formula.variables[v], float(centre[v]), float(scale[v])) for v in sorted(used)},
        inverse(formula.target_transform),
    )


@dataclass(frozen=True)
class Notation:
    """How a language writes the variables, a number that is not negative, and a power."""

    variables: Mapping[int, str]
    number: Callable[[float], str] = repr
    power: str = "{}**{}"
    space: str = " "

    def expression(self, root: Node) -> str:
        """One expression. A deep tree is cut into layers, each times the term that it hangs on."""
        layers: list[Layer] = [((), root)]
        parts = []
        for path, node in layers:
            top = _cut(node, path, _DEEPEST, layers)
            if not path:
                parts.append(self._sum(top))
            elif top.branches or top.constant:
                parts.append(self._times(top, self._monomial(path)))
        return self.added(parts)

    def assignments(self, node: Node, slot: int = 0) -> Iterator[tuple[str, str]]:
        """Short statements, as (name, value), that leave the node's value in s<slot>."""
        total, small = f"s{slot}", []
        started = False
        for v, branch in node.branches:
            if branch.size <= _NODES_IN_A_LINE:
                small.append((v, branch))
                continue
            yield from self.assignments(branch, slot + started)
            carried = [total] * started + [self._product(f"s{slot + started}", self.variables[v])]
            if len(node.branches) == 1:
                yield total, self.added(carried + self._constant(node))
                return
            yield total, self.added(carried)
            started = True
        lines = _packed(small)
        for line in lines:
            parts = [total] * started + [self._times(b, self.variables[v]) for v, b in line]
            yield total, self.added(parts + (self._constant(node) if line is lines[-1] else []))
            started = True

    def signed(self, value: float) -> str:
        return "-" * (value < 0) + self.number(abs(value))

    def added(self, parts: list[str]) -> str:
        """The sum. A part may begin with a minus sign, which belongs to its first number."""
        while len(parts) > _WIDEST:
            groups = range(0, len(parts), _WIDEST)
            parts = [f"({self.added(parts[at : at + _WIDEST])})" for at in groups]
        first, *others = parts or [self.number(0.0)]
        signs = ("-" if part.startswith("-") else "+" for part in others)
        return first + "".join(
            f"{self.space}{sign}{self.space}{part.removeprefix('-')}"
            for sign, part in zip(signs, others, strict=True)
        )

    def _sum(self, node: Node) -> str:
        parts = [self._times(branch, self.variables[v]) for v, branch in node.branches]
        return self.added(parts + self._constant(node))

    def _times(self, node: Node, factor: str) -> str:
        text = self._sum(node)
        several = len(node.branches) + bool(node.constant) > 1
        return self._product(f"({text})" if several else text, factor)

    def _product(self, left: str, right: str) -> str:
        return f"{left}{self.space}*{self.space}{right}"

    def _constant(self, node: Node) -> list[str]:
        return [self.signed(node.constant)] if node.constant else []

    def _monomial(self, path: tuple[int, ...]) -> str:
        powers = [(self.variables[v], len(list(repeats))) for v, repeats in groupby(path)]
        factors = (text if n == 1 else self.power.format(text, n) for text, n in powers)
        return f"{self.space}*{self.space}".join(factors)


def _cut(node: Node, path: tuple[int, ...], depth: int, layers: list[Layer]) -> Node:
    """The top `depth` levels of a tree. What hangs below joins `layers`, with its path."""
    top = Node(node.constant)
    for v, branch in node.branches:
        if depth == 1 and branch.branches:
            layers.append(((*path, v), branch))
            continue
        kept = _cut(branch, (*path, v), depth - 1, layers)
        if kept.constant or kept.branches:
            top.branches.append((v, kept))
    return top


def _packed(branches: list[Branch]) -> list[list[Branch]]:
    """Small branches in groups that fit a line. There is always a group, for the constant."""
    lines: list[list[Branch]] = [[]]
    for v, branch in branches:
        if sum(other.size for _, other in lines[-1]) + branch.size > _NODES_IN_A_LINE:
            lines.append([])
        lines[-1].append((v, branch))
    return lines
