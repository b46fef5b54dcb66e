"""A target's own settings, kept outside any result while ours are on it.

After a kill, any later command of this user can so tell our leftovers from the user's settings.
"""

import fcntl
import hashlib
import os
from contextlib import suppress
from typing import BinaryIO

import msgspec

from streammix import files
from streammix.errors import cannot
from streammix.plans import places
from streammix.results.schema import Original


class _Entry(msgspec.Struct, frozen=True):
    """`left` is None while a change is under way."""

    original: Original
    left: Original | None


class Journal:
    """A command that has changes on the target holds the file's lock."""

    def __init__(self, rpc: str) -> None:
        address = rpc if places.is_uri(rpc) else os.path.realpath(rpc)
        name = hashlib.sha256(os.fsencode(address)).hexdigest()[:16]
        self._path = files.state_path(f"target-{name}.json")
        self._file: BinaryIO | None = None

    def original_of(self, now: Original) -> Original | None:
        """The user's settings, if the target is as a command that has ended left it."""
        with suppress(OSError, msgspec.DecodeError), self._path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            entry: _Entry = msgspec.json.decode(file.read(), type=_Entry)
            if entry.left in (None, now) and entry.original != now:
                return entry.original
        return None

    def note(self, original: Original, left: Original | None) -> None:
        try:
            if not self._file:
                self._file = self._path.open("ab", buffering=0)
                with suppress(BlockingIOError):  # two targets of one plan may share a socket
                    fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._file.truncate(0)
            self._file.write(msgspec.json.encode(_Entry(original, left)))
        except OSError as error:
            raise cannot(f"keep the target's own settings in {self._path}", error) from error

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
        self.close()

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
