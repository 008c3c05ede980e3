"""A Python function. It needs the standard library alone, and NumPy only if given arrays."""

import builtins
import keyword
from collections.abc import Iterable, Sequence
from textwrap import indent

from regpoly.axes import MICROSECONDS, Date, Factor, Variable
from regpoly.export.bundle import Bundle
from regpoly.export.cells import is_clock, is_duration, numbered, origin_microseconds
from regpoly.export.comments import Times, commented, labelled
from regpoly.export.formula import Table
from regpoly.export.languages.python_helpers import HELPERS
from regpoly.export.names import check_function_name, needed
from regpoly.export.procedure import Procedure
from regpoly.export.steps import code_grammar


class _Python(Procedure):
    grammar = code_grammar(
        '_call("{}", {})'.format, "_where({}, {}, {})", "{x} != {x}", "_math.nan",
        reciprocal='_call("pow", {x}, {0})',
    )  # fmt: skip
    times = Times(
        "a date, datetime or ISO 8601 text", "a time, or text like 08:15", "a timedelta, or seconds"
    )

    def level(self, column: Factor, name: str) -> list[str]:
        unseen = {"error": None, "nan": "_math.nan", "average": -1}[column.unknown]
        known = f"_TABLE{self.table(ascii(numbered(column)))}, {self.filled(column, '_math.nan')}"
        return [f"{name} = _each(_level, {self.arguments[column.name]}, {known}, {unseen})"]

    def indicator(self, name: str, level: int, share: float) -> str:
        return f"_indicator({name}, {level}{f', {share!r}' * bool(share)})"

    def read(self, variable: Variable, argument: str) -> str:
        if isinstance(column := variable.column, Date):
            reader = "_clock" if is_clock(column) else "_moment"
            since = f"{origin_microseconds(column)}, {MICROSECONDS[column.unit]}"
            return f"_each(_elapsed, {argument}, {reader}, {since})"
        return f"_each(_seconds, {argument})" if is_duration(column) else f"_number({argument})"

    def effect(self, keys: Sequence[str], effects: Table) -> str:
        return f"_effect(_TABLE{self.table(repr(effects))}, {', '.join(keys)})"


def python(bundle: Bundle, name: str) -> str:
    check_function_name(name, {*keyword.kwlist, *dir(builtins)}, "Python")
    writer = _Python(bundle, keyword.kwlist)
    body = writer.bodies[0] if bundle.only else _choosing(bundle, writer)
    functions = [_function(f"{name}({writer.passed}{'=None' * bool(bundle.subject)})", body)]
    for k, key in enumerate([] if bundle.only else bundle.formulas):
        body = [f"# {labelled(key)}", *writer.bodies[k]]
        functions.append(_function(f"_model{k}({writer.passed})", body))
    head = f"{commented(writer.comment, '#')}\n\nimport math as _math"
    tables = (f"_TABLE{k} = {table}" for table, k in writer.tables.items())
    return "\n\n\n".join([head, *functions, *needed(HELPERS, functions), *tables]) + "\n"


def _function(head: str, body: Iterable[str]) -> str:
    return f"def {head}:\n" + indent("\n".join(body), "    ")


def _choosing(bundle: Bundle, writer: _Python) -> list[str]:
    """The body of the function that the user calls, where there are several models."""
    body, calls = [], [f"_model{k}({writer.passed})" for k in range(len(bundle.targets))]
    if groups := bundle.groups:
        body = writer.level(groups, "k0")
        for t, target in enumerate(bundle.targets):
            names = ("None" if k is None else f"_model{k}" for k in bundle.numbers(target))
            table = writer.table(f"[{', '.join(names)}]")
            calls[t] = f"_chosen(k0, _TABLE{table}, {writer.passed})"
    pairs = (f"    {target!a}: {call}," for target, call in zip(bundle.targets, calls, strict=True))
    return body + ([f"return {calls[0]}"] if len(calls) == 1 else ["return {", *pairs, "}"])
