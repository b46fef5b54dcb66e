"""The curve: its search on simulated targets, and the command on a capped namespace."""

import json
import random
import signal

import pytest

import streammix as api
from bench import edges
from cli.driver import READS
from harness.browser import open_page
from harness.process import free_port
from streammix.questions.curve import edge
from streammix.questions.curve.edge import Seen

PEAK = edges.PEAK


@pytest.mark.parametrize("share", [0.005, 0.1, 0.3, 0.62, 0.89, 0.99, 1.1, 7])
def test_without_noise_the_range_is_narrow_and_holds_the_edge(share):
    low, high, runs = edges.search(lambda load: edges.of_busiest_step(load, share * PEAK, 0))
    assert low <= share * PEAK <= high <= 1.12 * low
    assert runs <= (14 if share < 2 else 20)


def test_a_limit_that_no_load_keeps_and_runs_that_are_too_short():
    assert edges.search(lambda load: Seen(load, False)) == (
        None,
        pytest.approx(PEAK / 256, rel=0.01),
        4,
    )
    assert edges.search(lambda load: Seen(load, None)) == (None, None, 3)


def test_it_does_not_narrow_between_loads_that_were_not_judged():
    low, high, runs = edges.search(lambda load: Seen(load, load <= 0.6 * PEAK or None))
    assert (low, high, runs) == (PEAK / 2, None, 5)


@pytest.mark.parametrize("kind", edges.KINDS.values())
def test_under_noise_the_answer_is_safe_and_near(kind):
    """`make bench BENCH=edges` has all noises, with more seeds."""
    chance, error, _ = edges.means(kind, 0.1, range(50))
    assert chance >= 0.9
    assert error <= 0.1


def test_a_hiccup_at_the_first_load_does_not_become_the_answer():
    outcomes = iter([False])
    low, _, _ = edges.search(lambda load: Seen(load, next(outcomes, load < 40_000)))
    assert 0.8 < low / 40_000 < 1


def test_a_target_that_is_full_at_one_rate_takes_few_runs():
    """Only the random arrivals of its runs of 5 s vary."""
    count = 0
    for seed in range(20):
        draw, runs = random.Random(seed), []
        while level := edge.next_level(runs, 1000):
            is_served = draw.gauss(level, (level / 5) ** 0.5) < 1000
            runs.append(Seen(level, True) if is_served else Seen(level, False, capacity=1000))
        low, high = edge.range_of(runs, [])
        assert 930 < low < 980 < high < 1080
        count += len(runs)
    assert count / 20 < 10


def test_latencies_that_line_up_shorten_the_search():
    chance, _, runs = edges.means(edges.of_busiest_step, 0.01, range(10))
    assert chance >= 0.9
    assert runs <= 11


def test_a_load_that_the_initiator_could_not_offer_is_no_top_of_the_range():
    short = [Seen(83, True), Seen(167, None, capacity=83), Seen(166, None, capacity=125)]
    assert edge.range_of(short, [Seen(83, True)]) == (83, None)


def test_a_long_run_that_fails_outweighs_all_short_ones():
    draw = random.Random(1)
    short = [
        Seen(load, load < 30_000) for load in (draw.randrange(20_000, 40_000) for _ in range(20))
    ]
    low, _ = edge.range_of(short, [Seen(28_000, False, capacity=7000)])
    assert 6000 < low < 7000


def test_on_a_capped_namespace_it_stays_under_the_cap(streammix, target):
    """How near it comes depends on the machine's load: `make bench` has that."""
    bdev = target.add_bdev()
    target.rpc("bdev_set_qos_limit", name=bdev, rw_ios_per_sec=5000)
    flags = ["--limit", "p50=50ms", "--runtime", "300ms", "--set", "stream_arrival=even", "--json"]
    uri = target.add_subsystem(bdev).uri()
    done = streammix("curve", READS, "--target", uri, *flags, "--out", "out")
    (found,) = json.loads(done.stdout)["targets"]
    assert (found["name"], found["speed"]) == (uri, None)
    assert 0 < found["iops"] <= 1.03 * 5000
    (confirming,) = (cell for cell in done.cells if cell["role"] == "confirm")
    assert confirming["runs"][-1]["load"]["iops"] == found["iops"] == found["low"]
    assert found["held_s"] == pytest.approx(6 * 0.3, rel=0.1)
    with open_page(done.out / "report.html") as visit:
        sentence = visit.texts("#answer li")[0]
        figure = visit.page.evaluate("document.querySelector('.js-plotly-plot').data[0]")
        assert "limit: 50 ms" in visit.texts(".shape-label-text")
    assert sentence.startswith("The target carries ")
    assert f" of {READS} with p50 under 50 ms" in sentence
    assert sentence in done.stderr
    assert figure["x"] == sorted(point["load"]["iops"] for point in found["points"])


