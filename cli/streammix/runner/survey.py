"""Asks the engine what addresses lead to, from the host that would send the I/O."""

import re
import signal
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from streammix import native, processes
from streammix.errors import BadInput, RunFailed
from streammix.plans import job_files
from streammix.plans.job_files import Option
from streammix.runner import servers
from streammix.runner.outputs import Outputs
from streammix.watch import Stop

# Each connection has a time-out of its own; this is for a fio server that went silent.
LIMIT_S = 600


@dataclass(frozen=True)
class Finding:
    """One namespace behind one listener; with `nsid` 0, a listener that gave none.

    `taken`: a run on the same address would use it. `problem`: why none can, or empty.
    `id` is the same on each path of a namespace. `holds` is None unless it was read.
    """

    uri: str
    listener: str
    subnqn: str
    nsid: int
    id: str
    taken: bool
    problem: str
    referral: str
    model: str
    serial: str
    ana_state: str
    capacity: int
    block_size: int
    metadata_size: int
    protection_type: int
    holds: str | None

    @property
    def place(self) -> str:
        """The part of `id` that stands for any namespace with this subsystem and NSID."""
        return self.id.partition("-")[0]


@dataclass(frozen=True)
class _Answer:
    found: list[Finding]
    error: str | None


def survey(
    options: Sequence[Option], server: str | None, stop: Stop, listing: Literal["all", "contents"]
) -> list[Finding]:
    """`options` are the engine's: the addresses, and how to connect."""
    ours = [("stream_messages", "-"), ("nvmf_list", listing)]
    job = [("ioengine", servers.engine_for(server)), *options, *ours]
    lines = [key if value is None else f"{key}={value}" for key, value in job]
    for line in lines:
        if re.search(r"[\x00-\x1f;#]", line) or len(line) > job_files.LONGEST_LINE:
            raise BadInput(f"a fio job file cannot hold {line[:200]!r}")
    with tempfile.TemporaryDirectory(prefix="streammix-") as folder:
        path = Path(folder, "list.fio")
        path.write_text("\n".join(["[list]", *lines, ""]), errors="surrogateescape")
        outputs = Outputs(path, is_relayed=bool(server))
        with ExitStack() as children:
            flags = servers.Servers([server], children, stop).client_flags(server)
            process = outputs.start([native.fio(), "--readonly", *flags, path], signal.SIGTERM)
            children.callback(processes.kill, process)
            processes.wait_until(lambda: process.poll() is not None, LIMIT_S, stop)
        outputs.collect()
        if outputs.report.exists():
            answer: _Answer = msgspec.json.decode(outputs.report.read_bytes(), type=_Answer)
            if not answer.error:
                return answer.found
        errors = [one for one in outputs.messages() if one.level == "error"]
    if errors:
        raise (BadInput if errors[0].kind == "input" else RunFailed)(errors[0].text)
    raise RunFailed(f"cannot list the namespaces: {'; '.join(outputs.remarks[:3]) or 'no answer'}")
