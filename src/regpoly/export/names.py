"""Users' text in exported code: as identifiers, which cannot become anything else."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from regpoly.support.errors import RegpolyError

# Centred variables, running sums and the numbers of levels. Helpers begin with an underscore.
_TEMPORARY = re.compile(r"[usk]\d+")


def identifiers(
    names: Sequence[str], reserved: Collection[str], case: Callable[[str], str] = str
) -> dict[str, str]:
    """A distinct ASCII identifier for each name, as like it as may be."""
    chosen: dict[str, None] = {}
    for position, name in enumerate(map(case, names), 1):
        letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        stem = re.sub("[^A-Za-z0-9]+", "_", "".join(letters)).strip("_")[:60] or f"x{position}"
        stem = f"x_{stem}" if stem[0].isdigit() else stem
        candidate = f"{stem}_" if stem in reserved or _TEMPORARY.fullmatch(stem) else stem
        while candidate in chosen or candidate in reserved:
            candidate = f"{candidate.rstrip('_')}_{position}"
        chosen[candidate] = None
    return dict(zip(names, chosen, strict=True))


def check_function_name(name: str, reserved: Collection[str], language: str) -> None:
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise RegpolyError(
            f"{name!r} cannot name a function. "
            "Use ASCII letters, digits and underscores, beginning with a letter."
        )
    if name in reserved:
        raise RegpolyError(
            f"{name!r} already means something in {language}. "
            f"Choose another name, such as 'predict_{name}'."
        )


def needed(helpers: Mapping[str, str], code: Iterable[str]) -> list[str]:
    """The helpers that the code names, and those that they name in turn."""
    found: set[str] = set()
    while (
        names := {n for text in code for n in re.findall(r"\b_\w+", text) if n in helpers} - found
    ):
        found |= names
        code = [helpers[name] for name in names]
    return [text for name, text in helpers.items() if name in found]
