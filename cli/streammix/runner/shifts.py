"""Gives each run on a target the blocks after those of the run before, in any command."""

import hashlib
import os
import random
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from streammix import files
from streammix.runner.engine_report import Group

_MIB = 1 << 20
_REMEMBERED_S = 3600  # for so long, the last command's blocks count as still cached


class _Track(msgspec.Struct):
    """Where the next run goes, and what a command's runs took."""

    shift: int
    unix_s: float = 0
    advance: int = 0
    touched_bytes: float = 0


class Shifts:
    """Another user or host has another file, and so starts at a random place."""

    def __init__(self, uris: Sequence[str]) -> None:
        name = hashlib.sha256(os.fsencode("\n".join(sorted(uris)))).hexdigest()[:16]
        self._path = files.state_path(f"blocks-{name}.json")
        last = _Track(random.randrange(1, 1 << 30) * _MIB)
        with suppress(OSError, msgspec.DecodeError):
            last = msgspec.json.decode(self._path.read_bytes(), type=_Track)
        self._last = last if time.time() < last.unix_s + _REMEMBERED_S else _Track(last.shift)
        self._own = _Track(last.shift)

    @property
    def next(self) -> int:
        return self._own.shift

    def note(self, groups: Sequence[Group], warm_up: Sequence[Group] = ()) -> float:
        """Takes a run's groups, and returns the share of its blocks that earlier runs had used."""
        own, found = self._own, [group.coverage for group in groups]
        advance = max(one.advance for one in found)
        is_apart = self._last.advance + own.advance + advance <= min(one.lap for one in found)
        earlier = (self._last.touched_bytes + own.touched_bytes) / max(one.room for one in found)
        own.shift += advance
        own.advance += advance
        own.touched_bytes += sum(group.coverage.touched_bytes for group in (*groups, *warm_up))
        own.unix_s = time.time()
        with suppress(OSError):
            self._path.write_bytes(msgspec.json.encode(own))
        return 0 if is_apart and advance else min(earlier, 1)
