"""Did it lose anything? Any question's runs may have been checked, and any answer says so."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from streammix import units
from streammix.doubts import Doubt
from streammix.report.content import Table
from streammix.results import integrity, judge
from streammix.results.integrity import Checked, Evidence, Fault, Ratios, Verified
from streammix.results.views import View, among

_MOST_ROWS = 20


@dataclass(frozen=True)
class Finding:
    held: bool | None
    claims: list[str]
    doubts: list[Doubt]
    faults: Table


def of(views: Sequence[View]) -> Finding | None:
    """None if no run was to be checked or verified."""
    runs: dict[tuple[str, int], tuple[View, Evidence]] = {
        (view.result, run.number): (view, run.evidence)
        for view in views
        for run in view.cell.runs
        if run.evidence
    }
    if not runs:
        return None
    found = [one for _, one in runs.values()]
    checks = [one.check for one in found if one.check]
    verifies = [one.verified for one in found if one.verified]
    claims: list[str] = []
    doubts: list[Doubt] = []
    if check := integrity.sum_of_checks(checks):
        held = judge.worst(one.held for one in checks)
        claims.append(_of_check(check, held, sum(one.failovers for one in found)))
        doubts += _doubts_of_check(check)
    if verified := integrity.sum_of_verified(verifies):
        held = judge.worst(one.held for one in verifies)
        claims.append(_of_verify(verified, held))
        if held and not verified.age_checked:
            doubts.append(Doubt("age", "the age of the verified blocks was not checked"))
    rows = [
        {"Where": among(views, view.title), **_row(fault)}
        for view, one in runs.values()
        for part in (one.check, one.verified)
        for fault in (part.faults if part else ())
    ]
    held = judge.worst([*(one.held for one in checks), *(one.held for one in verifies)])
    return Finding(held, claims, doubts, Table(rows[:_MOST_ROWS]))


def _first(faults: Sequence[Fault]) -> str:
    if not faults:
        return ""
    kind = "a mismatch" if faults[0].kind == "mismatch" else faults[0].kind
    return f"; the first fault is {kind}, at offset {faults[0].offset} of {faults[0].target}"


def _of_check(check: Checked, held: bool | None, failovers: int) -> str:
    writes = units.plural(check.writes, "acknowledged write")
    across = f", across {units.plural(failovers, 'failover')}" if failovers else ""
    if held is False:
        bad = units.plural(check.bad_blocks, "bad block")
        return f"data was lost: {bad} after {writes}{across}{_first(check.faults)}"
    if check.unchecked:
        unread = units.plural(check.unchecked, "block")
        return f"the check is incomplete: after {writes}, {unread} could not be read back"
    if held is None:
        return f"the check is incomplete: a run had no written block to check, after {writes}"
    which = "flushed write" if check.unflushed_gone else "write"
    unseen = units.plural(check.overwritten, "block")
    but = f" ({unseen} overwritten before any read)" if check.overwritten else ""
    return f"no {which} was lost: {writes} were checked{across}{but}"


def _doubts_of_check(check: Checked) -> Iterator[Doubt]:
    if check.unflushed_gone:
        gone = units.plural(check.unflushed_gone, "unflushed block")
        yield Doubt("unflushed", f"an outage took {gone}, as the target's volatile cache allows")
    if check.unchecked and check.bad_blocks:
        yield Doubt("unchecked", f"{units.plural(check.unchecked, 'block')} could not be read back")


def _of_verify(verified: Verified, held: bool | None) -> str:
    blocks = units.plural(verified.blocks, "block")
    if held is False:
        return f"verify failed for {verified.bad_blocks:,} of {blocks}{_first(verified.faults)}"
    if held is None:
        return "a job that was to verify has verified no block: set verify_backlog, or use --check"
    return f"{blocks} verified, with no mismatch"


def _row(fault: Fault) -> dict[str, str]:
    def time(seconds: float | None) -> str:
        return "" if seconds is None else f"{seconds:.{4 if fault.exact_times else 2}f} s"

    return {
        "Found": fault.kind,
        "Namespace": fault.target,
        "Offset": str(fault.offset),
        "Bytes": f"{fault.bytes:,}",
        "Written": time(fault.written_s),
        "Acknowledged": time(fault.acknowledged_s),
        "Failover": time(fault.failover_s),
        "Notes": f"on {fault.path}" if fault.path and fault.path != fault.target else "",
    }


def of_data(views: Sequence[View]) -> Iterator[str]:
    """How far the written data could be reduced: one line, unless the tests differ."""
    tests: dict[Ratios, list[str]] = {}
    for view in views:
        for point in view.cell.points:
            if point.data:
                tests.setdefault(point.data, []).append(view.cell.test)
    for ratios, names in tests.items():
        whose = f" of {', '.join(dict.fromkeys(names))}" if len(tests) > 1 else ""
        yield f"written data{whose}: {_in_words(ratios)}"


def _in_words(ratios: Ratios) -> str:
    if None in (ratios.compress, ratios.dedupe):
        return "as the job's own options make it"
    unit = ratios.dedupe_unit and ratios.dedupe != 1
    in_units = f" in units of {units.size_text(ratios.dedupe_unit or 0)}" if unit else ""
    return f"compresses {ratios.compress:g}:1, deduplicates {ratios.dedupe:g}:1{in_units}"
