"""One HTML file that opens offline, put together block by block. All text is escaped."""

import base64
import io
import numbers
from collections.abc import Iterable
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
from markupsafe import Markup

from rorqual.study import OpenStudy

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rorqual.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


class Report:
    def __init__(self, title: str) -> None:
        self.title = title
        self._blocks: list[dict[str, Any]] = []
        self._figures: list[tuple[str, bytes, pd.DataFrame | None]] = []

    def heading(self, text: str, level: int = 2) -> None:
        self._blocks.append({"kind": "heading", "text": text, "level": level})

    def paragraph(self, text: str, *, warning: bool = False) -> None:
        self._blocks.append({"kind": "paragraph", "text": text, "warning": warning})

    def bullets(self, items: Iterable[str]) -> None:
        self._blocks.append({"kind": "bullets", "lines": list(items)})

    def table(self, frame: pd.DataFrame, caption: str = "", *, limit: int = 50) -> None:
        """The first `limit` rows, with a count of the rest."""
        self._blocks.append(
            {
                "kind": "table",
                "caption": caption,
                "columns": list(frame.columns),
                "numeric": [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes],
                "rows": [list(map(_cell, row)) for row in frame.head(limit).itertuples(index=False)],
                "more": max(0, len(frame) - limit),
            }
        )

    def figure(self, name: str, figure: "Figure", caption: str, data: pd.DataFrame | None = None) -> None:
        """Show a figure, and keep it as figures/NAME.svg with its `data` as figures/NAME.csv.

        Draw anything with thousands of marks with `rasterized=True`, or the page grows with the data.
        """
        from matplotlib.backends.backend_svg import FigureCanvasSVG

        if layout := figure.get_layout_engine():  # left to itself, `savefig` would draw everything twice
            layout.execute(FigureCanvasSVG(figure).figure)
            figure.set_layout_engine(None)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
        self._add_svg(name, svg.getvalue(), caption, data)

    def drawing(self, name: str, template: str, caption: str, data: pd.DataFrame | None, **context: Any) -> None:
        """Like `figure`, from an SVG template: a short run then need not import Matplotlib."""
        self._add_svg(name, _TEMPLATES.get_template(template).render(context).encode(), caption, data)

    def _add_svg(self, name: str, svg: bytes, caption: str, data: pd.DataFrame | None) -> None:
        self._figures.append((name, svg, data))
        self._blocks.append(
            {
                "kind": "figure",
                "name": name,
                "number": len(self._figures),
                "source": data_uri(svg, "image/svg+xml"),
                "caption": caption,
                "has_data": data is not None,
            }
        )

    def fragment(self, template: str, **context: Any) -> None:
        """Add a template from report/templates."""
        self._blocks.append({"kind": "fragment", "html": Markup(_TEMPLATES.get_template(template).render(context))})

    def write(self, study: OpenStudy, name: str = "report.html") -> None:
        """Write the page and its figures. The study's problems close the page."""
        if study.problems:
            self.heading("Inputs skipped or repaired")
            self.table(study.problem_table().drop(columns="unread"), "All are in problems.csv.", limit=20)
        for figure, svg, data in self._figures:
            study.write_bytes(f"figures/{figure}.svg", svg)
            if data is not None:
                study.write_table(f"figures/{figure}.csv", data)
        page = _TEMPLATES.get_template("page.html")
        study.write_text(name, page.render(title=self.title, blocks=self._blocks, version=version("rorqual")))


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return f"{float(value):.0f}" if abs(float(value)) >= 1000 else f"{float(value):.4g}"
    return str(value)
