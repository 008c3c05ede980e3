"""The held-out error of a model's shortened forms, with the terms chosen afresh in each fold."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, product
from operator import add

import numpy as np
from msgspec import structs

from regpoly.adaptive.holdout import HoldOut, Probe, squared_errors
from regpoly.adaptive.learning import PROBE_ROWS
from regpoly.adaptive.subsets import Gram, Subsets
from regpoly.analysis.objective import Objective
from regpoly.analysis.shortening import Short, length, shorts
from regpoly.axes import Power
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.front import Front, Step
from regpoly.fitting.assembly import Trained
from regpoly.polynomial import Polynomial
from regpoly.rows.batches import Batch
from regpoly.search.folds import Folds
from regpoly.support.compiled import Floats
from regpoly.support.parallel import parallel_map

FRONT_TERMS = 20


@dataclass(frozen=True, eq=False)
class Scored:
    """A model with its front, and the shortened models of that, of one term and up."""

    model: Fitted
    shorts: list[Short]
    errors: Floats
    """Sizes × the probe's rounds."""


def with_front(fitted: Trained, folds: Folds) -> Trained:
    """A long model that was cross-validated, with the held-out error of shorter ones."""
    model = fitted.model
    if length(model) <= FRONT_TERMS or model.info.cv_rmse is None or len(model.info.front):
        return fitted
    return replace(fitted, model=scored(fitted, folds, FRONT_TERMS).model)


def scored(fitted: Trained, folds: Folds, most: int) -> Scored:
    model, info = fitted.model, fitted.model.info
    probe = HoldOut(folds).probe(fitted.data.rows, PROBE_ROWS)
    found = list(islice(shorts(model), 1, max(min(most + 1, length(model)), 1)))
    errors, trains = _on_probe(model, found, probe)
    is_plain = model.target_transform.is_identity
    exact = np.array([short.error for short in found]) if is_plain else _measured(fitted, found)
    # The probe's own luck shows alike in both errors, and that of all the rows is known.
    errors += (exact - trains)[:, None]
    if info.cv_rmse is None:
        return Scored(model, found, errors)
    # The long model's terms and penalties came from all the rows, so no fold may do better.
    least = np.maximum(info.cv_rmse**2, exact)
    errors += np.maximum(least - errors.mean(axis=1), 0.0)[:, None]
    steps = map(Step, range(1, len(found) + 1), np.sqrt(errors.mean(axis=1)).tolist())
    front = structs.replace(
        info.shorter or Front(),
        steps=(*steps, Step(length(model), info.cv_rmse)),
        train_rmse=() if is_plain else tuple(np.sqrt(exact).tolist()),
    )
    return Scored(replace(model, info=structs.replace(info, shorter=front)), found, errors)


def _on_probe(model: Fitted, found: list[Short], probe: Probe) -> tuple[Floats, Floats]:
    """For each size, the error held out in each round; and that of the shortened model itself."""
    most = {short.objective: len(short) for short in found}
    rounds = range(len(probe.tested))
    trials = dict(zip(most, parallel_map(partial(_Trial, model, probe), list(most)), strict=True))
    tasks = list(product(most, rounds))
    results = parallel_map(lambda task: trials[task[0]].held_out(most[task[0]], task[1]), tasks)
    held_out = dict(zip(tasks, results, strict=True))
    errors = [[held_out[own.objective, at][len(own) - 1] for at in rounds] for own in found]
    trains = [trials[own.objective].training(own) for own in found]
    return np.reshape(errors, (len(found), len(rounds))), np.array(trains)


def _measured(fitted: Trained, found: list[Short]) -> Floats:
    """The mean squared error of each on all the training rows, in the target's own units."""
    work = partial(_squares, [short.polynomial for short in found], fitted.model.target_transform)
    return fitted.data.rows.reduce(work, add, "Measuring") / fitted.data.extent.weight


def _squares(polynomials: list[Polynomial], transform: Power, batch: Batch) -> Floats:
    weights = batch.weights_or_ones()
    return np.array(
        [weights @ squared_errors(own(batch.x), batch.y, transform) for own in polynomials]
    )


class _Trial:
    """A fold's objective is the model's own, less the part of the rows that the fold leaves out."""

    def __init__(self, model: Fitted, probe: Probe, objective: Objective) -> None:
        self._objective, self._probe, self._transform = objective, probe, model.target_transform
        batch = probe.batch
        self._shares = batch.weights_or_ones() / model.uncertainty.weight
        self._rows = np.column_stack([objective.values(batch.x).T, batch.y - objective.target_mean])

    def training(self, short: Short) -> float:
        return self._error(self._rows[:, short.chosen] @ short.coef, slice(None))

    def held_out(self, most: int, at: int) -> Floats:
        objective, out, tested = self._objective, ~self._probe.trained[at], self._probe.tested[at]
        rows, shares = self._rows[out], self._shares[out]
        left = max(1 - shares.sum(), 1e-12)
        # The rows that stay have another mean, which takes away one more row's worth.
        mean = -(shares @ rows) / left * objective.intercept
        removed = np.vstack([rows * np.sqrt(shares)[:, None], mean * np.sqrt(left)])
        search = Subsets(Gram(objective.gram, removed), objective.degrees, objective.floor * left)
        test = self._rows[tested] - mean
        errors = np.full(most, self._error(np.full(len(test), mean[-1]), tested))
        for chosen in islice(search, most):
            fitted = mean[-1] + test[:, chosen] @ search.coefficients()
            errors[len(chosen) - 1 :] = self._error(fitted, tested)
        return errors

    def _error(self, fitted: Floats, rows: np.ndarray | slice) -> float:
        fitted, shares = fitted + self._objective.target_mean, self._shares[rows]
        squares = squared_errors(fitted, self._probe.batch.y[rows], self._transform)
        return float(shares @ squares / max(shares.sum(), 1e-300))
