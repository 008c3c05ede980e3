"""The subcommands that predict with a saved model, export it and describe it."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import regpoly
from regpoly.cli import flags, parsing, saved
from regpoly.options import jobs_of
from regpoly.support import checks, progress
from regpoly.support.atomic import check_output, replacing
from regpoly.support.errors import RegpolyError
from regpoly.support.names import printable
from regpoly.tables import ReadOptions

Output = Annotated[Path | None, Option("--output", "-o", help="[default: standard output]")]
MaxTerms = Annotated[
    int | None, Option(help="Use a shorter model: at most so many terms besides the constant.")
]
_SHOWN_COEFFICIENTS = 200


@flags.reads_files
def predict(
    reading: ReadOptions,
    model_file: flags.ModelFile,
    files: flags.Files,
    output: saved.TableOutput = None,
    interval: Annotated[bool, Option("--interval", help="Add the columns low and high.")] = False,
    level: flags.Level = 0.95,
    kind: flags.IntervalKind = "prediction",
    weights: Annotated[str | None, Option(help="A column of the new rows' weights.")] = None,
    uncertainty: flags.Uncertainty = None,
    key: saved.Key = None,
    n_jobs: flags.Jobs = None,
) -> None:
    """Write a table out again, row for row, with a `prediction` column."""
    checks.require_one_of("--kind", ("prediction", "confidence"), kind)
    if not interval and (level != 0.95 or kind != "prediction" or weights):
        raise RegpolyError("--level, --kind and --weights describe intervals. Add --interval.")
    check_output(output, [model_file])

    from regpoly.cli import streaming
    from regpoly.support.parallel import linear_algebra

    known = parsing.uncertainties(uncertainty)
    model = saved.one_model(model_file, key) if known else saved.loaded(model_file, key)
    with linear_algebra(jobs_of(n_jobs)):
        table = saved.opened(model, files, reading)
        progress.listener.stage("Predicting" if output else "", table.expected_rows)
        band = level if interval else None
        if isinstance(model, regpoly.Model):
            streaming.predict_to_file(model, table, output, band, kind, weights, known)
        else:
            streaming.predict_many_to_file(model, table, output, band, kind, weights)


@flags.reads_files
def score(
    reading: ReadOptions,
    model_file: flags.ModelFile,
    files: flags.Files,
    target: saved.Target = None,
    key: saved.Key = None,
    json: flags.Json = False,
) -> None:
    """Print R^2 and the RMSE on a table that holds the target too."""
    from regpoly.analysis.score import score, scores

    model = saved.loaded(model_file, key, target)
    table = saved.opened(model, files, reading, *saved.targets(model, target))
    if isinstance(model, regpoly.Model):
        found = score(model, table, target)
        saved.show({"target": model.target, **found._asdict()} if json else _spelled(found))
        return
    each = scores(model.members, table).items()
    text = "\n".join(f"{printable(saved.spelled(key))}: {_spelled(found)}" for key, found in each)
    objects = [{"model": key, **found._asdict()} for key, found in each]
    saved.show({"scores": objects} if json else text)


def _spelled(score: Any) -> str:
    return f"R^2 {score.r_squared:.6g}, RMSE {score.rmse:.6g}, on {score.rows:,} rows"


def show(
    model_file: flags.ModelFile,
    level: flags.Level = 0.95,
    coded: Annotated[
        bool, Option("--coded", help="Coefficients with each input from -1 to 1 over its range.")
    ] = False,
    max_terms: MaxTerms = None,
    key: saved.Key = None,
    json: flags.Json = False,
) -> None:
    """Print a saved model: how it was chosen, its whole equation and its coefficients."""
    from regpoly.cli import summary

    checks.require(0 < level < 1, "--level", "between 0 and 1, such as 0.95", level)
    if coded and not max_terms:
        model, note = saved.one_model(model_file, key), None
    else:
        model, note = _shortened(model_file, key, max_terms)
    text, objects = _coefficients(model, level, coded)
    if json:
        summary.show(summary.as_object(model) | objects)
        return
    warnings = model.info.warnings if isinstance(model, regpoly.Model) else model.warnings
    parts = [note, summary.as_text(model, whole=True), text, *(f"warning: {w}" for w in warnings)]
    summary.show("\n\n".join(filter(None, parts)))


def _shortened(path: Path, key: str | None, max_terms: int | None) -> tuple[Any, str | None]:
    """What the file holds, or a shorter model and a note that says so."""
    from regpoly.document.display import shorter_note

    if max_terms is None:
        return saved.loaded(path, key), None
    model = saved.one_model(path, key)
    shorter = model.shortened(max_terms)
    return shorter, None if shorter is model else f"This is {shorter_note(model, shorter)}."


def _coefficients(model: Any, level: float, coded: bool) -> tuple[str, dict[str, Any]]:
    """As text and for JSON."""
    if not isinstance(model, regpoly.Model):
        table = model.coefficients(level)
        return table.text(_SHOWN_COEFFICIENTS), {"coefficients": saved.as_objects(table)}
    try:
        table = model.coefficients(level, coded=coded)
    except RegpolyError as error:
        return f"No standard errors: {error}", {"coefficients": []}
    rows = saved.as_objects(table)
    for row, p_value in zip(rows, table.p_at_centre or (), strict=False):
        row["p_at_centre"] = p_value
    return str(table), {"coefficients": rows, "coefficient_notes": table.notes}


def sensitivity(
    model_file: flags.ModelFile,
    bounds: saved.Bounds = None,
    key: saved.Key = None,
    json: flags.Json = False,
) -> None:
    """Print each input's share of the model's variance, alone and in all.

    Inputs vary as in the training rows, or uniformly within their --bounds.
    """
    model = saved.one_model(model_file, key)
    table = model.sensitivity(parsing.bounds(bounds))
    saved.show_table(table, json, "sensitivity", target=model.target)


def export(
    model_file: flags.ModelFile,
    to: Annotated[str, Option(help="python, c, c-float, javascript, sql, excel, latex or sympy.")],
    output: Output = None,
    name: Annotated[str, Option(help="The function's name.")] = "predict",
    cells: Annotated[str | None, Option(help="For excel, the inputs' cells, as A2,B2.")] = None,
    max_terms: MaxTerms = None,
    key: saved.Key = None,
) -> None:
    """Write a model as code that does not need regpoly."""
    check_output(output, [model_file])
    model, note = _shortened(model_file, key, max_terms)
    code = model.export(to, name=name, cells=parsing.names(cells))
    encoded = (code.rstrip("\n") + "\n").encode()
    if output:
        with replacing(output) as draft:
            draft.write_bytes(encoded)
    else:
        sys.stdout.buffer.write(encoded)
    if note:
        print(note, file=sys.stderr)
