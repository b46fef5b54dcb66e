"""What was written, and what the check and fio's verify found of it (docs/check.md)."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, structs

_FAULTS_OF_A_RUN = 10


class Ratios(Struct, frozen=True):
    """Of written data. One is None if fio made the data, or if jobs differ in it."""

    compress: float | None
    dedupe: float | None
    dedupe_unit: int | None


class Fault(Struct, frozen=True, kw_only=True):
    """Of fio's verify, only the first four are known."""

    kind: Literal["lost", "stale", "torn", "misdirected", "corrupt", "mismatch"]
    target: str
    offset: int
    bytes: int
    written_s: float | None = None
    acknowledged_s: float | None = None
    exact_times: bool = False
    found_s: float | None = None
    path: str | None = None
    failover_s: float | None = None


class Checked(Struct, frozen=True, kw_only=True):
    writes: int
    blocks_checked: int
    bad_blocks: int
    unchecked: int
    overwritten: int
    unflushed_gone: int
    early_reads: int
    read_back_s: float
    faults: list[Fault]

    @property
    def held(self) -> bool | None:
        if self.bad_blocks:
            return False
        return True if self.blocks_checked and not self.unchecked else None


class Verified(Struct, frozen=True, kw_only=True):
    """`has_idle_job`: one of the jobs that were added up has verified nothing."""

    blocks: int
    bad_blocks: int
    age_checked: bool
    faults: list[Fault]
    has_idle_job: bool = False

    @property
    def held(self) -> bool | None:
        if self.bad_blocks:
            return False
        return True if self.blocks and not self.has_idle_job else None


class Evidence(Struct, frozen=True, kw_only=True):
    """Of all of a run's jobs and hosts. It counts even if the run failed, or is in no average."""

    check: Checked | None
    verified: Verified | None
    failovers: int


def common_ratios(found: Iterable[Ratios | None]) -> Ratios | None:
    known = [structs.astuple(one) for one in found if one]
    columns = [set(values) for values in zip(*known, strict=True)]
    return Ratios(*(None if len(one) > 1 else one.pop() for one in columns)) if known else None


def sum_of_checks(found: Iterable[Checked | None]) -> Checked | None:
    if not (known := [one for one in found if one]):
        return None
    counts = set(Checked.__struct_fields__) - {"read_back_s", "faults"}
    return Checked(
        **{name: sum(getattr(one, name) for one in known) for name in counts},
        read_back_s=max(one.read_back_s for one in known),
        faults=[fault for one in known for fault in one.faults],
    )


def sum_of_verified(found: Iterable[Verified | None]) -> Verified | None:
    if not (known := [one for one in found if one]):
        return None
    return Verified(
        blocks=sum(one.blocks for one in known),
        bad_blocks=sum(one.bad_blocks for one in known),
        has_idle_job=any(one.has_idle_job or not one.blocks for one in known),
        age_checked=all(one.age_checked for one in known),
        faults=[fault for one in known for fault in one.faults],
    )


def evidence(check: Checked | None, verified: Verified | None, failovers: int) -> Evidence | None:
    """With the first faults only: the run's points have them all."""
    if not (check or verified):
        return None
    return Evidence(
        check=check and structs.replace(check, faults=check.faults[:_FAULTS_OF_A_RUN]),
        verified=verified and structs.replace(verified, faults=verified.faults[:_FAULTS_OF_A_RUN]),
        failovers=failovers,
    )
