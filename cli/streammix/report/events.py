"""A cell's failovers, stalls and the plan's actions as one table, by the time of day."""

from collections.abc import Sequence
from datetime import datetime

from streammix import units
from streammix.plans import places
from streammix.report.content import Part, Table
from streammix.results.failovers import Failover
from streammix.results.schema import Cell, Outage, Stall

_MOST_STALLS = 40
_MOST_FAILOVERS = 500
_CAUSES = {"ana_change": "ANA change"}

# The time of day, the seconds into the run, and the other cells.
_Row = tuple[str | None, float, dict[str, str]]


def part(cell: Cell, of_failed_runs: Sequence[Stall]) -> Part | None:
    """The stall of a failover has no row beside that of the failover."""
    failovers = [one for point in cell.points for one in point.failovers]
    outages = [one for point in cell.points for one in point.outages]
    stalls = [*of_failed_runs, *(one for point in cell.points for one in point.stalls)]
    stalls = [one for one in stalls if not is_failover(one, failovers)]
    outages = [one for one in outages if not is_failover(one, failovers)]
    longest = sorted(stalls, key=lambda one: -one.seconds)[:_MOST_STALLS]
    gravest = sorted(outages, key=lambda one: -one.seconds)[:_MOST_STALLS]
    worst = sorted(failovers, key=lambda one: -one.stall_s)[:_MOST_FAILOVERS]
    is_of_many = len({one.target for one in failovers}) > 1
    name = cell.points[0].name_of if cell.points else str
    rows: list[_Row] = [_of_failover(one, name(one.target) if is_of_many else "") for one in worst]
    rows += [_of_pause(one, "stall") for one in longest]
    rows += [_of_pause(one, f"no path to {name(one.target)}") for one in gravest]
    left_out = len(failovers) + len(stalls) + len(outages) - len(rows)
    rows += [
        (action.time, action.start_s, {"Event": f"action {number}", "Cause": action.text})
        for run in {run.number: run for run in cell.runs}.values()
        for number, action in enumerate(run.actions, 1)
    ]
    if not rows:
        return None
    rows.sort(key=lambda row: (row[0] or "", row[1]))
    blank = dict.fromkeys(("Time of day", "At", "Event", "Stall", "Cause", "From", "To"), "")
    table = [
        blank | {"Time of day": units.time_of_day(time, "milliseconds"), "At": f"{at:,.2f} s"} | own
        for time, at, own in rows
    ]
    words = ["“At” counts from the end of the ramp."]
    if failovers and any(run.actions for run in cell.runs):
        words.append("A stall counts from the last completion, which may be before the action.")
    if first := next((datetime.fromisoformat(time) for time, _, _ in rows if time), None):
        words.append(f"Times are by the initiator's clock, in {first:%Z}, from {first:%Y-%m-%d}.")
    if left_out:
        words.append(f"The {left_out:,} shortest are only in results.json.")
    return Part("What happened when", " ".join(words), table=Table(table))


def is_failover(pause: Stall | Outage, failovers: Sequence[Failover]) -> bool:
    """Whether a failover's stall covers most of it."""

    def is_within(one: Failover) -> bool:
        late_s = pause.start_s - one.start_s
        if pause.time and one.time:  # they may be of different runs
            began, other = map(datetime.fromisoformat, (pause.time, one.time))
            late_s = (began - other).total_seconds()
        return min(late_s + pause.seconds, one.stall_s) - max(late_s, 0) > 0.8 * pause.seconds

    return any(map(is_within, failovers))


def _of_pause(one: Stall | Outage, event: str) -> _Row:
    return one.time, one.start_s, {"Event": event, "Stall": units.pause(one.seconds)}


def _of_failover(one: Failover, namespace: str) -> _Row:
    cells = {
        "Event": "failover",
        "Stall": units.pause(one.stall_s),
        "Cause": _CAUSES.get(one.cause, one.cause.replace("_", " ")),
        "From": places.portal(one.from_),
        "To": places.portal(one.to) if one.to else "no path",
        "Namespace": namespace,
    }
    return one.time, one.start_s, cells
