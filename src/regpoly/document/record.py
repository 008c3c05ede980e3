"""The summary's facts as an object, for JSON."""

from typing import Any

from regpoly.analysis.anova import lack_of_fit
from regpoly.analysis.many import TargetFit, overview
from regpoly.document.display import equation
from regpoly.fitted.fitted import Fitted
from regpoly.fitted.members import Members
from regpoly.fitted.wording import is_centred

_FROM_INFO = """
rows dropped_rows degree penalty alpha l1_ratio center train_rmse cv_rmse known_rmse new_rmse
r_squared adjusted_r_squared predicted_r_squared residual_sd max_error term_source loss constraints
"""
# Each model of a larger set is described only by its row of the overview.
_DESCRIBED_MODELS = 100


def record(model: Fitted) -> dict[str, Any]:
    info, adequacy, freedom = model.info, model.info.adequacy, model.uncertainty.freedom
    by_degree = info.search.best_by_degree() if info.search else []
    written, _, notes = equation(model).partition("\n")
    test, chi = lack_of_fit(model), info.chi_squared
    return {
        "target": model.target,
        "features": model.features,
        **{name: getattr(info, name) for name in _FROM_INFO.split()},
        "link": model.link.name,
        "residual_df": freedom,
        "max_error_row": adequacy and adequacy.max_error_row,
        "r_squared_is_centred": is_centred(model),
        "predicted_r_squared_is_estimate": adequacy and adequacy.sampled,
        "lack_of_fit": test
        and {"f": test.f, "df": [test.freedom, test.error_freedom], "p_value": test.p_value},
        "chi_squared": chi and {"value": chi.value, "df": chi.df, "p_value": chi.p_value},
        "knots": info.knots,
        "equation": written,
        "equation_notes": notes.splitlines(),
        "certificate": info.certificate,
        "degrees": [{"degree": c.degree, "cv_rmse": c.mean_mse**0.5} for c in by_degree],
        "front": [step._asdict() for step in info.front],
        "notes": [*info.reading.notes, *(info.search.notes if info.search else ()), *info.notes],
        "warnings": info.warnings,
    }


def record_of_many(models: Members) -> dict[str, Any]:
    if len(models.pairs) <= _DESCRIBED_MODELS:
        rows = [{"level": level} | record(model) for level, _, model in models.entries()]
    else:
        names = ("level", *TargetFit._fields)[models.by is None :]
        rows = [dict(zip(names, row, strict=True)) for row in overview(models)]
    return {
        "targets": models.targets,
        "by": models.by,
        "features": models.features,
        "models": rows,
        "failures": [{"model": key, "reason": why} for key, why in models.failures.items()],
        "notes": models.notes,
        "warnings": models.warnings,
    }
