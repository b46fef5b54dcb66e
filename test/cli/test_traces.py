"""A trace as the workload of run and curve."""

import gzip
import json
from contextlib import ExitStack

import pytest

from cli import servers
from harness.traces import Row, replay_of, write_trace

ROWS = [Row(500 * n, "RRW"[n % 3], n << 30, 4096) for n in range(601)]


def counts(target, bdev):
    return [target.iostat(bdev)[f"num_{way}_ops"] for way in ("read", "write")]


def test_a_packed_csv_without_a_header_runs_at_two_speeds(streammix, target):
    text = write_trace(streammix.folder / "plain.csv", ROWS).read_text().partition("\n")[2]
    (streammix.folder / "day.csv.gz").write_bytes(gzip.compress(text.encode()))
    bdev = target.add_bdev(size_mb=16)
    words = ["run", "day.csv.gz", "--columns", "time:us,op,offset,size,skip", "--speed", "1,3"]
    words += ["--target", target.add_subsystem(bdev).uri()]
    assert "--allow-writes" in streammix(*words, status=2).stderr
    before = counts(target, bdev)
    done = streammix(*words, "--allow-writes", "--preconditioned")
    assert [now - n for now, n in zip(counts(target, bdev), before, strict=True)] == [802, 400]
    offered = [point["offered_iops"] for point in done.cell["points"]]
    assert offered == pytest.approx([2000, 6000], rel=0.02)
    assert "are packed into" in done.stdout + done.stderr
    assert len(list((done.out / "jobs").glob("*.replay"))) == 1


def test_hosts_share_a_replays_ios(streammix, target):
    replay = replay_of(streammix.folder, ROWS)
    bdevs = [target.add_bdev(size_mb=16) for _ in range(2)]
    uris = [target.add_subsystem(bdev).uri() for bdev in bdevs]
    before = [sum(counts(target, bdev)) for bdev in bdevs]
    with ExitStack() as stack:
        hosts = [stack.enter_context(servers.fio_server()) for _ in uris]
        flags = [f"--client={host.name}={uri}" for host, uri in zip(hosts, uris, strict=True)]
        done = streammix("run", replay, *flags, "--allow-writes", "--preconditioned")
    assert [sum(counts(target, b)) - n for b, n in zip(bdevs, before, strict=True)] == [301, 300]
    assert done.point["total"]["ios"] == 601
    assert "stream_replay_data=..." in done.job_of(done.cell["runs"][0])


def test_a_curve_plays_a_trace_whole_or_its_busiest_stretch(call, tmp_path):
    words = ["curve", write_trace(tmp_path / "trace.csv", ROWS), "--limit", "p99=2ms", "--dry-run"]
    assert "runs of 0.3 s divided by their speed" in call(*words)[1]
    assert "runs of 0.0995 s" in call(*words, "--busiest", "100ms")[1]
    assert "choose a part with --busiest" in call(*words, "--runtime", "1")[2]


def iostat_log(path, iops):
    header = "Device r/s rkB/s w/s wkB/s aqu-sz %util"
    reports = (
        f"01/31/24 10:00:0{n}\n{header}\nsda {r} {8 * r} 0 0 1 50\n\n" for n, r in enumerate(iops)
    )
    path.write_text("".join(reports))
    return path


def test_a_log_runs_at_its_own_pace_and_the_answer_has_its_doubt(streammix):
    log = iostat_log(streammix.folder / "iostat.log", [9, 1000, 4000, 2000])
    done = streammix("run", log, "--target", "null://1g", "--busiest", "500ms", "--json")
    answer = json.loads(done.stdout)
    (doubt,) = (doubt["text"] for doubt in answer["doubts"] if doubt["kind"] == "log")
    assert doubt in answer["answer"]
    assert answer["points"][0]["offered_iops"] == pytest.approx(4000, rel=0.1)
    assert [stream["name"] for stream in answer["points"][0]["streams"]] == ["8k:randread"]


def test_a_curve_takes_a_log(call, tmp_path):
    log = iostat_log(tmp_path / "iostat.log", [9, 1000, 4000, 2000])
    status, _, err = call("curve", log, "--limit", "p99=2ms", "--dry-run")
    assert status == 0, err


@pytest.mark.parametrize("name", ["reader.job", "READER.INI"])
def test_a_job_file_by_its_other_names(call, tmp_path, name):
    (tmp_path / name).write_text("[reader]\nrw=randread\nruntime=1\n")
    assert "[reader]" in call("run", name, "--target", "null://1g", "--dry-run")[1]


@pytest.mark.parametrize(
    ("text", "args", "message"),
    [
        ("time_us,op,offset,size\n1,R,0,512\n2,X,0,512\n3,R,0,512\n", (), "t.csv:3: the operation"),
        ("1,R,0,512,1577808000000626\n", (), "pass --columns device,op,offset,size,time:us"),
        ("hello\n", (), "Nor is it a trace"),
        ("time,op,offset,size\n1,R,0,512\n", (), "has no unit"),
        ("time_us,op,offset,size\n1,R,0,512\n", ("--iops", 5), "give a factor on it as speed"),
        ("seconds,qd,iops,4k:read\n1,1,,1\n", ("--busiest", 5), "this is for a trace"),
        ("wd=w,sd=s\nrd=r,wd=w\n", (), "run the mix of streammix import"),
    ],
    ids=range(7),
)
def test_refusals(call, tmp_path, text, args, message):
    (tmp_path / "t.csv").write_text(text)
    status, _, err = call("run", "t.csv", "--dry-run", *args)
    assert status == 2
    assert message in err


def test_a_trace_of_reads_and_flushes_needs_no_leave_to_write(streammix, target):
    rows = [Row(1, "R", 0, 4096), Row(1000, "F", 0, 0), Row(2000, "R", 8192, 4096)]
    trace = write_trace(streammix.folder / "log.csv", rows)
    bdev = target.add_bdev(size_mb=16)
    done = streammix("run", trace, "--target", target.add_subsystem(bdev).uri())
    assert done.cell["points"][0]["total"]["ios"] == 3
    assert counts(target, bdev)[1] == 0
