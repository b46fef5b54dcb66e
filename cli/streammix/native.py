"""Where the compiled parts, fio and the templates are."""

import os
from pathlib import Path

_CHECKOUT = Path(__file__).resolve().parents[2]


def _build() -> Path:
    return Path(os.environ.get("STREAMMIX_BUILD", _CHECKOUT / "build"))


def fio() -> Path:
    """The fio that the engine was built for."""
    return _build() / "fio"


def engine() -> Path:
    return _build() / "fio-streammix.so"


def target() -> Path:
    return _build() / "bin" / "streammix_tgt"


def describe() -> Path:
    return _build() / "bin" / "streammix_describe"


def templates() -> Path:
    return _CHECKOUT / "job_templates"
