"""The prepared folder: an SPDK tree as the script sees one, and what its initiators need."""

import hashlib
import json
import re
import shlex
from importlib import resources
from pathlib import Path

from streammix import native
from streammix.errors import BadInput
from streammix.perf_script.config import Json

SCRIPT = Path("scripts/perf/nvmf/run_nvmf.py")
_MARK = ".streammix-perf-script"


def check(folder: Path, source: Path) -> None:
    if not re.fullmatch(r"[\w./+-]+", str(folder), re.ASCII):
        raise BadInput(
            f"{folder}: the script puts this path in shell commands unquoted; "
            "give an --out of letters, digits and . _ + - only"
        )
    if folder.exists() and not (folder / _MARK).exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} holds other files; give an --out that is new or empty")
    if source.resolve() == folder / "config.json":
        raise BadInput(f"{source} would be overwritten; keep your configuration outside {folder}")


def _put(path: Path, data: bytes | str, mode: int = 0o644) -> None:
    """A new file, so that a process which has the old one open keeps it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.touch(mode)
    path.write_bytes(data.encode() if isinstance(data, str) else data)


def write_tree(folder: Path, spdk: Path, profile: Json) -> None:
    """The script finds its target three levels above its own path, without resolving links."""
    _put(folder / _MARK, "")
    (folder / "scripts").unlink(missing_ok=True)
    (folder / "scripts").symlink_to(spdk / "scripts")

    command = [str(native.target().resolve())]
    if profile:
        call = {"method": "nvmf_tune_apply", "params": {"profile": profile}}
        start_up = {"subsystems": [{"subsystem": "nvmf", "config": [call]}]}
        _put(folder / "target.json", json.dumps(start_up, indent=2) + "\n")
        command += ["-c", str(folder / "target.json")]
    else:
        (folder / "target.json").unlink(missing_ok=True)
    _put(folder / "build/bin/nvmf_tgt", f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n', 0o755)


def write_kit(folder: Path, mix: bytes, options: Json, fios: dict[str, str]) -> Path:
    """The initiators' files. `fios` has the fio of each, by its section's name.

    Named after its content: an initiator with an older copy fails, and runs no other mix.
    """
    engine = native.engine().read_bytes()
    wrapper = (resources.files(__package__) / "fio.sh").read_bytes()
    digest = hashlib.sha256(engine + wrapper + repr((mix, options, fios)).encode())
    home = folder / f"initiators-{digest.hexdigest()[:8]}"
    files = {"ioengine": home / "fio-streammix.so", "stream_mix_file": home / "workload.mix"}
    _put(files["ioengine"], engine)
    _put(files["stream_mix_file"], mix)
    _put(home / "options", "".join(f"{k}={v}\n" for k, v in (files | options).items()))
    for name, fio in fios.items():
        _put(fio_bin(home, name), wrapper, 0o755)
        _put(home / name / "real-fio", fio + "\n")
    return home


def fio_bin(kit_home: Path, initiator: str) -> Path:
    return kit_home / initiator / "fio"


def write_config(folder: Path, keys: Json) -> Path:
    """Private, as it holds the ssh password."""
    _put(folder / "config.json", json.dumps(keys, indent=2) + "\n", 0o600)
    return folder / "config.json"
