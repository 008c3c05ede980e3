"""Which groups can be solved together, and their solution."""

from dataclasses import replace
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from regpoly.fitted.stack import (
    FACTOR,
    FACTS,
    GAP,
    HIGH,
    INPUT_FACTS,
    LOW,
    ROWS,
    TOTAL,
    WEIGHT,
    Stack,
)
from regpoly.fitting.many.groups import FEW_GROUPS, Groups
from regpoly.fitting.many.kernel import solve_groups
from regpoly.rows.batches import Batch
from regpoly.rows.grouping import Sorting
from regpoly.rows.streams import Source
from regpoly.rows.survey import Survey
from regpoly.search.folds import folds_for
from regpoly.spec import Spec
from regpoly.support import progress
from regpoly.support.checks import is_whole
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_HELD_BYTES
from regpoly.support.parallel import checkpoint, parallel_map, spans
from regpoly.terms import Terms, covering

# Past these the ordinary fit, whose passes are vectorised, is as quick.
_MOST_TERMS, _MOST_VALUES = 60, 100_000
_MOST_FOLDS = 20
# With less freedom than this, ridge takes its noise from the rows held out.
_RIDGE_FREEDOM = 5
_TASK_VALUES = 200_000


def is_stackable(groups: Groups) -> bool:
    """Whether it is plain ridge or least squares on numbers, with nothing to choose."""
    request, spec = groups.request, groups.request.spec
    roles = request.roles
    if len(groups.levels) <= FEW_GROUPS or spec.open_choices or spec.penalties != ("ridge",):
        return False
    rest = replace(
        spec, degrees=None, alphas=None, penalty="auto", l1_ratio=0.5, cv=None, rule="auto",
        random_state=0,
    )  # fmt: skip
    is_dealt = spec.cv is None or is_whole(spec.cv, 2, _MOST_FOLDS) or spec.cv == "auto"
    if rest != Spec() or not is_dealt or roles.groups or request.choices.fills:
        return False
    terms = comb(len(roles.features) + max(spec.degrees or ()), len(roles.features))
    size = 8 * len(groups.levels) * len(roles.targets) * terms * (terms + FACTOR)
    is_numeric = len(roles.of_type("number")) == len(roles.features)
    return is_numeric and 1 < terms <= _MOST_TERMS and size <= MAX_HELD_BYTES


def stack_of(
    groups: Groups, target: str, whole: Source, found: Survey
) -> tuple[Stack, str, tuple[str, ...]] | None:
    """The stack, the level of its template, and the warnings about the table as a whole."""
    request = groups.request.of([target])
    try:
        data = request.dataset(whole, found if request is groups.request else None)
    except RegpolyError:
        return None  # The groups are then tried one by one, and each says what is wrong.
    batch, sorting = data.rows.held("by"), groups.sorting
    if len(batch) < len(groups.codes):
        sorting = Sorting.of(groups.codes[batch.positions()], len(groups.levels))
    terms = _complete(len(data.columns), max(request.spec.degrees or ()))
    alpha, counts = max(request.spec.alphas or ()), np.diff(sorting.starts)
    least = len(terms) + (_RIDGE_FREEDOM if alpha else 1)
    suited = (counts >= least) & (counts * len(terms) <= _MOST_VALUES)
    if not suited.any():
        return None
    try:
        longest = request.dataset(groups.source_of(int(np.argmax(counts * suited))))
    except RegpolyError:
        return None
    folds, labels = folds_for(longest, request.spec), np.zeros(longest.rows.count, np.int64)
    for fold, rows in enumerate(folds.members(longest.rows.held("by"))):
        labels[rows] = fold
    fold_counts = np.where(suited & (counts >= len(folds.splits)), len(folds.splits), -1)
    facts, inputs, parts = _solved(batch, sorting, fold_counts, labels, terms, request.spec)
    vouched = _vouched(facts, inputs)
    facts[~vouched] = inputs[~vouched] = parts[~vouched] = 0.0
    if not vouched.any():
        return None
    first = groups.levels[int(np.argmax(vouched))]
    template = groups.model(first, target)
    vouched &= facts[:, GAP] <= template.info.certificate.tolerance
    facts[~vouched] = 0.0
    return (
        Stack(template, terms, facts, inputs, parts),
        first,
        (*data.warnings, *(marker.warning for marker in data.markers)),
    )


def _complete(variables: int, degree: int) -> Terms:
    highest = np.array(list(combinations_with_replacement(range(variables), degree)))
    return covering(highest, variables, closed=True)[0]


def _solved(
    batch: Batch, sorting: Sorting, fold_counts: Ints, folds: Ints, terms: Terms, spec: Spec
) -> tuple[Floats, Floats, Floats]:
    count, starts, alpha = len(fold_counts), sorting.starts, max(spec.alphas or ())
    facts = np.zeros((count, FACTS))
    inputs = np.zeros((count, INPUT_FACTS, terms.variables))
    parts = np.zeros((count, FACTOR + len(terms), len(terms)))

    def solve(some: slice) -> None:
        checkpoint()
        bounds = starts[some.start : some.stop + 1]
        rows = sorting.order[bounds[0] : bounds[-1]]
        weights = np.ones(len(rows)) if batch.weights is None else batch.weights[rows]
        solve_groups(
            np.array([column[rows] for column in batch.x.T]), batch.y[rows], weights,
            bounds - bounds[0], fold_counts[some], folds, int(spec.pools_folds), terms.parent,
            terms.variable, alpha, facts[some], inputs[some], parts[some],
        )  # fmt: skip
        progress.advance(len(rows))

    progress.listener.stage(f"Fitting {count:,} groups", len(sorting.order))
    parallel_map(solve, spans(count, max(2, count * _TASK_VALUES // (len(batch) * len(terms)))))
    return facts, inputs, parts


def _vouched(facts: Floats, inputs: Floats) -> np.ndarray:
    """Leaves to the ordinary fit whatever it would warn of or refuse before solving."""
    low, high = inputs[:, LOW], inputs[:, HIGH]
    size = np.maximum(np.abs(low), np.abs(high))
    varies = ((high - low > 1e-9 * size) & (size > 1e-9)).all(axis=1)
    is_solved = (facts[:, ROWS] > 0) & np.isfinite(facts).all(axis=1)
    is_sizeable = (facts[:, TOTAL] > 1e-200) & (facts[:, WEIGHT] > 1e-50)
    return is_solved & varies & is_sizeable
