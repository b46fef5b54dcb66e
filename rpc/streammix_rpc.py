"""The rpc.py plugin for streammix_tgt: PYTHONPATH=rpc rpc.py --plugin streammix_rpc METHOD ...

Importing it needs no SPDK, so that other programs can use core_use(), latency() and the like.
The target does all the checking of options; this side only carries them there.
"""

import argparse
import dataclasses
import itertools
import json
import operator
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

Json = dict[str, Any]

# Error codes of the tuning methods.
BAD_INPUT = -32602
NO_SUCH_METHOD = -32601
NEEDS_RESTART = -1
LACKS_MEMORY = -12
HOSTS_CONNECTED = -16
TIMED_OUT = -110
CHANGE_UNDER_WAY = -115

MODULE_MISSING = (
    "this target does not have the streammix tuning module; run streammix_tgt in place of "
    "nvmf_tgt (`make` leaves it in build/bin, and it takes the same flags and files), or link "
    "the module into your own target (docs/tuning.md)"
)

# SPDK's server drops a connection whose request passes 32 KB.
MAX_PROFILE_BYTES = 16 * 1024
_MAX_PROFILE_FILE_BYTES = 1 << 20
_SPARE_KEEP_MS = 5000


@dataclasses.dataclass(frozen=True)
class CoreUse:
    """Averages over an interval, in cores. A ratio is None if its divisor is 0.

    cores_occupied: the target's cores that were awake, with or without work.
    cores_busy:     the part of that time in which they found work.
    host_cpu:       all CPU use on the target's host, the network stack's included.
    iops_per_core:  IOPS over host_cpu, as in SPDK's performance reports.
    """

    seconds: float
    cores_occupied: float
    cores_busy: float
    host_cpu: float
    host_cpus: int
    iops: float
    iops_per_core: float | None
    iops_per_occupied_core: float | None


def core_use(before: Mapping[str, Any], after: Mapping[str, Any]) -> CoreUse:
    """The use between two results of nvmf_tune_get_stats. ValueError if they span no interval."""
    elapsed_us = after["uptime_us"] - before["uptime_us"]
    if after["pid"] != before["pid"] or elapsed_us <= 0:
        raise ValueError("the target restarted between the two samples, or they are out of order")

    def per_us(counter: str) -> float:
        first, last = (sum(core[counter] for core in s["cores"]) for s in (before, after))
        return float((last - first) / elapsed_us)

    occupied = per_us("busy_us") + per_us("idle_us")
    host_cpu = (after["host"]["busy_us"] - before["host"]["busy_us"]) / elapsed_us
    iops = per_us("ios") * 1e6
    return CoreUse(
        seconds=elapsed_us / 1e6,
        cores_occupied=occupied,
        cores_busy=per_us("busy_us"),
        host_cpu=host_cpu,
        host_cpus=after["host"]["cpus"],
        iops=iops,
        iops_per_core=iops / host_cpu if host_cpu > 0 else None,
        iops_per_occupied_core=iops / occupied if occupied > 0 else None,
    )


TAIL_SHARE = 0.01
MOST_KEEP_S = 100_000


@dataclasses.dataclass(frozen=True)
class Stage:
    """`tail_us` is the stage's mean in the slowest 1% of the requests."""

    stage: str
    mean_us: float
    tail_us: float


@dataclasses.dataclass(frozen=True)
class Requests:
    """Those of one direction, with more than half of `size` bytes and up to it; or all of them.

    bdev_us: their mean time in the bdev layer, as bdev_get_iostat counts it.
    """

    direction: str
    size: int | None
    ios: int
    mean_us: float
    tail_us: float
    bdev_us: float
    stages: list[Stage]


@dataclasses.dataclass(frozen=True)
class Latency:
    """Where requests spent their time in the target. `total` is None if there were none.

    polls:  false under --interrupt-mode, where the wait for a core cannot be seen.
    missed: requests that are in no figure, as too many were being timed.
    """

    seconds: float
    polls: bool
    missed: int
    total: Requests | None
    requests: list[Requests]


