"""The page in a real browser, which also fails a test if the page asks for anything outside it."""

import re
from unittest.mock import Mock

import pytest
from msgspec import structs

from cli import made
from cli.driver import BRIEF, DEMO, QUICK_SWEEP, READS, REPLAY
from harness.browser import open_page
from streammix.report.chart import Chart
from streammix.results.folder import Folder
from streammix.runner import breakdown, points
from streammix.runner.engine_report import PathFigures

# Draws the folded figures too, and lists each figure's caption, axis titles and drawn traces.
FIGURES = """async () => {
    document.querySelectorAll("details.cell").forEach((one) => { one.open = true; });
    await drawShownFigures();
    return [...document.querySelectorAll("figure")].map((figure) => ({
        caption: figure.querySelector("figcaption").textContent,
        axes: [...figure.querySelectorAll(".xtitle, .ytitle")].map((title) => title.textContent),
        is_bars: figure.querySelector(".js-plotly-plot").data[0].orientation == "h",
        ticks: [...figure.querySelectorAll(".xtick, .ytick")].map((tick) => tick.textContent),
        traces: figure.querySelectorAll(".cartesianlayer :is(.trace, .hm)").length,
    }));
}"""
# What does not fit, and the plots' smallest sides.
LAYOUT = """() => {
    const box = (element) => element.getBoundingClientRect();
    const each = (selector) => [...document.querySelectorAll(selector)];
    const plots = each(".nsewdrag").map(box);
    return {
        cut_legends: each(".legendtext").filter((e) => {
            const [own, figure] = [e, e.closest(".figure")].map(box);
            return own.right > figure.right + 1 || own.top < figure.top;
        }).length + each(".legend .scrollbar").filter((e) => box(e).height).length,
        cut_tables: each("table").filter((e) => box(e).right > box(e.parentNode).right + 1).length,
        unseen: each("details:not([open]), [data-figure]:not(.js-plotly-plot)").length,
        width: Math.min(...plots.map((plot) => plot.width)),
        height: Math.min(...plots.map((plot) => plot.height)),
    };
}"""
TIME_CHARTS = "[...document.querySelector('select').closest('.charts').querySelectorAll('.figure')]"


def captions(visit):
    """Of figures that are drawn, with a unit in each axis's title or, for times, its ticks."""
    figures = visit.page.evaluate(FIGURES)
    for figure in figures:
        assert figure["traces"], figure
        assert len(figure["axes"]) == 2 - figure["is_bars"], figure
        bare = [title for title in figure["axes"] if not re.search(r"\(.+\)|^IOPS per ", title)]
        assert len(bare) == any(re.fullmatch(r"[\d.]+ ?[nµm]?s", t) for t in figure["ticks"]), (
            figure
        )
    return {re.sub(r" at T\d.*", "", figure["caption"]) for figure in figures}


def test_a_sweep_leads_with_its_best_operating_point(shared):
    done = shared(*QUICK_SWEEP)
    best = done.cell["demand"]["max"]
    with open_page(done.out / "report.html") as visit:
        answer = visit.texts("#answer li")[0]
        assert answer.startswith(f"best operating point: T{best['threads']}Q{best['qd']}, ")
        assert answer in done.stdout
        assert captions(visit) == {
            "Demand intensity",
            "Steady-state convergence",
            "Latency distribution",
            "Shares of the streams",
            "Latency to five nines",
            "IOPS by interval",
            "Latency, from submission",
            "Where the mean I/O spent its time, as the initiator saw it",
            "I/Os by latency: darker is more",
        }
        assert "outside curve" in visit.texts(".legendtext")
        drawn = visit.page.evaluate("document.querySelector('.js-plotly-plot').data[0].x")
    assert drawn == [p["total"]["iops"] for p in done.cell["points"] if p["load"]["threads"] == 1]


def test_a_phone_has_room_for_the_plots_and_paper_loses_nothing(shared):
    with open_page(shared(*DEMO).out / "report.html", width=390, has_touch=True) as visit:
        page, phone = visit.page, visit.page.evaluate(LAYOUT)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert (phone["cut_legends"], page.locator(".modebar-btn").count()) == (0, 0)
        assert phone["width"] > 180 and phone["height"] > 100
        assert page.evaluate(f"{TIME_CHARTS}[0].layout.dragmode") is False
        assert phone["unseen"] and phone["cut_tables"]

        page.evaluate(f"addEventListener('beforeprint', () => {{ window.paper = ({LAYOUT})(); }})")
        assert page.pdf().startswith(b"%PDF")
        paper = page.evaluate("window.paper")
        assert (paper["cut_legends"], paper["cut_tables"], paper["unseen"]) == (0, 0, 0)
        assert paper["width"] > 350
        assert page.evaluate(LAYOUT) == phone


def test_time_charts_zoom_together_and_show_one_stream(shared):
    done = shared(*DEMO)
    stream = done.point["streams"][1]["name"]
    with open_page(done.out / "report.html", width=1280) as visit:
        page = visit.page

        def ranges():
            return page.evaluate(f"{TIME_CHARTS}.map((one) => one.layout.xaxis.range)")

        whole, plot = ranges(), page.locator(".charts:has(select) .nsewdrag").first
        plot.drag_to(
            plot,
            source_position={"x": 200, "y": 50},
            target_position={"x": 500, "y": 50},
            force=True,
        )
        page.wait_for_function(f"() => {TIME_CHARTS}.at(-1).layout.xaxis.range[0] > 0")
        zoomed = ranges()
        assert zoomed == [zoomed[0]] * len(whole) != whole

        page.select_option("select", stream)
        (served,) = page.evaluate(f"{TIME_CHARTS}[0].data.filter((one) => one.visible)")
        assert ranges() == zoomed
        plot.dblclick(force=True)
        page.wait_for_function(f"() => {TIME_CHARTS}[0].layout.xaxis.range[0] === 0")
        assert ranges() == whole
    rows = [row for row in done.sheet("intervals.csv") if row["stream"] == stream]
    assert served["y"][:3] == pytest.approx([float(row["iops"]) for row in rows[:3]], rel=1e-3)


