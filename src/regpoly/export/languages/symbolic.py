"""Python source that builds the model as a SymPy expression."""

from regpoly.columns import Date, Variable
from regpoly.export.formula import Formula
from regpoly.export.names import commented, shown
from regpoly.export.nested import Notation, nested
from regpoly.export.notes import origin_of
from regpoly.export.text import input_name


def sympy(formula: Formula) -> str:
    """Defines `expression`, and `symbols`: one for each number, date and indicator, in order."""
    form = nested(formula)
    notation = Notation({v: f"u{v}" for v in form.variables})
    lines = [
        "# A polynomial model, written by regpoly.",
        "#",
        commented([f"`expression` is {shown(formula.target)} in terms of `symbols`."], "#"),
        "",
        "import sympy",
        "from sympy.core.parameters import distribute",
        "",
        "symbols = (",
        *(
            f"    sympy.Symbol({name!a}),{_remark(variable)}"
            for name, variable in zip(_names(formula), formula.variables, strict=True)
        ),
        ")",
        "",
        "# Multiplying out the brackets would lose digits.",
        "with distribute(False):",
    ]
    for v, centred in form.variables.items():
        value = f"sympy.log(symbols[{v}])" if centred.variable.logged else f"symbols[{v}]"
        lines.append(f"    u{v} = {notation.centred(value, centred)}")
    lines.append(f"    expression = sympy.S({notation.expression(form.root)})")
    return "\n".join(lines) + "\n"


def _names(formula: Formula) -> list[str]:
    """Symbols of one name are one symbol, so an indicator gives way to a column."""
    taken = {column.name for column in formula.columns}
    names = []
    for variable in formula.variables:
        name = variable.column.name
        if variable.level is not None:
            name = input_name(variable)
            while name in taken:
                name += "'"
        names.append(name)
    return names


def _remark(variable: Variable) -> str:
    if isinstance(variable.column, Date):
        return f"  # {variable.column.unit} since {origin_of(variable.column)}"
    return "" if variable.level is None else "  # 1 if so, else 0"
