"""Child processes, and stopping in good order.

A signal only raises a flag. Whatever waits looks at it, so that fio is stopped, targets are put
back and results are saved without an exception arriving in the middle of any of that.
"""

import ctypes
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import IO

from streammix.errors import RunFailed

POLL_S = 0.02
COMMAND_LIMIT_S = 600
_PR_SET_PDEATHSIG = 1
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_prctl = ctypes.CDLL(None).prctl

Process = subprocess.Popen[bytes]


class Interrupted(Exception):
    pass


class _Stop:
    """The first signal asks to stop, the second kills fio, the third gives up cleaning up."""

    def __init__(self) -> None:
        self.signals = 0
        self._ignored = 0

    def listen(self) -> None:
        for number in _SIGNALS:
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._count)

    def _count(self, _number: int, _frame: FrameType | None) -> None:
        self.signals += 1
        if self.signals >= 3:
            raise KeyboardInterrupt

    def check(self) -> None:
        if self.signals and not self._ignored:
            raise Interrupted

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self._ignored += 1
        try:
            yield
        finally:
            self._ignored -= 1


stop = _Stop()


def spawn(
    command: Sequence[str | Path],
    out: IO[bytes],
    err: IO[bytes] | None = None,
    env: dict[str, str] | None = None,
    last_signal: int = signal.SIGKILL,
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
            stdin=subprocess.DEVNULL,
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


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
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


def shell(command: str, role: str) -> None:
    """Run a command of the user's. What it leaves in the background stays."""
    with tempfile.TemporaryFile("a+b") as log:
        process = spawn(["/bin/sh", "-c", command], log)
        try:
            if not wait_until(lambda: process.poll() is not None, COMMAND_LIMIT_S):
                raise RunFailed(f"the {role} command `{command}` ran for {COMMAND_LIMIT_S} s")
        finally:
            kill(process)
        if process.returncode:
            failure = f"the {role} command `{command}` ended with status {process.returncode}"
            raise RunFailed(": ".join(filter(None, [failure, last_lines(log)])))
