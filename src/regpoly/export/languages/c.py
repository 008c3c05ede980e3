"""A C99 function, in double or in single precision. It compiles as C++ too."""

import re
from collections.abc import Callable, Mapping, Sequence
from textwrap import indent
from typing import NamedTuple

import numpy as np

from regpoly.axes import MICROSECONDS, Column, Date, Factor
from regpoly.export.bundle import Bundle
from regpoly.export.cells import origin_microseconds, share_of
from regpoly.export.comments import Times, commented, described, labelled
from regpoly.export.languages.c_names import RESERVED, is_taken
from regpoly.export.languages.single_precision import error_remarks
from regpoly.export.names import check_function_name, identifiers
from regpoly.export.nested import Nested, Notation, inputs_used, nested
from regpoly.export.steps import Centred, Grammar
from regpoly.support.errors import RegpolyError

_LEVEL = """\
static int {name}_level(const char *text, const char *const *levels, int count)
{{
    for (int k = 0; text && k < count; k++)
        if (strcmp(text, levels[k]) == 0)
            return k;
    return -1;
}}
"""
_TIMES = Times("seconds since 1970-01-01 UTC", "seconds since midnight", "seconds")


class _Precision(NamedTuple):
    type: str
    statements: Grammar
    """Of the steps that admit an input, which change the argument or return."""
    arithmetic: Grammar


def _precision(kind: str, f: str, number: Callable[[float], str]) -> _Precision:
    """Comparisons stand for fmin and fmax, which would turn NaN into a number."""
    statements = Grammar(
        {
            "fill": "if (isnan({x}))\n    {x} = {0};",
            "hold": "{x} = {x} < {0} ? {0} : {x} > {1} ? {1} : {x};",
            "over": "if (!({x} > {0}))\n    return NAN;",
            "from": "if (!({x} >= {0}))\n    return NAN;",
        },
        number,
    )
    arithmetic = Grammar(
        {
            "floor": f"({{x}} <= 0 ? 0.0{f} : {{x}})",
            "add": "{x} {sign} {size}",
            "divide": "{factor} / {0}",
            "log": f"log{f}({{x}})",
            "exp": f"exp{f}({{x}})",
            "sqrt": f"sqrt{f}({{x}})",
            "reciprocal": f"1.0{f} / {{factor}}",
            "power": f"pow{f}({{x}}, {{0}})",
        },
        number,
    )
    return _Precision(kind, statements, arithmetic)


_DOUBLE = _precision("double", "", repr)
_FLOAT = _precision("float", "f", lambda value: f"{np.float32(value)!s}f")


def c_double(bundle: Bundle, name: str) -> str:
    forms = [nested(formula) for formula in bundle.formulas.values()]
    return _source(bundle, forms, [[] for _ in forms], name, _DOUBLE)


def c_float(bundle: Bundle, name: str) -> str:
    forms = [nested(formula, keep_scale=True) for formula in bundle.formulas.values()]
    remarks = list(map(error_remarks, bundle.formulas.values(), forms))
    return _source(bundle, forms, remarks, name, _FLOAT)


def _source(
    bundle: Bundle, forms: list[Nested], remarks: list[list[str]], name: str, precision: _Precision
) -> str:
    check_function_name(name, [name] if is_taken(str(name)) else [], "C")
    own = {f"{name}_level", *(f"{name}_model{k}" for k in range(len(forms)))}
    # In lower case, because headers define macros in capitals.
    arguments = identifiers([column.name for column in bundle.inputs], RESERVED | own, str.lower)
    comment = described(bundle, arguments, inputs_used(forms), _TIMES)
    inputs = [column for column in bundle.inputs if column is not bundle.groups]
    parameters = [_type(column, precision) + arguments[column.name] for column in inputs]
    bodies = [_body(form, inputs, name, arguments, precision) for form in forms]
    if bundle.only:
        comment += remarks[0]
        functions = [_function(f"{precision.type} {name}", parameters, bodies[0])]
    else:
        comment += ["The results go into _results, in that order."] * (len(bundle.targets) > 1)
        functions = [
            commented([labelled(key), *remarks[k]], "//")
            + "\n"
            + _function(f"static {precision.type} {name}_model{k}", parameters, bodies[k])
            for k, key in enumerate(bundle.formulas)
        ]
        functions.append(_choosing(bundle, name, arguments, parameters, precision.type))
    columns = (column for form in forms for column in form.columns.values())
    has_levels = bundle.groups or any(isinstance(column, Factor) for column in columns)
    levels = ["#include <string.h>\n", _LEVEL.format(name=name)] if has_levels else [""]
    return "\n".join([commented(comment, "//") + "\n", "#include <math.h>", *levels, *functions])


def _function(head: str, parameters: Sequence[str], body: Sequence[str]) -> str:
    lines = indent("\n".join(body), "    ")
    return f"{head}({', '.join(parameters) or 'void'})\n{{\n{lines}\n}}\n"