def _requests(
    direction: str, size: int | None, buckets: list[list[int]], names: list[str]
) -> Requests:
    ios, bdev_us, *sums_us = (sum(column) for column in list(zip(*buckets, strict=True))[1:])
    left = tail_ios = ios * TAIL_SHARE
    tails_us = [0.0] * len(names)
    for _, same in itertools.groupby(sorted(buckets, reverse=True), key=lambda bucket: bucket[0]):
        _, count, _, *times_us = (sum(column) for column in zip(*same, strict=True))
        taken = min(count, left)
        left -= taken
        for index, time_us in enumerate(times_us):
            tails_us[index] += time_us / count * taken / tail_ios
    stages = [
        Stage(name, round(sum_us / ios, 2), round(tail_us, 2))
        for name, sum_us, tail_us in zip(names, sums_us, tails_us, strict=True)
    ]
    mean_us, tail_us = round(sum(sums_us) / ios, 2), round(sum(tails_us), 2)
    return Requests(direction, size, ios, mean_us, tail_us, round(bdev_us / ios, 2), stages)


def latency(before: Mapping[str, Any], after: Mapping[str, Any]) -> Latency:
    """What lies between two results of nvmf_tune_get_latency. ValueError if timing had stopped."""
    elapsed_us = after["elapsed_us"] - before["elapsed_us"]
    if after["since_us"] != before["since_us"] or elapsed_us <= 0:
        raise ValueError("the target restarted, or stopped timing, between the two samples")
    earlier = {
        (kind["direction"], kind["size"], index): sums
        for kind in before["requests"]
        for index, *sums in kind["buckets"]
    }
    gained: dict[tuple[str, int], list[list[int]]] = {}
    for kind in after["requests"]:
        key = kind["direction"], kind["size"]
        for index, *sums in kind["buckets"]:
            old = earlier.get((*key, index), [0] * len(sums))
            if sums[0] > old[0]:
                gained.setdefault(key, []).append([index, *map(operator.sub, sums, old)])
    names, everything = after["stages"], list(itertools.chain(*gained.values()))
    return Latency(
        seconds=elapsed_us / 1e6,
        polls=after["polls"],
        missed=after["missed"] - before["missed"],
        total=_requests("all", None, everything, names) if everything else None,
        requests=[_requests(way, size or None, b, names) for (way, size), b in gained.items()],
    )


def refused_key(message: str) -> tuple[tuple[str, ...], str]:
    """The key that a message of BAD_INPUT or LACKS_MEMORY begins with, and the cause after it."""
    key, _, cause = message.partition(": ")
    return tuple(key.split(".")), cause


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is given twice")
        found[key] = value
    return found


def read_profile(path: str | Path) -> Json:
    """A profile file, or standard input for "-". ValueError names the file and the fault."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(_MAX_PROFILE_FILE_BYTES + 1)
        if len(data) > _MAX_PROFILE_FILE_BYTES:
            raise ValueError("too large for a profile")
        profile = json.loads(data, object_pairs_hook=_without_repeats)
        size = len(json.dumps(profile, indent=2, allow_nan=False))
    except OSError as error:
        raise ValueError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: not a valid profile: {error}") from None
    if not isinstance(profile, dict):
        raise ValueError(f"{path}: a profile is a JSON object, as nvmf_tune_get prints")
    if size > MAX_PROFILE_BYTES:
        raise ValueError(f"{path}: a profile holds at most {MAX_PROFILE_BYTES} bytes")
    return profile


def _rpc_exception() -> Any:
    """rpc.py prints this exception's message and exits with 1."""
    return sys.modules["spdk.rpc.client"].JSONRPCException


def _fail(message: str) -> NoReturn:
    raise _rpc_exception()(f"streammix: {message}")


def _error_code(message: str) -> int | None:
    """SPDK's client gives the error object only as the tail of a text."""
    try:
        return int(json.loads(message.rpartition("\nresponse:\n")[2])["code"])
    except (ValueError, KeyError, TypeError):
        return None


def _host_nqns(client: Any) -> Iterator[str]:
    """SPDK's public C interface does not give a host's NQN; its RPCs do."""
    for subsystem in client.call("nvmf_get_subsystems"):
        nqn = subsystem["nqn"]
        for controller in client.call("nvmf_subsystem_get_controllers", {"nqn": nqn}):
            yield f"controller {controller['cntlid']} of {nqn} is host {controller['hostnqn']}"


def _call(args: argparse.Namespace, method: str, params: Json | None = None) -> Any:
    try:
        return args.client.call(method, params)
    except _rpc_exception() as error:
        code = _error_code(error.message)
        if code == NO_SUCH_METHOD:
            _fail(MODULE_MISSING)
        if code == HOSTS_CONNECTED:
            error.message = "\n".join([error.message, *_host_nqns(args.client)])
        raise


def _print(result: Any) -> None:
    if result is not None:  # rpc.py's own --dry-run has no result
        print(json.dumps(result, indent=2))


