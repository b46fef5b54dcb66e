"""Two stages of the import at once: numpy and polars release the interpreter's lock."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made in another thread while the one before is in use."""
    ready: queue.Queue[list[Item] | BaseException] = queue.Queue(1)
    is_unwanted = threading.Event()

    def make() -> None:
        try:
            for item in items:
                ready.put([item])
                if is_unwanted.is_set():
                    return
            ready.put([])
        except BaseException as error:  # raised again by the reader
            ready.put(error)

    # A daemon, and a limit on the wait for it, so that a silent pipe cannot outlast Ctrl-C.
    thread = threading.Thread(target=make, daemon=True)
    thread.start()
    try:
        while found := ready.get():
            if isinstance(found, BaseException):
                raise found
            yield found[0]
    finally:
        is_unwanted.set()
        with suppress(queue.Empty):
            ready.get_nowait()
        thread.join(2)