def _choosing(
    bundle: Bundle, name: str, arguments: Mapping[str, str], parameters: list[str], kind: str
) -> str:
    """The function that the user calls, where there are several models."""
    passed = ", ".join(argument for column, argument in arguments.items() if column != bundle.by)
    body, calls = [], [f"{name}_model{k}({passed})" for k in range(len(bundle.targets))]
    if groups := bundle.groups:
        by = arguments[groups.name]
        body = [
            *_lookup(groups, 0, name, by),
            f"const int k1 = k0 < 0 ? {len(groups.levels)} : k0;",
        ]
        for t, target in enumerate(bundle.targets):
            table = ", ".join(
                "0" if k is None else f"{name}_model{k}" for k in bundle.numbers(target)
            )
            body.append(
                f"static {kind} (*const _models{t}[])({', '.join(parameters)}) = {{{table}}};"
            )
            calls[t] = f"{by} && *{by} && _models{t}[k1] ? _models{t}[k1]({passed}) : ({kind})NAN"
        parameters = [f"const char *{by}", *parameters]
    if len(calls) == 1:
        return _function(f"{kind} {name}", parameters, [*body, f"return {calls[0]};"])
    body += [f"_results[{t}] = {call};" for t, call in enumerate(calls)]
    return _function(f"void {name}", [*parameters, f"{kind} _results[{len(calls)}]"], body)


def _type(column: Column, precision: _Precision) -> str:
    if isinstance(column, Factor):
        return "const char *"
    # Floats near today's count of seconds are two minutes apart.
    return "double " if isinstance(column, Date) else f"{precision.type} "


def _body(
    form: Nested,
    inputs: Sequence[Column],
    name: str,
    arguments: Mapping[str, str],
    precision: _Precision,
) -> list[str]:
    used = inputs_used([form])
    lines = [f"(void){arguments[column.name]};" for column in inputs if column.name not in used]
    for position, column in form.columns.items():
        if isinstance(column, Factor):
            lines += _level(column, position, name, arguments[column.name])
    for v, centred in form.variables.items():
        statements, value = _variable(centred, arguments[centred.variable.column.name], precision)
        lines += [*statements, f"const {precision.type} u{v} = {value};"]
    notation = Notation({v: f"u{v}" for v in form.variables}, precision.arithmetic.number)
    steps = list(notation.assignments(form.root))
    lines.append(f"{precision.type} {', '.join(dict(steps))};")
    lines += [f"{total} = {value};" for total, value in steps]
    return [*lines, f"return {precision.arithmetic.whole(form.result, 's0')};"]


def _lookup(column: Factor, position: int, name: str, argument: str) -> list[str]:
    levels = ", ".join(_string(level, column) for level in column.levels)
    table = f"_levels{position}"
    return [
        f"static const char *const {table}[] = {{{levels}}};",
        f"const int k{position} = {name}_level({argument}, {table}, {len(column.levels)});",
    ]


def _level(column: Factor, position: int, name: str, argument: str) -> list[str]:
    lookup, missing = _lookup(column, position, name, argument), f"!{argument} || !*{argument}"
    if column.fill is not None:
        lookup.insert(0, f"if ({missing})\n    {argument} = {_string(column.fill, column)};")
    if column.unknown != "average":
        return [*lookup, f"if (k{position} < 0)\n    return NAN;"]
    return lookup + [f"if ({missing})\n    return NAN;"] * (column.fill is None)


def _variable(centred: Centred, argument: str, precision: _Precision) -> tuple[list[str], str]:
    """The statements that admit the input, and the variable's value after them."""
    position, column, level, _ = centred.variable
    if isinstance(column, Factor):
        value, share = f"k{position} == {column.levels.index(level)}", share_of(column, str(level))
        number = precision.arithmetic.number
        return [], f"k{position} < 0 ? {number(share)} : {value}" if share else value
    lines, own = [], precision
    if isinstance(column, Date):
        origin, unit = origin_microseconds(column) / 1e6, MICROSECONDS[column.unit] / 1e6
        lines, own = [f"{argument} = ({argument} - {origin!r}) / {unit!r};"], _DOUBLE
    lines += [own.statements.whole([step], argument) for step in centred.admission]
    value = own.arithmetic.whole(centred.arithmetic, argument)
    return lines, value if own is precision else f"(float)({value})"


def _string(level: str, column: Factor) -> str:
    """UTF-8, with octal escapes: unlike hexadecimal ones they end, and ? could start a trigraph."""
    if "\0" in level:
        raise RegpolyError(
            f"The level {level!r} of {column.name!r} holds a NUL character, which ends a C string. "
            "Rename the level and fit again."
        )
    text = level.encode(errors="surrogatepass").decode("latin-1")
    return '"' + re.sub(r'[^ -~]|["\\?]', lambda match: f"\\{ord(match[0]):03o}", text) + '"'
