"""What the reader of an equation needs besides its terms: the lines that begin with "where"."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from regpoly.axes import Column, Date, Factor, Variable
from regpoly.axes.steps import added, forward
from regpoly.export.digits import rounded, spelled
from regpoly.export.formula import END_SHARE, Formula
from regpoly.export.statement import Statement
from regpoly.export.steps import Centred
from regpoly.export.typography import TEXT
from regpoly.support.errors import counted
from regpoly.support.names import quoted

# Past these, what the training rows themselves describe is only counted.
_MOST_NAMED, _MOST_TRENDS, _MOST_FACTOR_LINES = 8, 4, 2


def notes(statement: Statement) -> list[str]:
    formula, variables = statement.formula, statement.variables
    used = {variable.position for variable in variables} | formula.other_inputs
    columns = [formula.columns[position] for position in sorted(used)]
    factors = [column for column in columns if isinstance(column, Factor)]
    # An equation that has every digit leaves nothing out.
    most = _MOST_NAMED if statement.tolerance else math.inf
    lines = [
        *_link(formula),
        *_indicators(factors),
        *(
            f"{quoted(column.name)} is in {column.unit} since {origin_of(column)}"
            for column in columns
            if isinstance(column, Date)
        ),
        *_holds(statement, most),
        *_trends(statement),
        *_gaps([column for column in columns if column.fill is not None], most),
        *["an unseen level counts as each level by its share of the rows"]
        * any(factor.unknown == "average" for factor in factors),
        *_effects(statement, most),
    ]
    return [f"where {line}" for line in lines]


def origin_of(column: Date) -> str:
    """A date's origin, with the time of day only if it has one."""
    origin = np.datetime64(column.origin, "us")
    unit = next(unit for unit in ("D", "s", "us") if origin.astype(f"M8[{unit}]") == origin)
    text = str(origin.astype(f"M8[{unit}]"))
    return text if unit == "D" else f"{text.replace('T', ' ')} UTC"


def _link(formula: Formula) -> Iterator[str]:
    link, name = formula.link, quoted(formula.target)
    if link.name != "identity":
        yield f"{name} is the mean" + ", and logit(p) is log(p/(1 - p))" * (link.name == "logit")
        if link.ceiling is not None:
            yield f"{name} is held so that it is never above {spelled(link.ceiling)}"
    elif not link.is_identity:
        ends = (link.low, "below"), (link.high, "above")
        limits = (f"{side} {spelled(end)}" for end, side in ends if end is not None)
        yield f"{name} is held so that it is never {' or '.join(limits)}"


def _indicators(factors: Sequence[Factor]) -> list[str]:
    if len(factors) <= _MOST_FACTOR_LINES:
        return [
            f"[{quoted(factor.name)} = ...] is 1 if so, else 0"
            + f"; the baseline is {TEXT.level(factor.levels[0])}" * factor.baseline
            for factor in factors
        ]
    baselines = ", ".join(f"{quoted(f.name)} = {_setting(f, 0)}" for f in factors if f.baseline)
    return ["[... = ...] is 1 if so, else 0" + f"; the baselines are {baselines}" * bool(baselines)]


