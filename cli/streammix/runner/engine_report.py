"""The engine's report (docs/engine-report.md), as far as the CLI reads it."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from streammix.analysis.advice import Network
from streammix.analysis.figures import Figures, Offered, Step, Stream
from streammix.analysis.stages import Backlog, Stage
from streammix.results import series
from streammix.results.failovers import Failover, Fence
from streammix.results.integrity import Checked, Ratios, Verified
from streammix.results.schema import Outage

FORMAT = 1


class PathFigures(Stream, frozen=True, kw_only=True, rename={"name": "address"}):
    name: str
    network: Network | None = None
    connected: bool = True
    spdk: bool = False


class Namespace(Stream, frozen=True, kw_only=True):
    paths: list[PathFigures] = []
    capacity: int = 0


class Flushes(Figures, frozen=True, kw_only=True):
    """The engine gives them no rates."""

    bytes: int = 0
    iops: float = 0
    bytes_per_s: float = 0


class Coverage(Struct, frozen=True, kw_only=True):
    touched_bytes: float
    unwritten_share: float | None
    too_small: bool
    room: int
    advance: int
    lap: int


class Replay(Struct, frozen=True):
    addresses: str


class Group(Offered, frozen=True, kw_only=True):
    name: str
    group_index: int = 0
    start_unix_s: float = 0
    elapsed_s: float = 0
    runtime_s: float
    errors: int = 0
    error: str | None = None
    interrupted: bool = False
    jobs: int | None = None
    asked_qd: int | None = None
    wire_qd: int | None = None
    spread: str | None = None
    kernel_io: str | None = None
    congestion: str | None = None
    send: str | None = None
    connections: int | None = None
    total: Figures
    streams: list[Stream]
    steps: Sequence[Step] | None = None
    namespaces: list[Namespace] = []
    outages: list[Outage] = []
    failovers: list[Failover] = []
    retries: int = 0
    fence: Fence = Fence()
    flushes: Flushes | None = None
    stages: list[Stage] | None = None
    backlog_us: Backlog | None = None
    data: Ratios | None = None
    check: Checked | None = None
    verified: Verified | None = None
    coverage: Coverage
    replay: Replay | None = None

    @property
    def reads(self) -> int:
        return sum(stream.ios for stream in self.streams if (stream.pattern or "").endswith("read"))


class Report(Struct, frozen=True):
    format: int
    streammix: str
    fio: str
    spdk: str
    groups: list[Group]


def read(path: Path) -> Report:
    return series.read(path, msgspec.json.Decoder(Report).decode, lambda report: report.groups)
