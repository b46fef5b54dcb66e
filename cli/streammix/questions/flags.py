"""The flags of the commands that run I/O: a table, from which help and a plan's keys follow."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from streammix import units
from streammix.errors import BadInput
from streammix.plans import loading, places, source, tests
from streammix.plans.loading import Choices, Keys, Loaded
from streammix.plans.schema import Scalar
from streammix.plans.source import Source
from streammix.text import printable

Text = str | os.PathLike[str]
Counts = int | Sequence[int]
Numbers = float | Sequence[float]
Duration = float | str


class Flags(TypedDict, total=False):
    """SHARED, as the API's keyword arguments. One value stands for a list of one."""

    target: Text | Sequence[Text]
    side_by_side: bool
    client: str | Sequence[str]
    allow_writes: bool
    precondition: bool
    deallocate: bool
    preconditioned: bool
    threads: Counts
    qd: Counts
    iops: float | str | Sequence[float | str]
    speed: Numbers
    scale: str | Sequence[str]
    compress: float
    dedupe: float
    dedupe_unit: str | int
    check: bool
    limit: str | Sequence[str]
    cpus: str
    runtime: Duration
    ramp: Duration
    repeats: int
    rounds: int
    peak_share: float
    step: Duration
    qd_scale: Numbers
    pace: bool
    columns: str
    busiest: Duration
    max_idle: Duration
    span: str | Sequence[str]
    set: Mapping[str, Scalar] | Sequence[str]
    rpc: Text | Sequence[Text]
    restart_cmd: str
    target_cpus: str
    target_cores: Counts
    out: Text
    label: str
    quick: bool


class PlanFlags(Flags, total=False):
    """With OF_PLANS."""

    workload: Text
    test: str | Sequence[str]
    after_sweep: Text
    connections: Counts
    connect_cmd: str
    streams_alone: int


@dataclass(frozen=True)
class Flag:
    """Without a `metavar` it is a switch. `parse` reads its word on a command line.

    `test` or `target` is the key of a plan that it sets.
    """

    name: str
    metavar: str | None
    help: str
    parse: Callable[[str], object] = str
    repeats: bool = False
    has_opposite: bool = False
    test: str | None = None
    target: str | None = None
    group: str | None = None


def spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _list_of(parse: Callable[[str], float], also: float | None = None) -> Callable[[str], object]:
    def convert(text: str) -> list[float]:
        try:
            values = [parse(part) for part in text.split(",")]
        except ValueError:
            values = []
        if not values or not all(0 < value < 1e6 or value == also for value in values):
            raise ValueError(f"{text!r} is not a positive number, or a list: 1,2,4")
        return values

    return convert


def _of_test(name: str, metavar: str | None, help_: str, **more: Any) -> Flag:
    return Flag(name, metavar, help_, test=name, **more)


def _counts(name: str, help_: str) -> Flag:
    return _of_test(name, "N[,N...]", help_, parse=_list_of(int))


def _time(name: str, help_: str) -> Flag:
    return _of_test(name, "TIME", help_, parse=units.parse_seconds)


def _group(title: str, *members: Flag) -> list[Flag]:
    return [replace(flag, group=title) for flag in members]


SPAN = Flag(
    "span",
    "FIRST-LAST",
    "also give results for these steps of a timeline, counted from 1; repeat for several",
    repeats=True,
    test="spans",
)
SHARED = [
    *_group(
        "where",
        Flag(
            "target",
            "[NAME=]URI",
            "a namespace, device or file; repeat for several (default: an embedded target)",
            repeats=True,
        ),
        Flag("side_by_side", None, "test each --target by itself, and compare"),
        Flag("allow_writes", None, "the data on the targets may be destroyed"),
        Flag("precondition", None, "first write twice the capacity", has_opposite=True),
    ),
    *_group(
        "load",
        _of_test(
            "iops", "N[,N...]", "offer this load of a mix, such as 40k", parse=re.compile(",").split
        ),
        _of_test(
            "speed",
            "X[,X...]",
            "times the pace of a timeline, trace or job file; 0 plays a trace as fast as it goes",
            parse=_list_of(float, also=0),
        ),
        _of_test("scale", "JOB", "of a job file, multiply only this job's rate", repeats=True),
        _counts("threads", "threads on each host"),
        _counts("qd", "queue depth of each thread"),
        _time("runtime", "of each point: 30, 500ms, 10m"),
        _time("ramp", "unmeasured time before each point"),
        _of_test("repeats", "N", "runs of each point, for a mean and a spread", parse=int),
    ),
    *_group(
        "written data",
        _of_test("compress", "X", "it compresses by this factor (1)", parse=float),
        _of_test("dedupe", "X", "what is stored deduplicates by this factor (1)", parse=float),
        _of_test("dedupe_unit", "SIZE", "in units of this size (4k)"),
        _of_test("check", None, "check that no write is lost; else status 3", has_opposite=True),
    ),
    *_group(
        "results",
        _of_test(
            "limit",
            "p99=2ms[@NAME]",
            "mean, max or a percentile at most, or iops at least; exit status 3 if one is missed",
            repeats=True,
        ),
        Flag("out", "DIR", "gets results.json, report.html, CSV and the job files"),
        Flag("label", "TEXT", "a name for this result, such as a build's"),
        Flag("quick", None, "a small grid and short points"),
    ),
    *_group(
        "a trace as the workload",
        _of_test("columns", "LIST", "a CSV's columns, with units: device,op,offset,size,time:us"),
        _time("busiest", "only the busiest stretch of this length"),
        _time("max_idle", "cut longer pauses down to this"),
    ),
    *_group(
        "the target's settings and core use",
        Flag("rpc", "PATH|ssh://HOST/PATH", "the target's RPC socket", target="rpc"),
        Flag(
            "restart_cmd",
            "CMD",
            "restarts the target with {mask} and {profile}",
            target="restart_cmd",
        ),
        Flag("target_cpus", "LIST", "the CPUs that the target may be started on", target="cpus"),
        Flag("target_cores", "N[,N...]", "run with the target on this many", _list_of(int)),
    ),
    *_group(
        "rarely needed",
        Flag(
            "client",
            "HOST[=URI,...]",
            "run on ssh://HOST or a fio server, on its own targets if given; repeat for several",
            repeats=True,
            target="clients",
        ),
        _of_test("cpus", "LIST", "pin the threads to these CPUs, such as 4-7"),
        Flag("deallocate", None, "first of all, trim the whole capacity"),
        Flag("preconditioned", None, "it is written: fill nothing", target="preconditioned"),
        _of_test("rounds", "N", "repeat until steady, at most this often", parse=int),
        _of_test("peak_share", "SHARE", "of the peak IOPS, for Max (0.95)", parse=float),
        _time("step", "one length for each step of a timeline"),
        _of_test("qd_scale", "X[,X...]", "on a timeline's QD", parse=_list_of(float)),
        _of_test("pace", None, "keep to a timeline's IOPS caps", has_opposite=True),
        SPAN,
        Flag("set", "OPTION=VALUE", "a fio or engine option", repeats=True),
    ),
]
OF_PLANS = _group(
    "tests",
    Flag("workload", "WORKLOAD", "in place of the default workload"),
    Flag("test", "NAME", "only these tests; * matches anything", repeats=True),
    Flag("after_sweep", "WORKLOAD", "first sweep this workload to steady state"),
    _counts("connections", "per subsystem and host"),
    Flag(
        "connect_cmd",
        "CMD",
        "connects the kernel's initiator with {connections}",
        target="connect_cmd",
    ),
    _of_test("streams_alone", "N", "also run the N largest streams alone", parse=int),
)
_ALL = [*SHARED, *OF_PLANS]


