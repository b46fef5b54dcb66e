"""What a plan does at given times of a run: what is wrong with it, and the calls that it makes."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from streammix import units
from streammix.plans import places
from streammix.plans.schema import Action, Embedded, Target, Test

_DEFAULT_PORT = 4420


def faults(test: Test, measured_s: float | None) -> Iterator[str]:
    for action in test.during:
        if (action.command is None) == (action.rpc is None):
            yield "each takes either a `command` or an `rpc`"
        if action.command and (action.params or action.path):
            yield "`params` and `path` go with an `rpc`"
        if measured_s and action.at >= measured_s:
            yield f"the run of {units.duration(measured_s)} ends before {label(action)}"


def faults_on(test: Test, target: Target, embedded: Embedded) -> Iterator[str]:
    is_embedded = places.is_embedded(target)
    uris = places.all_uris(target)
    count = embedded.subsystems * embedded.listeners if is_embedded else len(uris)
    for action in test.during:
        if action.rpc and not (is_embedded or target.rpc):
            yield f"{label(action)} needs the target's RPC socket (--rpc)"
        elif action.path and action.path > count:
            yield f"{label(action)} is for path {action.path}, and the target has {count}"
        elif action.path and not is_embedded and not _listener(uris[action.path - 1])["nqn"]:
            yield f"{label(action)} needs a URI that names its subsystem, for path {action.path}"


def label(action: Action) -> str:
    return f"`{action.command or action.rpc}` at {action.at:g} s"


def in_words(action: Action) -> str:
    given = [f"path {action.path}"] if action.path else []
    given += [f"{name} {value}" for name, value in action.params.items()]
    return (action.command or action.rpc or "") + (f": {', '.join(given)}" if given else "")


def params(action: Action, uris: Sequence[str]) -> dict[str, Any]:
    return (_listener(uris[action.path - 1]) if action.path else {}) | action.params


def _listener(uri: str) -> dict[str, Any]:
    """As SPDK's calls for listeners name one."""
    parts = urlsplit(uri)
    host = parts.hostname or ""
    nqn = parts.path.removeprefix("/").partition("/")[0]
    address = {
        "trtype": parts.scheme.removeprefix("nvme+").upper(),
        "adrfam": "IPv6" if ":" in host else "IPv4",
        "traddr": host,
        "trsvcid": str(parts.port or _DEFAULT_PORT),
    }
    return {"nqn": nqn if parts.scheme and nqn != "*" else "", "listen_address": address}
