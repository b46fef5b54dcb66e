"""What a watcher is told while a plan runs: a line a run, and the time left."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from streammix import units
from streammix.analysis import figures
from streammix.plans import tests
from streammix.plans.loading import Loaded
from streammix.results.intervals import Interval
from streammix.results.schema import Cell
from streammix.runner.stalls import StallWatch
from streammix.watch import Watcher

# Starting fio, connecting and reporting, until runs have shown what it takes here.
START_COST_S = 0.5
_REFRESH_S = 0.5


@dataclass(frozen=True)
class Remaining:
    """A cell's runs to go, and the seconds of one; None where the target's speed decides."""

    fewest: int
    most: int
    seconds: float | None


def runs_left(loaded: Loaded, cells: Sequence[Cell]) -> list[Remaining]:
    by_name = {test.name: test for test in loaded.plan.test}
    each = {n: tests.seconds_of_run(t, loaded.workload_of(t)) for n, t in by_name.items()}
    found = []
    for cell in (cell for cell in cells if cell.status in ("pending", "running")):
        test, size = by_name[cell.test], tests.grid_size(by_name[cell.test])
        done = sum(run.status == "ok" for run in cell.runs)
        fewest, most = (max(0, rounds * size - done) for rounds in tests.round_limits(test))
        rest_of_round = -done % size
        found.append(Remaining(max(fewest, rest_of_round), most, each[cell.test]))
    return found


def time_left(runs: Sequence[Remaining], start_cost_s: float, gone_s: float = 0) -> str:
    """A range where steady state decides."""

    def total(count: Callable[[Remaining], int]) -> str:
        seconds = sum(count(one) * ((one.seconds or 0) + start_cost_s) for one in runs)
        return units.duration(math.ceil(max(0, seconds - gone_s)))

    fewest, most = total(lambda one: one.fewest), total(lambda one: one.most)
    span = fewest if fewest == most else f"{fewest} to {most}"
    return f"{span} or more" if any(one.seconds is None and one.most for one in runs) else span


def _live(latest: Sequence[Interval]) -> str:
    """The figures of the last interval, over all hosts and groups."""
    if not latest:
        return ""
    total = figures.added([one.total for one in latest])
    name = total.latency.tail
    rates = f"{units.iops(total.iops)} IOPS, {units.number(total.bytes_per_s / 1e6)} MB/s"
    return f"{rates}, {name} {units.latency(total.latency[name])} | "


class Progress:
    """Without a plan to follow, the time left is that of the run under way."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._runs_left: Callable[[], list[Remaining]] = list
        self._warned: set[str] = set()
        self._is_muted = False
        self._start_cost_s = START_COST_S
        self.deadline = math.inf
        self._label = ""
        self._began = self._shown = 0.0
        self._runs: list[Remaining] = []
        self._stalls = StallWatch()

    def follow(self, loaded: Loaded, cells: Sequence[Cell]) -> None:
        self._runs_left = partial(runs_left, loaded, cells)

    def end_by(self, deadline: float) -> None:
        """For work that chooses its own runs: the time left is at most that until then."""
        self.deadline = deadline

    def say(self, text: str) -> None:
        self._watcher.say(text)

    def warn(self, text: str) -> None:
        if text not in self._warned and not self._is_muted:
            self._warned.add(text)
            self._watcher.warn(text)

    @contextmanager
    def without_warnings(self, is_muted: bool) -> Iterator[None]:
        self._is_muted = is_muted
        try:
            yield
        finally:
            self._is_muted = False

    def begin(self, label: str, io_seconds: float | None) -> None:
        self._label = label
        self._began = time.monotonic()
        self._stalls = StallWatch()
        self._runs = self._runs_left() or [Remaining(1, 1, io_seconds)]

    def tick(self, latest: Sequence[Interval]) -> None:
        for text in self._stalls.news(latest):
            self.say(f"{self._label}: {text}")
        now = time.monotonic()
        if now - self._shown >= _REFRESH_S:
            self._shown = now
            gone_s = now - self._began
            left = self._budget_left() or time_left(self._runs, self._start_cost_s, gone_s)
            self._watcher.status(f"{left} left: {_live(latest)}{self._label}")

    def end(self, outcome: str, io_seconds: float | None) -> None:
        if io_seconds:
            self._start_cost_s = max(0, time.monotonic() - self._began - io_seconds)
        runs = self._runs_left()
        has_more = any(one.most for one in runs)
        left = time_left(runs, self._start_cost_s) if has_more else self._budget_left()
        self._watcher.status("")
        self.say(f"{self._label}: {outcome}{left and f' ({left} left)'}")

    def _budget_left(self) -> str:
        if math.isinf(self.deadline):
            return ""
        return f"at most {units.duration(math.ceil(max(0, self.deadline - time.monotonic())))}"
