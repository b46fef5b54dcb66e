"""Carries out a test's `during` while fio runs."""

import threading
import time
from collections.abc import Sequence
from typing import Self

from streammix import processes, units
from streammix.errors import Failure
from streammix.plans import during
from streammix.plans.schema import Action
from streammix.results.schema import Acted
from streammix.targets.bench import Bench
from streammix.watch import Interrupted


class Timetable:
    """One action at a time, on a thread of its own. Leaving it waits for the one under way."""

    def __init__(self, actions: Sequence[Action], bench: Bench) -> None:
        self._left = sorted(actions, key=lambda action: action.at)
        self._bench = bench
        self.done: list[Acted] = []
        self._start: float | None = None
        self._failure: str | None = None
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._thread.join()

    def reached(self, seconds: float) -> None:
        """The engine has measured for so long. Such news is never early, so the earliest counts."""
        start = time.monotonic() - seconds
        self._start = min(start, self._start or start)

    @property
    def failure(self) -> str | None:
        """Without all its faults, a run's figures would flatter the target."""
        if self._left and not self._failure:
            return f"the run ended before {during.label(self._left[0])}"
        return self._failure

    def _work(self) -> None:
        while self._left and not self._failure and not self._is_over.wait(self._pause()):
            if not self._pause():
                action = self._left.pop(0)
                start_s = round(time.monotonic() - (self._start or 0), 3)
                self.done.append(Acted(during.in_words(action), start_s, units.moment(time.time())))
                try:
                    self._do(action)
                except Failure as failure:
                    self._failure = f"at {action.at:g} s: {failure}"
                except Interrupted:
                    return

    def _pause(self) -> float:
        if self._start is None:
            return processes.POLL_S
        return min(max(self._start + self._left[0].at - time.monotonic(), 0), processes.POLL_S)

    def _do(self, action: Action) -> None:
        bench = self._bench
        if action.command:
            processes.shell(action.command, "plan's", bench.stop)
        elif action.rpc and bench.probe and bench.probe.rpc:
            uris = list(dict.fromkeys(uri for one in bench.initiators for uri in one.uris))
            bench.probe.rpc.call(action.rpc, **during.params(action, uris))
