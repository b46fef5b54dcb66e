"""streammix doctor: this host against what the engine needs and the published tuning."""

import argparse
import dataclasses
import json

from streammix import checks
from streammix.errors import RunFailed
from streammix.host import Host
from streammix.report.content import Table
from streammix.report.terminal import table_text

_TOPICS = {
    "engine": "What the engine needs",
    "rdma": "For nvme+rdma://",
    "tcp": "The network, against the SPDK NVMe-oF TCP Performance Report 23.09",
    "latency": "For latency tests, from the same report",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    found = [*checks.programs(), *checks.of_host(Host())]
    if args.json:
        print(json.dumps([dataclasses.asdict(check) for check in found], indent=2))
    else:
        print("\n\n".join(_topic(topic, found) for topic in _TOPICS))
        print("\nNothing was changed. Only a line marked `fails` keeps streammix from running.")
    return RunFailed.status if any(check.status == "fails" for check in found) else 0


def _topic(topic: str, found: list[checks.Check]) -> str:
    own = [check for check in found if check.topic == topic]
    rows = [
        {"Check": c.name, "Status": c.status, "Found": c.found, "Wanted": c.wanted} for c in own
    ]
    fixes = [f"    {fix}" for fix in dict.fromkeys(check.fix for check in own if check.fix)]
    advice = ["To mend the differences:", *fixes] if fixes else []
    return "\n".join([f"{_TOPICS[topic]}:", table_text(Table(rows)), *advice])
