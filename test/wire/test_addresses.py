"""Where each stream's I/Os land."""

from collections import Counter
from itertools import pairwise

import pytest

KIB, MIB = 1 << 10, 1 << 20
BUSY = {"iodepth": 16, "number_ios": 3000}


def offsets(commands, length):
    return [command.offset for command in commands if command.length == length]


def strides(places):
    return {after - before for before, after in pairwise(places)}


def test_range_is_kept_to_and_filled(watch):
    mix = "4k:randread:1:range=25%-26%,8k:randwrite:1:range=10m-11m,16k:read:1:range=99-100%"
    _, relay = watch(stream_mix=mix, iodepth=32, io_size="128m", wire={"size_mb": 100})
    for size, start_mib in (4 * KIB, 25), (8 * KIB, 10), (16 * KIB, 99):
        whole = range(start_mib * MIB, (start_mib + 1) * MIB, size)
        assert set(offsets(relay.commands, size)) == set(whole)


def test_range_counts_within_fios_offset_and_size(watch):
    window = {"offset": "8m", "size": "2m", "io_size": "32m"}
    _, relay = watch(stream_mix="4k:randread:1:range=50-100%", iodepth=32, **window)
    assert set(offsets(relay.commands, 4 * KIB)) == set(range(9 * MIB, 10 * MIB, 4 * KIB))


def test_alignment_is_the_size_unless_given(watch):
    mix = "12k:randread:1,4k:randread:1:align=64k,64k:randread:1:align=512"
    _, relay = watch(stream_mix=mix, iodepth=32, number_ios=3000)
    for size, alignment in (12 * KIB, 12 * KIB), (4 * KIB, 64 * KIB), (64 * KIB, 512):
        remainders = {place % (2 * alignment) for place in offsets(relay.commands, size)}
        assert remainders == {0, alignment}


def draw_slots(watch, dist, slots=1024, count=30_000):
    mix = f"512:randread:1:range=0-{slots * 512}:dist={dist}"
    _, relay = watch(stream_mix=mix, iodepth=64, number_ios=count)
    drawn = [command.offset // 512 for command in relay.commands]
    assert len(drawn) == count and max(drawn) < slots
    return drawn


def test_zipf_follows_its_law(watch):
    drawn = draw_slots(watch, "zipf/1.2")
    law = [rank**-1.2 for rank in range(1, 1025)]
    top = [count / len(drawn) for _, count in Counter(drawn).most_common(5)]
    assert top == pytest.approx([weight / sum(law) for weight in law[:5]], abs=0.01)


@pytest.mark.parametrize(
    ("dist", "part", "share"),
    [
        ("pareto/0.2", 0.2, 0.8),
        ("normal/0", 2 / 12, 0.68),  # one deviation to either side
        ("uniform", 0.5, 0.57),  # the luckier half, at 29 draws a place
    ],
)
def test_the_hottest_places_get_their_share(watch, dist, part, share):
    drawn = draw_slots(watch, dist)
    hottest = sum(count for _, count in Counter(drawn).most_common(round(1024 * part)))
    assert hottest / len(drawn) == pytest.approx(share, abs=0.02)


def test_each_job_has_a_cursor_for_each_sequential_stream(watch):
    mix = "4k:read:3,8k:read:1,4k:write:2,2k:randwrite:1"
    _, relay = watch(stream_mix=mix, **BUSY, numjobs=3)
    walks = {}
    for command in relay.commands:
        if command.length != 2 * KIB:
            key = command.connection, command.op, command.length
            walks.setdefault(key, []).append(command.offset)
    assert len(walks) == 9
    assert all(strides(walk) == {length} for (*_, length), walk in walks.items())
    assert min(strides(sorted(walk[0] for walk in walks.values()))) > 1024 * MIB


def test_twin_streams_do_not_share_a_cursor(watch):
    run, relay = watch(stream_mix="4k:write:3:name=log,4k:write:1:name=table", **BUSY)
    walks = {}  # by where each would go on
    for place in offsets(relay.commands, 4 * KIB):
        walks[place + 4 * KIB] = walks.pop(place, 0) + 1
    assert sorted(walks.values()) == [run.streams["table"]["ios"], run.streams["log"]["ios"]]


def test_each_namespace_has_its_own_cursor(tap, fio):
    with tap(namespaces=2) as relay:
        fio.run(nvmf_target=f"{relay.uri(1)},{relay.uri(2)}", stream_mix="4k:read:1", **BUSY)
    for nsid in 1, 2:
        assert strides([c.offset for c in relay.commands if c.nsid == nsid]) == {4 * KIB}


def test_randseed_decides_the_order_and_the_places(watch):
    def sequence(seed):
        _, relay = watch(stream_mix="4k:randread:1,8k:randwrite:1", randseed=seed, **BUSY)
        return [(command.op, command.offset) for command in relay.commands]

    assert sequence(1) == sequence(1) != sequence(2)
