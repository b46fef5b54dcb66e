"""Fails on an include that points up the layers, or that closes a circle of files.

check_includes.py [ROOT]; docs/architecture.md has the layers.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include its own headers and those of a lower rank.
RANKS = {"base": 0, "mix": 1, "data": 2, "check": 3, "source": 4, "record": 4, "backend": 4}
RANKS |= {"job": 5, "glue": 6, "describe": 6}
FIO_HEADERS = re.compile(r"(fio|optgroup|verify|ioengines|io_u|smalloc|lib/\w+)\.h")
WITHOUT_SPDK = ("base", "mix", "data", "check", "source")
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)', re.MULTILINE)

# By file, relative to its tree: the project's headers and the system's.
Includes = dict[Path, tuple[list[Path], list[str]]]


def read(tree: Path) -> Includes:
    found: Includes = {}
    for file in sorted(tree.rglob("*.[ch]")):
        own, system = found[file.relative_to(tree)] = [], []
        for quoted, angled in INCLUDE.findall(file.read_text()):
            places = [(folder / quoted).resolve() for folder in (file.parent, tree)]
            if quoted and (header := next(filter(Path.is_file, places), None)):
                own += [header.relative_to(tree)] if header.is_relative_to(tree) else []
            else:
                system.append(quoted or angled)
    return found


def upward(includes: Includes) -> Iterator[str]:
    for file, (own, system) in includes.items():
        layer = file.parts[0]
        if layer not in RANKS:
            yield f"{file} is in none of the layers {', '.join(RANKS)}"
            continue
        for header in own:
            if header.parts[0] != layer and RANKS.get(header.parts[0], 0) >= RANKS[layer]:
                yield f"{file} includes {header}, which is not below it"
        for name in system:
            if FIO_HEADERS.fullmatch(name) and layer != "glue":
                yield f"{file} includes {name}: only glue/ may know fio"
            if name.startswith("spdk") and layer in WITHOUT_SPDK:
                yield f"{file} includes {name}: {layer}/ is built and tested without SPDK"


def circles(includes: Includes) -> Iterator[str]:
    """A source file and its header count as one."""
    parts: graphlib.TopologicalSorter[Path] = graphlib.TopologicalSorter()
    for file, (own, _) in includes.items():
        part = file.with_suffix("")
        parts.add(part, *{header.with_suffix("") for header in own} - {part})
    try:
        parts.prepare()
    except graphlib.CycleError as error:
        yield "a circle of includes: " + " → ".join(map(str, reversed(error.args[1])))


def main(root: Path) -> int:
    engine, module = read(root / "fio_engine"), read(root / "spdk_module")
    faults = [f"fio_engine: {fault}" for fault in (*upward(engine), *circles(engine))]
    faults += [f"spdk_module: {fault}" for fault in circles(module)]
    print(*faults or ["Includes point one way."], sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else ".").resolve()))
