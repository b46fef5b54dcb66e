"""What a target does with a full queue: its peak, the depth to use, and what it can sustain."""

from collections.abc import Callable

from streammix.plans.schema import Test
from streammix.questions.curve.runs import Runs
from streammix.results.schema import Peak, Point, Role

# Runs a test at a depth. The flag says that the depth is our guess, and may not fit.
Measure = Callable[[Test, int, Role, bool], Point]

_DEPTHS = (30, 120, 480, 1920)
_WORTH_DEEPER = 1.5
# A rate that falls to this share of what it was has been a buffer's.
_FALLEN = 0.93
# Between two runs, a buffer drains for about so long.
_SHORTEST_GAP_S, _LONGEST_GAP_S = 0.3, 5.0


def find(runs: Runs, measure: Measure, fits: Callable[..., bool]) -> Peak:
    """Deeper while that pays. The depth is the deepest that fitted."""
    test, given = runs.with_full_queue(), runs.test.qd
    found: list[Point] = []
    for qd in given or _DEPTHS:
        found.append(point := measure(test, qd, "peak", bool(found)))
        threads = (point.load.threads or 1) * (len(point.hosts) or 1)
        if point.wire_qd and point.wire_qd < qd * threads and not given:
            qd = max(1, point.wire_qd // threads)
            break
        if not fits(test) or (
            found[1:] and point.total.iops < _WORTH_DEEPER * found[-2].total.iops
        ):
            break
    best = max(found, key=lambda point: point.total.iops)
    fitted = [point.total.iops for point in found if (point.load.qd or 0) <= qd]
    warnings = []
    if not given and found[1:] and (len(fitted) < 2 or fitted[-1] > 2 * fitted[-2]):
        warnings.append(
            f"a connection holds {qd} I/Os, and that may be what limits the peak; "
            "more --threads bring more connections"
        )
    sustained = None
    if runs.writes and fits(runs.to_saturate(), runs.with_full_queue(is_long=True)):
        sustained = _sustained(runs, measure, best, qd)
    return Peak(iops=best.total.iops, qd=qd, sustained_iops=sustained, warnings=warnings)


def _sustained(runs: Runs, measure: Measure, peak: Point, qd: int) -> float | None:
    """The peak once a write buffer is full, if there are signs of one.

    A buffer takes minutes to fill at a load just over what drains it, so no run at an offered load
    would show it. The writes alone, with a full queue, fill it fastest. Between two runs it drains
    a little, and a second, brief run of writes shows how much. The time that the media would have
    needed for so many writes is added to the workload's run.
    """
    writes = measure(runs.to_saturate(), qd, "saturate", True)
    brief = measure(runs.to_saturate(is_brief=True), qd, "saturate", True)
    after = measure(runs.with_full_queue(is_long=True), qd, "saturate", True)
    written = sum(s.ios for s in after.streams if (s.pattern or s.name).endswith("write"))
    # The lower of the two, as a large buffer may have filled only within the first one's end.
    drains = min((one.drift.late_iops for one in (writes, brief) if one.drift), default=0)
    gap_s = free_s = 0.0
    if drains:
        gap_s = min(max(brief.total.ios / drains - brief.runtime_s, 0), _LONGEST_GAP_S)
        free_s = min(gap_s, written / drains)
    sustained = after.total.ios / (after.runtime_s + free_s)
    if after.drift and runs.workload.kind == "mix":  # whose end is like its start
        sustained = min(sustained, after.drift.late_iops)
    has_buffer = gap_s > _SHORTEST_GAP_S or sustained < _FALLEN * peak.total.iops
    return sustained if has_buffer else None
