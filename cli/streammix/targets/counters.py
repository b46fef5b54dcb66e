"""Reads what a target counts of a run: our module's stages, and SPDK's own counters."""

import time
from dataclasses import dataclass
from typing import Any

import streammix_rpc
from streammix.targets.rpc import Rpc, RpcError

Json = dict[str, Any]

_CALL_LIMIT_S = 5
# The module times requests for so long after a run should have ended, or after it was reminded.
_SPARE_S = 20
# fio takes up to this long to start, so a reading at the ramp's length is inside the ramp.
_START_S = 3


@dataclass(frozen=True)
class Reading:
    """`latency` is None from a target that does not time its requests."""

    iostat: Json
    reactors: Json
    iobuf: list[Json]
    latency: Json | None


@dataclass(frozen=True)
class Counters:
    """The readings around a run, which take in up to `early_s` of its ramp, and the set-up."""

    before: Reading
    after: Reading
    early_s: float
    subsystems: list[Json]
    transports: list[Json]
    iobuf: Json
    rpc: Rpc

    def rate_limits(self, bdev: str) -> dict[str, int]:
        try:
            (found,) = self.rpc.call("bdev_get_bdevs", _CALL_LIMIT_S, name=bdev)
        except RpcError:
            return {}
        return {name: limit for name, limit in found["assigned_rate_limits"].items() if limit}


class Reader:
    """Make one before fio starts, call tick() while it runs, and then finish().

    Each reading takes a reactor from its I/O for a moment, so none falls in the measured time.
    """

    def __init__(self, rpc: Rpc | None, ramp_s: float, seconds: float | None) -> None:
        self._rpc = rpc
        self._ramp_s = ramp_s
        self._began = time.monotonic()
        self._kept_until = self._began + (seconds or 0) + _SPARE_S
        self._before = self._read()
        self._is_in_ramp = ramp_s > 0

    def tick(self) -> None:
        now = time.monotonic()
        if self._is_in_ramp and now >= self._began + self._ramp_s:
            self._is_in_ramp, self._before = False, self._read()
        elif self._before and self._before.latency and now > self._kept_until - _SPARE_S / 4:
            self._kept_until += max(now - self._began, _SPARE_S)
            self._read()

    def finish(self) -> Counters | None:
        """None if the target did not answer throughout."""
        after = self._read()
        if not (self._rpc and self._before and after):
            return None
        try:
            subsystems = self._rpc.call("nvmf_get_subsystems", _CALL_LIMIT_S)
            transports = self._rpc.call("nvmf_get_transports", _CALL_LIMIT_S)
            (iobuf,) = self._rpc.call("framework_get_config", _CALL_LIMIT_S, name="iobuf")
        except RpcError:
            return None
        early_s = min(self._ramp_s, _START_S)
        return Counters(
            self._before, after, early_s, subsystems, transports, iobuf["params"], self._rpc
        )

    def _read(self) -> Reading | None:
        if not (rpc := self._rpc):
            return None
        try:
            return Reading(
                latency=self._latency(rpc),
                iostat=rpc.call("bdev_get_iostat", _CALL_LIMIT_S),
                reactors=rpc.call("framework_get_reactors", _CALL_LIMIT_S),
                iobuf=rpc.call("iobuf_get_stats", _CALL_LIMIT_S),
            )
        except RpcError:
            self._rpc = None
            return None

    def _latency(self, rpc: Rpc) -> Json | None:
        keep_s = min(max(self._kept_until - time.monotonic(), 1), streammix_rpc.MOST_KEEP_S)
        self._kept_until = time.monotonic() + keep_s
        try:
            return dict(rpc.call("nvmf_tune_get_latency", _CALL_LIMIT_S, keep_ms=int(keep_s * 1e3)))
        except RpcError as error:
            if error.code != streammix_rpc.NO_SUCH_METHOD:
                raise
        return None
