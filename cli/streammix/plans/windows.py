"""The parts of a target that a workload uses, as fio options. Nothing else may be written to."""

from dataclasses import dataclass

from streammix.plans import data, tests, workloads
from streammix.plans.job_files import Option, Options
from streammix.plans.loading import Loaded
from streammix.plans.schema import Test
from streammix.plans.workloads import Workload

_BOUNDS = ("offset", "fileoffset", "offset_align", "offset_increment", "size", "filesize")
_OF_FILES = ("nrfiles", "filename_format", "kb_base", "direct")
_OF_CONNECTIONS = ("nvmf_", "hostnqn", "digest_enable", "spdk_", "pi_", "apptag", "cpus_allowed")


@dataclass(frozen=True)
class Window:
    """`options` say where and how to connect; `range_key` is a stream's, such as ":range=0-1g"."""

    options: tuple[Option, ...]
    own_targets: tuple[str, ...]  # of its job file; other targets replace those in `options`
    range_key: str = ""

    @property
    def is_whole(self) -> bool:
        return not self.range_key and all(key not in _BOUNDS for key, _ in self.options)


def _window(options: Options, workload: Workload, range_key: str = "") -> Window:
    kept = {*_BOUNDS, *_OF_FILES, *data.RATIO_OPTIONS, *workloads.TARGET_OPTIONS}
    if "offset_increment" in options:
        kept.add("numjobs")
    own = tuple((k, v) for k, v in options.items() if k in kept or k.startswith(_OF_CONNECTIONS))
    return Window(own, tuple(workload.own_targets), range_key)


def _jobs(test: Test, workload: Workload) -> list[Options]:
    forced = tests.options_of(test)
    if test.threads and workload.kind == "job":
        forced.setdefault("numjobs", str(max(test.threads)))
    return data.jobs(workload, forced)


def of_passes(loaded: Loaded) -> list[Window]:
    """To which preconditioning must keep: those of the plan's job files, if it has only such."""
    own = [(test, loaded.workload_of(test)) for test in loaded.plan.test if not test.passes]
    if any(workload.kind != "job" for _, workload in own):
        return []
    found = (_window(job, workload) for test, workload in own for job in _jobs(test, workload))
    return list(dict.fromkeys(found))


def read(test: Test, workload: Workload) -> list[Window]:
    """Those that it reads. No window if it verifies: what it reads is then somebody's data."""
    jobs, found = _jobs(test, workload), []
    if any(map(data.verifies, jobs)):
        return []
    for job in jobs:
        own = workload.mixes_of(job)
        keys = [stream.keys for mix in own for stream in mix.streams if stream.is_read]
        ranges = [_range_of(text) for text in keys]
        if "" in ranges or (not own and True in workload.directions_of(job)):
            ranges = [""]
        found += [_window(job, workload, key) for key in ranges]
    return list(dict.fromkeys(found))


def _range_of(keys: str) -> str:
    return next((f":{key}" for key in keys.split(":") if key.startswith("range=")), "")
