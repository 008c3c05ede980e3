"""A JavaScript function that stands alone, in a script, a module or Node."""

import json
from collections.abc import Sequence
from textwrap import indent

from regpoly.axes import MICROSECONDS, Date, Factor, Variable
from regpoly.export.bundle import Bundle
from regpoly.export.cells import MISSING_NUMBERS, is_clock, numbered, origin_microseconds
from regpoly.export.comments import Times, commented, labelled
from regpoly.export.formula import Table
from regpoly.export.names import check_function_name, needed
from regpoly.export.procedure import Procedure
from regpoly.export.steps import code_grammar

_WORDS = """
arguments await break case catch class const continue debugger default delete do else enum eval
export extends false finally for function if implements import in instanceof interface let new
null package private protected public return static super switch this throw true try typeof
undefined var void while with yield module Date Infinity Map Math NaN Number String
"""
_RESERVED = frozenset(_WORDS.split())

_HELPERS = {
    "_number": """\
// Number() alone would read null and "" as 0.
const _number = (value) => (String(value ?? "").trim() === "" ? NaN : Number(value));""",
    "_isMissing": f"""\
const _isMissing = (value) =>
  {json.dumps(MISSING_NUMBERS)}.includes(String(value ?? "").trim());""",
    "_level": """\
const _level = (value, levels, missing, unseen) => {
  const text = value !== value ? "" : String(value ?? "");
  return text.trim() === "" ? missing : (levels.get(text) ?? levels.get(text.trim()) ?? unseen);
};""",
    "_moment": r"""// Date.parse alone would read text without a zone as local time.
const _moment = (value) => {
  if (value instanceof Date) return value.getTime() * 1000;
  const iso =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(\.\d+)? ?(?:Z|([+-]\d\d):?(\d\d)?)?)?$/;
  const [, day, time = "00:00", fraction = 0, hours = "+00", minutes = "00"] =
    iso.exec(String(value).trim()) ?? [];
  if (!day) return NaN;
  return Date.parse(`${day}T${time}${hours}:${minutes}`) * 1000 + Math.round(fraction * 1e6);
};""",
    "_clock": r"""const _clock = (value) => {
  const [, hours, minutes, seconds = 0] = /^(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?$/.exec(value) ?? [];
  return hours ? Math.round((3600 * hours + 60 * minutes + 1 * seconds) * 1e6) : _moment(value);
};""",
}


class _JavaScript(Procedure):
    grammar = code_grammar(
        "Math.{}({})".format, "({} ? {} : {})", "_isMissing({cell})", "NaN", equals="===",
        hold="Math.min(Math.max({x}, {0}), {1})", floor="Math.max({x}, 0)",
    )  # fmt: skip
    times = Times("a Date or ISO 8601 text", "text like 08:15", "seconds")
    declaration, totals, end = "const {} = {}", "let {};", ";"

    def number(self, column: Factor) -> str:
        levels = self.table(_json(list(numbered(column).items())))
        others = f"{self.filled(column, 'NaN')}, {-1 if column.unknown == 'average' else 'NaN'}"
        return f"_level({self.arguments[column.name]}, _tables[{levels}], {others})"

    def level(self, column: Factor, name: str) -> list[str]:
        return [f"const {name} = {self.number(column)};", f"if (Number.isNaN({name})) return NaN;"]

    def read(self, variable: Variable, argument: str) -> str:
        if isinstance(column := variable.column, Date):
            moment = f"{'_clock' if is_clock(column) else '_moment'}({argument})"
            return f"({moment} - {origin_microseconds(column)}) / {MICROSECONDS[column.unit]}"
        return f"_number({argument})"

    def effect(self, keys: Sequence[str], effects: Table) -> str:
        table = self.table(_json(list(effects.items())) + ".map(([at, y]) => [at.join(), y])")
        return f"_tables[{table}].get([{', '.join(keys)}].join()) ?? 0"


def javascript(bundle: Bundle, name: str) -> str:
    check_function_name(name, _RESERVED, "JavaScript")
    writer = _JavaScript(bundle, _RESERVED)
    body = writer.bodies[0] if bundle.only else _several(bundle, writer)
    tables = [f"new Map({table})," for table in writer.tables]
    lines = [f"const _tables = _{name}_tables;"] * bool(tables) + needed(_HELPERS, body) + body
    parts = [
        commented(writer.comment, "//"),
        _block(f"function {name}({writer.passed}) {{", lines, "}"),
        *[_block(f"const _{name}_tables = [", tables, "];")] * bool(tables),
        f'\nif (typeof module !== "undefined") module.exports = {{ {name} }};\n',
    ]
    return "\n".join(parts)


def _block(opening: str, lines: list[str], closing: str) -> str:
    return "\n".join([opening, indent("\n".join(lines), "  "), closing])


def _several(bundle: Bundle, writer: _JavaScript) -> list[str]:
    cases = [
        _block(f"case {k}: {{", [f"// {labelled(key)}", *writer.bodies[k]], "}")
        for k, key in enumerate(bundle.formulas)
    ]
    lines = [_block("const _model = (_k) => {", [_block("switch (_k) {", cases, "}")], "};")]
    calls = [f"_model({k})" for k in range(len(bundle.targets))]
    if groups := bundle.groups:
        lines.append(f"const _group = {writer.number(groups)};")
        for t, (*known, other) in enumerate(map(bundle.numbers, bundle.targets)):
            table = writer.table(_json(list(enumerate([other, *known], -1))))
            calls[t] = f"_model(_tables[{table}].get(_group)) ?? NaN"
    # In brackets, a key is only a key, even "__proto__".
    pairs = [f"[{_json(t)}]: {call}," for t, call in zip(bundle.targets, calls, strict=True)]
    return [*lines, f"return {calls[0]};" if len(calls) == 1 else _block("return {", pairs, "};")]


def _json(value: object) -> str:
    # Escaping < keeps a name from closing a <script> element.
    return json.dumps(value).replace("<", r"\u003c")
