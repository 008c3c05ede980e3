"""What cross-validation found."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from msgspec.structs import replace

from regpoly.fitted.info import Search
from regpoly.fitted.wording import PENALTY_NAMES, error_name, terms_name
from regpoly.model.model import Model
from regpoly.plots import style, text
from regpoly.plots.manual import documented
from regpoly.plots.subjects import model_of
from regpoly.search.rules import Candidate
from regpoly.support.compiled import Floats
from regpoly.support.errors import RegpolyError, counted, listed

_BARS = 14


@documented
def error_by_degree(model: Any, *, ax: Axes | None = None) -> Axes:
    """The best cross-validated error at each degree, ± one standard error, and the choice.

    Parameters
    ----------
    $model
        It must have been cross-validated.
    $ax

    $curve
    >>> ax = rp.plots.error_by_degree(rp.fit(data, "y", degree=range(1, 6)))
    >>> ax.get_legend().get_texts()[-1].get_text()
    'chosen: degree 2'
    """
    model = model_of(model)
    search, is_apart = _search_of(model), not model.info.has_degree
    best, ax = search.best_by_degree(), style.dressed(ax)
    degrees = np.array([candidate.degree for candidate in best])
    # As the search scored it: the model's own figure may be for another case, a known subject.
    rival = model.info.search.chosen.mean_mse**0.5 if model.info.search and is_apart else None
    scale = _Scale(ax, best, search.chosen, must_show=best[0], rival=rival)
    label = "complete, by degree" if is_apart else "best of each degree"
    entries = [(scale.draw(degrees, best, 0, marker="o"), label)]
    if search.rule != "min" and len(best) > 1 and search.folds and not is_apart:
        reach = _errors([min(best, key=lambda candidate: candidate.mean_mse)])[2, 0]
        line = ax.axhline(reach, color=style.GREY, linestyle=":", linewidth=1.2)
        entries.append((line, "lowest + 1 standard error"))
    if rival is not None:
        entries.append((ax.axhline(rival, **style.line_style(1)), f"chosen: {terms_name(model)}"))
    elif not is_apart:
        degree = search.chosen.degree
        entries.append((scale.mark(degree), f"chosen: degree {degree}"))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlim(degrees[0] - 0.5, degrees[-1] + 0.5)
    text.label_axes(ax, "degree", _score_name(model, search))
    text.legend(ax, entries + scale.overflow)
    return ax


@documented
def error_by_alpha(model: Any, *, degree: int | None = None, ax: Axes | None = None) -> Axes:
    """The cross-validated error along each penalty's alphas, at one degree.

    Parameters
    ----------
    $model
        It must have been cross-validated.
    degree : int, optional
        One that was tried; by default the chosen one.
    $ax

    $curve
    >>> rp.plots.error_by_alpha(rp.fit(data, "y", degree=6, penalty="lasso")).get_xlabel()
    'alpha, at degree 6'
    """
    model = model_of(model)
    search = _search_of(model)
    chosen = search.chosen
    degree = chosen.degree if degree is None else degree
    found, ax = candidates_at(search, degree), style.dressed(ax)
    best = chosen if degree == chosen.degree else min(found, key=lambda c: c.mean_mse)
    style.log_x_from_zero(ax, np.array([candidate.alpha for candidate in found]))
    scale = _Scale(ax, found, best, must_show=max(found, key=lambda c: c.alpha))
    entries = []
    for position, (penalty, name) in enumerate(PENALTY_NAMES.items()):
        if lane := sorted((c for c in found if c.penalty == penalty), key=lambda c: c.alpha):
            alphas = np.array([candidate.alpha for candidate in lane])
            marker = "os^"[position] if len(lane) <= _BARS else ""
            entries.append((scale.draw(alphas, lane, position, marker), name))
    if best is chosen and model.info.has_degree:
        entries.append((scale.mark(chosen.alpha), f"chosen: {chosen.alpha:.3g}"))
    text.label_axes(ax, f"alpha, at degree {degree}", _score_name(model, search))
    text.legend(ax, entries + scale.overflow)
    return ax


@documented
def error_by_terms(model: Any, *, ax: Axes | None = None) -> Axes:
    """The held-out error of ever longer models, up to the model itself: `model.info.front`.

    Parameters
    ----------
    $model
        It must have adaptive terms.
    $ax

    $surface
    >>> rp.plots.error_by_terms(rp.fit(data, "y", terms="adaptive")).get_xlabel()
    'terms'
    """
    front = model_of(model).info.front
    if not len(front):
        raise RegpolyError(
            "this model has no held-out errors of shorter models to draw. "
            "Fit it with regpoly.fit and terms='adaptive'."
        )
    ax, (terms, errors) = style.dressed(ax), np.array(list(front)).T
    errors = np.maximum(errors, 1e-17 * errors.max())
    if terms.min() > 0 and terms.max() > 30 * terms.min():
        style.logarithmic(ax, "x", terms.max() / terms.min())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    style.positive_y(ax, errors.min(), errors.max())
    (line,) = ax.plot(terms, errors, marker="o", markersize=4, **style.line_style(0))
    whole = f"the model: {counted(int(terms[-1]), 'term')}"
    entries = [(line, "shortened"), (_ring(ax, terms[-1], errors[-1]), whole)]
    text.label_axes(ax, "terms", "cross-validated RMSE")
    text.legend(ax, entries)
    return ax


def _score_name(model: Model, search: Search) -> str:
    return f"{'cross-validated' if search.folds else 'training'} {error_name(model.info.loss)}"


def _ring(ax: Axes, x: float, y: float) -> Any:
    return ax.plot(
        [x], [y], "o", color=style.INK, fillstyle="none", markersize=12, markeredgewidth=1.8,
        zorder=4,
    )[0]  # fmt: skip


def candidates_at(search: Search, degree: int) -> list[Candidate]:
    """Those that differ in penalty and alpha alone from the choice, or from the degree's best."""
    best = {c.degree: c for c in (*search.best_by_degree(), search.chosen)}
    if degree not in best:
        raise RegpolyError(f"degree {degree!r} was not tried. Give one of {listed(best)}.")
    wanted = degree, best[degree].center, best[degree].max_terms
    return [c for c in search.candidates if (c.degree, c.center, c.max_terms) == wanted]


