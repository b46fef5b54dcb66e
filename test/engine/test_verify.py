"""verify= finds nothing wrong with good data, and finds bad data."""

import pytest

from engine.jobs import MIX, assert_agrees_with_fio
from harness.fio import section
from harness.model_array import ArrayTarget
from harness.wire import Relay

WRITES = "512:randwrite:3,4k:write:2,12k:randwrite:1,1.5k:write:1"
VERIFY = {"verify": "crc32c", "verify_state_save": 0, "size": "2m", "iodepth": 16}


@pytest.fixture(scope="module")
def target():
    with ArrayTarget() as running:
        yield running


@pytest.mark.parametrize(
    "options",
    [
        {"stream_mix": WRITES},
        {"stream_mix": WRITES, "loops": 2},
        {"stream_mix": WRITES, "verify_backlog": 16},
        {"stream_mix": WRITES, "verify_async": 2},
        {"stream_mix": WRITES, "verify": "pattern", "verify_pattern": "0x1234"},
        {"stream_mix": "4k:randwrite:1:dist=zipf/1.2,8k:randwrite:1"},
        {"stream_mix": MIX},
        {"stream_mix": MIX, "verify_backlog": 8},
        {"stream_mix": MIX, "verify_state_save": 1, "verify": "md5", "verify_offset": 64},
    ],
    ids=str,
)
def test_good_data_passes(fio, subsystem, counters, options):
    run = fio.run(nvmf_target=subsystem.uri(), **VERIFY | options)
    assert run.group["verify"]["ios"] > 20
    assert run.group["verified"]["blocks"] == run.group["verify"]["ios"]
    assert run.group["verified"]["age_checked"] == (options.get("verify") != "pattern")
    assert run.job["read"]["io_bytes"] == counters()["read"][1]
    assert_agrees_with_fio(run.job, run.group)


def test_with_a_mix_in_the_global_section(fio, subsystem):
    shared = section("global", stream_mix=WRITES)
    run = fio.run(shared, section("job", nvmf_target=subsystem.uri(), **VERIFY))
    assert run.group["verify"]["ios"] > 20


@pytest.mark.parametrize("mix", [WRITES, MIX])
def test_a_target_that_loses_data_fails(fio, target, mix):
    forgetful = target.add_subsystem(target.add_bdev("null"))
    run = fio.start(nvmf_target=forgetful.uri(), stream_mix=mix, **VERIFY).wait()
    assert run.status > 0
    assert "verify: bad" in run.stderr
    (fault,) = run.group["verified"]["faults"][:1]
    assert f"at offset {fault['offset']} of {fault['target']} are not what" in run.group["error"]


def test_verify_only_finds_one_changed_block(fio, subsystem):
    job = {"nvmf_target": subsystem.uri(), "stream_mix": "4k:write:1,8k:write:1:range=50-100%"}
    job |= VERIFY | {"size": "8m", "number_ios": 100, "randseed": 1, "write_iolog": "log"}
    fio.run(**job)
    run = fio.run(**job, verify_only=1)
    assert run.job["read"]["total_ios"] == run.group["verified"]["blocks"] == 100
    assert "their age was not checked" in run.stderr
    first = next(row for row in (fio.folder / "log").open() if " write " in row).split()[3]
    fio.run(nvmf_target=subsystem.uri(), rw="write", bs=512, offset=int(first) + 512, size=512)
    assert fio.start(**job, verify_only=1).wait().status > 0


@pytest.mark.parametrize("older", ["write", "run"])
def test_an_older_block_is_caught_in_a_timed_job(fio, target, older):
    job = VERIFY | {"stream_mix": "4k:write:1", "size": "256k", "verify_backlog": 8}
    array = target.add_array(bytes=1 << 20, keeps_data=True)
    fio.run(nvmf_target=array.uri, **job)
    array.plant("stale", after=100 if older == "write" else 10)
    run = fio.start(nvmf_target=array.uri, **job, time_based=True, runtime=5).wait()
    (planted,) = array.stats()["faults"]
    (fault,) = run.group["verified"]["faults"]
    assert (fault["kind"], fault["offset"]) == ("stale", planted["offset"])
    assert run.status > 0


@pytest.mark.parametrize("where", ["job", "global"])
def test_serialize_overlap(fio, subsystem, where):
    job = {"iodepth": 8, "size": "16k", "io_size": "800k", "serialize_overlap": 1}
    mix = {"stream_mix": "4k:randwrite:1"}
    with Relay(subsystem, delay=0.001) as relay:
        fio.run(
            section("global", **mix if where == "global" else {}),
            section("job", nvmf_target=relay.uri(), **job, **mix if where == "job" else {}),
        )
    busy_until = {}
    for command in relay.commands:
        assert command.sent >= busy_until.get(command.offset, 0)
        busy_until[command.offset] = command.completed
    assert len(relay.commands) == 200
