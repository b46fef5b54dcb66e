"""Mixes and timelines as the engine's own parser reads them."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from streammix import native
from streammix.errors import BadInput, RunFailed

REPLAY_MAGIC = b"streammix replay"


@dataclass(frozen=True)
class Stream:
    name: str
    size: int
    pattern: str
    share: float
    keys: str

    @property
    def is_read(self) -> bool:
        return self.pattern.endswith("read")


@dataclass(frozen=True)
class Step:
    seconds: float
    qd: int
    iops: float | None
    shares: tuple[float, ...]


@dataclass(frozen=True)
class Mix:
    streams: tuple[Stream, ...]
    steps: tuple[Step, ...]
    has_bursts: bool = False
    burst_ios: float = 0  # in a period of its bursts
    ratios: dict[str, str] = field(default_factory=dict, hash=False)  # as a job's options

    @property
    def directions(self) -> set[bool]:
        """True stands for reading, and False for changing data, which a flush does not."""
        return {stream.is_read for stream in self.streams if stream.pattern != "flush"}


@dataclass(frozen=True)
class Replay:
    streams: tuple[Stream, ...]
    ios: int
    seconds: float
    warm_up_ios: int


def parse(text: str) -> Mix:
    return msgspec.json.decode(describe("--mix", text), type=Mix)


def read_mix(path: Path) -> Mix:
    return msgspec.json.decode(describe("--mix-file", str(path)), type=Mix)


def read_timeline(path: Path) -> Mix:
    return msgspec.json.decode(describe("--timeline", str(path)), type=Mix)


def is_replay(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(REPLAY_MAGIC)) == REPLAY_MAGIC
    except OSError:
        return False


def read_replay(path: Path) -> Replay:
    return msgspec.json.decode(describe("--replay", str(path)), type=Replay)


def describe(*arguments: str) -> str:
    """The JSON that streammix_describe answers with."""
    done = subprocess.run(
        [native.describe(), *arguments], capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode == BadInput.status:
        raise BadInput(msgspec.json.decode(done.stdout)["error"])
    if done.returncode:
        raise RunFailed(f"{native.describe()} failed: {done.stderr.strip()}")
    return done.stdout
