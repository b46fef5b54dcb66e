"""Which fabrics a test runs over. Names are TRANSPORT-TARGET; all but the first need the guest."""

import pytest

LOOPBACK = "tcp-spdk"
SPDK = (LOOPBACK, "roce-spdk", "iwarp-spdk")
KERNEL = ("tcp-kernel", "roce-kernel", "iwarp-kernel")
EVERY = SPDK + KERNEL
AT_BOTH_MTUS = (LOOPBACK, *(f"{name}-{mtu}" for name in EVERY[1:] for mtu in (1500, 9000)))


def over(*names):
    """Decorates a test that takes the `fabric` fixture."""
    cases = [pytest.param(n, marks=[] if n == LOOPBACK else [pytest.mark.guest]) for n in names]
    return pytest.mark.parametrize("fabric", cases, indirect=True)
