"""The ssh command that reaches another host for as long as one of our commands runs."""

import os
import shlex
from collections.abc import Sequence
from typing import IO

from streammix import processes
from streammix.errors import RunFailed

LOGIN_LIMIT_S = 30
_OPTIONS = (
    "BatchMode=yes",
    "ExitOnForwardFailure=yes",
    "ServerAliveInterval=30",
    "ControlPath=none",  # a shared connection would outlive this command
)


def command(flags: Sequence[str], host: Sequence[str]) -> list[str]:
    """`host` is from places.ssh_host(). A remote command may follow."""
    program = shlex.split(os.environ.get("STREAMMIX_SSH", "ssh"))
    return [*program, *(f"-o{option}" for option in _OPTIONS), *flags, *host]


def failure(host: Sequence[str], log: IO[bytes]) -> RunFailed:
    cause = processes.last_lines(log) or f"no answer in {LOGIN_LIMIT_S} s"
    return RunFailed(f"ssh to {host[-1]} failed (it must need no password): {cause}")
