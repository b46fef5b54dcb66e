"""What stream_check and fio's verify find on the model array: `make bench BENCH=checking`."""

import tempfile

from harness.fio import Fio
from harness.model_array import ArrayTarget

KINDS = ("lost", "stale", "torn", "misdirected", "corrupt")
MIB = 1 << 20
VERIFY = {"verify": "crc32c", "verify_state_save": 0}
TIMED = {"time_based": True, "runtime": 1}
BACKLOG = VERIFY | TIMED | {"verify_backlog": 64}
PLAIN, MIX = {"rw": "write", "bs": "4k"}, {"stream_mix": "4k:write:1"}
# Each comes after a run of the same job, and meets one fault in its 100th write.
WAYS = {
    "`verify`": PLAIN | VERIFY,
    "`verify`, timed": PLAIN | VERIFY | TIMED | {"rate_iops": 1000},
    "`verify_backlog`, timed": PLAIN | BACKLOG,
    "`verify_backlog`, timed, with a mix": MIX | BACKLOG,
    "`stream_check`": MIX | {"stream_check": 1},
}


def outcome(fio, target, job, kind):
    array = target.add_array(bytes=8 * MIB, keeps_data=True)
    fio.run(nvmf_target=array.uri, **job | {"time_based": None, "rate_iops": None})
    array.plant(kind, after=99)
    group = fio.start(nvmf_target=array.uri, **job).wait().group
    assert array.stats()["faults"], "the fault was not planted"
    return "found" if (group["check"] or group["verified"])["bad_blocks"] else "missed"


def one_in_a_million(fio, target):
    """Small writes, twice over, so that no later one covers a fault of the second pass."""
    array = target.add_array(bytes=1024 * MIB, keeps_data=True, filled=False)
    writes = 1 << 20
    for number, kind in enumerate(KINDS, 1):
        array.plant(kind, after=writes + number * writes // 6)
    job = {"rw": "write", "bs": "1k", "loops": 2, "iodepth": 64, "stream_check": 1}
    check = fio.start(nvmf_target=array.uri, **job).wait().group["check"]
    planted = array.stats()["faults"]
    wanted = {(fault["kind"], fault["offset"] // 1024) for fault in planted}
    wanted |= {(f["kind"], f["landed_at"] // 1024) for f in planted if f["kind"] == "misdirected"}
    found = {(fault["kind"], fault["offset"] // 1024) for fault in check["faults"]}
    print(
        f"\nOf {len(planted)} faults in {check['writes']:,} writes, {len(wanted - found)} were "
        f"missed or misnamed; there were {len(found - wanted)} false alarms."
    )


def main():
    print("| | " + " | ".join(KINDS) + " |\n" + "|---" * (len(KINDS) + 1) + "|")
    with tempfile.TemporaryDirectory(prefix="streammix-") as folder, ArrayTarget() as target:
        fio = Fio(folder)
        for name, job in WAYS.items():
            cells = [outcome(fio, target, job, kind) for kind in KINDS]
            print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
        one_in_a_million(fio, target)


if __name__ == "__main__":
    main()
