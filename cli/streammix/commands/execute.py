"""What run, sweep, suite and matrix do with their plan."""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import Any

from streammix import __version__, host, native, units
from streammix.commands import flags
from streammix.errors import BadInput, RunFailed
from streammix.plans import loading
from streammix.plans.loading import Loaded
from streammix.plans.source import Source
from streammix.report import files, terminal
from streammix.results.folder import DEFAULT_PARENT, REPORT, Folder, new_folder
from streammix.results.schema import Results, TargetRecord
from streammix.runner import dry_run, guards, matrix
from streammix.runner.cells import Session, now
from streammix.runner.processes import stop
from streammix.runner.progress import Progress, printable


def execute(
    source: Source,
    keys: dict[str, Any],
    args: argparse.Namespace,
    *,
    goes_on: bool = True,
    has_fixed_folder: bool = False,
) -> int:
    """`goes_on`: an unfinished result of the same command in --out is continued."""
    loaded = loading.load(source, keys, flags.choices(args))
    folder = Folder(_out(args.out, loaded, has_fixed_folder))
    if args.dry_run:
        guards.check_profiles(loaded)
        print("\n".join(map(printable, dry_run.lines(loaded, folder))))
        return 0
    earlier = _earlier(folder, loaded, goes_on)
    if earlier and earlier.state == "complete":
        if not has_fixed_folder:
            raise BadInput(
                f"{folder.path} holds this command's result already; choose another --out"
            )
        print("streammix: nothing is left to run; another --out runs it afresh", file=sys.stderr)
        return _conclude(earlier, folder, rewrite=not (folder.path / REPORT).exists())
    may_write = guards.leave_to_write(loaded, args.allow_writes)
    guards.check_profiles(loaded)
    if not native.engine().exists():
        raise RunFailed(f"the engine is missing: {native.engine()}; run make")
    folder.claim()
    results = _earlier(folder, loaded, goes_on) or _new_results(loaded)
    progress = Progress(loaded, results.cells)
    lead = "going on in" if earlier else f"{dry_run.totals(loaded)}; results go to"
    progress.say(f"{results.title}: {lead} {folder.path}")
    stop.listen()
    try:
        matrix.run(Session(loaded, results, folder, progress, may_write))
    except OSError as error:
        raise RunFailed(f"cannot go on: {error}") from error
    if results.state == "interrupted":
        same = "the same command" if args.out or has_fixed_folder else f"--out {folder.path}"
        progress.say("streammix: interrupted" + (f"; {same} goes on from here" * goes_on))
    return _conclude(results, folder)


def _out(out: str | None, loaded: Loaded, is_fixed: bool) -> Path:
    name = units.slug(loaded.source.path.stem if loaded.source.path else loaded.plan.title or "")
    if out is None:
        return (
            DEFAULT_PARENT / f"{name}-{loaded.fingerprint()[:8]}" if is_fixed else new_folder(name)
        )
    if not out.strip() or re.search(r"[#;\n\r]|\$\{|\$[a-z]|^\s", out):
        raise BadInput(f"--out: a fio job file cannot hold the path {out!r}")
    return Path(out)


def _earlier(folder: Folder, loaded: Loaded, goes_on: bool) -> Results | None:
    earlier = folder.existing()
    if earlier and not (goes_on and earlier.fingerprint == loaded.fingerprint()):
        whose = " of another plan or other flags" if goes_on else ""
        raise BadInput(f"{folder.path} holds a result{whose} already; choose another --out")
    return earlier


def _new_results(loaded: Loaded) -> Results:
    plan = loaded.plan
    return Results(
        title=plan.title or "",
        started=now(),
        command=[
            "streammix",
            *(os.fsencode(word).decode(errors="replace") for word in sys.argv[1:]),
        ],
        fingerprint=loaded.fingerprint(),
        quick=loaded.quick,
        versions={"streammix": __version__},
        host=host.describe(),
        plan=plan,
        targets=[
            TargetRecord(name=t.name or "", preconditioned=t.preconditioned) for t in plan.target
        ],
        cells=matrix.cells_of(plan),
    )


def _conclude(results: Results, folder: Folder, rewrite: bool = True) -> int:
    named = [(folder.path.resolve().name, results)]
    if rewrite:
        files.write(named, folder.path / REPORT)
    print(f"\n{terminal.summary(named)}\n")
    for one in results.rankings:
        if one.winner_file:
            print(f"profile for nvmf_tune_apply: {folder.path / one.winner_file}")
    print(f"report: {folder.path / REPORT}")
    return 0 if results.state == "complete" else RunFailed.status
