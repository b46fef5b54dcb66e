"""How often `compare` raises a false alarm, and how often it catches a loss, by simulation.

Each figure of each run has 2% noise of its own. On top of that the host drifts: by 1% a run in one
direction, and at random by 0.5% a run.
"""

import random

from streammix.analysis import comparison, difference
from streammix.analysis.comparison import Match, Reading
from streammix.questions.compare.turns import MOST_PAIRS
from streammix.questions.comparisons import DIRECTIONS
from streammix.results.figure_table import COMPARED

NOISE = 0.02
FIGURES = {key: DIRECTIONS[key] for key in COMPARED}


class Host:
    """The new contender has `speed` times the IOPS; with `only`, just that stream's p99 suffers."""

    def __init__(self, seed, speed=1.0, streams=0, only=None):
        self._seed, self._random = str(seed), random.Random(seed)
        self._speed, self._only = speed, only
        self._names = [None, *map(str, range(streams))]
        self._drift = 1.0
        self.runs = [], []

    def run(self, side):
        self._drift *= self._random.lognormvariate(-0.01, 0.005)
        own = self._speed if side else 1
        speed = self._drift * (1 if self._only else own)

        def seen(value):
            return value * self._random.lognormvariate(0, NOISE)

        self.runs[side].append(
            [
                Reading(
                    name,
                    seen(speed),
                    seen(1 / speed),
                    seen(1 / speed / (own if name and name == self._only else 1)),
                    None if name else seen(1 / speed),
                )
                for name in self._names
            ]
        )

    def pair(self, number):
        for side in difference.in_turns([0, 1], number, self._seed):
            self.run(side)

    def rows(self, tolerance, risk=difference.RISK, is_paired=True):
        return comparison.rows_of([Match("", *self.runs, is_paired, FIGURES)], tolerance, risk)


def in_turns(host, tolerance, pairs=10):
    for number in range(1, pairs + 1):
        host.pair(number)
    return comparison.verdict_of(host.rows(tolerance))


def looking(host, tolerance, pairs=MOST_PAIRS):
    for number in range(1, pairs + 1):
        host.pair(number)
        rows = host.rows(tolerance, difference.risk_of_look(number, number == pairs))
        if comparison.is_settled(rows, tolerance):
            break
    return comparison.verdict_of(rows)


def one_after_the_other(host, tolerance, pairs=10):
    for side in [0] * pairs + [1] * pairs:
        host.run(side)
    return comparison.verdict_of(host.rows(tolerance, is_paired=False))


def share(verdicts, method, reports, tolerance=0.05, pairs=10, **host):
    found = (method(Host(seed, **host), tolerance, pairs) for seed in range(reports))
    return sum(verdict in verdicts for verdict in found) / reports


ALARMS = ("better", "worse")
# What, the verdicts that count, and the arguments of share().
CASES = [
    ("False alarms, 10 pairs", ALARMS, in_turns, {}),
    ("The same at a tolerance of 0", ALARMS, in_turns, {"tolerance": 0}),
    ("The same with nine streams", ALARMS, in_turns, {"tolerance": 0, "streams": 9}),
    ("The same, looking after each of 30 pairs", ALARMS, looking, {"tolerance": 0, "pairs": 30}),
    ("False alarms, not in turns", ALARMS, one_after_the_other, {}),
    ("10% losses caught, 10 pairs", ("worse",), in_turns, {"speed": 0.9}),
    ("The same, looking after each pair", ("worse",), looking, {"speed": 0.9}),
    ("In one p99 of nine streams", ("worse",), in_turns, {"speed": 0.9, "streams": 9, "only": "0"}),
]


def main():
    print("| Of 1,000 simulated reports | Share | Goal |\n|---|---|---|")
    for what, verdicts, method, options in CASES:
        found = share(verdicts, method, 1000, **options)
        goal, is_met = ("5%", found <= 0.05) if verdicts == ALARMS else ("90%", found >= 0.9)
        verdict = f"{goal}: {'met' if is_met else 'MISSED'}" * (method != one_after_the_other)
        print(f"| {what} | {found:.1%} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
