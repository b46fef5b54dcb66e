"""A plan's tests: from layers of keys to checked tests, and from a test to its loads."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Struct, structs

from streammix import units
from streammix.analysis import steady
from streammix.errors import BadInput
from streammix.plans import data, during, job_files, pacing, replays, workloads
from streammix.plans.schema import TRACE_KEYS, Test
from streammix.plans.source import Source
from streammix.plans.workloads import Workload
from streammix.shapes import Key

DEFAULT_THREADS = 1
DEFAULT_QD = 32
DEFAULT_RUNTIME_S = 30.0
QUICK_RUNTIME_S = 0.3
QUICK_TIMELINE_S = 2.0
_SHORTEST_STEP_S = 0.01

# fio options that would make a result's labels untrue, and the keys that set them.
OPTION_KEYS = {"numjobs": "threads", "iodepth": "qd", "runtime": "runtime", "ramp_time": "ramp"}
OPTION_KEYS["timeout"] = "runtime"
_OPTION_OWNERS = {
    **OPTION_KEYS,
    **dict.fromkeys(workloads.TARGET_OPTIONS, "the target"),
    **dict.fromkeys([*workloads.FILE_OPTIONS, *workloads.FILE_OPTIONS.values()], "the workload"),
    **dict.fromkeys(["stream_mix", "stream_replay", "stream_replay_data"], "the workload"),
    "stream_speed": "speed",
    **dict.fromkeys(["stream_report", "stream_log", "stream_messages"], "--out"),
}
_TIMELINE_KEYS = ("step", "length", "qd_scale", "spans")


class Load(Struct, frozen=True, omit_defaults=True):
    """One point of a test's grid. What a timeline or a job file decides is None."""

    threads: int | None = None
    qd: int | None = None
    qd_scale: float | None = None
    connections: int | None = None
    group: str | None = None
    iops: float | None = None
    speed: float | None = None

    @property
    def asked(self) -> "Load":
        """Without the job file's group, which only the run tells."""
        return structs.replace(self, group=None)

    @property
    def offer(self) -> str:
        if self.speed:
            return f"at {self.speed:g}×"
        if self.speed == 0:
            return "unpaced"
        return f"at {units.iops(self.iops)}" if self.iops else ""

    @property
    def label(self) -> str:
        depth = (f"T{self.threads}" if self.threads else "") + (f"Q{self.qd}" if self.qd else "")
        parts = [
            self.group,
            depth,
            self.qd_scale and f"QD×{self.qd_scale:g}",
            self.connections and units.plural(self.connections, "connection"),
            self.offer,
        ]
        return " ".join(str(part) for part in parts if part) or "as written"


@dataclass(frozen=True)
class Layer:
    """Keys of a test, and where they stand. Later layers win."""

    source: Source
    key: Key
    keys: dict[str, Any]


def refusal(layers: Sequence[Layer], name: str, cause: str) -> BadInput:
    layer = _layer_of(layers, name)
    return layer.source.refuse((*layer.key, name), cause)


def _layer_of(layers: Sequence[Layer], name: str) -> Layer:
    own = next((layer for layer in layers if layer.key[:1] == ("test",)), layers[0])
    return next((layer for layer in reversed(layers) if name in layer.keys), own)


def merged(layers: Sequence[Layer]) -> dict[str, Any]:
    keys = {name: value for layer in layers for name, value in layer.keys.items()}
    options = [pair for layer in layers for pair in layer.keys.get("set", {}).items()]
    return keys | {"set": dict(options)}


