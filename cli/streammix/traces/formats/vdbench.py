"""Vdbench's parameter files: a run definition (rd) and its workload definitions (wd)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from streammix import units
from streammix.errors import BadInput
from streammix.traces import workload
from streammix.traces.events import SECTOR
from streammix.traces.formats import definitions
from streammix.traces.formats.definitions import Notes
from streammix.traces.formats.source import open_source
from streammix.traces.workload import Definition, Stream

_KINDS = ("hd", "host", "rg", "sd", "wd", "rd", "fsd", "fwd")
_SHAPE = ("xfersize", "rdpct", "seekpct")
_PLACING = ("range", "align")
_DATA = ("compratio", "dedupratio", "dedupunit")
_OF_THE_LOAD = ("iorate", "interval", "elapsed", "threads", "warmup")
_OTHERS = ("skew", "range", "readpct", "writepct", "wrpct", "align", "hotband", "priority")
_KEYWORDS = (*_SHAPE, *_OTHERS, *_OF_THE_LOAD, *_DATA)  # Vdbench takes any start of one
_WITHOUT_EFFECT = {"sd", "wd", "hd", "host", "lun", "interval"}
_ADVICE = {
    "iorate": "use --iops",
    "threads": "use --threads and --qd",
    "elapsed": "use --runtime",
    "warmup": "use ramp_time=",
}
_MAX_INCLUDES = 100
_DEFAULT_SIZE = 4096
_DEFAULT_DEDUPE_UNIT = 128 << 10


@dataclass(frozen=True)
class _Setting:
    key: str
    values: list[str]
    place: str

    @property
    def where(self) -> str:
        """Its place and its text, with which a message about it starts."""
        text = ",".join(self.values)
        value = f"({text})" if len(self.values) > 1 else text
        return f"{self.place}: {self.key}={value}"

    def refusal(self, cause: str) -> BadInput:
        return BadInput(f"{self.where}: {cause}")

    def percentage(self, index: int = 0) -> float:
        return definitions.percentage(self.values[index], self.place, self.key)

    @property
    def first(self) -> str:
        """Of a list or a span of values, each of which is a run."""
        return self.values[0].split("-")[0] or self.values[0]

    def note_series(self, topic: str, notes: Notes) -> None:
        if self.values != [self.first]:
            notes.add(topic, f"{self.where} is a series of runs; the mix is of the first")

    def size(self, index: int) -> int:
        return round(self._number(self.values[index], "a size such as 512 or 4k"))

    def rate(self) -> float:
        """0 where the target decides it."""
        word = self.first.lower()
        return 0 if word in ("max", "curve") else self._number(word, "a rate")

    def ratio(self) -> float:
        if not re.fullmatch(r"[1-9]\d{0,8}(\.\d*)?", ",".join(self.values)):
            raise self.refusal("a ratio is a number from 1, such as 2.5")
        return float(self.values[0])

    def _number(self, text: str, what: str) -> float:
        if not (found := re.fullmatch(r"(\d{1,15}\.?\d*)([kmgt]?)b?", text.lower())):
            raise self.refusal(f"{text!r} is not {what}")
        return float(found[1]) * (1 << 10 * " kmgt".index(found[2] or " "))


@dataclass
class _Entry:
    kind: str
    name: str
    settings: dict[str, _Setting] = field(default_factory=dict)


def is_vdbench(lines: list[str]) -> bool:
    return any(re.match(r"\s*(f?sd|f?wd|rd)=\S", line, re.IGNORECASE) for line in lines)


def read(file: str, lines: list[str], name: str | None, notes: Notes) -> Definition:
    included: list[str] = []
    entries = _entries(_statements(file, lines, included))
    runs = [entry for entry in entries if entry.kind == "rd"]
    run = runs[definitions.choose(file, "rd", [run.name for run in runs], name)]
    loads = _workloads_of(run, entries, file)
    overrides = _overrides(run, notes)
    streams = []
    storage = []
    for load, share in zip(loads, _shares(loads, run, file, notes), strict=True):
        disks = _storage_of(run if "sd" in run.settings else load, entries)
        storage += disks
        for disk in disks:  # they share its I/Os evenly, and its range comes before theirs
            placing = {key: disk.settings[key] for key in _PLACING if key in disk.settings}
            streams += _streams(placing | load.settings | overrides, share / len(disks), notes)
    for entry in [entries[0], *storage, *loads, run]:
        _warn_of_the_rest(entry, notes)
    settings = _data([entries[0].settings | disk.settings for disk in storage], notes)
    return Definition("Vdbench", run.name, workload.merged(streams), settings, included)


def _data(disks: list[dict[str, _Setting]], notes: Notes) -> list[str]:
    """A mix has one kind of data, so of several sds' ratios the lowest holds."""

    def ratio(key: str, most: float) -> float:
        given = [disk[key] for disk in disks if key in disk]
        values = [disk[key].ratio() if key in disk else 1 for disk in disks]
        if given and (max(values) > most or max(values) != min(values)):
            place, lowest = given[0].place, min(*values, most)
            notes.add(key, f"{place}: a mix has one {key}, of at most {most}; it is {lowest:g}")
        return min(values)

    compress = ratio("compratio", workload.MAX_COMPRESS)
    dedupe = ratio("dedupratio", workload.MAX_DEDUPE)
    unit = next((disk["dedupunit"] for disk in disks if "dedupunit" in disk), None)
    size = unit.size(0) if unit else _DEFAULT_DEDUPE_UNIT
    if unit and dedupe > 1 and (size % SECTOR or not 0 < size <= workload.MAX_DEDUPE_UNIT):
        raise unit.refusal("a mix takes a multiple of 512, up to 1m")
    return workload.reduction_settings(compress, dedupe, size)


