"""Users' names on a picture: never read as mathtext, and in a font that has their characters."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

from regpoly.support.names import printable

_LONGEST = 44

Entries = list[tuple[Any, str]]
"""Of a legend: artists and their labels."""


def shortened(name: str, most: int = _LONGEST) -> str:
    """Names that are too long often differ only at their ends, so the middle goes."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-((most - 1) // 2) :]}"


def write(text: Text, words: str) -> None:
    text.set_text(words)
    text.set_parse_math(False)
    text.set_usetex(False)
    font = font_manager.findfont(text.get_fontproperties())
    lacking = [c for c in words if not c.isascii() and not _has(font, c)]
    if fallbacks := list(dict.fromkeys(filter(None, map(_family_with, lacking)))):
        text.set_fontfamily([*text.get_fontfamily(), *fallbacks])


def label_axes(ax: Axes, x: str, y: str) -> None:
    write(ax.xaxis.label, x)
    write(ax.yaxis.label, y)


def legend(ax: Axes | Figure, entries: Entries, loc: Any = "best", **placing: Any) -> None:
    """Labels go in afterwards: Matplotlib hides any that start with _."""
    if not entries:
        return
    handles = [handle for handle, _ in entries]
    key = ax.legend(
        handles, ["-"] * len(entries), fontsize="small", framealpha=0.85, edgecolor="none",
        loc=loc, **placing,
    )  # fmt: skip
    for text, (_, label) in zip(key.get_texts(), entries, strict=True):
        write(text, label)


def name_ticks(axis: Axis, places: Any, names: Sequence[str]) -> list[Text]:
    axis.set_ticks(places, names)
    labels = axis.get_ticklabels()
    for label, name in zip(labels, names, strict=True):
        write(label, name)
    return labels


def remarks(ax: Axes, lines: Sequence[str]) -> None:
    """Small print above the picture, clear of any title in the middle."""
    if not lines:
        return
    ax.annotate(
        "\n".join(lines), (1, 1), (0, 2), "axes fraction", "offset points",
        ha="right", va="bottom", fontsize="x-small", alpha=0.75, parse_math=False,
    )  # fmt: skip


def _has(path: str, character: str) -> bool:
    return bool(font_manager.get_font(path).get_char_index(ord(character)))


@cache
def _family_with(character: str) -> str | None:
    upright = [
        font
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400) and "Last Resort" not in font.name
    ]
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, font.name)):
        try:
            if _has(font.fname, character):
                return font.name
        except (OSError, RuntimeError):  # Matplotlib's list outlives fonts that were removed.
            continue
    return None
