"""Where the I/Os' time went: a point's table, and stacked charts."""

from collections.abc import Sequence

from streammix import page, units
from streammix.analysis import stages
from streammix.analysis.stages import Column, Stage
from streammix.report.chart import Chart
from streammix.report.content import Table

_WHOSE: dict[Column, str] = {"mean_us": "the mean I/O", "tail_us": "the slowest 1%"}


def colour(stage: stages.Name) -> str:
    """The same in every chart."""
    return page.COLOURS[stages.NAMES.index(stage)]


def table(found: Sequence[Stage]) -> Table:
    total = "total", sum(one.mean_us for one in found), sum(one.tail_us for one in found)
    rows = [*((one.stage, one.mean_us, one.tail_us) for one in found if one.mean_us), total]
    cells = [
        {"Stage": name, "mean": units.latency(mean), "slowest 1%": units.latency(tail)}
        for name, mean, tail in rows
    ]
    return Table(cells, has_total=True)


def against_load(
    title: str,
    x_title: str,
    loads: dict[str, Sequence[Stage]],
    column: Column,
    top_us: float | None,
) -> Chart:
    """A bar for each load. One above `top_us` would dwarf the rest, so it is shrunk and says so."""
    heading = ": ".join(filter(None, [title, f"Where {_WHOSE[column]} spent the time"]))
    chart = Chart(heading, x_title, "Latency (µs)", wide=True)
    spent = [stages.times(found, column) for found in loads.values()]
    totals = [sum(one.values()) for one in spent]
    scales = [top_us / us if top_us and us > top_us else 1 for us in totals]
    labels = [
        f"{load}: {units.latency(us)}, shrunk" if scale < 1 else load
        for load, us, scale in zip(loads, totals, scales, strict=True)
    ]
    for name in stages.NAMES:
        if any(values := [one.get(name, 0) for one in spent]):
            heights = [us * scale for us, scale in zip(values, scales, strict=True)]
            texts = [f"{name}: {units.latency(us)}" for us in values]
            hover = {"hoverinfo": "text", "hovertext": texts}
            chart.bar(colour(name), name=name, x=labels, y=heights, **hover)
    chart.axis("x", type="category")
    chart.layout |= {"barmode": "stack", "showlegend": True}
    return chart
