"""--dry-run: the plan, its job files and the time it will take."""

from collections.abc import Iterator, Sequence

import msgspec

from streammix import units
from streammix.plans import data, during, places, tests, windows
from streammix.plans.loading import Loaded
from streammix.plans.schema import Target, Test
from streammix.plans.tests import Load
from streammix.questions.plan import matrix
from streammix.results.folder import Folder
from streammix.runner import guards, progress
from streammix.runner.jobs import JobWriter
from streammix.targets import bench, embedded

_EXAMPLE_PORT = 4420


def lines(loaded: Loaded, folder: Folder) -> Iterator[str]:
    plan = loaded.plan
    yield from (f"# {text}" for text in (plan.title, plan.about) if text)
    for target in plan.target:
        yield f"# target {target.name}: {', '.join(places.all_uris(target))}"
        yield from (f"#   set-up: {command}" for command in target.setup)
        yield from (f"#   teardown: {command}" for command in target.teardown)
    for setting in plan.setting:
        profile = msgspec.json.encode(setting.profile).decode() if setting.profile else ""
        yield f"# setting {setting.name} {profile}".rstrip()
    for test in plan.test:
        yield f"# test {test.name}: {_schedule(loaded, test)}"
        yield from (f"#   {during.label(action)}" for action in test.during)
    for target in plan.target:
        for test in plan.test:
            yield from _job_files(loaded, target, test, folder)
    yield ""
    yield from guards.writes_in_words(loaded)
    yield f"# {totals(loaded)}"


def totals(loaded: Loaded) -> str:
    cells = matrix.cells_of(loaded.plan)
    runs = progress.runs_left(loaded, cells)
    fewest, most = sum(one.fewest for one in runs), sum(one.most for one in runs)
    count = units.plural(most, "run") if fewest == most else f"{fewest:,} to {most:,} runs"
    results = units.plural(sum(not cell.is_preparation for cell in cells) or len(cells), "result")
    return f"{results} from {count} of fio; time: {progress.time_left(runs, progress.START_COST_S)}"


def _schedule(loaded: Loaded, test: Test) -> str:
    seconds = tests.seconds_of_run(test, loaded.workload_of(test))
    fewest, most = tests.round_limits(test)
    words = [
        f"at the best load of {test.at_best_of}"
        if test.at_best_of
        else ", ".join(load.label for load in tests.loads(test)),
        test.qd_per == "namespace" and "QD per namespace",
        test.passes and f"{test.passes} × the capacity",
        seconds and f"{units.duration(seconds)} each",
        test.ramp and f"the first {units.duration(test.ramp)} as ramp",
        test.rounds and f"{fewest} to {most} rounds, until steady",
        test.repeats > 1 and f"{test.repeats} repeats",
        test.limit and f"limits {', '.join(test.limit)}",
    ]
    return "; ".join(str(word) for word in words if word)


def _job_files(loaded: Loaded, target: Target, test: Test, folder: Folder) -> Iterator[str]:
    """A test's first job file in full, and of the others the lines that differ."""
    spec = loaded.plan.embedded
    ports = range(_EXAMPLE_PORT, _EXAMPLE_PORT + spec.listeners)
    uris = embedded.uris(spec, embedded.LOOPBACK, ports)
    initiators = bench.with_uris(target, uris)
    writer = JobWriter(
        test,
        loaded.workload_of(test),
        folder,
        hosts=len(initiators),
        bounds=windows.of_passes(loaded),
        may_share=data.may_share(initiators),
    )
    loads = [Load(1, 1)] if test.at_best_of else tests.loads(test)
    for host, initiator in enumerate(initiators):
        first, *others = (writer.job(load, initiator, host).shown.splitlines() for load in loads)
        where = f"{target.name} from {initiator.name}" if initiator.server else target.name
        load = "numjobs and iodepth to be found" if test.at_best_of else loads[0].label
        yield from ["", f"# job file: {test.name}, {load}, on {where}", *first]
        for other_load, other in zip(loads[1:], others, strict=True):
            yield f"# {other_load.label}: the same with {_differences(first, other)}"


def _differences(first: Sequence[str], other: Sequence[str]) -> str:
    return " ".join(dict.fromkeys(line for line in other if line not in first)) or "no change"
