"""A test's written data: its ratios, and whether it is checked."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from streammix import mixes
from streammix.errors import BadInput
from streammix.plans import job_files, places
from streammix.plans.job_files import Options
from streammix.plans.places import Initiator
from streammix.plans.schema import Test
from streammix.plans.workloads import Workload

RATIO_KEYS = ("compress", "dedupe", "dedupe_unit")
RATIO_OPTIONS = [f"stream_{key}" for key in RATIO_KEYS]


def _options(test: Test) -> dict[str, str]:
    """The engine's, for the test's own keys."""
    values = {key: getattr(test, key) for key in (*RATIO_KEYS, "check")}
    return {
        f"stream_{key}": value if isinstance(value, str) else job_files.number(value)
        for key, value in values.items()
        if value is not None
    }


def completed(test: Test, workload: Workload) -> Test:
    """With all of this in `set`, from where whatever writes on its behalf takes it."""
    own = workload.mix.ratios if workload.mix else {}
    return structs.replace(test, set={**own, **test.set, **_options(test)})


def faults(test: Test) -> Iterator[tuple[str, str]]:
    for key in RATIO_KEYS:
        if (value := _options(test).get(f"stream_{key}")) is None:
            continue
        if not value.replace(".", "").isalnum():
            yield key, f"{value!r} is not a number or a size"
        try:
            mixes.parse(f"{key}={value},4k:write:1")
        except BadInput as error:
            yield key, str(error)


def jobs(workload: Workload, stated: Options) -> list[Options]:
    """The options of each job: a job file's, with the ratios that its mix sets, and `stated`.

    `stated` are the options that the test adds.
    """
    found = []
    for _, job in workload.jobs:
        own = {key: value for mix in workload.mixes_of(job) for key, value in mix.ratios.items()}
        found.append({**own, **job, **stated})
    return found or [stated]


def ratios(workload: Workload, stated: Options) -> dict[str, str]:
    """The options that give another job the same data: those of the first job that has any."""
    for job in jobs(workload, stated):
        if found := {k: v for k, v in job.items() if k in RATIO_OPTIONS and v}:
            return found
    return {}


def has_writes(workload: Workload) -> bool:
    """Trims leave nothing to check."""
    patterns = [stream.pattern for stream in workload.mix.streams] if workload.mix else ["write"]
    return workload.writes and any(one.endswith(("write", "zero")) for one in patterns)


def is_checked(workload: Workload, stated: Options) -> bool:
    return any(job_files.is_on(job, "stream_check") for job in jobs(workload, stated))


def verifies(job: Options) -> bool:
    return job.get("verify", "0") not in ("0", "null")


def needs_own_blocks(workload: Workload, stated: Options) -> bool:
    """The check takes another host's write for a fault, and so does verify with a mix."""
    return is_checked(workload, stated) or any(
        verifies(job) and workload.mixes_of(job) for job in jobs(workload, stated)
    )


def may_share(initiators: Sequence[Initiator]) -> bool:
    """Whether two hosts may be on one namespace. Another address may lead to the same one."""
    seen: set[str] = set()
    for one in initiators:
        own = {uri.partition("://")[2].partition("/")[2] for uri in one.uris}
        is_named = all(map(places.is_uri, one.uris)) and all(
            "*" not in name and name.rpartition("/")[2].isdigit() and "/" in name for name in own
        )
        if not is_named or own & seen:
            return len(initiators) > 1
        seen |= own
    return False
