"""Flushes, FUA and Write Zeroes, as the wire and the target's counters show them."""

from collections import Counter

import pytest

from harness import paths
from harness.target import Target
from harness.wire import Relay

KIB = 1 << 10


def test_each_command_of_a_mix_is_on_the_wire(watch):
    mix = "4k:write:3,8k:randwrite:2:fua=1,flush:1,64k:zero:2,16k:randzero:2:fua=1"
    run, relay = watch(stream_mix=mix, iodepth=8, number_ios=500)
    seen = Counter((command.op, command.length, command.fua) for command in relay.commands)
    kinds = [
        ("write", 4 * KIB, False),
        ("write", 8 * KIB, True),
        ("flush", 0, False),
        ("zero", 64 * KIB, False),
        ("zero", 16 * KIB, True),
    ]
    assert seen == {kind: s["ios"] for kind, s in zip(kinds, run.group["streams"], strict=True)}
    assert {command.status for command in relay.commands} == {0}


@pytest.mark.parametrize(
    ("options", "size", "piece"),
    [({"wzsl": 4}, 4096 * KIB, 64 * KIB), ({"wzsl": 0}, 65536 * KIB, 32768 * KIB)]
    if paths.spdk_is_since("26.05")
    else [
        ({"max_write_zeroes_size_kib": 64}, 4096 * KIB, 64 * KIB),
        ({}, 65536 * KIB, 32768 * KIB),
    ],
)
def test_zeroes_are_cut_at_the_limit(fio, target, options, size, piece):
    with Relay(target.add_subsystem(target.add_bdev("null", 256), **options)) as relay:
        fio.run(nvmf_target=relay.uri(), stream_mix=f"{size}:zero:1", iodepth=2, number_ios=2)
    assert sorted((command.op, command.offset, command.length) for command in relay.commands) == [
        ("zero", at, piece) for at in range(0, 2 * size, piece)
    ]


def test_a_target_without_write_zeroes(fio):
    with Target("--interrupt-mode") as target:
        target.rpc("nvmf_create_transport", trtype="TCP", masked_oncs=["nvmwzsv"])
        uri = target.add_subsystem(target.add_bdev("null")).uri()
        message = fio.refusal(nvmf_target=uri, stream_mix="4k:write:1,4k:zero:1")
    assert "stream 2" in message
    assert "Write Zeroes" in message


def test_spdks_target_passes_neither_fua_nor_flushes_to_a_drive(fio, target):
    """The ground of the doubt on durability. The drive is a namespace behind the relay."""
    with Relay(target.add_subsystem(target.add_bdev("null"))) as drive, Target() as front:
        place = drive.subsystem.address | {"trsvcid": str(drive.port)}
        (bdev,) = front.rpc(
            "bdev_nvme_attach_controller", name="drive", subnqn=drive.subsystem.nqn, **place
        )
        uri = front.add_subsystem(bdev).uri()
        run = fio.run(nvmf_target=uri, stream_mix="4k:write:1:fua=1,flush:1", number_ios=20)
    writes, flushes = run.group["streams"]
    passed = [(command.op, command.fua) for command in drive.commands if command.op != "read"]
    assert passed == [("write", False)] * writes["ios"]
    assert flushes["ios"] > 0
    assert (writes["fua"], run.group["namespaces"][0]["paths"][0]["spdk"]) == (True, True)
