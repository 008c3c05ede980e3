"""A model's equation within a number of terms. It is always that of a whole model."""

import numpy as np

from regpoly import export
from regpoly.export import formula_of
from regpoly.fitted.fitted import Fitted
from regpoly.support.checks import is_whole, require
from regpoly.support.errors import RegpolyError, counted


def equation(model: Fitted, max_terms: int | None) -> str:
    shown, note = within(model, max_terms)
    return "\n".join(filter(None, [export.equation(formula_of(shown)), note]))


def latex(model: Fitted, max_terms: int) -> str:
    shown, note = within(model, max_terms)
    # The note holds none of the user's text, and nothing that LaTeX would read as its own.
    lines = [rf"$$\text{{{part}}}$$" for part in [note] if part]
    return "\n\n".join([f"$${export.latex(formula_of(shown))}$$", *lines])


def within(model: Fitted, max_terms: int | None) -> tuple[Fitted, str | None]:
    """The model or a shorter one in its place, and what a reader must be told of that."""
    if max_terms is None:
        return model, None
    require(is_whole(max_terms, 1), "max_terms", "a whole number from 1 up, or None", max_terms)
    if _is_within(model, max_terms):
        return model, None
    from regpoly.analysis.shortening import shortened

    try:
        shorter = shortened(model, max_terms)
    except RegpolyError:
        return model, "(the whole model: a shorter one would not obey all that it does)"
    return shorter, None if shorter is model else f"({shorter_note(model, shorter)})"


def shorter_note(model: Fitted, shorter: Fitted) -> str:
    is_held_out = None not in (model.info.cv_rmse, shorter.info.cv_rmse)
    whole = model.info.cv_rmse if is_held_out else model.info.train_rmse
    return (
        f"a shorter model of {counted(_length(shorter), 'term')}, with "
        f"{_error(shorter, is_held_out)}; the whole one has {_length(model):,}, with {whole:.4g}"
    )


def _is_within(model: Fitted, max_terms: int) -> bool:
    if _length(model) <= max_terms:
        return True
    # Terms that cancel in plain powers make the printed equation the shorter, but never by much.
    return _length(model) <= 100 * max_terms and export.term_count(formula_of(model)) <= max_terms


def _length(model: Fitted) -> int:
    """Terms besides the constant."""
    return int(np.count_nonzero(model.polynomial.coef[1:]))


def _error(model: Fitted, is_held_out: bool) -> str:
    info = model.info
    if is_held_out and info.cv_rmse is not None:
        return f"cross-validated RMSE {info.cv_rmse:.4g}"
    return f"training RMSE {info.train_rmse:.4g}"
