"""A C99 function, in double or in single precision. It compiles as C++ too."""

import re
from collections.abc import Sequence
from textwrap import indent

import numpy as np

from regpoly.axes import MICROSECONDS, Column, Date, Factor, Variable
from regpoly.export.bundle import Bundle
from regpoly.export.cells import origin_microseconds
from regpoly.export.comments import Times, commented, labelled
from regpoly.export.formula import Table
from regpoly.export.languages.c_names import RESERVED, is_taken
from regpoly.export.languages.single_precision import error_remarks
from regpoly.export.names import check_function_name
from regpoly.export.procedure import Procedure
from regpoly.export.steps import Centred, code_grammar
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


def _float(value: float) -> str:
    """An open end becomes the largest float. Any other number so large is refused beforehand."""
    return f"{np.float32(min(value, float(np.finfo(np.float32).max)))!s}f"


_CHOICE = "({} ? {} : {})", "isnan({x})"
_GRAMMARS = {
    "double": code_grammar("{}({})".format, *_CHOICE, "(double)NAN"),
    "float": code_grammar("{}f({})".format, *_CHOICE, "NAN", _float),
}


class _C(Procedure):
    times, end = Times("seconds since 1970-01-01 UTC", "seconds since midnight", "seconds"), ";"

    def __init__(self, bundle: Bundle, function: str, kind: str) -> None:
        self._function, self._kind, self.totals = function, kind, kind + " {};"
        self._compute_in(kind)
        taken = (f"{function}_model{k}" for k in range(len(bundle.formulas)))
        reserved = {*RESERVED, *taken, f"{function}_level", f"{function}_for"}
        # In lower case, because headers define macros in capitals.
        super().__init__(bundle, reserved, str.lower, keep_scale=kind == "float")

    def _compute_in(self, kind: str) -> None:
        self.grammar, self.declaration = _GRAMMARS[kind], f"const {kind} {{}} = {{}}"

    def number(self, column: Factor, name: str) -> list[str]:
        argument = self.arguments[column.name]
        levels = ", ".join(_string(level, column) for level in column.levels)
        found = f"{self._function}_level({argument}, _levels_{name}, {len(column.levels)})"
        table = f"static const char *const _levels_{name}[] = {{{levels}}};"
        return [table, f"const int {name} = {found};"]

    def level(self, column: Factor, name: str) -> list[str]:
        argument = self.arguments[column.name]
        lines, missing = self.number(column, name), f"!{argument} || !*{argument}"
        if column.fill:
            lines.insert(0, f"if ({missing})\n    {argument} = {_string(column.fill, column)};")
        if column.unknown != "average":
            return [*lines, f"if ({name} < 0)\n    return NAN;"]
        return lines + [f"if ({missing})\n    return NAN;"] * (column.fill is None)

    def read(self, variable: Variable, argument: str) -> str:
        if not isinstance(column := variable.column, Date):
            return argument
        origin, unit = origin_microseconds(column) / 1e6, MICROSECONDS[column.unit] / 1e6
        return f"({argument} - {origin!r}) / {unit!r}"

    def variable(self, centred: Centred) -> str:
        if self._kind == "double" or not isinstance(centred.variable.column, Date):
            return super().variable(centred)
        self._compute_in("double")
        value = super().variable(centred)
        self._compute_in("float")
        return self.named(f"(float){value}")

    def effect(self, keys: Sequence[str], effects: Table) -> str:
        rows = (", ".join(map(self.grammar.signed, (*at, y))) for at, y in effects.items())
        test = " && ".join(f"_effects[_k][{at}] == {key}" for at, key in enumerate(keys))
        self.lines += [
            f"static const {self._kind} _effects[][{len(keys) + 1}] = {{",
            *(f"    {{{row}}}," for row in rows),
            f"}};\n{self._kind} _effect = 0;\nfor (int _k = 0; _k < {len(effects)}; _k++)",
            f"    if ({test})\n        _effect = _effects[_k][{len(keys)}];",
        ]
        return "_effect"


