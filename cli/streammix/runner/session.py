"""One command's work in one results folder."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from streammix.errors import RunFailed
from streammix.plans.loading import Loaded
from streammix.results.folder import Folder
from streammix.results.schema import Results
from streammix.runner.progress import Progress
from streammix.watch import Stop

# Saving takes longer as the results grow. Once it is not quick, it gets this share of the time.
_QUICK_SAVE_S = 0.02
_SAVING_SHARE = 0.05


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


@dataclass(frozen=True)
class Leave:
    """What the user has allowed. `listed` has the ids that stars may take, by a host's URIs."""

    may_write: bool
    listed: Mapping[tuple[str, ...], Collection[str]]


@dataclass
class Session:
    loaded: Loaded
    results: Results
    folder: Folder
    progress: Progress
    stop: Stop
    leave: Leave
    summarise: Callable[[Results], None]
    _next_save: float = field(default=0, init=False)

    def save(self) -> None:
        began = time.process_time()
        self.summarise(self.results)
        self.folder.save(self.results)
        cost_s = time.process_time() - began
        if cost_s > _QUICK_SAVE_S:
            self._next_save = time.monotonic() + cost_s / _SAVING_SHARE

    def save_if_due(self, within_s: float | None = 0) -> None:
        """For what a kill may lose: the same command measures it again.

        `within_s` is the time to the next call, if that is known.
        """
        if within_s is None or time.monotonic() + within_s >= self._next_save:
            self.save()

    def failed(self, failure: RunFailed) -> None:
        """Record it, unless a cell has."""
        if all(cell.message != str(failure) for cell in self.results.cells):
            self.error(str(failure))

    def error(self, message: str) -> None:
        """A failure that belongs to no cell."""
        self.progress.say(f"streammix: {message}")
        self.results.errors.append(message)
