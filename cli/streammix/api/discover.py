"""What a target offers."""

import ipaddress
from collections.abc import Mapping, Sequence
from contextlib import suppress

from streammix.errors import BadInput, refusing
from streammix.plans import places
from streammix.runner.survey import Finding, survey
from streammix.watch import Watcher


def discover(
    host: str,
    *,
    client: str | None = None,
    set: Mapping[str, str] | Sequence[str] = (),
    watcher: Watcher | None = None,
) -> list[Finding]:
    """Every namespace behind every listener that `host`, HOST[:PORT] or a URI, tells of."""
    uri = _uri_of(host.strip())
    (address,) = places.addresses(uri)
    if address.problem or address.kind not in ("tcp", "rdma"):
        cause = address.problem or "write HOST[:PORT], nvme+tcp://HOST or nvme+rdma://HOST"
        raise BadInput(f"{host} is not a host or its URI: {cause}")
    with refusing("--client"):
        server = places.parse_client(client).server if client else None
    given = set if isinstance(set, Mapping) else dict(pair.partition("=")[::2] for pair in set)
    options = {"nvmf_multipath": "failover", **given, "nvmf_target": uri}
    return survey(list(options.items()), server, (watcher or Watcher()).stop, "all")


def _uri_of(host: str) -> str:
    with suppress(ValueError):
        host = f"[{ipaddress.IPv6Address(host)}]"
    return host if places.is_uri(host) else f"nvme+tcp://{host}"
