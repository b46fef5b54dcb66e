"""What each target carries, in one sentence; and yes or no, if a need was given."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from streammix import units
from streammix.doubts import Doubt
from streammix.questions import cautions, verdicts
from streammix.questions.curve import drawing, need
from streammix.questions.curve.line import Line, lines_of, not_begun
from streammix.questions.question import OUTCOMES, Answer, point_json
from streammix.report.chart import Json
from streammix.report.content import Part, Section, Table
from streammix.results import judge
from streammix.results.views import Named, View, among

_BOUNDS = {
    "initiator": "the initiator",
    "queue": "the queue's depth",
    "network": "the network",
    "target_cpu": "its cores",
    "target_buffers": "its buffers",
    "qos": "its rate limit",
    "backend": "its back end",
}
_LEADS = {True: "Yes", False: "No", None: "Cannot be judged"}


def of(named: Sequence[Named]) -> Answer:
    lines = lines_of(named)
    left = " or ".join(not_begun(named))
    doubts = [Doubt("not_begun", f"no search was begun on {left}")] if left else []
    if not lines:
        claims = ["No target has an answer."]
        return Answer(named=named, outcome="unjudged", claims=claims, doubts=doubts)
    held, table = judge.worst(map(_outcome, lines)), Table(list(drawing.rows(lines)))
    if held and any(results.state != "complete" for _, results in named):
        held = None
    is_asked = any(line.curve.need or line.unreached for line in lines)
    deciding = [line.name for line in lines if _outcome(line) is held]
    lead = _LEADS[held] + (
        f" for {' and '.join(deciding)}" if 0 < len(deciding) < len(lines) else ""
    )
    legend = f"{drawing.LEGEND} The band is the range in which the edge lies."
    charts = [drawing.chart(lines), *drawing.stages(lines)]
    spots = [(v, p) for line in lines for v in _in_focus(line)[:1] if (p := v.focus)]
    grounds: list[str] = []
    warnings: list[str] = []
    for line in lines:
        whose = among(lines, f"{line.name}: ")
        doubts += [Doubt(doubt.kind, whose + doubt.text) for doubt in _doubts(line)]
        grounds += [whose + text for text in (_grounds(line), _why(line)) if text]
        own = line.found.warnings if line.found else []
        warnings += [whose + text for text in (*line.curve.warnings, *own)]
    doubts += [doubt for line in lines for doubt in line.curve.doubts]
    return Answer(
        named=named,
        outcome=OUTCOMES[held],
        claims=[f"{lead}: {_sentence(lines)}" if is_asked else _sentence(lines)],
        doubts=[*doubts, *cautions.of_points(spots)],
        grounds=grounds,
        warnings=warnings,
        tables=[table],
        sections=[Section("Latency against load", [Part("", legend, charts, table)])],
        details=[view for line in lines for view in _in_focus(line)],
        data={"targets": [_data(line) for line in lines]},
    )


def of_need(named: Sequence[Named]) -> tuple[bool | None, list[str]]:
    """Whether the curves that were asked for a load carry it; and if not, in words."""
    lines = [line for line in lines_of(named) if line.curve.need or line.unreached]
    if held := judge.worst(map(_outcome, lines)):
        return held, []
    return held, [f"limit {'not judged' if held is None else 'missed'}: {_sentence(lines)}"]


def _in_focus(line: Line) -> list[View]:
    """The cell that has the answer comes first, and shows that point."""
    if not (answer := line.answer):
        return sorted(line.views, key=lambda view: view.cell.role != "search")
    (own,) = (view for view in line.views if view.cell is answer.cell)
    return [replace(own, focus=answer.points[0]), *(v for v in line.views if v is not own)]


def _headroom(line: Line) -> float | None:
    """The answer ÷ the need."""
    if not (line.curve.need and line.found and line.answer):
        return None
    wanted = need.parse(line.curve.need)
    return ((line.found.speed if wanted.is_factor else line.found.iops) or 0) / wanted.amount


def _outcome(line: Line) -> bool | None:
    """An answer that is only a lower bound cannot show that more is out of reach."""
    found, answer = line.found, line.answer
    if not found:
        return None
    if not answer:
        is_missed = line.rungs and line.rungs[0].held is False and found.bound != "budget"
        return False if is_missed or _long_runs_failed(line) else None
    floors = [check.measured / check.bound for check in line.unreached if check.measured]
    if line.unreached and not floors:
        return None
    room = min([*floors, _headroom(line) or 1])
    if room >= 1:
        return True if answer.is_long or not line.curve.need else None
    is_in_reach = found.bound == "budget" and room * (found.high or 0) / answer.level >= 1
    return None if not found.high or is_in_reach else False


def _long_runs_failed(line: Line) -> bool:
    outcomes = [rung.held for rung in line.rungs if rung.is_long]
    return False in outcomes and line.found is not None and line.found.bound != "budget"


def _terms(line: Line) -> str:
    bounds = " and ".join(str(limit) for limit in line.limits if limit.is_latency)
    return f"with {bounds}" if bounds else "without falling behind"


def _amount(line: Line) -> str:
    assert line.answer and line.found
    low, high = line.answer.level, line.found.high
    if not high:
        return f"at least {drawing.amount(line.answer)}"
    show = "{:g}".format if line.answer.load.speed else units.iops
    return f"{drawing.amount(line.answer)} ({show(low)} to {show(high)})"


def _sentence(lines: Sequence[Line]) -> str:
    """The best first; of the others only what differs."""

    def iops(line: Line) -> float:
        return (line.found.iops or 0) if line.found and line.answer else 0

    said: tuple[str, str] | None = None
    clauses = []
    for line in sorted(lines, key=iops, reverse=True):
        subject, terms = line.curve.subject or line.views[0].cell.test, _terms(line)
        if not line.found:
            is_skipped = all(view.cell.status == "skipped" for view in line.views)
            why = "it was skipped" if is_skipped else "its search did not end"
            clauses.append(f"{line.name} has no answer, as {why}")
        elif not line.answer:
            clauses.append(_without_answer(line, subject, terms))
        else:
            what = f" of {subject} {terms}"
            if (subject, terms) == said:
                what = ""
            elif line.answer.load.speed:
                what = f" {subject}, or {units.iops(iops(line))} IOPS on average, {terms}"
            said = subject, terms
            carries = f"{line.name} carries {_amount(line)}{what}"
            clauses.append(carries + _against_need(line) + _bound(line))
    return "; ".join(clauses) + "."


def _bound(line: Line) -> str:
    """A doubt already tells of the initiator, and "the target" would tell nothing."""
    cause = line.bounded_by.cause if line.bounded_by else None
    if cause not in _BOUNDS or (line.found and line.found.bound != "limits"):
        return ""
    return f", limited by {_BOUNDS[cause]}"


def _why(line: Line) -> str:
    if not (line.beyond and line.bounded_by):
        return ""
    return f"At {drawing.amount(line.beyond)}: {line.bounded_by.text}"


def _against_need(line: Line) -> str:
    text = "".join(f", where {verdicts.finding(check)}" for check in line.unreached)
    if not (line.curve.need and (room := _headroom(line))):
        return text
    wanted = need.parse(line.curve.need)
    if room >= 1:
        return f"{text}, which is {room - 1:.0%} more than the {wanted} needed"
    return f"{text}, which is {1 - room:.0%} short of the {wanted} needed"


def _without_answer(line: Line, subject: str, terms: str) -> str:
    if _outcome(line) is False:
        loads = "held for long" if _long_runs_failed(line) else "was tried"
        return f"{line.name} carries {subject} {terms} at no load that {loads}"
    why = "no run fitted the budget"
    open_ = [rung for rung in line.rungs if rung.held is None]
    if open_ and line.found and line.found.bound != "budget":
        why = verdicts.faults(open_[-1].checks)
    elif line.rungs:
        why = "no load had held when the budget ended"
    return f"{line.name} could not be judged, as {why}"


def _doubts(line: Line) -> Iterator[Doubt]:
    if not (line.found and line.answer):
        return
    if line.found.bound == "initiator":
        yield Doubt("initiator", "the initiator could offer no more: give it more --threads")
    elif line.found.bound == "budget":
        yield Doubt("budget", "the budget ended before the search did")
    if not line.answer.is_long and len(line.answer.points[0].runs) < 2:
        yield Doubt("unconfirmed", "no long run confirmed it")
    below = [rung for rung in line.rungs if rung.level <= line.answer.level and rung.held is False]
    if below:
        yield Doubt("uneven", f"{units.plural(len(below), 'run')} at no higher a load missed")


def _grounds(line: Line) -> str:
    """What was seen on both sides of the answer."""
    if not (found := line.found):
        return ""
    words = []
    if held := line.answer:
        name, value = line.shown(held)
        words.append(
            f"{held.load.offer}, {name} was {units.latency(value)} for "
            f"{units.duration(held.seconds)} and over {units.bytes_text(held.bytes)}"
        )
    if beyond := line.beyond:
        words.append(f"{beyond.load.offer}, {verdicts.faults(beyond.checks)}")
    if found.peak_iops:
        words.append(f"the peak, with a full queue, is {units.iops(found.peak_iops)} IOPS")
    if found.sustained_iops:
        words.append(f"after a long burst of writes it is {units.iops(found.sustained_iops)}")
    if found.bound == "sustained":
        words.append("no load counts that asks for more")
    text = "; ".join(words)
    return text and f"{text[0].upper()}{text[1:]}."


def _data(line: Line) -> Json:
    """A target that has no answer has no `iops`."""
    found = msgspec.to_builtins(line.found) or {"high": None}
    if not line.answer:
        found |= dict.fromkeys(("iops", "speed", "low"))
    if line.found:
        found |= {"passed": _outcome(line), "headroom": _headroom(line)}
        found |= {"why": msgspec.to_builtins(line.bounded_by)}
        found |= {"held_s": line.answer and line.answer.seconds}
        found |= {"held_bytes": line.answer and line.answer.bytes}
    points = [point_json(rung.cell, point) for rung in line.rungs for point in rung.points]
    return {"name": line.key, **found, "points": points}
