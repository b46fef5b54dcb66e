"""How a target's time is shared out, which stage is blamed, and what is advised."""

import random

import pytest

from streammix.analysis import advice, causes, stages
from streammix.analysis.advice import Clues, Network
from streammix.analysis.causes import Part
from streammix.analysis.latency import Histogram, Latency
from streammix.analysis.stages import Backlog, Counted, Sent, Stage, Timed

INNER = ("target_cpu", "target_buffers", "network", "qos", "backend")


def made(names, **given):
    """A stage's value is its mean, or its mean and its tail."""
    both = {name: us if isinstance(us, tuple) else (us, us) for name, us in given.items()}
    return [Stage(name, *both.get(name, (0, 0))) for name in names]


def engine(**given):
    return made(stages.OF_THE_ENGINE, **given)


def timed(**given):
    return Timed(made(INNER, **given))


def split(outer, inside, backlog=Backlog(), least=1, tail=None, column="mean_us"):  # noqa: B008
    sent = Sent(least, tail or sum(one.tail_us for one in outer))
    found = stages.times(stages.split(outer, backlog, sent, inside), column)
    return {name: us for name, us in found.items() if us}


def test_splitting_keeps_the_sum_whatever_the_target_says():
    dice = random.Random(1)

    def some(names):
        return {
            name: (dice.choice([0, dice.uniform(0, 999)]), dice.uniform(0, 9)) for name in names
        }

    for _ in range(300):
        outer = engine(**some(stages.OF_THE_ENGINE))
        flags = [dice.random() < 0.3 for _ in range(3)]
        inside = dice.choice(
            [
                Timed(made(INNER, **some(INNER)), *flags[:2]),
                Counted(dice.uniform(0, 999), 9, *flags),
            ]
        )
        for column in "mean_us", "tail_us":
            found = split(outer, inside, Backlog(dice.uniform(0, 500)), column=column)
            assert all(us > 0 for us in found.values())
            whole = sum(stages.times(outer, column).values())
            assert sum(found.values()) == pytest.approx(whole, abs=0.01)


def test_a_backlog_goes_to_what_slowed_the_ios_ahead():
    found = split(engine(target=100_000), timed(qos=900, backend=100), Backlog(mean=99_000))
    assert found == {"qos": 90_000, "backend": 10_000}


def test_what_waits_for_a_spent_core_to_read_it_is_not_the_networks():
    outer, inner = engine(network=1400, target=1000), made(INNER, target_cpu=500)
    found = split(outer, Timed(inner, is_core_full=True, is_core_spent=True), least=100)
    assert found == {"network": 100, "target_cpu": 2300}
    assert split(outer, Timed(inner, is_core_full=True), least=100)["network"] == 1400


def test_a_backlog_in_the_tail_is_not_taken_for_the_network():
    outer, inside = engine(target=(300, 50_000)), timed(backend=(300, 10_000))
    assert split(outer, inside, tail=10_000, column="tail_us") == {"backend": 50_000}


def test_what_the_target_did_not_time_is_the_network_unless_its_core_may_have_hidden_it():
    outer = engine(target=1000)
    assert split(outer, timed(backend=100)) == {"network": 900, "backend": 100}
    assert split(outer, timed(target_cpu=600)) == {"target_cpu": 600, "target": 400}
    inner = made(INNER, target_cpu=100)
    assert split(outer, Timed(inner, is_core_full=True)) == {"target_cpu": 1000}
    assert split(outer, Timed(made(INNER, backend=100), polls=False))["target"] == 900


def test_what_tcp_held_back_while_the_core_was_away_is_the_cores():
    outer = engine(target=(3000, 11_000))
    assert split(outer, timed(target_cpu=(2000, 10_000)), least=50)["target_cpu"] == 2950
    assert split(outer, timed(target_cpu=(2000, 10_000)), least=900)["target_cpu"] == 2100
    assert split(outer, timed(target_cpu=(2000, 5000)), least=50)["target_cpu"] == 2000


@pytest.mark.parametrize(
    ("counted", "least", "cause"),
    [
        (Counted(2990), 3000, "backend"),
        (Counted(2990, is_capped=True), 50, "qos"),
        (Counted(7), 2900, "network"),
        (Counted(7), 50, "target"),
        (Counted(500, lacks_buffers=True), 2900, "target_buffers"),
        (Counted(1600, lacks_cpu=True), 50, "target_cpu"),
    ],
)
def test_a_stock_targets_counters(counted, least, cause):
    found = split(engine(target=3000), counted, least=least)
    assert max(found, key=found.get) == cause


