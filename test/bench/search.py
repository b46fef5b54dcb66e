"""How often `tune`'s search comes within 3% of the best of 500 simulated settings.

A seed makes a target of five options, with 5, 5, 5, 2 and 2 values. The worst value of each costs
35, 20, 10, 5 or 0%, the best lies anywhere, and two of the options interact. Runs have 5% noise.
"""

import itertools
import math
import random

from streammix.analysis.trials import Outcome
from streammix.questions.tune.search import Search, Space

SIZES = (5, 5, 5, 2, 2)
SETTINGS = list(itertools.product(*map(range, SIZES)))
RUNS = 60
NOISE = 0.05


class Simulated:
    def __init__(self, seed):
        self.random = draw = random.Random(f"target {seed}")
        costs = []
        for size, most in zip(SIZES, draw.sample([0.35, 0.2, 0.1, 0.05, 0], 5), strict=True):
            best = draw.randrange(size)
            costs.append([most * abs(i - best) / max(best, size - 1 - best) for i in range(size)])
        a, b = draw.sample(range(5), 2)
        joint = {pair: draw.gauss(0, 0.02) for pair in itertools.product(range(5), repeat=2)}
        self.truth = {
            one: math.exp(joint[one[a], one[b]] - sum(map(list.__getitem__, costs, one)))
            for one in SETTINGS
        }
        self.runs = 0

    def measure(self, _phase, choice):
        self.runs += 1
        return Outcome(self.truth[choice] * self.random.lognormvariate(0, NOISE))

    def is_near_best(self, choice):
        return self.truth[choice] >= 0.97 * max(self.truth.values())


def _search(target, seed):
    """Half of a budget goes to finding the winner. It is given no hint."""
    start = target.random.choice(SETTINGS)
    return Search(Space(SIZES, start, start), target.measure, 2 * RUNS, True, seed)


def by_search(target, seed):
    search = _search(target, seed)
    search.explore()
    winner = search.race()
    assert target.runs <= RUNS
    return winner


def by_whole_tune(target, seed):
    return _search(target, seed).run().choice


def by_chance(target, _seed):
    tried = target.random.sample(SETTINGS, RUNS)
    return max(tried, key=lambda choice: target.measure(None, choice).value)


def hits(method, seeds):
    return sum((target := Simulated(seed)).is_near_best(method(target, seed)) for seed in seeds)


def main():
    print("| Of 100 seeds | Within 3% of the best | Goal |\n|---|---|---|")
    found, chance, whole = (hits(one, range(100)) for one in (by_search, by_chance, by_whole_tune))
    verdict = "met" if found >= 90 and found > chance else "MISSED"
    print(f"| `tune`'s search, {RUNS} runs | {found} | 90, ahead of random: {verdict} |")
    print(f"| Random search, {RUNS} runs | {chance} | |")
    print(f"| All of `tune`, {2 * RUNS} runs, less the options that it drops | {whole} | |")


if __name__ == "__main__":
    main()
