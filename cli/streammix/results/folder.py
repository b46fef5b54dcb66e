"""The --out folder. Whatever stops a command, what is in it can be read and continued."""

import fcntl
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from streammix.errors import BadInput, cannot
from streammix.results import migration, series
from streammix.results.schema import FORMAT, Point, Results

RESULTS = "results.json"
REPORT = "report.html"
# What a command may write beside them. It replaces none of these that it did not write.
_OUTPUTS = ("jobs", "runs", REPORT, "comparison.md", "winner*.json", "candidate.json")
SHEETS = ("points", "runs", "streams", "namespaces", "hosts", "steps", "spans", "intervals")
DEFAULT_PARENT = Path("streammix-results")
# The engine's options that name a file, and how its name ends.
ENGINE_FILES = {
    "stream_report": ".report.json",
    "stream_log": ".log.jsonl",
    "stream_messages": ".messages.jsonl",
}
# It holds the name of a run's folder, so that the rounds of a load share a job file.
RUN_VARIABLE = "STREAMMIX_RUN"


class _Versioned(msgspec.Struct):
    format: int


def read_results(place: Path) -> Results:
    """From a folder, or from the file itself."""
    path = place / RESULTS if place.is_dir() else place

    def decode(data: bytes) -> Results:
        found: int = msgspec.json.decode(data, type=_Versioned).format
        if found != FORMAT:
            raise BadInput(f"{path} has format {found}; this streammix reads format {FORMAT}")
        return msgspec.json.decode(data, type=Results)

    try:
        results = series.read(path, decode, lambda found: found.points)
        results.check()
    except OSError as error:
        raise cannot(f"read {path}", error) from error
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not a streammix result: {error}") from error
    results.folder = str(path.parent)
    if results.question is None:
        migration.migrate(results, Folder(path.parent).points)
    return results


def new_folder(name: str) -> Path:
    """A path that is not in use, for a command without --out."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    paths = (DEFAULT_PARENT / (f"{stem}-{n}" if n > 1 else stem) for n in itertools.count(1))
    return next(path for path in paths if not os.path.exists(path))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.jobs = path / "jobs"
        self.runs = path / "runs"

    def existing(self) -> Results | None:
        """The result that is here. Files that a new one would replace are refused."""
        if os.path.exists(self.path / RESULTS):
            return read_results(self.path)
        names = [*_OUTPUTS, *(f"{sheet}.csv" for sheet in SHEETS)]
        if found := next((path for name in names for path in self.path.glob(name)), None):
            raise BadInput(f"{found} exists; choose another --out")
        return None

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Create the folder, and keep other commands out of it."""
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.callback(os.close, lock := os.open(self.path, os.O_RDONLY))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise BadInput(f"another streammix is at work in {self.path}") from error
            except OSError as error:
                raise cannot(f"use {self.path} for results", error) from error
            yield

    def save(self, results: Results) -> None:
        results.folder = str(self.path)
        saved = msgspec.structs.replace(results, folder=msgspec.UNSET)
        series.write(self.path / RESULTS, saved, saved.points)

    def new_run(self, after: int) -> tuple[int, Path]:
        """The next run's number and folder. What a killed run left is kept."""
        number = after + 1
        while self._run(number).exists():
            number += 1
        self._run(number).mkdir(parents=True)
        return number, self._run(number)

    def _run(self, number: int) -> Path:
        return self.runs / f"{number:04}"

    def engine_files(self) -> dict[str, str]:
        """As a job file on this host names them."""
        stem = f"{self.runs}/${{{RUN_VARIABLE}}}fio"
        return {option: stem + end for option, end in ENGINE_FILES.items()}

    def logs(self, number: int) -> list[Path]:
        """A run's intervals, a file for each host."""
        return sorted(self._run(number).glob(f"*{ENGINE_FILES['stream_log']}"))

    def save_points(self, number: int, points: list[Point]) -> None:
        series.write(self._run(number) / "points.json", points, points)

    def points(self, number: int) -> list[Point]:
        path = self._run(number) / "points.json"
        try:
            return series.read(path, msgspec.json.Decoder(list[Point]).decode, list)
        except (OSError, msgspec.DecodeError) as error:
            raise BadInput(f"cannot go on with {self.path}: {path}: {error}") from error
