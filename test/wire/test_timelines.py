"""Timelines on the wire.

Each step has an I/O size of its own, so a command shows its step and no clock is compared. A
stalled machine can only make a step do less: limits are checked on every step, and reaching them
on the best of several like steps.
"""

from collections import Counter
from itertools import pairwise

import pytest

from harness.wire import depths


def step_of(command):
    return command.length // 512 - 1


@pytest.fixture
def play(watch, tmp_path):
    """Plays (qd, iops) steps of one length."""

    def run(steps, seconds, **options):
        columns = range(len(steps))
        rows = [["seconds", "qd", "iops", *(f"{512 * (n + 1)}:randread" for n in columns)]]
        rows += [[seconds, *steps[n], *(int(n == m) for m in columns)] for n in columns]
        path = tmp_path / "steps.csv"
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        done, relay = watch(stream_timeline=path, **options)
        counts = Counter(map(step_of, relay.commands))
        assert [step["total"]["ios"] for step in done.group["steps"]] == [
            counts[n] for n in columns
        ]
        assert done.job["read"]["total_ios"] == len(relay.commands)
        return done, relay

    return run


def in_step_order(commands):
    """Less those that another connection's command of a later step overtook in the relay."""
    latest = 0
    for command in commands:
        if step_of(command) >= latest:
            latest = step_of(command)
            yield command


@pytest.mark.parametrize(("jobs", "scale"), [(1, 1), (3, 2), (8, 1)])
def test_depth_reaches_the_steps_and_never_exceeds_it(play, jobs, scale):
    cycle = [16, 2, 7, 0, 1, 5]
    options = {"numjobs": jobs, "timeline_qd_scale": scale, "wire": {"delay": 0.005}}
    _, relay = play([(qd, "") for qd in cycle] * 6, 0.1, **options)

    commands = list(in_step_order(relay.commands))
    deepest = [0] * len(cycle)
    for command, depth in zip(commands, depths(commands), strict=True):
        place = step_of(command) % len(cycle)
        deepest[place] = max(deepest[place], depth)
    assert deepest == [qd * scale for qd in cycle]
    assert len(relay.io_connections) == jobs


@pytest.mark.parametrize(("jobs", "scale"), [(1, 1), (4, 0.5)])
def test_paced_steps_do_their_iops(play, jobs, scale):
    cycle, seconds = [(8, 1000), (2, 400), (16, 4000)], 0.3
    _, relay = play(cycle * 6, seconds, numjobs=jobs, timeline_iops_scale=scale)

    commands = relay.commands
    for place, (_, iops) in enumerate(cycle):
        due = iops * scale * seconds
        like = [[c.sent for c in commands if step_of(c) == n] for n in range(place, 18, 3)]
        print(f"{due:g} due:", [len(times) for times in like])
        assert 0.98 * due <= max(map(len, like)) <= due + 1
        # Spread over the step, and not in a burst at its start.
        whole = [times for times in like if len(times) >= 0.98 * due]
        assert max(times[-1] - times[0] for times in whole) > 0.8 * seconds


def test_pace_off_ignores_the_iops(play):
    _, relay = play([(4, 10)] * 2, 1, timeline_pace=0)
    assert len(relay.commands) > 100


def test_cursors_carry_across_steps_on_one_connection(watch, tmp_path):
    path = tmp_path / "steps.csv"
    rows = "0.05,4,,1,0\n0.05,16,,1,1\n0.05,0,,,\n0.05,2,500,0,1\n"
    path.write_text("seconds,qd,iops,4k:read,8k:write\n" + rows * 10)
    run, relay = watch(stream_timeline=path)

    assert sum(step["total"]["ios"] > 0 for step in run.group["steps"]) > 3
    for op, size in ("read", 4096), ("write", 8192):
        places = [command.offset for command in relay.commands if command.op == op]
        assert {after - before for before, after in pairwise(places)} == {size}
    assert [connection.queue for connection in relay.connections] == [0, 1]
