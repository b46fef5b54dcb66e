"""streammix discover: a target's subsystems, their paths, and their namespaces."""

import argparse
import dataclasses
import itertools
import json
from collections.abc import Sequence

from streammix import units
from streammix.api.discover import discover
from streammix.report.content import Table
from streammix.report.terminal import table_text
from streammix.runner.survey import Finding
from streammix.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("host", metavar="HOST", help="HOST[:PORT][/NQN] on TCP, or nvme+rdma://HOST[:PORT]")
    add("--client", metavar="HOST", help="ask from ssh://HOST or a fio server")
    help_ = "how to connect, such as nvmf_hostnqn=NQN"
    add("--set", action="append", default=[], metavar="OPTION=VALUE", help=help_)
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    found = discover(args.host, client=args.client, set=args.set)
    if args.json:
        print(json.dumps({"found": [dataclasses.asdict(one) for one in found]}, indent=2))
        return 0
    for _, own in itertools.groupby(found, lambda one: one.subnqn):
        print(_subsystem(list(own)), end="\n\n")
    print(_sum(found))
    return 0


def _subsystem(found: Sequence[Finding]) -> str:
    reached = next((one for one in found if one.model or one.serial), None)
    title = found[0].subnqn + (f" ({reached.model}, serial {reached.serial})" if reached else "")
    rows = [_row(one) for one in sorted(found, key=lambda one: (not one.nsid, one.nsid))]
    table = table_text(Table(rows)).replace("\n", "\n  ")
    return f"{printable(title)}\n  {table}"


def _row(one: Finding) -> dict[str, str]:
    protection = f", PI type {one.protection_type}" if one.protection_type else ""
    metadata = f"+{one.metadata_size}{protection}" if one.metadata_size else ""
    return {
        "Namespace": str(one.nsid or ""),
        "Size": units.bytes_text(one.capacity) if one.block_size else "",
        "Block": f"{one.block_size}{metadata}" if one.block_size else "",
        "ANA state": one.ana_state,
        "URI": one.uri,
        "Notes": _notes(one),
    }


def _notes(one: Finding) -> str:
    notes = [one.problem or ("" if one.nsid else "no namespace")]
    if one.referral:
        notes.append(f"by a referral to {one.referral}")
    return "; ".join(filter(None, notes))


def _sum(found: Sequence[Finding]) -> str:
    usable = [one for one in found if one.nsid and not one.problem]
    sizes = {one.id: one.capacity for one in usable}
    if not sizes:
        return "No namespace that this host can use. Some targets need --set nvmf_hostnqn=NQN."
    subsystems = units.plural(len({one.subnqn for one in usable}), "subsystem")
    listeners = units.plural(len({one.listener for one in usable}), "listener")
    size = units.bytes_text(sum(sizes.values()))
    return f"{units.plural(len(sizes), 'namespace')} ({size}) in {subsystems}, behind {listeners}."
