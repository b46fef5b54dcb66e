"""stream_shift and the report's coverage, against the model's counters."""

import random

import pytest

from harness.fio import section
from harness.traces import Row, replay_of

MIB = 1 << 20
IOS = 2000


def trace(folder, offsets):
    """Each block is read twice."""
    rows = [Row(n, "R", offset, 4096) for n, offset in enumerate([*offsets, *offsets])]
    return {"stream_replay": replay_of(folder, rows), "stream_speed": 0}


def in_turn(fio, array, jobs, shifts):
    """Runs each job on an array of its own, all in one fio. Returns their coverage."""
    sections = [
        section(name, nvmf_target=array[name].uri, stream_shift=shifts[name], iodepth=8, **job)
        for name, job in jobs.items()
    ]
    return {group["name"]: group["coverage"] for group in fio.run(*sections).report["groups"]}


def test_a_shifted_run_has_its_own_hits_and_no_others(target, fio, tmp_path):
    (tmp_path / "steps.csv").write_text("seconds,qd,iops,4k:read,8k:randread\n0.1,8,5000,1,1\n")
    some = {"number_ios": IOS}
    (tmp_path / "sparse").mkdir()
    jobs = {
        "dense": trace(tmp_path, range(0, 4 * MIB, 4096)),
        "sparse": trace(
            tmp_path / "sparse", random.Random(1).sample(range(0, 60 << 30, MIB), 1000)
        ),
        "fitted": {"stream_mix": "footprint=4m,4k:randread:1:reuse=1m/50,4k:read:1", **some},
        "sequential": {"stream_mix": "4k:read:3,12k:read:1", **some},
        "skewed": {"stream_mix": "4k:randread:1:dist=zipf/1.2", **some},
        "plain": {"rw": "read", "time_based": True, "runtime": "100ms", "rate_iops": 5000},
        "timeline": {"stream_timeline": "steps.csv"},
    }
    arrays = dict(zip(jobs, target.add_arrays(len(jobs), cache_bytes=1 << 30), strict=True))
    shifts, misses = dict.fromkeys(jobs, (1 << 50) + 63 * 2**30), {name: [0] for name in jobs}
    for _ in range(3):
        for name, coverage in in_turn(fio, arrays, jobs, shifts).items():
            shifts[name] += coverage["advance"]
            misses[name].append(arrays[name].stats()["misses"])
            assert not coverage["too_small"]
    for name in "fitted", "skewed":
        _, first, second, third = misses[name]
        assert min(second - first, third - second) > 0.8 * first, name
    assert misses["dense"] == [0, 1024, 2048, 3072]
    assert misses["sparse"] == [0, 1000, 2000, 3000]
    assert misses["sequential"] == [0, IOS, 2 * IOS, 3 * IOS]
    for name in "timeline", "plain":
        assert arrays[name].stats()["hits"] <= 2 < misses[name][1], name


def test_the_report_has_what_was_touched_unwritten_and_too_small(target, fio):
    thin = target.add_array(bytes=64 * MIB, filled=False)
    fio.run(nvmf_target=thin.uri, rw="write", bs="1m", size="48m")
    run = fio.run(
        section(
            "random", stream_mix="4k:randread:1", nvmf_target=thin.uri, io_size="160m", iodepth=16
        ),
        section("round", stream_mix="64k:read:1", nvmf_target="null://8m", io_size="9m"),
        section(
            "shrunk", stream_mix="footprint=1g,4k:read:1", nvmf_target="null://8m", number_ios=9
        ),
    )
    random_reads, went_round, shrunk = (group["coverage"] for group in run.report["groups"])
    stats = thin.stats()
    unwritten = stats["unwritten_reads"] / (stats["unwritten_reads"] + stats["misses"])
    assert random_reads["unwritten_share"] == pytest.approx(unwritten, abs=0.1)
    # 2.5 draws for each block leave e^-2.5 of them out.
    assert random_reads["touched_bytes"] == pytest.approx(0.918 * 64 * MIB, rel=0.07)
    assert went_round["touched_bytes"] == pytest.approx(8 * MIB, rel=0.07)
    assert went_round["unwritten_share"] is None
    assert [one["too_small"] for one in (random_reads, went_round, shrunk)] == [False, True, True]
    assert "of the reads met unwritten blocks" in run.stderr


def test_the_busiest_stretch_finds_what_came_before_it_in_the_cache(target, fio, tmp_path):
    rows = [Row(100_000 * n, "R", n * MIB, 4096) for n in range(100)]
    rows += [Row(20_000_000 + n, "R", n * MIB, 4096) for n in range(60, 160)]
    array = target.add_array(cache_bytes=MIB)
    replay = replay_of(tmp_path, rows, busiest=1)
    job = {"nvmf_target": array.uri, "stream_replay": replay, "stream_shift": "random"}
    run = fio.run(
        section("warm", stream_warm_up="play", **job), section("peak", stonewall=True, **job)
    )
    assert [group["total"]["ios"] for group in run.report["groups"]] == [40, 100]
    assert array.stats()["hits"] == 40
