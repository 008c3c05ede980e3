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


def all_names(texts: list[str] | None) -> list[str] | None:
    """Of a flag that may be repeated."""
    return [name for text in texts for name in names(text) or ()] if texts else None


def degrees(texts: list[str] | None) -> list[int] | None:
    wanted = "a whole number, a list such as 2,4 or a range such as 1-5"
    found: list[int] = []
    for text in texts or ():
        if ends := re.fullmatch(r"(\d{1,3})(?:-|\.\.)(\d{1,3})", text):
            found += range(int(ends[1]), int(ends[2]) + 1)
        else:
            found += [_converted(int, part, "--degree", wanted) for part in text.split(",")]
    return found if texts else None


def alphas(texts: list[str] | None) -> list[float] | None:
    wanted, found = "a number, or a list such as 0.01,0.1", []
    for text in texts or ():
        # "0,5" is a list in one country and a half in another.
        require(not re.fullmatch(r"0,\d+", text), "--alpha", "written with a decimal point", text)
        found += [_converted(float, part, "--alpha", wanted) for part in text.split(",")]
    return found or None


def terms(texts: list[str] | None) -> list[str]:
    """Separated by commas outside brackets and backticks."""
    from regpoly.axes.notation import split_outside_brackets

    return [term for text in texts or () for term in split_outside_brackets(text, ",")]


def source(texts: list[str] | None) -> str | list[str]:
    found = terms(texts) or ["auto"]
    return found[0] if len(found) == 1 else found


def transforms(texts: list[str] | None) -> dict[str, Any]:
    from regpoly.axes import Power

    found: dict[str, Any] = {}
    for text in terms(texts):
        name, transform = _assignment(text, "--transform", "x=log or T=power(-1,273.15)")
        require(name not in found, "--transform", "given once for each column", text)
        found[name] = transform
        if power := re.fullmatch(r"power\(([^,]+)(?:,\s*([^,]+))?\)", transform):
            numbers = (_converted(float, n, "power()", "of numbers") for n in power.groups("0"))
            found[name] = Power(*numbers)
    return found


def assignments(texts: list[str] | None, flag: str, example: str) -> dict[str, str]:
    """NAME=VALUE, separated by commas. Values stay text, for the model to read."""
    return dict(_assignment(part, flag, example) for part in all_names(texts) or ())


def center(text: str) -> Any:
    require_one_of("--center", ("true", "false", "auto"), text.lower())
    return {"true": True, "false": False}.get(text.lower(), "auto")


def _assignment(text: str, flag: str, example: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    require(bool(equals), flag, f"written like {example}", text)
    return name.strip(), value.strip()


def caps(texts: list[str] | None) -> dict[str, int]:
    pairs = assignments(texts, "--max-degree", "x=2,z=1").items()
    return {name: _converted(int, cap, "--max-degree", "whole numbers") for name, cap in pairs}


def by_input(texts: list[str] | None, flag: str, example: str) -> Any:
    """ "auto", "none", or for each input a list, whose numbers are read as numbers."""
    if not texts or texts[0].lower() in ("auto", "none"):
        return None if texts and texts[0].lower() == "none" else "auto"
    pairs = (_assignment(text, flag, example) for text in texts)
    return {name: [number(value) for value in names(values) or ()] for name, values in pairs}


def uncertainties(texts: list[str] | None) -> dict[str, float | str] | None:
    pairs = assignments(texts, "--uncertainty", "y=u_y,x=0.2").items()
    return {name: number(source) for name, source in pairs} or None


def number(text: Any) -> Any:
    """The text as it is, if it is no number."""
    try:
        return float(text)
    except (TypeError, ValueError):
        return text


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
