"""Blocks, which show as text in a terminal and as HTML in a notebook or a report."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from textwrap import indent
from typing import Any, Protocol

from regpoly.support.errors import counted
from regpoly.support.names import printable
from regpoly.support.records import Records

MOST_TABLE_ROWS = 60
_OUTSIDE_BRACKETS = re.compile(
    r" (?=[-+] (?:[^()\[\]`]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|\[[^]]*\]|`[^`]*`)*+$)"
)


class Block(Protocol):
    def text(self, width: int | None) -> str: ...

    def html(self) -> str: ...


@dataclass(frozen=True)
class Lines:
    lines: Sequence[str]

    def text(self, width: int | None) -> str:
        return "\n".join(map(printable, self.lines))

    def html(self) -> str:
        return f'<p style="white-space: pre-wrap">{escape(self.text(None))}</p>'


@dataclass(frozen=True)
class Equation:
    """The equation on the first line of `written`, and its notes on the others."""

    written: str
    title: str | None = None

    def text(self, width: int | None) -> str:
        """A term to a line, if it is wider than `width`."""
        equation, *notes = map(printable, self.written.split("\n"))
        if width and len(equation) + 2 > width:
            equation = _OUTSIDE_BRACKETS.sub("\n    ", equation)
        body = indent("\n".join([equation, *notes]), "  ")
        return body if self.title is None else f"{printable(self.title)}\n{body}"

    def html(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(self.text(None))}</pre>'


@dataclass(frozen=True)
class Figures:
    rows: Sequence[tuple[str, str]]

    def text(self, width: int | None) -> str:
        left = max(20, *(len(label) for label, _ in self.rows))
        return "\n".join(f"{label:<{left}}  {printable(value)}" for label, value in self.rows)

    def html(self) -> str:
        left = 'style="text-align: left"'
        rows = (
            f"<tr><th {left}>{escape(label)}</th><td {left}>{escape(printable(value))}</td></tr>"
            for label, value in self.rows
        )
        return f"<table>{''.join(rows)}</table>"


@dataclass(frozen=True)
class Listing:
    records: Records[Any]
    most: int | None

    def text(self, width: int | None) -> str:
        return self.records.text(self.most)

    def html(self) -> str:
        return self.records._repr_html_()


class Table(Records[Any]):
    """Cells that are written already, with notes to go under them. It may be all notes.

    The last `words` columns hold no numbers. Rows past `most` are counted, each as a `noun`.
    """

    def __init__(
        self, head: Sequence[str] = (), rows: Sequence[Sequence[str]] = (),
        notes: Iterable[str] = (), *, title: str = "", words: int = 0,
        marked: Collection[int] = (), most: int = MOST_TABLE_ROWS, noun: str = "row",
    ) -> None:  # fmt: skip
        more = [f"{counted(len(rows) - most, f'more {noun}')} not listed."] * (len(rows) > most)
        super().__init__(rows[:most], [*more, *notes])
        self.head, self.title, self.words, self.marked = head, title, words, marked

    def heading(self) -> list[str]:
        return list(self.head)

    def cells(self, row: Sequence[str]) -> list[str]:
        return ["* " * (self.rows.index(row) in self.marked) + row[0], *row[1:]]

    def _text_columns(self) -> list[bool]:
        return [False] * (len(self.head) - self.words) + [True] * self.words

    def text(self, most: int | None = None) -> str:
        return f"{printable(self.title)}:\n{indent(super().text(), '  ')}"

    def html(self) -> str:
        return f"<p>{escape(printable(self.title))}:</p>{self._repr_html_()}"


@dataclass(frozen=True, repr=False)
class Summary:
    """What `regpoly fit` prints. In a notebook it shows as HTML, with the fit's warnings."""

    blocks: Sequence[Block]
    warnings: Sequence[str] = ()

    def text(self, width: int | None = None) -> str:
        return "\n\n".join(block.text(width) for block in self.blocks)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        warned = (
            f"<p><b>Warning:</b> {escape(printable(warning))}</p>" for warning in self.warnings
        )
        return f"<div>{''.join(block.html() for block in self.blocks)}{''.join(warned)}</div>"
