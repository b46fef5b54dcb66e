"""A workload by its shipped name, file or spelling: a mix, a timeline, a trace or a job file."""

import hashlib
import io
import os
import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from streammix import files, mixes, native, units
from streammix.doubts import Doubt
from streammix.errors import BadInput, UnknownFormat
from streammix.plans import job_files, replays
from streammix.plans.job_files import Option, Options, Section
from streammix.shapes import nearest

Kind = Literal["mix", "timeline", "trace", "job"]

TARGET_OPTIONS = frozenset(
    {"nvmf_target", "nvmf_target_more", "filename", "directory", "spdk_json_conf", "spdk_conf"}
)
FILE_OPTIONS = {"stream_mix_file": "stream_mix_data", "stream_timeline": "stream_timeline_data"}
FLUSH = "flush"
_FLUSHING = ("fsync", "fdatasync", "end_fsync", "fsync_on_close")
_TARGET_VARIABLE = "${STREAMMIX_TARGET}"
_JOB_SUFFIXES = (".fio", ".job", ".ini")
_LONGEST_NAME = 400
_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Attachment:
    """A file that a job names. The copy beside the results is what runs."""

    name: str
    data: bytes
    mix: mixes.Mix


@dataclass(frozen=True)
class Workload:
    """The fio options that say what I/O to do; from a job file, all its sections."""

    name: str
    kind: Kind
    mix: mixes.Mix | None = None
    options: list[Option] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    attachments: dict[str, Attachment] = field(default_factory=dict)
    writes: bool = False
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    cut: replays.Cut | None = None  # of a trace or a log
    replay: replays.Replay | None = None

    @property
    def jobs(self) -> list[tuple[str, Options]]:
        """A job file's, each with its name."""
        return job_files.jobs(self.sections)

    def mixes_of(self, job: Options) -> list[mixes.Mix]:
        """Those that a job with these options plays."""
        if self.mix:
            return [self.mix]
        found = [self.attachments[name].mix for key in FILE_OPTIONS if (name := job.get(key))]
        if path := job.get("stream_replay"):
            found.append(mixes.Mix(mixes.read_replay(Path(job_files.expanded(path))).streams, ()))
        text = job.get("stream_mix")
        return found + ([mixes.parse(job_files.expanded(text))] if text else [])

    def directions_of(self, job: Options) -> set[bool]:
        """True stands for reading, False for changing data. What is unclear counts as both."""
        if {"read_iolog", "stream_replay_data", *FILE_OPTIONS.values()} & job.keys():
            return {True, False}
        if found := self.mixes_of(job):
            return {direction for mix in found for direction in mix.directions}
        return {name.endswith("read") for name in _plain_streams(job)} or {True, False}

    @property
    def names(self) -> list[str]:
        """What a limit can be for: its streams, and a job file's jobs."""
        if self.mix:
            return [stream.name for stream in self.mix.streams]
        rows = job_files.rows(self.sections)
        names = [name for name in rows if rows.count(name) == 1]
        for _, options in self.jobs:
            own = self.mixes_of(options)
            names += [s.name for mix in own for s in mix.streams] or _plain_streams(options)
            if any(job_files.is_on(options, key) for key in _FLUSHING):
                names.append(FLUSH)
        return names

    @property
    def has_warm_up(self) -> bool:
        """A trace's busiest stretch may have one, and a fitted mix with reuse has."""
        if self.replay:
            return self.replay.found.warm_up_ios > 0
        streams = self.mix.streams if self.mix and self.kind == "mix" else ()
        return any(":reuse=" in stream.keys for stream in streams)

    @property
    def inputs(self) -> list[str]:
        """Names that change with the content of its files."""
        if self.replay:
            return [self.replay.name]
        if self.sections:
            return [*self.attachments, f"job-{_digest(repr(self.sections).encode())}"]
        return list(self.attachments)

    @property
    def own_targets(self) -> list[str]:
        """Where a job file sends its I/O by itself."""
        found = [
            value
            for _, options in self.sections
            for key, value in options
            if key in TARGET_OPTIONS and value and value != _TARGET_VARIABLE
        ]
        return list(dict.fromkeys(found))


def shipped() -> dict[str, Path]:
    root = native.templates()
    paths = [*sorted(root.glob("workloads/*.mix")), *sorted(root.glob("timelines/*.csv"))]
    return {path.stem: path for path in paths}


def load(name: str, path: Path, cut: replays.Cut = replays.WHOLE) -> Workload:
    """`path` is where `name` would be if it is a file."""
    known = shipped()
    if name in known:
        path = known[name]
    elif os.path.isdir(path) or os.path.isfile(f"{path}.blktrace.0"):
        return _trace(path, cut)
    elif not os.path.isfile(path):
        if "/" not in name.partition(":")[0] and re.search(r":|^\w+\s+\.?\d", name.strip()):
            return _inline(name)
        hint = nearest(name, list(known))
        raise BadInput(f"{name} is neither a file nor a shipped workload; {hint}")
    if path.suffix.lower() in _JOB_SUFFIXES:
        return _job(path)
    option = "stream_timeline" if path.suffix.lower() == ".csv" else "stream_mix_file"
    if name not in known and (cut.columns or mixes.is_replay(path)):
        return _trace(path, cut)
    try:
        file = _attachment(option, path)
    except BadInput as no_mix:
        if _is_meant_as_mix(path):
            raise
        try:
            return _log(path, cut) or _trace(path, cut)
        except UnknownFormat as no_trace:
            raise BadInput(f"{no_mix}\nNor is it a trace: {no_trace}") from None
    return _of_file(path.stem, file)


