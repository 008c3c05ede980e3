"""What a user can say about a file that does not explain itself."""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from numbers import Real
from typing import Any

from regpoly.support.checks import is_whole, require

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def flag(keyword: str) -> str:
    """An option as the command and the library spell it: "--decimal (decimal=)"."""
    return f"--{keyword.replace('_', '-')} ({keyword}=)"


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. What is left as None is found from the file itself."""

    delimiter: str | None = None
    """One character, or "tab"; "space" stands for any run of spaces and tabs."""
    decimal: str | None = None
    skip: int | None = None
    """The number of lines above the header."""
    date_format: str | None = None
    encoding: str = "utf-8"
    sheet: str | int | None = None
    """A sheet's name, or its number from 1."""
    na_values: Any = None
    """Cells that mean "missing", in place of the usual markers: one text or number, or several.

    They are kept as a tuple of texts. An empty cell is always missing.
    """
    names: tuple[str, ...] = ()
    """The columns that are wanted, in lower case. The header is the line that holds them."""
    has_target: bool = False
    """Whether the first is a target, without which a row is of no use."""

    def __post_init__(self) -> None:
        if isinstance(self.delimiter, str):
            named = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            object.__setattr__(self, "delimiter", named)
        if self.na_values is not None:
            object.__setattr__(self, "na_values", _markers(self.na_values))
        for keyword, (is_valid, wanted) in _RULES.items():
            value = getattr(self, keyword)
            is_unset = value is None and keyword != "encoding"
            require(is_unset or is_valid(value), flag(keyword), wanted, value)

    def naming(self, targets: Sequence[Any], others: Sequence[Any]) -> "ReadOptions":
        """With these columns wanted. What is no text, such as None, is passed over."""
        folded = (name.strip().casefold() for name in (*targets, *others) if isinstance(name, str))
        names = tuple(dict.fromkeys(filter(None, folded)))
        return replace(self, names=names, has_target=any(isinstance(t, str) for t in targets))

    def held_by(self, cells: Iterable[str]) -> int:
        """How many of the names are among these cells."""
        found = {cell.strip().replace("\n", " ").casefold() for cell in cells}
        return len(found.intersection(self.names))

    @property
    def counts_columns(self) -> bool:
        return any(re.fullmatch(r"column\d+", name) for name in self.names)


def _markers(given: Any) -> tuple[str, ...]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes | dict)
    markers = list(given) if is_several else [given]
    is_valid = all(isinstance(marker, str | Real) for marker in markers)
    require(is_valid, flag("na_values"), "a text or a number, or a list of them", given)
    return tuple(str(marker).strip() for marker in markers)


def _is_delimiter(value: object) -> bool:
    return isinstance(value, str) and len(value) == 1 and value not in '"\r\n\0'


def _is_date_format(value: str) -> bool:
    try:
        datetime.strptime(datetime(2004, 2, 3, tzinfo=UTC).strftime(value), value)
    except (TypeError, ValueError, re.error):
        return False
    return "%" in value


def _is_encoding(value: str) -> bool:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=value)
    except (TypeError, ValueError, LookupError):
        return False
    return value is not None


_RULES = {
    "delimiter": (_is_delimiter, "one character other than a quote, or 'tab' or 'space'"),
    "decimal": (lambda value: value in (".", ","), "'.' or ','"),
    "skip": (is_whole, "a number of lines, 0 or more"),
    "date_format": (_is_date_format, "a strptime format such as '%d/%m/%Y'"),
    "encoding": (_is_encoding, "an encoding that Python knows, such as cp1252, gbk or utf-16"),
    "sheet": (lambda key: isinstance(key, str) or is_whole(key, 1), "a name, or a number from 1"),
}
DEFAULTS = ReadOptions()
