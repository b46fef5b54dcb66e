"""Mixes and timelines as the engine's own parser reads them."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from streammix import native
from streammix.errors import BadInput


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


def parse(text: str) -> Mix:
    return _describe("--mix", text)


def read_mix(path: Path) -> Mix:
    return _describe("--mix-file", str(path))


def read_timeline(path: Path) -> Mix:
    return _describe("--timeline", str(path))


def _describe(flag: str, value: str) -> Mix:
    done = subprocess.run(
        [native.describe(), flag, value], capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise BadInput(done.stderr.strip().removeprefix("streammix: "))
    found = json.loads(done.stdout)
    return Mix(
        tuple(
            Stream(s["name"], s["size"], s["pattern"], s["share"], s["keys"])
            for s in found["streams"]
        ),
        tuple(
            Step(s["seconds"], s["qd"], s["iops"], tuple(s["shares"]))
            for s in found.get("steps", ())
        ),
    )
