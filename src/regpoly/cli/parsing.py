"""From the text of flags to the library's arguments."""

import csv
import re
from collections.abc import Callable
from typing import Any, TypeVar

from regpoly.options import GradientDescent, StochasticGradientDescent
from regpoly.support.checks import require, require_one_of
from regpoly.support.errors import RegpolyError

T = TypeVar("T")


def names(text: str | None) -> list[str] | None:
    """Separated by commas. A name that holds one goes in double quotes, as in a CSV header."""
    if text is None:
        return None
    try:
        return [name for name in next(csv.reader([text], skipinitialspace=True), []) if name]
    except csv.Error:
        raise RegpolyError(f"cannot read the names in {text!r}. Separate them by commas.") from None


def _converted(convert: Callable[[str], T], text: str, flag: str, wanted: str) -> T:
    try:
        return convert(text)
    except ValueError:
        raise RegpolyError(f"{flag} must be {wanted}, not {text!r}.") from None


def degrees(text: str | None) -> list[int] | None:
    if text is None:
        return None
    if ends := re.fullmatch(r"(\d{1,3})(?:-|\.\.)(\d{1,3})", text):
        return list(range(int(ends[1]), int(ends[2]) + 1))
    wanted = "a whole number, a list such as 2,4 or a range such as 1-5"
    return [_converted(int, part, "--degree", wanted) for part in text.split(",")]


def alphas(text: str | None) -> list[float] | None:
    if text is None:
        return None
    # "0,5" is a list in one country and a half in another.
    require(not re.fullmatch(r"0,\d+", text), "--alpha", "written with a decimal point", text)
    wanted = "a number, or a list such as 0.01,0.1"
    return [_converted(float, part, "--alpha", wanted) for part in text.split(",")]


def center(text: str) -> Any:
    require_one_of("--center", ("true", "false", "auto"), text.lower())
    return {"true": True, "false": False}.get(text.lower(), "auto")


def _assignment(text: str, flag: str, example: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    require(bool(equals), flag, f"written like {example}", text)
    return name, value


def caps(text: str | None) -> dict[str, int]:
    pairs = (_assignment(part, "--max-degree", "x=2,z=1") for part in names(text) or ())
    return {name: _converted(int, cap, "--max-degree", "whole numbers") for name, cap in pairs}


def interval(text: str) -> Any:
    """LOW..HIGH, where an end may be left out, or one value. Ends stay text for the model."""
    low, dots, high = text.partition("..")
    return (low or None, high or None) if dots else text


def bounds(texts: list[str] | None) -> dict[str, Any]:
    pairs = (_assignment(text, "--bounds", "x=0..10 or x=5") for text in texts or ())
    return {name: interval(value) for name, value in pairs}


def solver(name: str, random_state: int, **given: Any) -> Any:
    require_one_of("--solver", ("exact", "gd", "sgd"), name)
    given = {option: value for option, value in given.items() if value is not None}
    kind = {"gd": GradientDescent, "sgd": StochasticGradientDescent}.get(name)
    for option in given:
        if kind is None or option not in kind.__dataclass_fields__:  # type: ignore[attr-defined]
            flag = "--" + option.replace("_", "-")
            raise RegpolyError(f"{flag} does not apply to --solver {name}. Leave one of them out.")
    if name == "sgd":
        given["random_state"] = random_state
    return name if kind is None else kind(**given)
