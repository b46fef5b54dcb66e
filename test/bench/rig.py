"""One run of one contender: pinned to the first core, against a target on the last.

IOPS are the target's own counts over a window that opens once the load is steady, so every
contender is measured in the same way and start-up is in no figure but its own.
"""

import contextlib
import copy
import ctypes
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from bench import machine
from harness import paths
from harness.process import spawn
from harness.target import Target

WARM_UP_S = 0.1
LONGEST_WAIT_S = 60


@dataclass(frozen=True)
class Setting:
    """The far end. Without subsystems there is none, and fio's own count is taken."""

    subsystems: int = 1
    veth: bool = False
    program: Path = paths.STOCK_TARGET


def cpu_seconds(pid):
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def resident_mb(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(map(int, re.findall(r"(?:VmHWM|HugetlbPages):\s+(\d+)", status))) * 1024 / 1e6


def over_windows(windows):
    iops, busy = map(statistics.fmean, zip(*windows, strict=True))
    return {"iops": iops, "busy_us": busy / iops * 1e6}


class Rig(contextlib.AbstractContextManager):
    def __init__(self, folder, seconds, extra):
        self.folder = Path(folder)
        self.seconds = seconds
        self.extra = extra  # more options for our engine
        self.cpu, *_, self.target_cpu = sorted(os.sched_getaffinity(0))
        self.has_hugepages = machine.has_hugepages()
        self.meter = paths.BUILD / "bench/idle_meter.so"
        self._undo = contextlib.ExitStack()
        self.setting = self.target = self.link = self.subsystems = None

    def __exit__(self, *_):
        self._undo.close()

    @property
    def idle_file(self):
        return self.folder / "idle"

    @property
    def output(self):
        return self.folder / "output"

    def lane(self, number):
        """The same target, with other files: for a contender that is alive beside others."""
        lane = copy.copy(self)
        lane.folder = self.folder / str(number)
        lane.folder.mkdir(exist_ok=True)
        return lane

    def prepare(self, setting):
        """The last target ends first, since it polls."""
        if setting == self.setting:
            return
        self._undo.close()
        self.setting, self.link, self.subsystems = None, machine.Link(), []
        if setting.veth:
            self.link = self._undo.enter_context(machine.veth_pair())
        if setting.subsystems:
            self._start_target(setting)
        self.setting = setting

    def _start_target(self, setting):
        self.target = Target(program=setting.program)
        self.target.command[:0] = self.link.at_target
        self._undo.enter_context(self.target)
        self.target.rpc("nvmf_create_transport", trtype="TCP", max_queue_depth=256)
        for _ in range(setting.subsystems):
            bdev = self.target.add_bdev("null", size_mb=65536)
            where = {"host": self.link.host, "port": self.link.port}
            self.subsystems.append(self.target.add_subsystem(bdev, **where))

    def limits(self, subsystems):
        """With no target to watch, fio ends by itself."""
        if subsystems:
            return {}
        return {"ramp_time": f"{WARM_UP_S * 1e3:.0f}ms", "runtime": f"{self.seconds * 1e3:.0f}ms"}

    @contextlib.contextmanager
    def running(self, command):
        self.idle_file.write_bytes(bytes(8))
        pinned = [*self.link.at_initiator, "taskset", "-c", self.cpu]
        metered = ["env", f"LD_PRELOAD={self.meter}", f"IDLE_METER_FILE={self.idle_file}"]
        env = {**os.environ, "XDG_RUNTIME_DIR": self.folder, "RUNTIME_DIRECTORY": self.folder}
        with self.output.open("w") as out:
            where = {"stdout": out, "stderr": out, "cwd": self.folder, "env": env}
            process = spawn([*pinned, *metered, *command], stdin=subprocess.DEVNULL, **where)
        try:
            yield process
        except Exception as error:
            error.add_note(f"{' '.join(map(str, command))}\n{self.output.read_text()}")
            raise
        finally:
            process.kill()
            process.wait()

    def check(self, contender, setting):
        """Raises Unavailable if this machine cannot run it."""
        if contender.needs_hugepages and not self.has_hugepages:
            raise machine.Unavailable("needs hugepages: HUGEPAGES=1 reserves them, as root")
        self.prepare(setting)

    @contextlib.contextmanager
    def loading(self, contender):
        """Yields its process once the load is steady, and the seconds to its first I/O."""
        command = contender.command(self, self.subsystems)
        _, before = self._counted()
        began = time.monotonic()
        with self.running(command) as process:
            # The bdev plugin reads a few blocks when it attaches, long before its job starts.
            self._await_ios(process, before + (100 if contender.needs_hugepages else 1))
            start_s = time.monotonic() - began
            time.sleep(WARM_UP_S)
            yield process, start_s

    def measure(self, contender, setting, seconds=None):
        """The figures of one run, by name."""
        self.prepare(setting)
        if not setting.subsystems:
            return self._measure_alone(contender.command(self, self.subsystems))
        with self.loading(contender) as (process, start_s):
            figures = over_windows([self.window(process, seconds or self.seconds)])
            figures |= {"start_s": start_s, "resident_mb": resident_mb(process.pid)}
            process.send_signal(signal.SIGINT)
            process.wait(LONGEST_WAIT_S)
            return figures | contender.latency(self)

    def _measure_alone(self, command):
        with self.running(command) as process:
            assert process.wait(self.seconds + LONGEST_WAIT_S) == 0
        (job,) = json.loads((self.folder / "fio.json").read_text())["jobs"]
        iops = job["read"]["iops"] + job["write"]["iops"]
        return {"iops": iops, "busy_us": (job["usr_cpu"] + job["sys_cpu"]) / 100 / iops * 1e6}

    def _counted(self):
        """The target's clock, and the I/Os that it has done."""
        stat = self.target.rpc("bdev_get_iostat")
        ios = sum(bdev["num_read_ops"] + bdev["num_write_ops"] for bdev in stat["bdevs"])
        return stat["ticks"] / stat["tick_rate"], ios

    def _await_ios(self, process, count):
        deadline = time.monotonic() + LONGEST_WAIT_S
        while self._counted()[1] < count:
            assert process.poll() is None and time.monotonic() < deadline, "it did no I/O"
            time.sleep(0.01)

    def _sample(self, pid):
        idle_s = int.from_bytes(self.idle_file.read_bytes(), sys.byteorder) / 1e9
        return time.monotonic(), cpu_seconds(pid) - idle_s, *self._counted()

    def window(self, process, seconds):
        """IOPS, and the busy share of the initiator's time."""
        first = self._sample(process.pid)
        time.sleep(seconds)
        wall_s, busy_s, target_s, ios = (
            b - a for a, b in zip(first, self._sample(process.pid), strict=True)
        )
        assert process.poll() is None, "it ended early"
        return ios / target_s, busy_s / wall_s
