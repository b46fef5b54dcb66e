"""fio's job files, read as fio's init.c reads them, and what text one can hold."""

import math
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from streammix import files, native, units
from streammix.errors import BadInput

Option = tuple[str, str | None]
Section = tuple[str, list[Option]]
Options = dict[str, str | None]

# fio reads a line in pieces of 8,192 bytes, and a list of files may have half as many.
LONGEST_LINE = 8190
LONGEST_VALUE = 4000
_LARGEST_BYTES = 1 << 20
_MOST_INCLUDES = 1000
_READ_AGAIN = re.compile(r"[;#\x00-\x1f]|\$\{|\$(pagesize|mb_memory|ncpus)|^\s|\s$")
_ALIASES = {"readwrite": "rw", "timeout": "runtime", "wait_for_previous": "stonewall"}
_NOT_FOR_STORAGE = ("cpuio", "exec", "net", "netsplice", "rdma")
_SYNCHRONOUS = ("sync", "psync", "pvsync", "pvsync2", "mmap")


def can_hold(text: str) -> bool:
    """False if fio would read a comment, a variable or a line's end in it, or trim it."""
    return not _READ_AGAIN.search(text)


def expanded(value: str) -> str:
    return re.sub(r"\$\{([^}]*)\}", lambda found: os.environ.get(found[1], ""), value)


def number(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")


def is_global(name: str) -> bool:
    return name.startswith("global")


def is_on(options: Options, key: str) -> bool:
    return key in options and expanded(options[key] or "1") != "0"


def paths_of(filename: str) -> list[str]:
    return [part.replace(r"\:", ":") for part in re.split(r"(?<!\\):", expanded(filename))]


def read(path: Path) -> list[Section]:
    """With the lines of included files in their places."""
    sections: list[Section] = []
    for place, line, is_included in _lines(path, [], []):
        key, equals, value = (part.strip() for part in line.partition("="))
        if len(line.encode()) > LONGEST_LINE:
            raise BadInput(f"{place}: fio cuts a line after {LONGEST_LINE:,} bytes")
        if line.startswith("[") and line.endswith("]"):
            if is_included:
                raise BadInput(f"{place}: an included file cannot start a section")
            sections.append((line[1:-1], []))
        elif not sections:
            raise BadInput(f"{place}: {key!r} is outside any [section]")
        else:
            sections[-1][1].append((key, value if equals else None))
    return sections


def _lines(path: Path, outer: list[Path], seen: list[Path]) -> Iterator[tuple[str, str, bool]]:
    """An included file is looked for from the current folder, then beside the one that names it."""
    text = files.read_text(path, "a job file", _LARGEST_BYTES)
    for number, whole in enumerate(text.split("\n"), 1):
        place, line = f"{path}, line {number}", re.split("[;#]", whole)[0].strip()
        if "\0" in line:
            raise BadInput(f"{place}: this is not text in UTF-8")
        if found := re.fullmatch(r"include\s+(.+)", line):
            inner = Path(found[1]) if os.path.exists(found[1]) else path.parent / found[1]
            seen.append(inner)
            if not os.path.isfile(inner):
                raise BadInput(f"{place}: there is no file {found[1]} to include")
            if any(map(inner.samefile, [path, *outer])) or len(seen) > _MOST_INCLUDES:
                raise BadInput(f"{place}: files include each other without end")
            yield from _lines(inner, [*outer, path], seen)
        elif line:
            yield place, line, bool(outer)


def jobs(sections: Sequence[Section]) -> list[tuple[str, Options]]:
    """Each job's name, and its options with those that it inherits."""
    found = []
    shared: Options = {}
    for name, options in sections:
        own = {_ALIASES.get(key, key): value for key, value in options}
        if is_global(name):
            shared |= own
        else:
            found.append((expanded(own.get("name") or name), shared | own))
    return found


def rows(sections: Sequence[Section]) -> list[str]:
    """The names that fio reports under: each job's, or with group_reporting its group's first."""
    names: list[str] = []
    for name, options in jobs(sections):
        is_first = not names or is_on(options, "stonewall") or is_on(options, "new_group")
        names += [name] if is_first or not is_on(options, "group_reporting") else []
    return names


def phases(sections: Sequence[Section]) -> int:
    """How many groups of jobs run one after another."""
    return 1 + sum(is_on(options, "stonewall") for _, options in jobs(sections)[1:])


def longest_runtime_s(sections: Sequence[Section]) -> float:
    """Infinite if a job has no runtime, or one that only fio can read."""
    try:
        each = [units.parse_seconds(expanded(o.get("runtime") or "0")) for _, o in jobs(sections)]
    except ValueError:
        return math.inf
    return max((seconds or math.inf for seconds in each), default=0)


def start_together(sections: Sequence[Section], name: str) -> set[str]:
    """The jobs that wait for what `name` waits for. Not those whose name has several starts."""
    waits: dict[str, set[tuple[int, str | None]]] = {}
    walls = 0
    for job, options in jobs(sections):
        walls += is_on(options, "stonewall")
        waits.setdefault(job, set()).add((walls, options.get("wait_for")))
    return {job for job, own in waits.items() if len(own) == 1 and own == waits.get(name)}


def for_our_engine(path: Path, sections: Sequence[Section]) -> tuple[list[Section], list[str]]:
    """Without the options of the engines that ours replaces; and what the user should know."""
    options = [option for _, own in sections for option in own]
    engines = {expanded(value) for key, value in options if key == "ioengine" and value}
    if engine := min(engines.intersection(_NOT_FOR_STORAGE), default=None):
        raise BadInput(f"{path}: ioengine={engine} does no I/O to storage; run it with fio itself")
    old = {key for engine in engines if engine.isidentifier() for key in _options_of(engine)}
    old -= _options_of(str(native.engine())) if old else set()
    notes = list(_notes(sections))
    if dropped := list(dict.fromkeys(key for key, _ in options if key in old)):
        names = " and ".join(sorted(engines))
        notes.append(
            f"streammix's engine replaces {names}, so these are dropped: {', '.join(dropped)}"
        )
    kept = [(name, [one for one in own if one[0] not in old]) for name, own in sections]
    return kept, [f"{path}: {note}" for note in dict.fromkeys(notes)]


def _notes(sections: Sequence[Section]) -> Iterator[str]:
    for _, options in jobs(sections):
        engine, depth = options.get("ioengine"), options.get("iodepth", "1")
        if engine in _SYNCHRONOUS and depth != "1":
            yield f"iodepth={depth} counts here, though {engine} has one I/O outstanding at most"
        if "wait_for" in options and is_on(options, "group_reporting"):
            yield "with group_reporting, fio adds up the rates of jobs that wait_for each other"


def _options_of(engine: str) -> set[str]:
    """As fio lists them. It lists none for an engine that it lacks."""
    command: list[str | Path] = [native.fio(), f"--enghelp={engine}"]
    listing = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    return set(re.findall(r"^(\w+) *: ", listing, re.MULTILINE))
