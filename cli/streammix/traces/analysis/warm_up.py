"""The reads and writes before a trace's busiest stretch, as far as a cache remembers them."""

import numpy as np

from streammix.traces import events as ev
from streammix.traces.events import Events, Op

MOST_IOS = 1 << 20


def _last_of_each(ios: Events) -> Events:
    """An LRU cache knows only when a block was last used."""
    order = np.lexsort((ios["size"], ios["offset"], ios["device"]))
    places = ios[["device", "offset", "size"]][order]
    return ios.take(np.sort(order[np.append(places[1:] != places[:-1], True)]))


class WarmUp:
    """In bounded memory: of too many different I/Os, the newest stay."""

    def __init__(self) -> None:
        self._batches: list[Events] = []
        self._count = 0

    def add(self, ios: Events) -> None:
        """In the order of time."""
        ios = ev.where(ios, (ios["op"] <= Op.WRITE) & (ios["size"] > 0))
        if len(ios):
            self._batches.append(ios)
            self._count += len(ios)
        if self._count > 2 * MOST_IOS:
            self._batches = [self.ios()]
            self._count = len(self._batches[0])

    def ios(self) -> Events:
        if not self._batches:
            return np.empty(0, ev.EVENT)
        return _last_of_each(ev.join(self._batches))[-MOST_IOS:]
