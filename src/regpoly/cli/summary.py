"""What the command prints about a model."""

import math
import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from regpoly.columns import Column, Date, Factor
from regpoly.model.info import Info, Search
from regpoly.model.model import Model
from regpoly.support import progress
from regpoly.support.errors import counted
from regpoly.support.names import printable_lines

if TYPE_CHECKING:
    from regpoly.model.inverse import Inversion

_SHOWN_TERMS, _SHOWN_INPUTS = 15, 20
_PENALTY_NAMES = {"elasticnet": "elastic net"}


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


def as_object(model: Model) -> dict[str, Any]:
    info = model.info
    names = "rows dropped_rows degree penalty alpha l1_ratio center train_rmse cv_rmse r_squared"
    by_degree = info.search.best_by_degree() if info.search else []
    equation, _, notes = model.equation().partition("\n")
    return {
        "target": model.target,
        "features": model.features,
        **{name: getattr(info, name) for name in names.split()},
        "equation": equation,
        "equation_notes": notes.splitlines(),
        "certificate": info.certificate,
        "degrees": [{"degree": c.degree, "cv_rmse": c.mean_mse**0.5} for c in by_degree],
        "notes": [*info.reading.notes, *(info.search.notes if info.search else ())],
        "warnings": info.warnings,
    }


def as_text(
    model: Model, output: Path | None = None, report: Path | None = None, whole: bool = False
) -> str:
    info = model.info
    written = [f"{what} {path}" for what, path in (("Model:", output), ("Report:", report)) if path]
    sections = [
        _reading(model),
        _search(info.search) if info.search else [],
        [_choice(info), "", *_equation(model, None if whole else _SHOWN_TERMS)],
        _errors(info),
        written,
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _reading(model: Model) -> list[str]:
    info, reading = model.info, model.info.reading
    left_out = [
        f"{count:,} {why}"
        for count, why in (
            (reading.dropped_rows, "with a missing value"),
            (reading.zero_weight_rows, "of weight zero"),
        )
        if count
    ]
    aside = f" (left out: {' and '.join(left_out)})" if left_out else ""
    inputs = [_described(column) for column in model.columns[:_SHOWN_INPUTS]]
    more = len(model.features) - len(inputs)
    roles = {
        "target": model.target,
        "inputs": ", ".join(inputs) + (f" and {more:,} more" if more else ""),
        "weights": reading.weights,
        "groups": reading.groups,
    }
    return [
        f"Read {counted(info.rows, 'row')} from {reading.source}{aside}.",
        *(f"  {role}: {names}" for role, names in roles.items() if names),
        *(f"  {note}" for note in reading.notes),
    ]


def _described(column: Column) -> str:
    if isinstance(column, Factor):
        return f"{column.name} ({counted(len(column.levels), 'level')})"
    if isinstance(column, Date):
        return f"{column.name} (date)"
    return f"log({column.name})" if column.log else column.name


def _penalty(penalty: str, alpha: float) -> str:
    if not alpha:
        return "least squares"
    return f"{_PENALTY_NAMES.get(penalty, penalty)}, alpha {alpha:.3g}"


def _search(search: Search) -> list[str]:
    lines = [
        f"{search.description[:1].upper()}{search.description[1:]}:",
        f"  {'degree':>6}  {'RMSE':>10}    {'s.e.':<8}  best penalty",
    ]
    for best in search.best_by_degree():
        rmse = best.mean_mse**0.5
        error = best.se_mse / (2 * rmse) if rmse else 0.0
        mark = "*" if best.degree == search.chosen.degree else " "
        lines.append(
            f"{mark} {best.degree:>6}  {rmse:>#10.5g}    {error:<8.2g}  "
            + _penalty(best.penalty, best.alpha)
        )
    return [*lines, *(f"  {note}" for note in search.notes)]


def _choice(info: Info) -> str:
    several = info.search is not None and len(info.search.candidates) > 1
    refit = ", refitted without the penalty" if info.refit and info.alpha else ""
    solver = {"gd": ", by gradient descent", "sgd": ", by stochastic gradient descent"}
    return (
        f"{'Chose' if several else 'Fitted'} degree {info.degree}, "
        f"{_penalty(info.penalty, info.alpha)}{refit}{solver.get(info.solver, '')}."
    )


def _equation(model: Model, max_terms: int | None) -> list[str]:
    """A terminal too narrow for it gets a term to a line; a file or a pipe always one line."""
    equation, *notes = model.equation(max_terms).splitlines()
    if sys.stdout.isatty() and len(equation) + 2 > shutil.get_terminal_size().columns:
        outside_brackets = (
            r" (?=[-+] (?:[^()\[\]`]|\((?:[^()]|\([^()]*\))*\)|\[[^]]*\]|`[^`]*`)*+$)"
        )
        equation = re.sub(outside_brackets, "\n      ", equation)
    return [f"  {line}" for line in (equation, *notes)]


def _errors(info: Info) -> list[str]:
    certificate = info.certificate
    # Enough places that a near-perfect fit does not print as a perfect one.
    decimals = max(4, 1 - math.floor(math.log10(max(1 - info.r_squared, 1e-14))))
    verdict = "certified optimal" if certificate.optimal else "NOT certified"
    return [
        f"Training RMSE         {info.train_rmse:#.5g}  (R^2 {info.r_squared:.{decimals}f})",
        *([] if info.cv_rmse is None else [f"Cross-validated RMSE  {info.cv_rmse:#.5g}"]),
        f"Solution              {verdict} (gap {certificate.gap:.0e})",
    ]


def of_inversion(model: Model, found: "Inversion") -> str:
    lines = str(found).splitlines() if found.solutions else ["no solution in range"]
    return "\n".join(f"{model.target} = {found.y:.8g}:  {line}" for line in lines)
