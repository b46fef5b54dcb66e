"""Records a live block device's addresses, sizes and times, but no data."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from streammix.errors import BadInput, RunFailed
from streammix.traces import tracefs
from streammix.watch import Watcher

_DEBUGFS = Path("/sys/kernel/debug")
_EVENTS = ("queue", "issue", "requeue", "complete")
_BUFFERS = ("-b", "1024", "-n", "8")  # KiB each, for every CPU
_START_S = _STOP_S = 60


def check(device: Path) -> str | Path:
    """What can be expected to record `device`: the program blktrace, or else tracefs's folder."""
    if not device.is_block_device():
        cause = "is not a block device" if device.exists() else "does not exist"
        raise BadInput(f"{device} {cause}; lsblk -p lists the devices")
    if os.geteuid():
        raise RunFailed("recording a device needs root; run this with sudo")
    program = shutil.which("blktrace") or shutil.which("blktrace", path="/usr/sbin:/sbin")
    if program and (_DEBUGFS / "block").is_dir():
        return program
    if folder := tracefs.root():
        return folder
    raise RunFailed(f"recording needs tracefs; run: mount -t tracefs none {tracefs.ROOTS[0]}")


def record(
    device: Path, seconds: float, folder: Path, watcher: Watcher, warn: Callable[[str], None]
) -> list[str]:
    """The files of a recording. Ctrl-C ends it early, and keeps what it has."""
    if isinstance(tool := check(device), Path):
        recording = tracefs.recording(tool, device, folder / f"{device.resolve().name}.ftrace")
    else:
        recording = _blktrace(tool, device, seconds, folder, warn)
    try:
        with recording as goes_on:
            watcher.say(f"recording {device} for {seconds:g} s; Ctrl-C ends it early")
            deadline, advance = time.monotonic() + seconds, watcher.stage("recording", seconds)
            while time.monotonic() < deadline and goes_on():
                advance(0.1)
    except KeyboardInterrupt:
        warn("interrupted; this is what was recorded until then")
    return sorted(map(str, folder.iterdir()))


@contextmanager
def _blktrace(
    program: str, device: Path, seconds: float, folder: Path, warn: Callable[[str], None]
) -> Iterator[Callable[[], bool]]:
    """Gives a function that waits for a moment, and says whether blktrace still runs."""
    name = device.resolve().name
    masks = [word for event in _EVENTS for word in ("-a", event)]
    # -w ends it, and frees the device for the next recording, even if this process is killed.
    limit = ("-w", str(int(seconds) + _START_S))
    command = [program, "-d", str(device.resolve()), "-D", str(folder), "-o", name]
    with subprocess.Popen(
        [*command, *masks, *_BUFFERS, *limit],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:

        def goes_on() -> bool:
            time.sleep(0.1)
            return process.poll() is None

        try:
            _wait_for_start(process, folder / f"{name}.blktrace.0")
            yield goes_on
        finally:
            output = _stop(process)
            if process.returncode or not any(folder.iterdir()) or "FAILED" in output:
                raise RunFailed(f"blktrace could not record {device}: {_cause(output, device)}")
            if (found := re.search(r"\(dropped (\d+)\)", output)) and (dropped := int(found[1])):
                warn(f"the kernel dropped {dropped:,} events; record to a faster disk with --keep")


def _wait_for_start(process: subprocess.Popen[str], first_file: Path) -> None:
    deadline = time.monotonic() + _START_S
    while process.poll() is None and not first_file.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    time.sleep(0.2)  # it opens its files just before it starts, and gives no other sign


def _stop(process: subprocess.Popen[str]) -> str:
    process.send_signal(signal.SIGINT)
    try:
        return process.communicate(timeout=_STOP_S)[0]
    except subprocess.TimeoutExpired:
        process.kill()
        return process.communicate()[0]


def _cause(output: str, device: Path) -> str:
    first = next(iter(output.strip().splitlines()), "it printed nothing")
    if "not permitted" in output:
        return f"{first} (a kernel in lockdown, as under Secure Boot, forbids it; try biosnoop)"
    if "busy" in output or "File exists" in output:
        return f"{first} (is another blktrace running on {device}?)"
    return first