def _is_meant_as_mix(path: Path) -> bool:
    """By its name, or by a timeline's header."""
    if path.suffix.lower() == ".mix" or not os.access(path, os.R_OK):
        return True
    with path.open("rb") as file:
        return bool(re.search(rb"(?i)\bqd\b.*(:|\b(rnd|seq)\b)", file.read(_HEAD_BYTES)))


def _trace(path: Path, cut: replays.Cut) -> Workload:
    """The files of a blktrace's other CPUs belong to it."""
    stem = re.sub(r"\.blktrace\.\d+$", ".blktrace", str(path))
    replay = replays.load(Path(stem), cut)
    name = Path(stem).resolve().name.partition(".")[0] or path.name
    mix = mixes.Mix(replay.found.streams, ())
    workload = _of_mix(name, "trace", mix, ("stream_replay", replay.name))
    return replace(workload, notes=replay.notes, doubts=replay.doubts, cut=cut, replay=replay)


def _log(path: Path, cut: replays.Cut) -> Workload | None:
    """The timeline of a log of iostat or sar; None for anything else."""
    # numpy and polars are slow to load.
    from streammix.traces import reading
    from streammix.traces.events import Catalog
    from streammix.traces.formats.source import open_source
    from streammix.traces.outputs import timeline

    catalog, text = Catalog(), io.StringIO()
    with open_source(str(path)) as source:
        trace = reading.of_log(source, cut.request(for_replay=False), catalog)
    if not trace or not trace.steps:
        return None
    timeline.write(text, trace, 1 if trace.steps.depth is None else None, catalog.warn)
    name = path.name.partition(".")[0] or path.name
    with tempfile.TemporaryDirectory(prefix="streammix-log-") as folder:
        files.write_file(made := Path(folder, f"{name}.csv"), text.getvalue())
        workload = _of_file(name, _attachment("stream_timeline", made))
    return replace(workload, notes=catalog.notes, doubts=catalog.doubts, cut=cut)


def _inline(text: str) -> Workload:
    """What a line of a job file cannot hold goes in a file."""
    if re.search(r"\S#", text):
        raise BadInput(f"{text}: # starts a comment in a mix, and cannot be part of a name")
    mix = mixes.parse(text)
    name = text if len(text) <= _LONGEST_NAME else f"{text[:40]}… {_digest(text.encode())}"
    if job_files.can_hold(text) and len(text.encode()) <= job_files.LONGEST_VALUE:
        return _of_mix(name, "mix", mix, ("stream_mix", text))
    file = Attachment(f"inline-{_digest(text.encode())}.mix", f"{text}\n".encode(), mix)
    return _of_file(name, file)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


def _of_mix(name: str, kind: Kind, mix: mixes.Mix, option: Option) -> Workload:
    return Workload(name, kind, mix, [option], writes=False in mix.directions)


def _of_file(name: str, file: Attachment) -> Workload:
    if file.mix.steps:
        workload = _of_mix(name, "timeline", file.mix, ("stream_timeline", file.name))
    else:
        workload = _of_mix(name, "mix", file.mix, ("stream_mix_file", file.name))
    return replace(workload, attachments={file.name: file})


def _attachment(option: str, path: Path) -> Attachment:
    is_timeline = option == "stream_timeline"
    mix = mixes.read_timeline(path) if is_timeline else mixes.read_mix(path)
    data = path.read_bytes()
    suffix = "csv" if is_timeline else "mix"
    return Attachment(f"{units.slug(path.stem)}-{_digest(data)}.{suffix}", data, mix)


def _job(path: Path) -> Workload:
    sections, notes = job_files.for_our_engine(path, job_files.read(path))
    attachments: dict[str, Attachment] = {}
    for _, options in sections:
        for i, (key, value) in enumerate(options):
            if key in FILE_OPTIONS and value:
                file = _attachment(key, _find_beside(path, job_files.expanded(value)))
                attachments[file.name] = file
                options[i] = key, file.name
            elif key == "stream_replay" and value:
                options[i] = key, os.path.abspath(_find_beside(path, job_files.expanded(value)))
    if not job_files.jobs(sections):
        raise BadInput(f"{path} has no job: it needs a [section] other than [global]")
    workload = Workload(path.stem, "job", sections=sections, attachments=attachments, notes=notes)
    directions = {one for _, job in workload.jobs for one in workload.directions_of(job)}
    return replace(workload, writes=False in directions)


def _plain_streams(options: Options) -> list[str]:
    """As the engine names those of a job without a mix."""
    pattern = job_files.expanded(options.get("rw") or "read").partition(":")[0]
    directions = re.findall("read|write|trim", pattern.replace("rw", "readwrite"))
    prefix = "rand" if pattern.startswith("rand") else ""
    return [prefix + direction for direction in directions]


def _find_beside(job: Path, name: str) -> Path:
    """As fio would find it; else beside the job, or from the root that templates run in."""
    places = [Path(name), job.parent / name, native.templates().parent / name]
    return next((place for place in places if place.exists()), places[0])
