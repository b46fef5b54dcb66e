"""Logs of iostat, sar and sadf, in the layouts that sysstat 9.0 to 12.7 print."""

import json
import re
from pathlib import Path

import pytest

from streammix import mixes

K = 1024
BANNER = "Linux 5.14.0 (db1) \t01/31/24 \t_x86_64_\t(8 CPU)\n\n"
CPU = (
    "avg-cpu:  %user   %nice %system %iowait  %steal   %idle\n   1.49 0.00 1.67 0.93 0.00 95.91\n\n"
)
# Reads of 8k and writes of 64k a second. The first report has the means since boot.
RATES = [(10, 5), (3000, 1000), (6000, 2000), (0, 0), (1500, 500)]
CLOCKS = ["23:59:50", "23:59:55", "00:00:00", "00:00:05", "00:00:10"]
HEADERS = {
    "9.0": "Device: rrqm/s wrqm/s r/s w/s rsec/s wsec/s avgrq-sz avgqu-sz await svctm %util",
    "10.1": "Device: rrqm/s wrqm/s r/s w/s rkB/s wkB/s avgrq-sz avgqu-sz await r_await %util",
    "11.7 -m": "Device r/s w/s rMB/s wMB/s %rrqm r_await aqu-sz rareq-sz wareq-sz svctm %util",
    "12.5": "Device r/s rkB/s rareq-sz w/s wkB/s wareq-sz d/s dkB/s dareq-sz f/s aqu-sz %util",
    "12.5 --compact": "r/s rkB/s rareq-sz w/s wkB/s wareq-sz f/s f_await aqu-sz %util Device",
    "12.5 --pretty": "r/s rkB/s rareq-sz Device|w/s wkB/s wareq-sz Device|f/s aqu-sz %util Device",
}


def figures(reads, writes, read_k=8, write_k=64, **more):
    read, written = reads * read_k, writes * write_k
    found = {"r/s": reads, "w/s": writes, "tps": reads + writes, "%util": 50, "util": 50}
    found |= {"rareq-sz": read_k, "wareq-sz": write_k}
    found |= dict.fromkeys(("aqu-sz", "avgqu-sz"), reads / 1000)
    for unit, factor in (("sec", 2), ("kB", 1), ("MB", 1 / K)):
        found |= dict.fromkeys((f"r{unit}/s", f"rd_{unit}/s", f"rd_{unit}"), read * factor)
        found |= dict.fromkeys((f"w{unit}/s", f"wr_{unit}/s", f"wr_{unit}"), written * factor)
    return found | more


def table(header, devices):
    def cell(name, device):
        return device if name.startswith("Dev") else f"{devices[device].get(name, 0):.2f}"

    rows = [" ".join(cell(name, device) for name in header.split()) for device in devices]
    return "\n".join([header, *rows, "", ""])


def iostat(reports=None, header=HEADERS["12.5"], stamp="01/31/24 {}\n".format):
    reports = reports or [{"sda": figures(*rates)} for rates in RATES]
    return BANNER + "".join(
        stamp(clock) + CPU + "".join(table(part, devices) for part in header.split("|"))
        for clock, devices in zip(CLOCKS, reports, strict=False)
    )


def iostat_json():
    names = ("r/s", "w/s", "rkB/s", "wkB/s", "aqu-sz", "util")
    disks = [{"disk_device": "sda"} | {n: figures(*rates)[n] for n in names} for rates in RATES]
    reports = [{"timestamp": t, "disk": [d]} for t, d in zip(CLOCKS, disks, strict=True)]
    return json.dumps({"sysstat": {"hosts": [{"statistics": reports}]}}, indent=1)


def played(importer, text, *args):
    """Each step's seconds, IOPS and kB read and written a second, as the engine reads them."""
    found = importer.json(importer.save(text), "--timeline", "t.csv", *args)
    timeline = mixes.read_timeline(Path("t.csv"))

    def moved(step, pattern):
        own = zip(step.shares, timeline.streams, strict=True)
        return (
            (step.iops or 0) * sum(share * s.size for share, s in own if s.pattern == pattern) / K
        )

    steps = [
        pytest.approx((s.seconds, s.iops or 0, moved(s, "randread"), moved(s, "randwrite")), 2e-3)
        for s in timeline.steps
    ]
    return steps, found


def expected(seconds=5):
    return [(seconds, r + w, 8 * r, 64 * w) for r, w in RATES[1:]]


def kinds(found):
    return [doubt["kind"] for doubt in found["doubts"]]


def twelve_hours(clock):
    return f"01/31/2024 {'11' if clock[0] == '2' else '12'}{clock[2:]} {'AP'[clock[0] == '2']}M\n"


