"""Colours for phrase types, and the figure of each cycle's themes."""

from collections.abc import Iterable
from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from rorqual.report import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LETTERS_ACROSS = 95  # that fit in the figure's width


class Palette:
    """A colour for each name. Colours recur, so a mark always carries its name too. Unknown names are grey."""

    def __init__(self, names: Iterable[str]) -> None:
        self._colors = dict(zip(names, cycle(color for color in style.COLORS if color != "#000000")))

    def __getitem__(self, name: str) -> str:
        return self._colors.get(name, style.GREY)


def theme_order_figure(themes: pd.DataFrame, palette: Palette) -> "Figure":
    """A bar for each `cycle`, split into its themes by their number of `phrases`."""
    from matplotlib.collections import PolyCollection
    from matplotlib.ticker import MaxNLocator

    rows, cycles = pd.factorize(themes["cycle"])
    ends = themes.groupby("cycle")["phrases"].cumsum()
    figure, axes = style.figure(height=0.75 + 0.21 * len(cycles))
    bars = []
    for row, end, width, name in zip(rows, ends, themes["phrases"], themes["phrase_type"], strict=True):
        bars.append([(end - width, row - 0.4), (end, row - 0.4), (end, row + 0.4), (end - width, row + 0.4)])
        if len(name) <= _LETTERS_ACROSS * width / ends.max():
            axes.text(end - width / 2, row, name, ha="center", va="center_baseline", size=7, in_layout=False)
    colors = [(palette[name], 0.45) for name in themes["phrase_type"]]
    axes.add_collection(PolyCollection(bars, facecolors=colors, edgecolors="white", linewidths=0.8))
    axes.set(
        xlim=(0, ends.max()), ylim=(len(cycles) - 0.5, -0.5), xlabel="Phrases from the cycle's start", ylabel="Cycle"
    )
    axes.set_yticks(range(len(cycles)), map(str, cycles))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
