"""Child processes that do not outlive us, and waiting that can be stopped."""

import ctypes
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from streammix.errors import RunFailed
from streammix.watch import Stop

POLL_S = 0.02
COMMAND_LIMIT_S = 600
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl

Process = subprocess.Popen[bytes]


def spawn(
    command: Sequence[str | Path],
    out: IO[bytes],
    err: IO[bytes] | None = None,
    env: dict[str, str] | None = None,
    last_signal: int = signal.SIGKILL,
    stdin: int = subprocess.DEVNULL,
) -> Process:
    """A child that the terminal's Ctrl-C misses, and that gets `last_signal` if we are killed."""
    parent = os.getpid()

    def tie_to_parent() -> None:
        _prctl(_PR_SET_PDEATHSIG, int(last_signal))
        if os.getppid() != parent:
            os._exit(1)

    try:
        return subprocess.Popen(
            command,
            stdin=stdin,
            stdout=out,
            stderr=err or out,
            env={**os.environ, **(env or {})},
            start_new_session=True,
            preexec_fn=tie_to_parent,
        )
    except OSError as error:
        raise RunFailed(f"cannot start {command[0]}: {error.strerror}") from error


def kill(process: Process) -> None:
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # a process in the kernel may never end
            process.wait(10)


def wait_until(condition: Callable[[], object], seconds: float, stop: Stop) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        stop.check()
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_S)
    return True


def last_lines(log: IO[bytes], count: int = 3) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - 4096))
    lines = log.read().decode(errors="replace").strip().splitlines()
    return "; ".join(line.strip() for line in lines[-count:])


def shell(command: str, role: str, stop: Stop) -> None:
    """Run a command of the user's. What it leaves in the background stays."""
    with tempfile.TemporaryFile("a+b") as log:
        process = spawn(["/bin/sh", "-c", command], log)
        try:
            if not wait_until(lambda: process.poll() is not None, COMMAND_LIMIT_S, stop):
                raise RunFailed(f"the {role} command `{command}` ran for {COMMAND_LIMIT_S} s")
        finally:
            kill(process)
        if process.returncode:
            failure = f"the {role} command `{command}` ended with status {process.returncode}"
            raise RunFailed(": ".join(filter(None, [failure, last_lines(log)])))
