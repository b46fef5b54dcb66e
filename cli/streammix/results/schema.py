"""The content of results.json (docs/results.md)."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from streammix import units
from streammix.analysis.advice import Clues
from streammix.analysis.causes import Why
from streammix.analysis.comparison import Comparison, Reading
from streammix.analysis.demand import Demand
from streammix.analysis.difference import Ratio, Verdict
from streammix.analysis.figures import Figures, Offered, Step, Stream
from streammix.analysis.ranking import Spread
from streammix.analysis.steady import Window
from streammix.analysis.trials import Finding, Outcome, Phase
from streammix.doubts import Doubt
from streammix.plans.schema import Plan, Profile, Rank, Scalar, Target, Test
from streammix.plans.space import Goal, Option
from streammix.plans.tests import Load
from streammix.results.coverage import Coverage
from streammix.results.failovers import Failover, Fence
from streammix.results.integrity import Checked, Evidence, Ratios, Verified

FORMAT = 1

# "partial": some hosts failed. "interrupted": stopped early. Only "ok" counts as a result.
Status = Literal["ok", "partial", "interrupted", "failed"]
Kind = Literal["plan", "curve", "compare", "tune"]
# What a cell's runs are for. A curve finds the "peak" with a full queue, may "saturate" a write
# buffer, and has to "confirm" what its "search" found. The runs of tune's "search" prove nothing.
Role = Literal["measure", "preparation", "peak", "saturate", "search", "confirm"]


class CoreUse(Struct, frozen=True, kw_only=True):
    """The target's CPU use, in cores. None is what this kind of target does not tell."""

    source: Literal["streammix", "spdk", "host"]
    occupied: float | None
    busy: float | None
    host: float | None
    includes_initiator: bool
    iops: float | None = None  # of all jobs at that time, if the point is one job of several
    # Start and length in seconds, cores occupied, cores busy. Of one run, if its cores can change.
    over_time: list[tuple[float, float, float, float]] = []


class Host(Struct, frozen=True, kw_only=True):
    name: str
    error: str | None = None
    total: Figures | None = None
    streams: list[Stream] = []


class Check(Struct, frozen=True, kw_only=True):
    """One piece of evidence at one point: a limit's text, or a name from results/judge.py.

    `held` is None if it cannot be judged, and `doubt` says why.
    """

    limit: str
    measured: float | None
    bound: float
    held: bool | None
    doubt: Literal["samples", "absent", "clock", "initiator", "offered"] | None = None


class Drift(Struct, frozen=True):
    """The median latency in each third of a run, and the IOPS in its last quarter."""

    thirds_us: tuple[float, float, float]
    late_iops: float


class Stall(Struct, frozen=True):
    """A time in which I/O was outstanding and none completed. `time` is its time of day."""

    start_s: float
    seconds: float
    time: str | None = None


class Outage(Struct, frozen=True):
    """A time in which a target was out of reach."""

    target: str
    start_s: float
    seconds: float
    time: str | None = None


class Acted(Struct, frozen=True):
    """One of a test's `during`, and when it was really begun."""

    text: str
    start_s: float
    time: str


def failures(count: int) -> str:
    return f"{units.plural(count, 'I/O')} failed"


def shortfall(served: float, offered: float) -> str:
    return f"only {units.iops(served)} of {units.iops(offered)} IOPS offered were served"


