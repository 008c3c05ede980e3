"""The sources of terms, and the contest between them."""

from collections.abc import Callable

from regpoly.fitting.assembly import Contender
from regpoly.fitting.complete import complete_contender
from regpoly.rows.dataset import Dataset
from regpoly.selection.folds import Folds
from regpoly.spec import Spec
from regpoly.summary.store import Summaries

Source = Callable[[Dataset, Spec, Folds, Summaries], Contender]
"""The summaries are of the data as they are. Several targets may share their passes."""

SOURCES: dict[str, Source] = {
    "complete": complete_contender,
    "listed": complete_contender,
    "adaptive": complete_contender,  # TRANSITIONAL
    "auto": complete_contender,  # TRANSITIONAL
}
