"""Python source that builds the model as a SymPy expression."""

import numpy as np

from regpoly.axes import MICROSECONDS, Date, Variable
from regpoly.export.bundle import Bundle
from regpoly.export.cells import origin_microseconds
from regpoly.export.comments import commented, shown
from regpoly.export.nested import Nested, Notation, nested
from regpoly.export.notes import origin_of
from regpoly.export.steps import Grammar
from regpoly.export.text import input_name

_SYMPY = Grammar(
    {
        "hold": "sympy.Min(sympy.Max({x}, {0}), {1})",
        "floor": "sympy.Max({x}, 0, evaluate=False)",
        "add": "{x} {sign} {size}",
        "divide": "{factor} / {0}",
        "log": "sympy.log({x})",
        "exp": "sympy.exp({x})",
        "sqrt": "sympy.sqrt({x})",
        "reciprocal": "1 / {factor}",
        "power": "{factor} ** {0}",
    },
    loose=("add", "divide", "reciprocal", "power"),
)

_Input = tuple[str, str | None]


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
        *["expressions = {}"] * (not bundle.only),
        "",
        "# Multiplying out the brackets would lose digits.",
        "with distribute(False):",
    ]
    for (level, target), formula in bundle.formulas.items():
        key = (
            target if bundle.by is None else level if len(bundle.targets) == 1 else (level, target)
        )
        name = "expression" if bundle.only else f"expressions[{key!a}]"
        lines += [f"    {line}" for line in _built(nested(formula), name, places, variables)]
    return "\n".join(lines) + "\n"


def _built(
    form: Nested, name: str, places: dict[_Input, int], variables: dict[_Input, Variable]
) -> list[str]:
    lines = []
    for v, centred in form.variables.items():
        key = _input(centred.variable)
        value = _as_counted(f"symbols[{places[key]}]", variables[key], centred.variable)
        lines.append(f"u{v} = {_SYMPY.whole(centred.steps, value)}")
    polynomial = Notation({v: f"u{v}" for v in form.variables}).expression(form.root)
    return [*lines, f"{name} = {_SYMPY.whole(form.result, f'sympy.S({polynomial})')}"]


def _as_counted(symbol: str, shared: Variable, own: Variable) -> str:
    """Models of one date may each count it from their own origin, in their own unit."""
    if not isinstance(shared.column, Date) or not isinstance(own.column, Date):
        return symbol
    ratio = MICROSECONDS[shared.column.unit] / MICROSECONDS[own.column.unit]
    start = float(own.column.elapsed(np.array(float(origin_microseconds(shared.column)))))
    return symbol if (ratio, start) == (1, 0) else f"({ratio!r} * {symbol} + {start!r})"


def _input(variable: Variable) -> _Input:
    return variable.column.name, variable.level


def _name(variable: Variable, taken: set[str]) -> str:
    """Symbols of one name are one symbol, so an indicator gives way to a column."""
    if variable.level is None:
        return variable.column.name
    name = input_name(variable)
    while name in taken:
        name += "'"
    return name


def _remark(variable: Variable) -> str:
    if isinstance(variable.column, Date):
        return f"  # {variable.column.unit} since {origin_of(variable.column)}"
    return "" if variable.level is None else "  # 1 if so, else 0"
