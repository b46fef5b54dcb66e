"""Builds the sources that a package from pip carries, with the project's own Makefile.

A build's folder in the cache is named after all that it depends on, so a new fio or a new release
gets another, and a run that is under way keeps its own.
"""

import fcntl
import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from streammix import __version__
from streammix.errors import RunFailed

_log = logging.getLogger(__name__)
_COMPLETE = ".complete"
_OWN_TREES = ("FIO_SRC", "SPDK_DIR", "SPDK_ARCHIVE")
_UNFIT_FOR_MAKE = r"[^\w/.+@~-]"


def chosen_fio() -> Path | None:
    """The choice that make would make; docs/building.md has the order."""
    tree = os.environ.get("FIO_SRC")
    name = os.environ.get("FIO") or (tree and shutil.which(f"{tree}/fio")) or "fio"
    found = shutil.which(name)
    return Path(found).resolve() if found else None


def finished(source: Path) -> Path | None:
    fio = chosen_fio()
    folder = fio and _folder(source, fio)
    return folder if folder and (folder / _COMPLETE).exists() else None


def ensure(source: Path) -> Path:
    """The folder of a finished build."""
    try:
        fio = chosen_fio() or _install_fio(source)
        folder = _folder(source, fio)
        if not (folder / _COMPLETE).exists():
            _build_once(source, fio, folder)
    except OSError as error:
        raise RunFailed(
            f"cannot build the engine: {error.filename}: {error.strerror} "
            "(STREAMMIX_CACHE chooses the folder to build in)"
        ) from error
    return folder


def _own_trees() -> dict[str, str]:
    return {name: os.path.realpath(path) for name in _OWN_TREES if (path := os.environ.get(name))}


def _cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("STREAMMIX_CACHE") or Path(home, "streammix")).absolute()


def _folder(source: Path, fio: Path) -> Path:
    digest = hashlib.sha256(repr((__version__, str(fio), _own_trees())).encode())
    files = (f for f in source.rglob("*") if f.is_file() and "__pycache__" not in f.parts)
    for file in [fio, *sorted(files)]:
        digest.update(file.read_bytes())
    return _cache() / "native" / digest.hexdigest()[:16]


def _install_packages(source: Path) -> None:
    if subprocess.run(["bash", source / "mk/packages.sh", "build"], stdout=sys.stderr).returncode:
        raise RunFailed("cannot build the engine without those packages")


def _install_fio(source: Path) -> Path:
    if named := os.environ.get("FIO"):
        raise RunFailed(f"FIO={named} is not a program")
    _install_packages(source)
    if not (fio := chosen_fio()):
        raise RunFailed("found no fio; install it, or name it with FIO=")
    return fio


def _build_once(source: Path, fio: Path, folder: Path) -> None:
    if unfit := re.search(_UNFIT_FOR_MAKE, str(folder)):
        raise RunFailed(
            f"make cannot build in {_cache()}, since that path has {unfit[0]!r}; "
            "set STREAMMIX_CACHE to another folder"
        )
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _log.info("waiting for another build of the engine")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if (folder / _COMPLETE).exists():
            return
        _log.info(f"building the engine and the target for {fio}, once, in {folder}")
        # A build that was cut off can leave half-written objects that look current.
        shutil.rmtree(folder, ignore_errors=True)
        _install_packages(source)
        _make(source, fio, folder)
        shutil.rmtree(folder / "obj")
        (folder / _COMPLETE).touch()


def _make(source: Path, fio: Path, folder: Path) -> None:
    """Its errors, and the progress of SPDK's own build, go straight to standard error."""
    if not shutil.which("make"):
        raise RunFailed("cannot build the engine: make is not installed")
    outer_make = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL")
    env = {name: value for name, value in os.environ.items() if name not in outer_make}
    env |= _own_trees() | {"FIO": str(fio), "STREAMMIX_CACHE": str(_cache())}
    # A newer compiler's warning must not stop a user.
    command = ["make", f"-j{len(os.sched_getaffinity(0))}", f"BUILD={folder}", "WARNINGS="]
    command += ["VERSION_FILE=../__init__.py", "engine", "target"]
    command += [f"{folder}/bin/streammix_describe"]
    with subprocess.Popen(command, cwd=source, env=env, stdout=subprocess.PIPE) as make:
        assert make.stdout
        if make.stdout.readline():  # a line for each file, once the set-up is over
            count = len(list(source.rglob("*.c")))
            _log.info(f"compiling {count} files")
            make.communicate()
    if make.returncode:
        raise RunFailed("the engine could not be built; the cause is above")
