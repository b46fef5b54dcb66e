"""How much CPU other work on this host took from a run, by the kernel's own account."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

FIO, TARGET = "fio", "the target"
_PERIOD_S = 0.25


def _children() -> set[int]:
    with suppress(OSError):
        return set(map(int, Path("/proc/thread-self/children").read_text().split()))
    return set()


class Neighbours:
    """Make one before fio starts, and call tick() while it runs."""

    def __init__(self) -> None:
        self._others = _children()
        self._times: list[float] = []
        self._waits_s: dict[tuple[str, Path], tuple[float, float]] = {}

    def tick(self, target_pids: Iterable[int] = ()) -> None:
        now = time.monotonic()
        if self._times and now - self._times[-1] < _PERIOD_S:
            return
        self._times = [*self._times[:1], now]
        owners = dict.fromkeys(_children() - self._others, FIO) | dict.fromkeys(target_pids, TARGET)
        for pid, who in owners.items():
            with suppress(OSError, IndexError):  # it has ended
                for path in Path(f"/proc/{pid}/task").glob("*/schedstat"):
                    waited_s = int(path.read_text().split()[1]) / 1e9
                    first_s = self._waits_s.get((who, path), (waited_s,))[0]
                    self._waits_s[who, path] = first_s, waited_s

    @property
    def taken(self) -> dict[str, float]:
        """For FIO and TARGET, the largest share of the time in which a thread waited for a CPU."""
        found: dict[str, float] = {}
        if len(self._times) < 2:
            return found
        for (who, _), (first_s, last_s) in self._waits_s.items():
            share = min((last_s - first_s) / (self._times[1] - self._times[0]), 1)
            found[who] = max(found.get(who, 0), share)
        return found
