"""Fitting many models at once."""

from regpoly.fitting.many.fit import fit_many

__all__ = ["fit_many"]
