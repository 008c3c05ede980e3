"""A fit's noise, set so that its intervals hold on rows that it has not seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from regpoly.axes import Date
from regpoly.diagnostics.noise import FEW_DEGREES
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.placement import plateau_of
from regpoly.fitting.bounds import bounded
from regpoly.fitting.held_out import HeldOut, Misses
from regpoly.learning.clusters import is_all_shared
from regpoly.learning.plateaus import placement_of
from regpoly.rows.batches import Batch
from regpoly.solvers.convex.huber_scorer import wild_limit
from regpoly.support.compiled import Floats
from regpoly.support.lazy import lazy

_COVERED = 0.95
# σ² scales the fit's own variance too, which for a fit through every row is a vast multiple of it.
_RAISED = 16


@dataclass(frozen=True, eq=False)
class Calibration(HeldOut):
    """A complete polynomial with no learnt model of its errors keeps the textbook's estimate."""

    is_bounded: bool = True
    """Whether its predictions stop at the bounds that the rows respect."""

    @property
    def _is_textbook(self) -> bool:
        setting = self.setting
        return setting.is_textbook or (not setting.errors and self.choice.source != "adaptive")

    @lazy
    def error(self) -> float:
        """The held-out mean squared error, in the target's own units and by the user's weights."""
        is_own = not self.setting.errors and self.model.link.is_identity
        if is_own or not self.is_held_out or self.solved.info.loss == "max":
            return self.choice.mean_mse
        return self._in_folds.error

    @lazy
    def _in_folds(self) -> Misses:
        return self.in_folds(self.model)

    @lazy
    def _of_rows(self) -> Misses:
        return self.of_rows(self.model)

    @lazy
    def _of_known(self) -> Misses:
        return self.of_known(self._of_rows)

    @property
    def of_noise(self) -> Misses:
        """Those that show its link and its noise, which a new subject's effect would drown."""
        is_new = self.model.effects is not None and self.contest.folds.by_group
        learning = self.setting.learning
        has_none = is_new and learning is not None and is_all_shared(learning.pilot.posterior)
        return self._of_known if is_new and not has_none else self._in_folds

    @lazy
    def _variance(self) -> float | None:
        """σ². A plateau's optimism is a square: one factor for what it took from the residuals, and
        one for its own variance, which the model keeps apart."""
        if self.solved.link.is_binary and self.solved.info.reading.weights is None:
            return 1.0
        shown, power = self._shown_variance, 0.5 if self.choice.source == "plateau" else 1
        return None if shown is None else shown * self.optimism**power

    @property
    def _shown_variance(self) -> float | None:
        """Where errors have long tails, it is raised until 95% intervals hold that share."""
        uncertainty, learning = self.solved.uncertainty, self.setting.learning
        loss, folds = self.contest.spec.loss, self.contest.folds
        is_alike = self.is_held_out and not (self.data.subject_variance or folds.is_forward)
        if loss == "huber" and is_alike and not self.setting.is_textbook:
            # Most of few rows can be passed through, which leaves their own scale at nothing.
            _, squares, noise, of_fit = self.residuals
            sizes = np.sqrt(squares / (noise + of_fit))
            typical = float(np.median(sizes) ** 2 / chdtri(1, 0.5))
            tame = _covering(sizes[sizes <= wild_limit(sizes)] ** 2)
            return max((uncertainty.sigma or 0.0) ** 2, typical, tame)
        if learning is None or self._is_textbook or loss != "squared":
            return None if uncertainty.sigma is None else uncertainty.sigma**2
        if is_alike:
            _, squares, noise, of_fit = self.residuals
            variance = _covering(squares / (noise + of_fit))
            if self.choice.alpha and uncertainty.freedom <= FEW_DEGREES:
                # So near its rows, a fit would take all of their errors for its own variance.
                variance = float(np.clip(np.median(squares / noise), variance, _RAISED * variance))
            return variance
        # The rows held out were of new subjects or a later time, and have more than noise in them.
        pilot = learning.pilot
        at = pilot.settings, pilot.fitted
        squares = pilot.posterior.studentized**2 * pilot.weighting(*at) / pilot.noise(*at)
        squares = squares[~pilot.is_wild]
        tail = _covering(squares) / max(squares.mean(), 1e-300)
        share = len(learning.sample) / len(pilot.y)
        return None if uncertainty.sigma is None else uncertainty.sigma**2 * share * tail

    @lazy
    def _excess(self) -> tuple[Batch, Floats]:
        """What the errors on held-out rows have beyond the noise and the fit's own variance."""
        rows, squares, noise, of_fit = self.residuals
        return rows, squares * self.optimism - (self._variance or 0.0) * (noise + of_fit)

    @lazy
    def drift(self) -> dict[int, float]:
        """For the date that the folds follow: the variance that each unit of time ahead adds."""
        position = self.contest.folds.date
        if position is None or not self.is_held_out or self._variance is None:
            return {}
        assert isinstance(self.data.columns[position], Date)
        rows, excess = self._excess
        dates, edges = rows.measured[2][:, position], self.contest.folds.edges
        ahead = dates - edges[np.maximum(edges.searchsorted(dates) - 1, 0)]
        return {position: max(float(excess.sum() / max(ahead.sum(), 1e-300)), 0.0)}

    @property
    def _freedom(self) -> float:
        """Rows that depend on each other count as their clusters do."""
        freedom, rows = self.solved.uncertainty.freedom, self.data.rows.count
        if plateau := plateau_of(self.solved.columns):
            freedom -= plateau.form.parameters
        if self._is_textbook:
            return freedom
        groups = self.data.groups if self.setting.errors else None
        units = rows if groups is None else len(groups.keys)
        freedom = min(freedom, units - 1 if self.data.subject_variance else freedom * units / rows)
        return max(freedom, min(FEW_DEGREES, units - 1.0), 1.0)

    @property
    def _widening(self) -> float:
        """Akaike's allowance for a polynomial that was the best of many. With few degrees of
        freedom, that is often one whose residuals are small by luck."""
        errors = self.setting.errors
        if self.setting.is_textbook or self.choice.source == "adaptive":
            return 1.0
        steps = self.choice.steps + (errors.link.name != "identity" or bool(errors.noise))
        picks = np.clip(steps + (len(errors.wild) > 0) - 1, 0, 2)
        return float(np.exp(picks / max(self.solved.uncertainty.freedom, 2)))

    @lazy
    def model(self) -> Fitted:
        if (learning := self.setting.learning) is None or (variance := self._variance) is None:
            return self.solved
        model = self._with_noise(variance)
        if plateau := plateau_of(model.columns):
            weight = self.data.extent.weight * len(learning.sample) / self.data.rows.count
            model = replace(
                model, placement=placement_of(plateau, learning.pilot, variance / weight)
            )
        return bounded(model, learning) if self.is_bounded else model

    def _with_noise(self, variance: float) -> Fitted:
        uncertainty = replace(
            self.solved.uncertainty,
            sigma=variance**0.5,
            freedom=self._freedom,
            widening=self._widening,
        )
        model = replace(self.solved, uncertainty=uncertainty)
        if not (ratio := self.data.subject_variance):
            return model
        between = ratio * variance
        if self.is_held_out and not self.contest.folds.is_forward:
            weights = 1 / (self.residuals[2] + ratio)
            between = max(between, float(np.average(self._excess[1], weights=weights)))
        return replace(model, effects=self.subjects.effects(model, between, self.setting.errors))

    @lazy
    def info(self) -> dict[str, Any]:
        """Fields of the fit's info."""
        fields: dict[str, Any] = {"residual_sd": self.model.uncertainty.sigma}
        if not self.is_held_out:
            return fields
        fields["cv_rmse"] = self.error**0.5
        if self.model.effects is not None:
            fields["known_rmse"] = self._of_known.error**0.5
        if self.data.grouped_by not in (None, "value") and self.contest.folds.by_group:
            fields["new_rmse"] = fields["cv_rmse"]
            # Whoever names groups asks about a new one. Others come again as the rows show.
            is_found = self.data.reading.pooled or self.data.grouped_by == "subject"
            if is_found and self.model.effects is not None:
                fields["cv_rmse"] = self._of_rows.error**0.5
        return fields


def _covering(squares: Floats) -> float:
    return float(max(squares.mean(), np.quantile(squares, _COVERED) / chdtri(1, 1 - _COVERED)))
