"""A chart for each figure with its levels and steps, and a row for each result."""

import math
from collections.abc import Iterator, Sequence

from streammix.questions import ratios
from streammix.questions.history.tracks import Track
from streammix.report.chart import BAD, GOOD, Chart
from streammix.results.views import Named

_MOST_TICKS = 12
_LONGEST_TICK = 16


def chart(tracks: Sequence[Track], names: Sequence[str]) -> Chart:
    """Of one figure, with a line for each place of the test."""
    title = f"{ratios.FIGURES[tracks[0].figure]} by result"
    found = Chart(title, "Result (oldest first)", tracks[0].unit, wide=True, height=320)
    for track in tracks:
        hover = {"text": list(names), "hovertemplate": "%{text}: %{y}"}
        found.line(track.where, list(range(len(names))), track.values, **hover)
    steps = [(track, step) for track in tracks for step in track.course.steps]
    for i, (track, step) in enumerate(steps):
        colour, x = BAD if track.is_worse(step.found.ratio) else GOOD, step.after[0] - 0.5
        dots = {"color": colour, "width": 1.5, "dash": "dot"}
        found.shape("line", x, x, line=dots)
        for side in step.before, step.after:
            y = track.level(side)
            found.shape("line", side[0], side[-1], y0=y, y1=y, line=dots)
        text = f"{names[step.after[0]]}: {step.found.ratio - 1:+.0%}"
        anchor = "right" if 2 * x > len(names) else "left"
        found.label(text, x, 0.04 + 0.1 * (i % 4), xanchor=anchor, font={"color": colour})
    ticks = list(range(0, len(names), math.ceil(len(names) / _MOST_TICKS)))
    words = [f"…{n[-_LONGEST_TICK:]}" if n[_LONGEST_TICK:] else n for n in names]
    found.axis("x", tickvals=ticks, ticktext=[words[tick] for tick in ticks], zeroline=False)
    found.axis("x", range=[-0.5, len(names) - 0.5])
    found.layout["showlegend"] = len(tracks) > 1
    return found


def rows(tracks: Sequence[Track], named: Sequence[Named]) -> Iterator[dict[str, str]]:
    for where in dict.fromkeys(track.where for track in tracks):
        own = [track for track in tracks if track.where == where]
        for i, (name, results) in enumerate(named):
            row = {"Where": where, "Name": name, "Date": results.started[:16].replace("T", " ")}
            for track in own:
                value = track.values[i]
                row[ratios.FIGURES[track.figure]] = track.show(value) if value else ""
            notes = {
                results.state: results.state != "complete",
                "step": any(i == step.after[0] for one in own for step in one.course.steps),
                "stands alone": any(i in dict(one.course.lone) for one in own),
            }
            yield row | {"Notes": ", ".join(note for note, applies in notes.items() if applies)}
