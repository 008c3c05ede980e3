"""`regpoly fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from regpoly import options
from regpoly.cli import flags, parsing
from regpoly.support.errors import RegpolyError
from regpoly.tables import ReadOptions

_columns, _model = flags.panel("Columns"), flags.panel("The model (what is not given is chosen)")
_short, _design = flags.panel("Short equations"), flags.panel("Experiments and constraints")
_penalty, _folds = flags.panel("Penalty"), flags.panel("Cross-validation")
_descent = flags.panel("Solver")

Texts = list[str] | None


@flags.reads_files
def fit(
    reading: ReadOptions,
    files: flags.Files,
    target: Annotated[list[str], Option(help="The column to predict. Repeat it for others.")],
    output: Annotated[Path | None, Option("--output", "-o", help="Save the model here.")] = None,
    report: Annotated[Path | None, Option(help="Write an HTML report here.")] = None,
    json: flags.Json = False,
    features: Annotated[Texts, _columns("The inputs, as a,b. [default: all others]")] = None,
    exclude: Annotated[Texts, _columns("Columns that are not inputs.")] = None,
    categorical: Annotated[Texts, _columns("Numeric columns that are factors.")] = None,
    missing: Annotated[str, _columns("Gaps in inputs: auto, drop, fill or (fill) down.")] = "auto",
    unknown: Annotated[str, _columns("A new level predicts: error, average or nan.")] = "error",
    weights: Annotated[str | None, _columns("A column of weights, or a rule: 1/x^2.")] = None,
    uncertainty: flags.Uncertainty = None,
    by: Annotated[str | None, _columns("A model for each value of this column.")] = None,
    terms: Annotated[Texts, _model("auto, complete, adaptive, or a list: a,a^2,log(b).")] = None,
    degree: Annotated[Texts, _model("One degree, a list or a range such as 1-5.")] = None,
    transform: Annotated[
        Texts, _model("NAME=log, sqrt, reciprocal, boxcox or power(P,SHIFT). The target too.")
    ] = None,
    log: Annotated[Texts, _model("Inputs to take the logarithm of, or auto.")] = None,
    loss: Annotated[str, _model("squared, huber (for outliers) or max.")] = "squared",
    fit_intercept: Annotated[bool, _model("Without it, fit through the origin.")] = True,
    tolerance: Annotated[float | None, _short("The simplest model within this error.")] = None,
    link: Annotated[str, _model("auto, identity, log or logit.")] = "auto",
    noise: Annotated[str, _model("auto, constant or learnt.")] = "auto",
    seasons: Annotated[Texts, _model("auto, none, or periods: date=year,week.")] = None,
    knots: Annotated[Texts, _model("auto, none, or joins: x=4.1,12.2 or x=auto.")] = None,
    max_terms: Annotated[int | None, _short("At most this many terms.")] = None,
    refit: Annotated[
        bool, _short("Refit the chosen terms without the penalty.", "--refit")
    ] = False,
    keep_parents: Annotated[bool, _short("Keep terms' divisors.", "--keep-parents")] = False,
    max_interaction: Annotated[int | None, _short("At most this many inputs in a term.")] = None,
    max_degree: Annotated[Texts, _short("Highest powers of inputs, as x=2,z=1.")] = None,
    drop: Annotated[Texts, _short("Terms to leave out, as a*b,c^2.")] = None,
    blocks: Annotated[Texts, _design("Factors that only shift the target.")] = None,
    mixture: Annotated[Texts, _design("Inputs that are shares of a whole.")] = None,
    monotone: Annotated[Texts, _design("NAME=increasing or NAME=decreasing.")] = None,
    through: Annotated[Texts, _design("A point to pass through, as x=0,y=100. Repeatable.")] = None,
    penalty: Annotated[str, _penalty("ridge, lasso, elasticnet or auto.")] = "auto",
    alpha: Annotated[Texts, _penalty("Its strength; 0 is least squares.")] = None,
    l1_ratio: Annotated[float, _penalty("The lasso's share of the elastic net.")] = 0.5,
    center: Annotated[str, _penalty("Centre the inputs: true, false or auto.")] = "true",
    no_center: Annotated[bool, _penalty("The same as --center false.", "--no-center")] = False,
    standardize: Annotated[bool, _penalty("Penalise standardised terms.")] = True,
    cv: Annotated[int | None, _folds("The number of folds. [default: 5, or leave-one-out]")] = None,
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
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    n_jobs: flags.Jobs = None,
) -> None:
    """Fit a polynomial to a table, and print its equation."""
    descent = parsing.solver(
        solver, random_state, learning_rate=learning_rate, method=method, max_iter=max_iter,
        tol=tol, epochs=epochs, batch_size=batch_size, schedule=schedule,
    )  # fmt: skip
    if output and report and output.resolve() == report.resolve():
        raise RegpolyError(f"the model and the report would both be {output}. Name two files.")

    from regpoly.cli.fitting import fit_files
    from regpoly.rows.request import ColumnChoices
    from regpoly.spec import spec_of

    structure = options.Structure(
        max_terms=max_terms, refit=refit, keep_parents=keep_parents,
        max_interaction=max_interaction, max_degree=parsing.caps(max_degree),
        drop=parsing.terms(drop), blocks=parsing.all_names(blocks) or (),
        mixture=parsing.all_names(mixture) or (),
        monotone=parsing.assignments(monotone, "--monotone", "x=increasing"),
        through=[parsing.assignments([text], "--through", "x=0,y=100") for text in through or ()],
    )  # fmt: skip
    spec = spec_of(
        terms=parsing.source(terms), degree=parsing.degrees(degree),
        transform=parsing.transforms(transform), structure=structure, tolerance=tolerance,
        log="auto" if log == ["auto"] else parsing.all_names(log), loss=loss, penalty=penalty,
        alpha=parsing.alphas(alpha), l1_ratio=l1_ratio, standardize=standardize, solver=descent,
        center=False if no_center else parsing.center(center), fit_intercept=fit_intercept,
        cv=None if no_cv else "auto" if cv is None else cv, time_ordered=time_ordered, rule=rule,
        random_state=random_state, link=link, noise=noise,
        seasons=parsing.by_input(seasons, "--seasons", "date=year,week"),
        knots=parsing.by_input(knots, "--knots", "x=4.1,12.2"),
        uncertainty=parsing.uncertainties(uncertainty),
    )  # fmt: skip
    choices = ColumnChoices(
        features=features or None, exclude=exclude, categorical=categorical, weights=weights,
        groups=groups, missing=missing, unknown=unknown, by=by,
    )  # fmt: skip
    fit_files(files, target, spec, choices, reading, scheduler, n_jobs, output, report, json)