LAYOUTS = {name: iostat(header=header) for name, header in HEADERS.items()} | {
    "12 hours": iostat(stamp=twelve_hours),
    "ISO": iostat(stamp="2024-01-31T{}+0100\n".format),
    "Chinese": iostat(stamp=lambda t: "2024年01月31日 {}时{}分{}秒\n".format(*t.split(":"))),
    "decimal commas": iostat().replace(".", ","),
    "no CPU lines": iostat().replace(CPU, ""),
    "no banner": iostat().removeprefix(BANNER),
    "a long name": iostat().replace("sda ", "vg_database-lv_data\n      "),
    "a terminal": "$ iostat -xt 5\r\n" + iostat().replace("\n", "\r\n") + "^C\r\n$ ",
    "colours": iostat().replace("sda", "\x1b[32;22msda\x1b[0m"),
    "JSON": iostat_json(),
    "JSON with numbers as text": re.sub(r": ([\d.]+)", r': "\1"', iostat_json()),
    "JSON of a killed iostat": iostat_json().rpartition("]")[0].rpartition("]")[0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_iostat(importer, layout):
    steps, found = played(importer, LAYOUTS[layout])
    assert steps == expected()
    assert {s["name"]: s["share"] for s in found["streams"]} == {
        "8k:randread": 0.75,
        "64k:randwrite": 0.25,
    }
    assert (found["qd"]["max"], found["peak_iops"], found["peak_at_s"]) == (12, 8000, 5)
    assert (kinds(found), len(found["warnings"])) == (["log"], 1)


def sar_logs():
    names = ("tps", "rd_sec/s", "wr_sec/s", "avgqu-sz", "%util")
    rows = [
        (clock, [f"{figures(*rates)[name]:.2f}" for name in names])
        for clock, rates in zip(CLOCKS[1:], RATES[1:], strict=True)
    ]
    cpu = "# hostname;interval;timestamp;CPU;%user\ndb1;5;2024-01-31 23:59:55 UTC;-1;1.50\n"
    keys = ("tps", "rd_sec", "wr_sec", "avgqu-sz", "util-percent")
    disks = [dict(zip(keys, map(float, cells), strict=True)) for _, cells in rows]
    reports = [{"timestamp": {"interval": 5}, "disk": [d | {"disk-device": "a"}]} for d in disks]
    return {
        "sadf -d": f"{cpu}# hostname;interval;timestamp;DEV;{';'.join(names)}\n"
        + "db1;-1;2024-01-31 23:59:00 UTC;LINUX-RESTART\t(8 CPU)\n"
        + "".join(f"db1;5;2024-01-31 {t} UTC;dev8-0;{';'.join(cells)}\n" for t, cells in rows),
        "sadf -p": "".join(
            f"db1\t5\t2024-01-31 {clock} UTC\tdev8-0\t{name}\t{cell}\n"
            for clock, cells in rows
            for name, cell in zip(names, cells, strict=True)
        ),
        "sadf -j": json.dumps({"sysstat": {"hosts": [{"file-date": "", "statistics": reports}]}}),
        "sar -d": f"{BANNER}{CLOCKS[0]} DEV {' '.join(names)}\n"
        + "".join(f"{clock} dev8-0 {' '.join(cells)}\n" for clock, cells in rows)
        + "Average: dev8-0 1.00 1.00 1.00 1.00 1.00\n",
    }


@pytest.mark.parametrize("layout", sar_logs())
def test_sar(importer, layout):
    steps, found = played(importer, sar_logs()[layout])
    assert (steps, kinds(found)) == (expected(), ["log_directions", "log"])


def test_sadf_pasted_or_saved_with_quotes(importer):
    logs = sar_logs()
    assert played(importer, f"```\n{logs['sadf -d']}```\n")[0] == expected()
    assert played(importer, re.sub(r"[^\t\n]+", r'"\g<0>"', logs["sadf -p"]))[0] == expected()


def test_stray_text_in_a_time_begins_no_interval(importer):
    assert played(importer, sar_logs()["sadf -p"].replace("UTC", "UTC\0", 1))[0] == expected()


@pytest.mark.parametrize("layout", ["sadf -d", "sadf -p"])
def test_two_hosts_at_one_time_are_not_taken_as_two_intervals(importer, layout):
    text = re.sub(r"db1(.*dev8-0.*\n)", r"db1\1db2\1", sar_logs()[layout])
    assert "but not its host, 'db1'" in importer.refusal(text)
    assert played(importer, text, "--skip-bad-rows")[0] == expected()


def test_a_log_without_times(importer):
    steps, found = played(importer, text := iostat(stamp=lambda _: ""))
    assert (steps, kinds(found)) == (expected(1), ["log_interval", "log"])
    steps, found = played(importer, text, "--step", "30s")
    assert (steps, kinds(found)) == (expected(30), ["log"])


def test_each_run_in_a_joined_log_starts_since_boot(importer):
    assert played(importer, iostat() * 2)[0] == expected() * 2


def test_odd_mean_sizes_keep_their_bytes(importer):
    sizes = [(4.37, 300), (11.5, 1.1), (700, 23.9), (0.6, 2100)]
    reports = [{"sda": figures(100, 50, *size)} for size in [(1, 1), *sizes]]
    assert played(importer, iostat(reports))[0] == [(5, 150, 100 * r, 50 * w) for r, w in sizes]


def test_rates_that_megabytes_round_away(importer):
    reports = [{"sda": figures(1, 3, 4, 4)}] * 2
    assert played(importer, iostat(reports, HEADERS["11.7 -m"]))[0] == [(5, 4, 4, 12)]


@pytest.mark.parametrize("discarded", [0, 10 * K])
def test_discards_within_tps_are_in_the_doubt(importer, discarded):
    reports = [{"sda": figures(70, 0, tps=80, **{"dkB/s": discarded})}] * 2
    _, found = played(importer, iostat(reports, "Device tps rkB/s wkB/s dkB/s aqu-sz"))
    assert ("discards" in found["doubts"][0]["text"]) == bool(discarded)


def test_trims_and_flushes(importer):
    more = {"d/s": 10, "dkB/s": 10 * K, "dareq-sz": K, "f/s": 20}
    found = importer(iostat([{"sda": figures(70, 0, **more)}] * 2))
    assert found["counts"] == {(8 * K, "randread"): 350, (K * K, "randtrim"): 50}
    assert found["flushes"] == 100


@pytest.mark.parametrize(
    ("loads", "counted"),
    [
        ("sda=3 sda1=1 sda2=2 sdaa=1 sdb1=1", "sda sdaa sdb1"),
        ("nvme0n1=2 nvme0n1p1=2 nvme0n11=1", "nvme0n1 nvme0n11"),
        ("nvme1n1=2 nvme1c0n1=1 nvme1c1n1=1 nvme1n1p1=2", "nvme1c0n1 nvme1c1n1"),
        ("dm-0=4 dm-1=4 md0=4 sda=2 sdb=2 zram0=9", "sda sdb"),
        ("mpatha=2 vg-data=2 sdc=1 sdd=1", "sdc sdd"),
        ("dev8-0=2 dev8-1=2 dev8-16=1 dev253-0=3", "dev8-0 dev8-16"),
        ("dm-1=2 dm-10=2", "dm-1 dm-10"),
        ("sda=1 dm-0=5", "sda dm-0"),  # whose members are not in the log
        ("dm-0=1 dm-1=2 _total=3", "dm-0 dm-1"),  # iostat -g
    ],
)
def test_no_io_counts_twice(importer, loads, counted):
    rates = {name: 100 * int(n) for name, n in (word.split("=") for word in loads.split())}
    devices = {name.replace("_", " "): figures(rate, 0) for name, rate in rates.items()}
    found = importer(iostat([devices] * 3))
    assert found["devices"] == counted.split()
    assert found["iops"] == sum(rates[name] for name in counted.split())


def test_filters(importer):
    text = iostat([{"sda": figures(*rates), "dm-0": figures(1, 0)} for rates in RATES])
    assert importer(text, "--device", "/dev/dm-0")["iops"] == 1
    assert played(importer, text, "--busiest", "2s")[0] == [(2, *expected()[1][1:])]
    assert played(importer, iostat(), "--from", "5s", "--to", "10s")[0] == expected()[1:2]
    assert importer(iostat(), "--max-idle", "1s")["seconds"] == 16


@pytest.mark.parametrize(
    ("text", "args", "message"),
    [
        (iostat([{"sda": figures(1, 1)}]), (), "the mean since boot"),
        (iostat(header="Device tps kB/s aqu-sz"), (), "record with iostat -xt 1"),
        (iostat().replace("6000.00", "6000.00 1.00"), (), "trace:22: 'sda 6000.00 1.00"),
        (iostat().replace("6000.00", "n/a"), (), "trace:22: 'sda n/a"),
        (iostat_json().replace("6000", "six"), (), "this is no JSON"),
        (iostat_json().replace("6000", "null"), (), "sda's r/s is null, not a number"),
        (iostat_json().replace("6000", "NaN"), (), "sda's r/s is NaN, not a number"),
        (iostat(), ("--replay", "r"), "use --timeline or --mix"),
        (b"\x96\xd5\x75\x21\0\0", (), "sadf -d FILE"),
    ],
    ids=range(9),
)
def test_refusals(importer, text, args, message):
    assert message in importer.refusal(text, *args)


@pytest.mark.parametrize("layout", ["12.5", "JSON"])
def test_a_log_that_is_still_being_written(importer, layout):
    text = LAYOUTS[layout]
    steps, found = played(importer, text[: text.rindex("1500") + 12])
    assert steps == expected()[:3]
    assert "cut off" in found["warnings"][0]
