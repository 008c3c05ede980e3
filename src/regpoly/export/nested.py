"""The nested (Horner) form that all exported code evaluates, as statements or one expression."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from regpoly.axes import Column, Factor, Variable
from regpoly.axes.steps import Step, inverse
from regpoly.export.formula import Formula, Table
from regpoly.export.ranges import ranges_of
from regpoly.export.statement import printed_scale, rescaled
from regpoly.export.steps import Centred, Grammar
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
# Variables that are made from others: the polynomial of the range, and the subject's effect.
PIECE, EFFECT = -1, -2


class Nested(NamedTuple):
    """`variables` holds those that are read, by number. `result` leads on to the target."""

    root: Node
    variables: dict[int, Centred]
    result: list[Step]
    knots: list[float]
    """Where variable 0 passes from one of the `pieces` to the next."""
    pieces: list[Node]
    keys: list[int]
    """The variables that are a subject's settings. A factor's is the number of its level."""
    effects: Table

    @property
    def columns(self) -> dict[int, Column]:
        """The inputs that matter, by position."""
        return {c.variable.position: c.variable.column for c in self.variables.values()}


def nested(formula: Formula, keep_scale: bool = False) -> Nested:
    """Scales go into the coefficients where doubles can hold them there. That rounds nothing."""
    if not np.isfinite(formula.polynomial.coef).all():
        raise RegpolyError("The model has a coefficient that is not finite. Fit it again.")
    knots, parts = ranges_of(formula)
    variables = {0: Centred(formula.variables[0])} if parts else {}
    pieces = [_tree(part, keep_scale, variables, first) for first, part in enumerate(parts, 1)]
    for v, piece in enumerate(pieces, 1):
        if not piece.branches:  # NaN fails every test, and must still reach the sum.
            variables[v], piece.branches = variables[0], [(v, Node(0.0))]
    root = Node(0.0, [(PIECE, Node(1.0))]) if parts else _tree(formula, keep_scale, variables, 0)

    def unheld(position: int, column: Column, steps: Sequence[Step] = ()) -> int:
        v = max(variables, default=0) + 1
        variables[v] = Centred(Variable(position, column), unheld=steps)
        return v

    for trend in formula.trends:
        v = unheld(trend.position, formula.columns[trend.position], trend.steps)
        root.branches.append((v, Node(float(trend.gain))))
    columns, effects = formula.subjects
    read = {centred.variable.position for centred in variables.values()}
    keys = [unheld(position, column) for position, column in columns.items()]
    for v, (position, column) in zip(keys, columns.items(), strict=True):
        if position not in read and not isinstance(column, Factor):  # A gap must reach the sum.
            root.branches.append((v, Node(0.0)))
    root.branches += [(EFFECT, Node(1.0))] * bool(effects)
    result = formula.link.steps or inverse(formula.target_transform)
    return Nested(root, variables, result, knots, pieces, keys, effects)


def _tree(formula: Formula, keep_scale: bool, variables: dict[int, Centred], first: int) -> Node:
    """The variables that it uses join `variables`, numbered from `first`."""
    polynomial, terms = formula.polynomial, formula.polynomial.terms
    centre, scale = polynomial.basis.centre, printed_scale(formula, polynomial, keep_scale)
    nodes = [Node(constant) for constant in rescaled(polynomial, scale).tolist()]
    used = set()
    for term in range(len(terms) - 1, 0, -1):
        node, parent, v = nodes[term], nodes[terms.parent[term]], int(terms.variable[term])
        if node.constant or node.branches:
            parent.branches.insert(0, (first + v, node))
            parent.size += node.size
            used.add(v)
    for v in sorted(used):
        variables[first + v] = Centred(formula.variables[v], float(centre[v]), float(scale[v]))
    return nodes[0]


Lookup = Callable[[Sequence[str], Table], str]
"""Writes the effect whose settings are these keys, or 0."""


@dataclass(frozen=True)
class Notation:
    """How a language writes the variables and a power. One that has none nests to any depth."""

    variables: Mapping[int, str]
    grammar: Grammar
    power: str | None = "{}**{}"
    space: str = " "
    indent: str = ""

    def derived(self, form: Nested, lookup: Lookup) -> dict[int, str]:
        keys = [self.variables[v] for v in form.keys]
        found = {PIECE: self._chosen(form.knots, form.pieces)} if form.pieces else {}
        return found | ({EFFECT: lookup(keys, form.effects)} if keys else {})

    def whole(self, form: Nested, lookup: Lookup) -> str:
        """The polynomial with its trends and effects, as one expression."""
        variables = {**self.variables, **self.derived(form, lookup)}
        return replace(self, variables=variables).expression(form.root)

    def _chosen(self, knots: list[float], pieces: list[Node]) -> str:
        """By halving, which keeps the nesting shallow."""
        if not knots:
            return self.indent + (self.expression if self.power else self._sum)(pieces[0])
        half = len(pieces) // 2
        return self.grammar.templates["choice"].format(
            self.space.join([self.variables[0], "<", self.grammar.signed(knots[half - 1])]),
            self._chosen(knots[: half - 1], pieces[:half]),
            self._chosen(knots[half:], pieces[half:]),
        )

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

    def added(self, parts: list[str]) -> str:
        """The sum. A part may begin with a minus sign, which belongs to its first number."""
        while len(parts) > _WIDEST:
            groups = range(0, len(parts), _WIDEST)
            parts = [f"({self.added(parts[at : at + _WIDEST])})" for at in groups]
        first, *others = parts or [self.grammar.number(0.0)]
        signs = ("-" if part.startswith("-") else "+" for part in others)
        return first + "".join(
            f"{self.space}{sign}{self.space}{part.removeprefix('-')}"
            for sign, part in zip(signs, others, strict=True)
        )

    def _sum(self, node: Node) -> str:
        parts = [self._times(branch, self.variables[v]) for v, branch in node.branches]
        return self.added(parts + self._constant(node))

    def _times(self, node: Node, factor: str) -> str:
        if node == Node(1.0) and factor.isidentifier():
            return factor
        text = self._sum(node)
        several = len(node.branches) + bool(node.constant) > 1
        return self._product(f"({text})" if several else text, factor)

    def _product(self, left: str, right: str) -> str:
        return f"{left}{self.space}*{self.space}{right}"

    def _constant(self, node: Node) -> list[str]:
        return [self.grammar.signed(node.constant)] if node.constant else []

    def _monomial(self, path: tuple[int, ...]) -> str:
        powers = [(self.variables[v], len(list(repeats))) for v, repeats in groupby(path)]
        factors = (text if n == 1 else str(self.power).format(text, n) for text, n in powers)
        return f"{self.space}*{self.space}".join(factors)


def _cut(node: Node, path: tuple[int, ...], depth: int, layers: list[Layer]) -> Node:
    """The top `depth` levels of a tree. What hangs below joins `layers`, with its path."""
    top = Node(node.constant)
    for v, branch in node.branches:
        if depth == 1 and branch.branches:
            layers.append(((*path, v), branch))
            continue
        kept = _cut(branch, (*path, v), depth - 1, layers)
        if kept.constant or kept.branches or not branch.branches:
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
