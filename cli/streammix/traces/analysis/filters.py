"""The I/Os of the devices, processes and span of time that were asked for."""

from collections.abc import Iterable, Iterator

import numpy as np

from streammix.traces import events as ev
from streammix.traces.analysis.trace import Request
from streammix.traces.analysis.warm_up import WarmUp
from streammix.traces.events import Catalog, Events


class Filter:
    def __init__(self, request: Request, catalog: Catalog, earlier: WarmUp | None = None) -> None:
        """`earlier` gets the I/Os that are left out only for being before the span."""
        self._earlier = earlier
        self.dropped = 0
        self.trace_start_ns: int | None = None
        self._request, self._catalog = request, catalog
        self._devices = [
            code for name in request.devices for code in ev.devices_named(name, catalog.devices)
        ]
        numbers = [int(name) for name in catalog.wanted_processes if name.isdecimal()]
        self._pids = [*catalog.chosen_pids, *numbers]

    def apply(self, batches: Iterable[Events]) -> Iterator[Events]:
        for ios in batches:
            if len(ios):
                is_kept = self._is_kept(ios)
                self.dropped += int(np.sum(~is_kept & (ios["size"] > 0)))
                yield ev.where(ios, is_kept)

    def _is_kept(self, ios: Events) -> ev.Mask:
        if self.trace_start_ns is None:
            self.trace_start_ns = int(ios["time"][0])
        since = ios["time"] - self.trace_start_ns
        is_kept = np.ones(len(ios), bool)
        if self._request.to_ns is not None:
            is_kept &= since < self._request.to_ns
        if self._devices:
            is_kept &= np.isin(ios["device"], self._devices)
        if self._catalog.wanted_processes:
            is_kept &= np.isin(ios["pid"], self._pids)
        is_early = since < (self._request.from_ns or 0)
        if self._earlier:
            self._earlier.add(ev.where(ios, is_kept & is_early))
        is_kept &= ~is_early
        return is_kept
