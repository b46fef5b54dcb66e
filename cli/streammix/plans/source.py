"""A plan's TOML text, checked against the schema, with errors placed by key and line."""

import bisect
import math
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streammix import files, shapes, units
from streammix.analysis import limits
from streammix.errors import BadInput
from streammix.plans import schema
from streammix.shapes import Key

LARGEST_BYTES = 256 * 1024
_FREE_TABLES = ("labels", "set", "profile", "search", "params")
# The keys whose flags have other names.
_FLAGS = {"spans": "span", "uri": "target", "clients": "client"}


@dataclass(frozen=True)
class Source:
    """Where keys came from. Without a path, they are the command line's."""

    path: Path | None = None
    text: str = ""

    def refuse(self, key: Key, cause: str) -> BadInput:
        names = [part for part in key if isinstance(part, str)]
        if self.path is None:
            if not names or names[-1] == "workload":
                return BadInput(cause)
            flag = _FLAGS.get(names[-1], names[-1]).replace("_", "-")
            return BadInput(f"--{flag}: {cause}")
        line = self.line_of(key)
        place = f"{self.path}, line {line}" if line else str(self.path)
        return BadInput(": ".join(filter(None, [place, ".".join(names), cause])))

    @contextmanager
    def refusing(self, key: Key) -> Iterator[None]:
        """Lays a ValueError or bad input in the block at this key."""
        try:
            yield
        except (ValueError, BadInput) as error:
            raise self.refuse(key, str(error)) from error

    def line_of(self, key: Key) -> int | None:
        """The first line that the key, or else the table around it, cannot do without."""
        lines = self.text.split("\n")
        while key and not _holds(lines, len(lines), key):
            key = key[:-1]
        if not key:
            return None
        return bisect.bisect_left(range(len(lines)), True, key=lambda n: _holds(lines, n, key))

    def beside(self, name: str) -> Path:
        """Files that a plan names are relative to the plan."""
        return self.path.parent / name if self.path else Path(name)


def _holds(lines: list[str], count: int, key: Key) -> bool:
    """Whether the statements that start in the first `count` lines define the key."""
    for end in range(count, len(lines) + 1):
        try:
            value: Any = tomllib.loads("\n".join(lines[:end]))
        except tomllib.TOMLDecodeError:
            continue
        try:
            for part in key:
                value = value[part]
        except (LookupError, TypeError):
            return False
        return True
    return False


def read(path: Path) -> tuple[Source, dict[str, Any]]:
    data = files.read_small(path, "a plan", LARGEST_BYTES)
    try:
        source = Source(path, data.decode("utf-8-sig").replace("\r\n", "\n"))
        keys = tomllib.loads(source.text)
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise BadInput(f"{path}, line {line}: TOML must be saved as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{path}: not valid TOML: {error}") from error
    found = keys.get("format")
    if isinstance(found, int) and found != schema.FORMAT:
        cause = f"this plan has format {found}; this streammix reads format {schema.FORMAT}"
        raise source.refuse(("format",), cause)
    return source, checked(source, keys)


def checked(source: Source, keys: dict[str, Any]) -> dict[str, Any]:
    """The keys with lists and durations in one spelling, if they fit the schema."""
    plain: dict[str, Any] = _normalised(source, keys, ())
    if fault := next(shapes.faults(plain, schema.PlanFile), None):
        key, cause = fault
        is_single = key[0] in ("test", "target", "setting") and isinstance(plain[str(key[0])], dict)
        raise source.refuse(key, f"write [[{key[0]}]], with two brackets" if is_single else cause)
    return plain


def _parsed(text: str, key: Key) -> str | float:
    if key[-2:-1] == ("iops",):
        return limits.parse_rate(text)
    if key[-2:-1] == ("limit",):
        return limits.parse(text).text
    return units.parse_seconds(text) if key[-1] in schema.DURATION_KEYS else text


def _normalised(source: Source, value: Any, key: Key) -> Any:
    name = key[-1] if key else None
    if name in ("labels", "set") and isinstance(value, dict):
        for part, item in value.items():
            if isinstance(item, float) and not math.isfinite(item):
                raise source.refuse((*key, part), "expected a finite number")
    if name in _FREE_TABLES:
        return value
    if name in schema.LIST_KEYS and not isinstance(value, list):
        value = [value]
    if isinstance(value, str):
        with source.refusing(key):
            return _parsed(value, key)
    if isinstance(value, dict):
        return {part: _normalised(source, item, (*key, part)) for part, item in value.items()}
    if isinstance(value, list):
        return [_normalised(source, item, (*key, i)) for i, item in enumerate(value)]
    return value
