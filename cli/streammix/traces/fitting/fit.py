"""Fits a mix or a timeline to a trace: drafts it, plays it, and corrects it by what came out."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streammix.errors import BadInput
from streammix.traces.analysis.reuse import Reuse
from streammix.traces.analysis.sorter import scratch_folder
from streammix.traces.analysis.trace import Trace
from streammix.traces.events import Floats
from streammix.traces.fitting import bursts, engine, locality
from streammix.watch import Watcher

HIT_RATIO_GOAL = 0.03
VARIANCE_GOAL = 1.5
_MOST_IOS_PLAYED = 1_000_000
_FEW_ACCESSES = 50_000  # with fewer, one run says too little of the next
_AIM_ROUNDS = 5
_HIT_ROUNDS = 3
_GOOD_ENOUGH = 0.01
_NOT_WORTH_POOLING = 0.022

# Writes a trace with these streams and settings to the path.
Writer = Callable[[Path, Trace], None]


@dataclass(frozen=True)
class Fit:
    trace: Trace  # with the streams' keys and the settings
    hit_ratios: Floats  # at the trace's Reuse.caches
    error: float
    is_pooled: bool
    bursts: bursts.Bursts | None


@dataclass(frozen=True)
class _Attempt:
    draft: locality.Locality
    runs: list[Reuse]  # the first is as long as the trace
    error: float


class _Search:
    def __init__(self, trace: Trace, path: Path, write: Writer, watcher: Watcher) -> None:
        assert trace.reuse
        self.trace, self.wanted, self.path, self.write = trace, trace.reuse, path, write
        self.advance = watcher.stage("fitting", None)
        ios = sum(stream.ios or 0 for stream in trace.streams)
        self.part = min(1, _MOST_IOS_PLAYED / ios)
        is_short = self.wanted.accesses < _FEW_ACCESSES and path.suffix == ".mix"
        self.lengths = [ios, ios + 1, 2 * ios, 3 * ios] if is_short else [ios]

    def lacking(self, runs: list[Reuse], sizes: Floats) -> Floats:
        """Of the hit ratio, by run and cache size."""
        return self.wanted.hit_ratios(sizes) - [run.hit_ratios(sizes * self.part) for run in runs]

    def play(self, draft: locality.Locality) -> _Attempt:
        streams = draft.keyed_streams()
        self.write(self.path, replace(self.trace, streams=streams, settings=draft.settings))
        runs = [engine.reuse_of(self.path, streams, ios, self.part) for ios in self.lengths]
        self.advance(1)
        errors = np.abs(self.lacking(runs, self.wanted.caches)).mean(axis=1)
        return _Attempt(draft, runs, errors.max())

    def correct_aim(self, best: _Attempt) -> _Attempt:
        last = best
        for number in range(1, _AIM_ROUNDS + 1):
            if best.error > _GOOD_ENOUGH:
                draft = last.draft.with_aim_corrected(last.runs[-1], self.part, number**-0.5)
                last = self.play(draft)
                best = _better(best, last)
        return best

    def correct_hits(self, best: _Attempt) -> _Attempt:
        """With half the correction after each that did not help."""
        between = (best.draft.edges[:-1] + best.draft.distances[1:]) / 2
        sizes, accesses = np.append(between, 1.02 * self.wanted.footprint), self.wanted.accesses
        for _ in range(_HIT_ROUNDS):
            if best.error > _GOOD_ENOUGH:
                lacking = self.lacking(best.runs, sizes).mean(axis=0) * accesses
                last = self.play(best.draft.with_lacking_hits(lacking))
                accesses /= 1 if last.error < best.error else 2
                best = _better(best, last)
        return best


def _better(one: _Attempt, other: _Attempt) -> _Attempt:
    return other if other.error < one.error else one


def fit(trace: Trace, is_timeline: bool, write: Writer, watcher: Watcher) -> Fit:
    if not trace.reuse or not any(s.pattern.endswith(("read", "write")) for s in trace.streams):
        raise BadInput("--fit needs reads or writes, and there are none")
    draft = locality.first_draft(trace.reuse, trace.streams)
    with tempfile.TemporaryDirectory(prefix="streammix-fit-", dir=scratch_folder()) as folder:
        path = Path(folder, "draft.csv" if is_timeline else "draft.mix")
        search = _Search(trace, path, write, watcher)
        best = search.correct_hits(search.correct_aim(search.play(draft)))
        if is_timeline and best.error > _NOT_WORTH_POOLING:
            best = _better(best, search.correct_hits(search.play(draft.pooled())))

    timing = None
    if trace.arrivals and trace.steps and is_timeline:
        timing = bursts.of_timeline(trace.arrivals, trace.steps)
    elif trace.arrivals:
        timing = bursts.of_mix(trace.arrivals)
    settings = (*trace.settings, *best.draft.settings, *([timing.setting] if timing else []))
    return Fit(
        replace(trace, streams=best.draft.keyed_streams(), settings=settings),
        best.runs[0].hit_ratios(trace.reuse.caches * search.part),
        float(best.error),
        best.draft.is_pooled,
        timing,
    )
