"""What an input is, how it becomes the polynomial's variables, and how that becomes the target."""

from regpoly.axes.axis import Axis, Copy, Gap
from regpoly.axes.column import (
    MICROSECONDS,
    Column,
    Date,
    DateUnit,
    Factor,
    Number,
    Variable,
    Weighting,
    spans_of,
    variables_of,
)
from regpoly.axes.link import NO_LINK, Link
from regpoly.axes.pieces import Hinge
from regpoly.axes.plateaus import Plateau
from regpoly.axes.seasons import Wave
from regpoly.axes.transform import IDENTITY, LOG, NAMED_TRANSFORMS, Power

__all__ = [
    "IDENTITY", "LOG", "MICROSECONDS", "NAMED_TRANSFORMS", "NO_LINK", "Axis", "Column", "Copy",
    "Date", "DateUnit", "Factor", "Gap", "Hinge", "Link", "Number", "Plateau", "Power",
    "Variable", "Wave", "Weighting", "spans_of", "variables_of",
]  # fmt: skip
