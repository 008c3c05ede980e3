"""The columns that a request needs, and the rows in the variables that it asks for."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from regpoly.axes import IDENTITY, Column, Factor, Number, Power
from regpoly.fitted.finding import Finding, note
from regpoly.fitting.axes import with_axes, without_markers
from regpoly.fitting.powers import box_cox
from regpoly.rows.dataset import Dataset
from regpoly.rows.request import ColumnChoices
from regpoly.spec import Spec
from regpoly.support.errors import RegpolyError, listed
from regpoly.support.limits import MAX_SUBJECTS
from regpoly.support.names import find_name

# Shares are often rounded, as three thirds of 0.33 are.
_MIXTURE_SLACK = 0.02
_MIXTURE_ROWS = 10_000


def choices_for(spec: Spec, choices: ColumnChoices) -> ColumnChoices:
    """Listed terms name their own inputs, and a block is a factor even if it is a number."""
    if spec.uncertainty and choices.weights is not None:
        raise RegpolyError(
            "uncertainty does not combine with weights: it sets them. Leave one of them out."
        )
    blocks, features = spec.structure.blocks, choices.features
    if features is None and spec.listed:
        features = [piece.name for term in spec.listed for piece in term.pieces] or None
    if features is not None and (blocks or choices.features is None):
        by_spelling = {name.strip().casefold(): name for name in reversed(blocks)}
        named = dict.fromkeys(features)
        unnamed = by_spelling.keys() - {name.strip().casefold() for name in named}
        features = [*named, *(name for key, name in by_spelling.items() if key in unnamed)]
    return replace(
        choices,
        features=features,
        categorical=(*choices.categorical, *blocks),
        is_stated=spec.is_stated,
        pools=(spec.loss == "squared" or spec.models_errors) and not spec.uncertainty,
        measures=spec.measures,
        uncertainties=spec.uncertain_columns,
    )


def transforms_a_target(data: Dataset, spec: Spec) -> bool:
    """Or estimates a power, which differs from one target to the next."""
    named = {_column_name(data, name) for name in spec.transforms}
    return bool(named & set(data.targets)) or "boxcox" in spec.transforms.values()


def prepared(data: Dataset, spec: Spec) -> tuple[Dataset, list[Finding]]:
    """With notes on what the options rule out, and on any powers that were estimated."""
    _check_roles(data, spec)
    data, findings = (data, list[Finding]()) if spec.is_stated else without_markers(data, spec)
    if spec.kept_complete:
        text = f"The terms are complete ones, which {' and '.join(spec.kept_complete)} needs."
        findings.append(note("complete", text))
    if data.reading.groups and not spec.is_stated and (why := _against_effects(data, spec)):
        text = (
            f"The groups of {data.reading.groups!r} stay whole in the folds, but get no effects of "
            f"their own {why}"
        )
        findings.append(note("no effects", text))
    wanted = {_column_name(data, name): power for name, power in spec.transforms.items()}
    given = {name: power for name, power in wanted.items() if isinstance(power, Power)}
    data = _transformed(data, given, _constant_factor(data, spec))
    if len(given) == len(wanted):
        return with_axes(data, spec), findings
    found, notes = box_cox(data, spec, [name for name in wanted if name not in given])
    findings += [note("box-cox", text) for text in notes]
    return with_axes(_transformed(data, found, None), spec), findings


def _against_effects(data: Dataset, spec: Spec) -> str | None:
    if not spec.models_errors:
        option = "loss='max'" if spec.loss == "max" else "a tolerance"
        return f"under {option}. To predict known groups, leave that out."
    if data.groups is None:
        return f"past {MAX_SUBJECTS:,} groups. To predict known ones, fit so many at a time."
    return None


def _column_name(data: Dataset, name: str) -> str:
    names = [*(column.name for column in data.columns), *data.targets]
    name = find_name(name, names, "the list of inputs and targets to transform")
    if any(column.name == name and not isinstance(column, Number) for column in data.columns):
        raise RegpolyError(
            f"{name!r} is not a number, so it has no transform or log. Leave it out."
        )
    return name


def _transformed(data: Dataset, transforms: dict[str, Power], constant: Column | None) -> Dataset:
    columns = [
        structs.replace(column, transform=transforms[column.name])
        if column.name in transforms
        else structs.replace(column, baseline=False)
        if column is constant
        else column
        for column in data.columns
    ]
    return data.transformed(transforms.get(data.target, IDENTITY)).recoded(columns)


def _constant_factor(data: Dataset, spec: Spec) -> Column | None:
    """Without a constant, a baseline level would be forced to zero. One factor has none."""
    if spec.fit_intercept or spec.structure.mixture:
        return None
    factors = [at for at, column in enumerate(data.columns) if isinstance(column, Factor)]
    if spec.listed:
        alone = [
            t.pieces[0].name for t in spec.listed if len(t.pieces) == 1 and not t.pieces[0].level
        ]
        named = {data.position(name, "terms") for name in (*alone, *spec.structure.blocks)}
        factors = [at for at in factors if at in named]
    return data.columns[factors[0]] if factors else None


def _check_roles(data: Dataset, spec: Spec) -> None:
    structure = spec.structure
    transformed = {_column_name(data, name) for name in spec.transforms}
    if spec.link in ("log", "logit") and data.target in transformed:
        raise RegpolyError(
            f"link={spec.link!r} does not combine with a transform of {data.target!r}: a link "
            "predicts the mean, and a transform the median. Leave one of them out."
        )
    for name in structure.blocks:
        if not isinstance(data.columns[data.position(name, "blocks")], Factor):
            raise RegpolyError(
                f"the block {name!r} is not a factor. Give it as text or a category."
            )
    shares = {data.position(name, "mixture") for name in structure.mixture}
    if not shares:
        return
    for column in (data.columns[at] for at in shares):
        if not isinstance(column, Number) or column.name in transformed:
            raise RegpolyError(
                f"mixture names {column.name!r}, which is not a plain number. Shares are numbers "
                "without a transform."
            )
    variables = [v for v, variable in enumerate(data.variables) if variable.position in shares]
    totals = data.rows.sample(_MIXTURE_ROWS).x[:, variables].sum(axis=1)
    if not np.ptp(totals) < _MIXTURE_SLACK * totals.max():
        raise RegpolyError(
            f"a mixture's shares have the same total in every row, but {listed(structure.mixture)} "
            f"add up to {totals.min():.6g} to {totals.max():.6g}. Name every ingredient, or "
            "divide them by their total."
        )
