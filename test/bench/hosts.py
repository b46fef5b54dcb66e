"""How far apart 16 ssh:// hosts begin their measured time. It needs root.

Each host is a network namespace with its own sshd. They share this machine's clock, which makes
the starts in their reports comparable, and its CPUs, which makes this the hard case.
"""

import json
import os
import tempfile
import time
from pathlib import Path

from cli import servers
from cli.driver import READS, Cli
from harness.target import Target

HOSTS = 16
LOADS = {
    "8,000 IOPS": ["--iops", "8000"],
    "8,000 IOPS, after a ramp": ["--iops", "8000", "--ramp", "500ms"],
    "unpaced": [],
}


def main():
    print("| Load | First to last start | The whole command |\n|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.ssh_star(HOSTS, Path(folder)) as (hub, hosts, ssh),
    ):
        target = Target("--interrupt-mode", memory_mb=2048)
        target.command = [*hub, *target.command]
        with target:
            listener = {"host": servers.HUB_ADDRESS, "port": 4420}
            uri = target.add_subsystem(target.add_bdev("null"), **listener).uri()
            flags = ["--target", uri, "--runtime", "1", *(f"--client={host}" for host in hosts)]
            env = {**os.environ, "STREAMMIX_SSH": ssh}
            for number, (name, load) in enumerate(LOADS.items()):
                began, out = time.monotonic(), Path(folder, f"out{number}")
                command = Cli(folder).start(
                    "run", READS, *flags, *load, out=out, inside=hub, env=env
                )
                command.process.wait()
                reports = [json.loads(f.read_text()) for f in out.glob("runs/0001/*.report.json")]
                assert len(reports) == HOSTS, command.stderr
                starts = [report["groups"][0]["start_unix_s"] for report in reports]
                apart_ms, whole_s = (max(starts) - min(starts)) * 1000, time.monotonic() - began
                print(f"| {name} | {apart_ms:.1f} ms | {whole_s:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
