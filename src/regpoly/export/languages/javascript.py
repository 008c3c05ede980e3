"""A JavaScript function that stands alone, in a script, a module or Node."""

import json
from collections.abc import Mapping
from textwrap import indent

from regpoly.axes import MICROSECONDS, Date, Factor, Variable
from regpoly.export.bundle import Bundle
from regpoly.export.cells import (
    MISSING_NUMBERS,
    is_clock,
    numbered,
    origin_microseconds,
    share_of,
)
from regpoly.export.comments import Times, commented, described, labelled
from regpoly.export.names import check_function_name, identifiers, needed
from regpoly.export.nested import Nested, Notation, inputs_used, nested
from regpoly.export.steps import Grammar

_WORDS = """
arguments await break case catch class const continue debugger default delete do else enum eval
export extends false finally for function if implements import in instanceof interface let new
null package private protected public return static super switch this throw true try typeof
undefined var void while with yield module Date Infinity Map Math NaN Number String
"""
_RESERVED = frozenset(_WORDS.split())

_JAVASCRIPT = Grammar(
    {
        "fill": "(_isMissing({argument}) ? {0} : {x})",
        "hold": "Math.min(Math.max({x}, {0}), {1})",
        "over": "_over({x}, {0})",
        "from": "_from({x}, {0})",
        "floor": "Math.max({x}, 0)",
        "add": "{x} {sign} {size}",
        "divide": "{factor} / {0}",
        "log": "Math.log({x})",
        "exp": "Math.exp({x})",
        "sqrt": "Math.sqrt({x})",
        "reciprocal": "1 / {factor}",
        "power": "Math.pow({x}, {0})",
    }
)
_TIMES = Times("a Date or ISO 8601 text", "text like 08:15", "seconds")
_HELPERS = {
    "_number": """\
// Number() alone would read null and "" as 0.
const _number = (value) => (String(value ?? "").trim() === "" ? NaN : Number(value));""",
    "_isMissing": f"""\
const _isMissing = (value) =>
  {json.dumps(MISSING_NUMBERS)}.includes(String(value ?? "").trim());""",
    "_over": "const _over = (value, least) => (value > least ? value : NaN);",
    "_from": "const _from = (value, least) => (value >= least ? value : NaN);",
    "_level": """\
const _level = (value, levels, missing = NaN, unseen = NaN) => {
  const text = value !== value ? "" : String(value ?? "");
  return text.trim() === "" ? missing : (levels.get(text) ?? levels.get(text.trim()) ?? unseen);
};""",
    "_moment": r"""// Date.parse alone would read text without a zone as local time.
const _moment = (value) => {
  if (value instanceof Date) return value.getTime() * 1000;
  const iso = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(\.\d+)?(Z|[+-]\d\d:\d\d)?)?$/;
  const [, day, time = "00:00", fraction = 0, zone = "Z"] = iso.exec(value) ?? [];
  if (!day) return NaN;
  return Date.parse(`${day}T${time}${zone}`) * 1000 + Math.round(fraction * 1e6);
};""",
    "_clock": r"""const _clock = (value) => {
  const [, hours, minutes, seconds = 0] = /^(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?$/.exec(value) ?? [];
  return hours ? Math.round((3600 * hours + 60 * minutes + 1 * seconds) * 1e6) : _moment(value);
};""",
}


def javascript(bundle: Bundle, name: str) -> str:
    check_function_name(name, _RESERVED, "JavaScript")
    arguments = identifiers([column.name for column in bundle.inputs], _RESERVED)
    forms = [nested(formula) for formula in bundle.formulas.values()]
    if bundle.only:
        body = _body(forms[0], arguments)
        opening = f"function {name}({', '.join(arguments.values())}) {{"
        code = _block(opening, [*needed(_HELPERS, body), *body], "}")
    else:
        # The tables are built once, and stay out of the caller's names.
        body = _several(bundle, forms, arguments)
        code = _block(f"const {name} = (() => {{", [*needed(_HELPERS, body), *body], "})();")
    comment = commented(described(bundle, arguments, inputs_used(forms), _TIMES), "//")
    return (
        f'{comment}\n{code}\n\nif (typeof module !== "undefined") module.exports = {{ {name} }};\n'
    )


def _block(opening: str, lines: list[str], closing: str) -> str:
    return "\n".join([opening, indent("\n".join(lines), "  "), closing])


def _several(bundle: Bundle, forms: list[Nested], arguments: Mapping[str, str]) -> list[str]:
    passed = ", ".join(argument for column, argument in arguments.items() if column != bundle.by)
    models = [
        _block(f"({passed}) => {{", [f"// {labelled(key)}", *_body(form, arguments)], "},")
        for key, form in zip(bundle.formulas, forms, strict=True)
    ]
    lines, body = [_block("const _models = [", models, "];")], []
    calls = [f"_models[{k}]({passed})" for k in range(len(forms))]
    if groups := bundle.groups:
        places = [bundle.numbers(target) for target in bundle.targets]
        lines += [f"const _groups = {_map(groups)};", f"const _places = {json.dumps(places)};"]
        body = [f"const k0 = _level({arguments[groups.name]}, _groups, NaN, {len(groups.levels)});"]
        calls = [f"_models[_places[{t}][k0]]?.({passed}) ?? NaN" for t in range(len(places))]
    # In brackets, a key is only a key, even "__proto__".
    pairs = [f"[{_json(t)}]: {call}," for t, call in zip(bundle.targets, calls, strict=True)]
    body.append(f"return {calls[0]};" if len(calls) == 1 else _block("return {", pairs, "};"))
    return [*lines, _block(f"return ({', '.join(arguments.values())}) => {{", body, "};")]


def _body(form: Nested, arguments: Mapping[str, str]) -> list[str]:
    lines = []
    for position, column in form.columns.items():
        if isinstance(column, Factor):
            missing = "NaN" if column.fill is None else column.levels.index(column.fill)
            unseen = ", -1" * (column.unknown == "average")
            rest = f", {missing}{unseen}" if unseen or column.fill else ""
            lines.append(
                f"const k{position} = _level({arguments[column.name]}, {_map(column)}{rest});"
            )
            lines.append(f"if (Number.isNaN(k{position})) return NaN;")
    for v, centred in form.variables.items():
        argument = arguments[centred.variable.column.name]
        value = _read(centred.variable, argument)
        lines.append(f"const u{v} = {_JAVASCRIPT.whole(centred.steps, value, argument=argument)};")
    steps = list(Notation({v: f"u{v}" for v in form.variables}).assignments(form.root))
    lines.append(f"let {', '.join(dict(steps))};")
    lines += [f"{total} = {value};" for total, value in steps]
    return [*lines, f"return {_JAVASCRIPT.whole(form.result, 's0')};"]


def _read(variable: Variable, argument: str) -> str:
    position, column, level, _ = variable
    if isinstance(column, Factor):
        value = f"Number(k{position} === {column.levels.index(level)})"
        share = share_of(column, str(level))
        return f"k{position} < 0 ? {share!r} : {value}" if share else value
    if isinstance(column, Date):
        moment = f"{'_clock' if is_clock(column) else '_moment'}({argument})"
        return f"({moment} - {origin_microseconds(column)}) / {MICROSECONDS[column.unit]}"
    return f"_number({argument})"


def _map(column: Factor) -> str:
    return f"new Map({_json(list(numbered(column).items()))})"


def _json(value: object) -> str:
    # Escaping < keeps a name from closing a <script> element.
    return json.dumps(value).replace("<", r"\u003c")
