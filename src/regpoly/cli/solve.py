"""The subcommands that go from a saved model's target back to its inputs."""

import re
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

import regpoly
from regpoly.cli import flags, parsing, saved
from regpoly.support import checks
from regpoly.support.atomic import check_output
from regpoly.support.errors import RegpolyError
from regpoly.support.names import printable
from regpoly.tables import ReadOptions

if TYPE_CHECKING:
    from regpoly.analysis.inverting.inverse import Inversion

Replicates = Annotated[int, Option(help="How many measurements each reading is the mean of.")]


@flags.reads_files
def invert(
    reading: ReadOptions,
    model_file: flags.ModelFile,
    values: Annotated[
        list[str], Argument(metavar="Y... | FILE...", help="Values of the target, or a table.")
    ],
    level: flags.Level = 0.95,
    kind: flags.IntervalKind = "prediction",
    weight: Annotated[str | None, Option(help="The readings' weight, or its column.")] = None,
    uncertainty: flags.Uncertainty = None,
    replicates: Replicates = 1,
    bounds: Annotated[str | None, Option(help="Look in LOW..HIGH, not the training range.")] = None,
    at: Annotated[
        list[str] | None,
        Option(help="Hold another input: NAME=VALUE, or NAME for the table's column. Repeat it."),
    ] = None,
    target: saved.Target = None,
    output: saved.TableOutput = None,
    key: saved.Key = None,
    json: flags.Json = False,
) -> None:
    """Find x from y, with its interval. Any other inputs are held.

    A table is written out again, with the columns `estimate`, `low` and `high`.
    """
    checks.require_one_of("--kind", ("prediction", "confidence"), kind)
    numbers, given = list(map(parsing.number, values)), parsing.number(weight)
    for number in numbers:
        if isinstance(number, str) and re.match(r"-[-a-zA-Z]", number):
            raise BadParameter(f"there is no flag {number}")
    is_table = all(isinstance(number, str) for number in numbers)
    if not is_table:
        for number in numbers:
            checks.require(checks.is_number(number, -1e308), "y", "a finite number", number)
        if output or target or isinstance(given, str):
            raise RegpolyError("-o, --target and a column of weights are for a table. Give a file.")
    checks.require(not (output and json), "-o", "left out with --json", str(output))
    check_output(output, [model_file])

    from regpoly.analysis.inverting.held import Held
    from regpoly.analysis.inverting.inverse import Inverter
    from regpoly.cli.streaming import invert_to_file

    model = saved.one_model(model_file, key)
    ends = None if bounds is None else parsing.interval(bounds)
    table = saved.opened(model, values, reading, target or model.target) if is_table else None
    pairs = [text.partition("=") for text in at or ()]
    stated = {name: [value] for name, equals, value in pairs if equals}
    held = Held(model, stated or None, [name for name, equals, _ in pairs if not equals], table)
    known, is_of_mean = parsing.uncertainties(uncertainty), kind == "confidence"
    inverter = Inverter(model, level, is_of_mean, ends, replicates, held, table, given, known)
    if table is not None and not json:
        invert_to_file(inverter, table, output, target)
        return
    found = inverter.solve(numbers) if table is None else inverter.of_table(table, target)
    inverter.warn()
    _show_inversions(model.target, found, json, inverter.shows_standard)
    if not is_table and not all(inversion.solutions for inversion in found):
        raise SystemExit(1)


def _show_inversions(target: str, found: "list[Inversion]", json: bool, standard: bool) -> None:
    if json:
        results = [asdict(i) | {"solutions": [s._asdict() for s in i.solutions]} for i in found]
        saved.show({"target": target, "results": results})
        return
    lines = [
        f"{printable(target)} = {inversion.y:.8g}:  {line}"
        for inversion in found
        for line in inversion.lines(standard) or ["no solution in range"]
    ]
    notes = {inversion.note for inversion in found if inversion.solutions and inversion.note}
    saved.show("\n".join([*lines, *notes]))


