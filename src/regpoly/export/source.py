"""From the name of a format to the model's source in it."""

from collections.abc import Callable, Sequence
from functools import partial

from regpoly.export.bundle import Bundle
from regpoly.export.formula import Formula
from regpoly.export.languages.c import c
from regpoly.export.languages.excel import excel
from regpoly.export.languages.javascript import javascript
from regpoly.export.languages.python import python
from regpoly.export.languages.sql import sql
from regpoly.export.languages.symbolic import sympy
from regpoly.export.latex import exact_latex
from regpoly.support.errors import RegpolyError, listed

_FUNCTIONS: dict[str, Callable[[Bundle, str], str]] = {
    "python": python, "c": c, "c-float": partial(c, kind="float"), "javascript": javascript,
}  # fmt: skip
_EXPRESSIONS = {"sql": sql, "latex": exact_latex, "sympy": sympy}
FORMATS = (*_FUNCTIONS, "excel", *_EXPRESSIONS)


def export(
    models: Formula | Bundle,
    to: str,
    *,
    name: str = "predict",
    cells: Sequence[str] | str | None = None,
) -> str:
    """The model at full precision, as text that does not need regpoly.

    `name` is the function's, where there is one. `cells` are where Excel finds the inputs.
    """
    if to not in FORMATS:
        raise RegpolyError(f"There is no format {to!r}. Choose from {listed(FORMATS)}.")
    if cells is not None and to != "excel":
        raise RegpolyError(f"cells is for the format 'excel'. Leave it out for {to!r}.")
    bundle = models if isinstance(models, Bundle) else Bundle.of(models)
    if to in _FUNCTIONS:
        return _FUNCTIONS[to](bundle, name)
    if name != "predict":
        raise RegpolyError(
            f"The format {to!r} has no function to name. "
            f"Leave name out, or choose from {listed(_FUNCTIONS)}."
        )
    return excel(bundle, cells) if to == "excel" else _EXPRESSIONS[to](bundle)
