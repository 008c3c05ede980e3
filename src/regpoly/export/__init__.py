"""A polynomial and its columns, as an equation to read or as code to run."""

from regpoly.export.bundle import Bundle
from regpoly.export.centring import term_count, written
from regpoly.export.formula import Formula, formula_of
from regpoly.export.latex import latex
from regpoly.export.mathml import mathml
from regpoly.export.source import FORMATS, export
from regpoly.export.statement import printed_scale
from regpoly.export.text import equation, term_names

__all__ = [
    "FORMATS",
    "Bundle",
    "Formula",
    "equation",
    "export",
    "formula_of",
    "latex",
    "mathml",
    "printed_scale",
    "term_count",
    "term_names",
    "written",
]
