"""Python source that builds the model as a SymPy expression."""

from collections.abc import Sequence

import numpy as np

from regpoly.axes import MICROSECONDS, Date, Factor, Variable
from regpoly.export.bundle import Bundle
from regpoly.export.cells import numbered, origin_microseconds
from regpoly.export.comments import commented, shown
from regpoly.export.formula import Table
from regpoly.export.nested import Nested, Notation, nested
from regpoly.export.notes import origin_of
from regpoly.export.steps import code_grammar
from regpoly.export.typography import TEXT

# A symbol is never missing, and an expression has no value outside its domain as it is.
_SYMPY = code_grammar(
    "sympy.{}({})".format, "sympy.Piecewise(({1}, {0}), ({2}, True))", "", "", repr, "==",
    hold="sympy.Min(sympy.Max({x}, {0}), {1})", floor="sympy.Max({x}, 0, evaluate=False)",
    power="sympy.Pow({x}, {0})", gaussian="sympy.exp(-sympy.Pow({x}, 2))",
    **dict.fromkeys(("missing", "fill", "replace", "at", "over", "from"), ""),
)  # fmt: skip

_Input = tuple[str, str | None, bool]


def sympy(bundle: Bundle) -> str:
    """Defines `expression`, and `symbols`: one for each number, date and indicator, in order.

    For several models it defines `expressions`, with the keys that they have in `Models`.
    """
    variables: dict[_Input, Variable] = {}
    for formula in bundle.formulas.values():
        for variable in formula.variables:
            variables.setdefault(_input(variable), variable)
    places = {key: place for place, key in enumerate(variables)}
    taken = {column.name for column in bundle.inputs}
    what = "`expression` is" if bundle.only else "`expressions` are"
    lines = [
        f"# {'A polynomial model' if bundle.only else 'Polynomial models'}, written by regpoly.",
        "#",
        commented([f"{what} {', '.join(map(shown, bundle.targets))} in terms of `symbols`."], "#"),
        "",
        "import sympy",
        "from sympy.core.parameters import distribute",
        "",
        "symbols = (",
        *(f"    sympy.Symbol({_name(v, taken)!a}),{_remark(v)}" for v in variables.values()),
        ")",
        "",
    ]
    body = [
        *["expressions = {}"] * (not bundle.only),
        "# Multiplying out the brackets would lose digits.",
        "with distribute(False):",
    ]
    for (level, target), formula in bundle.formulas.items():
        key = (
            target if bundle.by is None else level if len(bundle.targets) == 1 else (level, target)
        )
        name = "expression" if bundle.only else f"expressions[{key!a}]"
        body += [f"    {line}" for line in _built(nested(formula), name, places, variables)]
    if bundle.subject:
        name = what.split("`")[1]
        lines += ["", "def for_subject(subject):", *(f"    {line}" for line in body)]
        body = [f"    return {name}", "", "", f"{name} = for_subject(None)  # For a new subject."]
    return "\n".join(lines + body) + "\n"


def _built(
    form: Nested, name: str, places: dict[_Input, int], variables: dict[_Input, Variable]
) -> list[str]:
    def symbol(variable: Variable) -> str:
        column, key = variable.column, _input(variable)
        if not isinstance(column, Factor) or variable.level is not None:
            return _as_counted(f"symbols[{places[key]}]", variables[key], variable)
        if column.fill == "":
            return f"{numbered(column)!a}.get(str(subject), -1)"
        indicators = (symbol(variable._replace(level=level)) for level in column.indicated)
        return " + ".join(f"{k} * {text}" for k, text in enumerate(indicators, column.baseline))

    def effect(keys: Sequence[str], effects: Table) -> str:
        # A difference, since SymPy does not take 2 and 2.0 for equal.
        tests = f"(sympy.Eq(u - x, 0) for u, x in zip([{', '.join(keys)}], at))"
        cases = f"((y, sympy.And(*{tests})) for at, y in {effects!r}.items())"
        return f"sympy.Piecewise(*{cases}, (0, True))"

    values = {v: _SYMPY.whole(c.steps, symbol(c.variable)) for v, c in form.variables.items()}
    lines = [f"u{v} = {value}" for v, value in values.items()]
    polynomial = Notation({v: f"u{v}" for v in form.variables}, _SYMPY).whole(form, effect)
    return [*lines, f"{name} = {_SYMPY.whole(form.result, f'sympy.S({polynomial})')}"]


def _as_counted(symbol: str, shared: Variable, variable: Variable) -> str:
    """Models of one date may each count it from their own origin, in their own unit."""
    if not isinstance(shared.column, Date) or not isinstance(variable.column, Date):
        return symbol
    ratio = MICROSECONDS[shared.column.unit] / MICROSECONDS[variable.column.unit]
    start = float(variable.column.elapsed(np.array(float(origin_microseconds(shared.column)))))
    return symbol if (ratio, start) == (1, 0) else f"({ratio!r} * {symbol} + {start!r})"


def _input(variable: Variable) -> _Input:
    return variable.column.name, variable.level, variable.is_indicator


def _name(variable: Variable, taken: set[str]) -> str:
    """Symbols of one name are one symbol, so an indicator gives way to a column."""
    if not variable.is_indicator:
        return variable.column.name
    name = TEXT.input(variable)
    while name in taken:
        name += "'"
    return name


def _remark(variable: Variable) -> str:
    if variable.is_indicator:
        return "  # 1 if so, else 0"
    column = variable.column
    return f"  # {column.unit} since {origin_of(column)}" if isinstance(column, Date) else ""
