"""The plain fio job file for one load on one host."""

import base64
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from streammix import units
from streammix.plans import data, job_files, pacing, places, tests, workloads
from streammix.plans.job_files import Option, Options, Section
from streammix.plans.places import Initiator
from streammix.plans.schema import Test
from streammix.plans.tests import Load
from streammix.plans.windows import Window
from streammix.plans.workloads import Workload
from streammix.results.folder import ENGINE_FILES, Folder
from streammix.runner.servers import engine_for

_FEWEST_INTERVALS = 20
_MOST_INTERVALS = 200_000

_MOST_SENT_BYTES = 64 << 20


@dataclass(frozen=True)
class Job:
    initiator: Initiator
    text: str

    @property
    def shown(self) -> str:
        """For results and people: without a replay's megabytes."""
        return re.sub(r"(?m)(^stream_replay_data=.*\n)+", "stream_replay_data=...\n", self.text)


@dataclass(frozen=True)
class JobWriter:
    test: Test
    workload: Workload
    folder: Folder
    spare_cpus: Sequence[int] = ()
    hosts: int = 1
    listed: Mapping[tuple[str, ...], Collection[str]] = field(default_factory=dict, kw_only=True)
    bounds: Sequence[Window] = ()  # to which a pass over the capacity must keep
    may_share: bool = False  # whether two hosts may be on one namespace

    def in_windows(self, jobs: Sequence[tuple[Window, Options]], initiator: Initiator) -> Job:
        """Jobs of our own that run at once, each in a place that the user's jobs use."""
        sections = [("global", [*self._shared(initiator).items(), ("group_reporting", None)])]
        for number, (window, options) in enumerate(jobs, 1):
            place = list(window.options)
            if initiator.uris != window.own_targets:
                place = [one for one in place if one[0] not in workloads.TARGET_OPTIONS]
                place += where(initiator.uris)
            sections.append((f"window{number}", [*place, *options.items()]))
        return self._job(sections, initiator)

    def job(
        self, load: Load, initiator: Initiator, host: int = 0, placing: Options | None = None
    ) -> Job:
        if self.test.passes and self.bounds:
            options = self._what(load) | {"iodepth": str(load.qd or 1)}
            return self.in_windows([(window, options) for window in self.bounds], initiator)
        shared = self._shared(initiator) | (placing or {})
        if self.may_share and data.needs_own_blocks(self.workload, tests.options_of(self.test)):
            shared["stream_part"] = f"{host + 1}/{self.hosts}"
        if self.workload.kind == "job":
            return self._job(self._from_job_file(shared, load, initiator), initiator)
        threads = load.threads or 1
        if load.connections and initiator.polls:
            shared["nvmf_queue_pairs"] = str(load.connections)
        elif load.connections:
            threads *= load.connections  # the kernel gives a thread one queue
        size = self.test.namespaces_per_job or len(initiator.uris)
        parts = [initiator.uris[i : i + size] for i in range(0, len(initiator.uris), size)]
        options = shared | self._what(load) | {"numjobs": str(threads), "group_reporting": None}
        if load.iops:
            options["stream_iops"] = job_files.number(load.iops / self.hosts / len(parts))
        if self.workload.kind == "trace" and self.hosts > 1:
            options["stream_replay_part"] = f"{host + 1}/{self.hosts}"
        if load.qd and self.workload.kind == "timeline":
            options["timeline_qd"] = str(load.qd * threads)
        options |= tests.options_of(self.test)
        if not data.has_writes(self.workload):
            options.pop("stream_check", None)
        sections = [("global", list(options.items()))]
        name = units.slug(self.test.name or "")
        name = f"job-{name}" if job_files.is_global(name) else name
        for uris in parts:
            own = where(uris)
            if depth := load.qd:
                if self.test.qd_per == "namespace":
                    depth = math.ceil(depth * len(uris) / threads)
                own.append(("iodepth", str(depth)))
            sections.append((name, own))
        return self._job(sections, initiator)

    def _shared(self, initiator: Initiator) -> Options:
        outputs = self.folder.engine_files()
        options: Options = {
            "ioengine": engine_for(initiator.server),
            **(dict.fromkeys(outputs, "-") if initiator.server else outputs),
            "stream_interval": _time(_interval_s(tests.seconds_of_run(self.test, self.workload))),
            "stream_report_intervals": "0",
            "stream_round": "up",
            # Another round must not write the same data to the same places.
            "randrepeat": "0",
            # The default, stated so that a kept job file shows that no work was left out.
            "nvmf_copy_reads": "1",
        }
        if not initiator.polls:
            options["allow_file_create"] = "0"
        if self.test.cpus:
            options["cpus_allowed"] = units.cpu_list(units.parse_cpus(self.test.cpus))
            options["cpus_allowed_policy"] = "split"
        elif self.spare_cpus and initiator.is_this_host:
            options["cpus_allowed"] = units.cpu_list(self.spare_cpus)
        return options

    def _what(self, load: Load) -> Options:
        test = self.test
        options = dict(self.workload.options) | self._times()
        if test.passes and self.workload.mix:
            (stream,) = self.workload.mix.streams
            plain = {"rw": stream.pattern, "bs": str(stream.size), "loops": str(test.passes)}
            return plain | self._times()
        if self.workload.kind == "mix":
            return options | {"time_based": None}
        if self.workload.kind == "trace":
            speed = load.speed if load.speed and test.pace else 0
            return options | {"stream_speed": job_files.number(speed)}
        if test.step:
            options["timeline_step"] = _time(test.step)
        if load.qd_scale:
            options["timeline_qd_scale"] = f"{load.qd_scale:g}"
        if load.speed:
            has_bursts = self.workload.mix and self.workload.mix.has_bursts
            options["timeline_iops_scale"] = job_files.number(load.speed)
            options["stream_arrival"] = "bursts" if has_bursts else "poisson"
        return options | ({} if test.pace else {"timeline_pace": "0"})

    def _times(self) -> Options:
        times = {"runtime": self.test.runtime, "ramp_time": self.test.ramp}
        return {option: _time(seconds) for option, seconds in times.items() if seconds}

    def _from_job_file(self, shared: Options, load: Load, initiator: Initiator) -> list[Section]:
        """The user's sections after a [global] of ours. Flags come last in each job, since the
        last word wins, also over another spelling of the same option."""
        depth = {"numjobs": load.threads, "iodepth": load.qd}
        forced = {option: str(value) for option, value in depth.items() if value} | self._times()
        forced |= tests.options_of(self.test)
        dropped = {"ioengine", *ENGINE_FILES, *forced}
        if self.test.ramp == 0:
            dropped.add("ramp_time")
        if self.test.cpus:
            dropped |= {"cpus_allowed", "cpus_allowed_policy"}
        ours = list(shared.items())
        if list(initiator.uris) != self.workload.own_targets:
            ours += where(initiator.uris)
            dropped |= workloads.TARGET_OPTIONS
        sections = [("global", ours)]
        jobs = iter(self.workload.jobs)
        for name, options in self.workload.sections:
            last = []
            if not job_files.is_global(name):
                last = list((forced | self._scaled(*next(jobs), load)).items())
            sections.append((name, [one for one in options if one[0] not in dropped] + last))
        return sections

    def _scaled(self, name: str, job: Options, load: Load) -> Options:
        if not load.speed or (self.test.scale and name not in self.test.scale):
            return {}
        return pacing.scaled(job | tests.options_of(self.test), load.speed)

    def _job(self, sections: Sequence[Section], initiator: Initiator) -> Job:
        if (ids := self.listed.get(initiator.uris)) is not None:
            (name, shared), *jobs = sections
            only = [("nvmf_listed", line) for line in _joined(sorted(ids) or ["none"], ",")]
            sections = [(name, [*shared, *only]), *jobs]
        lines = []
        for name, options in sections:
            lines += ["", f"[{name}]"]
            for option in options:
                pairs = self._with_file(option, initiator)
                lines += [key if value is None else f"{key}={value}" for key, value in pairs]
        return Job(initiator, "\n".join(lines[1:]) + "\n")

    def _with_file(self, option: Option, initiator: Initiator) -> list[Option]:
        """A server gets a file's bytes in the job itself, but must have a long replay's file."""
        key, value = option
        replay = self.workload.replay if key == "stream_replay" else None
        if not value or not (replay or key in workloads.FILE_OPTIONS):
            return [option]
        if initiator.server is None:
            return [(key, str(self.folder.jobs / value))]
        if replay and replay.path.stat().st_size > _MOST_SENT_BYTES:
            return [(key, str(self.folder.jobs / value if replay.is_scratch else replay.path))]
        content = replay.path.read_bytes() if replay else self.workload.attachments[value].data
        data, size = base64.b64encode(content).decode(), job_files.LONGEST_VALUE
        pieces = [data[i : i + size] for i in range(0, len(data), size)]
        return [(workloads.FILE_OPTIONS.get(key, f"{key}_data"), piece) for piece in pieces]


def where(uris: Sequence[str]) -> list[Option]:
    """In as many lines as it takes."""
    if places.is_uri(uris[0]):
        first, *more = _joined(uris, ",")
        return [("nvmf_target", first), *(("nvmf_target_more", line) for line in more)]
    return [("filename", line) for line in _joined([p.replace(":", r"\:") for p in uris], ":")]


def _joined(words: Sequence[str], separator: str) -> list[str]:
    lines = [words[0]]
    for word in words[1:]:
        longer = lines[-1] + separator + word
        if len(longer.encode()) <= job_files.LONGEST_VALUE:
            lines[-1] = longer
        else:
            lines.append(word)
    return lines


def _interval_s(run_s: float | None) -> float:
    """A second, but for runs that would have too few intervals to draw, or too many to keep."""
    if run_s and run_s < _FEWEST_INTERVALS:
        return 0.1
    return math.ceil((run_s or 1) / _MOST_INTERVALS)


def _time(seconds: float) -> str:
    milliseconds = round(seconds * 1000)
    return f"{milliseconds}ms" if milliseconds % 1000 else f"{milliseconds // 1000}s"