def _literal(text: str) -> Any:
    """A number or boolean if it reads as one. Other text goes as it is, for the target to judge."""
    try:
        return int(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)


def _names(text: str) -> list[str]:
    return [] if text in ("", "none") else text.split(",")


class _SetterParser(argparse.ArgumentParser):
    """Sends flags that it does not know too, so that the target answers with the nearest name."""

    # Apart from rpc.py's own dry_run and timeout.
    PREFIX = "tune:"

    def add_param(self, *flags: str, **options: Any) -> None:
        name = flags[-1].lstrip("-").replace("-", "_")
        if options.get("action") != "store_true":
            options.setdefault("type", _literal)
            options.setdefault("metavar", "N")
        self.add_argument(*flags, dest=self.PREFIX + name, default=argparse.SUPPRESS, **options)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        for word in args:
            flag = word.partition("=")[0]
            if flag.startswith("--") and flag != "--" and flag not in self._option_string_actions:
                self.add_param(flag, nargs="?", const=True, help=argparse.SUPPRESS)
        return super().parse_known_args(args, namespace)


def _params(args: argparse.Namespace) -> Json:
    prefix = _SetterParser.PREFIX
    return {k.removeprefix(prefix): v for k, v in vars(args).items() if k.startswith(prefix)}


def _set(args: argparse.Namespace) -> None:
    _print(_call(args, args.called_rpc_name, _params(args)))


def _apply(args: argparse.Namespace) -> None:
    try:
        profile = read_profile(args.profile)
    except ValueError as error:
        _fail(str(error))
    _print(_call(args, "nvmf_tune_apply", {"profile": profile, **_params(args)}))


def _get(args: argparse.Namespace) -> None:
    _print(_call(args, args.called_rpc_name))


def _row(cells: Sequence[str]) -> str:
    return "".join(f"{cell:>16}" for cell in cells)


def _use_row(use: CoreUse) -> str:
    per_core = "-" if use.iops_per_core is None else f"{use.iops_per_core:.0f}"
    cores = [f"{use.cores_occupied:.2f}", f"{use.cores_busy:.2f}"]
    return _row([*cores, f"{use.host_cpu:.2f} of {use.host_cpus}", f"{use.iops:.0f}", per_core])


def _sample(args: argparse.Namespace) -> None:
    if not 0.1 <= args.interval <= 86400 or args.count < 1:
        _fail("--interval must be 0.1 to 86400 seconds, and --count at least 1")
    before = _call(args, "nvmf_tune_get_stats")
    if before is None:
        return
    if not args.json:
        print(_row(["cores occupied", "cores busy", "host CPU", "IOPS", "IOPS per core"]))
    told: dict[int, str] = {}
    for _ in range(args.count):
        time.sleep(args.interval)
        after = _call(args, "nvmf_tune_get_stats")
        use = core_use(before, after)
        print(json.dumps(dataclasses.asdict(use)) if args.json else _use_row(use), flush=True)
        reasons = {core["lcore"]: core["reason"] for core in after["cores"] if core.get("reason")}
        for lcore, reason in reasons.items() - told.items():
            print(f"core {lcore} is kept up: {reason}", file=sys.stderr)
        before, told = after, reasons


def _latency_table(found: Latency) -> Iterator[str]:
    if not found.total:
        yield "no requests"
        return
    names = [stage.stage for stage in found.total.stages]
    yield _row(["requests", "IOPS", "µs in all", *names])
    for kind in [*found.requests, found.total]:
        name = f"{kind.size / 1024:g}k {kind.direction}" if kind.size else kind.direction
        means = [kind.mean_us, *(stage.mean_us for stage in kind.stages)]
        tails = [kind.tail_us, *(stage.tail_us for stage in kind.stages)]
        yield _row([name, f"{kind.ios / found.seconds:.0f}", *(f"{us:.1f}" for us in means)])
        yield _row(["slowest 1%", "", *(f"{us:.1f}" for us in tails)])


def _get_latency(args: argparse.Namespace) -> None:
    if not 0.1 <= args.interval <= 86400:
        _fail("--interval must be 0.1 to 86400 seconds")
    keep = {"keep_ms": round(1000 * args.interval) + _SPARE_KEEP_MS}
    before = _call(args, "nvmf_tune_get_latency", keep)
    if before is None:
        return
    time.sleep(args.interval)
    try:
        found = latency(before, _call(args, "nvmf_tune_get_latency", {"keep_ms": 1}))
    except ValueError as error:
        _fail(str(error))
    if args.table:
        print(*_latency_table(found), sep="\n")
    else:
        _print(dataclasses.asdict(found))


