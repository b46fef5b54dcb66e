"""Gives what happened in a run its time of day, by which an array's log knows it."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import structs

from streammix import units
from streammix.results.failovers import Failover
from streammix.results.intervals import Series
from streammix.results.schema import Outage, Stall

E = TypeVar("E", Stall, Outage, Failover)
_SAME_S = 0.01


def agreeing(stalls: Iterable[Stall], failovers: Sequence[Failover]) -> list[Stall]:
    """The engine times a failover's stall twice, a moment apart. It gets the failover's figures."""

    def twin(stall: Stall) -> Stall:
        for one in failovers:
            if max(abs(one.start_s - stall.start_s), abs(one.stall_s - stall.seconds)) < _SAME_S:
                return Stall(one.start_s, one.stall_s)
        return stall

    return [twin(stall) for stall in stalls]


def dated(events: Iterable[E], series: Series) -> list[E]:
    """By the clock of the first host."""
    if not (first := next(iter(series), None)):
        return list(events)
    zero = first.start_unix_s - first.start_s
    return [structs.replace(one, time=units.moment(zero + one.start_s)) for one in events]
