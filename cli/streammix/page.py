"""Self-contained HTML pages, and CSV. Users' text stays text in both."""

import html
import re
from collections.abc import Iterable, Sequence
from csv import writer as csv_writer
from functools import lru_cache
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import jinja2
from markupsafe import Markup

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

TEMPLATES = Path(__file__).with_name("page_templates")

# Paul Tol's "muted" scheme, which colour-blind readers can tell apart.
COLOURS = (
    "#332288",
    "#cc6677",
    "#117733",
    "#88ccee",
    "#882255",
    "#ddcc77",
    "#44aa99",
    "#aa4499",
    "#999933",
)
GREY = "#bbbbbb"

_AXIS = {
    "gridcolor": "#e6e8eb",
    "linecolor": "#9aa1a9",
    "zerolinecolor": "#9aa1a9",
    "automargin": True,
    "title": {"standoff": 10},
}
_STYLE = {
    "layout": {
        "colorway": COLOURS,
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1f2328"},
        "margin": {"l": 60, "r": 20, "t": 40, "b": 50},
        "hoverlabel": {"namelength": -1},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}

# The keys under which Plotly shows a string to the reader, and so reads tags in it.
_LABEL_KEYS = frozenset(
    {"name", "text", "hovertext", "ticktext", "labels", "label", "customdata", "x", "y"}
    | {"categoryarray", "tickvals"}
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def render(template: str | Path, **context: object) -> str:
    """Fill a template, given by its path or by its name in page_templates/.

    It extends "base.html", fills the block `content` and needs `title` in the context.
    """
    folders = [template.parent, TEMPLATES] if isinstance(template, Path) else [TEMPLATES]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(plotly_js=_plotly_js, figure=figure)
    return environment.get_template(Path(template).name).render(context)


def figure(plot: "Figure", height: int = 420) -> Markup:
    """A figure as HTML; templates have it as `figure(plot)`.

    Names, titles, categories and hover texts are shown as they are, never read as Plotly's
    tags. A `hovertemplate` is markup: put users' text in `name`, `text` or `customdata`.
    """
    # Plotly is imported late: it is slow to load, and most commands draw nothing.
    from plotly.io.json import to_json_plotly

    content = plot.to_plotly_json()
    content["layout"]["template"] = _STYLE
    return Markup(
        '<div class="figure" style="height: {0}px" data-height="{0}" data-figure="{1}"></div>'
    ).format(height, to_json_plotly(_escape_labels(content)))


def _escape_labels(value: Any, is_label: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _escape_labels(item, key in _LABEL_KEYS) for key, item in value.items()}
    if isinstance(value, str):
        return html.escape(value, quote=False) if is_label else value
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        return [_escape_labels(item, is_label) for item in value]
    return value


def _plotly_js() -> Markup:
    from plotly.offline import get_plotlyjs

    return Markup(get_plotlyjs())


@lru_cache(maxsize=4096)
def _as_text(text: str) -> str:
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula and not _NUMBER.fullmatch(text) else text


def write_rows(out: TextIO, rows: Iterable[Iterable[object]]) -> None:
    """As CSV that no spreadsheet runs as formulas. None is empty; numbers stay numbers."""
    csv_writer(out).writerows(
        [_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    out = StringIO()
    write_rows(out, rows)
    return out.getvalue()