def shrunk(keys: dict[str, Any]) -> dict[str, Any]:
    """What --quick does to every test: short runs, and a few values of each axis."""
    quick = {"runtime": QUICK_RUNTIME_S, "ramp": 0, "length": QUICK_TIMELINE_S}
    caps = {"repeats": 2, "rounds": steady.WINDOW, "streams_alone": 2}
    axes = ("threads", "qd_scale", "connections", "iops", "speed")
    depths = keys.get("qd", [])
    return {
        **({} if keys.get("during") else quick),  # its times need the whole run
        **{name: min(keys[name], cap) for name, cap in caps.items() if name in keys},
        **{name: keys[name][:2] for name in axes if name in keys},
        **({"qd": [depths[0], depths[len(depths) // 2], depths[-1]]} if depths else {}),
    }


def build(layers: Sequence[Layer], known: dict[str, Workload]) -> list[Test]:
    """The test, and those for its streams alone. Their workloads are added to `known`."""
    test = msgspec.convert(merged(layers), Test)
    if test.workload is None:
        raise refusal(layers, "workload", "a test needs a workload")
    layer = _layer_of(layers, "workload")
    with layer.source.refusing((*layer.key, "workload")):
        path = layer.source.beside(test.workload)
        workload = known.get(test.workload) or workloads.load(test.workload, path, _cut(test))
    known[test.workload] = workload
    if fault := next(_faults(test, workload, layers), None):
        raise refusal(layers, *fault)
    test = data.completed(_completed(test, workload, layers), workload)
    seconds = seconds_of_run(test, workload)
    if cause := next(during.faults(test, seconds and seconds - ramp_seconds(test, workload)), None):
        raise refusal(layers, "during", cause)
    return [test, *_streams_alone(test, workload, known)]


def _cut(test: Test) -> replays.Cut:
    return replays.Cut(test.columns, test.busiest, test.max_idle)


def _trace_faults(test: Test, workload: Workload) -> Iterator[tuple[str, str]]:
    if not workload.cut:
        for name in (name for name in TRACE_KEYS if getattr(test, name)):
            yield name, f"this is for a trace, and {workload.name} is not one"
        return
    if workload.cut != _cut(test):
        yield "workload", "another test reads this trace otherwise; use streammix import --replay"
    for name in ("namespaces_per_job", "passes", "at_best_of"):
        if workload.replay and getattr(test, name):
            yield name, "this does not go with a trace"


def _faults(test: Test, workload: Workload, layers: Sequence[Layer]) -> Iterator[tuple[str, str]]:
    stated = merged([layer for layer in layers if layer.key != ("quick",)])
    yield from pacing.faults(test, workload)
    yield from _trace_faults(test, workload)
    if workload.kind != "timeline":
        for name in (name for name in _TIMELINE_KEYS if name in stated):
            yield name, f"this is for a timeline, and {workload.name} is not one"
    elif (test.qd and not test.speed) or test.at_best_of:
        cause = f"the timeline {workload.name} has depths of its own"
        yield "workload", f"{cause}; vary them with qd_scale, as `streammix suite replay` does"
    elif test.ramp or test.namespaces_per_job or test.connections:
        name = next(n for n in ("ramp", "namespaces_per_job", "connections") if getattr(test, n))
        yield name, "this does not go with a timeline"
    if workload.kind != "mix" and test.streams_alone:
        yield "workload", "only a mix has streams to run alone"
    if workload.kind == "job" and (test.connections or test.qd_per != "thread" or test.rounds):
        yield "workload", "this test needs a mix or a timeline, not a job file"
    if test.passes and not (workload.mix and len(workload.mix.streams) == 1):
        yield "passes", "passes over the capacity need a workload of one stream"
    if test.rounds and test.repeats > 1:
        yield "repeats", "a test runs either repeats, or rounds until it is steady"
    for span in test.spans:
        try:
            parse_span(span, len(workload.mix.steps) if workload.mix else 0)
        except ValueError as error:
            yield "spans", str(error)
    try:
        units.parse_cpus(test.cpus or "0")
    except ValueError as error:
        yield "cpus", str(error)
    for option, value in test.set.items():
        if owner := _OPTION_OWNERS.get(option):
            yield "set", f"{option} is set through {owner}"
        if not re.fullmatch(r"[\w.-]+", option) or re.search(r"[\n\r#;]", str(value)):
            yield "set", f"a fio job file cannot hold {option!r} = {value!r}"
        if len(f"{option}={value}".encode()) > job_files.LONGEST_LINE:
            yield "set", f"{option} is longer than fio's {job_files.LONGEST_LINE:,} bytes a line"
    yield from data.faults(test)


def parse_span(text: str, steps: int) -> tuple[int, int]:
    """`10-20` or `7`: first and last step, counted from 1."""
    if found := re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text):
        first, last = int(found[1]), int(found[2] or found[1])
        if 1 <= first <= last <= steps:
            return first, last
    raise ValueError(f"{text} is not a span FIRST-LAST within steps 1-{steps}")


def _completed(test: Test, workload: Workload, layers: Sequence[Layer]) -> Test:
    changes: dict[str, Any] = {"name": test.name or workload.name, "length": None}
    if workload.cut and test.pace and not test.speed:  # a record is offered at its own pace
        test = structs.replace(test, speed=[1.0])
    if workload.kind != "job":
        changes["threads"] = test.threads or [DEFAULT_THREADS]
    is_paced = test.iops or (test.speed and not test.qd_scale and workload.kind != "job")
    if is_paced or workload.kind == "trace":
        changes["qd"] = test.qd or [pacing.default_qd(test, workload)]
    if workload.kind == "mix":
        changes.setdefault("qd", test.qd or [DEFAULT_QD])
        changes["runtime"] = test.runtime or (None if test.passes else DEFAULT_RUNTIME_S)
    if workload.kind == "timeline" and workload.mix:
        changes |= _timeline_pace(test, len(workload.mix.steps), layers)
    return structs.replace(test, **changes)


def step_for(length: float, steps: int) -> float:
    return round(max(_SHORTEST_STEP_S, length / steps), 3)


def _timeline_pace(test: Test, steps: int, layers: Sequence[Layer]) -> dict[str, Any]:
    """`length` squeezes the whole timeline, unless the command line gave a step."""
    is_quick = _layer_of(layers, "runtime").key == ("quick",)
    if not test.length or (test.step and _layer_of(layers, "step").source.path is None):
        return {"runtime": None} if is_quick else {}
    step = step_for(test.length, steps)
    if not is_quick:
        return {"step": step}
    return {"step": step, "runtime": test.length if step * steps > 2 * test.length else None}


def _streams_alone(test: Test, workload: Workload, known: dict[str, Workload]) -> Iterator[Test]:
    streams = workload.mix.streams if workload.mix and len(workload.mix.streams) > 1 else ()
    for stream in sorted(streams, key=lambda s: -s.share)[: test.streams_alone]:
        text = f"{stream.size}:{stream.pattern}:1{stream.keys}"
        known[text] = workloads.load(text, Source().beside(text))
        yield structs.replace(test, name=f"{stream.name} alone", workload=text, streams_alone=0)


def _axes(test: Test) -> list[list[Any]]:
    axes: list[Sequence[Any] | None] = [test.threads, test.qd, test.qd_scale, test.connections]
    axes += [None, test.iops, test.speed]
    return [list(dict.fromkeys(axis or [None])) for axis in axes]


def grid_size(test: Test) -> int:
    return 1 if test.at_best_of else math.prod(map(len, _axes(test)))


def loads(test: Test) -> list[Load]:
    """The grid. With `at_best_of`, its one load is not known beforehand."""
    if test.at_best_of:
        return [Load()]
    return [Load(*values) for values in itertools.product(*_axes(test))]


def round_limits(test: Test) -> tuple[int, int]:
    """How many times the grid runs, at least and at most."""
    if test.rounds:
        return min(steady.WINDOW, test.rounds), test.rounds
    return test.repeats, test.repeats


def ramp_seconds(test: Test, workload: Workload) -> float:
    """By the clock. A replay's ramp is in the trace's time."""
    speed = min(test.speed or [0]) if workload.replay else 0
    return (test.ramp or 0) / (speed or 1)


def seconds_of_run(test: Test, workload: Workload) -> float | None:
    """From the first I/O to the last; None where that depends on the target."""
    if workload.kind == "timeline" and workload.mix:
        whole = sum(test.step or step.seconds for step in workload.mix.steps)
        return min(whole, test.runtime or whole)
    if workload.kind == "job":
        return None
    if workload.replay:
        speed = min(test.speed or [0])
        lengths: list[float | None] = [speed and workload.replay.found.seconds / speed]
        lengths.append(test.runtime and test.runtime + ramp_seconds(test, workload))
        return min(filter(None, lengths), default=None)
    return test.runtime + (test.ramp or 0) if test.runtime else None


def options_of(test: Test) -> job_files.Options:
    """Those of `set`, as a job file spells them."""
    return {
        option: None if value == "" else str(int(value) if isinstance(value, bool) else value)
        for option, value in test.set.items()
    }
