"""How safe and how near the answer of `curve` is, on simulated targets with noise between runs.

Each kind of target gives a run at a share of its edge. `luck` is the logarithm of that run's noise.
"""

import math
import random
import statistics

from streammix.questions.curve import edge
from streammix.questions.curve.edge import Seen

PEAK = 50_000
SEEDS = 300
NOISES = (0, 0.02, 0.05, 0.1, 0.2)
NORMAL = statistics.NormalDist()


def of_capacity(load, limit, luck):
    """Each run has a capacity of its own. Latency is low until that, and then a backlog's."""
    capacity = limit * math.exp(luck)
    if load <= capacity:
        return Seen(load, True, strain=0.05 + 0.5 * (load / capacity) ** 30)
    return Seen(load, False, capacity, 0.55 + 20 * (load / capacity - 1))


def of_busiest_step(load, limit, luck):
    """The same for a timeline, whose backlog drains afterwards: the load is always served."""
    strain = max(1 + 6 * (load / limit / math.exp(luck) - 1), 0.05)
    return Seen(load, strain <= 1, strain=strain)


def of_latency(load, limit, luck):
    """Latency goes by 1 ÷ (1 - utilisation), and meets the limit at a utilisation of 70%."""
    room = 1 - 0.7 * load / limit
    strain = (0.3 / room if room > 0.01 else 30 + 300 * (0.01 - room)) / math.exp(luck)
    return Seen(load, strain <= 1, limit / 0.7 if room < 0 else math.inf, strain)


KINDS = {"capacity": of_capacity, "a step's capacity": of_busiest_step, "latency": of_latency}


def search(run, start=PEAK, ceiling=math.inf):
    """As the command does it: the answer, the top of its range, and the number of runs."""
    runs, long_runs = [], []
    while level := edge.next_level(runs, start, ceiling):
        runs.append(run(level))
    low, high = edge.range_of(runs, long_runs, ceiling)
    while low and not (long_runs and long_runs[-1].held) and len(long_runs) < 5:
        long_runs.append(run(low))
        low, high = edge.range_of(runs, long_runs, ceiling)
    return low, high, len(runs) + len(long_runs)


def trial(kind, noise, seed):
    """The chance that a fresh run at the answer holds, how far off it is, and the runs."""
    draw = random.Random(seed)
    limit = PEAK * draw.uniform(0.3, 1)
    low, _, runs = search(lambda load: kind(load, limit, draw.gauss(0, noise)))
    truth = limit
    while not kind(truth, limit, NORMAL.inv_cdf(0.1) * noise).held:
        truth *= 0.999
    lucks = (NORMAL.inv_cdf((number + 0.5) / 500) * noise for number in range(500))
    chance = statistics.fmean(kind(low, limit, luck).held for luck in lucks)
    return chance, abs(low / truth - 1), runs


def means(kind, noise, seeds):
    return [*map(statistics.fmean, zip(*(trial(kind, noise, s) for s in seeds), strict=True))]


def main():
    print("| Noise | A fresh run holds (goal 90%) | Off the truth (goal 10%) | Runs |")
    print("|---|---|---|---|")
    for name, kind in KINDS.items():
        for noise in NOISES:
            chance, error, runs = means(kind, noise, range(SEEDS))
            print(
                f"| {noise:.0%} of {name} | {chance:.1%} | {error:.1%} | {runs:.1f} |", flush=True
            )


if __name__ == "__main__":
    main()
