"""What the engine's tests share."""

from pathlib import Path

NULL = "null://1g"
MIX = "4k:randread:4,64k:read:1,512:write:3,16k:randwrite:2"
DIRECTIONS = ("read", "write", "trim")
COUNTERS = {
    "read": ("num_read_ops", "bytes_read"),
    "write": ("num_write_ops", "bytes_written"),
    "trim": ("num_unmap_ops", "bytes_unmapped"),
}


def reported(group, direction):
    """(I/Os, bytes) in our report."""
    streams = [s for s in group["streams"] if s["pattern"].endswith(direction)]
    return sum(s["ios"] for s in streams), sum(s["bytes"] for s in streams)


def assert_agrees_with_fio(job, group):
    for direction in DIRECTIONS:
        ios, size = reported(group, direction)
        if direction == "read" and "verify" in group:
            ios, size = ios + group["verify"]["ios"], size + group["verify"]["bytes"]
        fios = job[direction]
        assert (fios["total_ios"], fios["io_bytes"]) == (ios, size), direction
        assert fios["lat_ns"]["N"] == ios, direction


def watch(target, bdev):
    """A function that gives {direction: (I/Os, bytes)} that the target has counted since now."""
    before = target.iostat(bdev)

    def since():
        now = target.iostat(bdev)
        return {
            way: tuple(now[key] - before[key] for key in keys) for way, keys in COUNTERS.items()
        }

    return since


def counted(group):
    return {direction: reported(group, direction) for direction in DIRECTIONS}


def logged(path):
    """(file, action, offset, length) of each I/O in one of fio's iologs."""
    rows = [line.split() for line in Path(path).read_text().splitlines()[1:]]
    return [(row[1], row[2], int(row[3]), int(row[4])) for row in rows if len(row) == 5]