def test_a_latency_axis_keeps_its_marks_at_their_values():
    chart = Chart("", "Load (IOPS)", "p99 (µs)")
    chart.line("", [1, 2], [None, 1_500_000], error_y={"array": [0, 500], "arrayminus": [0, 20]})
    chart.axis("y", type="log")
    chart.layout |= {"shapes": [{"y0": 2000, "y1": 2000}], "annotations": [{"x": 2, "y": 3}]}
    chart.to_plotly_json()  # changes nothing
    (line,), layout = chart.to_plotly_json().values()
    assert (line["x"], line["y"], line["error_y"]["array"]) == ([1, 2], [None, 1.5], [0, 0.0005])
    assert (layout["shapes"][0]["y0"], 10 ** layout["annotations"][0]["y"]) == (0.002, 0.001)


def test_a_comparison_shows_no_pooled_value_of_a_figure_that_it_judged(call, tmp_path):
    for name, latencies in {"base": (100, 900, 300), "new": (400, 400, 410)}.items():
        (tmp_path / name).mkdir()
        cell = made.cell([made.steady(5000, us) for us in latencies])
        Folder(tmp_path / name).save(made.results([cell]))
    call("compare", "base", "new", "--out", "out")
    page = (tmp_path / "out/report.html").read_text()
    headings = set(re.findall(r"<th[^>]*>([^<]*)</th>", page))
    assert ">p99</td><td>0.3 ms</td>" in page
    assert {"p50", "max"} <= headings and not {"p99", "mean", "IOPS"} & headings
    assert "An I/O is due when" in page


def test_each_namespace_has_a_row(streammix):
    done = streammix("run", READS, *BRIEF, "--target", "a=null://1g", "--target", "null://2g")
    rows = done.sheet("namespaces.csv")
    assert [row["namespace"] for row in rows] == ["null://1g", "null://2g"]
    assert [row["name"] for row in rows] == ["a", ""]
    assert '">a</td>' in (done.out / "report.html").read_text()
    total = sum(float(row["iops"]) for row in rows)
    assert total == pytest.approx(done.point["total"]["iops"], rel=1e-3)


def test_what_stands_out_has_the_users_name_or_a_host_and_port():
    def measured(uri, us):
        return PathFigures(**structs.asdict(made.steady(100, us, name=uri).streams[0]))

    uris = [f"nvme+tcp://{end}" for end in ("h:4420/nqn.x/1", "h:4420/nqn.x/2", "h:4421/nqn.y/1")]
    names = points.names_of(uris, {"nvme+tcp://h/nqn.x/*": "a", "nvme+tcp://h:4421?hdgst=1": "b"})
    assert list(names.values()) == ["a (namespace 1)", "a (namespace 2)", "b"]
    paths = [measured(*one) for one in zip(uris, (100, 100, 9000), strict=True)]
    point = made.steady(300, namespaces=paths, names=names)
    found = breakdown._standouts(point, [Mock(namespaces=[Mock(paths=paths)])])
    assert [(one.kind, one.name) for one in found] == [("namespace", "b"), ("path", "tcp h:4421")]


def test_a_replay_is_drawn_over_time(shared):
    with open_page(shared(*REPLAY).out / "report.html") as visit:
        assert captions(visit) >= {"IOPS over time", "Queue depth over time", "Streams over time"}
        assert "9-24" in visit.texts("td")


def test_scaling_has_iops_per_core(shared):
    with open_page(shared("suite", "initiator-cores", "--quick").out / "report.html") as visit:
        assert "Scaling with initiator threads" in visit.texts("h2")
        assert captions(visit) >= {"IOPS", "IOPS per initiator core"}


def test_two_results_side_by_side(shared, streammix):
    one, other = shared(*DEMO), shared(*QUICK_SWEEP)
    done = streammix("report", one.out, other.out, "--out", "out")
    best = {one.point["total"]["iops"]: one, other.cell["demand"]["max"]["iops"]: other}
    with open_page(done.out / "report.html") as visit:
        assert f"undecided; most IOPS with {best[max(best)].out}:" in visit.texts("#answer li")[0]
        assert "Side by side" in visit.texts("h2")
        assert captions(visit) >= {"IOPS", "Mean latency", "Bandwidth"}
    assert {row["result"] for row in done.sheet("points.csv")} == {str(one.out), str(other.out)}


def test_users_names_stay_text(streammix):
    markup, formula = "</script><img src=x onerror=alert(1)><b>bold", "=1+1"
    plan = f"""
        title = "{markup}"
        test = [{{ name = "{markup}", workload = "4k:read:1,8k:read:1", runtime = "100ms" }}]
        target = [
            {{ name = "{markup}", uri = "null://1g", labels = {{ "{markup}" = "{formula}" }} }},
            {{ name = "{formula}", uri = "null://1g" }},
        ]
    """
    done = streammix("matrix", streammix.write("plan.toml", plan))
    with open_page(done.out / "report.html") as visit:
        assert visit.texts("h1") == [markup]
        assert any(markup in text for text in visit.texts(".ytick text"))
        assert visit.page.locator("img, b").count() == 0
    first, second = done.sheet("points.csv")
    assert (first["test"], first[f"label_{markup}"]) == (markup, f"'{formula}")
    assert second["target"] == f"'{formula}"
