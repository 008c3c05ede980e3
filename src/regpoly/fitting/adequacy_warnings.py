"""What a user must be told about a fit's residuals, and what to try."""

import math
from dataclasses import dataclass

import numpy as np

from regpoly.axes import Number
from regpoly.diagnostics import misfit, resolution, symptoms
from regpoly.diagnostics.scan import Kept
from regpoly.diagnostics.symptoms import Outliers, Residuals
from regpoly.fitted.adequacy import FTest, Repeats, Symptom
from regpoly.fitted.fitted import Fitted
from regpoly.rows.dataset import Dataset
from regpoly.support.compiled import Floats, Ints
from regpoly.support.errors import counted
from regpoly.support.lazy import lazy
from regpoly.support.limits import NAMED_ROWS

_LACK_OF_FIT_LEVEL, _OUTLIER_LEVEL = 0.003, 0.01
# The residual variance over that of the repeats, below which a lack of fit does not matter.
_LACK_OF_FIT_RATIO = 1.1
# An outlier this many times the next residual explains an uneven spread, and not the reverse.
_GROSS = 3.0
_SMOOTH, _CLOSE = 0.5, 0.999


@dataclass(frozen=True)
class Examination:
    model: Fitted
    data: Dataset
    kept: Kept
    by_chance: int
    """How many of the kept rows, at the front, are a fair sample."""
    residuals: Residuals
    repeats: Repeats | None

    def findings(self) -> dict[Symptom, str]:
        symptom, message = self._uneven_noise()
        found: dict[Symptom, str | None] = {
            "lack of fit": self._lack_of_fit, symptom: message, "pattern": self._pattern(),
        }  # fmt: skip
        return {symptom: message for symptom, message in found.items() if message}

    def _pattern(self) -> str | None:
        if self.repeats or self.kept.x.shape[1] > 1 or self._autocorrelation < _SMOOTH:
            return None
        if self._deviation < 1e-9 * np.abs(self.kept.y * np.sqrt(self.kept.weights)).max():
            return None
        return (
            f"Neighbouring residuals are alike (correlation {self._autocorrelation:.2f}): what "
            "is left "
            "is a shape that the model lacks, or drift, and the intervals take it for noise."
        )

    @lazy
    def _lack_of_fit(self) -> str | None:
        repeats, residuals = self.repeats, self.residuals
        test = repeats and repeats.test(residuals.freedom)
        if repeats is None or test is None:
            return None
        # Copied rows agree exactly, and so would make the noise look smaller than it is.
        freedom = repeats.freedom - repeats.identical
        wary = FTest.of(repeats.lack_of_fit, test.freedom, repeats.pure_error, freedom)
        if wary is None or wary.p_value >= _LACK_OF_FIT_LEVEL:
            return None
        if self._deviation**2 < _LACK_OF_FIT_RATIO * repeats.pure_error / freedom:
            return None
        if self._is_rounding(math.sqrt(repeats.lack_of_fit / residuals.count)):
            return None
        ratio = self._deviation / math.sqrt(repeats.pure_error / repeats.freedom)
        return (
            f"the model shows lack of fit: its residuals are {ratio:.3g} times as large as the "
            f"scatter of repeated rows ({test}). {self._richer_model()}"
        )

    def _richer_model(self) -> str:
        info = self.model.info
        if info.alpha and not info.refit and info.search is None:
            return "Try a smaller alpha, a higher degree or a transform."
        if info.term_source == "listed":
            return "Try more terms or a transform."
        if not info.has_degree or (info.search and len(info.search.best_by_degree()) > 1):
            return (
                "Try a transform, or look for a missing input, a setting that was off, or "
                "repeats that were not separate runs."
            )
        return "Try a higher degree or a transform, or look for an input that is missing."

    def _uneven_noise(self) -> tuple[Symptom, str | None]:
        """Outliers and a growing spread each mimic the other, so at most one is named."""
        # A fit that is warned of already risks no false alarm by naming what `residuals` flags.
        level = symptoms.OUTLIER_LEVEL if self._lack_of_fit else _OUTLIER_LEVEL
        found = symptoms.outliers(self.residuals, level)
        if found and found.gap > _GROSS and (message := self._outliers(found)):
            return "outliers", message
        message = (spread := self._spread()) or self._wild_rows()
        if not (message or found) or self._autocorrelation >= _SMOOTH:
            return "outliers", None
        if message:
            return "spread" if spread else "outliers", None if self._is_misfit([]) else message
        return "outliers", self._outliers(found) if found else None

    def _is_misfit(self, suspects: list[int], gap: float = 1.0) -> bool:
        """Where no richer model can be tried, a close fit of high degree is taken to be one."""
        info = self.model.info
        found = misfit.richer_model_explains(self.kept, info.degree, suspects)
        is_close = info.degree > 3 and info.r_squared > _CLOSE
        return is_close and gap < _GROSS if found is None else found

    def _outliers(self, found: Outliers) -> str | None:
        rows = [row for row in found.rows if self._stands_alone(row, found.rows)]
        is_noisy = self.repeats is not None and self.repeats.freedom - self.repeats.identical > 2
        if not rows or (not is_noisy and self._is_misfit(rows, found.gap)):
            return None
        named = [self.data.place(int(self.kept.positions[row])) for row in rows[:NAMED_ROWS]]
        more = f" and {len(rows) - len(named)} more" if len(rows) > len(named) else ""
        size = f"{found.size:.1f}" if found.size < 1000 else "over 1,000"
        if len(rows) == 1:
            return (
                f"{named[0]} looks like an outlier: it lies {size} standard deviations from the "
                'fit of the other rows. Check it, or fit with loss="huber".'
            )
        return (
            f"{counted(len(rows), 'row')} look like outliers, {size} standard deviations or more "
            f"from the fit of the others: {', '.join(named)}{more}. Check them, or fit with "
            'loss="huber".'
        )

    def _stands_alone(self, row: int, suspects: list[int]) -> bool:
        """Not if rounding explains it, nor if all its repeats bear it out: that is lack of fit."""
        x, y = self.kept.x, self.kept.y
        if self.residuals.room[row] < 0.1 and self.model.info.degree > 3:
            return False  # The other rows reach it only by extrapolating a high degree.
        repeats = np.flatnonzero((x == x[row]).all(axis=1) & (y != y[row]))
        if self._lack_of_fit and len(repeats) and set(repeats.tolist()) <= set(suspects):
            return False
        return bool(abs(self.residuals.values[row]) > 0.8 * self._steps.max())

    def _wild_rows(self) -> str | None:
        """More outliers than can be left out one by one."""
        if self.residuals.count < 5 * symptoms.MOST_OUTLIERS:
            return None
        share = symptoms.wild_share(self.residuals.values[: self.by_chance], self._deviation)
        if share * self.residuals.count <= symptoms.MOST_OUTLIERS:
            return None
        if self._is_rounding(self._deviation):
            return None
        worst = self.data.place(int(self.kept.positions[np.argmax(self._sizes)]))
        return (
            f"about {100 * share:.2g}% of the rows look like outliers, and make up most of the "
            f'error; the worst is {worst}. List them with residuals, or fit with loss="huber".'
        )

    def _spread(self) -> str | None:
        fair = np.flatnonzero(self.residuals.room[: self.by_chance] > symptoms.LEAST_ROOM)
        if min(self.residuals.freedom, len(fair)) < max(10, self.by_chance / 3):
            return None
        level = self.model.target_transform.inverse(self.kept.fitted[fair])
        levels = [level] if level.min() >= 0 else [np.abs(level), level]
        ratios = (symptoms.growth(self._sizes[fair], level) for level in levels)
        ratio = next(filter(None, ratios), None)
        if ratio is None or self._is_rounding(self._deviation):
            return None
        return (
            f"the residuals' spread grows with the prediction: it is {ratio:,.1f} times as wide in "
            "the highest third of the rows as in the lowest, so intervals are too narrow at one "
            f"end and too wide at the other. {self._steadier_noise(fair, levels[0])}"
        )

    def _steadier_noise(self, fair: Ints, level: Floats) -> str:
        """It names the likeliest rule for weights, if a fit by that rule has even residuals."""
        inputs = {
            column.name: variable.transform.inverse(self.kept.x[fair, v]) / column.high
            for v, variable in enumerate(self.data.variables)
            if variable.is_own and isinstance(column := variable.column, Number) and column.low > 0
        }
        if inputs:
            name = max(
                inputs, key=lambda name: np.cov(self._sizes[fair], np.log(inputs[name]))[0, 1]
            )
            trials = {
                rule: self._reweighted(fair, np.maximum(inputs[name], 1e-60) ** power)
                for rule, power in ((f"1/{name}", 1), (f"1/{name}^2", 2))
            }
            rule = min(trials, key=lambda rule: trials[rule] @ trials[rule])
            if not any(symptoms.growth(trials[rule], way * level) for way in (1, -1)):
                return f'Try weights="{rule}", or noise="learnt".'
        return 'Try noise="learnt", or give each row\'s 1/variance as weights.'

    def _reweighted(self, rows: Ints, variances: Floats) -> Floats:
        """The sizes of a fit's residuals. Variances of geometric mean 1 keep likelihoods alike."""
        roots = np.sqrt(np.exp(np.log(variances).mean()) / variances / self.kept.weights[rows])
        terms, left = (
            (self.residuals.whitened[:, rows] * roots).T,
            self.residuals.values[rows] * roots,
        )
        return np.abs(left - terms @ np.linalg.lstsq(terms, left)[0])

    def _is_rounding(self, deviation: float) -> bool:
        return deviation <= 0.5 * math.sqrt(np.mean(self._steps**2))

    @lazy
    def _steps(self) -> Floats:
        """What a step in the target's last digit adds to the residual of each kept row."""
        transform = self.model.target_transform
        measured = transform.inverse(self.kept.y)
        slopes = np.nan_to_num(np.abs(transform.derivative(measured)), posinf=0.0)
        return resolution.steps(measured) * slopes * np.sqrt(self.kept.weights)

    @lazy
    def _sizes(self) -> Floats:
        return self.residuals.sizes()

    @lazy
    def _autocorrelation(self) -> float:
        fair = slice(self.by_chance)
        return misfit.autocorrelation(self.kept.x[fair], self.residuals.values[fair])

    @property
    def _deviation(self) -> float:
        return math.sqrt(self.residuals.squares / self.residuals.freedom)