class Point(Offered, frozen=True, kw_only=True):
    """The figures at one load: of one run, or the average of the runs that count."""

    load: Load
    status: Status = "ok"
    runs: list[int]
    oio: int | None
    wire_qd: int | None
    connections: int | None
    runtime_s: float
    stream_spread: str | None = None
    kernel_io: str | None = None
    congestion: str | None = None
    send: str | None = None
    oversubscribed: bool = False
    total: Figures
    streams: list[Stream]
    steps: Sequence[Step] = []
    groups: list[int] = []
    stalls: list[Stall] = []
    outages: list[Outage] = []
    failovers: list[Failover] = []
    retries: int = 0
    fence: Fence = Fence()
    hosts: list[Host] = []
    namespaces: list[Stream] = []
    names: dict[str, str] = {}  # the user's, of namespaces
    cpu_taken: float | None = None
    kept_waiting: list[str] = []
    cores: CoreUse | None = None
    iops_per_core: float | None = None
    spread: dict[str, Spread] = {}
    warnings: list[str] = []
    doubts: list[Doubt] = []
    flushes: Stream | None = None
    drift: Drift | None = None
    data: Ratios | None = None
    check: Checked | None = None
    verified: Verified | None = None
    coverage: Coverage | None = None
    served: bool | None = None
    checks: list[Check] = []
    why: Why | None = None
    clues: Clues | None = None

    def name_of(self, namespace: str) -> str:
        return self.names.get(namespace, namespace)

    @property
    def parts(self) -> list[Stream]:
        """What a limit can name: its streams, and the flushes that fio's own options add."""
        return [*self.streams, self.flushes] if self.flushes else self.streams

    @property
    def errors(self) -> int:
        """With the flushes that failed, which are in no total."""
        return self.total.errors + (self.flushes.errors if self.flushes else 0)

    @property
    def bytes_written(self) -> int:
        return sum(s.bytes for s in self.streams if (s.pattern or s.name).endswith("write"))

    @property
    def cpu_per_io_us(self) -> float | None:
        """Of the target's cores; of its whole host if it does not tell them."""
        cores = self.cores and (self.cores.occupied or self.cores.host)
        iops = (self.cores and self.cores.iops) or self.total.iops
        return cores * 1e6 / iops if cores and iops else None

    @property
    def rates(self) -> str:
        if self.served is False:
            return shortfall(self.total.iops, self.offered_iops or 0)
        return f"{units.iops(self.total.iops)} IOPS{' offered and served' if self.served else ''}"

    @property
    def headline(self) -> str:
        return self.in_words()

    def in_words(self, *more: str) -> str:
        latency = self.total.latency
        latencies = [f"{name} {units.latency(latency[name])}" for name in (latency.tail, "mean")]
        return "; ".join([", ".join([self.rates, *latencies, *more]), *self.troubles])

    @property
    def troubles(self) -> list[str]:
        found = [failures(self.errors)] if self.errors else []
        if longest := max(self.stalls, key=lambda stall: stall.seconds, default=None):
            lead = f"{len(self.stalls):,} stalls, the longest" if self.stalls[1:] else "one stall"
            when = f"{units.pause(longest.seconds)} at {units.duration(round(longest.start_s, 1))}"
            clock = f" ({units.time_of_day(longest.time)})" if longest.time else ""
            found.append(f"{lead} of {when}{clock}")
        if self.retries:
            found.append(
                f"{self.retries:,} {'retries' if self.retries > 1 else 'retry'} after errors"
            )
        if self.fence.held_writes:
            writes, wait = units.plural(self.fence.held_writes, "write"), self.fence.wait_s
            found.append(f"nvmf_fence held {writes} for up to {units.pause(wait)}, not counted")
        return found


class Run(Struct, frozen=True, kw_only=True):
    """One start of fio on each host. A failed run has no figures."""

    number: int
    load: Load
    round: int
    status: Status
    started: str
    job_files: list[str]
    message: str | None = None
    runtime_s: float | None = None
    iops: float | None = None
    bytes_per_s: float | None = None
    lat_us: float | None = None
    bytes_written: int | None = None
    groups: list[int] = []
    errors: int = 0
    stalls: int = 0
    actions: list[Acted] = []
    iops_per_core: float | None = None
    p99_us: float | None = None
    is_paced: bool = False
    cpu_taken: float | None = None
    kept_waiting: list[str] = []
    initiators_figures: list[str] = []
    readings: list[Reading] = []
    evidence: Evidence | None = None


class Cell(Struct, kw_only=True):
    """One test on one target with one setting."""

    target: str
    setting: str | None
    test: str
    labels: dict[str, Scalar] = {}
    role: Role = "measure"
    is_preparation: bool = False
    status: Literal["pending", "running", "done", "failed", "skipped"] = "pending"
    message: str | None = None
    target_cores: int | None = None
    cores_by: Literal["started", "narrowed"] | None = None
    changes: Profile = {}
    profile: Profile | None = None
    steady: Window | None = None
    demand: Demand | None = None
    points: list[Point] = []
    runs: list[Run] = []
    unfinished: list[Run] = []
    warnings: list[str] = []
    doubts: list[Doubt] = []

    @property
    def place(self) -> tuple[str, str | None, str, Role]:
        """No two cells of a result have the same."""
        return self.target, self.setting, self.test, self.role

    @staticmethod
    def of(target: Target, setting: str | None, test: Test, role: Role = "measure") -> "Cell":
        return Cell(
            target=target.name or "",
            setting=setting,
            test=test.name or "",
            labels=target.labels,
            role="preparation" if test.passes else role,
            is_preparation=bool(test.passes),
        )


