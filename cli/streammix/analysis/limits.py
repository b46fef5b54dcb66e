"""Limits as users write them: `p99=2ms`, `mean=300us@4k:randread`, `iops=40k`."""

import functools
import math
import re
from dataclasses import dataclass
from fractions import Fraction

from streammix import units

_FORM = re.compile(r"\s*(iops|mean|max|p\d{1,2}(?:\.\d{1,9})?)\s*=([^@]*)(?:@(.+))?", re.I | re.S)
# The I/Os that a run would have above a percentile, if it just held.
_LEAST_TAIL = 3
_AMPLE_TAIL = 10
_RISK = 0.05


@dataclass(frozen=True)
class Limit:
    """`bound` is the least IOPS, or the most µs. `name` is a stream's or a job's."""

    text: str
    statistic: str
    bound: float
    name: str | None = None

    @property
    def is_latency(self) -> bool:
        return self.statistic != "iops"

    @property
    def subject(self) -> str:
        figure = self.statistic if self.is_latency else "IOPS"
        return f"{figure} of {self.name}" if self.name else figure

    @property
    def tail(self) -> Fraction | None:
        """The share of the I/Os that may take longer than the bound, for a percentile."""
        return 1 - Fraction(self.statistic[1:]) / 100 if self.statistic.startswith("p") else None

    @property
    def ample_ios(self) -> int:
        """With so many I/Os, the limit can be judged whatever their latencies."""
        return math.ceil(_AMPLE_TAIL / self.tail) if self.tail else 1

    def is_shown_by(self, ios: int, over: int) -> bool:
        """Whether `over` slow I/Os of `ios` are evidence that the limit holds.

        They are if a target with twice the allowed tail would rarely have done as well.
        """
        if not self.tail or ios >= self.ample_ios:
            return ios > 0
        twice = float(2 * self.tail * ios)
        chance = math.exp(-twice) * sum(twice**n / math.factorial(n) for n in range(over + 1))
        return self.tail * ios >= _LEAST_TAIL and chance <= _RISK

    def show(self, value: float) -> str:
        return units.latency(value) if self.is_latency else units.iops(value)

    def allows(self, value: float) -> bool:
        return value <= self.bound if self.is_latency else value >= self.bound

    def __str__(self) -> str:
        return (
            f"{self.subject} {'under' if self.is_latency else 'at least'} {self.show(self.bound)}"
        )


def parse_rate(text: str) -> float:
    """`40000`, `40k` or `1.5M` a second."""
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([km]?)", text.strip().lower())
    rate = float(found[1]) * {"": 1, "k": 1e3, "m": 1e6}[found[2]] if found else 0
    if not 0 < rate <= 1e9:
        raise ValueError(f"{text!r} is not a rate such as 40000, 40k or 1.5M")
    return rate


@functools.cache
def parse(text: str) -> Limit:
    found = _FORM.fullmatch(text)
    if not found or re.fullmatch(r"[pP][0.]+", found[1]):
        raise ValueError(
            f"{text!r} is not a limit such as p99=2ms, max=1s@NAME, mean=300us or iops=40k"
        )
    statistic, value, name = found[1].lower(), found[2].strip(), found[3] and found[3].strip()
    if statistic == "iops":
        return Limit(text, statistic, parse_rate(value), name)
    if not value[-1:].isalpha():
        raise ValueError(f"{text!r} needs a unit: us, ms or s")
    bound = round(units.parse_seconds(value.replace("µ", "u")) * 1e6, 6)
    if not bound:
        raise ValueError(f"{text!r}: no latency is within 0")
    return Limit(text, statistic, bound, name)
