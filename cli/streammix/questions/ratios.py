"""A comparison's sentence, table and chart."""

import math
from collections.abc import Collection, Iterator, Sequence

from streammix import page, units
from streammix.analysis.comparison import Comparison, Row
from streammix.analysis.difference import Ratio, Verdict
from streammix.questions.comparisons import CAPACITY
from streammix.report.chart import BAD, GOOD, Chart
from streammix.report.content import Part, Section, Table
from streammix.results.figure_table import COMPARED
from streammix.results.views import among, joined

Mark = tuple[str, Ratio, Verdict]

FIGURES = {key: figure.heading or key for key, figure in COMPARED.items()}
FIGURES |= {"mean": "mean latency", CAPACITY: "capacity"}
METHOD = "Each mark is a ratio with its 95% interval; all the intervals hold together."
_COLOURS = {"better": GOOD, "worse": BAD, "same": "#332288", "undecided": "#777777"}
_SYMBOLS = {"better": "circle", "worse": "diamond", "same": "square", "undecided": "circle-open"}
_IN_TURNS = "streammix compare WORKLOAD --target BASE --target NEW"
_MOST_MARKS = 40
_TICKS = (0.01, 0.1, 0.2, 0.5, 0.7, 0.8, 0.9, 0.95, 1, 1.05, 1.1, 1.25, 1.5, 2, 5, 10, 100)
_MOST_TICKS = 6


