"""What the languages that have functions and statements share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence

from regpoly.axes import Factor, Variable
from regpoly.export.bundle import Bundle
from regpoly.export.cells import numbered, share_of
from regpoly.export.comments import Times, described
from regpoly.export.formula import Table
from regpoly.export.names import identifiers
from regpoly.export.nested import Nested, Notation, nested
from regpoly.export.steps import AnyStep, Centred, Grammar


class Procedure(ABC):
    """Writes the body of each model. A value that several variables share is computed once."""

    grammar: Grammar
    times: Times
    declaration, end = "{} = {}", ""
    totals = ""
    """Declares the running sums, where a language must."""

    def __init__(
        self, bundle: Bundle, reserved: Collection[str], case: Callable[[str], str] = str,
        keep_scale: bool = False,
    ) -> None:  # fmt: skip
        self.arguments = identifiers([column.name for column in bundle.parameters], reserved, case)
        self.passed = ", ".join(self.arguments.values())
        self.forms = [nested(formula, keep_scale) for formula in bundle.formulas.values()]
        self.used = {column.name: column for form in self.forms for column in form.columns.values()}
        self.comment = described(bundle, self.arguments, self.used, self.times)
        self.tables: dict[str, int] = {}
        self.bodies = list(map(self._body, self.forms))

    @abstractmethod
    def level(self, column: Factor, name: str) -> list[str]:
        """Statements that give `name` the number of the level, or -1 for an unseen one."""

    @abstractmethod
    def read(self, variable: Variable, argument: str) -> str:
        """A number or a date, in the model's units."""

    @abstractmethod
    def effect(self, keys: Sequence[str], effects: Table) -> str:
        """The effect whose settings are the keys, or 0."""

    def table(self, source: str) -> int:
        """The number of a table that stands outside the functions, and so is built once."""
        return self.tables.setdefault(source, len(self.tables))

    def filled(self, column: Factor, nothing: str) -> str:
        """The number of the level that a missing one counts as."""
        return nothing if column.fill is None else str(numbered(column).get(column.fill, -1))

    def indicator(self, name: str, level: int, share: float) -> str:
        value = self.grammar.whole([("at", (level,))], name)
        unseen = self.grammar.templates["choice"].format
        return unseen(f"{name} < 0", self.grammar.signed(share), value) if share else value

    def variable(self, centred: Centred) -> str:
        position, column, level, _ = centred.variable
        if isinstance(column, Factor):
            if level is None:
                return f"k{position}"
            number, share = column.levels.index(level), share_of(column, level)
            return self.named(self.indicator(f"k{position}", number, share))
        argument = self.arguments[column.name]
        value = self.named(self.read(centred.variable, argument))
        for steps in (centred.admission, centred.arithmetic):
            value = self.named(self._applied(steps, value, argument))
        return value

    def named(self, value: str) -> str:
        if not value.isidentifier() and value not in self._names:
            name = self._names[value] = f"u{len(self._names)}"
            self.lines.append(self.declaration.format(name, value).replace(" \n", "\n") + self.end)
        return self._names.get(value, value)

    def _applied(self, steps: Iterable[AnyStep], value: str, argument: str = "") -> str:
        pending: list[AnyStep] = []
        for step in steps:
            if self.grammar.templates[step[0]].count("{x}") > 1:
                value, pending = self.named(self.grammar.whole(pending, value, cell=argument)), []
            pending.append(step)
        return self.grammar.whole(pending, value, cell=argument)

    def _body(self, form: Nested) -> list[str]:
        self.lines: list[str] = []
        self._names: dict[str, str] = {}
        for position, column in form.columns.items():
            if isinstance(column, Factor):
                self.lines += self.level(column, f"k{position}")
        names = {v: self.variable(centred) for v, centred in form.variables.items()}
        notation = Notation(names, self.grammar, power=None, indent="\n    ")
        for v, value in notation.derived(form, self.effect).items():
            names[v] = self.named(value)
        sums = list(notation.assignments(form.root))
        self.lines += [self.totals.format(", ".join(dict(sums)))] * bool(self.totals)
        self.lines += [f"{total} = {value}{self.end}" for total, value in sums]
        result = self._applied(form.result, "s0")
        return [*self.lines, f"return {result}{self.end}"]
