"""The model does what it says, so that it can be a witness. Plain fio jobs drive it."""

from harness.fio import section
from harness.process import wait_until

KIB, MIB = 1 << 10, 1 << 20
OLD, NEW = b"\x11", b"\x22"


def in_turn(fio, array, *jobs):
    sections = [
        section(f"job{i}", nvmf_target=array.uri, stonewall=True, **{"bs": "4k", **job})
        for i, job in enumerate(jobs)
    ]
    return fio.run(*sections)


def write(byte, **options):
    return {"rw": "write", "buffer_pattern": f"0x{byte.hex()}", **options}


def test_the_cache_is_lru_and_unwritten_blocks_pass_it_by(target, fio):
    array = target.add_array(filled=False, cache_bytes=MIB)
    in_turn(
        fio,
        array,
        write(OLD, size="2m"),
        {"rw": "read", "offset": "1m", "size": "2m"},  # the newest half, and unwritten blocks
        {"rw": "read", "size": "2m"},  # the older half, which pushes the newest out
    )
    stats = array.stats()
    assert (stats["hits"], stats["unwritten_reads"], stats["misses"]) == (256, 256, 512)


def test_the_media_take_their_time_and_the_buffer_fills(target, fio):
    array = target.add_array(channels=2, read_us=2000, write_us=20_000, buffer_bytes=32 * KIB)
    run = in_turn(fio, array, {"rw": "read", "size": "400k", "iodepth": 8}, write(OLD, size="80k"))
    reads, writes = run.json["jobs"]
    assert reads["read"]["runtime"] >= 99 and writes["write"]["runtime"] >= 99
    wait_until(lambda: not array.stats()["buffered_bytes"], "an empty buffer")
    assert array.stats()["busy_us"] == 100 * 2000 + 20 * 20_000


def test_a_pause_holds_answers_back(target, fio):
    array = target.add_array(pause_us=90_000, pause_every_us=100_000)
    run = in_turn(fio, array, {"rw": "read", "time_based": True, "runtime": "250ms"})
    assert run.job["read"]["lat_ns"]["max"] > 45e6


def test_a_cut_of_power_loses_what_was_neither_flushed_nor_fua(target, fio, tmp_path):
    file = tmp_path / "blocks"
    array = target.add_array(bytes=MIB, keeps_data=True, file=str(file), volatile_bytes=MIB)
    in_turn(
        fio,
        array,
        write(OLD, size="12k", end_fsync=1),
        write(NEW, size="8k"),
        write(NEW, size="4k", stream_mix="4k:write:1:fua=1"),
    )
    array.cut_power()
    assert array.stats()["dropped_blocks"] == 8
    assert file.read_bytes()[: 12 * KIB] == NEW * 4 * KIB + OLD * 8 * KIB


def test_each_planted_fault_does_its_damage(target, fio, tmp_path):
    file = tmp_path / "blocks"
    array = target.add_array(bytes=MIB, keeps_data=True, file=str(file))
    kinds = ("lost", "stale", "torn", "corrupt", "misdirected")
    for number, kind in enumerate(kinds):
        array.plant(kind, after=6 + number + (kind == "misdirected"))
    in_turn(fio, array, write(OLD, size="24k"), write(NEW, size="24k"))

    faults = [(one["kind"], one["offset"], one["landed_at"]) for one in array.stats()["faults"]]
    assert faults == [
        *((kind, 4 * KIB * n, 4 * KIB * n) for n, kind in enumerate(kinds[:4])),
        ("misdirected", 20 * KIB, 16 * KIB),
    ]
    stale, torn, corrupt, _, missed = (
        file.read_bytes()[at : at + 4 * KIB] for at in range(4 * KIB, 24 * KIB, 4 * KIB)
    )
    assert file.read_bytes()[MIB : MIB + 8] == b"\2" * 8  # the states of unmapped blocks
    assert stale == missed == OLD * 4 * KIB
    assert torn == NEW * 2 * KIB + OLD * 2 * KIB
    assert corrupt.replace(NEW, b"") == b"\x23"
