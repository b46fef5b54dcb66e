"""ftrace's and perf's text of the kernel's tracepoints, and clocks and files that mislead."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from streammix import mixes
from traces import writers as w
from traces.writers import Io

IOS = w.workload(150)
TASKS = {
    "ftrace": "{comm:>16}-{pid:<7} [001] d.h1. {time:.6f}: {event}: ",
    "ftrace with tgids": "{comm:>16}-{pid} (-------) [001] .... {time:.6f}: {event}: ",
    "trace-cmd": "{comm:>16}-{pid} [001] {time:.6f}: {event}:       ",
    "perf": "{comm:>16} {pid:5} [001] {time:.6f}:    block:{event}: ",
    "perf with periods": "{comm:>16} {pid}/{pid} {time:.9f}:  1 block:{event}: ",
}


def lines(ios, fields, task=TASKS["ftrace"]):
    text = "# tracer: nop\n"
    for ns, stage, io in w.block_events(ios, "DC"):
        for event, rest in fields(io, stage == "D", ios.index(io)):
            head = task.format(comm=io.process, pid=io.pid, time=(ns + 10**11) / 1e9, event=event)
            text += f"{head}{rest}\n"
    return text


def block(io, is_issue, _, priority=" be,0,4"):
    head, place = f"8,{16 * io.device} {io.letter}S", f"{io.offset // 512} + {io.size // 512}"
    if is_issue:
        yield "block_bio_queue", f"253,0 {io.letter} {place} [{io.process}]"
        yield "block_rq_issue", f"{head} {io.size} () {place}{priority} [{io.process}]"
    else:
        yield "block_rq_complete", f"{head} () {place}{priority} [0]"


def nvme(io, is_issue, number):
    head = f"nvme{number % 2}: disk=nvme0c{number % 2}n{io.device + 1}, qid=1, cmdid={number % 50},"
    if is_issue:
        command = f"nvme_cmd_{io.op} slba={io.offset // 512}, len={io.size // 512 - 1}, ctrl=0x0"
        yield "nvme_setup_cmd", f"{head} nsid=1, flags=0x0, meta=0x0, cmd=({command}, dsmgmt=0)"
    else:
        yield "nvme_complete_rq", f"{head} res=0x0, retries=0, flags=0x0, status=0x0"


TRACES = {name: lines(IOS, block, task) for name, task in TASKS.items()} | {
    "an older kernel": lines(IOS, lambda *io: block(*io, priority="")),
    "nvme": lines(IOS, nvme),
    "both layers": lines(IOS, lambda *io: [*block(*io), *nvme(*io)]),
}


@pytest.mark.parametrize("name", TRACES)
def test_each_io_counts_once_with_its_depth(importer, monkeypatch, name):
    monkeypatch.setattr("streammix.traces.formats.source.CHUNK_BYTES", 20_001)
    found = importer(TRACES[name], "--step", "100ms")
    assert (found["counts"], found["seconds"]) == (w.streams(IOS), pytest.approx(IOS[-1].us / 1e6))
    assert found["qd"]["max"] == max(w.depths(IOS, 100_000))
    assert len(found["warnings"]) == (1 if name == "nvme" else 0)


@pytest.mark.parametrize("name", ["ftrace", "perf"])
def test_a_process(importer, name):
    wanted = sum(io.process == "Web Content" for io in IOS)
    assert importer(TRACES[name], "--process", "Web Content")["ios"] == wanted


def test_flushes_lost_events_and_other_lines(importer):
    found = importer(
        "# entries-in-buffer/entries-written: 5/25   #P:2\n"
        "a-1 [000] .... 1.0: block_rq_issue: 8,0 FF 0 () 18446744073709551615 + 0 [a]\n"
        "CPU:1 [LOST 7 EVENTS]\n"
        "a-1 [000] .... 1.1: sched_switch: prev_comm=a\n"
        "\t    ffffffff81 blk_mq_start_request+0x9 ([kernel.kallsyms])\n"
        "a-1 [000] .... 1.2: block_rq_issue: 8,0 N 0 (00 00 00) 0 + 0 [a]\n"
        "a-1 [000] .... 1.3: block_rq_issue: 8,0 WFS 0 () 8 + 8 [a]\n"
    )
    assert ([s.get("keys") for s in found["streams"]], found["flushes"]) == ([":fua=1"], 1)
    assert "lost 27 samples" in found["doubts"][0]["text"]
    damaged = TRACES["ftrace"].replace("+ 8 be", "be", 1)
    assert "is no line of block tracepoints" in importer.refusal(damaged)


@pytest.mark.parametrize("name", ["ftrace", "perf", "nvme"])
@pytest.mark.parametrize(
    ("part", "damage"),
    [
        (r"(?<=\d: ).*", "\0\0\0\0"),
        (r"(?<=\d: ).*", ""),
        (r"\w+(_issue|_cmd):", "Гиса Пивеби:"),
        (r"(_issue|_cmd):.*", ""),
        (r".*(_issue|_cmd):", ""),
    ],
    ids=["zeros", "nothing", "another name", "half a name", "only fields"],
)
def test_a_line_whose_event_is_destroyed(importer, name, part, damage):
    rows = TRACES[name].split("\n")
    last = max(n for n, row in enumerate(rows) if re.search("_issue:|_cmd:", row))
    rows[last] = re.sub(part, damage, rows[last], count=1)
    text = "\n".join(rows)
    assert re.search(rf"trace:{last + 1}: .* is no line of \w+ tracepoints", importer.refusal(text))
    found = importer(text, "--skip-bad-rows")
    assert (found["ios"], found["skipped"]["bad rows"]) == (len(IOS) - 1, 1)


def test_lines_of_other_events_and_remarks_are_no_damage(importer):
    events = [
        "block_rq_insert: 8,0 R 4096 () 8 + 8 [a]",
        "nvme_sq: nvme0: disk=nvme0n1, qid=1, head=2, tail=2",
        "    250000 cpu-clock:pppH:  ffffffff81 schedule+0x9 ([kernel.kallsyms])",
        "submit_bio.part.0 <-ext4_io_submit",
        "sys_read(fd: 3, buf: 7ffd, count: 200)",
        "sys_read -> 0x200",
        "<stack trace>",
        "PERF_RECORD_SWITCH OUT",
    ]
    others = [f"a-1 [000] .... 100.000001: {event}" for event in events]
    others += [" => submit_bio", "cpus=2", "CPU 1 is empty", "# a-1 [000] 100.000001:", "$ exit"]
    found = importer("\n".join([*others, TRACES["ftrace"], *others, ""]))
    assert (found["counts"], found["warnings"]) == (w.streams(IOS), [])


def test_nvme_commands_of_other_kinds_and_blocks(importer):
    commands = [
        "qid=0, cmdid=1, nsid=0, cmd=(nvme_admin_identify cns=1, ctrlid=0)",
        "disk=nvme0n1, qid=1, cmdid=1, nsid=1, cmd=(nvme_cmd_dsm nr=0, attributes=4)",
        "disk=nvme0n1, qid=1, cmdid=2, nsid=1, cmd=(nvme_cmd_flush cdw10=00 00)",
        "disk=nvme0n1, qid=1, cmdid=3, nsid=1, cmd=(nvme_cmd_write slba=2, len=1, ctrl=0x4000)",
    ]
    text = "".join(f"a-1 [000] 1.{n}: nvme_setup_cmd: nvme0: {c}\n" for n, c in enumerate(commands))
    found = importer(text, "--block-size", 4096)
    assert [(s["name"], s["keys"]) for s in found["streams"]] == [("8k:randwrite", ":fua=1")]
    assert (found["flushes"], found["span"]["start"], found["doubts"]) == (1, 8192, [])
    assert list(found["skipped"].values()) == [1]


def test_blkparses_time_just_under_zero(importer):
    early = "8,0 1 1 1266874889.708551616 9 D R 8 + 8 [db]\n"
    found = importer(w.blkparse(w.block_events(IOS, "D")) + early)
    assert found["seconds"] == pytest.approx((IOS[-1].us + 5) / 1e6 + 0.001)
    assert found["warnings"] == []


def test_ctrl_c_in_a_terminals_copy(importer):
    text = w.blkparse(w.block_events(IOS)) + "^CCPU0 (8,0):\n Reads Queued: 1, 4KiB\n"
    assert importer(text)["counts"] == w.streams(IOS)


@pytest.mark.parametrize("us", [-(10**12), 10**12])
def test_a_few_times_far_from_the_others(importer, us):
    text = w.msr([*IOS, replace(IOS[0], us=us), replace(IOS[1], us=us + 5)])
    (doubt,) = importer(text)["doubts"]
    assert "spans 11 d 13 h only because of 2 times far from the others" in doubt["text"]
    assert importer(text, "--max-idle", "1s")["doubts"] == []
    halves = w.msr([*IOS, *(replace(io, us=io.us + us) for io in IOS)])
    assert importer(halves)["doubts"] == []


def test_a_missing_cpus_file_is_named(importer):
    for cpu, data in enumerate(w.blktrace(w.block_events(IOS, "D"), cpus=4)):
        importer.save(data, f"sda.blktrace.{cpu}")
    assert importer.json("sda")["doubts"] == []
    Path("sda.blktrace.2").unlink()
    assert "lacks sda.blktrace.2," in importer.json("sda")["doubts"][0]["text"]


def test_the_waits_of_a_version_2_iolog(importer, tiny_buffers):
    text = "fio version 2 iolog\n" + "f read 0 512\nf read 8192 512\nf wait 1000000 0\n" * 200
    found = importer(text, "--replay", "r")
    assert (found["ios"], found["seconds"], found["warnings"]) == (400, 199, [])


def test_joined_files_whose_header_only_columns_explains(importer):
    text = "when,kind,where,how_much\n0.5,R,0,512\n" * 2
    found = importer(text, "--columns", "time:s,op,offset,size")
    assert (found["ios"], found["warnings"]) == (2, [])


def test_trims_larger_than_any_read_or_write(importer):
    ios = [Io(n, "trim", n << 33, 2 << 30) for n in range(3)] + [Io(9, "write", 0, 4096)]
    importer(w.own_csv(ios).replace("2.09715e+06", "2097152"), "--mix", "m.mix")
    streams = mixes.read_mix(Path("m.mix")).streams
    assert [(s.size, s.share) for s in streams] == [(2 << 30, 0.75), (4096, 0.25)]
