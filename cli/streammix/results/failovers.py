"""A run's failovers, counted as a reader would count them."""

from collections.abc import Sequence

from msgspec import Struct, field

from streammix import units

# Namespaces and hosts that meet one fault notice it within this of each other.
_TOGETHER_S = 0.1


class Failover(Struct, frozen=True, kw_only=True):
    """As in the engine's report. `run` and `host` say who saw it, and `time` when."""

    target: str
    start_s: float
    stall_s: float
    from_: str = field(name="from")
    to: str | None
    cause: str
    wait_s: float
    fence_s: float
    run: int = 0
    host: int = 0
    time: str | None = None


class Fence(Struct, frozen=True, kw_only=True):
    """What nvmf_fence did, as in the engine's report. Its waits are in no other figure."""

    moved_writes: int = 0
    held_writes: int = 0
    wait_s: float = 0
    pause_s: float = 0


def combined(fences: Sequence[Fence]) -> Fence:
    return Fence(
        moved_writes=sum(one.moved_writes for one in fences),
        held_writes=sum(one.held_writes for one in fences),
        wait_s=max(one.wait_s for one in fences),
        pause_s=max(one.pause_s for one in fences),
    )


def count(failovers: Sequence[Failover]) -> int:
    """What several namespaces or hosts went through at the same time counts once."""
    events, end_s, run = 0, 0.0, None
    seen: set[tuple[int, str]] = set()
    for one in sorted(failovers, key=lambda one: (one.run, one.start_s)):
        witness = one.host, one.target
        if one.run != run or one.start_s > end_s + _TOGETHER_S or witness in seen:
            events, end_s, run, seen = events + 1, 0.0, one.run, set()
        seen.add(witness)
        end_s = max(end_s, one.start_s + one.stall_s)
    return events


def longest_stall_s(failovers: Sequence[Failover]) -> float | None:
    return max((one.stall_s for one in failovers), default=None)


def in_words(failovers: Sequence[Failover], runs: int) -> str:
    worst = max(failovers, key=lambda one: one.stall_s)
    events = count(failovers)
    words = units.plural(events, "failover") + (f" in {runs} runs" if runs > 1 else "")
    words += f"; the {'longest ' if events > 1 else ''}stall was {units.pause(worst.stall_s)}"
    wait_s = max(one.wait_s for one in failovers)
    if wait_s > 2 * worst.stall_s + _TOGETHER_S:
        words += f", but an I/O waited {units.pause(wait_s)}"
    return words
