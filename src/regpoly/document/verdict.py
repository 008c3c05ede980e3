"""What the checks say of a model, taken together."""

import math
from typing import Literal, NamedTuple

from regpoly.analysis.anova import lack_of_fit
from regpoly.document.figures import lack_of_fit_finding, place, solver_finding
from regpoly.document.spelling import capitalised, number
from regpoly.fitted.adequacy import Symptom
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.wording import stated_uncertainties

Tone = Literal["good", "doubt", "bad", "unknown"]

# Held-out errors this near the target's own deviation are what guessing its mean would give.
_USELESS = 0.95
# With fewer rows than this for each coefficient, a fold takes away runs that the design needs.
_FEW_ROWS = 5
# A row that keeps less of its weight lies over five deviations out.
_SET_ASIDE = 0.25
# With fewer degrees of freedom, the noise may be twice what the repeats show, at 95%.
_FEW_REPEATS = 6
_OF_RESIDUALS: dict[Symptom, str] = {
    "outliers": "Some lie far from the rest.",
    "spread": "They widen with the prediction.",
    "pattern": "Neighbours are alike: judge them by their size.",
}


class Check(NamedTuple):
    name: str
    tone: Tone
    finding: str


class Verdict(NamedTuple):
    tone: Tone
    headline: str
    checks: list[Check]


def verdict(model: Fitted) -> Verdict:
    new_rows, lack, rows, solver = checks = [
        _new_rows(model),
        _lack_of_fit(model),
        _residuals(model),
        _solver(model),
    ]
    info = model.info
    if chi := info.chi_squared:
        tone: Tone = "unknown" if chi.p_value is None else "bad" if chi.fails else "good"
        finding = f"With {stated_uncertainties(model)}, χ² is {chi}."
        checks.insert(0, Check("Chi-squared", tone, finding))
    symptoms = (info.adequacy.symptoms if info.adequacy else None) or ()
    has_outliers = "outliers" in symptoms or _sets_rows_aside(model)
    is_bounded = info.loss == "max" and info.max_error is not None
    headlines: list[tuple[bool, Tone, str]] = [
        (solver.tone == "bad", "bad", "The solver may have stopped short of the best fit."),
        (new_rows.tone == "bad", "bad", "The model predicts no better than the mean."),
        (bool(chi and chi.fails), "bad", "The model misses by more than the stated uncertainties."),
        (lack.tone == "bad", "bad", "The model misses the data by more than their noise."),
        ("spread" in symptoms, "doubt", "The noise is uneven, so the intervals mislead."),
        (has_outliers, "doubt", "Some rows lie far from the fit. Check them."),
        (info.residual_sd is None, "doubt", "No row is left over to check this model."),
        (bool(info.warnings), "doubt", "Read the warnings before you use this model."),
        (lack.tone == "doubt", "doubt", "The model misses the data by a little more than noise."),
        ("pattern" in symptoms, "doubt", "What the model misses is a pattern, not noise."),
        (is_bounded, "unknown", f"No row is off by more than {number(info.max_error, 3)}."),
        (rows.tone == "unknown", "unknown", "Judge this model by its errors and its pictures."),
        (True, "good", "No check speaks against this model."),
    ]
    return Verdict(*next(line[1:] for line in headlines if line[0]), checks)


def _new_rows(model: Fitted) -> Check:
    info, name, error = model.info, "New rows", _error_of_new_rows(model)
    if error is None:
        why = "there was no cross-validation" if info.cv_rmse is None else "no row can be spared"
        return Check(name, "unknown", f"Not measured: {why}.")
    # Neither loss's error can be compared with the target's deviation.
    shown = number(error, 3)
    if info.loss == "max":
        return Check(name, "unknown", f"The largest error on a row held out is {shown}.")
    if info.huber:
        return Check(name, "unknown", f"Expect errors of about {shown}, wild rows aside.")
    finding = (
        f"Expect errors of about {shown}, where {model.target} itself has a "
        f"deviation of {number(info.target_deviation, 3)}."
    )
    return Check(name, "bad" if error > _USELESS * info.target_deviation > 0 else "good", finding)


def _error_of_new_rows(model: Fitted) -> float | None:
    """Cross-validated, or by leaving out one row at a time where folds cannot or did not tell."""
    info, uncertainty = model.info, model.uncertainty
    is_design = info.rows < _FEW_ROWS * (info.rows - uncertainty.freedom)
    if info.adequacy is None or (
        info.cv_rmse is not None and (info.reading.groups or not (uncertainty.exact and is_design))
    ):
        return info.cv_rmse
    press = info.adequacy.press
    return None if press is None else math.sqrt(press / uncertainty.weight)


def _lack_of_fit(model: Fitted) -> Check:
    name, test, adequacy = "Lack of fit", lack_of_fit(model), model.info.adequacy
    finding = f"{capitalised(lack_of_fit_finding(model))}."
    if test is None or adequacy is None:
        return Check(name, "unknown", finding)
    if test.p_value >= 0.05:
        return Check(name, "good", finding)
    # The fit warns only where the miss is clear and large.
    is_clear = "lack of fit" in (adequacy.symptoms or ())
    if test.error_freedom < _FEW_REPEATS:
        finding += " So few repeats measure the noise only roughly."
        return Check(name, "doubt" if is_clear else "unknown", finding)
    return Check(name, "bad" if is_clear else "doubt", finding)


def _residuals(model: Fitted) -> Check:
    name, info, adequacy = "Residuals", model.info, model.info.adequacy
    if adequacy is None:
        return Check(name, "unknown", "Not checked. Fit the model again with regpoly.fit.")
    if info.residual_sd is None:
        return Check(name, "unknown", "Not checked: the model passes through its rows.")
    size = f"{number(adequacy.max_error, 3)}, at {place(model, adequacy.max_error_row)}"
    largest = f"The largest is {size}."
    if _sets_rows_aside(model):
        if info.loss == "huber":
            return Check(name, "doubt", f"The Huber loss set wild ones aside. {largest}")
        finding = f"The fit set wild ones aside. The largest of the others is {size}."
        return Check(name, "doubt", finding)
    if adequacy.symptoms is None:
        why = "without leverages" if info.loss == "squared" else f"under the {info.loss} loss"
        if info.reweighted or model.noise:
            why = "where the errors have a model of their own"
        return Check(name, "unknown", f"Not tested {why}. {largest}")
    if found := [text for symptom, text in _OF_RESIDUALS.items() if symptom in adequacy.symptoms]:
        return Check(name, "doubt", " ".join([*found, largest]))
    return Check(name, "good", f"No warning of outliers or of uneven spread. {largest}")


def _sets_rows_aside(model: Fitted) -> bool:
    return any(row.weight < _SET_ASIDE for row in model.info.discounted[:1])


def _solver(model: Fitted) -> Check:
    finding = f"{capitalised(solver_finding(model))}."
    if not model.info.certificate.optimal:
        return Check("Solver", "bad", finding)
    return Check("Solver", "good", f"{finding} That vouches for the arithmetic, not for the terms.")
