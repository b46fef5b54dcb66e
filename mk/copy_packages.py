"""copy_packages.py PYPROJECT FOLDER: copy what the CLI imports out of this Python's environment.

So an install has the versions that were built and tested with, and needs no network.
"""

import shutil
import sys
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement


def needed(requirements: Iterable[str]) -> list[metadata.Distribution]:
    found = {}
    waiting = [(text, "") for text in requirements]
    seen = set(waiting)
    while waiting:
        text, extra = waiting.pop()
        wanted = Requirement(text)
        if wanted.marker and not wanted.marker.evaluate({"extra": extra}):
            continue
        package = metadata.distribution(wanted.name)
        found[package.name] = package
        more = {(text, extra) for text in package.requires or () for extra in ("", *wanted.extras)}
        waiting += more - seen
        seen |= more
    return list(found.values())


def copy(package: metadata.Distribution, folder: Path) -> None:
    """Times are kept, or the compiled modules would count as stale."""
    for file in package.files or ():
        source, copied = Path(str(file.locate())), folder / file
        if ".." not in file.parts and source.exists():
            copied.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, copied)
            copied.chmod(0o755 if source.stat().st_mode & 0o100 else 0o644)


if __name__ == "__main__":
    project = tomllib.loads(Path(sys.argv[1]).read_text())["project"]
    for one in needed(project["dependencies"]):
        copy(one, Path(sys.argv[2]))
