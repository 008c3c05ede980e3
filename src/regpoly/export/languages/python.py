"""A Python function. It needs the standard library alone, and NumPy only if given arrays."""

import builtins
import keyword
from collections.abc import Mapping

from regpoly.axes import MICROSECONDS, Date, Factor, Variable
from regpoly.export.bundle import Bundle
from regpoly.export.cells import is_clock, is_duration, numbered, origin_microseconds, share_of
from regpoly.export.comments import Times, commented, described, labelled
from regpoly.export.languages.python_helpers import HELPERS
from regpoly.export.names import check_function_name, identifiers, needed
from regpoly.export.nested import Nested, Notation, inputs_used, nested
from regpoly.export.steps import Grammar

_PYTHON = Grammar(
    {
        "fill": "_fill({x}, {0})",
        "hold": "_hold({x}, {0}, {1})",
        "over": "_over({x}, {0})",
        "from": "_from({x}, {0})",
        "floor": "_hold({x}, 0.0, _math.inf)",
        "add": "{x} {sign} {size}",
        "divide": "{factor} / {0}",
        "log": "_log({x})",
        "exp": "_exp({x})",
        "sqrt": "_power({x}, {0})",
        "reciprocal": "_power({x}, {0})",
        "power": "_power({x}, {0})",
    }
)
_TIMES = Times(
    "a date, datetime or ISO 8601 text", "a time, or text like 08:15", "a timedelta, or seconds"
)


def python(bundle: Bundle, name: str) -> str:
    check_function_name(name, {*keyword.kwlist, *dir(builtins)}, "Python")
    arguments = identifiers([column.name for column in bundle.inputs], keyword.kwlist)
    forms = [nested(formula) for formula in bundle.formulas.values()]
    if bundle.only:
        functions = [_function(name, arguments, _body(forms[0], arguments))]
    else:
        functions = _several(bundle, forms, name, arguments)
    comment = commented(described(bundle, arguments, inputs_used(forms), _TIMES), "#")
    parts = [f"{comment}\n\nimport math as _math", *functions, *needed(HELPERS, functions)]
    return "\n\n\n".join(parts) + "\n"


def _function(name: str, arguments: Mapping[str, str], body: list[str]) -> str:
    return "\n    ".join([f"def {name}({', '.join(arguments.values())}):", *body])


def _several(
    bundle: Bundle, forms: list[Nested], name: str, arguments: Mapping[str, str]
) -> list[str]:
    """The function that the user calls, one for each model, and the tables that join them."""
    own = {column: argument for column, argument in arguments.items() if column != bundle.by}
    passed = ", ".join(own.values())
    models = [
        _function(f"_model{k}", own, [f"# {labelled(key)}", *_body(form, own)])
        for k, (key, form) in enumerate(zip(bundle.formulas, forms, strict=True))
    ]
    body, tables, calls = [], [], [f"_model{k}({passed})" for k in range(len(forms))]
    if groups := bundle.groups:
        unseen = "" if groups.unknown == "error" else ", _math.nan, -1"
        body = [f"k0 = _each(_level, {arguments[groups.name]}, _GROUPS{unseen})"]
        calls = [f"_chosen(k0, _MODELS{t}, {passed})" for t in range(len(bundle.targets))]
        tables = [f"_GROUPS = {numbered(groups)!a}"]
        for t, target in enumerate(bundle.targets):
            names = ("None" if k is None else f"_model{k}" for k in bundle.numbers(target))
            tables.append(f"_MODELS{t} = [{', '.join(names)}]")
    pairs = (f"    {target!a}: {call}," for target, call in zip(bundle.targets, calls, strict=True))
    body += [f"return {calls[0]}"] if len(calls) == 1 else ["return {", *pairs, "}"]
    return [_function(name, arguments, body), *models, *["\n".join(tables)] * bool(tables)]


def _body(form: Nested, arguments: Mapping[str, str]) -> list[str]:
    lines = [
        f"k{position} = _each(_level, {arguments[column.name]}, {_levels(column)})"
        for position, column in form.columns.items()
        if isinstance(column, Factor)
    ]
    for v, centred in form.variables.items():
        value = _read(centred.variable, arguments[centred.variable.column.name])
        lines.append(f"u{v} = {_PYTHON.whole(centred.steps, value)}")
    notation = Notation({v: f"u{v}" for v in form.variables})
    lines += [f"{total} = {value}" for total, value in notation.assignments(form.root)]
    return [*lines, f"return {_PYTHON.whole(form.result, 's0')}"]


def _levels(column: Factor) -> str:
    """The arguments of `_level` after the value."""
    missing = "_math.nan" if column.fill is None else column.levels.index(column.fill)
    unseen = {"error": "", "nan": ", _math.nan", "average": ", -1"}[column.unknown]
    return f"{numbered(column)!a}" + (f", {missing}{unseen}" if unseen or column.fill else "")


def _read(variable: Variable, argument: str) -> str:
    position, column, level, _ = variable
    if isinstance(column, Factor):
        share = share_of(column, str(level))
        return (
            f"_indicator(k{position}, {column.levels.index(level)}{f', {share!r}' * bool(share)})"
        )
    if isinstance(column, Date):
        reader = "_clock" if is_clock(column) else "_moment"
        since = f"{origin_microseconds(column)}, {MICROSECONDS[column.unit]}"
        return f"_each(_elapsed, {argument}, {reader}, {since})"
    return f"_each(_seconds, {argument})" if is_duration(column) else f"_number({argument})"