def _add_setter(
    subparsers: Any, name: str, func: Callable[[argparse.Namespace], None], summary: str
) -> _SetterParser:
    stock_class, subparsers._parser_class = subparsers._parser_class, _SetterParser
    parser: _SetterParser = subparsers.add_parser(
        name, prog=f"rpc.py {name}", help=summary, description=summary, allow_abbrev=False
    )
    subparsers._parser_class = stock_class
    parser.set_defaults(func=func)
    parser.add_param("--dry-run", action="store_true", help="Show the difference; change nothing")
    parser.add_param("--disconnect", action="store_true", help="Drop the hosts if that is needed")
    parser.add_param("--timeout-ms", help="For hosts to leave and threads to move (default 10000)")
    return parser


def _add_transport_flags(parser: _SetterParser, create: argparse.ArgumentParser) -> None:
    """The flags of this SPDK's own nvmf_create_transport, with booleans that go both ways."""
    for action in create._actions:
        if action.dest == "help" or "VFIO-USER" in (action.help or ""):
            continue
        short = [flag for flag in action.option_strings if not flag.startswith("--")]
        options: Json = {"help": action.help, "required": action.required}
        if action.nargs == 0 and action.const is False:
            # The stock flag turns the option off, so without a value it could mean either.
            options.update(metavar="true|false", help=f"Set {action.dest}")
        elif action.nargs == 0:
            options.update(metavar="true|false", nargs="?", const=True)
        elif action.dest.startswith("masked_"):
            options.update(metavar="LIST|none", type=_names)
        elif action.type is not int:
            options.update(metavar="NAME", type=str)
        parser.add_param(*short, "--" + action.dest.replace("_", "-"), **options)


def _add_scheduler_flags(parser: _SetterParser) -> None:
    cores = "Cores that I/O threads may use: 3, 0-3,8, [0-3], 0xf or all"
    parser.add_param("--cores", type=str, metavar="LIST|MASK", help=cores)
    name = "adaptive, dynamic, static or gscheduler (default dynamic; adaptive with --latency-us)"
    parser.add_param("--name", type=str, metavar="NAME", help=name)
    parser.add_param(
        "--latency-us", help="adaptive: the queueing delay to stay under (default 100)"
    )
    parser.add_param("-p", "--period", help="Microseconds between decisions")
    parser.add_param("--load-limit", help="Load in percent below which a thread is idle")
    parser.add_param("--core-limit", help="Load in percent above which a core takes no thread")
    parser.add_param("--core-busy", help="Load in percent above which a core is saturated")


def spdk_rpc_plugin_initialize(subparsers: Any) -> None:
    summary = "Set transport options, before or after the transport exists"
    setter = _add_setter(subparsers, "nvmf_tune_set_transport", _set, summary)
    _add_transport_flags(setter, subparsers.choices["nvmf_create_transport"])

    summary = "Choose the scheduler, its limits and the cores that I/O threads may use"
    _add_scheduler_flags(_add_setter(subparsers, "nvmf_tune_set_scheduler", _set, summary))

    setter = _add_setter(subparsers, "nvmf_tune_apply", _apply, "Apply a profile, all or nothing")
    setter.add_argument("profile", help="A JSON file, or - for standard input")

    for name, summary in [
        ("nvmf_tune_get", "Show what is in effect, as a profile"),
        ("nvmf_tune_get_stats", "Show each core's state and counters, and the host's CPU time"),
    ]:
        subparsers.add_parser(name, help=summary).set_defaults(func=_get)

    summary = "Measure cores occupied, cores busy, the host's CPU use, IOPS and IOPS per core"
    sample = subparsers.add_parser("nvmf_tune_sample", help=summary, description=summary)
    sample.add_argument("-i", "--interval", type=float, default=1.0, help="Seconds (default 1)")
    sample.add_argument("-n", "--count", type=int, default=1, help="Intervals (default 1)")
    sample.add_argument("--json", action="store_true", help="Print a JSON object an interval")
    sample.set_defaults(func=_sample)

    summary = "Measure where requests spend their time, by size and direction"
    timer = subparsers.add_parser("nvmf_tune_get_latency", help=summary, description=summary)
    timer.add_argument("-i", "--interval", type=float, default=1.0, help="Seconds (default 1)")
    timer.add_argument("--table", action="store_true", help="Print a table in place of JSON")
    timer.set_defaults(func=_get_latency)
