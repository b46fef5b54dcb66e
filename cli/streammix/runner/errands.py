"""Runs of fio that prepare a target or look at it, and are in no result."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streammix import files
from streammix.errors import RunFailed
from streammix.plans.job_files import Options
from streammix.plans.tests import Load
from streammix.plans.windows import Window
from streammix.runner import fio, points
from streammix.runner.engine_report import Group
from streammix.runner.jobs import Job, JobWriter
from streammix.runner.session import Session
from streammix.targets.bench import Bench


@dataclass(frozen=True)
class Errands:
    session: Session
    bench: Bench

    def play(
        self, label: str, writer: JobWriter, load: Load, options: Sequence[Options]
    ) -> list[Group]:
        """The writer's workload, from every host with its options."""
        hosts = enumerate(self.bench.initiators)
        return self.run(label, [writer.job(load, one, n, options[n]) for n, one in hosts])

    def in_window(self, writer: JobWriter, window: Window) -> "InWindow":
        return InWindow(self, writer, window)

    def run(self, label: str, jobs: Sequence[Job]) -> list[Group]:
        """The groups of all hosts. Raises RunFailed if any host fails."""
        session = self.session
        session.stop.check()
        session.folder.runs.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="errand-", dir=session.folder.runs) as folder:
            paths = [Path(folder, f"job{number}.fio") for number in range(len(jobs))]
            for job, path in zip(jobs, paths, strict=True):
                files.write_file(path, job.text)
            session.progress.begin(label, None)
            launch = fio.Launch(
                list(zip(jobs, paths, strict=True)),
                Path(folder),
                None,
                not session.leave.may_write,
                session.progress.tick,
                session.stop,
            )
            outcomes = fio.run(launch)
        session.stop.check()
        if failure := points.failure_of(outcomes):
            raise RunFailed(f"{label}: {failure}")
        return [group for one in outcomes if one.report for group in one.report.groups]


@dataclass(frozen=True)
class InWindow:
    errands: Errands
    writer: JobWriter
    window: Window

    def run(self, label: str, jobs: Sequence[Options]) -> list[Group]:
        """These jobs at once, from one host for each set of addresses. A group for each."""
        hosts = {one.uris: one for one in self.errands.bench.initiators}.values()
        parts = [(self.window, options | {"new_group": None}) for options in jobs]
        return self.errands.run(label, [self.writer.in_windows(parts, one) for one in hosts])
