"""streammix target: the embedded target, until Ctrl-C."""

import argparse
import math
import os
from contextlib import suppress
from pathlib import Path

import msgspec

import streammix_rpc
from streammix import processes, units
from streammix.commands import flags
from streammix.commands.console import Console
from streammix.errors import BadInput, RunFailed
from streammix.plans import places, settings, source
from streammix.plans.schema import Embedded, Profile
from streammix.targets.embedded import LOOPBACK, EmbeddedTarget
from streammix.targets.rpc import RpcError
from streammix.watch import Interrupted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--listen", default=LOOPBACK, metavar="ADDRESS", help="any host may connect (127.0.0.1)")
    add("--port", type=int, default=0, help="default: a free one")
    add("--cpus", type=flags.typed(units.parse_cpus), metavar="LIST", help="default: the first")
    add("--profile", metavar="NAME|FILE", help="a shipped profile, or one for nvmf_tune_apply")
    add = parser.add_argument_group("rarely needed").add_argument
    add("--namespace", choices=("malloc", "null"), help="malloc (the default) holds data")
    add("--subsystems", type=int, metavar="N", help="each with one namespace (1)")
    add("--listeners", type=int, metavar="N", help="ports, each a path to every subsystem (1)")
    add("--size-mb", type=int, metavar="N", help="of each namespace (256)")
    add("--block-size", type=int, choices=(512, 4096), help="default: 512")
    add("--rpc", type=Path, metavar="PATH", help="where to make its RPC socket")


def run(args: argparse.Namespace) -> int:
    given = {k: v for k in Embedded.__struct_fields__ if (v := getattr(args, k)) is not None}
    source.checked(source.Source(), {"embedded": given})
    cpus = args.cpus or places.own_cpus()[:1]
    profile = _checked(args, cpus)
    console = Console()
    with (
        console.stoppable(),
        EmbeddedTarget(
            msgspec.convert(given, Embedded), args.listen, args.port, args.rpc, console.stop
        ) as target,
        suppress(Interrupted),
    ):
        try:
            target.start(cpus, profile)
        except RpcError as error:
            if error.code in (streammix_rpc.BAD_INPUT, streammix_rpc.LACKS_MEMORY):
                raise BadInput(str(error)) from None
            raise
        lines = [*(f"--target {uri}" for uri in target.uris), f"--rpc {target.rpc.socket}"]
        if others := target.addresses[1:]:
            lines.append(f"It also listens on {', '.join(others)}.")
        print("\n".join(["The target is ready; Ctrl-C stops it. Use it with", *lines]), flush=True)
        processes.wait_until(target.death, math.inf, console.stop)
        raise RunFailed(target.death())
    return 0


def _checked(args: argparse.Namespace, cpus: list[int]) -> Profile:
    if args.rpc and os.path.lexists(args.rpc):
        raise BadInput(f"--rpc: {args.rpc} exists")
    try:
        places.check_own_cpus(cpus)
        return settings.read_profile(source.Source(), args.profile) if args.profile else {}
    except ValueError as error:
        raise BadInput(str(error)) from error