def complete_search(model: Model) -> Search | None:
    """The search among complete polynomials. Other terms that won are taken out of it."""
    search = model.info.search
    if search is None or model.info.has_degree:
        return search
    if not search.picks:
        return None
    others = tuple(c for c in search.candidates if c != search.chosen)
    return replace(search, candidates=others, chosen=min(search.picks, key=lambda c: c.mean_mse))


def _search_of(model: Model) -> Search:
    search = complete_search(model)
    if search is None and not model.info.has_degree:
        raise RegpolyError("adaptive terms have no one degree or alpha. Draw error_by_terms.")
    if search is None:
        raise RegpolyError(
            "this model was not cross-validated, so it has no errors to draw. "
            "Fit it with regpoly.fit or PolynomialRegressorCV."
        )
    return search


def _errors(candidates: Sequence[Candidate]) -> Floats:
    """The root of the mean squared error, and of one standard error below and above it."""
    mean, se = np.array([(c.mean_mse, c.se_mse) for c in candidates]).T
    return np.sqrt([mean, np.maximum(mean - se, 0), mean + se])


class _Scale:
    """An error axis that keeps the good candidates legible, however bad the worst are."""

    def __init__(
        self, ax: Axes, candidates: Sequence[Candidate], chosen: Candidate, must_show: Candidate,
        rival: float | None = None,
    ) -> None:  # fmt: skip
        self._ax, self._chosen = ax, _errors([chosen])[0, 0]
        error, below, above = _errors([*candidates, chosen])
        ceiling = max(100 * self._chosen, 1.5 * _errors([must_show])[0, 0])
        self._high = max(min(above.max(), ceiling), rival or 0.0)
        lowest = min(np.maximum(below, error / 3).min(), rival or np.inf)
        self._low = max(lowest, 1e-17 * self._high)
        style.positive_y(ax, self._low, self._high)
        self.overflow: text.Entries = []

    def draw(self, x: Floats, candidates: Sequence[Candidate], position: int, marker: str) -> Any:
        error, below, above = np.clip(_errors(candidates), self._low / 1e3, self._high * 1e3)
        look, every = style.line_style(position), -(-len(x) // (2 * _BARS if marker else _BARS))
        bars = self._ax.errorbar(
            x, np.maximum(error, self._low), (error - below, above - error), marker=marker,
            markersize=5, elinewidth=1, capsize=2, errorevery=every, **look,
        )  # fmt: skip
        beyond = x[error > self._ax.get_ylim()[1]]
        if len(beyond):
            (arrows,) = self._ax.plot(
                beyond, np.full(len(beyond), 0.98), "^", color=style.INK, markersize=4,
                transform=self._ax.get_xaxis_transform(),
            )  # fmt: skip
            self.overflow = [(arrows, "off the scale")]
        return bars.lines[0]

    def mark(self, x: float) -> Any:
        return _ring(self._ax, x, max(self._chosen, self._low))