def test_a_stock_targets_tail_is_its_bdevs_only_by_a_record_of_this_run():
    outer = engine(target=(200, 9000))
    assert split(outer, Counted(190, longest_us=9500), column="tail_us") == {"backend": 9000}
    assert split(outer, Counted(190), column="tail_us") == {"target": 9000}


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ({"backend": 1000}, "target_buffers"),
        ({"backend": 10, "qos": 1000}, "qos"),
        ({"backend": 4000}, "backend"),
    ],
)
def test_more_buffers_are_not_advised_if_they_would_only_move_the_wait(inside, cause):
    inner = timed(target_buffers=9000, **inside)
    holder = stages.holder_of_buffers(Sent(least=1000, tail=0), inner)
    assert causes.blame(inner.stages, "mean_us", holder).names[0] == cause


def test_two_causes_are_both_told_and_many_small_ones_are_none():
    two = made(stages.NAMES, network=3000, backend=2000, target_cpu=100)
    assert causes.blame(two, "mean_us", None).names == ["network", "backend"]
    many = made(stages.NAMES, network=30, backend=30, target_cpu=30, initiator=25)
    assert causes.blame(many, "mean_us", None).names == []


def test_without_a_limit_a_hiccup_is_no_cause_but_a_disks_pause_is():
    def cause(**given):
        return list(causes.blame_unasked(made(stages.NAMES, **given), None).names[:1])

    assert cause(network=30, target_cpu=(40, 3000)) == []
    assert cause(network=30, backend=(40, 3000)) == ["backend"]
    assert cause(network=30, backend=400) == ["backend"]


def test_one_slow_io_is_not_explained_by_the_slowest_hundredth():
    found = made(stages.NAMES, backend=(100, 900), network=(30, 40))
    assert causes.blame_rare(found, us=5000, share=0.001).names == ["backend"]
    assert causes.blame_rare(found, us=5000, share=1e-6).names == []


def test_one_slow_part_stands_out_of_two_or_of_thirty():
    for count in 2, 30:
        parts = [Part(f"n{i}", 100, 100 + i, 300) for i in range(count - 1)]
        assert not list(causes.standouts("namespace", parts))
        (slow,) = causes.standouts("namespace", [*parts, Part("slow", 100, 900, 1000)])
        (spiky,) = causes.standouts("path", [*parts, Part("spiky", 100, 200, 9000)])
        assert [(one.name, one.statistic) for one in (slow, spiky)] == [
            ("slow", "mean"),
            ("spiky", "p99"),
        ]


def test_the_tail_of_two_hosts_is_that_of_the_slow_one():
    def latency(*bins):
        known = {"mean": 1.0, "min": 0.1, "max": 9999.0, "p99": None}
        return Latency(known, Histogram("ns", [(us * 1000, us * 1000, n) for us, n in bins]))

    fast, slow = latency((100, 1000)), latency((100, 970), (2000, 20), (4000, 10))
    parts = [engine(initiator=100), engine(target=(177, 4000))]
    found = stages.combined(parts, [fast, slow], [1000, 1000])
    assert stages.times(found, "mean_us")["initiator"] == 50
    assert stages.times(found, "tail_us") == {
        "initiator": 0,
        "queue": 0,
        "network": 0,
        "target": 3000,
    }


def run(**changes):
    usual = {"ios": 10_000, "seconds": 1, "offered_iops": 10_000, "bytes_per_s": 1e9}
    usual |= {"sent_us": 1000, "depth": 4, "wire_depth": 4, "qd": 4, "connections": 1}
    return advice.Run(**usual | {"is_served": False} | changes)


@pytest.mark.parametrize(
    ("cause", "changes", "clues", "words"),
    [
        ("queue", {}, {}, "--qd 32"),
        ("queue", {"qd": None}, {}, "8-fold"),
        ("queue", {"depth": 256, "wire_depth": 127}, {}, "max_queue_depth to 256"),
        ("target_cpu", {}, {}, "more cores, or CPUs of its own"),
        ("target_cpu", {}, {"busy": [0.2]}, "other work"),
        ("target_cpu", {}, {"busy": [0.9, 0.0]}, "2 connections"),
        ("target_cpu", {}, {"busy": [0.9]}, "2 cores (-m)"),
        ("target_cpu", {}, {"busy": [0.9], "sleeping_cores": 1}, "nvmf_tune_set_scheduler"),
        ("network", {}, {"network": Network(retransmits=50)}, "50 packets"),
        ("network", {}, {"network": Network(saturated_share=0.9)}, "a faster one"),
        ("network", {}, {"network": Network(window_limited_s=0.5)}, "window was full"),
        (
            "network",
            {},
            {"network": Network(min_rtt_us=800, rtt_us=900)},
            "round trip takes 0.8 ms",
        ),
        ("network", {}, {"network": Network(min_rtt_us=20, rtt_us=900)}, "full at 1,000 MB/s"),
        ("network", {}, {"network": Network(min_rtt_us=20, rtt_us=30)}, "proxy"),
    ],
)
def test_advice(cause, changes, clues, words):
    assert words in advice.against(cause, 900, run(**changes), Clues(**clues))
