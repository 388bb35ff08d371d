"""Figures that set songs side by side."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rorqual.humpback.comparison.trees import Tree
from rorqual.report import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_TYPES = 80
_MOST_LABELS = 40
_MARKERS = "osD^vP"
_ROW = 0.145  # inches
_TITLES = {"lsi": "Levenshtein similarity", "weighted_lsi": "Weighted Levenshtein", "dice": "Dice's index"}


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _mark(number: int) -> dict[str, str]:
    """Seven colours and six shapes tell 42 groups apart, and neighbours without colour too."""
    return {"color": style.COLORS[number % 7], "marker": _MARKERS[number % len(_MARKERS)]}


def dendrogram(tree: Tree, rows: pd.DataFrame) -> "Figure":
    """The tree, with each leaf's name and median song, and a mark for its group. `rows` is in the leaves' order."""
    count = len(tree.names)
    figure, (axes, side) = style.figure(1, 2, height=0.7 + _ROW * max(count, 8), sharey=True, width_ratios=(2, 3))
    leaves = [[at] for at in range(count)]
    for pair in tree.linkage[:, :2].astype(int):
        # Of two branches, the one with the earlier season goes on top.
        first, second = sorted((leaves[at] for at in pair), key=min)
        leaves.append(first + second)
    y, x = np.argsort(leaves[-1]).astype(float).tolist(), [1.0] * count
    for (*pair, height, _), support in zip(tree.linkage, tree.support, strict=True):
        a, b = map(int, pair)
        x.append(1 - height)
        y.append((y[a] + y[b]) / 2)
        axes.plot([x[a], x[-1], x[-1], x[b]], [y[a], y[a], y[b], y[b]], color="black", lw=0.8)
        if not np.isnan(support):
            shade = "black" if support >= 0.7 else style.GREY
            place = {"xytext": (-2, 1.5), "textcoords": "offset points", "ha": "right"}
            axes.annotate(f"{100 * support:.0f}", (x[-1], y[-1]), fontsize=6, color=shade, **place)
    axes.set(xlim=(-0.06, 1.01), ylim=(count - 0.4, -0.8), yticks=[], xlabel="Levenshtein similarity index")
    axes.spines["left"].set_visible(False)

    side.set_xlim(0, 1)
    side.set_axis_off()
    named_apart = (rows["group"] != rows.iloc[:, 0]).any()
    for at, (name, group, number, median) in enumerate(
        zip(tree.names, rows["group"], pd.factorize(rows["group"])[0], rows["median"], strict=True)
    ):
        side.plot(0.01, y[at], ms=4, clip_on=False, **_mark(number))
        cells = [(0.035, group, 12), (0.2, name, 24), (0.57, median, 36)]
        for left, text, length in cells if named_apart else [(0.035, name, 22), (0.38, median, 50)]:
            side.text(left, y[at], _cut(text, length), va="center", fontsize=6.5, in_layout=False)
    return figure


def matrices(indices: dict[str, pd.DataFrame], groups: pd.Series) -> "Figure":
    """A square for each index, ruled and labelled by group."""
    figure, panels = style.figure(
        1, len(indices), height=min(0.5 + 6 / len(indices), 1.8 + 0.25 * len(groups)), sharey=True, squeeze=False
    )
    figure.set_layout_engine("compressed")  # the usual layout clips the labels of square panels
    edges = np.flatnonzero(np.r_[True, groups.to_numpy()[1:] != groups.to_numpy()[:-1], True]) - 0.5
    step = 1 + (len(edges) - 2) // _MOST_LABELS
    ticks, names = ((edges[1:] + edges[:-1]) / 2)[::step], [_cut(name, 18) for name in groups.unique()[::step]]
    for axes, (name, table) in zip(panels[0], indices.items(), strict=True):
        image = axes.imshow(table, vmin=0, vmax=1, interpolation="nearest")
        for edge in edges[1:-1] if step == 1 else ():
            axes.axhline(edge, color="white", lw=0.5)
            axes.axvline(edge, color="white", lw=0.5)
        axes.set_title(_TITLES[name])
        axes.set_xticks(ticks, names, rotation=90, fontsize=7)
        axes.set_yticks(ticks, names, fontsize=7)
    figure.colorbar(image, ax=panels[0], shrink=0.7, aspect=25)
    return figure


def heard_chart(heard: pd.DataFrame) -> "Figure":
    """Which phrase type was heard where and when, with types in the order that they appeared."""
    commonest = heard.groupby("phrase_type", sort=False)["share"].sum().nlargest(MOST_TYPES).index
    heard = heard[heard["phrase_type"].isin(commonest)]
    dated = (heard["season"] != "").any()
    column, columns = pd.factorize(heard["season"].replace("", "unknown") if dated else heard["group"], sort=True)
    row, types = pd.factorize(heard["phrase_type"])
    site, sites = pd.factorize(heard["site"] if dated else pd.Series("", heard.index), sort=True)

    figure, axes = style.figure(height=0.9 + _ROW * max(len(types), 6))
    x = column + (site - (len(sites) - 1) / 2) * min(0.2, 0.7 / len(sites))
    spans = pd.Series(x).groupby(row).agg(["min", "max"])
    axes.hlines(spans.index, spans["min"], spans["max"], color=style.GREY, lw=0.7, zorder=1)
    size = 8 + 110 * (heard["share"] / heard["share"].max()).to_numpy()
    for number, name in enumerate(sites):
        here = site == number
        axes.scatter(x[here], row[here], size[here], lw=0.4, edgecolors="white", zorder=2, **_mark(number))
        axes.plot([], [], ls="", label=_cut(name, 24) or "no site", **_mark(number))
    axes.set_xticks(range(len(columns)), [_cut(name, 18) for name in columns], rotation=90 * (len(columns) > 9))
    axes.set_yticks(range(len(types)), [_cut(name, 24) for name in types], fontsize=7)
    axes.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(types), -1), ylabel="Phrase type")
    axes.set_xlabel("Season" if dated else "")
    axes.grid(axis="y", color="0.93", lw=0.5)
    axes.set_axisbelow(True)
    if len(sites) > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), title="Site")
    return figure
