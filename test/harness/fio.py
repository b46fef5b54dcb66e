"""Real fio with the engine, on a job file that is written for each run."""

import itertools
import json
import os
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness import paths
from harness.process import spawn

_numbers = itertools.count(1)


def environment(*libraries):
    """fio's environment. STREAMMIX_TEST_PRELOAD has the sanitizers' runtime, if in use."""
    env = dict(os.environ)
    if preload := [*env.get("STREAMMIX_TEST_PRELOAD", "").split(), *map(str, libraries)]:
        env["LD_PRELOAD"] = " ".join(preload)
    return env


def section(name, /, **options):
    """A job file's section. True is a bare option, None leaves one out, a list repeats it."""
    lines = [f"[{name}]"]
    for key, value in options.items():
        for one in value if isinstance(value, list) else [value]:
            if one is not None:
                lines.append(key if one is True else f"{key}={one}")
    return "\n".join(lines) + "\n"


@dataclass
class Run:
    """One fio process and what it leaves."""

    process: subprocess.Popen
    stem: Path

    def wait(self, seconds=120):
        try:
            self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise AssertionError(f"fio still ran after {seconds} s:\n{self.stderr}") from None
        return self

    @property
    def status(self):
        return self.process.returncode

    @property
    def stderr(self):
        return self.stem.with_suffix(".err").read_text(errors="replace")

    @property
    def stdout(self):
        return self.stem.with_suffix(".out").read_text(errors="replace")

    @property
    def messages(self):
        """The engine's lines other than warnings and notes."""
        lines = [line for line in self.stderr.splitlines() if line.startswith("streammix: ")]
        mild = ("streammix: warning: ", "streammix: note: ")
        return [line for line in lines if not line.startswith(mild)]

    @cached_property
    def json(self):
        """fio's own output. After a signal or an error, fio puts remarks in front of it."""
        text = self.stdout
        return json.loads(text[text.index("{\n") :])

    @property
    def job(self):
        (job,) = self.json["jobs"]
        return job

    @property
    def report_path(self):
        return self.stem.with_suffix(".report.json")

    @cached_property
    def report(self):
        return json.loads(self.report_path.read_text())

    @property
    def group(self):
        (group,) = self.report["groups"]
        return group

    @property
    def streams(self):
        return {stream["name"]: stream for stream in self.group["streams"]}


class Fio:
    """Runs fio in a folder. Keywords are a job's options; `sections` adds to it or replaces it."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def start(self, *sections, args=(), preload=(), **options):
        stem = self.folder / f"run{next(_numbers)}"
        report = options.pop("stream_report", stem.with_suffix(".report.json"))
        text = section("global", ioengine=paths.ENGINE, stream_report=report)
        text += section("job", **options) if options else ""
        stem.with_suffix(".fio").write_text(text + "".join(sections), errors="surrogateescape")
        command = [paths.FIO, "--output-format=json", *args, stem.with_suffix(".fio")]
        with stem.with_suffix(".out").open("w") as out, stem.with_suffix(".err").open("w") as err:
            env = environment(*preload)
            process = spawn(command, stdout=out, stderr=err, cwd=self.folder, env=env)
        return Run(process, stem)

    def run(self, *sections, **options):
        """A run that must succeed."""
        run = self.start(*sections, **options).wait()
        assert run.status == 0, run.stderr
        return run

    def refusal(self, *sections, **options):
        """The one message of a run that must fail."""
        run = self.start(*sections, **options).wait()
        assert 0 < run.status < 128, f"status {run.status}:\n{run.stderr}"
        assert len(run.messages) == 1, run.stderr
        return run.messages[0]
