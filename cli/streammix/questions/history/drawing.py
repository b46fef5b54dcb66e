"""A chart for each figure with its levels and steps, and a row for each result."""

import math
import statistics
from collections.abc import Iterator, Sequence

from streammix.questions import ratios
from streammix.questions.history.tracks import Track
from streammix.report.chart import Chart, Json
from streammix.results.views import Named

_MOST_TICKS = 12
_LONGEST_TICK = 16
_COLOURS = {True: "#b3261e", False: "#117733"}


def level(track: Track, places: Sequence[int]) -> float:
    return statistics.geometric_mean(track.values[place] or 0 for place in places)


def chart(tracks: Sequence[Track], names: Sequence[str]) -> Chart:
    """Of one figure, with a line for each place of the test."""
    title = f"{ratios.FIGURES[tracks[0].figure]} by result"
    found = Chart(title, "Result (oldest first)", tracks[0].unit, wide=True, height=320)
    shapes: list[Json] = []
    notes: list[Json] = []
    for track in tracks:
        hover = {"text": list(names), "hovertemplate": "%{text}: %{y}"}
        found.line(track.where, list(range(len(names))), track.values, **hover)
        for step in track.course.steps:
            colour, x = _COLOURS[track.is_worse(step.found.ratio)], step.after[0] - 0.5
            line = {"type": "line", "line": {"color": colour, "width": 1.5, "dash": "dot"}}
            shapes.append(line | {"x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1})
            for side in step.before, step.after:
                y = level(track, side)
                shapes.append(line | {"x0": side[0], "x1": side[-1], "y0": y, "y1": y})
            notes.append(
                {"x": x, "yref": "paper", "y": 0.04 + 0.1 * (len(notes) % 4), "showarrow": False}
                | {"text": f"{names[step.after[0]]}: {step.found.ratio - 1:+.0%}"}
                | {"xanchor": "right" if 2 * x > len(names) else "left", "font": {"color": colour}}
            )
    ticks = list(range(0, len(names), math.ceil(len(names) / _MOST_TICKS)))
    words = [f"…{n[-_LONGEST_TICK:]}" if n[_LONGEST_TICK:] else n for n in names]
    found.axis("x", tickvals=ticks, ticktext=[words[tick] for tick in ticks], zeroline=False)
    found.axis("x", range=[-0.5, len(names) - 0.5])
    found.layout |= {"shapes": shapes, "annotations": notes, "showlegend": len(tracks) > 1}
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
