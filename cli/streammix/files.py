"""Users' files: those that are read whole, and every file that is written."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import platformdirs

from streammix.errors import BadInput, cannot
from streammix.text import decoded


def read_small(path: Path, kind: str, largest_bytes: int) -> bytes:
    """`kind` is such as "a plan". No more than the limit is read, even of a file without end."""
    try:
        with path.open("rb") as file:
            data = file.read(largest_bytes + 1)
    except OSError as error:
        raise cannot(f"read {path}", error) from error
    if len(data) > largest_bytes:
        limit = (
            f"{largest_bytes >> 20} MiB" if largest_bytes >> 20 else f"{largest_bytes >> 10} KiB"
        )
        raise BadInput(f"{path}: {kind} may have {limit} at most")
    return data


def read_text(path: Path, kind: str, largest_bytes: int) -> str:
    return "".join(decoded([read_small(path, kind, largest_bytes)]))


def state_path(name: str) -> Path:
    """For what one command leaves for the next. A container's user may have no home to write in."""
    with suppress(RuntimeError, OSError):
        folder = platformdirs.user_state_path("streammix", ensure_exists=True)
        if os.access(folder, os.W_OK):
            return folder / name
    folder = Path(tempfile.gettempdir(), f"streammix-state-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise BadInput(f"{folder} is another user's; set XDG_STATE_HOME to a folder of your own")
    return folder / name


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuses a path whose writing would destroy a disk or an input, by any of their names."""
    if path.is_block_device():
        raise BadInput(f"cannot write {path}: it is a block device; name a file")
    if path.is_file() and any(other.exists() and path.samefile(other) for other in inputs):
        raise BadInput(f"cannot write {path}: that file is an input; name another")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Open `path` so that a reader, or a crash, finds the old file or the whole new one."""
    try:
        check_output(path)
        if path.exists() and not path.is_file():  # /dev/stdout, a pipe: nothing to replace
            with path.open("w", encoding="utf-8", newline="") as out:
                yield out
            return
        final = path.resolve()
        draft = final.with_name(f".{final.name}.{os.getpid()}")
        try:
            with draft.open("w", encoding="utf-8", errors="replace", newline="") as out:
                yield out
                out.flush()
                os.fsync(out.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise cannot(f"write {path}", error) from error


def write_file(path: Path, text: str) -> None:
    """Replace `path` with `text`, atomically."""
    with replacing(path) as out:
        out.write(text)
