"""How numbers, units and missing values are spelled in a cell of text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

_EXCEL_ERRORS = "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #NV #WERT!"
# Case matters here: "Na" is sodium and "Nan" a name.
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#NA", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null", "\\N"}
    | set(_EXCEL_ERRORS.split())
)
# These can be real levels of a text column, so they are missing only among numbers and dates.
_NO_VALUE = frozenset(
    {marker.lower() for marker in MISSING}
    | {"none", "nil", "missing", "n.a.", "n.a", "-nan", ".", "..", "-", "--", "---", "–", "—"}
)


def _number_pattern(decimal: str, groups: str) -> re.Pattern[str]:
    point = re.escape(decimal)
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{groups}]\d{{2,3}})*[{groups}]\d{{3}})"
    finite = rf"(?:{whole}(?:{point}\d*)?|{point}\d+)(?:(?:e[-+−]?|d[-+])\d+)?"
    return re.compile(rf"[-+−]?(?:{finite}|inf|infinity)", re.IGNORECASE | re.ASCII)


_GROUPS = " '’\u00a0\u202f\u2009"
_NUMBER = {".": _number_pattern(".", "," + _GROUPS), ",": _number_pattern(",", "." + _GROUPS)}
_TO_PLAIN = {
    ".": str.maketrans("−dD", "-ee", "," + _GROUPS),
    ",": str.maketrans("−dD,", "-ee.", "." + _GROUPS),
}
_QUANTITY = re.compile(
    r"(?P<bound>\(?[<>≤≥~]?)(?P<sign>[-+−]?)\s?(?P<money>[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF|)\s?"
    r"(?P<number>[-+−]?\.?\d[\d.,' \u00a0\u202f]*+(?:[eE][-+]?\d+)?+)(?P<after>[^\d]{0,12}[23]?)"
)
_RANGE = re.compile(r"\d[\d.,]*\s?[-–]\s?\d[\d.,]*\D{0,12}")
_UNIT = re.compile(
    r"[(\[{].*[)\]}]|.*[/°%µμΩ²³^·$€£¥‰].*|in \S+|[-–1]|a\.?u\.?"
    r"|[pnumcdhkKMG]?(?:m[23]?|g|s|[lL]|A|V|W|Wh|Ah|J|N|Nm|Pa|Hz|[oO]hms?|mol|M|bar|eV|F|H|T|K|C|B)"
    r"|(?i:sec|secs|seconds?|min|minutes?|h|hrs?|hours?|d|days?|weeks?|months?|yrs?|years?|t|deg"
    r"|deg ?[cf]|degrees?|celsius|kelvin|rad|rpm|pp[mb]|psi|atm|torr|mmhg|db|dbm|in|inch|inches|ft"
    r"|mi|miles|mph|mpg|kph|lbs?|oz|hp|cc|k?cal|usd|eur|gbp|chf|pct|percent|counts?|cps|units?|pcs"
    r"|volts?|units?:|amps?|watts?|met(?:er|re)s?|grams?|newtons?)"
)


class Markers:
    """The stripped cells that mean "missing": the usual ones, or those that the user gives."""

    def __init__(self, given: Sequence[str] | None = None) -> None:
        self.are_usual = given is None
        texts = {"", *(given or ())}
        texts |= {part for text in texts for part in _markers_in(text)}
        self.numbers = [float(plain) for text in texts if (plain := plain_number(text, None))]
        self.texts = MISSING if given is None else {*texts, *map(spell_number, self.numbers)}

    def has_no_value(self, cell: str) -> bool:
        """Whether a cell is missing where a number or a date belongs."""
        if self.are_usual:
            return cell.lower() in _NO_VALUE
        return cell in self.texts or cell.lower() in ("nan", "-nan")


def _markers_in(text: str) -> list[str]:
    """A comma divides "-999,-200" and "NA,0", but is the decimal mark of "-99,9" and "<0,5"."""
    parts = [part.strip() for part in text.split(",")]
    is_decimal = re.fullmatch(r"[^,]*\d,\d[^,]*", text) and not all(map(is_number, parts))
    return [text] if is_decimal or is_number(text) else parts


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number under either decimal mark."""
    return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))


