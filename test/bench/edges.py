"""How safe and how near the answer of `curve` is, on simulated targets with noise between runs.

Either each run has a capacity of its own, or its latency is off by a factor on a queue's curve.
"""

import math
import random
import statistics

from streammix.questions.curve import edge
from streammix.questions.curve.edge import Seen

PEAK = 50_000
SEEDS = 300
NOISES = (0, 0.05, 0.1, 0.2)
NORMAL = statistics.NormalDist()


def of_capacity(load, capacity):
    """The logarithm of the room that a run has without noise."""
    return math.log(capacity / load)


def of_latency(load, capacity):
    """Latency goes by 1 ÷ (1 - utilisation), and meets the limit at a utilisation of 70%."""
    return math.log(max(1 - 0.7 * load / capacity, 1e-9) / 0.3)


def search(holds, start=PEAK, ceiling=math.inf):
    """As the command does it: the answer, the top of its range, and the number of runs."""
    runs, long_runs = [], []
    while level := edge.next_level(runs, start, ceiling):
        runs.append(Seen(level, holds(level)))
    low, high = edge.range_of(runs, long_runs, ceiling)
    while low and not (long_runs and long_runs[-1].held) and len(long_runs) < 5:
        long_runs.append(Seen(low, holds(low)))
        low, high = edge.range_of(runs, long_runs, ceiling)
    return low, high, len(runs) + len(long_runs)


def trial(room, noise, seed):
    """The chance that a fresh run at the answer holds, how far off it is, and the runs."""
    draw = random.Random(seed)
    capacity = PEAK * draw.uniform(0.3, 1)
    low, _, runs = search(lambda load: room(load, capacity) > draw.gauss(0, noise))
    truth = capacity
    while room(truth, capacity) < NORMAL.inv_cdf(0.9) * noise:
        truth *= 0.999
    chance = NORMAL.cdf(room(low, capacity) / noise) if noise else float(low <= capacity)
    return chance, abs(low / truth - 1), runs


def means(room, noise, seeds):
    return [*map(statistics.fmean, zip(*(trial(room, noise, s) for s in seeds), strict=True))]


def main():
    print("| Noise | A fresh run holds (goal 90%) | Off the truth (goal 10%) | Runs |")
    print("|---|---|---|---|")
    for room, name in (of_capacity, "capacity"), (of_latency, "latency"):
        for noise in NOISES:
            chance, error, runs = means(room, noise, range(SEEDS))
            print(
                f"| {noise:.0%} of {name} | {chance:.1%} | {error:.1%} | {runs:.1f} |", flush=True
            )


if __name__ == "__main__":
    main()
