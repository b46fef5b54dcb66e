"""Each cause, planted in a real target so large that no noise hides it; and its advice followed."""

import re

import pytest

import streammix
from bench.turns import paused
from cli.driver import needs_two_cpus
from harness import paths, planting
from harness.target import Target

pytestmark = needs_two_cpus
BRIEF = {"runtime": 0.4}


@pytest.fixture(scope="module")
def target():
    with planting.target() as running:
        yield running


def spent(point):
    """Each stage's mean. They must add up to the latency that the user is shown."""
    means = {stage.stage: stage.mean_us for stage in point.why.stages}
    assert sum(means.values()) == pytest.approx(point.total.latency["mean"], rel=0.01)
    return means


def held(point):
    """Of the one limit; a hiccup at the end of so short a run can leave a load unserved."""
    (check,) = (check for check in point.checks if "=" in check.limit)
    return check.held


def test_slow_media(target, tmp_path):
    with planting.slow_media(target, 30_000) as plant:
        point = plant.run(tmp_path, **BRIEF)
    assert (point.why.cause, plant.result.status) == ("backend", 3)
    assert spent(point)["backend"] == pytest.approx(30_000, rel=0.5)
    assert point.why.text in plant.result.answer
    assert plant.result.as_json()["points"][0]["why"]["cause"] == "backend"
    assert "Where the time went" in plant.result.report.read_text()


def test_a_cap(target, tmp_path):
    with planting.cap(target, 1000, depth=64) as plant:
        point = plant.run(tmp_path, **BRIEF)
    assert point.why.cause == "qos" and "rw_ios_per_sec=1000" in point.why.text


def test_a_delaying_relay(target, tmp_path):
    with planting.delaying_relay(target, 30_000) as plant:
        why = plant.run(tmp_path, **BRIEF).why
    assert why.cause == "network" and "proxy" in why.text


def test_a_busy_initiator(target, tmp_path):
    with planting.busy_initiator(target, 40_000) as plant:
        assert plant.run(tmp_path, **BRIEF).why.cause == "initiator"


def test_a_core_of_its_own_mends_a_busy_target(target, tmp_path):
    flags = {"iops": 500, "limit": "mean=10ms", **BRIEF}
    with planting.busy_core(target, 100_000) as plant:
        point = plant.run(tmp_path / "shared", **flags)
    assert (point.why.cause, held(point)) == ("target_cpu", False)
    assert "CPUs of its own" in point.why.text
    assert held(plant.run(tmp_path / "own", **flags))


def test_the_advised_depth_holds_the_limit(target, tmp_path):
    with planting.low_depth(target, 30_000, depth=4) as plant:
        point = plant.run(tmp_path / "low", **BRIEF)
    assert (point.why.cause, held(point)) == ("queue", False)
    qd = int(re.search(r"--qd (\d+)", point.why.text)[1])
    assert held(plant.run(tmp_path / "more", qd=qd, **BRIEF))


def test_the_advised_pool_holds_the_limit(target, tmp_path):
    with planting.starved_buffers(target, 20_000, depth=128) as plant:
        point = plant.run(tmp_path / "few", **BRIEF)
    assert (point.why.cause, held(point)) == ("target_buffers", False)
    count = int(re.search(r"large_pool_count from 64 to (\d+)", point.why.text)[1])
    with (
        paused(target.process),
        planting.target(count) as more,
        planting.starved_buffers(more, 20_000, 128) as plant,
    ):
        point = plant.run(tmp_path / "enough", **BRIEF)
    assert (point.why.cause, held(point)) == (None, True)


def test_a_stock_target_gives_a_likely_cause_and_its_slow_namespace(target, tmp_path):
    with paused(target.process), Target(program=paths.STOCK_TARGET) as stock:
        bdevs = [stock.add_bdev("null") for _ in range(4)]
        bdevs[2] = stock.add_slow_bdev(50_000)
        uri = stock.add_subsystem(*bdevs).uri("*")
        flags = {"iops": 1000, "qd": 64, "limit": "mean=1ms", "rpc": stock.socket}
        result = streammix.run(planting.READS, target=uri, out=tmp_path, **flags, **BRIEF)
        stock.process.kill()
    (point,) = result.results.points
    assert point.why.cause == "backend" and "likely" in point.why.text
    assert spent(point)["backend"] > 10_000
    assert bdevs[2] in point.why.text and point.why.standouts[0].name.endswith("/3")


def test_tune_tries_no_transport_option_when_the_disk_is_the_limit(target, tmp_path):
    with planting.slow_media(target, 200_000) as plant:
        flags = {"target": plant.uri, "rpc": target.socket, "qd": 8, "ramp": 0, "runtime": 0.1}
        result = streammix.tune(planting.READS, out=tmp_path, **flags)
    assert result.profile == {} and "back end" in result.answer.splitlines()[0]
    assert {cell.setting for cell in result.results.cells} == {"as found"}