def limits(
    model_file: flags.ModelFile,
    alpha: Annotated[float, Option(help="The chance of finding something in a blank.")] = 0.01,
    beta: Annotated[
        float | None, Option(help="The chance of missing the detection limit. [default: alpha]")
    ] = None,
    k: Annotated[float, Option(help="Quantified means known within one part in k.")] = 3,
    replicates: Replicates = 1,
    weight: Annotated[float | None, Option(help="The weight of a reading near zero.")] = None,
    key: saved.Key = None,
    json: flags.Json = False,
) -> None:
    """Print a calibration's limits of decision, detection and quantification (ISO 11843)."""
    model = saved.one_model(model_file, key)
    found = model.detection_limits(alpha, beta=beta, k=k, replicates=replicates, weight=weight)
    saved.show({"target": model.target, **asdict(found)} if json else str(found))


def optimize(
    model_file: flags.ModelFile,
    goal: Annotated[
        list[str] | None,
        Option(
            help="max, min, a value, or stationary. For each of several targets, "
            "NAME=LOW..BEST..HIGH, where LOW or HIGH may be empty. [default: max]"
        ),
    ] = None,
    bounds: saved.Bounds = None,
    key: saved.Key = None,
    json: flags.Json = False,
) -> None:
    """Find the inputs at which the model is highest, lowest, level or at a value.

    With several targets, find the most desirable compromise: a target is useless at LOW or HIGH
    and ideal at BEST. Add `:2` to a goal to make it count twice.
    """
    goals, held = goal or ["max"], parsing.bounds(bounds)
    if any("=" in goal for goal in goals):
        found = _compromise(saved.loaded(model_file, key), goals, held)
        saved.show(asdict(found) if json else str(found))
        return
    if len(goals) > 1:
        raise RegpolyError("one model has one --goal. For several, write NAME=LOW..BEST..HIGH.")
    model = saved.one_model(model_file, key, "Give each a --goal NAME=LOW..BEST..HIGH, or choose")
    wanted = parsing.number(goals[0])
    about = {"target": model.target, "goal": wanted}
    if wanted == "stationary":
        point = model.stationary_point(held)
        saved.show(about | asdict(point) if json else str(point))
        return
    is_known = not isinstance(wanted, str) or wanted in ("max", "min")
    checks.require(is_known, "--goal", "max, min, stationary or a number", wanted)
    optima = model.optimize(wanted, held)
    title = {"max": "Maximum ", "min": "Minimum "}.get(wanted, "") + printable(model.target)
    text = "\n\n".join(f"{title} = {optimum}" for optimum in optima)
    saved.show(about | {"optima": list(map(asdict, optima))} if json else text)


def next_runs(
    model_file: flags.ModelFile,
    n: Annotated[int, Argument(metavar="N", help="How many runs.")] = 1,
    bounds: saved.Bounds = None,
    key: saved.Key = None,
    json: flags.Json = False,
) -> None:
    """Propose the runs that would most reduce the average variance of predictions."""
    runs = saved.one_model(model_file, key).next_runs(n, parsing.bounds(bounds))
    saved.show_table(runs, json, "runs")


def _compromise(models: Any, texts: list[str], bounds: dict[str, Any]) -> Any:
    from regpoly.analysis.optimizing import desirability

    goals = dict(map(_goal, texts))
    checks.require(len(goals) == len(texts), "--goal", "given once for each target", texts)
    if isinstance(models, regpoly.Model):
        return desirability.optimize({models.target: models}, goals, bounds)
    return models.optimize(goals, bounds)


def _goal(text: str) -> "tuple[str, regpoly.Goal]":
    name, _, written = text.rpartition("=")
    ramp, _, weight = written.partition(":")
    parts = [parsing.number(end or None) for end in ramp.split("..")]
    wanted = "written like Y=120..170.. for more, Y=..2..10 for less or Y=400..500..600"
    checks.require(bool(name) and len(parts) == 3, "--goal", wanted, text)
    low, best, high = parts
    return name, regpoly.Goal(low=low, best=best, high=high, weight=parsing.number(weight or 1))
