"""What the checks say of a model, taken together."""

from typing import Literal, NamedTuple

from regpoly.model.evidence.anova import lack_of_fit, why_untested
from regpoly.model.model import Model
from regpoly.report.facts import worst_row
from regpoly.report.grid import number

Tone = Literal["good", "doubt", "bad", "unknown"]

# Held-out errors this near the target's own deviation are what guessing its mean would give.
_USELESS = 0.95


class Check(NamedTuple):
    name: str
    tone: Tone
    finding: str


class Verdict(NamedTuple):
    tone: Tone
    headline: str
    checks: list[Check]


def verdict(model: Model) -> Verdict:
    new_rows, lack, rows, solver = checks = [
        _new_rows(model),
        _lack_of_fit(model),
        _residuals(model),
        _solver(model),
    ]
    headlines: list[tuple[bool, Tone, str]] = [
        (solver.tone == "bad", "bad", "The solver may have stopped short of the best fit."),
        (new_rows.tone == "bad", "bad", "The model predicts no better than the mean."),
        (lack.tone == "bad", "bad", "The model misses the data by more than their noise."),
        (rows.tone == "bad", "bad", "The residuals speak against this model."),
        (model.info.residual_sd is None, "doubt", "No row is left over to check this model."),
        (bool(model.info.warnings), "doubt", "Read the warnings before you use this model."),
        (lack.tone == "doubt", "doubt", "The model misses the data by a little more than noise."),
        (rows.tone == "doubt", "doubt", "What the model misses is a pattern, not noise."),
        (rows.tone == "unknown", "unknown", "The residuals of this model were not checked."),
        (True, "good", "No check speaks against this model."),
    ]
    return Verdict(*next(line[1:] for line in headlines if line[0]), checks)


def _new_rows(model: Model) -> Check:
    info, name = model.info, "New rows"
    if info.cv_rmse is None:
        return Check(name, "unknown", "Not measured: there was no cross-validation.")
    finding = (
        f"Expect errors of about {number(info.cv_rmse, 3)}, where {model.target} itself has a "
        f"deviation of {number(info.target_deviation, 3)}."
    )
    is_useless = info.cv_rmse > _USELESS * info.target_deviation > 0
    return Check(name, "bad" if is_useless else "good", finding)


def _lack_of_fit(model: Model) -> Check:
    name, test, adequacy = "Lack of fit", lack_of_fit(model), model.info.adequacy
    if test is None or adequacy is None:
        return Check(name, "unknown", f"Not tested: {why_untested(model)}.")
    if test.p_value >= 0.05:
        return Check(name, "good", f"Not significant: {test}.")
    # The fit warns only where the miss is clear and large.
    is_clear = any(map(_is_of_lack, adequacy.warnings))
    return Check(name, "bad" if is_clear else "doubt", f"Significant: {test}.")


def _is_of_lack(warning: str) -> bool:
    return "shows lack of fit" in warning


def _residuals(model: Model) -> Check:
    name, adequacy = "Residuals", model.info.adequacy
    if adequacy is None:
        return Check(name, "unknown", "Not checked. Fit the model again with regpoly.fit.")
    if model.info.residual_sd is None:
        return Check(name, "unknown", "Not checked: the model passes through its rows.")
    largest = f"The largest is {number(adequacy.max_error, 3)}, at {worst_row(model)}."
    if not all(map(_is_of_lack, adequacy.warnings)):
        return Check(name, "bad", f"They raise a warning, below. {largest}")
    if any(note.startswith("Neighbouring residuals") for note in model.info.notes):
        return Check(name, "doubt", f"Neighbours are alike: judge them by their size. {largest}")
    return Check(name, "good", f"No warning of outliers or of uneven spread. {largest}")


def _solver(model: Model) -> Check:
    if not model.info.certificate.optimal:
        return Check("Solver", "bad", "Not certified: the coefficients may be short of the best.")
    finding = "Certified: these are the best coefficients for these terms and settings."
    return Check("Solver", "good", f"{finding} That vouches for the arithmetic, not for the terms.")
