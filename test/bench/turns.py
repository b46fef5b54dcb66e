"""One round in which the contenders are all connected, and have the cores in short turns.

A virtual machine's speed can halve from one second to the next, when its two cores stop sharing a
cache. Whole runs, one after the other, would compare those states rather than the contenders.
"""

import contextlib
import signal
import time

from bench.rig import over_windows

TURN_S = 0.04
SETTLE_S = 0.01


def signal_all(number, *processes):
    for process in processes:
        process.send_signal(number)


@contextlib.contextmanager
def paused(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def take_turns(entries, seconds):
    """The figures of each (rig, contender). Whatever is not having its turn is stopped."""
    with contextlib.ExitStack() as undo:
        lanes = []
        for rig, _ in entries:
            undo.enter_context(paused(rig.target.process))
        for number, (rig, contender) in enumerate(entries):
            lane = rig.lane(number)
            signal_all(signal.SIGCONT, lane.target.process)
            process, _ = undo.enter_context(lane.loading(contender))
            signal_all(signal.SIGSTOP, process)
            time.sleep(SETTLE_S)  # or its last I/Os would look like the next one's first
            signal_all(signal.SIGSTOP, lane.target.process)
            lanes.append((lane, process, []))
        for turn in range(max(2, round(seconds / TURN_S))):
            for lane, process, windows in lanes[:: -1 if turn % 2 else 1]:
                signal_all(signal.SIGCONT, lane.target.process, process)
                time.sleep(SETTLE_S)
                windows.append(lane.window(process, TURN_S))
                signal_all(signal.SIGSTOP, process, lane.target.process)
    return [over_windows(windows) for _, _, windows in lanes]
