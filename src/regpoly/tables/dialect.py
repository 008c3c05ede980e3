"""Which character separates the cells of a text file."""

import re
from collections import Counter

from regpoly.tables import dates, spelling

_SEPARATORS = "\t;|,"
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"(?![^\s,;|])')
_LOOSE_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_LETTER = re.compile(r"[^\W\deE]")
_LINES_SEEN, _LINES_JUDGED = 300, 100


def find_delimiter(head: str, decimal: str | None) -> str:
    """Judge by the last lines of the head that are like rows, and so lie below any title."""
    head = "\n".join(head.split("\n", _LINES_SEEN)[:_LINES_SEEN])
    head = _QUOTED.sub(lambda quoted: "0" if _has_value(quoted[0][1:3]) else "q", head)
    lines = [line for line in head.split("\n") if line.strip()]
    plain = "".join("0" if _has_value(ln) and not _LETTER.search(ln) else "a" for ln in lines)
    if "000" in plain:  # What follows the last lines of plain numbers may be a footer.
        lines = lines[: plain.rindex("000") + 3]
    with_numbers = [line for line in lines if _has_value(line) and not line.startswith("#")]
    body = (with_numbers or lines)[-_LINES_JUDGED:]
    if not body:
        return ","
    header = _line_above(lines, body[-1])
    found = [mark for mark in _SEPARATORS if _divides(mark, body)]
    if "," in found and _commas_are_in_numbers(body, header, found, decimal):
        # Whole numbers in two columns look the same as one column with decimal commas.
        is_alone = len(found) == 1 and len(body[-1].split()) == 1 and decimal != ","
        if not (is_alone and (header.startswith("#") or _LOOSE_COMMA.search("\n".join(lines)))):
            found.remove(",")
    found = [mark for mark in found if mark in header] or found
    if len(found) > 1:
        shown = {mark: _value_characters(mark, body) for mark in found}
        found = [mark for mark in found if 2 * shown[mark] >= max(shown.values())]
    if found == ["\t"] and _tabs_align(body, header):
        return " "
    if found:
        return max(found, key=lambda mark: _agreeing_lines(mark, [header, *body]))
    if _is_aligned(body, header):
        return " "
    # One column, unless the header says otherwise and the rows are then at fault.
    text = "\n".join(body)
    in_header = [mark for mark in _SEPARATORS if mark in header.strip()]
    shared = [mark for mark in in_header if mark in text]
    return next(iter(shared + in_header + [mark for mark in ",;" if mark not in text]), ";")


def _has_value(line: str) -> bool:
    return bool(re.search(r"(?:^|[\s,;|])[-+−]?\.?\d", line))


def _line_above(lines: list[str], last: str) -> str:
    """The likeliest header: the nearest line without numbers above the bulk of the rows."""
    bulk = lines[: len(lines) - lines[::-1].index(last) - 1]
    wordy = (line for line in reversed(bulk) if not _has_value(line) and re.search(r"\w", line))
    return next(wordy, "")


def _divides(mark: str, body: list[str]) -> bool:
    """Whether the mark is on most lines, or on most of the last few below a long preamble."""
    return any(
        2 * sum(mark in line.strip(" ") for line in part) > len(part) for part in (body, body[-3:])
    )


def _commas_are_in_numbers(
    body: list[str], header: str, found: list[str], decimal: str | None
) -> bool:
    body = body[len(body) // 2 :]
    if any(_LOOSE_COMMA.search(line) for line in body):
        return False
    words = [word for line in body for word in re.split(r"[\s;|]+", line) if "," in word]
    if len(found) > 1:
        return 2 * sum(map(spelling.is_number, words)) > len(words)
    if "," in header or not all(map(spelling.is_number, words)):
        return False
    return bool(header) or decimal == "," or all(len(line.split()) > 1 for line in body)


def _value_characters(mark: str, body: list[str]) -> int:
    """How much of the text turns out to be numbers when it is split at this mark."""
    cells = (cell.strip() for line in body for cell in line.split(mark))
    return sum(len(cell) for cell in cells if spelling.is_number(cell))


def _agreeing_lines(mark: str, lines: list[str]) -> int:
    return max(Counter(line.count(mark) for line in lines if mark in line).values())


def _tabs_align(body: list[str], header: str) -> bool:
    """Whether tabs only line the columns up, in runs or among spaces, and mark no empty cells."""
    widths = {len(line.split()) for line in (header, *body) if "\t" in line.strip()}
    if "\t" not in header.strip() and ("\t" in header or header.startswith("#")):
        header = ""
    others = (header, *(line for line in body if "\t" in line or not _LETTER.search(line)))
    tabs = {line.rstrip().count("\t") for line in others if len(line.split()) in widths}
    cells = (cell.strip() for cell in body[-1].split("\t"))
    several = (cell.split() for cell in cells if " " in cell and not spelling.is_number(cell))
    has_run = any(all(map(spelling.is_number, words)) for words in several)
    return len(widths) == 1 and (len(tabs) > 1 or (has_run and "\t" not in header))


def _is_aligned(body: list[str], header: str) -> bool:
    if not any(map(_has_value, body)):
        return len({len(line.split()) for line in body}) == 1 and len(body[0].split()) > 1
    lines = [line.strip() for line in body[len(body) // 2 :]]
    if len(header.split()) == 1:  # One name over "12 kg" or "Run 1" is a single column.
        if not all(spelling.is_number(word) for line in lines for word in line.split()):
            return False
    elif not header and all(map(dates.looks_like_date, lines)):
        return False
    width, count = Counter(len(line.split()) for line in lines).most_common(1)[0]
    return width > 1 and 2 * count >= len(lines)
