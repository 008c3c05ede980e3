"""The held-out error of a model's shortened forms, with the terms chosen afresh in each fold."""

from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from operator import add

import numpy as np
from msgspec import structs

from regpoly.analysis.objective import Objective, objective_of
from regpoly.analysis.shortening import Short, length, shorts
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.front import Front, Step
from regpoly.fitting.assembly import Trained, with_info
from regpoly.fitting.measuring import own_units, squared_errors
from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch
from regpoly.search.folds import Folds
from regpoly.search.probe import Probe
from regpoly.solvers.subsets import fits_without
from regpoly.summary.subjects import unshared
from regpoly.support.compiled import Floats
from regpoly.support.parallel import parallel_map

FRONT_TERMS, _PROBE_ROWS = 20, 1_000


@dataclass(frozen=True, eq=False)
class Scored:
    """A model with its front, and the shortened models of that, of one term and up."""

    model: Fitted
    shorts: list[Short]
    errors: Floats
    """Sizes, and last the model itself, × the probe's rounds."""


def scored(found: Trained, folds: Folds, most: int) -> Scored:
    model, info = found.model, found.model.info
    probe = Probe.of(found.data.rows, folds, _PROBE_ROWS)
    shorter = list(islice(shorts(model), 1, max(min(most + 1, length(model)), 1)))
    errors, trains = _on_probe(model, shorter, probe, found.data.subject_variance)
    is_plain = model.scale.is_identity and not info.reweighted
    polynomials = [*(short.polynomial for short in shorter), model.polynomial]
    exact = (
        np.array([*(short.error for short in shorter), info.train_rmse**2])
        if is_plain
        else _measured(found, polynomials)
    )
    # The probe's own luck shows alike in both errors, and that of all the rows is known.
    errors += (exact - trains)[:, None]
    if info.cv_rmse is None:
        return Scored(model, shorter, errors)
    # The long model's terms and penalties came from all the rows. What that hides of its own
    # error, it hides of the others' too. But they alone were held out by whole groups here.
    cv_rmse = info.new_rmse or info.cv_rmse
    hidden = cv_rmse**2 - errors[-1].mean()
    errors[:-1] += errors[:-1] * (found.optimism - 1) if info.new_rmse else max(hidden, 0.0)
    errors[-1] += hidden
    errors += np.maximum(exact - errors.mean(axis=1), 0.0)[:, None]
    steps = map(Step, range(1, len(shorter) + 1), np.sqrt(errors[:-1].mean(axis=1)).tolist())
    front = structs.replace(
        info.shorter or Front(),
        steps=(*steps, Step(length(model), cv_rmse)),
        train_rmse=() if is_plain else tuple(np.sqrt(exact[:-1]).tolist()),
    )
    return Scored(with_info(model, shorter=front), shorter, errors)


def _on_probe(
    model: Fitted, found: list[Short], probe: Probe, ratio: float
) -> tuple[Floats, Floats]:
    """For each size and then the whole: the error held out in each round, and that of the model."""
    most = {short.objective: len(short) for short in found} or {objective_of(model): 0}
    rounds = range(len(probe.tested))
    trials = dict(
        zip(most, parallel_map(partial(_Trial, model, probe, ratio), list(most)), strict=True)
    )
    tasks = list(product(most, rounds))
    results = parallel_map(lambda task: trials[task[0]].held_out(most[task[0]], task[1]), tasks)
    held_out, any_trial = dict(zip(tasks, results, strict=True)), next(iter(trials.values()))
    errors = [[held_out[short.objective, at][len(short) - 1] for at in rounds] for short in found]
    trains = [trials[short.objective].training(short) for short in found]
    whole, trained = any_trial.whole()
    return np.array([*errors, whole]), np.array([*trains, trained])


def _measured(found: Trained, polynomials: list[Polynomial]) -> Floats:
    """The mean squared error of each on all the training rows, in the target's own units."""
    sums = found.data.rows.reduce(partial(_squares, found.model, polynomials), add, "Measuring")
    return sums[1:] / sums[0]


def _squares(model: Fitted, polynomials: list[Polynomial], batch: Batch) -> Floats:
    y, weights = own_units(model, batch)
    return np.array(
        [
            weights.sum(),
            *(
                weights @ squared_errors(model, polynomial(batch.x), y)
                for polynomial in polynomials
            ),
        ]
    )


class _Trial:
    """A fold's objective is the model's own, less the part of the rows that the fold leaves out."""

    def __init__(self, model: Fitted, probe: Probe, ratio: float, objective: Objective) -> None:
        self._model, self._objective, self._probe = model, objective, probe
        batch, self._ratio = probe.batch, ratio
        self._y, self._weights = own_units(model, batch)
        self._shares = batch.weights_or_ones() / model.uncertainty.weight
        self._rows = np.column_stack([objective.values(batch.x).T, batch.y - objective.target_mean])

    def training(self, short: Short) -> float:
        return self._error(self._rows[:, short.chosen] @ short.coef, slice(None))

    def whole(self) -> tuple[list[float], float]:
        """With each row left out in turn, which the model's leverages give without a refit."""
        model, batch = self._model, self._probe.batch
        fitted, spread = model.polynomial(batch.x), model.uncertainty.spread
        leverages = (
            np.minimum(self._shares * spread.leverage(batch.x), 0.9)
            if spread is not None and not self._ratio
            else 0.0
        )
        left_out = batch.y - (batch.y - fitted) / (1 - leverages) - self._objective.target_mean
        errors = [self._error(left_out[tested], tested) for tested in self._probe.tested]
        return errors, self._error(fitted - self._objective.target_mean, slice(None))

    def held_out(self, most: int, at: int) -> Floats:
        objective, out, tested = self._objective, ~self._probe.trained[at], self._probe.tested[at]
        batch = self._probe.batch.take(np.flatnonzero(out))
        columns = np.vstack([np.full(len(batch), objective.intercept), self._rows[out].T])
        columns = unshared(columns, batch.weights_or_ones(), batch.groups, self._ratio)
        fits = fits_without(
            objective.gram, (columns * np.sqrt(self._shares[out])).T, self._rows[tested], most,
            objective.degrees, objective.floor,
        )  # fmt: skip
        return np.array([self._error(fitted, tested) for fitted in fits])

    def _error(self, fitted: Floats, rows: np.ndarray | slice) -> float:
        squares = squared_errors(self._model, fitted + self._objective.target_mean, self._y[rows])
        return float(self._weights[rows] @ squares / max(self._weights[rows].sum(), 1e-300))
