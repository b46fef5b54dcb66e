"""From block traces, and from other tools' job definitions, to mixes and timelines."""

import resource

from streammix.errors import RunFailed

# numpy's and polars' threads reserve more than they use, and end the process if they cannot.
_ADDRESS_SPACE = 3 << 29

if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < _ADDRESS_SPACE:
    raise RunFailed(
        f"reading a trace needs over {_ADDRESS_SPACE / 2**30:g} GiB of address space, though "
        "little of it is memory; raise ulimit -v"
    )
