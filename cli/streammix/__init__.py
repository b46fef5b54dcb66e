"""Learn how an NVMe-oF target behaves under a real workload. docs/python.md has the API."""

import importlib
from typing import TYPE_CHECKING, Any

from streammix.errors import BadInput as BadInput
from streammix.errors import Failure as Failure
from streammix.errors import RunFailed as RunFailed
from streammix.watch import Watcher as Watcher

if TYPE_CHECKING:
    from streammix.api.discover import discover as discover
    from streammix.api.functions import compare as compare
    from streammix.api.functions import curve as curve
    from streammix.api.functions import matrix as matrix
    from streammix.api.functions import run as run
    from streammix.api.functions import suite as suite
    from streammix.api.functions import tune as tune
    from streammix.api.result import Result as Result
    from streammix.api.result import Unfinished as Unfinished
    from streammix.api.result import load as load

__version__ = "0.1.0"

# Each name's module, which is imported on first use so that commands start quickly.
_API = {
    "run": "api.functions",
    "curve": "api.functions",
    "compare": "api.functions",
    "tune": "api.functions",
    "suite": "api.functions",
    "matrix": "api.functions",
    "discover": "api.discover",
    "load": "api.result",
    "Result": "api.result",
    "Unfinished": "api.result",
}


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_API[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_API]
