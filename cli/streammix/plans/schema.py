"""The keys of a plan file (docs/plans.md)."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from streammix.analysis import limits
from streammix.analysis.demand import DEFAULT_PEAK_SHARE
from streammix.analysis.limits import Limit

FORMAT = 1
EMBEDDED = "embedded"
OF_JOB_FILE = "the job file's"

Name = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=1, le=4096)]
Counts = Annotated[list[Count], Meta(min_length=1)]
Depths = Annotated[list[Annotated[int, Meta(ge=1, le=65536)]], Meta(min_length=1)]
Factors = Annotated[list[Annotated[float, Meta(gt=0, le=65536)]], Meta(min_length=1)]
Rates = Annotated[list[Annotated[float, Meta(ge=0.001, le=1e9)]], Meta(min_length=1)]
Speeds = Annotated[list[Annotated[float, Meta(ge=0, le=1e6)]], Meta(min_length=1)]
Seconds = Annotated[float, Meta(ge=0.001, le=365 * 86400)]
Scalar = str | int | float | bool
Profile = dict[str, Any]
Latency = Literal["mean", "p50", "p99", "p99.9", "p99.99", "p99.999", "max"]

# A single value stands for a list of one, and a duration may have a unit.
LIST_KEYS = frozenset(
    {"threads", "qd", "qd_scale", "connections", "spans", "suites", "iops", "speed", "limit"}
    | {"uri", "clients", "setup", "teardown", "scale"}
)
TRACE_KEYS = ("columns", "busiest", "max_idle")
DURATION_KEYS = frozenset({"runtime", "ramp", "step", "length", "at", "busiest", "max_idle"})


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Action(Table, frozen=True, kw_only=True):
    """A shell command or a call to the target, so long after the measured time began."""

    at: Annotated[float, Meta(ge=0, le=365 * 86400)]
    command: str | None = None
    rpc: Name | None = None
    params: dict[str, Any] = {}
    path: Count | None = None


class Test(Table, frozen=True, kw_only=True):
    """A workload at each load of a grid, for some repeats or until it is steady."""

    name: Name | None = None
    workload: Name | None = None
    threads: Counts | None = None
    qd: Depths | None = None
    qd_per: Literal["thread", "namespace"] = "thread"
    namespaces_per_job: Count | None = None
    connections: Counts | None = None
    at_best_of: Name | None = None
    axis: Literal["threads", "connections", "qd_scale"] | None = None
    runtime: Seconds | None = None
    ramp: Annotated[float, Meta(ge=0, le=86400)] | None = None
    passes: Count | None = None
    repeats: Count = 1
    rounds: Count | None = None
    peak_share: Annotated[float, Meta(gt=0, le=1)] = DEFAULT_PEAK_SHARE
    streams_alone: Annotated[int, Meta(ge=0)] = 0
    step: Seconds | None = None
    length: Seconds | None = None
    qd_scale: Factors | None = None
    pace: bool = True
    columns: Name | None = None
    busiest: Seconds | None = None
    max_idle: Seconds | None = None
    spans: list[Annotated[str, Meta(pattern=r"^\d+(-\d+)?$")]] = []
    cpus: Name | None = None
    set: dict[str, Scalar] = {}
    iops: Rates | None = None
    speed: Speeds | None = None
    limit: list[str] = []
    during: list[Action] = []
    scale: list[Name] = []
    compress: float | None = None
    dedupe: float | None = None
    dedupe_unit: Name | Annotated[int, Meta(ge=1, le=1 << 30)] | None = None
    check: bool | None = None

    @property
    def limits(self) -> list[Limit]:
        return [limits.parse(text) for text in self.limit]


class Embedded(Table, frozen=True, kw_only=True):
    namespace: Literal["malloc", "null"] = "malloc"
    subsystems: Annotated[int, Meta(ge=1, le=256)] = 1
    size_mb: Annotated[int, Meta(ge=1, le=1 << 26)] = 256
    block_size: Literal[512, 4096] = 512
    listeners: Annotated[int, Meta(ge=1, le=8)] = 1


class Target(Table, frozen=True, kw_only=True):
    """Without `uri`, and without URIs of the clients' own, it is the embedded target."""

    name: Name | None = None
    uri: list[Name] = []
    labels: dict[str, Scalar] = {}
    clients: list[Name] = []
    setup: list[str] = []
    teardown: list[str] = []
    rpc: Name | None = None
    restart_cmd: str | None = None
    connect_cmd: str | None = None
    cpus: Name | None = None
    preconditioned: bool = False


class Setting(Table, frozen=True, kw_only=True):
    name: Name | None = None
    cores: Count | None = None
    cores_up_to: Count | None = None
    scheduler_cores: Count | None = None
    profile: Profile | Name = {}

    @property
    def changes(self) -> Profile:
        """The profile, once the plan's reader has replaced a file's name by its content."""
        assert isinstance(self.profile, dict)
        return self.profile


class Rank(Table, frozen=True, kw_only=True):
    by: Literal["iops", "iops_per_core"] = "iops"
    latency: Latency = "mean"
    limit_us: Annotated[float, Meta(gt=0, le=1e12)] | None = None
    limit: list[str] = []

    def __post_init__(self) -> None:
        """`limit_us` is a short way to write a limit on `latency`."""
        if self.limit_us and (text := f"{self.latency}={self.limit_us:f}us") not in self.limit:
            structs.force_setattr(self, "limit", [*self.limit, text])

    @property
    def limits(self) -> list[Limit]:
        return [limits.parse(text) for text in self.limit]


class Quick(Test, frozen=True, kw_only=True):
    """What --quick changes, beyond what it does to every plan."""

    search: dict[str, Any] | None = None
    embedded: Embedded | None = None


class Plan(Table, frozen=True, kw_only=True):
    """Ready to run: includes, defaults, searches, --quick and flags are worked in."""

    format: int = FORMAT
    title: Name | None = None
    about: str = ""
    untuned: Literal["refuse", "run"] = "refuse"
    embedded: Embedded = Embedded()
    target: list[Target] = []
    setting: list[Setting] = []
    test: list[Test] = []
    rank: Rank | None = None


class PlanFile(Plan, frozen=True, kw_only=True):
    precondition: bool = False
    suites: list[Name] = []
    defaults: Test = Test()
    search: dict[str, Any] = {}
    quick: Quick = Quick()
