"""One input file, read once from start to end, so that a pipe will do; unpacked on the way."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from streammix.errors import BadInput
from streammix.text import decoded

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

CHUNK_BYTES = 1 << 22
_CHUNK_LINES = 1 << 18
HEAD_BYTES = 1 << 16
MAX_LINE_BYTES = 1 << 16

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\x50\x2a\x4d\x18": zstd.open,  # pzstd starts with a skippable frame
}


class _Stream(io.RawIOBase):
    """Reads ahead to show its start, and ends quietly where a compressed file was cut."""

    def __init__(
        self, name: str, read: Callable[[int], bytes], on_read: Callable[[int], None] | None
    ) -> None:
        self.is_cut = False
        self._name, self._read, self._on_read = name, read, on_read
        self.head = b""
        while len(self.head) < HEAD_BYTES and (more := self._fetch(HEAD_BYTES)):
            self.head += more
        self._unread = io.BytesIO(self.head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread.read(len(buffer)) or self._fetch(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _fetch(self, size: int) -> bytes:
        try:
            data = b"" if self.is_cut else self._read(size)
        except EOFError:
            self.is_cut = True
            return b""
        except (OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            raise BadInput(f"{self._name}: cannot be read: {error}") from error
        if self._on_read:
            self._on_read(len(data))
        return data


@dataclass(frozen=True)
class Chunk:
    """Whole lines. The file's last line comes as a chunk of its own, since it may be cut off."""

    text: str
    first_line: int
    is_last: bool = False
    previous_line: str = ""  # of the last line

    @cached_property
    def data(self) -> bytes:
        return self.text.encode()

    @property
    def may_be_cut(self) -> bool:
        return self.is_last and not self.text.endswith("\n")


class Source:
    def __init__(self, name: str, file: io.FileIO, on_read: Callable[[int], None]) -> None:
        self.name = name
        self._stream = _Stream(name, file.read, on_read)
        for magic, unpack in _UNPACKERS.items():
            if self._stream.head.startswith(magic):
                self._stream = _Stream(name, unpack(io.BufferedReader(self._stream)).read1, None)
                break
        self.head = self._stream.head
        self._bytes = io.BufferedReader(self._stream)

    @property
    def is_cut(self) -> bool:
        """Whether compressed data ended early. Known once all is read."""
        return self._stream.is_cut

    def head_lines(self) -> list[str]:
        return "".join(decoded([self.head])).removesuffix("\n").split("\n")

    def read(self) -> bytes:
        """The next piece of a binary file; empty at its end."""
        return self._bytes.read(CHUNK_BYTES // 2)

    def chunks(self, skip_lines: int = 0) -> Iterator[Chunk]:
        line, text, previous = 1, "", ""
        for more in decoded(self._pieces()):
            *skipped, text = (text + more).split("\n", max(skip_lines + 1 - line, 0))
            line += len(skipped)
            split = _start_of_last_row(text)
            if len(text[split:].rstrip()) > MAX_LINE_BYTES:
                line += text.count("\n", 0, split)
                raise BadInput(f"{self.name}:{line}: a line of over {MAX_LINE_BYTES:,} characters")
            if len(text) - split > 2 * MAX_LINE_BYTES:  # blank lines without end
                split = text.rfind("\n") + 1
            if split:
                chunk = Chunk(text[:split], line)
                if not chunk.text.isspace():
                    yield chunk
                line += int(np.count_nonzero(np.frombuffer(chunk.data, np.uint8) == ord("\n")))
                previous = text[text.rfind("\n", 0, split - 1) + 1 : split - 1]
                text = text[split:]
        if text and line > skip_lines:
            yield Chunk(text, line, True, previous)

    def _pieces(self) -> Iterator[bytes]:
        """Shorter where lines are: a row takes memory however little is in it."""
        while data := self._bytes.read(CHUNK_BYTES):
            line_ends = np.count_nonzero(np.frombuffer(data, np.uint8) <= ord("\r"))
            size = len(data) if line_ends <= _CHUNK_LINES else _CHUNK_LINES
            yield from (data[start : start + size] for start in range(0, len(data), size))


def _start_of_last_row(text: str) -> int:
    """Of the last line that is not blank, or of the line before if a quoted cell spans both."""
    start = text.rfind("\n", 0, len(text.rstrip())) + 1
    if '"' in text and text.count('"', 0, start) % 2:
        row = text.rfind("\n", 0, text.rfind('"', 0, start)) + 1
        if len(text) - row < MAX_LINE_BYTES:
            return row
    return start


@contextmanager
def open_source(path: str, on_read: Callable[[int], None] = lambda _: None) -> Iterator[Source]:
    """`-` is standard input. `on_read` hears how many of the file's bytes were read."""
    try:
        file = io.FileIO(0, closefd=False) if path == "-" else io.FileIO(path)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    with file:
        yield Source("standard input" if path == "-" else path, file, on_read)
