"""Records a block device's tracepoints, in an ftrace instance of its own."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from streammix.errors import RunFailed

ROOTS = (Path("/sys/kernel/tracing"), Path("/sys/kernel/debug/tracing"))
_BUFFER_KB = 8192  # for every CPU
_MINOR_BITS = 20
_OF_REQUESTS = ("block_getrq", "block_rq_issue", "block_rq_requeue", "block_rq_complete")
_OF_BIOS = ("block_bio_queue", "block_bio_complete")  # all that dm, md and the like have


def root() -> Path | None:
    return next((path for path in ROOTS if os.path.isdir(path / "events/block")), None)


def _events(device: Path) -> tuple[tuple[str, ...], str]:
    """The tracepoints to record, and their filter. A partition's I/Os show as its disk's."""
    number = device.stat().st_rdev
    disk = Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve()
    within = ""
    if (disk / "partition").exists():
        start, size = (int((disk / name).read_text()) for name in ("start", "size"))
        within = f" && (nr_sector == 0 || (sector >= {start} && sector < {start + size}))"
        disk = disk.parent
    major, minor = map(int, (disk / "dev").read_text().split(":"))
    events = (
        _OF_REQUESTS if (disk / "mq").is_dir() or (disk / "queue/iosched").is_dir() else _OF_BIOS
    )
    return events, f"dev == {major << _MINOR_BITS | minor}{within}"


@contextmanager
def recording(tracefs: Path, device: Path, file: Path) -> Iterator[Callable[[], bool]]:
    """Gives a function to call again and again, which copies events to `file` for a moment."""
    instance = tracefs / "instances" / f"streammix-{os.getpid()}"
    with ExitStack() as stack:
        try:
            events, condition = _events(device)
            instance.mkdir()
            stack.callback(instance.rmdir)
            # Closing this stops the tracing and frees its memory, even if this process is killed.
            (instance / "options/disable_on_free").write_text("1")
            stack.enter_context((instance / "free_buffer").open("wb"))
            (instance / "buffer_size_kb").write_text(str(_BUFFER_KB))
            (instance / "trace_clock").write_text("global")
            (instance / "tracing_on").write_text("0")
            for event in events:
                (instance / "events/block" / event / "filter").write_text(condition)
                (instance / "events/block" / event / "enable").write_text("1")
            pipe = os.open(instance / "trace_pipe", os.O_RDONLY | os.O_NONBLOCK)
            stack.callback(os.close, pipe)
            (instance / "tracing_on").write_text("1")
        except OSError as error:
            raise RunFailed(
                f"tracefs could not record {device}: {error.filename or instance}: {error.strerror}"
            ) from error
        out = stack.enter_context(file.open("wb"))

        def copy_for_a_moment() -> bool:
            deadline = time.monotonic() + 0.1
            while time.monotonic() < deadline:
                if not _copy(pipe, out):
                    time.sleep(0.01)
            return True

        try:
            yield copy_for_a_moment
        finally:
            (instance / "tracing_on").write_text("0")
            while _copy(pipe, out):
                pass


def _copy(pipe: int, out: BinaryIO) -> int:
    try:
        return out.write(os.read(pipe, 1 << 20))
    except BlockingIOError:
        return 0
