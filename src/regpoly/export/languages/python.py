"""A Python function. It needs the standard library alone, and NumPy only if given arrays."""

import builtins
import keyword

from regpoly.columns import Column, Date, Factor
from regpoly.export.formula import Formula
from regpoly.export.names import check_function_name, commented, described, identifiers
from regpoly.export.nested import Centred, Notation, nested

_NUMBER = '''
def _number(value):
    """Always floating point: powers of integer arrays would wrap around."""
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return float(value)
    import numpy

    return numpy.asarray(value, dtype=float)
'''
_LOG = """
def _log(value):
    if isinstance(value, float):
        import math

        return math.log(value) if value > 0 else math.nan
    import numpy

    return numpy.log(numpy.where(value > 0, value, numpy.nan))
"""
_EACH = """
def _each(convert, value, *details):
    if isinstance(value, str) or not hasattr(value, "__len__"):
        return convert(value, *details)
    import numpy

    values = numpy.asarray(value, dtype=object if isinstance(value, (list, tuple)) else None)
    return numpy.reshape([convert(item, *details) for item in values.flat], values.shape)
"""
_LEVEL = '''
def _level(value, levels):
    """The number of a level. True stands for "true", and 3 or 3.0 for "3"."""
    text = str(value)
    texts = [text]
    if value is None or value != value:
        texts = []
    elif not isinstance(value, str):
        texts += [text.lower(), text.upper(), text.removesuffix(".0")]
    for text in texts:
        if text in levels:
            return levels.index(text)
    raise ValueError(f"{value!r} is not a level that the model knows. Use one of {levels}.")
'''
_ELAPSED = '''
def _elapsed(value, origin, unit):
    """The time since the origin. A moment without a zone is in UTC."""
    from datetime import datetime, timedelta, timezone

    moment = datetime.fromisoformat(str(value))
    if moment.tzinfo is not None:
        moment = moment.astimezone(timezone.utc).replace(tzinfo=None)
    return (moment - datetime.fromisoformat(origin)) / timedelta(**{unit: 1})
'''


def python(formula: Formula, name: str) -> str:
    check_function_name(name, {*keyword.kwlist, *dir(builtins)}, "Python")
    form, columns = nested(formula), formula.columns
    arguments = identifiers([column.name for column in columns], keyword.kwlist)
    notation = Notation({v: f"u{v}" for v in form.variables})
    body = [
        f"k{position} = _each(_level, {arguments[position]}, {column.levels!a})"
        for position in form.positions
        if isinstance(column := columns[position], Factor)
    ]
    for v, centred in form.variables.items():
        value = _value(centred, arguments[centred.variable.position])
        body.append(f"u{v} = {notation.centred(value, centred)}")
    body += [f"{total} = {value}" for total, value in notation.assignments(form.root)]
    parts = [
        commented(described(formula, form, arguments, "a date, datetime or ISO 8601 text"), "#"),
        "\n    ".join([f"def {name}({', '.join(arguments)}):", *body, "return s0"]),
        *dict.fromkeys(text for p in form.positions for text in _helpers(columns[p])),
    ]
    return "\n\n\n".join(part.strip() for part in parts) + "\n"


def _value(centred: Centred, argument: str) -> str:
    position, column, level = centred.variable
    if isinstance(column, Factor):
        return f"1.0 * (k{position} == {column.levels.index(level)})"
    if isinstance(column, Date):
        return f"_each(_elapsed, {argument}, '{column.moment(0)}', {column.unit!a})"
    return f"_log(_number({argument}))" if column.log else f"_number({argument})"


def _helpers(column: Column) -> list[str]:
    if isinstance(column, Factor):
        return [_EACH, _LEVEL]
    if isinstance(column, Date):
        return [_EACH, _ELAPSED]
    return [_NUMBER, _LOG] if column.log else [_NUMBER]
