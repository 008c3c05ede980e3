"""A model's equation within a number of terms. It is always that of a whole model."""

from regpoly import export
from regpoly.analysis.shortening import length, shortened
from regpoly.export import formula_of
from regpoly.fitted.fitted import Fitted
from regpoly.support.checks import is_whole, require
from regpoly.support.errors import RegpolyError, counted


def equation(model: Fitted, max_terms: int | None = None) -> str:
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
    try:
        shorter = shortened(model, max_terms)
    except RegpolyError:
        return model, "(the whole model: a shorter one would not obey all that it does)"
    return shorter, None if shorter is model else f"({shorter_note(model, shorter)})"


def shorter_note(model: Fitted, shorter: Fitted) -> str:
    kind, errors = "cross-validated", (shorter.info.cv_rmse, model.info.cv_rmse)
    if None in errors:
        kind, errors = "training", (shorter.info.train_rmse, model.info.train_rmse)
    return (
        f"a shorter model of {counted(length(shorter), 'term')}, with {kind} RMSE "
        f"{errors[0]:.4g}; the whole one has {length(model):,}, with {errors[1]:.4g}"
    )


def _is_within(model: Fitted, max_terms: int) -> bool:
    if length(model) <= max_terms:
        return True
    # Terms that cancel in plain powers make the printed equation the shorter, but never by much.
    return length(model) <= 100 * max_terms and export.term_count(formula_of(model)) <= max_terms
