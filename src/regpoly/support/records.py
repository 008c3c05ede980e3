"""Tables of results: rows that pandas takes as they are, and that print as a table.

Rich would take 80 times as long to align them, nearly a second for 2,000 rows.
"""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, TypeVar

from regpoly.support.names import printable

Row = TypeVar("Row", bound=tuple)

_SHOWN_ROWS = 200


class Records(Sequence[Row]):
    """Named tuples of one kind. `pandas.DataFrame(records)` has a column for each field."""

    def __init__(self, rows: Iterable[Row], notes: Iterable[str] = ()) -> None:
        self.rows, self.notes = tuple(rows), tuple(notes)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Records) and (self.rows, self.notes) == (other.rows, other.notes)

    def __hash__(self) -> int:
        return hash((self.rows, self.notes))

    def heading(self) -> list[str]:
        return list(getattr(self.rows[0], "_fields", ())) if self.rows else []

    def cells(self, row: Row) -> list[str]:
        """How a row is shown."""
        return [_shown(value) for value in row]

    def text(self, most: int | None = None) -> str:
        """Aligned text, of the first `most` rows or of all."""
        lines, notes = self._lines(most)
        are_text = self._text_columns()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = [
            "  ".join(
                cell.ljust(width) if is_text else cell.rjust(width)
                for cell, width, is_text in zip(line, widths, are_text, strict=True)
            ).rstrip()
            for line in lines
            if line
        ]
        return "\n".join([*aligned, *notes])

    def __repr__(self) -> str:
        return self.text(_SHOWN_ROWS)

    def _repr_html_(self) -> str:
        (heading, *body), notes = self._lines(_SHOWN_ROWS)

        def row(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        rows = "".join(row(cells, "td") for cells in body)
        table = f"<table><thead>{row(heading, 'th')}</thead><tbody>{rows}</tbody></table>"
        return table + "".join(f"<p>{escape(note)}</p>" for note in notes)

    def _lines(self, most: int | None) -> tuple[list[list[str]], list[str]]:
        shown = self.rows[:most]
        lines = [self.heading(), *map(self.cells, shown)]
        more = [f"... and {len(self) - len(shown):,} more rows"] * (len(shown) < len(self))
        notes = [printable(note) for note in (*more, *self.notes)]
        return [[printable(cell) for cell in line] for line in lines], notes

    def _text_columns(self) -> list[bool]:
        rows = self.rows[:_SHOWN_ROWS]
        columns = range(len(self.heading()))
        return [any(isinstance(row[column], str) for row in rows) for column in columns]


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
