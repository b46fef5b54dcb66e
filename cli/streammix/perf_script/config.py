"""run_nvmf.py's configuration file with its `streammix` section, read and checked."""

import itertools
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from streammix import files, shapes, units
from streammix.errors import BadInput, refusing

Json = dict[str, Any]
T = TypeVar("T")
Word = Annotated[str, Meta(min_length=1)]
Mode = Literal["spdk", "kernel"]

_LARGEST_BYTES = 1 << 20
_EXAMPLE = '"streammix": {"mix": "retail-web", "profile": "published-tcp"}'
_TAKEN_OPTIONS = re.compile(r"ioengine|nvmf_target|stream_(mix|timeline|report|round).*")


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    mix: Word
    profile: Word | Json | None = None
    block_size: Literal[512, 4096] | None = None
    set: dict[str, str | int | float] = {}


class General(Struct, frozen=True):
    username: Word
    password: str
    transport: Word


class Target(Struct, frozen=True):
    mode: Mode
    core_mask: str = ""
    null_block_devices: int = 0
    adq_enable: bool = False


class Initiator(Struct, frozen=True):
    mode: Mode
    ip: Word
    fio_bin: Word | None = None


class Fio(Struct, frozen=True):
    qd: Annotated[list[int | str], Meta(min_length=1)]


@dataclass(frozen=True)
class Config:
    """`keys` is the whole file; the rest are the parts of it that matter here."""

    path: Path
    keys: Json
    section: Section
    general: General
    target: Target
    cores: list[int]
    initiators: dict[str, Initiator]
    fio_key: str


def read(path: Path) -> Config:
    data = files.read_small(path, "a configuration", _LARGEST_BYTES)
    try:
        keys = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid JSON: {error}") from error
    with refusing(str(path)):
        return _checked(path, keys)


def _checked(path: Path, keys: Any) -> Config:
    if not isinstance(keys, dict) or "streammix" not in keys:
        raise ValueError(f"it has no streammix section; add one, such as {_EXAMPLE}")
    section = _section(keys)
    general = _part(keys, "general", General)
    target = _part(keys, "target", Target)
    if section.profile is not None and target.mode == "kernel":
        raise ValueError('streammix.profile: a profile tunes SPDK, and target.mode is "kernel"')
    try:
        cores = units.parse_cpus(target.core_mask) if target.mode == "spdk" else []
    except ValueError as error:
        raise ValueError(f"target.core_mask: {error}") from error

    targets, initiators, fios = (_keys_for(role, keys) for role in ("target", "initiator", "fio"))
    if len(targets) != 1 or len(fios) != 1 or not initiators:
        found = ", ".join(targets + initiators + fios)
        raise ValueError(f"it needs one target, one fio and an initiator section; it has {found}")
    _part(keys, fios[0], Fio)
    _check_names(initiators)
    parts = {name: _part(keys, name, Initiator) for name in initiators}
    return Config(path, keys, section, general, target, cores, parts, fios[0])


def _keys_for(role: str, keys: Json) -> list[str]:
    """The script knows a section by the first of these words that its key contains."""
    roles = ("target", "initiator", "fio")
    return [key for key in keys if next((word for word in roles if word in key), None) == role]


def _part(keys: Json, name: str, kind: type[T]) -> T:
    if name not in keys:
        raise ValueError(f"it has no {name} section")
    if fault := next(shapes.faults(keys[name], kind, (name,)), None):
        key, cause = fault
        raise ValueError(f"{'.'.join(map(str, key))}: {cause}")
    return msgspec.convert(keys[name], kind)


def _section(keys: Json) -> Section:
    section = _part(keys, "streammix", Section)
    for option, value in section.set.items():
        if _TAKEN_OPTIONS.fullmatch(option):
            raise ValueError(f"streammix.set: {option} follows from the other keys")
        if not re.fullmatch(r"\w+", option) or re.search(r"[\n\r;#]", str(value)):
            raise ValueError(f"streammix.set: {option!r} = {value!r} cannot stand in a job file")
    return section


def _check_names(initiators: list[str]) -> None:
    for name in initiators:
        if not re.fullmatch(r"[A-Za-z0-9-]+", name):
            raise ValueError(f"{name!r}: the script takes only letters, digits and - in a name")
    for short, long in itertools.permutations(initiators, 2):
        if short in long:
            raise ValueError(
                f"the script would count the results of {long} for {short} too; "
                "name them so that neither contains the other, as in initiator01"
            )
