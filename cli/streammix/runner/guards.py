"""What is checked before anything runs: leave to write, outputs, and the settings' profiles."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import streammix_rpc
from streammix.errors import BadInput
from streammix.plans import job_files, places, tests
from streammix.plans.job_files import Options
from streammix.plans.loading import Loaded
from streammix.plans.schema import Embedded, Setting
from streammix.runner import filling
from streammix.runner.inventory import Inventory
from streammix.runner.session import Leave
from streammix.shapes import Key
from streammix.targets.embedded import EmbeddedTarget
from streammix.targets.rpc import RpcError
from streammix.watch import Watcher

_DELETING = ("unlink", "unlink_each_loop")
_OUTPUTS = ("write_iolog", "stream_log", "stream_messages")
# fio appends such as _bw.1.log to these.
_LOG_STEMS = ("write_bw_log", "write_lat_log", "write_iops_log", "write_hist_log")


def _jobs(loaded: Loaded) -> Iterator[Options]:
    """The options that the user gives each job."""
    for test in loaded.plan.test:
        own = [options for _, options in loaded.workload_of(test).jobs]
        yield from (options | tests.options_of(test) for options in own or [{}])


def check_outputs(loaded: Loaded) -> None:
    """No log may land on a target, whether or not writes are allowed."""
    named = [u for t in loaded.plan.target for u in places.all_uris(t) if places.is_path(u)]
    jobs = list(_jobs(loaded))
    for job in jobs:
        folder = job_files.expanded(job.get("directory") or "")
        named += [os.path.join(folder, p) for p in job_files.paths_of(job.get("filename") or "")]
    for path in map(Path, filter(os.path.exists, named)):
        real = path.resolve()
        for key, value in (pair for job in jobs for pair in job.items()):
            output = job_files.expanded(value or "")
            is_it = key in _OUTPUTS and os.path.exists(output) and path.samefile(output)
            stem = re.escape(os.path.realpath(output))
            if is_it or (key in _LOG_STEMS and re.fullmatch(rf"{stem}_.*\.log", str(real))):
                raise BadInput(f"{key}={value} would overwrite the target {path}")


def written_places(loaded: Loaded) -> list[str]:
    """Everything but the embedded target whose data this plan would change."""
    deletes = any(job_files.is_on(job, key) for job in _jobs(loaded) for key in _DELETING)
    if not deletes and not any(workload.writes for workload in loaded.workloads.values()):
        return []
    targets = [target for target in loaded.plan.target if not places.is_embedded(target)]
    return list(dict.fromkeys(uri for target in targets for uri in places.all_uris(target)))


def writes_in_words(loaded: Loaded) -> Iterator[str]:
    """For --dry-run."""
    if written := written_places(loaded):
        yield f"# This writes to {', '.join(written)}, and needs --allow-writes."
    elif any(filling.is_wanted(loaded.plan, target) for target in loaded.plan.target):
        yield "# With --allow-writes, what this reads is overwritten first if any is unwritten."


def leave_to_write(loaded: Loaded, is_allowed: bool, watcher: Watcher) -> Leave:
    """BadInput if fio would have to write, and may not."""
    written = written_places(loaded)
    may_fill = is_allowed and any(filling.is_wanted(loaded.plan, t) for t in loaded.plan.target)
    if not (written or may_fill):
        return Leave(is_allowed, {})
    inventory, jobs = Inventory(), list(_jobs(loaded))
    for target in loaded.plan.target:
        if places.is_embedded(target):
            continue
        inventory.show_stars(target, jobs, watcher)
        if not is_allowed:
            inventory.read_others(target, jobs, watcher)
    threat = f"this writes to {', '.join(written)} and destroys the data there"
    if inventory.contents:
        threat += f", including {inventory.contents}"
    if not (is_allowed or watcher.confirm(threat)):
        raise BadInput(f"{threat}; to allow that, give --allow-writes")
    return Leave(True, inventory.listed)


def check_profiles(loaded: Loaded) -> None:
    """The tuning module knows the options, so an idle embedded target is asked about each."""
    settings = [setting for setting in loaded.plan.setting if setting.profile]
    if not settings:
        return
    with EmbeddedTarget(Embedded(namespace="null")) as judge:
        judge.launch(places.own_cpus()[:1], {})
        for setting in settings:
            try:
                judge.rpc.call("nvmf_tune_apply", profile=_portable(setting), dry_run=True)
            except RpcError as error:
                if error.code == streammix_rpc.LACKS_MEMORY:  # the real target may have it
                    continue
                if error.code != streammix_rpc.BAD_INPUT:
                    raise
                raise _refusal(loaded, setting, str(error).partition(": ")[2]) from error


def _portable(setting: Setting) -> dict[str, Any]:
    """Less what depends on the target's host: which cores and socket implementations it has."""
    profile = dict(setting.changes)
    if "cores" in profile.get("scheduler", {}) and re.fullmatch(
        r"all|0x[0-9a-f]+|\[?[\d, -]+\]?", str(profile["scheduler"]["cores"]), re.IGNORECASE
    ):
        profile["scheduler"] = profile["scheduler"] | {"cores": "all"}
    if "sock" in profile:
        profile["sock"] = {k: v for k, v in profile["sock"].items() if "uring" not in (k, v)}
    return profile


def _refusal(loaded: Loaded, setting: Setting, message: str) -> BadInput:
    """At the plan's key that the target refused, or else at the setting."""
    keys = tomllib.loads(loaded.source.text)
    candidates: list[Key] = []
    if loaded.quick:
        candidates += _keys_under(keys.get("quick", {}).get("search", {}), ("quick", "search"))
    candidates += _keys_under(keys.get("search", {}), ("search",))
    listed = list(enumerate(keys.get("setting", [])))
    named = [(i, own) for i, own in listed if (setting.name or "").startswith(own.get("name", ""))]
    for index, own in named:
        candidates += _keys_under(own.get("profile"), ("setting", index, "profile"))
    path, cause = streammix_rpc.refused_key(message)
    for key in candidates:
        if ".".join(map(str, key)).endswith(f".{'.'.join(path)}"):
            return loaded.source.refuse(key, cause)
    whole = ("setting", named[0][0], "profile") if named else ("search",)
    return loaded.source.refuse(whole, message)


def _keys_under(value: Any, key: Key) -> Iterator[Key]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _keys_under(item, (*key, name))
            yield (*key, name)
