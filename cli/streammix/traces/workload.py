"""Streams with their shares, the choice among them, and their text as a mix."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from streammix.errors import BadInput
from streammix.units import size_text

DEFAULT_TOP = 9
FLUSH = "flush"
FUA_KEY = ":fua=1"

# What the engine takes; a test holds these against its parser.
MAX_STREAMS = 1024
MAX_STREAM_BYTES = 1 << 30
MAX_TRIM_BYTES = 4095 << 20
MAX_COMPRESS, MAX_DEDUPE = 20, 100
MAX_DEDUPE_UNIT = 1 << 20


@dataclass(frozen=True)
class Stream:
    size: int
    pattern: str
    share: float  # of all I/Os, also those of streams that are not kept
    ios: int | None = None
    keys: str = ""  # as ":align=4k"

    @property
    def name(self) -> str:
        return FLUSH if self.pattern == FLUSH else f"{size_text(self.size)}:{self.pattern}"


@dataclass(frozen=True)
class Definition:
    """A workload as another tool's file gives it."""

    format: str
    name: str
    streams: list[Stream]
    settings: Sequence[str] = ()  # of the whole mix, as "compress=2"
    included: Sequence[str] = ()  # the other files that were read for it


@dataclass(frozen=True)
class Choice:
    """The most frequent streams that meet all of these, and the flushes. Shares are from 0 to 1."""

    top: int | None = None  # 0: any number
    min_share: float = 0
    cover: float | None = None

    def of(self, ranked: Sequence[Stream], usual_top: int) -> list[Stream]:
        """`usual_top` holds if nothing was chosen."""
        top = usual_top if self == Choice() else self.top or 0
        tolerance = 1e-12
        kept: list[Stream] = []
        flushes = [stream for stream in ranked if stream.pattern == FLUSH]
        ranked = [stream for stream in ranked if stream.pattern != FLUSH]
        covered = sum(stream.share for stream in flushes)
        for stream in ranked:
            is_enough = 0 < top == len(kept) or (1 > (self.cover or 1) <= covered + tolerance)
            if (kept and is_enough) or stream.share + tolerance < self.min_share:
                break
            kept.append(stream)
            covered += stream.share
        if not kept:
            raise BadInput(
                f"no stream has {100 * self.min_share:g}%; the largest has {ranked[0].share:.2%}"
            )
        return sorted(kept + flushes, key=lambda stream: -(stream.ios or 0))


def _decimal(value: float) -> str:
    """Six significant digits, and never an exponent."""
    return format(Decimal(f"{value:.6g}"), "f")


def split_by_percent(
    size: int, share: float, reads: float, random: float, keys: str, align: int
) -> list[Stream]:
    """The streams of a tool that draws direction and randomness apart, each by a percentage.

    Sequential I/O is contiguous whatever the alignment.
    """
    own = {"": "", "rand": "" if align == size else f":align={size_text(align)}"}
    return [
        Stream(
            size, kind + direction, share * of_direction * of_kind / 100**2, keys=keys + own[kind]
        )
        for direction, of_direction in (("read", reads), ("write", 100 - reads))
        for kind, of_kind in (("rand", random), ("", 100 - random))
    ]


def merged(streams: Iterable[Stream]) -> list[Stream]:
    """Equal streams as one, with shares that add up to 1, the largest first."""
    shares: dict[Stream, float] = {}
    for stream in streams:
        if stream.share > 0:
            same = replace(stream, share=0)
            shares[same] = shares.get(same, 0) + stream.share
    total = sum(shares.values())
    ranked = sorted(shares, key=lambda stream: -round(shares[stream], 12))
    return [replace(stream, share=shares[stream] / total) for stream in ranked]


def check_runnable(streams: Sequence[Stream]) -> None:
    if len(streams) > MAX_STREAMS:
        raise BadInput(
            f"{len(streams):,} streams, but the engine takes {MAX_STREAMS:,}; "
            "keep fewer with --top, --min-share or --cover"
        )
    for stream in streams:
        most = MAX_TRIM_BYTES if stream.pattern.endswith("trim") else MAX_STREAM_BYTES
        if stream.size > most:
            raise BadInput(
                f"stream {stream.name} is above the engine's limit for one I/O, "
                f"{size_text(most)}; leave it out with --top or --min-share"
            )


def mix_text(streams: Sequence[Stream], origin: str, settings: Sequence[str] = ()) -> str:
    check_runnable(streams)
    printable = "".join(char if char.isprintable() else "?" for char in origin)
    cover = sum(stream.share for stream in streams)
    lines = [
        f"# Imported from {printable}.",
        f"# Weights are percent of all I/Os; these streams cover {cover:.1%}.",
        *settings,
    ]
    lines += [f"{s.name}:{_decimal(100 * s.share)}{s.keys}" for s in streams]
    return "\n".join(lines) + "\n"


def reduction_settings(compress: float, dedupe: float, unit: int) -> list[str]:
    """The lines of a mix for data with these ratios, as far as the engine makes them."""
    settings = []
    if round(compress, 2) > 1:
        settings.append(f"compress={round(min(compress, MAX_COMPRESS), 2):g}")
    if round(dedupe, 2) > 1:
        settings.append(f"dedupe={round(min(dedupe, MAX_DEDUPE), 2):g}")
        settings.append(f"dedupe_unit={size_text(unit)}")
    return settings