def _statements(file: str, lines: list[str], included: list[str]) -> Iterator[list[_Setting]]:
    """A line's settings end at its first blank; after a comma they go on in the next line."""
    text, place = "", ""
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.lower().startswith("eof"):
            break
        if not line or line[0] in "*#/":
            continue
        place = place if text else f"{file}:{number}"
        text += _without_comment(line)
        if text.endswith(","):
            continue
        if text.lower().startswith("include="):
            yield from _included(place, Path(file).parent / text.partition("=")[2], included)
        else:
            yield _settings(text, place)
        text = ""
    yield _settings(text, place)


def _without_comment(line: str) -> str:
    line = re.sub(r'"([^"]*)"', lambda quoted: re.sub(r"[\s,()]", "_", quoted[1]), line)
    return "".join(re.sub(r",\s+(?=\w+=|[\d.])", ",", line).split()[:1])


def _included(place: str, path: Path, included: list[str]) -> Iterator[list[_Setting]]:
    included.append(str(path))
    if len(included) > _MAX_INCLUDES:
        raise BadInput(f"{place}: more than {_MAX_INCLUDES} includes; does a file include itself?")
    if not path.is_file():
        raise BadInput(f"{place}: the included file {path} is missing")
    with open_source(str(path)) as source:
        lines = definitions.all_lines(source)
    yield from _statements(str(path), lines, included)


def _settings(text: str, place: str) -> list[_Setting]:
    settings = []
    for part in filter(None, re.split(r",(?![^(]*\))", text)):
        key, is_pair, value = part.partition("=")
        if not is_pair or not value.strip("(),") or value.count("(") != value.count(")"):
            raise BadInput(f"{place}: {part[:40]!r} is not like key=value or key=(a,b)")
        key = key.lower()
        if len(key) > 1 and key not in _KINDS:
            stem = key.removeprefix("for")
            full = next((word for word in _KEYWORDS if stem and word.startswith(stem)), stem)
            key = key if key == "format" else full
        settings.append(_Setting(key, value.strip("()").split(","), place))
    return settings


def _entries(statements: Iterator[list[_Setting]]) -> list[_Entry]:
    """The first entry has the settings that come before any definition."""
    defaults = {kind: _Entry(kind, "default") for kind in _KINDS}
    entries = [_Entry("", "")]
    current = entries[0]
    for settings in statements:
        if settings and (first := settings[0]).key in _KINDS:
            current = defaults[first.key]
            if first.values != ["default"]:
                current = _Entry(first.key, first.values[0], dict(current.settings))
                entries.append(current)
            settings = settings[1:]
        for setting in map(_as_rdpct, settings):
            current.settings[setting.key] = setting
    return [*entries, defaults["wd"]]


