"""The page kit that the stream map and the report share."""

import csv
import io

import plotly.graph_objects as go

from harness.browser import open_page
from streammix import files, page

AWKWARD = '</script><b>a</b> & <a href="x">"b"</a> &amp; %{x}'


def test_users_text_stays_text_in_the_page_and_in_figures(tmp_path):
    template = tmp_path / "t.html"
    template.write_text(
        '{% extends "base.html" %}{% block content %}{{ figure(plot) }}'
        "<details><summary>more</summary>{{ figure(plot) }}</details>{% endblock %}"
    )
    plot = go.Figure(go.Bar(x=[AWKWARD], y=[1], name=AWKWARD, showlegend=True))
    plot.update_layout(title=AWKWARD)
    files.write_file(tmp_path / "p.html", page.render(template, title=AWKWARD, plot=plot))
    with open_page(tmp_path / "p.html") as visit:
        for selector in ("h1", ".legendtext", ".gtitle", ".xtick text"):
            assert visit.texts(selector) == [AWKWARD]
        visit.page.click("summary")  # only now is the second figure drawn
        visit.page.wait_for_selector("details .legendtext")


def test_cells_are_never_formulas_and_numbers_stay_numbers():
    row = ["=1+1", " @x", "-x", "+", -1.5, "-2", None, 'a,"b"\nc']
    read = next(csv.reader(io.StringIO(page.csv_text([row]))))
    assert read == ["'=1+1", "' @x", "'-x", "'+", "-1.5", "-2", "", 'a,"b"\nc']