def _holds(statement: Statement, most: float) -> Iterator[str]:
    """An end inside the training range changes the values there, so each of those is given."""
    held: dict[tuple[int, tuple[float, ...]], list[Variable]] = {}
    free = ""
    for variable in statement.variables:
        if ends := dict(Centred(variable).admission).get("hold"):
            held.setdefault((variable.position, ends), []).append(variable)
        elif variable.held and not variable.is_indicator:
            free = ", except in sines and cosines"
    inner: list[str] = []
    outer: list[str] = []
    holds = Counter(position for position, _ in held)
    # An input that is held in two ways says which is which, and its plain form comes last.
    for (position, ends), variables in sorted(
        held.items(),
        key=lambda hold: (hold[0][0], not hold[1][0].is_full, hold[1][0].transform.is_identity),
    ):
        first, name = variables[0], quoted(variables[0].column.name)
        text = f"{name} {' to '.join(_end(statement, variables, end) for end in ends)}"
        if first.is_full:
            text += f" in {TEXT.input(first)}"
        elif holds[position] > 1:
            form = TEXT.grammar.whole(forward(first.transform), name)
            text += " elsewhere" if first.transform.is_identity else f" in {form}"
        is_usual = ends == first.scale.ends and holds[position] == 1 and not first.is_full
        (outer if is_usual else inner).append(text)
    are_counted = len(held) > most and len(outer) > 1
    if named := inner if are_counted else inner + outer:
        yield f"values are held within their ends{free}: {'; '.join(named)}"
    if are_counted:
        others = f"{len(outer):,} {'other ' * bool(inner)}inputs"
        yield f"{others} are held within their training ranges{free}"


def _end(statement: Statement, variables: Sequence[Variable], end: float) -> str:
    """A steep variable, or one that reaches little, leaves less leeway to round it."""
    rate = max(abs(float(v.slope(end))) / ((v.high - v.low) or 1.0) for v in variables)
    return spelled(rounded(end, statement.end_precision / rate if rate > 0 else 0.0))


def _trends(statement: Statement) -> Iterator[str]:
    formula = statement.formula
    if len(formula.trends) > _MOST_TRENDS and statement.tolerance:
        inputs = len({trend.position for trend in formula.trends})
        yield f"a fading trend is added past the ends of {inputs:,} inputs"
        return
    for trend in formula.trends:
        name = quoted(formula.columns[trend.position].name)
        # Each of its three numbers may cost this much, up to a span past the end.
        allowed = END_SHARE * statement.tolerance / (3 * len(formula.trends))
        leeway = abs(trend.span) * min(allowed / abs(trend.gain), 0.01)
        end, span = rounded(trend.end, leeway), spelled(rounded(abs(trend.span), leeway))
        side, past = "above", TEXT.grammar.factor(added(-end), name)
        if trend.span < 0:
            side, past = "below", f"({spelled(end)} - {name})"
        term = f"{spelled(rounded(trend.gain, allowed))}*log(1 + {past}/{span})"
        yield f"{name} is {side} {spelled(end)}, a fading trend is added: {term}"


def _gaps(columns: Sequence[Column], most: float) -> Iterator[str]:
    if len(columns) > most:
        yield f"a missing value is filled in, for {len(columns):,} inputs"
    elif columns:
        fills = (
            f"{quoted(column.name)} "
            + (TEXT.level(fill) if isinstance(fill := column.fill, str) else f"{fill:.10g}")
            for column in columns
        )
        yield f"a missing value is filled in: {'; '.join(fills)}"
    marked = [c for c in columns if not isinstance(c, Factor) and c.markers]
    if texts := [f"{quoted(c.name)} {' or '.join(map(spelled, c.markers))}" for c in marked]:
        yield f"these count as missing: {'; '.join(texts)}"


def _effects(statement: Statement, most: float) -> Iterator[str]:
    columns, effects = statement.formula.subjects
    names = ", ".join(quoted(column.name) for column in columns.values())
    if len(effects) > most:
        known = f"{len(effects):,} known subjects"
        told = names if len(columns) <= most else counted(len(columns), "input")
        low, high = min(effects.values()), max(effects.values())
        yield f"each of {known}, told by {told}, adds an effect of {low:.3g} to {high:.3g}"
    elif effects:
        texts = (
            f"{spelled(rounded(effect, END_SHARE * statement.tolerance))} at "
            + ", ".join(map(_setting, columns.values(), settings))
            for settings, effect in effects.items()
        )
        yield f"a known subject, told by {names}, adds an effect: {'; '.join(texts)}"


def _setting(column: Column, value: float) -> str:
    return TEXT.level(column.levels[int(value)]) if isinstance(column, Factor) else spelled(value)
