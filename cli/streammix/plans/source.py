"""A plan's TOML text, checked against the schema, with errors placed by key and line."""

import bisect
import difflib
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from streammix import units
from streammix.errors import BadInput
from streammix.plans import schema

Key = tuple[str | int, ...]
LARGEST_BYTES = 256 * 1024
_FREE_TABLES = ("labels", "set", "profile", "search")
_TABLES: dict[str, type[schema.Table]] = {
    "test": schema.Test,
    "defaults": schema.Test,
    "quick": schema.Quick,
    "embedded": schema.Embedded,
    "target": schema.Target,
    "setting": schema.Setting,
    "rank": schema.Rank,
}
_TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


@dataclass(frozen=True)
class Source:
    """Where keys came from. Without a path, they are the command line's."""

    path: Path | None = None
    text: str = ""

    def refuse(self, key: Key, cause: str) -> BadInput:
        names = [part for part in key if isinstance(part, str)]
        if self.path is None:
            flag = f"--{names[-1].replace('_', '-')}: " if names and names[-1] != "workload" else ""
            return BadInput(flag + cause)
        line = self.line_of(key)
        place = f"{self.path}, line {line}" if line else str(self.path)
        return BadInput(": ".join(filter(None, [place, ".".join(names), cause])))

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
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_BYTES + 1)
        if len(data) > LARGEST_BYTES:
            raise BadInput(f"{path}: a plan may have {LARGEST_BYTES >> 10} KiB at most")
        source = Source(path, data.decode("utf-8-sig").replace("\r\n", "\n"))
        keys = tomllib.loads(source.text)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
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
    try:
        msgspec.convert(plain, schema.PlanFile)
    except msgspec.ValidationError as error:
        raise source.refuse(*_explained(str(error))) from error
    return plain


def _normalised(source: Source, value: Any, key: Key) -> Any:
    name = key[-1] if key else None
    if name in _FREE_TABLES:
        return value
    if name in schema.LIST_KEYS and not isinstance(value, list):
        return [value]
    if name in schema.DURATION_KEYS and isinstance(value, str):
        try:
            return units.parse_seconds(value)
        except ValueError as error:
            raise source.refuse(key, str(error)) from error
    if isinstance(value, dict):
        return {part: _normalised(source, item, (*key, part)) for part, item in value.items()}
    if isinstance(value, list):
        return [_normalised(source, item, (*key, i)) for i, item in enumerate(value)]
    return value


def _explained(message: str) -> tuple[Key, str]:
    """msgspec's message as a key, and a cause in TOML's words."""
    cause, _, place = message.partition(" - at `$")
    key: Key = tuple(name or int(i) for name, i in re.findall(r"\.(\w+)|\[(\d+)\]", place))
    table = next((part for part in reversed(key) if isinstance(part, str)), "")
    if unknown := re.match(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
        known = _TABLES.get(table, schema.PlanFile).__struct_fields__
        return (*key, unknown[1]), f"unknown key; {nearest(unknown[1], known)}"
    if cause.startswith("Invalid enum value"):
        return key, f"{cause.removeprefix('Invalid enum value ')} is not one of {_choices(table)}"
    if table in _TABLES and cause.startswith("Expected `array`"):
        return key, f"write [[{table}]], with two brackets"
    cause = cause.replace(" | null", "").replace("Expected", "expected").replace(" | ", "` or `")
    return key, re.sub(r"`(\w+)`", lambda word: _TYPE_WORDS.get(word[1], word[1]), cause)


def _choices(name: str) -> str:
    types = [
        option
        for table in (schema.PlanFile, *_TABLES.values())
        for field in getattr(msgspec.inspect.type_info(table), "fields", ())
        if field.name == name
        for option in getattr(field.type, "types", [field.type])
    ]
    values = next(t.values for t in types if isinstance(t, msgspec.inspect.LiteralType))
    return ", ".join(map(str, values))


def nearest(name: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
