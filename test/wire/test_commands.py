"""What the commands carry: written data, pieces of large I/Os, flushes and trims."""

import itertools
import zlib
from collections import Counter

import pytest

KIB = 1 << 10
WRITERS = "512:write:3,4k:randwrite:3,64k:write:1,8k:randread:3"


@pytest.fixture
def written(watch):
    """The data of each write of a run."""

    def run(mix=WRITERS, **options):
        options |= {"iodepth": 8, "number_ios": 2000, "wire": {"keep_data": True}}
        done, relay = watch(stream_mix=mix, **options)
        data = [command.data for command in relay.commands if command.op == "write"]
        assert sum(map(len, data)) == done.job["write"]["io_bytes"] > 0
        return data

    return run


def unique_share(writes, size=512):
    pieces = [data[at : at + size] for data in writes for at in range(0, len(data), size)]
    return len(set(pieces)) / len(pieces)


def compressed_share(writes):
    """Each write by itself, as a drive would."""
    large = [data for data in writes if len(data) >= 4 * KIB]
    return sum(len(zlib.compress(data, 1)) for data in large) / sum(map(len, large))


def test_no_sector_repeats_in_a_job_between_jobs_or_between_runs(written):
    writes = written(numjobs=2) + written(numjobs=2)
    assert unique_share(writes) == 1
    assert compressed_share(writes) > 0.99


def test_refill_buffers_renews_every_byte(written):
    assert unique_share(written(refill_buffers=True), size=64) == 1


def test_scramble_buffers_off_lets_data_repeat(written):
    assert unique_share(written(scramble_buffers=0)) < 0.1


def test_zero_buffers(written):
    assert set(b"".join(written(zero_buffers=True))) == {0}


def test_buffer_pattern(written):
    for data in written(buffer_pattern="0xdeadbeef"):
        assert data == bytes.fromhex("deadbeef") * (len(data) // 4)


@pytest.mark.parametrize("percent", [30, 70])
def test_buffer_compress_percentage(written, percent):
    writes = written(buffer_compress_percentage=percent)
    assert compressed_share(writes) == pytest.approx(1 - percent / 100, abs=0.05)
    assert unique_share(writes) == 1


def test_dedupe_percentage(written):
    writes = written("4k:randwrite:3,16k:write:1,8k:read:1", dedupe_percentage=40)
    assert unique_share(writes, 4 * KIB) == pytest.approx(0.6, abs=0.05)


def test_an_io_above_the_largest_transfer_goes_in_pieces_and_counts_once(watch):
    mix = "1m:write:1,300k:read:1"
    run, relay = watch(stream_mix=mix, iodepth=4, number_ios=60, wire={"keep_data": True})
    assert run.group["total"]["ios"] == 60
    for op, name, pieces in ("write", "1m:write", [128] * 8), ("read", "300k:read", [128, 128, 44]):
        commands = sorted((c for c in relay.commands if c.op == op), key=lambda c: c.offset)
        count = run.streams[name]["ios"]
        assert count == run.job[op]["total_ios"] > 0
        assert [command.length // KIB for command in commands] == pieces * count
        assert (
            commands[-1].offset + commands[-1].length - commands[0].offset
            == (run.streams[name]["bytes"])
        )
    assert unique_share([command.data for command in relay.commands]) == 1


@pytest.mark.parametrize("option", ["fsync", "fdatasync"])
def test_a_flush_follows_every_so_many_writes(watch, option):
    run, relay = watch(stream_mix=WRITERS, iodepth=8, number_ios=1000, **{option: 5})
    ops = [command.op for command in relay.commands]
    *whole, rest = "".join(op[0] for op in ops if op != "read").split("f")
    assert set(whole) == {"wwwww"} and len(rest) <= 5
    assert run.group["flushes"]["ios"] == ops.count("flush")
    assert run.group["total"]["ios"] == len(ops) - ops.count("flush") == 1000


@pytest.mark.parametrize("block_size", [512, 4096])
def test_trims_have_their_sizes_places_and_shares(watch, block_size):
    mix = "64k:trim:1:range=0-50%,8k:randtrim:2:range=50-100%,4k:randwrite:1"
    wire = {"kind": "malloc", "size_mb": 64, "block_size": block_size}
    run, relay = watch(stream_mix=mix, iodepth=8, number_ios=2048, wire=wire)
    trims = [command for command in relay.commands if command.op == "trim"]
    assert all(len(trim.ranges) == 1 and trim.status == 0 for trim in trims)
    assert Counter((trim.length, trim.offset >= 32 << 20) for trim in trims) == {
        (64 * KIB, False): 512,
        (8 * KIB, True): 1024,
    }
    assert run.job["trim"]["total_ios"] == len(trims)
    assert (run.streams["64k:trim"]["ios"], run.streams["8k:randtrim"]["ios"]) == (512, 1024)


@pytest.mark.parametrize(
    ("options", "turn"),
    [
        ({"iodepth": 8}, 4),
        ({"iodepth": 64}, 16),
        ({"iodepth": 8, "file_service_type": "roundrobin"}, 1),
    ],
)
def test_namespaces_take_turns(tap, fio, options, turn):
    """fio's log has the order, and the wire the counts."""
    with tap(namespaces=2) as relay:
        job = {"stream_mix": "4k:read:1", "number_ios": 320, "write_iolog": "iolog", **options}
        fio.run(nvmf_target=f"{relay.uri(1)},{relay.uri(2)}", **job)
    lines = (fio.folder / "iolog").read_text().splitlines()
    order = [line.split()[1] for line in lines if " read " in line]
    assert {len(list(run)) for _, run in itertools.groupby(order)} == {turn}
    assert Counter(command.nsid for command in relay.commands) == {1: 160, 2: 160}
