"""What the first look at the rows gives cause to warn of."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from regpoly.axes import Column, Factor, Number
from regpoly.rows.dataset import Dataset, doubts_about
from regpoly.rows.sentinels import markers_in
from regpoly.support.errors import listed


def with_doubts(data: Dataset, sentinel_remedy: str) -> Dataset:
    count, extent = len(data.variables), data.extent
    names = {
        v: variable.column.name
        for v, variable in enumerate(data.variables)
        if type(variable.column) is Number and variable.is_own
    }
    names |= dict(enumerate(data.targets, count))
    markers = tuple(markers_in(data.rows, extent, names, sentinel_remedy))
    data = replace(data, markers=markers) if markers else data
    shared = [*doubts_about(data.columns), *spelt_twice(data.columns)]
    spellings: list[tuple[str, ...]] = []
    for v, target in enumerate(data.targets, count):
        is_constant = extent.rows > 1 and extent.low[v] == extent.high[v]
        spellings.append((_constant(target, float(extent.low[v])),) * bool(is_constant))
    if not shared and not any(spellings):
        return data
    if data.other_targets:
        return replace(data, warnings=(*data.warnings, *shared), own_warnings=tuple(spellings))
    return replace(data, warnings=(*data.warnings, *shared, *spellings[0]))


def _constant(target: str, value: float) -> str:
    return (
        f"the target {target!r} is {value:.10g} in every row, so there is nothing to explain. "
        "Check that it is the right column; if it holds a workbook's formulas, recalculate and "
        "save the workbook."
    )


def spelt_twice(columns: Sequence[Column]) -> list[str]:
    warnings = []
    for column in columns:
        spellings: dict[str, list[str]] = {}
        levels = column.levels if isinstance(column, Factor) else ()
        if len(set(map(_folded, levels))) == len(levels):
            continue
        for level in levels:
            spellings.setdefault(_folded(level), []).append(level)
        if twins := [listed(spelling) for spelling in spellings.values() if len(spelling) > 1]:
            is_case = len(set(map(str.casefold, levels))) == len(spellings)
            how = "case" if is_case else "case, the width of letters or a last full stop"
            warnings.append(
                f"{column.name!r} has levels that differ only in {how}: {'; '.join(twins[:4])}"
                f"{'; and more' * (len(twins) > 4)}. They were fitted as different levels. "
                "If they mean the same, spell them alike."
            )
    return warnings


def _folded(level: str) -> str:
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")
