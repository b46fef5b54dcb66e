"""One run of fio for a cell, from its job files to its record in the results."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from streammix import files, units
from streammix.errors import RunFailed
from streammix.plans import data, places, tests, windows
from streammix.plans.places import Initiator
from streammix.plans.schema import Test
from streammix.plans.tests import Load
from streammix.plans.workloads import Workload
from streammix.results import intervals, judge, moments, readings, summary, why
from streammix.results.schema import Cell, Point, Run
from streammix.runner import fio, points
from streammix.runner.blocks import Blocks
from streammix.runner.engine_report import Namespace
from streammix.runner.jobs import Job, JobWriter
from streammix.runner.neighbours import TARGET, Neighbours
from streammix.runner.session import Session, now
from streammix.runner.timetable import Timetable
from streammix.targets.bench import Bench
from streammix.targets.core_use import Sampler
from streammix.targets.counters import Reader
from streammix.targets.inside import Inside
from streammix.text import decoded

# Times the run: what a cache took in may have to be read from disks.
_SLOWEST_READ_BACK = 100


@dataclass(frozen=True)
class Trial:
    """One run. `points` are its own figures: one, or one for each group of a job file."""

    cell: Cell
    run: Run
    points: list[Point]

    @property
    def point(self) -> Point:
        return self.points[0]


class CellRunner:
    """Makes one run."""

    def __init__(
        self, session: Session, bench: Bench, blocks: Blocks, cell: Cell, test: Test, load: Load
    ) -> None:
        self._blocks = blocks
        self._session = session
        self._bench = bench
        self._cell = cell
        self._test = test
        self._load = load
        self._workload = session.loaded.workload_of(test)
        self._writer = JobWriter(
            test,
            self._workload,
            session.folder,
            bench.spare_cpus,
            len(bench.initiators),
            windows.of_passes(session.loaded),
            data.may_share(bench.initiators),
            listed=session.leave.listed,
        )
        at_speed = test if load.speed is None else structs.replace(test, speed=[load.speed])
        self._seconds = tests.seconds_of_run(at_speed, self._workload)
        self.is_fill_complete = False

    def _next_round(self) -> int:
        good = [run for run in self._cell.runs if run.status == "ok"]
        return max((run.round for run in good if run.load.asked == self._load), default=0) + 1

    def measure(self, round_: int | None) -> Trial:
        session, stop, load = self._session, self._session.stop, self._load
        round_ = round_ or self._next_round()
        stop.check()
        self._bench.connect(load.connections)
        self._keep_inputs()
        placing = self._blocks.before_run(self._writer, load)
        hosts = enumerate(self._bench.initiators)
        jobs = [self._writer.job(load, one, n, placing[n]) for n, one in hosts]
        paths = {job.initiator: self._keep(job) for job in jobs}
        last = max((run.number for c in session.results.cells for run in c.runs[-1:]), default=0)
        number, place = session.folder.new_run(last)
        run = Run(
            number=number,
            load=load,
            round=round_,
            status="failed",
            started=now(),
            job_files=[path.name for path in paths.values()],
            message="it is still running, or the command was killed",
        )
        self._cell.unfinished.append(run)
        session.save_if_due(self._seconds)
        session.progress.begin(self._label(round_), self._seconds)
        outcomes, found = self._run_fio(paths, number, place)
        status = points.status_of(outcomes)
        run = structs.replace(
            self._cell.unfinished.pop(),
            status="interrupted" if stop.requests and status != "ok" else status,
            message=fio.failure_of(outcomes),
            evidence=points.evidence_of(outcomes),
        )
        self._record(run, found)
        self._note_versions_and_fill(outcomes)
        session.save_if_due()
        self._tell(run, found)
        stop.check()
        if run.status == "failed":
            raise RunFailed(run.message)
        return Trial(self._cell, run, found)

    def _run_fio(
        self, jobs: dict[Initiator, Path], number: int, place: Path
    ) -> tuple[list[fio.Outcome], list[Point]]:
        session, bench = self._session, self._bench
        ramp_s = _ramp_s(self._test, self._workload, self._load)
        sampler = Sampler(bench.probe, self._seconds and self._seconds - ramp_s)
        reader = Reader(bench.probe.rpc if bench.probe else None, ramp_s, self._seconds)
        neighbours = Neighbours()

        def tick(latest: list[intervals.Interval]) -> None:
            neighbours.tick(sampler.local_pids)
            sampler.tick()
            if not sampler.is_cut_off:
                reader.tick()
            for interval in latest:
                timetable.reached(interval.start_s + interval.seconds)
            session.progress.tick(latest)

        read_only = not (session.leave.may_write or places.is_embedded(bench.target))
        seconds = self._seconds
        if seconds and data.is_checked(self._workload, tests.options_of(self._test)):
            seconds *= _SLOWEST_READ_BACK
        with Timetable(self._test.during, bench) as timetable:
            outcomes = fio.run(jobs, place, tick, session.stop, read_only, seconds)
        unfinished = self._cell.unfinished
        unfinished[-1] = structs.replace(unfinished[-1], actions=timetable.done)
        if timetable.failure and not session.stop.requests:
            for outcome in outcomes:
                outcome.report, outcome.error = None, outcome.error or timetable.failure
        groups = [group for outcome in outcomes for group in outcome.groups]
        if not groups:
            return outcomes, []
        if not session.stop.requests:
            sampler.finish()
        counters = None if session.stop.requests or sampler.is_cut_off else reader.finish()
        pinned = units.parse_cpus(self._test.cpus) if self._test.cpus else []
        free = set(pinned or places.own_cpus()) - set(bench.taken_cpus)
        run = points.Circumstances(
            number,
            self._load,
            len(free),
            len(pinned) or None,
            self._workload.sections,
            (lambda *_: None) if session.stop.requests else sampler.use,
            self._blocks.after_run(self._writer, groups),
            neighbours.taken,
            Inside(counters, neighbours.taken.get(TARGET, 0)) if counters else None,
            session.loaded.names,
        )
        logs = intervals.Logs(session.folder.logs(number))
        found = [self._over_time(point, logs) for point in points.points_of(outcomes, run)]
        if sampler.problem and not self._cell.is_preparation:
            found[0].warnings.append(f"a run has no figures of core use: {sampler.problem}")
        return outcomes, self._judged(found)

    def _judged(self, found: list[Point]) -> list[Point]:
        return list(map(why.explained, judge.judged(found, self._test.limits, self._cell.role)))

    def _over_time(self, point: Point, logs: intervals.Logs) -> Point:
        if not (series := logs.of(point.groups)):
            return point
        drift = series.drift() if self._cell.role in ("saturate", "confirm") else None
        return structs.replace(
            point,
            stalls=moments.dated(moments.agreeing(series.stalls(), point.failovers), series),
            outages=moments.dated(point.outages, series),
            failovers=moments.dated(point.failovers, series),
            drift=drift,
        )

    def _keep_inputs(self) -> None:
        """Write the files that the jobs name, unless they are there."""
        kept, folder = self._session.results.job_files, self._session.folder.jobs
        folder.mkdir(exist_ok=True)
        for file in self._workload.attachments.values():
            if not (folder / file.name).exists() or file.name not in kept:
                (folder / file.name).write_bytes(file.data)
                kept[file.name] = "".join(decoded([file.data]))
        if self._workload.replay:
            self._workload.replay.keep_in(folder)

    def _keep(self, job: Job) -> Path:
        """Write the job file."""
        kept, folder = self._session.results.job_files, self._session.folder.jobs
        name = next((name for name, text in kept.items() if text == job.shown), None)
        if name is None:
            words = units.slug(self._cell.test), units.slug(self._load.label.replace("×", "x"))
            name = f"{sum(n.endswith('.fio') for n in kept) + 1:04}-{'-'.join(words)}.fio"
            kept[name] = job.shown
        files.write_file(folder / name, job.text)
        return folder / name

    def _record(self, run: Run, found: list[Point]) -> None:
        cell, folder = self._cell, self._session.folder
        if not found:
            cell.runs.append(run)
            return
        folder.save_points(run.number, found)
        means = []
        for point in found:
            cell.runs.append(_with_figures(run, point))
            counted = readings.counted_runs(cell, self._test, point.load)
            runs = (found if r.number == run.number else folder.points(r.number) for r in counted)
            same = [one for of_run in runs for one in of_run if one.load == point.load]
            means.append(summary.average(same))
        means = self._judged(means)
        cell.points = list({point.load: point for point in [*cell.points, *means]}.values())
        cell.demand = summary.demand_of(cell, self._test)

    def _note_versions_and_fill(self, outcomes: list[fio.Outcome]) -> None:
        if report := next((outcome.report for outcome in outcomes if outcome.report), None):
            versions = {"engine": report.streammix, "fio": report.fio, "spdk": report.spdk}
            self._session.results.versions |= versions
        spaces = [space for o in outcomes for group in o.groups for space in group.namespaces]
        self.is_fill_complete = bool(spaces) and _is_fill(self._test, self._workload, spaces)

    def _label(self, round_: int) -> str:
        plan, cell = self._session.results.plan, self._cell
        turn = f"round {round_}" if self._test.rounds else f"repeat {round_}"
        words = [
            cell.target if len(plan.target) > 1 else None,
            cell.setting if len(plan.setting) != 1 else None,
            f"{cell.test} {self._load.label}",
            turn if tests.round_limits(self._test)[1] > 1 else None,
        ]
        return " | ".join(filter(None, words))

    def _tell(self, run: Run, found: list[Point]) -> None:
        progress = self._session.progress
        for text in (text for point in found for text in point.warnings):
            progress.warn(text)
        words = [": ".join(filter(None, [p.load.group, p.headline])) for p in found]
        if run.status != "ok":
            words.append(run.status)
        progress.end("; ".join(words), self._seconds if run.status == "ok" else None)


def _ramp_s(test: Test, workload: Workload, load: Load) -> float:
    """By the clock. A replay's ramp is in the trace's time, and a job file may have its own."""
    if workload.replay:
        return (test.ramp or 0) / load.speed if load.speed else 0
    if test.ramp is not None:
        return test.ramp
    ramps = [options.get("ramp_time") for _, options in workload.jobs]
    with suppress(ValueError):
        return max(map(units.parse_seconds, filter(None, ramps)), default=0)
    return 0


def _is_fill(test: Test, workload: Workload, spaces: list[Namespace]) -> bool:
    """Whether every namespace was written twice over. Its last part-block may be left out."""
    patterns = [stream.pattern for stream in workload.mix.streams] if workload.mix else []
    twice = all(space.bytes >= 1.99 * space.capacity > 0 for space in spaces)
    return bool(test.passes) and patterns == ["write"] and twice


def _with_figures(run: Run, point: Point) -> Run:
    return structs.replace(
        readings.with_readings(run, point),
        load=point.load,
        runtime_s=point.runtime_s,
        iops=point.total.iops,
        bytes_per_s=point.total.bytes_per_s,
        lat_us=point.total.once_sent["mean"],
        bytes_written=point.bytes_written,
        groups=point.groups,
        errors=point.errors,
        stalls=len(point.stalls),
    )
