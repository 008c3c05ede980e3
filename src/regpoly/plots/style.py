"""The look that all pictures share."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from regpoly.support.compiled import Floats

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN = "#0072B2", "#D55E00", "#009E73"
COLOURS = (BLUE, VERMILION, GREEN, "#CC79A7", "#E69F00", "#56B4E9")
GREY, INK = "#6b7280", "#1f2937"
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (2, 1)), (0, (9, 2)))
_VECTOR_POINTS = 400
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def line_style(position: int) -> dict[str, Any]:
    """Lines differ in their dashes too, so that colour never carries a meaning alone."""
    return {
        "color": COLOURS[position % len(COLOURS)],
        "linestyle": _DASHES[position % len(_DASHES)],
        "linewidth": 2,
    }


def new_axes(count: int, size: tuple[float, float] = (6.4, 4.2)) -> list[Axes]:
    """Panels of `size` inches in a new figure. pyplot loads only here, as it picks a backend."""
    from matplotlib import pyplot

    columns = count if count <= 3 else 2 if count == 4 else 3 if count in (5, 6, 9) else 4
    rows = -(-count // columns)
    figure = pyplot.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return [dressed(figure.add_subplot(rows, columns, place + 1)) for place in range(count)]


def dressed(ax: Axes | None) -> Axes:
    """`ax`, or a new one, with a light grid and an open frame."""
    if ax is None:
        return new_axes(1)[0]
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=GREY, alpha=0.15, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def scatter(ax: Axes, x: Any, y: Floats, colour: str = GREY) -> PathCollection:
    """Rows as dots: the more of them, the smaller and fainter, so that density shows."""
    crowding = math.sqrt(max(len(y), 1))
    return ax.scatter(
        x, y, s=min(max(190 / crowding, 3), 24), alpha=min(max(14 / crowding, 0.15), 0.8),
        color=colour, linewidths=0, rasterized=len(y) > _VECTOR_POINTS,
    )  # fmt: skip


def padded(
    low: float, high: float, share: float = 0.05, is_log: bool = False
) -> tuple[float, float]:
    """Limits with a margin. Values that differ by rounding alone get room as one value would."""
    if is_log:
        bottom, top = padded(math.log(low), math.log(high), share)
        return math.exp(bottom), math.exp(top)
    size = max(abs(low), abs(high))
    margin = share * (high - low) if high - low > 1e-12 * size else 0.05 * size or 1.0
    return low - margin, high + margin


def _plain(value: float, _: object = None) -> str:
    if value == 0 or 0.00099 < abs(value) < 99_999:
        return f"{value:g}"
    mantissa, exponent = f"{value:.0e}".split("e")
    power = f"10{str(int(exponent)).translate(_RAISED)}"
    return power if mantissa == "1" else f"{mantissa}×{power}"


def spans_decades(values: Floats) -> bool:
    """Whether they cover two decades, and lie more evenly on a logarithmic axis than not."""
    if not (len(values) and 0 < 100 * values.min() <= values.max() < math.inf):
        return False
    even = np.linspace(0, 1, 11)
    plain = np.quantile(values, even)
    uneven = [np.abs((q - q[0]) / (q[-1] - q[0]) - even).sum() for q in (plain, np.log(plain))]
    return bool(uneven[1] < 0.6 * uneven[0])


def logarithmic(ax: Axes, side: str, ratio: float) -> None:
    """Make the side "x" or "y", whose ends are `ratio` apart, logarithmic, with plain numbers."""
    ax.set(**{f"{side}scale": "log"})
    axis: Axis = getattr(ax, f"{side}axis")
    if ratio < (300 if side == "y" else 100):
        axis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if ratio > (8 if side == "y" else 3) else range(1, 10))
        )
    axis.set_major_formatter(FuncFormatter(_plain))
    axis.set_minor_formatter(NullFormatter())


def log_x_from_zero(ax: Axes, values: Floats) -> None:
    """A logarithmic x axis, with a place at its left for 0 if that is among the values."""
    positive = values[values > 0]
    low, high = np.log10([positive.min(), positive.max()]) if len(positive) else (0.0, 0.0)
    first, last = math.floor(low), math.ceil(high)
    stride = (last - first) // 7 + 1
    ticks = [10.0**power for power in range(first, last + 1, stride)]
    margin = 10 ** (0.04 * max(high - low, 1))
    if len(positive) < len(values):
        ax.set_xscale("symlog", linthresh=ticks[0], linscale=max(stride * 0.8, 0.3))
        ax.set_xticks([0, *ticks])
        ax.set_xlim(-0.3 * ticks[0], 10**high * margin)
    else:
        ax.set_xscale("log")
        ax.set_xticks(ticks)
        ends = (10**low, 10**high) if high - low >= 2 else (ticks[0], ticks[-1])
        ax.set_xlim(ends[0] / margin, ends[1] * margin)
    ax.xaxis.set_major_formatter(FuncFormatter(_plain))
    ax.set_xticks([], minor=True)


def positive_y(ax: Axes, low: float, high: float) -> None:
    """Limits for errors and costs: logarithmic once they span more than a factor of five."""
    if low > 0 and high > 5 * low:
        logarithmic(ax, "y", high / low)
        ax.set_ylim(*padded(low, high, 0.06, is_log=True))
    else:
        ax.set_ylim(*padded(low, high, 0.08))
