"""The time axis, against the target's counters and faults made at known times."""

import itertools
import json
import os
import pty
import re
import signal
import time
from datetime import datetime
from types import SimpleNamespace

import pytest

from cli.driver import READS
from cli.servers import fio_server
from harness import paths
from harness.browser import open_page
from harness.process import spawn, wait_until
from harness.target import Target
from streammix.analysis.latency import Histogram
from streammix.commands import console
from streammix.report.trend import MOST_HEAT_COLUMNS, MOST_POINTS, Heat, Line
from streammix.results.intervals import Logs


def totals(done):
    return [row for row in done.sheet("intervals.csv") if row["stream"] == "total"]


def reads(target, subsystem):
    return target.iostat(subsystem.bdevs[0])["num_read_ops"]


def logged(running, name="fio"):
    log = running.out / f"runs/0001/{name}.log.jsonl"
    return len(log.read_text().splitlines()) if log.exists() else 0


def test_a_stall_is_in_the_answer_the_page_and_the_intervals(streammix, target):
    subsystem = target.add_subsystem()
    before = reads(target, subsystem)
    words = ("4k:randread:1,8k:read:1", "--iops", "2000", "--runtime", "4")
    running = streammix.start("run", *words, "--target", subsystem.uri())
    running.wait_for(lambda: logged(running) >= 5, "half a second")
    target.process.send_signal(signal.SIGSTOP)
    began = time.time()
    time.sleep(1.2)
    length = time.time() - began
    target.process.send_signal(signal.SIGCONT)
    done = running.ended()

    epoch = json.loads((done.out / "runs/0001/fio.log.jsonl").read_text().partition("\n")[0])
    stall = max(done.point["stalls"], key=lambda one: one["seconds"])
    assert stall["seconds"] == pytest.approx(length, abs=0.3)
    assert stall["start_s"] == pytest.approx(began - epoch["start_unix_s"], abs=0.3)
    assert datetime.fromisoformat(stall["time"]).timestamp() == pytest.approx(began, abs=0.3)
    clock = stall["time"][11:19]
    assert re.search(rf"stall.* of 1\.\d s at \d.* \({clock}\)", done.stdout)
    assert len(re.findall(rf"a stall of 1\.\d s began at {clock}", done.stderr)) == 1
    rows = totals(done)
    assert sum(int(row["ios"]) for row in rows) == reads(target, subsystem) - before
    assert sum(row["ios"] == "0" and float(row["offered_iops"]) > 1000 for row in rows) >= 8
    assert max(float(row["due_max_us"] or 0) for row in rows) > 1e6
    assert len(done.sheet("intervals.csv")) == 3 * len(rows)
    with open_page(done.out / "report.html") as visit:
        assert {"offered", "served", "p50", "p99"} <= set(visit.texts(".legendtext"))
        assert any(text.startswith("stall, 1.") for text in visit.texts(".annotation-text"))
        assert visit.page.locator(".hm image").count() == 1
        assert stall["time"][11:23] in visit.texts("td")
        assert "1 s" in visit.texts(".ytick")


def test_a_run_whose_target_dies_keeps_its_intervals(streammix):
    with Target() as target:
        running = streammix.start(
            "run", READS, "--runtime", "15", "--target", target.add_subsystem().uri()
        )
        running.wait_for(lambda: logged(running) >= 3, "three intervals")
        target.process.kill()
        done = running.ended(1)
    assert done.cell["points"] == []
    assert len(totals(done)) >= 3
    assert {row["status"] for row in totals(done)} == {"failed"}
    assert "Over time at T1Q32 (failed)" in (done.out / "report.html").read_text()


def test_a_killed_command_leaves_its_intervals_to_the_report(streammix):
    running = streammix.start("run", READS, "--runtime", "15", "--target", "null://1g")
    running.wait_for(lambda: logged(running) >= 3, "three intervals")
    running.process.kill()
    running.ended(-signal.SIGKILL)
    rows = totals(streammix("report", "out"))
    assert len(rows) >= 3
    assert all(row["status"] == "failed" for row in rows)
    assert sum(int(row["ios"]) for row in rows) > 0


def test_with_continue_on_error_a_run_has_figures_and_its_count_of_errors(streammix, target):
    bdev = target.add_bdev()
    target.rpc("bdev_error_create", base_name=bdev)
    uri = target.add_subsystem(f"EE_{bdev}").uri()
    failures = {"io_type": "read", "error_type": "failure", "num": 7}
    target.rpc("bdev_error_inject_error", name=f"EE_{bdev}", **failures)
    going_on = ("--set", "continue_on_error=io", "--runtime", "500ms")
    done = streammix("run", READS, "--target", uri, *going_on)
    assert (done.point["status"], done.point["total"]["errors"]) == ("ok", 7)
    assert "7 I/Os failed" in done.stdout
    assert sum(int(row["errors"]) for row in totals(done)) == 7


