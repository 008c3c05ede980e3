"""What the command prints about a model, as text for a terminal or as JSON."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from regpoly.analysis.anova import lack_of_fit
from regpoly.document import summary, summary_of_many
from regpoly.fitted.wording import is_centred
from regpoly.model.model import Model
from regpoly.support import progress
from regpoly.support.names import printable_lines

if TYPE_CHECKING:
    from regpoly.model.models import Models

_FROM_INFO = [
    "rows",
    "dropped_rows",
    "degree",
    "penalty",
    "alpha",
    "l1_ratio",
    "center",
    "train_rmse",
    "cv_rmse",
    "known_rmse",
    "new_rmse",
    "r_squared",
    "adjusted_r_squared",
    "predicted_r_squared",
    "residual_sd",
    "max_error",
    "term_source",
    "loss",
    "constraints",
]
# Each model of a larger set is described only by its row of the overview.
_DESCRIBED_MODELS = 100


def show(content: str | dict[str, Any]) -> None:
    progress.listener.stage("")
    if isinstance(content, str):
        print(printable_lines(content), flush=True)
    else:
        sys.stdout.buffer.write(msgspec.json.encode(content, enc_hook=_plain) + b"\n")
        sys.stdout.flush()


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    return value.item()


def as_object(model: "Model | Models") -> dict[str, Any]:
    if not isinstance(model, Model):
        return _of_many(model)
    info, adequacy, freedom = model.info, model.info.adequacy, model.uncertainty.freedom
    by_degree = info.search.best_by_degree() if info.search else []
    equation, _, notes = model.equation().partition("\n")
    test, chi = lack_of_fit(model), info.chi_squared
    return {
        "target": model.target,
        "features": model.features,
        **{name: getattr(info, name) for name in _FROM_INFO},
        "link": model.link.name,
        "residual_df": freedom,
        "max_error_row": adequacy and adequacy.max_error_row,
        "r_squared_is_centred": is_centred(model),
        "predicted_r_squared_is_estimate": adequacy and adequacy.sampled,
        "lack_of_fit": test
        and {"f": test.f, "df": [test.freedom, test.error_freedom], "p_value": test.p_value},
        "chi_squared": chi and {"value": chi.value, "df": chi.df, "p_value": chi.p_value},
        "knots": info.knots,
        "equation": equation,
        "equation_notes": notes.splitlines(),
        "certificate": info.certificate,
        "degrees": [{"degree": c.degree, "cv_rmse": c.mean_mse**0.5} for c in by_degree],
        "front": [step._asdict() for step in info.front],
        "notes": [*info.reading.notes, *(info.search.notes if info.search else ()), *info.notes],
        "warnings": info.warnings,
    }


def _of_many(models: "Models") -> dict[str, Any]:
    if len(models) <= _DESCRIBED_MODELS:
        rows = [
            {"level": level} | as_object(Model.of(model))
            for level, _, model in models.members.entries()
        ]
    else:
        heading = "level", "target", "rows", "degree", "train_rmse", "cv_rmse", "r_squared"
        names = heading[models.by is None :]
        rows = [dict(zip(names, row, strict=True)) for row in models.overview()]
    return {
        "targets": models.targets,
        "by": models.by,
        "features": models.features,
        "models": rows,
        "failures": [{"model": key, "reason": why} for key, why in models.failures.items()],
        "notes": models.notes,
        "warnings": models.warnings,
    }


def as_text(
    model: "Model | Models",
    output: Path | None = None,
    report: Path | None = None,
    whole: bool = False,
) -> str:
    """A terminal too narrow for an equation gets a term to a line; a file or a pipe never."""
    page = (
        summary(model, whole) if isinstance(model, Model) else summary_of_many(model.members, whole)
    )
    text = page.text(shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
    written = [f"{what} {path}" for what, path in (("Model:", output), ("Report:", report)) if path]
    return "\n".join([text, "", *written]) if written else text