def _factor(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= value < 10 else f"{float(f'{value:.2g}'):,g}"


def interval(found: Ratio) -> str:
    if found.low is None or found.high is None:
        return ""
    if found.high > 1e4 * found.low:
        if found.low > 0.1:
            return f"over {_factor(found.low)}"
        return f"under {_factor(found.high)}" if found.high < 10 else "any"
    return f"{_factor(found.low)} to {_factor(found.high)}"


def times(found: Ratio, of: str = "") -> str:
    """Such as "1.38× the IOPS (1.31 to 1.45)"."""
    reach = interval(found).replace("any", "too few runs to tell") or "a single run"
    return f"{_factor(found.ratio)}×{of and ' '}{of} ({reach})"


def way(ratio: float) -> str:
    return f"{'up' if ratio > 1 else 'down'} {abs(ratio - 1):.0%}"


def way_and_reach(found: Ratio) -> str:
    """Of a proven change, such as "down 11% (8 to 14%)"."""
    assert found.low is not None and found.high is not None
    least, most = sorted(abs(bound - 1) for bound in (found.low, found.high))
    return f"{way(found.ratio)} ({100 * least:.0f} to {most:.0%})"


def name_of(figure: str, where: str, stream: str | None = None) -> str:
    return FIGURES[figure] + (f" of {stream}" if stream else "") + (f" at {where}" if where else "")


def _change(row: Row) -> str:
    """Of a row that is better or worse."""
    what = name_of(row.figure, row.where, row.stream)
    if not row.new:
        return f"{what} down to none"
    if row.ratio >= 2 or (row.high or 0) >= 10:
        return f"{what} up to {times(row.found)}"
    return f"{what} {way_and_reach(row.found)}"


def _foremost(rows: Sequence[Row], verdict: Verdict) -> list[Row]:
    """Totals first, IOPS before the figures that follow from it, then by what is certain."""

    def weight(row: Row) -> tuple[bool, bool, float]:
        certain = min(abs(math.log(bound or 1)) for bound in (row.low, row.high))
        return bool(row.stream), row.figure != "iops", -certain

    return sorted((row for row in rows if row.verdict == verdict), key=weight)


def sentence(one: Comparison) -> str:
    worse, better = _foremost(one.rows, "worse"), _foremost(one.rows, "better")
    open_ = _foremost(one.rows, "undecided")
    within = f"within {100 * one.tolerance:g}%"
    if found := worse or better:
        text = _change(found[0])
        text += among(found, f", and {units.plural(len(found) - 1, 'more figure')}")
        text += f"; better: {_change(better[0])}" if worse and better else ""
    elif one.verdict == "same":
        text = f"{_figures(one.rows)} in total {within}"
    elif all(row.low is None for row in one.rows):
        return "Undecided: a single run cannot tell a difference from noise"
    else:
        totals = [row for row in one.rows if not row.stream and row.verdict == "undecided"]
        text = f"no difference is proven, but {_figures(totals)} may not be {within}"
        open_ = []
    if open_ and not worse:
        text += f"; {len(open_)} of {len(one.rows)} figures undecided"
    return f"{one.verdict.capitalize()}: {text}"


def of_unproven(row: Row) -> str:
    what = name_of(row.figure, row.where)
    if not row.new:
        return f"Cannot be judged: the new result shows no {what}"
    change = f"{abs(row.ratio - 1):.0%} {'higher' if row.ratio > 1 else 'lower'}"
    return f"Cannot be judged: {what} is {change}, which these runs can neither prove nor pass"


def _figures(rows: Sequence[Row]) -> str:
    *others, last = dict.fromkeys(FIGURES[row.figure] for row in rows)
    return f"{', '.join(others)} and {last}" if others else last


def claims(found: Sequence[Comparison]) -> list[str]:
    if len(found) == 1 or all(row.low is None for one in found for row in one.rows):
        return [sentence(found[0])]
    return [f"{one.new}: {sentence(one)}" for one in found]


def grounds(found: Sequence[Comparison]) -> list[str]:
    """Who was compared how, and what to run to learn more."""
    first = found[0]
    lines = [f"{first.new if len(found) == 1 else 'Each'} against {first.base}"]
    totals = [row for one in found for row in one.rows if not row.stream and row.figure != CAPACITY]
    if not (counts := sorted({n for row in totals for n in row.runs})):
        return [f"{lines[0]}, by the range of each one's edge."]
    most, is_in_turns = counts[-1], all(one.in_turns for one in found)
    runs = units.plural(most, "run") if len(counts) < 2 else f"{counts[0]} to {most} runs"
    how = ", in turns" if is_in_turns else ", not in turns: drift would pass for a difference"
    is_by_result = bool(first.sources[3:])  # each counts as one run, however many it has
    lines[0] += "." if is_by_result else f"; {runs} each{how if most > 1 else ''}."
    if any(one.verdict == "undecided" for one in found):
        ways = [] if is_by_result else [f"both with --repeats {10 if most < 5 else 4 * most}"]
        ways += [f"`{_IN_TURNS}`"] if most == 1 or not is_in_turns else []
        lines.append(f"To decide, run {', or run '.join(ways)}.")
    return lines


def sections(found: Sequence[Comparison], without: Collection[str] = ()) -> list[Section]:
    if not found:
        return []
    text = (
        f"{METHOD} The ratios are of the runs' geometric means, and the band is the tolerance. "
        "Above 1 is better only for IOPS and capacity."
    )
    parts = [Part("", text, [_chart_of(found)], Table(list(rows(found))).without(without))]
    unlike = [
        {"Where": among(found, one.new), "Difference": text}
        for one in found
        for text in one.differences
    ]
    if unlike:
        parts.append(Part("What else differs", table=Table(unlike)))
    return [Section("Ratios", parts)]


def _value(row: Row, value: float) -> str:
    return units.number(value) if row.figure == CAPACITY else COMPARED[row.figure].show(value)


def rows(found: Sequence[Comparison]) -> Iterator[dict[str, str]]:
    for one in found:
        has_streams = any(row.stream for row in one.rows)
        for row in one.rows:
            yield {
                "Where": joined(among(found, one.new), row.where),
                "Stream": row.stream or ("total" if has_streams else ""),
                "Figure": FIGURES[row.figure],
                "Base": _value(row, row.base),
                "New": _value(row, row.new),
                "Ratio": f"{_factor(row.ratio)}×",
                "95% interval": interval(row.found),
                "Verdict": row.verdict,
            }


def _chart_of(found: Sequence[Comparison]) -> Chart:
    """Of many rows, the totals and the streams that got worse."""
    pairs = [(one, row) for one in found for row in one.rows if row.ratio]
    if len(pairs) > _MOST_MARKS:
        pairs = [(one, row) for one, row in pairs if not row.stream or row.verdict == "worse"]
    marks = []
    for one, row in pairs:
        name = joined(among(found, one.new), row.where, row.stream, FIGURES[row.figure])
        marks.append((name, row.found, row.verdict))
    new = found[0].new if len(found) == 1 else "Each"
    return chart(f"{new} ÷ {found[0].base}", marks, found[0].tolerance)


def chart(title: str, marks: Sequence[Mark], tolerance: float) -> Chart:
    """An interval that says nothing runs off the chart, rather than squeezing the others."""
    figure = Chart(title, "Ratio (×)", "", wide=True, height=150 + 24 * len(marks))
    for verdict, colour in _COLOURS.items():
        if own := [(i, found) for i, (_, found, said) in enumerate(marks) if said == verdict]:
            whiskers = {
                "array": [one.high and one.high - one.ratio for _, one in own],
                "arrayminus": [one.low and one.ratio - one.low for _, one in own],
            }
            figure.traces.append(
                {"type": "scatter", "mode": "markers", "orientation": "h", "name": verdict}
                | {"x": [one.ratio for _, one in own], "y": [i for i, _ in own]}
                | {"text": [f"{marks[i][0]}: {times(one)}" for i, one in own], "hoverinfo": "text"}
                | {"error_x": whiskers | {"color": colour, "thickness": 1.5, "width": 3}}
                | {"marker": {"color": colour, "symbol": _SYMBOLS[verdict], "size": 9}}
            )
    ends = [1 - tolerance, 1 + tolerance]
    for _, one, _ in marks:
        ends.append(max(one.low or one.ratio, one.ratio / 2))
        ends.append(min(one.high or one.ratio, one.ratio * 2))
    low, high = math.log10(min(ends)), math.log10(max(ends))
    room = (high - low) / _MOST_TICKS
    ticks = [1.0]
    for tick in sorted(_TICKS, key=lambda tick: abs(math.log(tick))):
        if all(abs(math.log10(tick / other)) > room for other in ticks):
            ticks.append(tick)
    figure.axis("x", type="log", range=[low - room / 3, high + room / 3], tickvals=ticks)
    figure.axis("x", tickformat="~g", tickangle=0)
    labels = [name if len(name) <= 36 else f"…{name[-35:]}" for name, _, _ in marks]
    figure.axis("y", tickvals=list(range(len(marks))), ticktext=labels, zeroline=False)
    figure.axis("y", range=[len(marks) - 0.5, -0.5], tickfont={"size": 11})
    figure.shape("rect", ends[0], ends[1], layer="below", fillcolor="#eef3fb", line={"width": 0})
    figure.shape("line", 1, 1, layer="below", line={"color": page.GREY})
    legend = {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"}
    figure.layout |= {"showlegend": True, "legend": legend}
    return figure
