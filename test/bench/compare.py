"""Interleaved rounds of a row's contenders, and the ratios within each round."""

import math
import statistics
from dataclasses import dataclass, field

from bench.machine import Unavailable
from bench.rig import Setting

HEADER = ("Row", "Against", "Ours", "Peer", "Ratio", "95% interval", "Goal", "Busy µs an I/O")
HEADER += ("Peer's", "Peer's settings")
FORMATS = {
    "iops": lambda iops: f"{iops / 1e3:,.1f}k IOPS",
    "mean_us": lambda us: f"mean {us:.1f} µs",
    "p99_us": lambda us: f"p99 {us:.1f} µs",
}


@dataclass(frozen=True)
class Goal:
    """Ours ÷ the peer's: at least `ratio` for IOPS, at most for a latency. None only shows it."""

    peer: str
    ratio: float | None
    figure: str = "iops"
    ours: str = "ours"

    def verdict(self, median, interval):
        if self.ratio is None:
            return ""
        sign = 1 if self.figure == "iops" else -1
        outcomes = [sign * (ratio - self.ratio) >= 0 for ratio in (median, *(interval or ()))]
        doubt = "" if interval and len(set(outcomes)) == 1 else ", unsure"
        word = "met" if outcomes[0] else "MISSED"
        return f"{'≥' if sign > 0 else '≤'} {self.ratio:.2f}: {word}{doubt}"


@dataclass(frozen=True)
class Row:
    """A contender that is a list stands for the fastest of the list."""

    name: str
    contenders: dict
    goals: list
    setting: Setting = field(default_factory=Setting)
    own_settings: dict = field(default_factory=dict)  # by contender


def median_interval(values):
    """The order statistics that hold the median with 95% confidence or more; None for under six."""
    ordered, n = sorted(values), len(values)
    outside = 0
    while 2 * sum(math.comb(n, k) for k in range(outside + 1)) <= 0.05 * 2**n:
        outside += 1
    return (ordered[outside - 1], ordered[-outside]) if outside else None


def fastest(rig, candidates, setting):
    """A short run of each, then another of the best two."""

    def iops(candidate):
        return rig.measure(candidate, setting, rig.seconds / 2)["iops"]

    heats = sorted(((iops(one), one) for one in candidates), key=lambda heat: -heat[0])
    return max(heats[:2], key=lambda heat: heat[0] + iops(heat[1]))[1]


def run_rounds(rig, row, goals, pairs):
    """The contenders that ran, their figures in each round, and why others were skipped."""
    needed = {name for goal in goals for name in (goal.ours, goal.peer)}
    chosen = {name: one for name, one in row.contenders.items() if name in needed}
    runs, skipped = {name: [] for name in chosen}, {}
    settings = dict.fromkeys(chosen, row.setting) | row.own_settings
    for name, one in chosen.items():
        candidates = one if isinstance(one, list) else [one]
        try:
            rig.check(candidates[0], settings[name])
            chosen[name] = fastest(rig, one, settings[name]) if len(candidates) > 1 else one
        except Unavailable as why:
            skipped[name] = str(why)
    order = [name for name in chosen if name not in skipped]
    for _ in range(pairs):
        for name in order:
            runs[name].append(rig.measure(chosen[name], settings[name]))
        order.reverse()  # so that drift favours nobody
    return chosen, runs, skipped


def compare(rig, row, goals, pairs):
    """A line of the table for each goal."""
    chosen, runs, skipped = run_rounds(rig, row, goals, pairs)
    for goal in goals:
        title = row.name if goal.ours == "ours" else f"{row.name}, {goal.ours}"
        if why := skipped.get(goal.ours) or skipped.get(goal.peer):
            yield title, goal.peer, *[""] * (len(HEADER) - 3), f"skipped: {why}"
            continue
        sides = runs[goal.ours], runs[goal.peer]
        ratios = [a[goal.figure] / b[goal.figure] for a, b in zip(*sides, strict=True)]
        median, interval = statistics.median(ratios), median_interval(ratios)
        yield (
            title,
            goal.peer,
            *(FORMATS[goal.figure](median_of(side, goal.figure)) for side in sides),
            f"{median:.2f}",
            "{:.2f}–{:.2f}".format(*interval) if interval else "too few pairs",
            goal.verdict(median, interval),
            *(f"{median_of(side, 'busy_us'):.2f}" for side in sides),
            getattr(chosen[goal.peer], "settings", ""),
        )


def median_of(runs, figure):
    return statistics.median(run[figure] for run in runs)
