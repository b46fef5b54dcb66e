"""What one start of fio leaves in its run's folder, read while it grows.

The engine writes its files itself. From a fio server they come as text in the client's output.
"""

import base64
import binascii
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from streammix import processes
from streammix.results import intervals
from streammix.results.folder import ENGINE_FILES
from streammix.results.intervals import Interval

_MOST_REMARKS = 1000
_RELAYED = re.compile(rb"(?:<[^>]*> )?(?:streammix-(report|log|message)(?:-end| (\S+))$)?")
_OPTIONS = {b"report": "stream_report", b"log": "stream_log", b"message": "stream_messages"}


class Message(msgspec.Struct, frozen=True):
    level: Literal["error", "warning", "note"]
    text: str
    kind: str | None = None

    @property
    def is_warning(self) -> bool:
        """A note on the input is one too: the engine's other notes are of its own work."""
        return self.level == "warning" or (self.level, self.kind) == ("note", "input")


class _Tail:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._place = 0

    def new_lines(self) -> Iterator[bytes]:
        if self._path.exists():
            with self._path.open("rb") as file:
                file.seek(self._place)
                for line in file:
                    if line.endswith(b"\n"):
                        self._place += len(line)
                        yield line.rstrip()


class Outputs:
    def __init__(self, stem: Path, is_relayed: bool) -> None:
        self._stdout, self._stderr = stem.with_suffix(".out"), stem.with_suffix(".err")
        self._files = {option: stem.with_suffix(end) for option, end in ENGINE_FILES.items()}
        self.report = self._files["stream_report"]
        self._printed = [_Tail(self._stderr)]
        if is_relayed:
            self._printed.append(_Tail(self._stdout))
        self._log = _Tail(self._files["stream_log"])
        self._arriving = stem.with_suffix(".part")
        self._latest: dict[int, Interval] = {}
        self.remarks: list[str] = []  # what fio and the engine printed

    def start(
        self, command: Sequence[str | Path], last_signal: int, env: dict[str, str] | None = None
    ) -> processes.Process:
        with self._stdout.open("wb") as out, self._stderr.open("wb") as err:
            return processes.spawn(command, out, err, env, last_signal)

    def collect(self) -> None:
        for tail in self._printed:
            for line in tail.new_lines():
                found = _RELAYED.match(line)
                assert found
                if found[1]:
                    self._receive(self._files[_OPTIONS[found[1]]], found[2])
                elif tail is self._printed[0] or line.startswith((b"<", b"client:")):
                    self.remarks.append(line[found.end() :].decode(errors="replace"))
        del self.remarks[_MOST_REMARKS:]

    def _receive(self, path: Path, piece: bytes | None) -> None:
        """A record counts once its end has come. A report takes the place of an earlier one."""
        if piece:
            with self._arriving.open("ab") as out:
                try:
                    out.write(base64.b64decode(piece))
                except binascii.Error:
                    out.write(b"\0")  # so that the record is refused when it is read
        elif path == self.report:
            self._arriving.replace(path)
        else:
            with path.open("ab") as out:
                out.write(self._arriving.read_bytes().rstrip() + b"\n")
            self._arriving.unlink()

    def messages(self) -> list[Message]:
        lines = _Tail(self._files["stream_messages"]).new_lines()
        return [msgspec.json.decode(line, type=Message) for line in lines]

    def latest(self) -> list[Interval]:
        """The last interval of each group that still runs, with the longest stall that is new."""
        new: dict[int, Interval] = {}
        for line in self._log.new_lines():
            if one := intervals.decoded(line, Interval):
                worst = max(one, new.get(one.group_index, one), key=lambda i: i.stall_s or 0)
                new[one.group_index] = msgspec.structs.replace(
                    one, stall_s=worst.stall_s, stall_end_s=worst.stall_end_s
                )
        self._latest |= new
        newest = max((one.start_unix_s for one in self._latest.values()), default=0)
        return [one for one in self._latest.values() if one.start_unix_s >= newest - one.seconds]
