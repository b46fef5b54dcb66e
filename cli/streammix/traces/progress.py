"""A progress bar on a terminal's standard error; elsewhere nothing."""

from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import Self, TypeVar

import rich.console
import rich.progress

Batch = TypeVar("Batch", bound=Sized)


class Progress:
    def __init__(self) -> None:
        console = rich.console.Console(stderr=True)
        self._bars = rich.progress.Progress(
            console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4
        )

    def __enter__(self) -> Self:
        if not self._bars.disable:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def note(self, text: str) -> None:
        self._bars.console.out(f"streammix: {text}", highlight=False)

    def stage(self, name: str, total: float | None) -> Callable[[float], None]:
        """A new bar, and the function that advances it."""
        return partial(self._bars.advance, self._bars.add_task(name, total=total))

    def over(self, batches: Iterable[Batch], name: str, total: int) -> Iterator[Batch]:
        if total:
            advance = self.stage(name, total)
            for batch in batches:
                yield batch
                advance(len(batch))
