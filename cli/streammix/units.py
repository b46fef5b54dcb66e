"""Durations, sizes, CPU lists and figures, as people write and read them."""

import math
import re
from collections.abc import Iterable
from datetime import datetime

# Those of the engine's duration_parse(); a test holds the two together.
SECONDS = {
    name: seconds
    for names, seconds in (
        (("us", "usec"), 1e-6),
        (("ms", "msec"), 1e-3),
        (("", "s", "sec"), 1),
        (("m", "min"), 60),
        (("h",), 3600),
        (("d",), 86400),
    )
    for name in names
}
_LONGEST_S = 1e9
_MOST_CPUS = 8192


def parse_seconds(text: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", text.strip().lower())
    if not found or found[2] not in SECONDS:
        raise ValueError(f"{text!r} is not a duration such as 30, 500ms, 90s, 10m or 2h")
    seconds = float(found[1]) * SECONDS[found[2]]
    if seconds > _LONGEST_S:
        raise ValueError(f"{text!r} is more than the limit of 31 years")
    return seconds


def size_text(size: int) -> str:
    """As fio reads it, exactly, and as the engine names a stream."""
    power = max(p for p in range(6) if size % 1024**p == 0) if size else 0
    return f"{size // 1024**power}{' kmgtp'[power]}".strip()


def bytes_text(count: float) -> str:
    """For people: three digits."""
    power = min(max(int(count).bit_length() - 1, 0) // 10, 5)
    unit = ("B", "KiB", "MiB", "GiB", "TiB", "PiB")[power]
    return f"{number(count / 1024**power) if power else int(count)} {unit}"


def parse_cpus(text: str) -> list[int]:
    """`0-3,8`, also in SPDK's brackets, or a mask that starts with 0x."""
    text = text.strip().lower()
    cpus: set[int] = set()
    if re.fullmatch(r"0x[0-9a-f]+", text):
        mask = int(text, 16)
        cpus = {cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1}
    elif re.fullmatch(r"\[?\d{1,4}(-\d{1,4})?(, ?\d{1,4}(-\d{1,4})?)*\]?", text):
        for part in text.strip("[]").split(","):
            first, _, last = part.partition("-")
            cpus.update(range(int(first), int(last or first) + 1) or [_MOST_CPUS])
    if not cpus or max(cpus) >= _MOST_CPUS:
        raise ValueError(f"{text!r} is not a list of CPUs such as 0-3,8")
    return sorted(cpus)


def cpu_list(cpus: Iterable[int]) -> str:
    return ",".join(map(str, cpus))


def cpu_mask(cpus: Iterable[int]) -> str:
    return hex(sum(1 << cpu for cpu in cpus))


def slug(text: str) -> str:
    """Users' text as part of a file's name."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:48] or "x"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float | None) -> str:
    """Three significant digits, or all of the whole part."""
    if value is None:
        return "–"
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{min(decimals, 3)}f}"


def _short(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def iops(value: float) -> str:
    if value >= 999_500:
        return f"{_short(value / 1e6)}M"
    return f"{_short(value / 1e3)}k" if value >= 1000 else _short(value)


def latency(us: float | None) -> str:
    if us is None:
        return "–"
    if us >= 999_500:
        return f"{_short(us / 1e6)} s"
    return f"{_short(us / 1000)} ms" if us >= 100 else f"{_short(us)} µs"


def pause(seconds: float) -> str:
    """The length of a stall."""
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{_short(seconds * 1000)} ms"


def moment(unix_s: float) -> str:
    """As results keep a time of day: ISO 8601 in this host's zone, to the millisecond."""
    return datetime.fromtimestamp(unix_s).astimezone().isoformat(timespec="milliseconds")


def time_of_day(moment: str | None, timespec: str = "seconds") -> str:
    return datetime.fromisoformat(moment).time().isoformat(timespec) if moment else ""


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{_short(seconds) if seconds < 10 else round(seconds)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (0 if days else minutes, "min")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count)
