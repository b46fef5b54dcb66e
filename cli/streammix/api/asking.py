"""Asks any question: what is checked before its first run, and written after its last."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from streammix import __version__, host, native, units
from streammix.api.result import Result, Unfinished
from streammix.errors import BadInput, RunFailed
from streammix.plans import job_files
from streammix.questions.question import Question
from streammix.report import files
from streammix.results import summary
from streammix.results.folder import DEFAULT_PARENT, Folder, new_folder
from streammix.results.schema import Results, TargetRecord
from streammix.runner import guards
from streammix.runner.progress import Progress
from streammix.runner.session import Session, now
from streammix.watch import Interrupted, Watcher


def describe(question: Question) -> Sequence[str]:
    """What --dry-run prints."""
    return list(question.describe(_folder_for(question)))


def ask(question: Question, watcher: Watcher | None) -> Result:
    """Raises Unfinished unless all of the work was done."""
    watcher, loaded, folder = watcher or Watcher(), question.loaded, _folder_for(question)
    if (done := _earlier(question, folder)) and done.state == "complete":
        return _as_it_is(Result(folder.path, done), question, watcher)
    guards.check_outputs(loaded)
    leave = guards.leave_to_write(loaded, question.given.get("allow_writes", False), watcher)
    guards.check_profiles(loaded)
    if loaded.plan.test and not native.engine().exists():
        raise RunFailed(f"the engine is missing: {native.engine()}; run make")
    with folder.claimed():
        earlier = _earlier(question, folder)
        if earlier and earlier.state == "complete":
            return _as_it_is(Result(folder.path, earlier), question, watcher)
        results = earlier or _new_results(question, watcher)
        lead = "going on in" if earlier else f"{question.outlook()}; results go to"
        watcher.say(f"{results.title}: {lead} {folder.path}")
        progress = Progress(watcher)
        session = Session(
            loaded, results, folder, progress, watcher.stop, leave, question.summarise
        )
        with watcher.stoppable(), _recorded(session, question):
            question.run(session)
        if results.state == "interrupted":
            way = f"; the same command with --out {folder.path} goes on from here"
            watcher.say(f"streammix: interrupted{way if question.goes_on else ''}")
        result = Result(folder.path, results)
        files.write(result.found, result.report)
    if results.state != "complete":
        raise Unfinished(result)
    return result


def _as_it_is(result: Result, question: Question, watcher: Watcher) -> Result:
    if not question.repeats_answer:
        raise BadInput(f"{result.path} holds this command's result already; choose another --out")
    watcher.say("streammix: nothing is left to run; another --out runs it afresh")
    if not result.report.exists():
        files.write(result.found, result.report)
    return result


def _folder_for(question: Question) -> Folder:
    """--out. Else a new folder, or the one in which this command is unfinished."""
    loaded = question.loaded
    if (out := question.given.get("out")) is not None:
        if not out.strip() or not job_files.can_hold(f"{out}/"):
            raise BadInput(f"--out: a fio job file cannot hold the path {out!r}")
        return Folder(Path(out))
    name = units.slug(loaded.source.path.stem if loaded.source.path else loaded.plan.title or "")
    if not question.has_fixed_folder:
        return Folder(new_folder(name))
    stem = f"{name}-{_fingerprint(question)[:8]}"
    folders = (Folder(DEFAULT_PARENT / (f"{stem}-{n}" if n > 1 else stem)) for n in count(1))
    return next(f for f in folders if not (found := f.existing()) or found.state != "complete")


def _fingerprint(question: Question) -> str:
    """Keys without a value are left out, so that a new key changes no fingerprint."""

    def stated(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: stated(item) for key, item in value.items() if item not in (None, [], {})}
        return [stated(item) for item in value] if isinstance(value, list) else value

    whole = [question.loaded.plan, question.loaded.inputs, question.asked]
    return hashlib.sha256(msgspec.json.encode(stated(msgspec.to_builtins(whole)))).hexdigest()[:16]


def _earlier(question: Question, folder: Folder) -> Results | None:
    """The same command's result. Any other is refused."""
    earlier, loaded = folder.existing(), question.loaded
    if not earlier or question.may_replace(earlier):
        return None
    is_same = (earlier.question, earlier.plan, earlier.asked) == (
        question.kind,
        loaded.plan,
        question.asked,
    )
    if not (question.goes_on and is_same and set(earlier.inputs) <= set(loaded.inputs)):
        whose = " of another plan or other flags" if question.goes_on and loaded.plan.test else ""
        raise BadInput(f"{folder.path} holds a result{whose} already; choose another --out")
    return earlier


def _new_results(question: Question, watcher: Watcher) -> Results:
    plan = question.loaded.plan
    return Results(
        question=question.kind,
        title=plan.title or "",
        label=question.given.get("label"),
        started=now(),
        command=[os.fsencode(word).decode(errors="replace") for word in watcher.command],
        fingerprint=_fingerprint(question),
        inputs=question.loaded.inputs,
        asked=question.asked,
        quick=question.loaded.quick,
        versions={"streammix": __version__},
        host=host.describe(),
        plan=plan,
        targets=[
            TargetRecord(name=t.name or "", preconditioned=t.preconditioned) for t in plan.target
        ],
    )


@contextmanager
def _recorded(session: Session, question: Question) -> Iterator[None]:
    """A stop or a failed run ends the block, and the results say so."""
    results = session.results
    results.state, results.finished, results.errors = "running", None, []
    for cell in results.cells:
        if cell.status != "done":
            cell.status, cell.message = "pending", None
    session.save()
    try:
        yield
        for cell in results.cells:
            if cell.status in ("pending", "running"):
                cell.status = "done" if summary.good_points(cell) else "skipped"
        if question.is_complete(results):
            results.state = "complete"
    except Interrupted:
        results.state = "interrupted"
    except KeyboardInterrupt:
        results.state = "interrupted"
        raise
    except RunFailed as failure:
        session.failed(failure)
    except OSError as error:
        raise RunFailed(f"cannot go on: {error}") from error
    finally:
        if results.state != "interrupted" and (results.state == "running" or results.errors):
            results.state = "failed"
        results.finished = now()
        session.save()
