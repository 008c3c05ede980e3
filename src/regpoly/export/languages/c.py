"""A C99 function, in double or in single precision. It compiles as C++ too."""

import re
from collections.abc import Callable
from textwrap import indent
from typing import NamedTuple

import numpy as np

from regpoly.columns import MICROSECONDS, Column, Date, Factor
from regpoly.export.formula import Formula
from regpoly.export.languages.single_precision import worst_error
from regpoly.export.names import check_function_name, commented, described, identifiers
from regpoly.export.nested import Centred, Nested, Notation, nested
from regpoly.support.errors import RegpolyError

# The keywords of C and C++, and the macros and library names that the body could meet.
_WORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
constinit continue decltype default delete do double dynamic_cast else enum explicit export extern
false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
operator or or_eq private protected public register reinterpret_cast requires restrict return
short signed sizeof static static_assert static_cast struct switch template this thread_local throw
true try typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile
wchar_t while xor xor_eq errno i386 linux math_errhandling sun unix log logf
"""
_RESERVED = frozenset(_WORDS.split())
# What a function may not be called besides, with or without the suffixes f and l.
_LIBRARY = """
abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs
fdim finite floor fma fmax fmin fmod frexp gamma hypot ilogb index isfinite isinf isnan j0 j1 jn
ldexp lgamma log log10 log1p log2 logb lrint lround main memcmp memcpy memmove memset modf nan
nearbyint nextafter pow remainder rint round scalbn signbit sin sinh sqrt strcat strchr strcmp
strcpy strlen tan tanh tgamma trunc y0 y1 yn INFINITY NAN NULL
"""
_TAKEN = _RESERVED | {word + suffix for word in _LIBRARY.split() for suffix in ("", "f", "l")}

_LEVEL = """\
static int {name}_level(const char *text, const char *const *levels, int count)
{{
    for (int k = 0; text && k < count; k++)
        if (strcmp(text, levels[k]) == 0)
            return k;
    return -1;
}}
"""


class _Precision(NamedTuple):
    type: str
    log: str
    number: Callable[[float], str]


_DOUBLE = _Precision("double", "log", repr)
_FLOAT = _Precision("float", "logf", lambda value: f"{np.float32(value)!s}f")


def c_double(formula: Formula, name: str) -> str:
    return _source(formula, nested(formula), name, _DOUBLE, [])


def c_float(formula: Formula, name: str) -> str:
    form = nested(formula, keep_scale=True)
    remarks = [
        f"Worst error within those ranges: {worst_error(form):.2g}, in the units of the result.",
        "That bounds all rounding to single precision, of the inputs too.",
    ]
    return _source(formula, form, name, _FLOAT, remarks)


def _source(
    formula: Formula, form: Nested, name: str, precision: _Precision, remarks: list[str]
) -> str:
    check_function_name(name, _TAKEN, "C")
    # In lower case, because headers define macros in capitals.
    names = [column.name.lower() for column in formula.columns]
    arguments = identifiers(names, {*_RESERVED, f"{name}_level"})
    parameters = ", ".join(
        _type(column, precision) + argument
        for column, argument in zip(formula.columns, arguments, strict=True)
    )
    has_levels = any(isinstance(formula.columns[p], Factor) for p in form.positions)
    comment = described(formula, form, arguments, "seconds since 1970-01-01 UTC")
    lines = [
        commented(comment + remarks, "//") + "\n",
        "#include <math.h>",
        *(["#include <string.h>\n", _LEVEL.format(name=name)] if has_levels else [""]),
        f"{precision.type} {name}({parameters or 'void'})\n{{",
        indent("\n".join(_checks(formula, form, name, arguments)), "    "),
        indent("\n".join(_arithmetic(form, arguments, precision)), "    "),
        "}\n",
    ]
    return "\n".join(lines).replace("{\n\n", "{\n")


def _type(column: Column, precision: _Precision) -> str:
    if isinstance(column, Factor):
        return "const char *"
    # Floats near today's count of seconds are two minutes apart.
    return "double " if isinstance(column, Date) else f"{precision.type} "


def _checks(formula: Formula, form: Nested, name: str, arguments: list[str]) -> list[str]:
    lines, used = [], set(form.positions)
    for at, (column, argument) in enumerate(zip(formula.columns, arguments, strict=True)):
        if at not in used:
            lines.append(f"(void){argument};")
        elif isinstance(column, Factor):
            levels = ", ".join(_string(level, column) for level in column.levels)
            lines += [
                f"static const char *const _levels{at}[] = {{{levels}}};",
                f"const int k{at} = {name}_level({argument}, _levels{at}, {len(column.levels)});",
                f"if (k{at} < 0)\n    return NAN;",
            ]
        elif not isinstance(column, Date) and column.log:
            lines.append(f"if (!({argument} > 0))\n    return NAN;")
    return lines


def _arithmetic(form: Nested, arguments: list[str], precision: _Precision) -> list[str]:
    notation = Notation({v: f"u{v}" for v in form.variables}, precision.number)
    lines = []
    for v, centred in form.variables.items():
        value = _centred(centred, arguments[centred.variable.position], notation, precision)
        lines.append(f"const {precision.type} u{v} = {value};")
    steps = list(notation.assignments(form.root))
    lines.append(f"{precision.type} {', '.join(dict(steps))};")
    return [*lines, *(f"{total} = {value};" for total, value in steps), "return s0;"]


def _centred(centred: Centred, argument: str, notation: Notation, precision: _Precision) -> str:
    position, column, level = centred.variable
    if isinstance(column, Factor):
        return f"k{position} == {column.levels.index(level)}"
    if isinstance(column, Date):
        origin = int(column.moment(0).astype(np.int64)) / 1e6
        elapsed = f"({argument} - {origin!r}) / {MICROSECONDS[column.unit] / 1e6!r}"
        value = Notation({}).centred(elapsed, centred)
        return value if precision is _DOUBLE else f"(float)({value})"
    return notation.centred(f"{precision.log}({argument})" if column.log else argument, centred)


def _string(level: str, column: Factor) -> str:
    """UTF-8, with octal escapes: unlike hexadecimal ones they end, and ? could start a trigraph."""
    if "\0" in level:
        raise RegpolyError(
            f"The level {level!r} of {column.name!r} holds a NUL character, which ends a C string. "
            "Rename the level and fit again."
        )
    text = level.encode(errors="surrogatepass").decode("latin-1")
    return '"' + re.sub(r'[^ -~]|["\\?]', lambda match: f"\\{ord(match[0]):03o}", text) + '"'
