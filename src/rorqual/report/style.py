"""The house style of figures."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
"""Okabe and Ito's palette, which stays distinct under colour blindness."""

GREY = "#8a8f98"
WIDTH = 7.2
"""Inches: two columns of a journal."""

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={[color[1:] for color in COLORS]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8.5,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "rorqual",
    "text.parse_math": False,  # a site or label with dollar signs stays text
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and save figures inside this, or under `@house_style()`. The caller's own Matplotlib settings survive."""
    import matplotlib

    with matplotlib.rc_context(_STYLE):
        yield


def figure(rows: int = 1, columns: int = 1, *, height: float = 3.0, **subplots: Any) -> tuple["Figure", Any]:
    """A page-wide figure and its axes, as from `pyplot.subplots`."""
    from matplotlib.figure import Figure

    result = Figure(figsize=(WIDTH, height), layout="constrained")
    return result, result.subplots(rows, columns, **subplots)


def round_ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """About `most` round values or fewer, with their labels, for a figure drawn without Matplotlib."""
    steps = np.outer(10.0 ** np.arange(-3, 6), [1, 2, 5]).ravel()
    step = steps[np.argmax((high - low) / steps <= most)]
    return [(tick, f"{tick + 0:.10g}") for tick in np.arange(np.ceil(low / step), high // step + 1) * step]


def plain_ticks(axis: "Axis") -> None:
    """Label a logarithmic axis with plain numbers, since the house style does not typeset powers."""
    from matplotlib.ticker import NullFormatter

    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
