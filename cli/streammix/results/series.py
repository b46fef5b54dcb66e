"""JSON files that hold a timeline's steps, of which a day's are larger than memory.

The engine's reports and our own files give each step a line, after one that ends in `"steps": [`.
Steps are kept as text in a temporary file, and decoded one at a time.
"""

import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar, overload

import msgspec

from streammix import files
from streammix.analysis import figures
from streammix.analysis.figures import Step
from streammix.errors import BadInput

T = TypeVar("T")

_IN_MEMORY_BYTES = 1 << 20
_LONGEST_LINE_BYTES = 2 << 30  # a file of an earlier release is one line
_OPENING = b'"steps":['
_DECODER: msgspec.json.Decoder[Step] = msgspec.json.Decoder(Step)


class Steps(Sequence[Step]):
    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = array("Q", [0])
        for step in steps:
            self.add_text(msgspec.json.encode(step))

    def add_text(self, text: bytes) -> None:
        self._ends.append(self._ends[-1] + self._file.write(text))

    def text(self, index: int) -> bytes:
        self._file.seek(self._ends[index])
        return self._file.read(self._ends[index + 1] - self._ends[index])

    def __len__(self) -> int:
        return len(self._ends) - 1

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> "Steps": ...
    def __getitem__(self, index: int | slice) -> "Step | Steps":
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            try:
                return _DECODER.decode(self.text(chosen))
            except msgspec.DecodeError as error:
                raise BadInput(f"step {chosen + 1} of a result is damaged: {error}") from error
        part = Steps()
        for i in chosen:
            part.add_text(self.text(i))
        return part

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


class Owner(Protocol):
    @property
    def steps(self) -> Sequence[Step] | None: ...


def combined(parts: Sequence[Sequence[Step]], weights: Sequence[float]) -> Sequence[Step]:
    """The same timeline from several hosts or repeats, as far as all of them got."""
    if len(parts) == 1 or not all(parts):
        return min(parts, key=len)
    return Steps(figures.combine_steps(parts, weights))


def read(path: Path, decode: Callable[[bytes], T], owners: Callable[[T], Iterable[Owner]]) -> T:
    """`owners` gives all that can have steps, in the file's order."""
    rest: list[bytes] = []
    found: list[Steps] = []
    steps = None
    for line in _lines(path):
        if steps is not None and line.startswith(b'{"'):
            steps.add_text(line.removesuffix(b","))
            if len(steps) == 1:  # it stays, to show whose they are
                found.append(steps)
                rest.append(steps.text(0))
        else:
            steps = Steps() if line[-16:].replace(b" ", b"").endswith(_OPENING) else None
            rest.append(line)
    content = decode(b"\n".join(rest))
    for owner, steps in zip((one for one in owners(content) if one.steps), found, strict=False):
        _give(owner, steps)
    return content


def _give(owner: Any, steps: Steps) -> None:
    msgspec.structs.force_setattr(owner, "steps", steps)


def _lines(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        if not file.peek(1).lstrip().startswith((b"{", b"[")):
            raise msgspec.DecodeError("it is not JSON")
        while line := file.readline(_LONGEST_LINE_BYTES):
            if len(line) == _LONGEST_LINE_BYTES:
                raise msgspec.DecodeError(f"a line is over {_LONGEST_LINE_BYTES >> 30} GiB")
            yield line.strip()


def write(path: Path, content: Any, owners: Iterable[Owner]) -> None:
    """Atomically."""
    for owner in owners:
        if owner.steps and not isinstance(owner.steps, Steps):
            _give(owner, Steps(owner.steps))
    held: list[Steps] = []

    def hold(steps: Steps) -> msgspec.Raw:
        if not steps:
            return msgspec.Raw(b"[]")
        held.append(steps)
        return msgspec.Raw(b"\0")  # which JSON has nowhere else

    first, *others = msgspec.json.encode(content, enc_hook=hold).split(b"\0")
    with files.replacing(path) as out:
        out.buffer.write(first)
        for steps, following in zip(held, others, strict=True):
            for i in range(len(steps)):
                out.buffer.write((b",\n" if i else b"[\n") + steps.text(i))
            out.buffer.write(b"\n]" + following)
        out.buffer.write(b"\n")
