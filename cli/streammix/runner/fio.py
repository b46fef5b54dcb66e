"""Runs fio for each host at the same time, and reads the engine's reports."""

import re
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from streammix import native, processes, units
from streammix.plans.places import Initiator
from streammix.results.folder import RUN_VARIABLE
from streammix.results.intervals import Interval
from streammix.runner import engine_report, servers
from streammix.runner.engine_report import Group, Report
from streammix.runner.outputs import Outputs
from streammix.watch import Stop

# The engine's own time-outs end a run long before this; it is for a server that went silent.
OVERTIME_S = 180
_STOP_GRACE_S = 10
# What is printed also when all is well, by the engine and by a fio server.
_NO_CAUSE = re.compile(r"streammix: |Streams of |  |Starting \d+ |\.\.\.$|.*\(g=\d+\): ")
# fio knows a host behind ssh only by our socket.
_LOST = re.compile(r"client: host=.*? disconnected")


@dataclass
class Outcome:
    """One host's part in a run. With an `error` there is no `report`, but `checked` stays."""

    host: Initiator
    ended: float
    report: Report | None = None
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    checked: list[Group] = field(default_factory=list)

    @property
    def groups(self) -> list[Group]:
        return self.report.groups if self.report else []

    @property
    def read_back_s(self) -> float:
        return max((group.check.read_back_s for group in self.checked if group.check), default=0)


@dataclass
class _Running:
    host: Initiator
    process: processes.Process
    outputs: Outputs
    ended: float | None = None
    killed_for: str | None = None

    def has_ended(self) -> bool:
        if self.ended is None and self.process.poll() is not None:
            self.ended = time.monotonic()
        return self.ended is not None


def run(
    jobs: Mapping[Initiator, Path],
    folder: Path,
    tick: Callable[[list[Interval]], None],
    stop: Stop,
    read_only: bool,
    seconds: float | None = None,
) -> list[Outcome]:
    """`seconds` is how long the I/O should take. While it runs, `tick` gets the last intervals."""
    with ExitStack() as children:
        hosts = servers.Servers([host.server for host in jobs], children, stop)
        running = []
        for number, (host, path) in enumerate(jobs.items(), 1):
            is_remote = host.server is not None
            outputs = Outputs(folder / (f"host{number}" if is_remote else "fio"), is_remote)
            flags = ["--output-format=json", "--eta=never", *hosts.client_flags(host.server)]
            if read_only:
                flags.append("--readonly")
            # A client needs a signal that it can pass on to its server.
            last_signal = signal.SIGTERM if is_remote else signal.SIGKILL
            env = {RUN_VARIABLE: f"{folder.name}/"}
            process = outputs.start([native.fio(), *flags, path.absolute()], last_signal, env)
            children.callback(processes.kill, process)
            running.append(_Running(host, process, outputs))
        _wait(running, hosts, tick, stop, seconds)
    return [_outcome(one, bool(stop.requests)) for one in running]


def failure_of(outcomes: Sequence[Outcome]) -> str | None:
    causes = [
        f"host {o.host.name}: {o.error}" if o.host.server else o.error for o in outcomes if o.error
    ]
    return "; ".join(causes) or None


def _wait(
    running: Sequence[_Running],
    hosts: servers.Servers,
    tick: Callable[[list[Interval]], None],
    stop: Stop,
    seconds: float | None,
) -> None:
    deadline = time.monotonic() + (seconds or float("inf")) + OVERTIME_S
    seen = 0.0
    while _unfinished(running) and not stop.requests and time.monotonic() < deadline:
        hosts.open_gate([one.host.server for one in _unfinished(running)])
        for one in running:
            one.outputs.collect()
        latest = [interval for one in running for interval in one.outputs.latest()]
        tick(latest)
        progress = max((one.start_unix_s for one in latest if one.total.ios), default=seen)
        if progress > seen:  # a replay that falls behind outlasts its trace
            seen, deadline = progress, max(deadline, time.monotonic() + OVERTIME_S)
        time.sleep(processes.POLL_S)
    for one in _unfinished(running):
        one.process.send_signal(signal.SIGINT)
        if not stop.requests:
            one.killed_for = f"fio should have ended, and completed no I/O for {OVERTIME_S} s"
    begun = [one for one in running if not hosts.holds_back(one.host.server)]
    with stop.deferred():
        processes.wait_until(
            lambda: not _unfinished(begun) or stop.requests > 1, _STOP_GRACE_S, stop
        )


def _unfinished(running: Sequence[_Running]) -> list[_Running]:
    return [one for one in running if not one.has_ended()]


def _outcome(one: _Running, was_stopped: bool) -> Outcome:
    outcome, outputs = Outcome(one.host, one.ended or time.monotonic()), one.outputs
    outputs.collect()
    try:
        said = outputs.messages()
        report = engine_report.read(outputs.report) if outputs.report.exists() else None
    except msgspec.DecodeError as error:
        outcome.error = f"the engine's report cannot be read: {error}"
        return outcome
    outcome.warnings = [message.text for message in said if message.is_warning]
    # What a check finds is a result of the run, though it makes fio fail.
    findings = {m.text for m in said if (m.level, m.kind) == ("error", "check")}
    errors = [m.text for m in said if m.level == "error" and m.text not in findings]
    outcome.checked = [g for g in report.groups if g.check or g.verified] if report else []
    if report:  # a group with stats=0 is there only for what it has checked
        report.groups[:] = [g for g in report.groups if g.jobs != 0 or g not in outcome.checked]
    has_found = bool(findings) or any(g.verified and g.verified.bad_blocks for g in outcome.checked)
    cause = _cause(one.process.returncode, errors, outputs.remarks)
    cause = cause and _LOST.sub(lambda _: f"the connection to {one.host.name} was lost", cause)
    is_failed = bool(one.process.returncode) and (bool(errors) or not has_found)
    outcome.error = one.killed_for or _fault(report, is_failed, cause, was_stopped)
    if not outcome.error:
        outcome.report = report
    return outcome


def _fault(
    report: Report | None, is_failed: bool, cause: str | None, was_stopped: bool
) -> str | None:
    """I/Os that failed under continue_on_error are no fault of the run: they are its figures."""
    if report is None:
        return cause or "fio ended without the engine's report"
    if report.format != engine_report.FORMAT:
        return f"the engine's report has format {report.format}, not {engine_report.FORMAT}"
    sound = [group for group in report.groups if not (group.verified and group.verified.bad_blocks)]
    if error := next((group.error for group in sound if group.error), None):
        return error
    if not was_stopped and any(group.interrupted for group in report.groups):
        return "fio was stopped before its time"
    if is_failed and not was_stopped:
        return cause
    if not report.groups or not all(group.total.ios or group.verified for group in report.groups):
        failed = sum(group.errors for group in report.groups)
        why = f"; {units.plural(failed, 'I/O')} failed" if failed else ""
        return f"no I/O completed in the measured time{why}"
    return None


def _cause(status: int | None, errors: Sequence[str], remarks: Sequence[str]) -> str | None:
    """What fio refuses by itself never reaches the engine, and so is quoted."""
    if status is not None and status < 0:
        return f"fio was ended by {signal.Signals(-status).name}"
    if errors:
        return errors[0]
    said = [line.strip() for line in remarks if line.strip() and not _NO_CAUSE.match(line)]
    return "; ".join(dict.fromkeys(said[:3])) or (
        f"fio ended with status {status}" if status else None
    )
