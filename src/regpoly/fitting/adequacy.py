"""The evidence of a fit's adequacy."""

import numpy as np

from regpoly.diagnostics.scan import Kept, Scanned, own_errors, scanned
from regpoly.diagnostics.symptoms import LEAST_ROOM, Residuals
from regpoly.fitted.adequacy import Adequacy
from regpoly.fitted.finding import Finding
from regpoly.fitted.fitted import Fitted
from regpoly.fitting.adequacy_warnings import Examination
from regpoly.rows.dataset import Dataset

# Without a row of more leverage than this leaves, the lasso would keep other terms.
_LASSO_ROOM = 0.2


def adequacy_of(
    model: Fitted, data: Dataset, largest: tuple[float, int] | None
) -> tuple[Adequacy, list[Finding]]:
    """`data` are its working rows. `largest` is its largest error, where they do not show it."""
    info, uncertainty = model.info, model.uncertainty
    centred = info.fit_intercept or bool(info.mixture)
    terms = 0 if uncertainty.spread is None else len(uncertainty.spread.mean)
    found = scanned(data, model.polynomial, terms, centred)
    kept, by_chance = found.kept()
    residuals = None if info.reweighted else _residuals(model, found, kept)
    repeats = found.pooled.repeats(found.sums.residual) if found.pooled else None
    findings = None
    # Where the errors have a model of their own, what they show has been dealt with.
    if residuals is not None and uncertainty.sigma is not None and not model.noise:
        findings = Examination(model, data, kept, by_chance, residuals, repeats).findings()
    press = None if residuals is None else _press(model, found, kept, by_chance, residuals)
    total = data.extent.weight * info.target_deviation**2
    adjusted = None
    if total and residuals is not None and uncertainty.sigma is not None:
        adjusted = 1 - (1 - info.r_squared) * (info.rows - centred) / uncertainty.freedom
    adequacy = Adequacy(
        residual_squares=found.sums.residual,
        total_squares=found.sums.total,
        mean=float(data.extent.mean[-1]),
        max_error=(largest or found.largest)[0],
        max_error_row=data.place((largest or found.largest)[1]),
        adjusted_r_squared=adjusted,
        press=press,
        predicted_r_squared=max(1 - press / total, -1e300) if total and press is not None else None,
        sampled=found.worst is not None,
        repeats=repeats,
        too_many_settings=found.pooled is None,
        symptoms=None if findings is None else tuple(findings),
    )
    # A pattern is only noted, since a close fit of an exact table has such residuals too.
    return adequacy, [
        Finding(symptom, text, "note" if symptom == "pattern" else "adequacy")
        for symptom, text in (findings or {}).items()
    ]


def _residuals(model: Fitted, found: Scanned, kept: Kept) -> Residuals | None:
    """None for a model that has no leverages, or whose loss gives them no meaning."""
    uncertainty, spread = model.uncertainty, model.uncertainty.spread
    if spread is None or model.info.loss != "squared":
        return None
    whitened = np.vstack([spread.whitened(kept.x), np.full(len(kept.y), float(spread.intercept))])
    whitened *= np.sqrt(kept.weights / uncertainty.weight)
    room = 1 - np.einsum("ij,ij->j", whitened, whitened)
    return Residuals(
        kept.residuals(), whitened, room, model.info.rows, found.sums.residual, uncertainty.freedom
    )


def _press(
    model: Fitted, found: Scanned, kept: Kept, by_chance: int, residuals: Residuals
) -> float | None:
    """Leaving a row out multiplies its residual by 1/(1 − leverage).

    Rows that were not kept are taken to grow by the same factor as those of the sample.
    """
    info = model.info
    is_lasso = info.alpha and info.l1_ratio and not info.refit
    # Constraints that bind make a row's leverage other than the one that is known.
    if info.constraints or not residuals.room.min() > (_LASSO_ROOM if is_lasso else LEAST_ROOM):
        return None
    errors = kept.y - kept.fitted
    left_out, transform = errors / residuals.room, model.target_transform
    if not transform.is_identity:
        errors, left_out = (own_errors(transform, kept.y, kept.y - e) for e in (errors, left_out))
    before, after = kept.weights * errors**2, kept.weights * left_out**2
    press = float(after.sum())
    if found.worst is not None and (sampled := before[:by_chance].sum()):
        unseen = max(found.sums.own_residual - before.sum(), 0.0)
        press += float(unseen * (after[:by_chance].sum() / sampled))
    return min(press, 1e300)