def test_no_load_is_within_a_limit_below_the_targets_own_latency(streammix, target):
    flags = ["--limit", "mean=1ms", "--runtime", "100ms", "--qd", "100", "--json"]
    uri = target.add_subsystem(target.add_slow_bdev(2000)).uri()
    done = streammix("curve", READS, "--target", uri, *flags, "--out", "out", status=3)
    answer = json.loads(done.stdout)
    assert (answer["passed"], answer["targets"][0]["iops"]) == (False, None)
    assert "at no load that" in answer["answer"]


def test_a_shortened_timeline_may_not_borrow_from_its_quiet_steps(target, tmp_path):
    """Twice the cap leaves little backlog in a step of 30 ms, but not so in an hour."""
    bdev = target.add_bdev()
    target.rpc("bdev_set_qos_limit", name=bdev, rw_ios_per_sec=5000)
    day = tmp_path / "day.csv"
    day.write_text("seconds,qd,iops,4k:read\n3600,1,2000,1\n" + "3600,1,20,1\n" * 4)
    flags = {"limit": "p50=10s", "step": "30ms", "qd": 30, "out": tmp_path / "out"}
    (found,) = api.curve(day, target=target.add_subsystem(bdev).uri(), **flags).targets
    assert (found.speed or 0) * 2000 <= found.peak_iops < 1.2 * 5000


def test_a_job_file_scales_one_job_and_answers_a_need_after_a_stop(streammix, target):
    """Of a cap of 3,000 IOPS, the log keeps 1,000. That leaves the users four times their 500."""
    bdev = target.add_bdev()
    target.rpc("bdev_set_qos_limit", name=bdev, rw_ios_per_sec=3000)
    job = "[global]\nrw=randread\niodepth=32\ntime_based\nruntime=300ms\n"
    job += "[users]\nrate_iops=500\n[log]\nrate_iops=1000\n"
    words = ["curve", streammix.write("shop.fio", job), "--scale", "users", "--need", "9x"]
    words += ["--target", f"A={target.add_subsystem(bdev).uri()}", "--limit", "p50=50ms@log"]
    words += ["--runtime", "300ms", "--budget", "12", "--json", "--out", "out"]
    first = streammix.start(*words)
    first.wait_for((first.out / "runs/0003").exists, "the third run")
    first.process.send_signal(signal.SIGINT)
    earlier = first.ended(1).cells[0]["runs"][:4]
    done = streammix.start(*words)
    status, answer = done.process.wait(60), json.loads(done.stdout)
    (found,) = answer["targets"]
    assert done.cells[0]["runs"][:4] == earlier
    assert (status, answer["answer"][:4]) in [(3, "No: "), (1, "Cann")], answer["answer"]
    assert (found["name"], (found["speed"] or 0) < 5) == ("A", True)
    for run in done.cells[0]["runs"]:
        rates = [line for line in done.job_of(run) if line.startswith("rate_iops")]
        assert rates[1:] == [f"rate_iops={round(500 * run['load']['speed'])}", "rate_iops=1000"]


def test_a_target_that_is_not_there_has_no_answer(tmp_path):
    uri = f"nvme+tcp://127.0.0.1:{free_port()}/nqn.2016-06.io.spdk:cnode1/1"
    with pytest.raises(api.Unfinished, match="refused") as failure:
        api.curve(READS, target=uri, out=tmp_path / "out")
    answer = failure.value.result.as_json()
    assert "has no answer" in answer["answer"]
    unknown = dict.fromkeys(["iops", "speed", "low", "high"])
    assert answer["targets"] == [{"name": uri, **unknown, "points": []}]
