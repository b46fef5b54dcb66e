"""Brings a target into a setting, and back to how it was found."""

import json
import os
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import streammix_rpc
from streammix import processes, units
from streammix.errors import RunFailed
from streammix.plans.schema import Profile, Setting
from streammix.plans.settings import overlaid
from streammix.results.schema import Original
from streammix.targets.embedded import EmbeddedTarget
from streammix.targets.journal import Journal
from streammix.targets.rpc import Rpc, RpcError

_RESTART_LIMIT_S = 120


class Unavailable(Exception):
    """The target has too few cores for a setting: its cells are skipped."""


@dataclass(frozen=True)
class Applied:
    """`cores` are those the target was started on, `io_cores` how many of them may do I/O."""

    cores: list[int] = field(default_factory=list)
    io_cores: int | None = None
    cores_by: Literal["started", "narrowed"] | None = None
    changes: Profile = field(default_factory=dict)
    profile: Profile | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def polling_cores(self) -> list[int]:
        """Those outside the scheduler's set sleep, except SPDK's main core."""
        return sorted({*self.cores[:1], *(_scheduler_cores(self.profile) or self.cores)})


def profile_in_effect(rpc: Rpc) -> Profile | None:
    """None from a target without the tuning module."""
    try:
        return dict(rpc.call("nvmf_tune_get"))
    except RpcError as error:
        if error.code == streammix_rpc.NO_SUCH_METHOD:
            return None
        raise


def state_of(rpc: Rpc) -> Original:
    return Original(rpc.cores(), profile_in_effect(rpc))


def _first(cores: Sequence[int], count: int) -> list[int]:
    if count > len(cores):
        raise Unavailable(f"it needs {count} cores, and the target has {len(cores)}")
    return list(cores[:count])


def _narrowed(changes: Profile, cores: Sequence[int], count: int | None) -> Profile:
    if not count:
        return changes
    scheduler = {"name": "dynamic", "cores": units.cpu_list(_first(cores, count))}
    return overlaid(changes, {"scheduler": scheduler})


def _scheduler_cores(profile: Profile | None) -> list[int]:
    """The cores that a profile names. Any spelling that is wrong is for the target to refuse."""
    named = (profile or {}).get("scheduler", {}).get("cores", "")
    try:
        return units.parse_cpus(str(named))
    except ValueError:
        return []


def _applied(rpc: Rpc, setting: Setting, changes: Profile, started: bool) -> Applied:
    cores, profile = rpc.cores(), profile_in_effect(rpc)
    cores_by: Literal["started", "narrowed"] | None = None
    if _scheduler_cores(changes):
        cores_by = "narrowed"
    elif setting.cores and started:
        cores_by = "started"
    warnings = []
    if setting.cores_up_to and len(cores) != setting.cores_up_to:
        asked, found = (units.plural(n, "core") for n in (setting.cores_up_to, len(cores)))
        warnings.append(f"the method has the target on {asked}; this one runs on {found}")
    io_cores = len(_scheduler_cores(profile) or cores)
    return Applied(cores, io_cores, cores_by, changes, profile, warnings)


