"""A stable sort of more rows than fit in memory: sorted runs in a temporary file, then a merge."""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from streammix.errors import RunFailed
from streammix.traces.events import Events, Integers, join, stable_order

RUN_ROWS = 1 << 19
BLOCK_ROWS = 1 << 11  # the merge holds at most one block of each run, besides a batch
BATCH_ROWS = 1 << 16
LONG_RUN_ROWS = 1 << 8
IN_MEMORY_BYTES = 1 << 23


def scratch_folder() -> str:
    """/tmp comes last, since it often is memory."""
    usual = "/var/tmp" if os.access("/var/tmp", os.W_OK) else tempfile.gettempdir()
    return os.environ.get("TMPDIR") or usual


@dataclass(frozen=True, order=True, slots=True)
class _Block:
    first_key: int
    position: int  # in the file, and so the tie-break that keeps the sort stable
    size: int


class Sorter:
    """add() rows, then read them with merged()."""

    def __init__(self, key: Callable[[Events], Integers]) -> None:
        self.rows = 0
        self.first_key, self.last_key = 2**63, -(2**63)  # known after flush()
        self._key = key
        self._waiting: list[Events] = []
        self._waiting_rows = 0
        self._blocks: list[_Block] = []
        self._dtype: np.dtype[np.void] | None = None
        self._folder = scratch_folder()
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=self._folder)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, rows: Events) -> None:
        if not len(rows):
            return
        self._dtype = rows.dtype
        self._waiting.append(rows)
        self._waiting_rows += len(rows)
        self.rows += len(rows)
        if self._waiting_rows >= RUN_ROWS:
            self.flush()

    def merged(self) -> Iterator[Events]:
        self.flush()
        held: dict[int, Events] = {}
        fresh_rows = 0
        for block in sorted(self._blocks):
            if fresh_rows >= BATCH_ROWS:
                yield self._take_before(block, held)
                fresh_rows = 0
            self._file.seek(block.position)
            held[block.position] = np.frombuffer(self._file.read(block.size), self._dtype)
            fresh_rows += len(held[block.position])
        if held:
            yield self._take_before(None, held)

    def _sorted(self, parts: list[Events]) -> Events:
        rows = join(parts)
        keys = np.ascontiguousarray(self._key(rows))
        descents = np.count_nonzero(keys[:-1] > keys[1:])
        if not descents:
            return rows
        # Long ascending runs, such as each CPU's file, are quicker merged than sorted.
        is_in_runs = descents * LONG_RUN_ROWS < len(keys)
        return rows.take(np.argsort(keys, kind="stable") if is_in_runs else stable_order(keys))

    def flush(self) -> None:
        """Writes the rows that wait as one sorted run."""
        if not self._waiting:
            return
        run = self._sorted(self._waiting)
        self._waiting, self._waiting_rows = [], 0
        first_key, last_key = self._key(run[[0, -1]]).tolist()
        self.first_key, self.last_key = min(self.first_key, first_key), max(self.last_key, last_key)
        start = self._file.tell()
        for index, key in enumerate(self._key(run[::BLOCK_ROWS]).tolist()):
            first = index * BLOCK_ROWS
            size = min(BLOCK_ROWS, len(run) - first) * run.itemsize
            self._blocks.append(_Block(key, start + first * run.itemsize, size))
        try:
            self._file.write(run.view(np.uint8).data)
            self._file.flush()
        except OSError as error:
            raise RunFailed(
                f"cannot write a temporary file in {self._folder}: {error.strerror}; "
                f"set TMPDIR to a folder with {run.itemsize} bytes free for each event"
            ) from error

    def _take_before(self, unread: _Block | None, held: dict[int, Events]) -> Events:
        """Remove from `held`, and sort, all rows that precede those of the next block."""
        parts = []
        for position in sorted(held):
            rows = held.pop(position)
            count = len(rows)
            if unread:
                limit = unread.first_key + (position < unread.position)
                count = int(np.searchsorted(self._key(rows), limit))
            parts.append(rows[:count])
            if count < len(rows):
                held[position] = rows[count:]
        return self._sorted(parts)
