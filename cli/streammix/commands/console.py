"""What standard error shows while I/O runs, and the signals that stop it."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

import rich.console
import rich.live
import rich.text

from streammix.text import printable
from streammix.watch import Watcher

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# A log gets a line after this much silence: a tenth of the time so far, within these bounds.
_SILENCE_S = 10, 300


class _Screen(rich.console.Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True


class Console(Watcher):
    """A terminal that has gone must not end a day's run, so errors in writing are ignored."""

    def __init__(self) -> None:
        super().__init__()
        self.command = ["streammix", *sys.argv[1:]]
        self._screen = _Screen(stderr=True, force_terminal=sys.stderr.isatty())
        self._live = rich.live.Live(
            console=self._screen, transient=True, auto_refresh=False, redirect_stdout=False
        )
        self._began = self._said = time.monotonic()

    def say(self, text: str) -> None:
        self._said = time.monotonic()
        with suppress(OSError):
            self._screen.out(printable(text), highlight=False)

    def warn(self, text: str) -> None:
        self.say(f"streammix: warning: {text}")

    def status(self, text: str) -> None:
        if self._screen.is_terminal:
            line = rich.text.Text(printable(text), no_wrap=True, overflow="ellipsis")
            with suppress(OSError):
                self._live.update(line, refresh=True)
                (self._live.start if text else self._live.stop)()
        elif text and self._is_line_due():
            self.say(text)

    def _is_line_due(self) -> bool:
        now, (shortest_s, longest_s) = time.monotonic(), _SILENCE_S
        return now - self._said >= min(max((now - self._began) / 10, shortest_s), longest_s)

    def confirm(self, threat: str) -> bool:
        if not (sys.stdin and sys.stdin.isatty()):
            return False
        self._screen.out(
            f"streammix: {printable(threat)}. Go on? [yes/no] ", end="", highlight=False
        )
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        is_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        heard = [number for number in _SIGNALS if not (is_nohup and number == signal.SIGHUP)]
        earlier = {number: signal.signal(number, self._count) for number in heard}
        try:
            yield
        finally:
            self.status("")
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def _count(self, _number: int, _frame: FrameType | None) -> None:
        """The third signal gives up cleaning up."""
        self.stop.requests += 1
        if self.stop.requests >= 3:
            raise KeyboardInterrupt
