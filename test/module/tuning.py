"""A streammix_tgt that is driven as users drive it: through the stock rpc.py and the plugin."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from harness import paths
from harness.target import Target

# `make coverage-module` and `make test-module-asan` vary the target alone, not its hosts.
MODULE_BUILD = Path(os.environ.get("STREAMMIX_MODULE_BUILD", paths.BUILD))
PROFILES = paths.TEMPLATES / "targets"
# SPDK 26.05 takes io_unit_size and num_shared_buffers, and does nothing with them.
HAS_UNITS = not paths.spdk_is_since("26.05")


def reactors(count):
    """Flags for cores 0 to count-1, whatever CPUs this machine lets us use."""
    cpus = sorted(os.sched_getaffinity(0))
    return "--lcores", ",".join(f"{core}@{cpus[core % len(cpus)]}" for core in range(count))


def config_file(path, profile):
    call = {"method": "nvmf_tune_apply", "params": {"profile": profile}}
    path.write_text(json.dumps({"subsystems": [{"subsystem": "nvmf", "config": [call]}]}))
    return path


def changes(answer):
    """A setter's answer as {option: (before, after, status)}."""
    return {c["option"]: (c["before"], c["after"], c["status"]) for c in answer["changes"]}


def notes(answer):
    return {c["option"]: c["note"] for c in answer["changes"] if "note" in c}


def verify_io(fio, subsystem, **options):
    """Writes of every kind (in the capsule, beyond it, beyond MDTS), read back and checked."""
    job = {"rw": "randwrite", "bssplit": "512/20:4k/20:8k/20:16k/20:128k/10:1m/10", "size": "16m"}
    run = fio.run(nvmf_target=subsystem.uri(), iodepth=16, verify="crc32c", **job, **options)
    assert run.job["error"] == 0
    assert run.job["read"]["io_bytes"] == run.job["write"]["io_bytes"] > 8 << 20


class Tuned(Target):
    """On leaving, the target must not have failed.

    A build for coverage or a sanitizer must also stop in order, which is when those report.
    """

    def __init__(self, *args, program=MODULE_BUILD / "bin/streammix_tgt", **options):
        super().__init__(*args, program=program, **options)

    def __exit__(self, *failure):
        is_plain = MODULE_BUILD == paths.BUILD
        status = self.process.poll() if self.process and is_plain else self.stop()
        log = self.log.read_text(errors="replace") if self.log.exists() else ""
        super().__exit__(*failure)
        assert status in (0, None), log

    def rpc_py(self, *words, stdin=""):
        plugin = ["--plugin", "streammix_rpc"]
        command = [sys.executable, paths.RPC_PY, "-s", self.socket, *plugin, *words]
        # Without a cache, each call spends half its time compiling rpc.py's modules.
        env = {**os.environ, "PYTHONPATH": str(paths.ROOT / "rpc"), "PYTHONDONTWRITEBYTECODE": ""}
        env["PYTHONPYCACHEPREFIX"] = str(paths.BUILD / "pycache")
        return subprocess.run(
            list(map(str, command)), input=stdin, env=env, capture_output=True, text=True
        )

    def tune(self, *words, **options):
        done = self.rpc_py(*words, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout) if done.stdout else None

    def tune_tcp(self, *flags):
        return self.tune("nvmf_tune_set_transport", "-t", "TCP", *flags)

    def apply(self, profile, *flags):
        return self.tune("nvmf_tune_apply", "-", *flags, stdin=json.dumps(profile))

    def refusal(self, *words, **options):
        done = self.rpc_py(*words, **options)
        assert (done.returncode, done.stderr) == (1, ""), done.stdout
        return done.stdout

    @contextmanager
    def call_under_way(self, method, params):
        """Sends `params`, which may be JSON text. Yields a function that waits for the response."""
        text = params if isinstance(params, str) else json.dumps(params)
        request = f'{{"jsonrpc": "2.0", "id": 1, "method": "{method}", "params": {text}}}'
        with socket.socket(socket.AF_UNIX) as client, client.makefile() as lines:
            client.connect(str(self.socket))
            client.sendall(request.encode())
            yield lambda: json.loads(lines.readline())

    def error(self, method, params):
        with self.call_under_way(method, params) as response:
            answer = response()
        assert "error" in answer, answer
        return answer["error"]["code"], answer["error"]["message"]

    def transport(self, trtype="TCP"):
        """As SPDK itself reports it."""
        return self.rpc("nvmf_get_transports", trtype=trtype)[0]

    def placement(self):
        """SPDK's own word on ({core: its poll groups, if any}, {sleeping cores})."""
        cores = self.rpc("framework_get_reactors")["reactors"]
        names = {core["lcore"]: [t["name"] for t in core["lw_threads"]] for core in cores}
        groups = {core: [n for n in there if "poll_group" in n] for core, there in names.items()}
        asleep = {core["lcore"] for core in cores if core["in_interrupt"]}
        return {core: found for core, found in groups.items() if found}, asleep