def plan_of_workload(workload: str, given: Mapping[str, Any]) -> Loaded:
    """A plan of one test."""
    keys = {"test": [{}], "quick": {"runtime": 1.0}}
    return loading.load(Source(), keys, choices({**given, "workload": workload}))


def test_keys(given: Mapping[str, Any]) -> Keys:
    keys = {flag.test: given[flag.name] for flag in _ALL if flag.test and flag.name in given}
    test = _options(given.get("set", {})) | keys
    return dict(source.checked(Source(), {"defaults": test})["defaults"])


def choices(given: Mapping[str, Any]) -> Choices:
    shared = {f.target: given[f.name] for f in _ALL if f.target and f.name in given}
    named = [places.split_name(str(text)) for text in listed(given.get("target", []))]
    each = []
    if given.get("side_by_side"):
        rpcs = listed(shared.pop("rpc", [None] * len(named)))
        if len(named) < 2 or len(rpcs) != len(named):
            raise BadInput("--side-by-side takes two or more --target; with --rpc, write a plan")
        each = [{"name": n, "uri": uri, "rpc": r} for (n, uri), r in zip(named, rpcs, strict=True)]
    elif named:
        shared["uri"] = [uri for _, uri in named]
        shared |= {"name": " + ".join(names)} if (names := [n for n, _ in named if n]) else {}
    stated = [{key: value for key, value in one.items() if value} for one in each]
    shared, *each = source.checked(Source(), {"target": [shared, *stated]})["target"]
    return Choices(
        quick=given.get("quick", False),
        test=test_keys(given),
        target=shared,
        side_by_side=each,
        names={} if each else {u: n for n, uris in named for u in places.split_uris([uris])},
        workload=given.get("workload"),
        only=listed(given.get("test", [])),
        precondition=given.get("precondition", False if given.get("preconditioned") else None),
        deallocate=given.get("deallocate", False),
        after_sweep=given.get("after_sweep"),
        target_cores=listed(given.get("target_cores", [])),
    )


def plain(value: Any) -> Any:
    """With lists for sequences, and text for paths."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [plain(item) for item in value]
    if isinstance(value, Mapping):
        return {plain(name): plain(item) for name, item in value.items()}
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if isinstance(value, str) and re.search(r"[\0\ud800-\udfff]", value):
        raise BadInput(f"{printable(value)} is not text in UTF-8, which results and job files hold")
    return value


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _options(pairs: Mapping[str, Scalar] | list[str] | str) -> Keys:
    """The options that have keys of their own go there, so that results are labelled truly."""
    if not isinstance(pairs, Mapping):
        pairs = {
            name.strip(): value for name, _, value in (p.partition("=") for p in listed(pairs))
        }
    options = {name: value for name, value in pairs.items() if name not in tests.OPTION_KEYS}
    keys: Keys = {"set": options} if options else {}
    for option in pairs.keys() - options.keys():
        key, text = tests.OPTION_KEYS[option], str(pairs[option])
        try:
            keys[key] = [int(n) for n in text.split(",")] if key in ("threads", "qd") else text
        except ValueError as error:
            raise BadInput(f"--set {option}: {text!r} is not a number, or a list") from error
    return keys
