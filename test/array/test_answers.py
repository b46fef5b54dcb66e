"""The CLI's answers on the model array, against its counters and its computed truth."""

import json

import pytest

from cli.driver import Cli
from harness.traces import Row, write_trace

MIB = 1 << 20
SLOW = {"read_us": 2000, "channels": 8}


@pytest.fixture
def ask(tmp_path):
    cli = Cli(tmp_path)
    return lambda *words: json.loads(cli(*words, "--json", out=None).stdout)


def doubts(answer):
    assert all(one["text"] in answer["answer"].splitlines()[0] for one in answer["doubts"])
    return {doubt["kind"] for doubt in answer["doubts"]} - {"initiator"}


def test_every_run_of_every_command_has_the_hits_of_the_trace_itself(target, ask, tmp_path):
    """Of the busiest stretch's 100 blocks, 40 were read before it."""
    rows = [Row(100_000 * n, "R", n << 12, 4096) for n in range(100)]
    rows += [Row(20_000_000 + n, "R", n << 12, 4096) for n in range(60, 160)]
    array = target.add_array(cache_bytes=1 << 30)
    words = "run", write_trace(tmp_path / "trace.csv", rows), "--busiest", "1s", "--speed", 0
    for repeats in 2, 1:
        answer = ask(*words, "--repeats", repeats, "--target", array.uri)
        assert doubts(answer) == set()
    stats = array.stats()
    assert (stats["hits"], stats["misses"], stats["writes"]) == (3 * 40, 3 * 100, 0)
    assert answer["points"][0]["coverage"]["touched_bytes"] == pytest.approx(100 << 12, rel=0.05)
    assert "A run touched" in answer["answer"]


def test_unwritten_blocks_and_too_little_room_are_in_the_sentence(target, ask):
    array = target.add_array(bytes=MIB, filled=False)
    answer = ask(
        "run", "4k:randread:1", "--runtime", "100ms", "--repeats", 2, "--target", array.uri
    )
    assert doubts(answer) == {"unwritten", "reused"}
    assert "100% of the reads met unwritten blocks" in answer["answer"]
    assert array.stats()["writes"] == 0


def test_a_fill_leaves_the_runs_written_blocks_that_are_not_cached(target, ask):
    array = target.add_array(bytes=256 * MIB, filled=False, cache_bytes=48 * MIB, **SLOW)
    words = "run", "4k:randread:1", "--iops", 1000, "--runtime", "300ms", "--allow-writes"
    answer = ask(*words, "--target", array.uri)
    (point,) = answer["points"]
    assert doubts(answer) <= {"served"}
    assert point["coverage"]["unwritten_share"] == 0
    assert point["coverage"]["filled_bytes"] <= (256 - 48) * MIB
    assert point["lat_us"]["p50"] >= SLOW["read_us"]


@pytest.mark.parametrize("flags", [(), ("--precondition",)])
def test_a_fill_and_preconditioning_keep_to_a_job_files_blocks(target, ask, tmp_path, flags):
    file = tmp_path / "blocks"
    array = target.add_array(bytes=16 * MIB, filled=False, file=str(file), cache_bytes=16 * MIB)
    job = "[global]\nrw=randread\nnumber_ios=50\n[a]\noffset=2m\nsize=1m\n"
    (tmp_path / "job.fio").write_text(
        f"{job}[b]\noffset=8m\nsize=2m\noffset_increment=4m\nnumjobs=2"
    )
    answer = ask("run", "job.fio", *flags, "--allow-writes", "--target", array.uri)
    states = file.read_bytes()[16 * MIB :]
    written = [mib for mib in range(16) if any(states[2048 * mib : 2048 * (mib + 1)])]
    assert written == [2, 8, 9, 12, 13]
    assert "unwritten" not in doubts(answer)


def test_a_short_run_of_a_fitted_mix_has_the_hits_of_a_long_one(target, ask):
    """Half of the reads come back after 8 MiB, which is more than the run itself reads."""
    array = target.add_array(cache_bytes=10 * MIB, **SLOW)
    mix = "footprint=64m,4k:randread:1:reuse=8m/50+12m/25"
    answer = ask("run", mix, "--iops", 1000, "--runtime", "500ms", "--target", array.uri)
    stats, ios = array.stats(), answer["points"][0]["ios"]
    warm_up = stats["hits"] + stats["misses"] - ios
    # The two loops come round after 2,048 and 4,096 reads, and only the first fits the cache.
    assert warm_up == pytest.approx(4096, rel=0.02)
    assert stats["hits"] == pytest.approx((warm_up - 2048 + ios) / 2, abs=25)