def _as_rdpct(setting: _Setting) -> _Setting:
    if setting.key in ("writepct", "wrpct"):
        return _Setting("rdpct", [str(100 - setting.percentage())], setting.place)
    return _Setting("rdpct", setting.values, setting.place) if setting.key == "readpct" else setting


def _matching(pattern: str, kind: str, entries: list[_Entry]) -> list[_Entry]:
    """`wd1`, `wd*` or `wd1-wd4`."""
    patterns = [pattern]
    if found := re.fullmatch(r"(\D+)(\d{1,4})-(?:\1)?(\d{1,4})", pattern):
        patterns += [f"{found[1]}{n}" for n in range(int(found[2]), int(found[3]) + 1)]
    return [
        entry
        for entry in entries
        if entry.kind == kind and entry.name != "default"
        if any(fnmatchcase(entry.name.lower(), pattern.lower()) for pattern in patterns)
        or ("count" in entry.settings and pattern.rstrip("0123456789*") == entry.name.rstrip("*"))
    ]


def _workloads_of(run: _Entry, entries: list[_Entry], file: str) -> list[_Entry]:
    if "fwd" in run.settings:
        raise run.settings["fwd"].refusal("a file system workload has no block streams")
    if "replay" in run.settings:
        raise run.settings["replay"].refusal("this rd replays a trace, and defines no streams")
    if not (wanted := run.settings.get("wd")):
        if "sd" not in run.settings:
            raise BadInput(f"{file}: rd={run.name} names no wd")
        return [entries[-1]]
    loads: dict[str, _Entry] = {}
    for pattern in wanted.values:
        if not (found := _matching(pattern, "wd", entries)):
            known = ", ".join(entry.name for entry in _matching("*", "wd", entries)) or "none"
            raise wanted.refusal(f"no wd matches {pattern}; the file has {known}")
        loads |= {entry.name: entry for entry in found}
    return list(loads.values())


def _storage_of(user: _Entry, entries: list[_Entry]) -> list[_Entry]:
    """An sd that the file does not define has no settings."""
    patterns = user.settings["sd"].values if "sd" in user.settings else []
    found = {sd.name: sd for pattern in patterns for sd in _matching(pattern, "sd", entries)}
    return list(found.values()) or [_Entry("sd", "")]


def _overrides(run: _Entry, notes: Notes) -> dict[str, _Setting]:
    """An rd's own sizes and percentages replace those of its wds; a list is a run for each."""
    overrides = {}
    for key in _SHAPE:
        if setting := run.settings.get(key):
            overrides[key] = _Setting(key, [setting.first], setting.place)
            setting.note_series(f"series of {key}", notes)
    return overrides


def _shares(loads: list[_Entry], run: _Entry, file: str, notes: Notes) -> list[float]:
    """A wd with an iorate has that. The others share what is left of the rd's, by their skews."""
    own = [load.settings["iorate"].rate() if "iorate" in load.settings else 0 for load in loads]
    others = [load for load, rate in zip(loads, own, strict=True) if not rate]
    left = 0.0 if any(own) else 1.0
    if any(own) and others:
        total = run.settings.get("iorate")
        if not total or not total.rate():
            raise BadInput(
                f"{file}: wd={others[0].name} gets the I/Os that the wds with an iorate leave, so "
                f"its share depends on the target; give rd={run.name} an iorate in numbers"
            )
        total.note_series("rates", notes)
        left = max(total.rate() - sum(own), 0)
    skews = iter(_skews(others, run, file) if others else [])
    return [rate or left * next(skews) for rate in own]


