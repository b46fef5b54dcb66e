"""Interleaved rounds of a row's contenders, and the ratios within each round."""

import contextlib
import functools
import math
import statistics
from dataclasses import dataclass, field

from bench.machine import Unavailable
from bench.rig import Rig, Setting
from bench.turns import take_turns

HEADER = ("Row", "Against", "Ours", "Peer", "Ratio", "95% interval", "Goal", "Busy µs an I/O")
HEADER += ("Peer's", "Peer's settings")
FORMATS = {
    "iops": lambda iops: f"{iops / 1e3:,.1f}k IOPS",
    "busy_us": lambda us: f"{us:.2f} busy µs",
    "mean_us": lambda us: f"mean {us:.1f} µs",
    "p99_us": lambda us: f"p99 {us:.1f} µs",
}


@dataclass(frozen=True)
class Goal:
    """Ours ÷ the peer's: at least `ratio` for IOPS, at most for a time. None only shows it."""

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
    repeats: int = 1  # times the pairs, where whole runs are compared and so vary more


def median_interval(values):
    """The order statistics that hold the median with 95% confidence or more; None for under six."""
    ordered, n = sorted(values), len(values)
    outside = 0
    while 2 * sum(math.comb(n, k) for k in range(outside + 1)) <= 0.05 * 2**n:
        outside += 1
    return (ordered[outside - 1], ordered[-outside]) if outside else None


def run_round(rigs, contenders, setting, in_turns=True):
    """The figures of each contender."""
    entries = list(zip(rigs, contenders, strict=True))
    if in_turns and setting.subsystems:
        return take_turns(entries, rigs[0].seconds)
    return [rig.measure(contender, setting) for rig, contender in entries]


def fastest(rig, candidates, setting):
    """Each meets the fastest so far."""

    def winner(*pair):
        first, second = run_round([rig, rig], pair, setting)
        return pair[second["iops"] > first["iops"]]

    return functools.reduce(winner, candidates)


def run_rounds(rig, row, goals, pairs):
    """The contenders that ran, their figures in each round, and why others were skipped."""
    needed = {name for goal in goals for name in (goal.ours, goal.peer)}
    chosen, skipped = {}, {}
    for name in (name for name in row.contenders if name in needed):
        one = row.contenders[name]
        candidates = one if isinstance(one, list) else [one]
        try:
            rig.check(candidates[0], row.setting)
            chosen[name] = fastest(rig, candidates, row.setting)
        except Unavailable as why:
            skipped[name] = str(why)
    runs, order = {name: [] for name in chosen}, list(chosen)
    # A pause would count as latency.
    in_turns = all(goal.figure in ("iops", "busy_us") for goal in goals)
    with contextlib.ExitStack() as undo:
        rigs = dict.fromkeys(chosen, rig)
        for name in row.own_settings.keys() & chosen.keys():
            rigs[name] = undo.enter_context(Rig(rig.folder, rig.seconds, rig.extra))
            rigs[name].prepare(row.own_settings[name])
        for _ in range(pairs * row.repeats if chosen else 0):
            sides = [rigs[name] for name in order], [chosen[name] for name in order]
            for name, figures in zip(order, run_round(*sides, row.setting, in_turns), strict=True):
                runs[name].append(figures)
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
