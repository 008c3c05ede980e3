"""A JavaScript function that stands alone, in a script, a module or Node."""

import json
from textwrap import indent

import numpy as np

from regpoly.columns import MICROSECONDS, Column, Date, Factor
from regpoly.export.formula import Formula
from regpoly.export.names import check_function_name, commented, described, identifiers
from regpoly.export.nested import Centred, Notation, nested

_WORDS = """
arguments await break case catch class const continue debugger default delete do else enum eval
export extends false finally for function if implements import in instanceof interface let new
null package private protected public return static super switch this throw true try typeof
undefined var void while with yield module Date Infinity Math NaN Number String
"""
_RESERVED = frozenset(_WORDS.split())

_NUMBER = """
// Number() alone would read null and "" as 0.
const _number = (value) => (String(value ?? "").trim() === "" ? NaN : Number(value));
"""
_LOG = "const _log = (value) => (value > 0 ? Math.log(value) : NaN);"
_LEVEL = """
const _level = (value, levels) =>
  value === null || value === undefined || value !== value ? -1 : levels.indexOf(String(value));
"""
_MICROSECONDS = r"""
// Date.parse alone would read text without a zone as local time, and drop microseconds.
const _microseconds = (value) => {
  if (value instanceof Date) return value.getTime() * 1000;
  const iso = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(\.\d+)?(Z|[+-]\d\d:\d\d)?)?$/;
  const [, day, time = "00:00", fraction = 0, zone = "Z"] = iso.exec(value) ?? [];
  if (!day) return NaN;
  return Date.parse(`${day}T${time}${zone}`) * 1000 + Math.round(fraction * 1e6);
};
"""


def javascript(formula: Formula, name: str) -> str:
    check_function_name(name, _RESERVED, "JavaScript")
    form, columns = nested(formula), formula.columns
    arguments = identifiers([column.name for column in columns], _RESERVED)
    notation = Notation({v: f"u{v}" for v in form.variables})
    body = list(dict.fromkeys(t.strip() for p in form.positions for t in _helpers(columns[p])))
    for position in form.positions:
        if isinstance(column := columns[position], Factor):
            # Escaping < keeps a level from closing a <script> element.
            levels = json.dumps(column.levels).replace("<", r"\u003c")
            body.append(f"const k{position} = _level({arguments[position]}, {levels});")
            body.append(f"if (k{position} < 0) return NaN;")
    for v, centred in form.variables.items():
        value = _value(centred, arguments[centred.variable.position])
        body.append(f"const u{v} = {notation.centred(value, centred)};")
    steps = list(notation.assignments(form.root))
    body.append(f"let {', '.join(dict(steps))};")
    body += [f"{total} = {value};" for total, value in steps]
    lines = [
        commented(described(formula, form, arguments, "a Date or ISO 8601 text"), "//"),
        f"function {name}({', '.join(arguments)}) {{",
        indent("\n".join([*body, "return s0;"]), "  "),
        "}\n",
        f'if (typeof module !== "undefined") module.exports = {{ {name} }};\n',
    ]
    return "\n".join(lines)


def _value(centred: Centred, argument: str) -> str:
    position, column, level = centred.variable
    if isinstance(column, Factor):
        return f"Number(k{position} === {column.levels.index(level)})"
    if isinstance(column, Date):
        origin = int(column.moment(0).astype(np.int64))
        return f"(_microseconds({argument}) - {origin}) / {MICROSECONDS[column.unit]}"
    return f"_log(_number({argument}))" if column.log else f"_number({argument})"


def _helpers(column: Column) -> list[str]:
    if isinstance(column, Factor):
        return [_LEVEL]
    if isinstance(column, Date):
        return [_MICROSECONDS]
    return [_NUMBER, _LOG] if column.log else [_NUMBER]
