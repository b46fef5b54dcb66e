"""What --need asks for: a factor such as 3x, or IOPS such as 40k."""

from dataclasses import dataclass

from streammix import units
from streammix.analysis import limits
from streammix.errors import BadInput
from streammix.plans.workloads import Workload


@dataclass(frozen=True)
class Need:
    amount: float
    is_factor: bool

    def __str__(self) -> str:
        return f"{self.amount:g}×" if self.is_factor else f"{units.iops(self.amount)} IOPS"


def parse(text: str) -> Need:
    number = text.strip().rstrip("xX×")
    return Need(limits.parse_rate(number), is_factor=number != text.strip())


def checked(given: str | float | None, workload: Workload) -> str | None:
    if given is None:
        return None
    try:
        found = parse(str(given))
    except ValueError:
        raise BadInput(
            f"--need: {given!r} is neither a factor such as 3x nor IOPS such as 40k"
        ) from None
    if found.is_factor and workload.kind == "mix":
        raise BadInput(f"--need: {workload.name} has no pace of its own; give IOPS, such as 40k")
    return str(given)
