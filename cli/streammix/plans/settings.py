"""A plan's target settings: those listed, times every combination of its search."""

import itertools
import json
import math
import os
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import structs

import streammix_rpc
from streammix import native, units
from streammix.plans.schema import Counts, Profile, Setting
from streammix.plans.source import Source
from streammix.shapes import Key, nearest

MOST_SETTINGS = 1000
_CORE_KEYS = {"cores": "{}", "scheduler_cores": "scheduler on {}"}
_PROFILE_SECTIONS = ("transports", "scheduler", "sock", "iobuf")

Axis = tuple[tuple[str, ...], list[Any]]


def build(
    source: Source, listed: list[Setting], search: dict[str, Any], search_key: Key
) -> list[Setting]:
    bases = [_with_profile(source, setting, i) for i, setting in enumerate(listed)]
    axes = list(_axes(source, search, search_key, ()))
    count = max(1, len(bases)) * math.prod(len(values) for _, values in axes)
    if count > MOST_SETTINGS:
        cause = f"this makes {count:,} settings, and the limit is {MOST_SETTINGS:,}"
        raise source.refuse(search_key, cause)
    if not axes and not bases:
        return []
    paths = [path for path, _ in axes]
    return [
        _varied(base, list(zip(paths, values, strict=True)))
        for base in bases or [Setting()]
        for values in itertools.product(*(values for _, values in axes))
    ]


def _with_profile(source: Source, setting: Setting, index: int) -> Setting:
    key = ("setting", index, "profile")
    profile = setting.profile
    if isinstance(profile, str):
        with source.refusing(key):
            profile = read_profile(source, profile)
    for section in _PROFILE_SECTIONS:
        if not isinstance(profile.get(section, {}), dict):
            raise source.refuse((*key, section), "expected a table")
    _check_json(source, key, profile)
    return structs.replace(setting, profile=profile)


def read_profile(source: Source, name: str) -> Profile:
    """A shipped profile by its name, or a file. Raises ValueError."""
    shipped = native.templates() / "targets" / f"{name}.json"
    is_shipped = "/" not in name and os.path.isfile(shipped)
    return streammix_rpc.read_profile(shipped if is_shipped else source.beside(name))


def _check_json(source: Source, key: Key, value: Any) -> None:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise source.refuse(key, "a profile holds only numbers, text and booleans") from error


def _axes(source: Source, table: dict[str, Any], key: Key, path: tuple[str, ...]) -> Iterator[Axis]:
    for name, value in table.items():
        here, place = (*path, *name.split(".")), (*key, name)
        if here[0] not in (*_CORE_KEYS, *_PROFILE_SECTIONS):
            hint = nearest(here[0], [*_CORE_KEYS, *_PROFILE_SECTIONS])
            raise source.refuse(place, f"unknown key; {hint}")
        if isinstance(value, dict) and here[0] in _PROFILE_SECTIONS:
            yield from _axes(source, value, place, here)
            continue
        values = value if isinstance(value, list) else [value]
        _check_json(source, place, values)
        if not values or (len(here) == 1) != (here[0] in _CORE_KEYS):
            raise source.refuse(place, "expected an option with a list of values to try")
        if here[0] in _CORE_KEYS:
            try:
                msgspec.convert(values, Counts)
            except msgspec.ValidationError as error:
                raise source.refuse(place, "expected numbers of cores, from 1") from error
        yield here, [v for i, v in enumerate(values) if v not in values[:i]]


def _varied(base: Setting, choices: list[tuple[tuple[str, ...], Any]]) -> Setting:
    """With these values, and named after them."""
    words = []
    for path, value in choices:
        if path[0] in _CORE_KEYS:
            base = structs.replace(base, **{path[0]: value})
            words.append(_CORE_KEYS[path[0]].format(units.plural(value, "core")))
        else:
            base = structs.replace(base, profile=overlaid(base.changes, nested(path, value)))
            is_clear = path[0] != "scheduler" and [p[-1] for p, _ in choices].count(path[-1]) == 1
            text = value if isinstance(value, str) else json.dumps(value)
            words.append(f"{path[-1] if is_clear else '.'.join(path)}={text}")
    if not base.name and not words:
        cores = base.cores or base.scheduler_cores
        words = [units.plural(cores, "core") if cores else "as listed"]
    return structs.replace(base, name=", ".join(filter(None, [base.name, *words])))


def overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlaid(base[key], value) if both_tables else value
    return merged


def nested(path: tuple[str, ...], value: Any) -> dict[str, Any]:
    return {path[0]: nested(path[1:], value) if path[1:] else value}
