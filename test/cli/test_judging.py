"""The judgement of differences, and the search, on figures whose truth is known."""

import math
import random

import pytest
from scipy import stats

from bench import judging, search
from streammix.analysis import comparison, difference, ranking
from streammix.analysis.comparison import Match, Reading
from streammix.analysis.difference import Ratio
from streammix.analysis.figures import Stream
from streammix.analysis.trials import Finding, Outcome
from streammix.plans import space
from streammix.plans.schema import Setting
from streammix.questions.tune import answer
from streammix.questions.tune.search import Search, Space
from streammix.results.schema import Tuning

BASE, NEW = [100, 108, 93, 104, 99], [91, 102, 80, 99, 88]


@pytest.mark.parametrize("is_paired", [True, False])
def test_intervals_are_those_of_scipys_own_tests(is_paired):
    new, base = [math.log(v) for v in NEW], [math.log(v) for v in BASE]
    test = stats.ttest_rel(new, base) if is_paired else stats.ttest_ind(new, base, equal_var=False)
    found = difference.ratio_of(BASE, NEW, 0.05, is_paired)
    assert [found.low, found.high] == pytest.approx([*map(math.exp, test.confidence_interval())])


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        (Ratio(0.1), "undecided"),
        (Ratio(0.98, 0.97, 0.99), "same"),
        (Ratio(0.97, 0.94, 0.99), "undecided"),
        (Ratio(0.8, 0.6, 1.01), "undecided"),
        (Ratio(0.9, 0.85, 0.96), "worse"),
        (Ratio(1.1, 1.06, 1.14), "better"),
    ],
)
def test_verdicts(found, verdict):
    assert difference.verdict_of(found, 0.05, more_is_better=True) == verdict


def test_one_worse_stream_outweighs_a_better_total():
    def runs(iops, p99):
        return [[Reading(None, iops * n), Reading("log", p99=p99 * n)] for n in (1, 1.1, 0.9, 1)]

    rows = comparison.rows_of(
        [Match("", runs(100, 10), runs(150, 20), True, judging.FIGURES)], 0.05
    )
    assert [(row.stream, row.verdict) for row in rows] == [(None, "better"), ("log", "worse")]
    assert comparison.verdict_of(rows) == "worse"
    excused = Match("", runs(100, 10), runs(100, 20), True, judging.FIGURES, [("p99", "worse")])
    assert [row.verdict for row in comparison.rows_of([excused], 0.05)] == ["same", "undecided"]


def test_false_alarms_between_equals_stay_rare_under_drift():
    """At a tolerance of 0, which hides none. `make bench BENCH=judging` runs more of them."""
    assert judging.share(judging.ALARMS, judging.in_turns, 400, tolerance=0) <= 0.05
    assert judging.share(judging.ALARMS, judging.looking, 100, tolerance=0) <= 0.05
    assert judging.share(judging.ALARMS, judging.one_after_the_other, 50) > 0.9


@pytest.mark.parametrize("method", [judging.in_turns, judging.looking])
def test_ten_pairs_catch_a_loss_of_a_tenth(method):
    assert judging.share(["worse"], method, 100, speed=0.9) >= 0.9


def test_ties_do_not_chain():
    assert ranking.places(4, lambda other, best: other - best > 1) == [1, 1, 3, 3]


def test_the_search_beats_chance():
    """`make bench BENCH=search` has all 100 seeds."""
    assert search.hits(search.by_search, range(10)) >= 8 > search.hits(search.by_chance, range(10))


def tuned(truth, seed=0, more_is_better=True):
    """Four options, the first with three values. `truth` gives a setting's value and excess."""
    draw = random.Random(seed)

    def measure(_phase, choice):
        value, excess = truth(choice)
        return Outcome(value and value * draw.lognormvariate(0, 0.03), excess)

    return Search(Space((3, 2, 2, 2), (0,) * 4, (0,) * 4), measure, 80, more_is_better, seed).run()


