"""Merging and the choice of samples, on figures whose answers can be worked out."""

import pytest

from streammix import units
from streammix.analysis import figures
from streammix.analysis.figures import Figures, Step, Stream
from streammix.analysis.latency import Histogram
from streammix.targets import core_use


def part(count, us, kind=Figures, **more):
    """`count` I/Os in a second, each of `us` microseconds."""
    latencies = dict.fromkeys(("mean", "min", "max", "p50", "p99", "p99.9"), us)
    histogram = Histogram("ns", [(us * 1000 - 500, us * 1000 + 500, count)])
    rates = {"iops": count, "bytes_per_s": count * 512}
    return kind(
        ios=count, bytes=count * 512, lat_us=latencies, histogram=histogram, **rates, **more
    )


def test_percentiles_come_from_the_merged_samples():
    merged = figures.combine([part(980, 10), part(20, 1000)], [1, 1])
    assert (merged.ios, merged.iops) == (1000, 1000)
    expected = {"mean": 29.8, "min": 10, "max": 1000, "p50": 10, "p99": 1000, "p99.9": 1000}
    assert merged.lat_us == pytest.approx(expected)


def test_a_percentile_needs_a_whole_sample_above_it():
    assert figures.combine([part(999, 10)], [1]).latency["p99.9"] is None
    assert figures.combine([part(999, 10), part(1, 50)], [1, 1]).latency["p99.9"] == 10


def test_a_span_weighs_its_steps_by_their_length():
    def step(seconds, iops, name):
        rates = {"ios": iops * seconds, "bytes": 0, "iops": iops, "bytes_per_s": 0}
        streams = [Stream(name=name, asked_share=1, **rates)]
        depth = {"asked_qd": 1, "qd": 1, "iops": iops}
        return Step(start_s=0, seconds=seconds, total=Figures(**rates), streams=streams, **depth)

    total, streams = figures.over_steps([step(1, 400, "a"), step(3, 200, "b")])
    assert total.iops == 250
    assert [(s.name, s.iops, s.share, s.asked_share) for s in streams] == [
        ("a", 100, 0.4, 0.4),
        ("b", 150, 0.6, 0.6),
    ]


def test_core_use_is_sampled_after_the_ramp_and_before_the_last_io():
    """Connecting until 2 s, ramp until 4 s, measured until 9.5 s, and gone at 12 s."""
    ios = [0, 0, 0, 10, 20, 30, 40, 50, 60, 70, 75, 75, 75]
    taken = [core_use.Sample(time, {"cores": [{"ios": n}]}) for time, n in enumerate(ios)]
    assert [s.time for s in core_use.inside(taken, 5.5, counts_ios=True)] == [5, 6, 7, 8, 9]


def test_units():
    assert [units.parse_seconds(t) for t in ("30", "250ms", "10 min", "2H")] == [
        30,
        0.25,
        600,
        7200,
    ]
    assert units.parse_cpus("0-2,8") == units.parse_cpus("0x107") == [0, 1, 2, 8]
    assert [units.iops(n) for n in (87, 140_400, 999_600)] == ["87", "140k", "1M"]
    assert [units.duration(s) for s in (45, 600, 12_000)] == ["45 s", "10 min", "3 h 20 min"]
    for bad in ("3-1", "", "a", "0x0"):
        with pytest.raises(ValueError, match="not a list of CPUs"):
            units.parse_cpus(bad)
