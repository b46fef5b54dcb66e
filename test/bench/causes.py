"""Plants causes of slowness with random sizes, and sees whether `why` names and sizes them.

python -m bench.causes [NAME…] [--times 10] [--seed N]
"""

import argparse
import random
import tempfile
from pathlib import Path

from harness import planting

TOLERANCE = 0.15
# Other work that takes this share of a CPU is a cause too, of a size that nobody knows.
DISTURBED = 0.05


def plants(dice):
    def between(low, high):
        return low * (high / low) ** dice.random()

    return {
        "slow-media": lambda t: planting.slow_media(t, between(1000, 10000)),
        "starved-buffers": lambda t: planting.starved_buffers(
            t, between(2000, 8000), dice.randint(96, 256)
        ),
        "cap": lambda t: planting.cap(t, 1000 * dice.randint(1, 8), dice.randint(16, 64)),
        "delaying-relay": lambda t: planting.delaying_relay(t, between(2000, 10000)),
        "busy-core": lambda t: planting.busy_core(t, between(5000, 20000)),
        "busy-initiator": lambda t: planting.busy_initiator(t, between(5000, 20000)),
        "low-depth": lambda t: planting.low_depth(t, between(1000, 4000), dice.randint(1, 8)),
        "pauses": lambda t: planting.pauses(t, between(10000, 15000), between(0.0125, 0.02)),
        "relay-and-media": lambda t: planting.delaying_relay(
            t, between(2000, 5000), between(2000, 5000)
        ),
        "healthy": lambda t: planting.healthy(t, round(between(1000, 10000))),
    }


def judge(plant, point):
    """Whether the cause is named, and the worst error in the size of what was planted."""
    truth = plant.truth(point)
    if not truth:
        return point.why.cause is None, 0
    spent = {stage.stage: getattr(stage, plant.column) for stage in point.why.stages}
    errors = [spent.get(stage, 0) / us - 1 for stage, us in truth.items()]
    near_the_top = [stage for stage, us in truth.items() if us >= 0.85 * max(truth.values())]
    return point.why.cause in near_the_top, max(errors, key=abs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 16))
    args = parser.parse_args()
    known = plants(random.Random(args.seed))
    print(f"Seed {args.seed}.\n\n| Planted | Runs | Named | And within 15% | Disturbed |")
    print("|---" * 5 + "|")
    misses = []
    with tempfile.TemporaryDirectory(prefix="streammix-") as folder, planting.target() as target:
        for name in args.names or known:
            found = []
            for number in range(args.times):
                with known[name](target) as plant:
                    point = plant.run(Path(folder, f"{name}-{number}"))
                is_named, error = judge(plant, point)
                is_right = is_named and abs(error) <= TOLERANCE
                is_disturbed = (point.cpu_taken or 0) > DISTURBED
                found.append((1, is_named, is_right, is_disturbed))
                if not is_right:
                    truth = {stage: round(us) for stage, us in plant.truth(point).items()}
                    taken = f"{point.cpu_taken or 0:.0%} of a CPU taken"
                    misses.append(f"- {name}, {truth} µs, {taken}: {point.why.text}")
            counts = (str(sum(column)) for column in zip(*found, strict=True))
            print(f"| {name} | {' | '.join(counts)} |", flush=True)
    print("", *misses, sep="\n")


if __name__ == "__main__":
    main()