def test_the_intervals_of_two_hosts_add_up_to_what_the_target_counted(streammix, target):
    subsystem = target.add_subsystem()
    before = reads(target, subsystem)
    with fio_server() as one, fio_server() as two:
        hosts = ("--client", one.name, "--client", two.name)
        done = streammix("run", READS, "--runtime", "1", *hosts, "--target", subsystem.uri())
    rows = totals(done)
    assert len(rows) < logged(done, "host1") + logged(done, "host2")
    assert sum(int(row["ios"]) for row in rows) == reads(target, subsystem) - before


def test_a_terminal_shows_live_figures(tmp_path):
    ours, theirs = pty.openpty()
    words = [paths.CLI, "run", READS, "--runtime", "15", "--target", "null://1g"]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    process = spawn(words, stdout=theirs, stderr=theirs, cwd=tmp_path, env=env)
    os.close(theirs)
    seen = bytearray()

    def is_shown():
        seen.extend(os.read(ours, 4096))
        return re.search(rb"left: [\d.]+[kM]? IOPS, [\d,.]+ MB/s, p99 \d", seen)

    try:
        wait_until(is_shown, "the live line")
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_a_pipe_gets_a_line_of_progress_now_and_then(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: second)
    monkeypatch.setattr(console, "time", clock)
    second = 0
    piped = console.Console()
    for second in range(7200):
        piped.status(str(second))
    times = [0, *map(int, capsys.readouterr().err.split())]
    gaps = [later - one for one, later in itertools.pairwise(times)]
    assert (gaps[0], gaps[-1], gaps) == (10, 300, sorted(gaps))


def write_log(path, began, counts, latency_ns, stall=None):
    with path.open("w") as log:
        for second, count in enumerate(counts):
            us = latency_ns / 1000
            total = {"ios": count, "bytes": 0, "iops": count, "bytes_per_s": 0}
            total["lat_us"] = {"mean": us, "min": us, "max": us, "p50": us, "p99": us}
            total["histogram"] = {"unit": "ns", "bins": [[latency_ns, latency_ns + 2, count]]}
            line = {"group": "a", "group_index": 0, "start_unix_s": began + second, "total": total}
            if stall and second == int(stall[1]):
                line |= {"stall_s": stall[0], "stall_end_s": stall[1]}
            print(json.dumps(line | {"start_s": second, "seconds": 1}), file=log)
        log.write('{"group": "a", "cut off')
    return path


@pytest.mark.parametrize(
    ("lag_s", "ios", "stalls"),
    [(0.2, [1010, 2020, 3030], 1), (1.1, [1000, 2010, 3020, 30], 2), (3600, [1010, 2020, 3030], 1)],
)
def test_hosts_are_lined_up_by_their_clocks_unless_those_differ(tmp_path, lag_s, ios, stalls):
    fast = write_log(tmp_path / "1", 100, [1000, 2000, 3000], 10_000, (0.5, 1.7))
    slow = write_log(tmp_path / "2", 100 + lag_s, [10, 20, 30], 900_000, (0.4, 1.7))
    (series,) = Logs([fast, slow]).by_name()
    assert [one.total.ios for one in series] == ios
    assert len(series.stalls()) == stalls
    both = list(series)[1].total
    assert (both.latency["p50"], both.latency["max"]) == (pytest.approx(10, abs=0.01), 900)


def test_the_usual_wait_of_a_slow_target_is_no_stall(tmp_path):
    log = write_log(tmp_path / "1", 0, [5, 5, 5], 200_000_000, (0.21, 1.5))
    assert Logs([log]).by_name()[0].stalls() == []


def test_a_day_is_drawn_with_its_one_dip_and_its_one_slow_io():
    line, heat = Line(), Heat(86_400, 1)
    for second in range(86_400):
        line.add(second, {40_000: 0, 70_001: 9e4}.get(second, 1e3 + second % 7))
        slow = [(2 * 10**9, 2 * 10**9 + 1, 1)] * (second == 40_001)
        heat.add(second, Histogram("ns", [(50_000, 50_500, 1000), *slow]))
    drawn = dict(zip(*line.at(line.extremes()), strict=True))
    assert len(drawn) <= 2 * MOST_POINTS
    assert (drawn[40_000], drawn[70_001]) == (0, 9e4)
    times, latencies, counts = heat.grid()
    assert len(times) <= MOST_HEAT_COLUMNS + 1
    assert latencies[-2] <= 2e6 < latencies[-1]
    assert (sum(counts[0]), sum(counts[-1])) == (86_400_000, 1)