def _skews(loads: list[_Entry], run: _Entry, file: str) -> list[float]:
    """Workloads without a skew share evenly what the others leave."""
    skews = [load.settings["skew"].percentage() if "skew" in load.settings else 0 for load in loads]
    left = 100 - sum(skews)
    if left < -1e-3 or (left > 1e-3 and all(skews)):
        raise BadInput(f"{file}: the skews of rd={run.name} add up to {sum(skews):g}, not to 100")
    return [(skew or max(left, 0) / skews.count(0)) / 100 for skew in skews]


def _streams(settings: dict[str, _Setting], share: float, notes: Notes) -> list[Stream]:
    reads = settings["rdpct"].percentage() if "rdpct" in settings else 100
    random = _random_percentage(settings["seekpct"], notes) if "seekpct" in settings else 100
    sizes = _sizes(settings["xfersize"]) if "xfersize" in settings else [(_DEFAULT_SIZE, 1.0)]
    if band := settings.get("hotband"):
        notes.add("hotband", f"{band.where} is a range here, and uniform; see dist=")
    keys = _range(place, notes) if (place := band or settings.get("range")) else ""
    align = settings["align"].size(0) if "align" in settings else 0
    streams = []
    for size, part in sizes:
        streams += workload.split_by_percent(size, share * part, reads, random, keys, align or size)
    return streams


def _random_percentage(setting: _Setting, notes: Notes) -> float:
    word = setting.values[0].lower()
    if word in ("eof", "-1"):
        notes.add("eof", f"{setting.where} is sequential here, and does not stop at the end")
        return 0
    if word and "poisson".startswith(word):
        notes.add("poisson", f"{setting.where} has no equivalent and is uniform here; see dist=")
        return 100
    if word and ("sequential".startswith(word) or word == "seqnz"):
        return 0
    return 100 if word and "random".startswith(word) else setting.percentage()


def _sizes(setting: _Setting) -> list[tuple[int, float]]:
    """One size, (size,percent,...) or (least,most,step)."""
    count = len(setting.values)
    if count == 1:
        sizes = [(setting.size(0), 1.0)]
    elif count == 3:
        least, most, step = map(setting.size, range(3))
        if not step or not 0 < (most - least) // step + 1 <= workload.MAX_STREAMS:
            raise setting.refusal(f"(least,most,step) must give 1 to {workload.MAX_STREAMS} sizes")
        series = range(least, most + 1, step)
        sizes = [(size, 1 / len(series)) for size in series]
    elif count % 2:
        raise setting.refusal("sizes and percentages must come in pairs")
    else:
        sizes = [(setting.size(i), setting.percentage(i + 1) / 100) for i in range(0, count, 2)]
    total = sum(part for _, part in sizes)
    if round(100 * total) != 100:
        raise setting.refusal(f"the percentages add up to {100 * total:g}, not to 100")
    if not all(size for size, _ in sizes):
        raise setting.refusal("a size is 0")
    return [(size, part / total) for size, part in sizes]


def _range(setting: _Setting, notes: Notes) -> str:
    """Up to 200 the bounds are percentages, and above 100 they wrap around."""
    if len(setting.values) != 2 or setting.size(0) >= setting.size(1):
        raise setting.refusal("a range is (start,end)")
    low, high = setting.size(0), setting.size(1)
    if high <= 100:
        return f":range={setting.percentage(0):g}%-{setting.percentage(1):g}%"
    if low > 200 or (low == 0 and high > 200):
        return f":range={units.size_text(low)}-{units.size_text(high)}"
    notes.add("range", f"{setting.where} has no equivalent, and is left out")
    return ""


def _warn_of_the_rest(entry: _Entry, notes: Notes) -> None:
    of_workloads = (*_SHAPE, "skew", "range", "hotband", "iorate")
    used = {"wd": of_workloads, "rd": _SHAPE, "sd": _PLACING + _DATA, "": _DATA}.get(entry.kind, ())
    for key, setting in entry.settings.items():
        is_flat_out = key == "iorate" and setting.values == ["max"]
        if key not in used and key not in _WITHOUT_EFFECT and not is_flat_out:
            advice = f"; {_ADVICE[key]}" if key in _ADVICE else ""
            notes.add(key, f"{setting.where} has no equivalent in a mix{advice}")
