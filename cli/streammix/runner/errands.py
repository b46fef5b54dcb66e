"""Runs of fio that prepare a target or look at it, and are in no result."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streammix import files
from streammix.errors import RunFailed
from streammix.plans.job_files import Options
from streammix.plans.tests import Load
from streammix.runner import fio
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

    def run(self, label: str, jobs: Sequence[Job]) -> list[Group]:
        """The groups of all hosts. Raises RunFailed if any host fails."""
        session = self.session
        session.stop.check()
        session.folder.runs.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="errand-", dir=session.folder.runs) as folder:
            paths = {job.initiator: Path(folder, f"job{n}.fio") for n, job in enumerate(jobs)}
            for job in jobs:
                files.write_file(paths[job.initiator], job.text)
            session.progress.begin(label, None)
            read_only = not session.leave.may_write
            outcomes = fio.run(paths, Path(folder), session.progress.tick, session.stop, read_only)
        session.stop.check()
        if failure := fio.failure_of(outcomes):
            raise RunFailed(f"{label}: {failure}")
        return [group for outcome in outcomes for group in outcome.groups]
