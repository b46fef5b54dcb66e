"""stream_check finds and names what a model array plants, and finds nothing in sound data."""

import signal

import pytest

from harness.fio import section
from harness.model_array import ArrayTarget
from harness.process import wait_until

MIB = 1 << 20
KINDS = ("lost", "stale", "torn", "misdirected", "corrupt")
EVERYTHING = (
    "512:randwrite:3,4k:randwrite:5,12k:write:1,64k:randwrite:1:fua=1,8k:randread:4,1.5k:read:1,"
    "16k:randtrim:0.3,6k:randzero:0.3,flush:0.2"
)
CHECK = {"stream_check": 1, "group_reporting": True}


@pytest.fixture(scope="module")
def target():
    with ArrayTarget() as running:
        yield running


def places(faults):
    return {(fault["kind"], fault["offset"] // 8192) for fault in faults}


@pytest.mark.parametrize(
    "job",
    [
        {"stream_mix": EVERYTHING, "iodepth": 256},
        {"stream_mix": EVERYTHING, "numjobs": 3, "stream_compress": 3, "stream_dedupe": 2},
        {"rw": "randrw", "bsrange": "512-16k", "norandommap": True, "fsync": 9},
    ],
    ids=["deep", "jobs", "plain"],
)
def test_overlapping_writes_are_no_fault(fio, subsystem, job):
    small = {"size": "2m", "io_size": "16m", "iodepth": 32}
    run = fio.run(nvmf_target=subsystem.uri(), **CHECK | small | job)
    check = run.group["check"]
    assert check["writes"] == run.job["write"]["total_ios"] > 1000
    assert check["blocks_checked"] > 1000
    assert (check["faults"], check["unchecked"]) == ([], 0)


def test_all_is_read_back_outside_of_the_figures(fio, subsystem, counters):
    job = {"stream_mix": "4k:write:1", "number_ios": 1000, "iodepth": 4}
    run = fio.run(nvmf_target=subsystem.uri(), **CHECK, **job)
    assert counters()["read"][1] == counters()["write"][1] == 1000 * 4096
    assert run.group["total"]["ios"] == run.group["check"]["blocks_checked"] == 1000
    assert run.job["read"]["total_ios"] == 0


def test_a_timeline_on_a_file_by_two_names(fio):
    (fio.folder / "day.csv").write_text("seconds,qd,4k:randwrite,8k:randread\n0.2,4,1,1\n")
    (fio.folder / "disk").write_bytes(bytes(MIB))
    (fio.folder / "alias").symlink_to("disk")
    job = {"stream_timeline": "day.csv", "direct": 0, "stream_check": 1}
    run = fio.run(section("a", filename="./disk", **job), section("b", filename="./alias", **job))
    assert [group["check"]["faults"] for group in run.report["groups"]] == [[], []]
    assert all(group["check"]["blocks_checked"] > 100 for group in run.report["groups"])


@pytest.mark.parametrize("between, checked", [("read", 512), ("write", 0)])
def test_a_later_job_checks_what_nothing_has_covered(fio, between, checked):
    job = {"filename": "./disk", "size": MIB, "direct": 0, "stonewall": True}
    run = fio.run(
        section("first", rw="write", stream_check=1, **job),
        section("between", rw=between, **job),
        section("last", rw="read", stream_check=1, **job),
    )
    assert run.report["groups"][2]["check"]["blocks_checked"] == checked


def test_each_planted_fault_is_found_and_named(fio, target):
    array = target.add_array(bytes=8 * MIB, keeps_data=True, filled=False)
    for number, kind in enumerate(KINDS):
        array.plant(kind, after=1100 + 100 * number)
    job = {"rw": "write", "bs": "8k", "loops": 2, "iodepth": 4}
    run = fio.start(nvmf_target=array.uri, **CHECK, **job).wait()
    planted = array.stats()["faults"]
    landed = [fault | {"offset": fault["landed_at"]} for fault in planted[3:4]]
    assert places(run.group["check"]["faults"]) == places(planted + landed)
    assert [fault["kind"] for fault in planted] == list(KINDS)
    assert run.status == 1
    assert run.group["error"] is None
    assert "bad blocks; the first is lost, at offset" in run.messages[0]
    for fault in run.group["check"]["faults"]:
        assert 0 <= fault["written_s"] < fault["acknowledged_s"] < fault["found_s"]
        assert fault["path"] == fault["target"] == run.group["namespaces"][0]["name"]


def through_an_outage(fio, target, damage, **job):
    """The target is out of reach, and loses its volatile cache; `damage` gets its medium."""
    medium = fio.folder / "medium"
    array = target.add_array(bytes=MIB, keeps_data=True, file=str(medium), volatile_bytes=MIB)
    listener = {"nqn": array.subsystem.nqn, "listen_address": array.subsystem.address}
    job |= {"iodepth": 2, "time_based": True, "runtime": 60, "stream_iops": 3000}
    run = fio.start(nvmf_target=array.uri, nvmf_reconnect="30s", nvmf_fence="off", **CHECK, **job)
    wait_until(lambda: array.stats()["writes"] >= 600, "the first writes")
    target.rpc("nvmf_subsystem_remove_listener", **listener)
    wait_until(lambda: not target.rpc("nvmf_subsystem_get_qpairs", nqn=listener["nqn"]), "silence")
    array.cut_power()
    damage(medium)
    before = array.stats()
    target.rpc("nvmf_subsystem_add_listener", **listener)
    wait_until(lambda: array.stats()["writes"] >= before["writes"] + 300, "all to be covered")
    run.process.send_signal(signal.SIGINT)
    return run.wait(), before["dropped_blocks"] // 8


def test_durable_writes_that_an_outage_loses_are_found_before_they_are_covered(fio, target):
    def wipe(medium):
        with medium.open("r+b") as file:
            file.write(bytes(MIB))

    run, _ = through_an_outage(fio, target, wipe, stream_mix="4k:write:1:fua=1")
    check = run.group["check"]
    assert 256 - 4 <= len(check["faults"]) <= 256
    assert {fault["kind"] for fault in check["faults"]} == {"lost"}
    assert check["faults"][0]["failover_s"] == run.group["failovers"][0]["start_s"]
    assert run.job["error"]


def test_unflushed_writes_that_an_outage_loses_are_counted_apart(fio, target):
    run, dropped = through_an_outage(fio, target, bool, stream_mix="4k:write:1", fsync=250)
    check = run.group["check"]
    assert (run.job["error"], check["faults"], check["unchecked"]) == (0, [], 0)
    assert check["unflushed_gone"] == pytest.approx(dropped, abs=4)


@pytest.mark.parametrize("job", [{"rw": "randwrite"}, {"stream_mix": "4k:write:1"}], ids=str)
def test_a_host_keeps_to_its_part(fio, job):
    (fio.folder / "disk").write_bytes(bytes(3 * MIB))
    fio.run(filename="./disk", direct=0, stream_part="2/3", **CHECK, **job)
    data = (fio.folder / "disk").read_bytes()
    written = [at for at in range(0, 3 * MIB, 4096) if any(data[at : at + 16])]
    assert written == list(range(MIB, 2 * MIB, 4096))


def test_the_writes_of_a_read_iolog_are_checked_and_have_the_ratios(fio):
    disk = fio.folder / "disk"
    disk.write_bytes(bytes(MIB))
    rows = ["add", "open", *(f"write {at} 4096" for at in range(0, MIB, 4096))]
    (fio.folder / "log").write_text(
        "fio version 2 iolog\n" + "".join(f"./disk {row}\n" for row in rows)
    )
    job = {"filename": "./disk", "direct": 0}
    run = fio.run(read_iolog="log", stream_compress=2, **CHECK, **job)
    assert run.group["check"]["blocks_checked"] == 256
    assert disk.read_bytes().count(0) == pytest.approx(MIB / 2, rel=0.05)
    pair = section("a", rw="write", **CHECK, **job), section("b", read_iolog="log", **job)
    assert "that job a checks" in fio.refusal(*pair)


def test_what_could_not_be_checked_is_no_pass(fio):
    run = fio.start(nvmf_target="null://1m", rw="write", **CHECK).wait()
    assert (run.status, run.group["check"]["unchecked"]) == (1, 256)
    assert "null:// keeps no data" in run.messages[0]


def test_it_stops_at_its_limit_of_memory(fio):
    job = {"stream_mix": "4k:randwrite:1", "stream_check_memory": "2m", "number_ios": 10**7}
    run = fio.start(nvmf_target="null://1t", **CHECK, **job).wait()
    assert "has reached its limit of 2 MB of memory" in run.group["error"]
    assert run.group["check"]["writes"] > 10_000


@pytest.mark.parametrize(
    "first, second, words",
    [
        ({"verify": "crc32c"}, None, "verify makes fio's own data"),
        ({"nvmf_copy_reads": 0}, None, "needs the data of reads"),
        ({"rw": "read"}, None, "no job writes"),
        ({"nvmf_target": "null://600t"}, None, "above the limit of 512 TiB"),
        ({}, {"stream_check": 0}, "that job a checks"),
        ({"stream_part": "3/2"}, None, "give K/N"),
        ({"stream_part": "1/2"}, {"stream_part": "1/2", "size": "512k"}, "share some of their"),
        ({}, {"stream_compress": 2}, "with other ratios"),
    ],
)
def test_refusals(fio, first, second, words):
    job = {"nvmf_target": "null://1m", "rw": "write", "stream_check": 1}
    sections = [section("a", **job | first), *([section("b", **job | second)] if second else [])]
    assert words in fio.refusal(*sections)
