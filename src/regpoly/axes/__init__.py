"""What an input is, and how it becomes the polynomial's variables."""

from regpoly.axes.column import (
    MICROSECONDS,
    Column,
    Date,
    DateUnit,
    Factor,
    Number,
    Variable,
    Weighting,
    variables_of,
)
from regpoly.axes.transform import IDENTITY, LOG, NAMED_TRANSFORMS, Power

__all__ = [
    "IDENTITY",
    "LOG",
    "MICROSECONDS",
    "NAMED_TRANSFORMS",
    "Column",
    "Date",
    "DateUnit",
    "Factor",
    "Number",
    "Power",
    "Variable",
    "Weighting",
    "variables_of",
]
