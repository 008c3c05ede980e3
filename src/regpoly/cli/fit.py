"""`regpoly fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from regpoly import options
from regpoly.cli import flags, parsing
from regpoly.support import progress
from regpoly.support.atomic import check_output, replacing
from regpoly.support.errors import RegpolyError
from regpoly.tables import ReadOptions

_columns, _model = flags.panel("Columns"), flags.panel("The model (what is not given is chosen)")
_short, _folds = flags.panel("Short equations"), flags.panel("Cross-validation")
_descent = flags.panel("Solver")


def fit(
    files: flags.Files,
    target: Annotated[str, Option(help="The column to predict.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Save the model here.")] = None,
    report: Annotated[Path | None, Option(help="Write an HTML report here.")] = None,
    json: flags.Json = False,
    features: Annotated[str | None, _columns("The inputs, as a,b. [default: all others]")] = None,
    weights: Annotated[str | None, _columns("A column of weights.")] = None,
    log: Annotated[str | None, _columns("Inputs to take the logarithm of, or auto.")] = None,
    degree: Annotated[str | None, _model("One degree, a list or a range such as 1-5.")] = None,
    penalty: Annotated[str, _model("ridge, lasso, elasticnet or auto.")] = "auto",
    alpha: Annotated[str | None, _model("The penalty's strength; 0 is least squares.")] = None,
    l1_ratio: Annotated[float, _model("The lasso's share of the elastic net.")] = 0.5,
    center: Annotated[str, _model("Centre the inputs: true, false or auto.")] = "true",
    no_center: Annotated[bool, _model("The same as --center false.", "--no-center")] = False,
    standardize: Annotated[bool, _model("Penalise standardised terms.")] = True,
    fit_intercept: Annotated[bool, _model("Without it, fit through the origin.")] = True,
    max_terms: Annotated[int | None, _short("At most this many terms.")] = None,
    refit: Annotated[
        bool, _short("Refit the chosen terms without the penalty.", "--refit")
    ] = False,
    keep_parents: Annotated[bool, _short("Keep terms' divisors.", "--keep-parents")] = False,
    max_interaction: Annotated[int | None, _short("At most this many inputs in a term.")] = None,
    max_degree: Annotated[str | None, _short("Highest powers of inputs, as x=2,z=1.")] = None,
    cv: Annotated[int, _folds("The number of folds.")] = 5,
    no_cv: Annotated[bool, _folds("Skip it, if nothing is left to choose.", "--no-cv")] = False,
    groups: Annotated[str | None, _folds("A column whose groups stay in one fold.")] = None,
    time_ordered: Annotated[bool, _folds("Test on later rows only.", "--time-ordered")] = False,
    rule: Annotated[str, _folds("How to choose: auto, min or 1se.")] = "auto",
    random_state: Annotated[int, _folds("The seed of the folds and of sgd.")] = 0,
    solver: Annotated[str, _descent("exact, gd or sgd.")] = "exact",
    learning_rate: Annotated[float | None, _descent("The step. [default: a safe one]")] = None,
    method: Annotated[str | None, _descent("For gd: accelerated or plain.")] = None,
    max_iter: Annotated[int | None, _descent("For gd: the most steps.")] = None,
    tol: Annotated[float | None, _descent("For gd: when to stop.")] = None,
    epochs: Annotated[int | None, _descent("For sgd: passes over the rows.")] = None,
    batch_size: Annotated[int | None, _descent("For sgd: rows in an update.")] = None,
    schedule: Annotated[str | None, _descent("For sgd: invscaling or constant.")] = None,
    delimiter: flags.Delimiter = None,
    decimal: flags.Decimal = None,
    skip: flags.Skip = None,
    date_format: flags.DateFormat = None,
    encoding: flags.Encoding = "utf-8",
    sheet: flags.Sheet = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    n_jobs: flags.Jobs = None,
) -> None:
    """Fit a polynomial to a table, and print its equation."""
    descent = parsing.solver(
        solver, random_state, learning_rate=learning_rate, method=method, max_iter=max_iter,
        tol=tol, epochs=epochs, batch_size=batch_size, schedule=schedule,
    )  # fmt: skip
    settings = options.Settings(
        options.degrees_of(parsing.degrees(degree)),
        penalty,
        options.alphas_of(parsing.alphas(alpha)),
        l1_ratio,
        False if no_center else parsing.center(center),
        standardize,
        fit_intercept,
        options.descent_of(descent),
        options.Structure(
            max_terms, refit, keep_parents, max_interaction, parsing.caps(max_degree)
        ),
        options.log_of(log if log == "auto" else parsing.names(log)),
        None if no_cv else cv,
        time_ordered,
        rule,
        random_state,
    )
    reading = ReadOptions(delimiter, decimal, skip, date_format, encoding, sheet)
    if output and report and output.resolve() == report.resolve():
        raise RegpolyError(f"the model and the report would both be {output}. Name two files.")

    from regpoly.cli import summary
    from regpoly.fitting.pipeline import fit_dataset
    from regpoly.rows.loading import from_table
    from regpoly.rows.opening import opened
    from regpoly.support.parallel import linear_algebra

    with linear_algebra(options.jobs_of(n_jobs)), opened(files, reading, scheduler) as source:
        for path in filter(None, (output, report)):
            check_output(path, source.table.paths)
        data = from_table(source, target, parsing.names(features), weights, groups)
        fitted, designs = fit_dataset(data, settings)
        model, page = fitted.model, ""
        if report:
            from regpoly.report import SAMPLE_ROWS, render

            sample = designs.data.rows.sample(SAMPLE_ROWS)
            progress.listener.stage("Drawing the report")
            page = render(model, sample)
    if output:
        model.save(output)
    if report:
        with replacing(report) as draft:
            draft.write_text(page, encoding="utf-8", errors="xmlcharrefreplace")
    summary.show(summary.as_object(model) if json else summary.as_text(model, output, report))
