"""The examples that end each command's --help."""

_URI = "nvme+tcp://192.0.2.1/nqn.2016-06.io.spdk:cnode1/1"

EXAMPLES = {
    "import": [
        "disk.blktrace.0 --mix disk.mix --timeline disk.csv",
        "day.csv.gz --busiest 10m --replay peak.replay",
        "iostat.log --device dm-3 --timeline day.csv",
    ],
    "capture": ["/dev/nvme0n1 --runtime 1m --reduction --mix disk.mix"],
    "run": ["retail-web", f"retail-web --iops 40k --limit p99=2ms --allow-writes --target {_URI}"],
    "curve": [
        "retail-web --limit p99=2ms",
        "day.csv --limit p99=2ms --allow-writes --side-by-side --target URI --target URI",
    ],
    "compare": ["before after", "retail-web --allow-writes --target URI --target URI"],
    "tune": ["retail-web --budget 10m"],
    "sweep": ["retail-web --quick"],
    "suite": ["corners --dry-run"],
    "matrix": ["plan.toml --allow-writes", "search --workload sql-oltp"],
    "analyze": ["points.csv"],
    "report": ["tcp rdma --out both"],
    "target": ["--listen 192.0.2.1 --port 4420"],
    "perf-script": ["config.json"],
    "discover": ["192.0.2.1", "nvme+rdma://192.0.2.1:8009 --json"],
    "doctor": ["--json"],
    "workloads": [""],
    "path": ["engine"],
    "completion": ["bash >~/.local/share/bash-completion/completions/streammix"],
}


def epilog(command: str) -> str:
    lines = (f"  streammix {command} {one}".rstrip() for one in EXAMPLES.get(command, ()))
    return "\n".join(["examples:", *lines])