def test_options_without_effect_are_dropped_and_a_failing_one_is_survived():
    found = tuned(lambda c: (None if c[3] else [1, 1.1, 1.4][c[0]] * [1, 1.2][c[1]], 0))
    assert (found.is_adopted, found.choice) == (True, (2, 1, 0, 0))
    assert found.gain.ratio == pytest.approx(1.4 * 1.2, rel=0.04)
    assert {i: one.ratio for i, one in found.effects.items()} == pytest.approx(
        {0: 1.4, 1: 1.2}, rel=0.06
    )


def test_a_setting_that_failed_is_not_run_again():
    tried = []
    tuned(lambda c: (tried.append(c) or (None if c[3] or c[0] else 1), 0))
    failed = [choice for choice in tried if choice[3] or choice[0]]
    assert len(failed) == len(set(failed)) > 0


def test_a_winner_by_luck_is_not_confirmed():
    assert not any(tuned(lambda _: (1, 0), seed).is_adopted for seed in range(5))


def test_the_least_cpu_is_that_within_the_limit():
    found = tuned(lambda c: ([1, 0.5, 0.1][c[0]], [0, 0, 3][c[0]]), more_is_better=False)
    assert (found.is_adopted, found.choice[0]) == (True, 1)
    assert found.gain.ratio == pytest.approx(2, rel=0.05)


def test_holding_a_limit_counts_for_more_than_a_gain():
    found = tuned(lambda c: (0.8, 0) if c[1] else (1, 2))
    assert (found.is_adopted, found.choice[1], found.held[0]) == (True, 1, 0)


def tried(streams, goal="iops", depth=32, cores=(0,), most_cores=0):
    tcp = {"in_capsule_data_size": 4096, "max_io_size": 131072, "io_unit_size": 131072}
    tcp |= {"max_queue_depth": 128, "c2h_success": True}
    facts = space.Facts(
        [
            Stream(name=kind, pattern=kind, size=size, ios=n, bytes=0, iops=n, bytes_per_s=0)
            for size, kind, n in streams
        ],
        depth,
        4,
        "TCP",
        {"transports": {"TCP": tcp}, "scheduler": {"name": "static"}},
        cores,
        most_cores,
    )
    return [value.name for one in space.options_for(facts, goal) for value in one.values[1:]]


def test_what_is_tried_follows_from_the_workload_and_the_target():
    reads = [(4096, "randread", 100)]
    writes = [(8192, "randwrite", 60), (16384, "write", 39), (65536, "write", 1)]
    assert tried(reads) == []
    assert tried(writes) == ["in_capsule_data_size=8192", "in_capsule_data_size=16384"]
    assert tried([(1 << 20, "read", 1)], depth=128) == [
        "max_queue_depth=256",
        "max_io_size=1048576",
    ]
    assert tried(reads, most_cores=3) == ["c2h_success=false", "2 cores", "3 cores"]
    assert tried(reads, "cores", cores=(2, 3)) == [
        "scheduler=dynamic",
        "scheduler=dynamic on 1 core",
        "scheduler=adaptive",
    ]


@pytest.mark.parametrize(
    ("low", "ending"), [(1.2, ", nearly all from a"), (0.9, "(1.30 to 1.70), from a, b")]
)
def test_only_a_proven_option_is_credited_with_the_gain(low, ending):
    options = [space.Option(name, [Setting(), Setting(name=name)]) for name in "ab"]
    finding = Finding(
        choice=(1, 1),
        is_adopted=True,
        gain=Ratio(1.5, 1.3, 1.7),
        effects={0: Ratio(1.45, low, 2), 1: Ratio(1.03, 0.8, 1.3)},
        pairs=8,
        held=(8, 8),
        before=Outcome(100),
        after=Outcome(150),
    )
    tuning = Tuning(goal="iops", options=options, finding=finding)
    assert answer._sentence(tuning, held=True).endswith(ending)