class EmbeddedControl:
    """Starts the embedded target afresh for each setting."""

    can_tune = True

    def __init__(
        self, target: EmbeddedTarget, cpus: list[int], settings: Sequence[Setting], takes_all: bool
    ) -> None:
        """`cpus` are those the target may use, in the order in which it takes them."""
        self._target = target
        self.usable_cpus = cpus
        # Settings that differ in the scheduler's cores are compared on the same start-up cores.
        named = {core for setting in settings for core in _scheduler_cores(setting.changes)}
        most = max((setting.scheduler_cores or 1 for setting in settings), default=1)
        self._usual = cpus if takes_all else sorted({*cpus[:most], *(named & set(cpus))})
        self._running: tuple[list[int], Profile] | None = None

    def stop(self) -> None:
        self._target.stop()
        self._running = None

    def apply(self, setting: Setting) -> Applied:
        cores, cpus = self._usual, self.usable_cpus
        if setting.cores:
            cores = _first(cpus, setting.cores)
        elif setting.cores_up_to:
            cores = cpus[: min(setting.cores_up_to, max(len(cores), len(cpus) // 2))]
        if absent := set(_scheduler_cores(setting.changes)) - set(cpus):
            raise Unavailable(f"this host has no core {min(absent)} for the target")
        changes = _narrowed(setting.changes, cores, setting.scheduler_cores)
        if self._running != (cores, changes) or self._target.death():
            self._running = None
            self._target.start(cores, changes)
            self._running = cores, changes
        return _applied(self._target.rpc, setting, changes, started=True)


@dataclass
class RpcControl:
    """Every setting starts from the original, so that none inherits from the one before."""

    rpc: Rpc
    original: Original
    restart_cmd: str | None
    cpus: Sequence[int] | None
    journal: Journal
    is_changed: bool = False

    @property
    def can_tune(self) -> bool:
        return self.original.profile is not None or self.restart_cmd is not None

    def apply(self, setting: Setting) -> Applied:
        cores = self._cores_for(setting)
        narrow_to = setting.scheduler_cores or (None if self.restart_cmd else setting.cores)
        changes = _narrowed(setting.changes, cores, narrow_to)
        if self.is_changed or changes or cores != self.original.cores:
            self.is_changed = True
            self.journal.note(self.original, None)
            self._reach(cores, changes)
            self.journal.note(self.original, state_of(self.rpc))
        return _applied(self.rpc, setting, changes, started=bool(self.restart_cmd))

    def restore(self) -> None:
        if self.is_changed:
            self._reach(self.original.cores, {})
            self.is_changed = False
            self.journal.clear()

    def _cores_for(self, setting: Setting) -> list[int]:
        if not self.restart_cmd or not (setting.cores or setting.cores_up_to):
            return self.original.cores
        cpus = self.usable_cpus
        return _first(cpus, setting.cores or min(setting.cores_up_to or 1, len(cpus)))

    @property
    def usable_cpus(self) -> list[int]:
        """The target's own cores first. Of a stock target's host, only these are known."""
        if self.cpus:
            return list(self.cpus)
        own = self.original.cores
        if self.original.profile is None or not self.rpc.answers():
            return own
        count = self.rpc.call("nvmf_tune_get_stats")["host"]["cpus"]
        return own + [cpu for cpu in range(count) if cpu not in own]

    def _reach(self, cores: list[int], changes: Profile) -> None:
        profile = self._whole(cores, changes)
        answers = self.rpc.answers()
        if not answers and not self.restart_cmd:
            raise RunFailed(f"the target at {self.rpc.name} does not answer")
        is_running = answers and self.rpc.cores() == sorted(cores)
        if self.original.profile is not None and (is_running or not self.restart_cmd):
            try:
                self.rpc.call("nvmf_tune_apply", profile=profile, disconnect=True)
                return
            except RpcError as error:
                if error.code != streammix_rpc.NEEDS_RESTART:
                    raise
                if not self.restart_cmd:
                    raise RunFailed(f"{error}; give --restart-cmd") from error
        self._restart(cores, profile)

    def _whole(self, cores: list[int], changes: Profile) -> Profile:
        """The original with the changes. One scheduler's options do not go with another."""
        base = {k: v for k, v in (self.original.profile or {"format": 1}).items() if k != "pending"}
        old = base.get("scheduler", {})
        name = changes["scheduler"].get("name", "dynamic") if "scheduler" in changes else None
        if name and name != old.get("name"):
            base["scheduler"] = {"name": name} | ({"cores": "all"} if name == "dynamic" else {})
        elif "cores" in old and sorted(cores) != self.original.cores:
            base["scheduler"] = old | {"cores": "all"}
        return overlaid(base, changes)

    def _restart(self, cores: list[int], profile: Profile) -> None:
        with tempfile.NamedTemporaryFile("w", prefix="streammix-", suffix=".json") as file:
            json.dump(profile, file, indent=2)
            file.flush()
            os.chmod(file.name, 0o644)
            command = (self.restart_cmd or "").replace("{mask}", units.cpu_mask(cores))
            command = command.replace("{profile}", shlex.quote(file.name))
            processes.shell(command, "restart", self.rpc.stop)
            if not processes.wait_until(self.rpc.answers, _RESTART_LIMIT_S, self.rpc.stop):
                raise RunFailed(f"no target at {self.rpc.name} after the restart command")
            self.rpc.call("framework_wait_init", _RESTART_LIMIT_S)
        if (found := self.rpc.cores()) != sorted(cores):
            raise RunFailed(
                f"the restart command was to start the target on {units.cpu_mask(cores)}, "
                f"but it runs on {units.cpu_mask(found)}; does the command use {{mask}}?"
            )
        if self.original.profile is not None:  # no change if the command applied it
            self.rpc.call("nvmf_tune_apply", profile=profile, disconnect=True)