def unmarked(cell: str) -> str:
    """A number without the marks that point to a footnote, as in "10.1*". Other cells stay."""
    bare = cell.rstrip("*#†‡")
    return bare if bare != cell and is_number(bare := bare.rstrip()) else cell


def are_numbers(cells: Sequence[str]) -> bool:
    """Whether at least half of these cells are, with or without a unit."""
    # Hotels of "3*" and "4*" are levels, but nothing is ranked as "10.1*".
    bare = (unmarked(cell) if "." in cell or "," in cell else cell for cell in cells)
    numbers = [cell for cell in bare if is_number(cell) or is_quantity(cell)]
    # "<25" and ">35" are the outer bands of a factor, unless they stand among values.
    singles = {cell for cell in numbers if cell[0] not in "<>≤≥"}
    has_both_ends = {cell[0] in "<≤" for cell in numbers} == {True, False}
    are_bands = not singles and (len(numbers) < len(cells) or has_both_ends)
    # Among those and "13-15 yrs", "12 yrs" is a band too, unless such single values prevail.
    if len(singles) < len(set(numbers)) and any(map(_RANGE.fullmatch, cells)):
        are_bands |= 2 * len(singles) < len(set(cells))
    return 2 * len(numbers) >= len(cells) and not are_bands


def is_unit(cell: str) -> bool:
    is_excuse = re.fullmatch("n/[a-z]|N/[DK]", cell)  # "Not determined" and its kin.
    return len(cell) <= 40 and bool(_UNIT.fullmatch(cell)) and not is_excuse


def is_quantity(cell: str) -> bool:
    """Whether a cell is a number with something attached: "12 kg", "45%", "$3", "<0.5"."""
    match = _QUANTITY.fullmatch(cell)
    if not match:
        return False
    after = match["after"].strip(" )")
    if not after:
        return bool(match["bound"] or match["money"])
    # "3A" and "4B" are likelier to be classes or seats than amperes and bytes.
    attached_capital = len(after) == 1 and after.isupper() and cell[-2].isdigit()
    if attached_capital:
        return "." in cell or "," in cell
    return is_unit(after) or (after.isalpha() and bool(re.search(r"\d[.,]\d", cell)))


def split_unit(cell: str) -> tuple[str, str]:
    """The number and the unit of a cell such as "-$3" or "12 kg". Other cells have no unit."""
    match = _QUANTITY.fullmatch(cell)
    if not match or match["bound"] or re.match(r"\s*[-+*)]", match["after"]):
        return cell, ""
    unit = f"{match['money']} {match['after'].strip()}".strip()
    return (match["sign"] + match["number"].strip(), unit) if unit else (cell, "")


def plain_number(cell: str, decimal: str | None) -> str | None:
    """The cell as `float` reads it, or None. With no mark known, "1,234" is not a number."""
    if decimal is None:
        decimal = "," if decimal_shown_by(cell) == "," else "."
        if "," in cell and not decimal_shown_by(cell):
            return None
    return cell.translate(_TO_PLAIN[decimal]) if _NUMBER[decimal].fullmatch(cell) else None


def decimal_shown_by(cell: str) -> str | None:
    """The only decimal mark under which the cell is a number: none for "12" and "1,234"."""
    point, comma = _NUMBER["."].fullmatch(cell), _NUMBER[","].fullmatch(cell)
    return None if bool(point) == bool(comma) else "." if point else ","


def decimal_of(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of the telling cells show."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    shown = filter(None, map(decimal_shown_by, marked))
    marks = Counter(shown if "," in "".join(marked) else islice(shown, 20))
    return "," if marks[","] > marks["."] else "." if marks["."] else None


def spell_number(value: float) -> str:
    """The shortest text that reads back as the value, with 3.0 as "3"."""
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)


def spell_level(cell: str, decimal: str | None = None) -> str:
    """One spelling for a level, from a file or from a frame. Any run of blanks is one space."""
    cell = unicodedata.normalize("NFC", " ".join(cell.split()))
    if cell.lower() in ("true", "false"):
        return cell.lower()
    # Digits alone may be an identifier, with leading zeros or more digits than a float holds.
    if (decimal or ".") in cell and (plain := plain_number(cell, decimal)):
        return spell_number(float(plain))
    return cell
