"""SPDK's unmodified run_nvmf.py from start to end, over real ssh and sudo."""

import os
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from harness.process import spawn, wait_until
from harness.target import JSONRPCClient, RpcError
from perf_script.lab import assert_true_of_the_run, configuration, prepare
from vm import guest

TOOLS = Path("/usr/local/sbin")  # first in the PATH of sshd and of sudo
# docs/perf-script.md lists these.
STAND_INS = {
    "lshw": "echo '{}'",
    "ethtool": "",
    "cpupower": "",
    "set_irq_affinity.sh": "",
    "systemctl": "echo LoadError=not found",
    "cat": """case ${1-} in
        */cpufreq/scaling_governor) echo performance ;;
        */device/numa_node) echo 0 ;;
        *) exec /bin/cat "$@" ;;
        esac""",
}
PROFILE = {
    "iobuf": {"small_pool_count": 2047, "large_pool_count": 255},
    "transports": {"TCP": {"max_queue_depth": 48, "num_shared_buffers": 128}},
    "scheduler": {"name": "dynamic", "period": 300000, "load_limit": 33},
}
PATIENCE = {"nvmf_connect_timeout": "120s", "nvmf_io_timeout": "120s", "nvmf_keep_alive": 0}


@pytest.fixture
def stand_ins():
    guest.run("mount", "-t", "tmpfs", "-o", "mode=755", "stand-ins", TOOLS)
    for name, body in STAND_INS.items():
        (TOOLS / name).write_text(f"#!/bin/sh\n{body}\n")
        (TOOLS / name).chmod(0o755)
    yield
    guest.run("umount", "--lazy", TOOLS)


@pytest.fixture
def quick_sudo():
    """The script calls sudo a hundred times. Code at new addresses must be emulated afresh."""
    assert guest.INSIDE
    rules, pam = Path("/etc/sudoers.d/perf-script"), Path("/etc/pam.d/perf-script")
    rules.write_text("Defaults !use_pty, !fqdn, !syslog, !pam_session, pam_service=perf-script\n")
    rules.chmod(0o440)
    pam.write_text("auth required pam_permit.so\naccount required pam_permit.so\n")
    randomise = Path("/proc/sys/kernel/randomize_va_space")
    before = randomise.read_text().strip()
    guest.write(randomise, 0)
    yield
    guest.write(randomise, before)
    rules.unlink()
    pam.unlink()


@contextmanager
def initiator_host(address, folder, hidden):
    """An sshd that has a folder of its own at `hidden`, as another host would."""
    key, client = folder / "key", Path("/etc/ssh/ssh_config.d/perf-script.conf")
    guest.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    Path("/run/sshd").mkdir(exist_ok=True)
    server = [f"ListenAddress={address}", f"HostKey={key}", f"AuthorizedKeysFile={key}.pub"]
    server += ["PermitRootLogin=yes", "StrictModes=no", "Subsystem=sftp internal-sftp"]
    sshd = ["/usr/sbin/sshd", "-D", "-f", "/dev/null", *(f"-o{option}" for option in server)]
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs own "$0" && exec "$@"', hidden]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex((address, 22)) == 0

    with ExitStack() as undo:
        with Path("/etc/passwd").open("a") as users:
            password = guest.run("openssl", "passwd", "-1", "secret").strip()
            users.write(f"perf:{password}:0:0::{folder}:/bin/sh\n")
        undo.callback(guest.run, "sed", "-i", "/^perf:/d", "/etc/passwd")
        client.write_text(
            f"Host {address}\nIdentityFile {key}\nIdentitiesOnly yes\n"
            f"UserKnownHostsFile {folder}/known\nStrictHostKeyChecking accept-new\n"
        )
        undo.callback(client.unlink)
        process = undo.enter_context(spawn([*hide, *sshd]))
        undo.callback(process.terminate)
        wait_until(listens, "sshd")
        yield


def watch_target(script):
    """The target's last answers. It outlives fio by the script's work on the initiator."""
    methods = ["bdev_get_iostat", "nvmf_get_transports", "framework_get_scheduler", "nvmf_tune_get"]
    answers = {}
    while script.poll() is None:
        with suppress(RpcError, OSError), JSONRPCClient("/var/tmp/spdk.sock") as client:
            answers = {method: client.call(method) for method in methods}
        time.sleep(0.25)
    return answers


@pytest.mark.timeout(900)
def test_the_script_runs_the_mix_on_the_tuned_target(links, stand_ins, quick_sudo, tmp_path):
    near, far = (end.address for end in links["tcp"].ends)
    meters = dict.fromkeys(
        [f"enable_{name}" for name in ("pm", "sar", "pcm", "bandwidth", "dpdk_memory")], False
    )
    host = {"irq_scripts_dir": str(TOOLS)}
    initiator = {"ip": near, "nic_ips": [near], "target_nic_ips": [far], "num_cores": 1}
    keys = configuration(
        target={**host, **meters, "nic_ips": [far], "core_mask": "[1]"},
        initiator1={**host, **initiator, "spdk_dir": str(tmp_path / "spdk")},
        fio={"run_time": 8},
        streammix={"profile": PROFILE, "set": PATIENCE},
    )
    prepared = prepare(tmp_path, keys)
    assert prepared.keys

    log = tmp_path / "script.log"
    with initiator_host(near, tmp_path, hidden=prepared.folder), log.open("w") as output:
        guest.run("bash", "-o", "pipefail", "-c", prepared.command("tar"))
        env = {
            **os.environ,
            "HOME": str(tmp_path),
            "PATH": f"{TOOLS}:/usr/sbin:/usr/bin:/sbin:/bin",
        }
        script = spawn(prepared.command("python3").split(), stdout=output, stderr=output, env=env)
        answers = watch_target(script)
    assert script.returncode == 0, log.read_text()[-8000:]

    counters = answers["bdev_get_iostat"]["bdevs"]
    assert_true_of_the_run(prepared.folder / "results", "22k_4_randrw_m_80", counters)
    assert answers["nvmf_get_transports"][0].items() >= PROFILE["transports"]["TCP"].items()
    assert answers["nvmf_tune_get"]["iobuf"].items() >= PROFILE["iobuf"].items()
    expected = {"scheduler_name": "dynamic", "scheduler_period": 300000, "load_limit": 33}
    assert answers["framework_get_scheduler"].items() >= expected.items()
    assert not Path("/var/tmp/spdk.sock").exists()
