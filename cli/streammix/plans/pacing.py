"""A test's offered loads and limits, checked against its workload."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from streammix import shapes
from streammix.analysis import limits
from streammix.analysis.limits import Limit
from streammix.errors import BadInput
from streammix.plans import job_files
from streammix.plans.job_files import Options
from streammix.plans.schema import Test
from streammix.plans.workloads import Workload

# Deep enough not to hold an offered load back, and within the queues that targets have by default.
_PACED_QD = 120
# The options that a job's pace is multiplied through, and that which gives a job one of them.
_FIOS_RATES = ("rate", "rate_iops")
_FIOS_FLOORS = ("rate_min", "rate_iops_min")  # below which fio ends the job
_FACTORS = {"stream_timeline": "timeline_iops_scale", "stream_replay": "stream_speed"}


def faults(test: Test, workload: Workload) -> Iterator[tuple[str, str]]:
    """Pairs of a key and what is wrong with it."""
    if workload.kind == "job" and test.speed:
        yield from _scaling_faults(test, workload)
        try:
            scaled({option: str(value) for option, value in test.set.items()}, 1)
        except ValueError as error:
            yield "set", str(error)
    elif test.scale:
        yield "scale", "this names the jobs of a job file whose rates a curve or --speed multiplies"
    if test.iops and workload.kind != "mix":
        yield "iops", f"{workload.name} has a pace of its own; give a factor on it as speed"
    if test.speed and workload.kind == "mix":
        yield "speed", f"{workload.name} is a mix, with no pace of its own; give iops"
    if test.iops and (test.at_best_of or test.passes or "stream_iops" in test.set):
        yield "iops", "this does not go with at_best_of, passes or stream_iops"
    if test.speed and workload.kind == "timeline" and workload.mix:
        if 0 in test.speed or not test.pace:
            yield "speed", "this is a factor above 0 on the timeline's pace, and so needs pace"
        for number, step in enumerate(workload.mix.steps, 1):
            if step.qd and step.iops is None:
                yield "speed", f"step {number} of {workload.name} has no iops to multiply"


def _scaling_faults(test: Test, workload: Workload) -> Iterator[tuple[str, str]]:
    names = [name for name, _ in workload.jobs]
    try:
        paced = [name for name, options in workload.jobs if scaled(options, 1)]
    except ValueError as error:
        yield "workload", f"{workload.name}: {error}"
        return
    for name in test.scale:
        if name not in names:
            yield "scale", f"{workload.name} has no job {name}; {shapes.nearest(name, names)}"
        elif name not in paced:
            yield "scale", f"the job {name} has no rate to multiply; give it stream_iops="
    if not paced:
        yield "workload", f"no job of {workload.name} has a rate to multiply; give one stream_iops="
    if 0 in (test.speed or ()):
        yield "speed", "this is a factor above 0 on the jobs' rates"


def scaled(job: Options, factor: float) -> Options:
    """The options that give a job `factor` times its rate. A job that is not paced has none."""
    own = {key: job_files.expanded(value or "") for key, value in job.items()}
    found: Options = {}
    kb_base = 1000 if own.get("kb_base") == "1000" else 1024
    floors = _FIOS_FLOORS if own.keys() & _FIOS_RATES else ()
    for key in own.keys() & {*_FIOS_RATES, *floors}:
        parts = re.split("[,:]", own[key])
        rates = [_fios_number(key, part, kb_base) if part else None for part in parts]
        if any(rates):
            found[key] = ",".join(
                "" if rate is None else str(rate and max(1, round(rate * factor))) for rate in rates
            )
    if "stream_iops" in own:
        found["stream_iops"] = job_files.number(limits.parse_rate(own["stream_iops"]) * factor)
    for source, key in _FACTORS.items():
        if source in own and (speed := float(own.get(key, 1))):
            found[key] = job_files.number(speed * factor)
    return dict(sorted(found.items()))


def _fios_number(key: str, text: str, kb_base: int) -> int:
    """To fio, `k`, `kb` and `ki` are `kb_base`, and `kib` is the other of 1,000 and 1,024."""
    if not (found := re.fullmatch(r"(\d+)(?:([kmgt])i?)?b?", text.strip().lower())):
        raise ValueError(f"{key}={text} cannot be multiplied; write it as a plain number")
    power = "kmgt".index(found[2]) + 1 if found[2] else 0
    other_base = 1000 if kb_base == 1024 else 1024
    return int(int(found[1]) * (other_base if found[0].endswith("ib") else kb_base) ** power)


def default_qd(test: Test, workload: Workload) -> int:
    """Of each thread of a paced test: no less than a timeline's own deepest step."""
    deepest = max((step.qd for step in workload.mix.steps), default=0) if workload.mix else 0
    return max(_PACED_QD, -(-deepest // min(test.threads or [1])))


def with_own_limits(
    tests: Sequence[Test], workloads: Mapping[str, Workload], more: Sequence[Limit] = ()
) -> list[Test]:
    """A limit for a named stream or job stays with the tests that have one of that name."""
    names = {test.name: workloads[test.workload or ""].names for test in tests}
    known = list(dict.fromkeys(name for own in names.values() for name in own))
    for limit in [*(limit for test in tests for limit in test.limits), *more]:
        if limit.name and limit.name not in known:
            hint = shapes.nearest(limit.name, known)
            raise BadInput(f"limit {limit.text}: no stream or job has that name; {hint}")

    def own(test: Test) -> list[str]:
        """A job file's only row is its total."""
        rows = job_files.rows(workloads[test.workload or ""].sections)
        return [
            limit.text.partition("@")[0] if [limit.name] == rows else limit.text
            for limit in test.limits
            if limit.name in (None, *names[test.name])
        ]

    return [structs.replace(test, limit=[] if test.passes else own(test)) for test in tests]
