"""Where the compiled parts, fio and the templates are.

A checkout has them beside cli/, and `make install` and the bundle lay their folder out the same
way. A package from pip carries their sources instead, and builds them on first use.
"""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

from streammix import __version__, native_build

_PACKAGE = Path(__file__).resolve().parent
_IS_FROM_PIP = (_PACKAGE / "source").is_dir()
_ROOT = _PACKAGE / "source" if _IS_FROM_PIP else _PACKAGE.parents[1]
_TARGET = "bin/streammix_tgt"
_ANSWER_S = 60


def _premade() -> Path | None:
    if chosen := os.environ.get("STREAMMIX_BUILD"):
        return Path(chosen)
    return None if _IS_FROM_PIP else _ROOT / "build"


@cache
def _built_here() -> Path:
    return native_build.ensure(_ROOT)


def _build() -> Path:
    return _premade() or _built_here()


def _without_building() -> Path | None:
    return _premade() or native_build.finished(_ROOT)


def is_built() -> bool:
    """False where asking for a part would first build it."""
    return _without_building() is not None


def fio() -> Path:
    """The fio that the engine was built for."""
    return _build() / "fio"


def engine() -> Path:
    return _build() / "fio-streammix.so"


def target() -> Path:
    return _build() / _TARGET


def describe() -> Path:
    return _build() / "bin" / "streammix_describe"


def templates() -> Path:
    return _ROOT / "job_templates"


def fio_parts() -> dict[str, Path]:
    """What runs our fio and engine on a host that has neither, by the names that they get there.

    `fio` is the dynamic loader, which gives a process its name. The rest is in `lib/`.
    """
    runtime = _ROOT / "runtime"
    if runtime.is_dir():  # a bundle
        program, loader = runtime / "programs/fio", runtime / "lib/ld.so"
        libraries = list(runtime.glob("lib/lib*.so*"))
    else:
        program = fio()
        listing = subprocess.run(["ldd", program, engine()], capture_output=True, text=True).stdout
        loader = Path(re.findall(r"^\t(/.+) \(0x", listing, re.MULTILINE)[0])
        libraries = list(map(Path, re.findall(r" => (/.+) \(0x", listing)))
    parts = {"fio": loader, "lib/fio": program, "lib/streammix": engine()}
    return parts | {f"lib/{library.name}": library for library in libraries}


def versions() -> str:
    """Ours, fio's and SPDK's, as the programs in use give them. It builds nothing."""
    build = _without_building()
    program = build / "fio" if build else native_build.chosen_fio()
    fio_version = program and _version_of(program)
    spdk_version = build and _version_of(build / _TARGET)
    no_spdk = "not found" if build else "not built yet; the first run builds it"
    lines = [
        f"streammix {__version__}",
        f"{fio_version} ({program.resolve()})" if program and fio_version else "fio: not found",
        spdk_version or f"SPDK: {no_spdk}",
    ]
    return "\n".join(lines)


def _version_of(program: Path) -> str:
    try:
        answer = subprocess.check_output([program, "--version"], timeout=_ANSWER_S)
    except (OSError, subprocess.SubprocessError):
        return ""
    return answer.decode(errors="replace").strip().partition("\n")[0]
