"""Where the I/O goes, and the engine without a mix."""

import pytest

from engine.jobs import MIX, NULL, assert_agrees_with_fio, counted, logged, watch
from harness.fio import section
from harness.wire import Relay, depths

SHORT = {"stream_mix": "4k:write:1", "number_ios": 10}


@pytest.mark.parametrize(
    "form",
    [
        "nvme+tcp://{host}:{port}/{nqn}/1",
        "NVME+TCP://{host}:{port}/{nqn}",
        "nvme+tcp://{host}:{port}/{nqn}/ ,",
        "nvme+tcp://{host}:{port}",
        "nvme+tcp://{host}:{port}/1",
    ],
)
@pytest.mark.parametrize("option", ["nvmf_target", "filename"])
def test_uris(fio, subsystem, counters, form, option):
    fio.run(**{option: form.format(**vars(subsystem))}, **SHORT)
    assert counters()["write"] == (10, 40960)


def test_several_namespaces_subsystems_and_jobs(fio, target):
    first = target.add_subsystem(target.add_bdev("null"), target.add_bdev("null", block_size=4096))
    second = target.add_subsystem(target.add_bdev("null", size_mb=16))
    uris = [first.uri(1), first.uri(2), second.uri()]
    target.rpc("bdev_wait_for_examine")
    watches = [watch(target, bdev) for bdev in first.bdevs + second.bdevs]
    job = {"stream_mix": MIX, "stream_round": "up", "numjobs": 2, "group_reporting": True}
    run = fio.run(nvmf_target=", ".join(uris), iodepth=6, number_ios=600, **job)
    assert (run.group["jobs"], run.group["connections"], run.group["wire_qd"]) == (2, 6, 12)
    for namespace, uri, since in zip(run.group["namespaces"], uris, watches, strict=True):
        ios, size = map(sum, zip(*since().values(), strict=True))
        assert (namespace["name"], namespace["ios"], namespace["bytes"]) == (uri, ios, size)
        assert ios == 400
    assert (run.streams["512:write"]["size"], run.streams["512:write"]["asked_size"]) == (4096, 512)
    assert run.stderr.count("warning: ") == run.stderr.count("rounded 512:write to 4k") == 1


def test_a_depth_above_the_targets_queue_warns_and_is_reported(fio, subsystem):
    with Relay(subsystem, delay=0.01) as relay:
        run = fio.run(nvmf_target=relay.uri(), **SHORT | {"iodepth": 300, "number_ios": 900})
    assert (run.group["asked_qd"], run.group["wire_qd"]) == (300, 127)
    assert max(depths(relay.commands)) <= 127
    assert len(relay.commands) == 900
    assert "let 127 I/Os through" in run.stderr


def test_wire_qd_counts_ios_not_their_pieces(fio, subsystem):
    run = fio.run(nvmf_target=subsystem.uri(), stream_mix="512k:read:1", iodepth=64, number_ios=70)
    assert run.group["wire_qd"] == 127 // 4


def test_a_smaller_queue_on_request(fio, subsystem):
    job = SHORT | {"iodepth": 16, "number_ios": 100, "nvmf_queue_size": 4}
    with Relay(subsystem, delay=0.002) as relay:
        run = fio.run(nvmf_target=relay.uri(), **job)
    assert max(depths(relay.commands)) <= run.group["wire_qd"] == 4


def test_jobs_one_after_another(fio, subsystem, counters):
    shared = section("global", nvmf_target=subsystem.uri(), stonewall=True, **SHORT)
    run = fio.run(shared, section("a"), section("b", number_ios=20), section("c", stats=0))
    assert [(g["name"], g["total"]["ios"]) for g in run.report["groups"]] == [("a", 10), ("b", 20)]
    assert counters()["write"][0] == 40
    assert [run.stderr.count(f"Streams of {name}:") for name in "abc"] == [1, 1, 0]


def test_beside_a_job_of_another_engine(fio):
    ours = section("ours", nvmf_target=NULL, **SHORT)
    run = fio.run(ours, section("theirs", ioengine="null", size="40k"))
    assert [job["read"]["total_ios"] for job in run.json["jobs"]] == [0, 10]
    assert run.group["name"] == "ours"


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"rw": "randread", "bs": "8k"}, ["randread"]),
        ({"rw": "rw", "rwmixread": 70, "bsrange": "512-16k"}, ["read", "write"]),
        ({"rw": "randwrite", "bssplit": "4k/50:256k/50", "verify": "crc32c"}, ["randwrite"]),
        ({"rw": "trimwrite", "bs": "64k"}, ["write", "trim"]),
        ({"rw": "write", "fsync": 4}, ["write"]),
    ],
    ids=str,
)
def test_without_a_mix_it_is_an_ordinary_engine(fio, subsystem, counters, options, names):
    job = {"size": "4m", "iodepth": 8, "verify_state_save": 0}
    run = fio.run(nvmf_target=subsystem.uri(), **job, **options)
    assert list(run.streams) == names
    assert {stream["asked_share"] for stream in run.streams.values()} == {None}
    assert_agrees_with_fio(run.job, run.group)
    assert run.job["write"]["io_bytes"] == counters()["write"][1]
    assert run.job["read"]["io_bytes"] == counters()["read"][1]
    assert run.group["total"]["bytes"] >= 4 << 20


def test_an_iolog_replays(fio, subsystem, counters):
    first = fio.run(nvmf_target="null://64m", stream_mix=MIX, number_ios=200, write_iolog="a")
    again = fio.run(nvmf_target=subsystem.uri(), read_iolog="a")
    assert counted(first.group) == counted(again.group) == counters()
    assert len(logged(fio.folder / "a")) == 200


def test_an_iolog_with_part_of_a_block_fails(fio, subsystem, counters):
    (fio.folder / "log").write_text("fio version 2 iolog\nf add\nf open\nf write 100 512\n")
    assert "multiple of the block" in fio.refusal(nvmf_target=subsystem.uri(), read_iolog="log")
    assert counters()["write"] == (0, 0)


def test_a_new_file_is_laid_out(fio):
    file = fio.folder / "new"
    run = fio.run(
        filename=file, size="1m", stream_mix="4k:randread:1", numjobs=2, group_reporting=1
    )
    assert file.stat().st_size == file.stat().st_blocks * 512 == 1 << 20
    assert run.group["total"]["bytes"] == 2 << 20


def test_unlink_removes_no_file_of_the_same_name(fio):
    bystander = fio.folder / "job.0.0"
    bystander.write_text("mine")
    fio.run(nvmf_target=NULL, unlink=1, **SHORT)
    assert bystander.read_text() == "mine"
