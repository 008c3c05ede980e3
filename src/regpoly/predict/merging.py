"""The warnings of many models, in a number that a person can read."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

from regpoly.support.errors import RegpolyWarning, Said, counted

Key = TypeVar("Key", bound=Hashable)

_MOST_SHOWN = 6
_MOST_NAMED = 3


def merged_warnings(
    said: Mapping[Key, Sequence[Any]], label: Callable[[Key], str], remedy: str = ""
) -> list[Said]:
    """Each distinct warning once, with the models that it concerns; past a few, only a count."""
    concerned: dict[Said, list[Key]] = {}
    for key, warnings in said.items():
        for message, category in warnings:
            concerned.setdefault((message, category or RegpolyWarning), []).append(key)
    # What many models share comes first, and doubts about their adequacy come last.
    ordered = sorted(
        concerned, key=lambda warning: (-len(concerned[warning]), warning[1] is not RegpolyWarning)
    )
    merged = []
    for message, category in ordered[:_MOST_SHOWN]:
        keys = concerned[message, category]
        labels = list(filter(None, map(label, keys[:_MOST_NAMED])))
        more = f" and {len(keys) - _MOST_NAMED:,} more" * (len(keys) > _MOST_NAMED)
        is_general = not labels or len(keys) == len(said) > 1
        merged.append((f"for {'; '.join(labels)}{more}: " * (not is_general) + message, category))
    if rest := ordered[_MOST_SHOWN:]:
        keys = list({key: None for warning in rest for key in concerned[warning]})
        categories = {category for _, category in rest}
        merged.append(
            (
                f"{counted(len(rest), 'further warning')} on {counted(len(keys), 'model')}, the "
                f"first for {label(keys[0])}.{remedy}",
                categories.pop() if len(categories) == 1 else RegpolyWarning,
            )
        )
    return merged