class Original(Struct, frozen=True):
    """A target as it was found."""

    cores: list[int]
    profile: Profile | None


class TargetRecord(Struct, kw_only=True):
    name: str
    version: str | None = None
    preconditioned: bool = False
    original: Original | None = None
    restored: bool = True


class Entry(Struct, frozen=True, kw_only=True):
    """A setting at its best load. With no load that holds the limits, it has no place."""

    setting: str
    place: int | None
    tie: bool
    load: Load
    score: Spread
    iops: float
    lat_us: float | None
    to_best: Ratio | None = None
    verdict: Verdict | None = None
    held: bool | None = True


class Ranking(Struct, frozen=True, kw_only=True):
    target: str
    test: str
    rule: Rank
    entries: list[Entry]
    winner_file: str | None


class Capacity(Struct, frozen=True, kw_only=True):
    """The `load` that is safe within the limits, the lowest `beyond` them, and the `faults` there.

    The edge lies between `low` and `high`, which are speeds if there is a speed, and else IOPS.
    `bound` says what kept the answer from being higher.
    """

    target: str
    setting: str | None
    test: str
    iops: float | None
    speed: float | None
    low: float | None = None
    high: float | None = None
    bound: Literal["limits", "sustained", "initiator", "budget", "unjudged"] = "limits"
    peak_iops: float | None
    sustained_iops: float | None = None
    qd: int | None
    load: Load | None
    beyond: Load | None
    faults: list[Check]
    uneven: list[Load] = []  # that held in one run and missed in another
    warnings: list[str]

    @property
    def name(self) -> str:
        return " | ".join(filter(None, [self.target, self.setting]))


class Peak(Struct, frozen=True, kw_only=True):
    """What full queues showed. No load counts whose IOPS would be over `sustained_iops`."""

    iops: float | None = None
    qd: int | None = None
    sustained_iops: float | None = None
    warnings: list[str] = []


class Curve(Struct, kw_only=True):
    """`peaks` and `spent_s` are by the name of each answer, so that a search can go on."""

    limits: list[str]
    need: str | None = None
    subject: str | None = None
    targets: list[Capacity] = []
    peaks: dict[str, Peak] = {}
    spent_s: dict[str, float] = {}
    doubts: list[Doubt] = []
    warnings: list[str] = []


class Tuning(Struct, kw_only=True):
    """`trials` are the search's runs in order, each with the index of each option's value."""

    goal: Goal
    why: Why | None = None  # of the first run
    is_media_bound: bool = False
    options: list[Option] = []
    trials: list[tuple[Phase, tuple[int, ...], Outcome]] = []
    finding: Finding | None = None


class Results(Struct, kw_only=True):
    format: int = FORMAT
    question: Kind | None = None  # None until a folder of an earlier release is migrated
    title: str
    label: str | None = None
    state: Literal["running", "interrupted", "failed", "complete"] = "running"
    started: str
    finished: str | None = None
    command: list[str]
    fingerprint: str
    inputs: list[str] = []
    asked: dict[str, Scalar | None] = {}
    quick: bool = False
    versions: dict[str, str] = {}
    host: dict[str, Any] = {}
    plan: Plan
    targets: list[TargetRecord] = []
    cells: list[Cell] = []
    rankings: list[Ranking] = []
    comparison: Comparison | None = None
    tuning: Tuning | None = None
    errors: list[str] = []
    curve: Curve | None = None
    job_files: dict[str, str] = {}
    folder: str | UnsetType = UNSET  # where its runs' files are; not saved

    def check(self) -> None:
        """Raises ValueError unless the records and the cells are those of the plan."""
        names = [target.name or "" for target in self.plan.target]
        if [record.name for record in self.targets] != names:
            raise ValueError("`targets` are not those of its plan")
        tests = {test.name for test in self.plan.test}
        for cell in self.cells:
            if cell.target not in names:
                raise ValueError(f"its plan has no target {cell.target}")
            if cell.test not in tests:
                raise ValueError(f"its plan has no test {cell.test}")

    @property
    def points(self) -> list[Point]:
        return [point for cell in self.cells for point in cell.points]

    def test_of(self, cell: Cell) -> Test:
        return next(test for test in self.plan.test if test.name == cell.test)