def c(bundle: Bundle, name: str, kind: str = "double") -> str:
    check_function_name(name, [name] if is_taken(str(name)) else [], "C")
    writer = _C(bundle, name, kind)
    arguments, comment, functions, result, last = writer.arguments, writer.comment, [], kind, []
    parameters = [_type(column, kind) + arguments[column.name] for column in bundle.parameters]
    for k, (key, formula) in enumerate(bundle.formulas.items()):
        remarks = error_remarks(formula, writer.forms[k]) if kind == "float" else []
        used = {column.name for column in writer.forms[k].columns.values()}
        body = [f"(void){arguments[n]};" for n in arguments if n not in used] + writer.bodies[k]
        head = f"{commented([labelled(key), *remarks], '//')}\nstatic {kind} {name}_model{k}"
        functions.append(_function(head, parameters, body))
    if bundle.only:
        comment, functions = comment + remarks, []
    else:
        body = _choosing(bundle, writer, name, parameters, kind)
    if len(bundle.targets) > 1:
        comment.append("The results go into _results, in that order.")
        result, last = "void", [f"{kind} _results[{len(bundle.targets)}]"]
    if bundle.subject:  # C has no optional argument.
        comment.append(f"Only {name}_for takes the subject.")
        functions.append(_function(f"{result} {name}_for", parameters + last, body))
        passed = ", ".join([*list(arguments.values())[:-1], "NULL", *["_results"] * len(last)])
        parameters, body = parameters[:-1], [f"{'return ' * (not last)}{name}_for({passed});"]
    functions.append(_function(f"{result} {name}", parameters + last, body))
    has_levels = bundle.groups or any(isinstance(c, Factor) for c in writer.used.values())
    levels = ["#include <string.h>\n", _LEVEL.format(name=name)] if has_levels else [""]
    return "\n".join([commented(comment, "//") + "\n", "#include <math.h>", *levels, *functions])


def _function(head: str, parameters: Sequence[str], body: Sequence[str]) -> str:
    lines = indent("\n".join(body), "    ")
    return f"{head}({', '.join(parameters) or 'void'})\n{{\n{lines}\n}}\n"


def _choosing(bundle: Bundle, writer: _C, name: str, parameters: list[str], kind: str) -> list[str]:
    """The body of the function that the user calls, where there are several models."""
    passed = writer.passed
    body, calls = [], [f"{name}_model{k}({passed})" for k in range(len(bundle.targets))]
    if groups := bundle.groups:
        by, pointers = writer.arguments[groups.name], f"({', '.join(parameters)})"
        body = writer.number(groups, "k0")
        body.append(f"const int k1 = k0 < 0 ? {len(groups.levels)} : k0;")
        for t, target in enumerate(bundle.targets):
            models = ("0" if k is None else f"{name}_model{k}" for k in bundle.numbers(target))
            body.append(f"static {kind} (*const _models{t}[]){pointers} = {{{', '.join(models)}}};")
            calls[t] = f"{by} && *{by} && _models{t}[k1] ? _models{t}[k1]({passed}) : ({kind})NAN"
    if len(calls) == 1:
        return [*body, f"return {calls[0]};"]
    return body + [f"_results[{t}] = {call};" for t, call in enumerate(calls)]


def _type(column: Column, kind: str) -> str:
    if isinstance(column, Factor):
        return "const char *"
    # Floats near today's count of seconds are two minutes apart.
    return "double " if isinstance(column, Date) else f"{kind} "


def _string(level: str, column: Factor) -> str:
    """UTF-8, with octal escapes: unlike hexadecimal ones they end, and ? could start a trigraph."""
    if "\0" in level:
        raise RegpolyError(
            f"The level {level!r} of {column.name!r} holds a NUL character, which ends a C string. "
            "Rename the level and fit again."
        )
    text = level.encode(errors="surrogatepass").decode("latin-1")
    return '"' + re.sub(r'[^ -~]|["\\?]', lambda match: f"\\{ord(match[0]):03o}", text) + '"'
