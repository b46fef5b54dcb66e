"""Classifying, choosing and filtering streams, and the files that the engine is to run."""

import os
import pty
import random
import subprocess
from collections import Counter
from dataclasses import replace

import pytest

from harness import paths
from harness.browser import open_page
from streammix import mixes
from streammix.errors import BadInput
from streammix.traces import workload
from streammix.traces.analysis import passes
from streammix.traces.analysis.trace import MAX_STEPS
from streammix.traces.outputs import timeline
from traces import writers as w
from traces.writers import Io

IOS = w.workload()


def of_sizes(*counts):
    """Random reads: counts[0] of 512 bytes, counts[1] of 1024..."""
    sizes = [512 * (index + 1) for index, count in enumerate(counts) for _ in range(count)]
    return [Io(1000 * n, "read", n << 30, size) for n, size in enumerate(sizes)]


@pytest.mark.parametrize(("between", "pattern"), [(4095, "read"), (4096, "randread")])
def test_the_window_is_4096_ios_of_one_device_and_direction(importer, between, pattern):
    ios = [Io(0, "read", 0, 512), *[Io(0, "read", 1 << 30, 4096)] * between]
    ios += [Io(0, "write", 0, 4096), Io(0, "read", 0, 4096, device=1), Io(0, "read", 512, 1024)]
    assert importer(w.msr(ios))["counts"][1024, pattern] == 1


@pytest.mark.usefixtures("tiny_buffers")
@pytest.mark.parametrize("remembered", [0, passes.MAX_REMEMBERED], ids=["by lane", "by time"])
@pytest.mark.parametrize(("window", "far"), [(1, 0), (3, 2**61 + 1), (40, 0)])
def test_crowded_addresses_and_tied_times(importer, monkeypatch, remembered, window, far):
    monkeypatch.setattr(passes, "MAX_REMEMBERED", remembered)
    chance = random.Random(window)
    ios = [
        replace(io, us=n // 200 * 10**6, offset=512 * chance.randrange(60) + far * (n % 2))
        for n, io in enumerate(w.workload(700, devices=3))
    ]
    later_first = [*ios[400:], *ios[:400]]
    assert importer(w.msr(later_first), "--window", window)["counts"] == w.streams(ios, window)


@pytest.mark.parametrize(
    ("args", "kept"),
    [
        ((), 9),
        (("--top", 2), 2),
        (("--top", 0), 12),
        (("--min-share", "5%"), 4),
        (("--min-share", "1%"), 12),
        (("--cover", "80%"), 3),
        (("--cover", "80.1"), 4),
        (("--cover", "100%"), 12),
        (("--cover", "99%", "--top", 5), 5),
    ],
)
def test_choosing_streams(importer, args, kept):
    counts = [40, 30, 10, 5, 4, 3, 2, 2, 1, 1, 1, 1]
    found = importer.json(importer.save(w.msr(of_sizes(*counts))), *args)
    assert [s["share"] for s in found["streams"]] == [count / 100 for count in counts[:kept]]
    assert (found["ios"], found["covered"]) == (100, pytest.approx(sum(counts[:kept]) / 100))


BLKTRACE = w.blktrace(w.block_events(IOS))[0]


@pytest.mark.usefixtures("tiny_buffers")
@pytest.mark.parametrize(
    ("content", "args", "is_kept"),
    [
        (w.msr(IOS), ("--device", "web_1"), lambda io: io.device == 1),
        (w.tencent(IOS), ("--device", "1283"), lambda io: io.device == 0),
        (BLKTRACE, ("--device", "8:16"), lambda io: io.device == 1),
        (w.biosnoop(IOS), ("--device", "/dev/nvme1n1"), lambda io: io.device == 1),
        (w.biosnoop(IOS), ("--process", "Web Content"), lambda io: io.process != "db"),
        (w.own_csv(IOS), ("--process", "W*"), lambda io: io.process != "db"),
        (BLKTRACE, ("--process", "db"), lambda io: io.process == "db"),
        (BLKTRACE, ("--process", "1002"), lambda io: io.process == "db"),
        (w.blkparse(w.block_events(IOS)), ("--process", "db"), lambda io: io.process == "db"),
        (w.msr(IOS), ("--from", "500ms", "--to", "2"), lambda io: 500_000 <= io.us < 2_000_000),
    ],
    ids=range(10),
)
def test_filters(importer, content, args, is_kept):
    kept = list(filter(is_kept, IOS))
    found = importer(content, *args)
    assert (found["counts"], found["filtered"]) == (w.streams(kept), len(IOS) - len(kept))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("--device", "sdz"), "no device 'sdz'; it names 8,0; 8,16"),
        (("--process", "nobody"), "the processes that it names are: Web Content; db"),
        (("--from", "1h"), "none of the trace's 600 I/Os passes the filters"),
        (("--from", "2", "--to", "1"), "--to must be later"),
        (("--step", "0"), "1ms or more"),
        (("--cover", "0.9"), "could be 0.9% or 90%"),
        (("--min-share", "90%"), "no stream has 90%"),
        (("--mix", "trace"), "that file is an input"),
        (("--mix", "a", "--timeline", "a"), "that file is the output of --mix"),
        (("--mix", "no/a"), "there is no folder no"),
        (("--columns", "time,op,size"), "--columns lacks offset"),
        (("--columns", "time:days,op,offset,size"), "'time:days' is none of"),
        (("--name", "x"), "--name is for Iometer"),
        (("absent",), "absent: No such file"),
    ],
)
def test_refusals(importer, args, message):
    assert message in importer.refusal(BLKTRACE, *args)
    assert (importer.folder / "trace").read_bytes() == BLKTRACE


@pytest.mark.usefixtures("tiny_buffers")
def test_the_engines_parser_reads_the_mix_and_the_timeline(importer):
    found = importer(w.msr(IOS), "--mix", "m.mix", "--timeline", "t.csv", "--step", "200ms")
    mix, steps = mixes.read_mix("m.mix"), mixes.read_timeline("t.csv")
    shares = {key: pytest.approx(count / len(IOS), 1e-5) for key, count in w.streams(IOS).items()}
    assert {(s.size, s.pattern): s.share for s in mix.streams} == shares
    assert [s.name for s in mix.streams] == [s["name"] for s in found["streams"]]
    for index, step in enumerate(steps.steps):
        own = Counter((io.size, p) for io, p in w.patterns(IOS) if io.us // 200_000 == index)
        assert step.iops * step.seconds == pytest.approx(own.total())
        expected = [own[s.size, s.pattern] / own.total() for s in steps.streams]
        assert step.shares == pytest.approx(expected, abs=1e-6)


def test_the_span_can_be_kept(importer):
    ios = [Io(0, "read", 1 << 20, 4096), Io(9, "write", (1 << 30) - 512, 512)]
    importer(w.msr(ios), "--keep-range", "--mix", "m.mix", "--timeline", "t.csv")
    (expected,) = mixes.parse("4k:read:1:range=1048576-1073741824").streams
    for read in (mixes.read_mix("m.mix"), mixes.read_timeline("t.csv")):
        assert [stream.keys for stream in read.streams] == [expected.keys] * 2


def test_idle_rare_and_last_steps(importer):
    ios = [Io(n * 100_000, "read", n << 20, 4096, 0 if n else 2_000_000) for n in range(10)]
    ios += [Io(2_500_000, "write", 0, 512)]
    ios += [Io(3_000_000 + n * 100_000, "read", n << 20, 4096) for n in range(4)]
    steps = importer.steps(w.msr(ios), "--top", 1)
    assert [list(step.values()) for step in steps] == [
        ["1", "1", "10", "10"],
        ["1", "0", "", "0"],
        ["1", "1", "1", "14"],  # none of its own is kept, so it has the overall mix
        ["0.4", "1", "10", "4"],
    ]


@pytest.mark.parametrize("count", [20, 10_200])
def test_a_last_step_that_has_hardly_begun_keeps_its_rate(importer, count):
    trace = w.msr([Io(n * 100, "read", n << 20, 4096, 50) for n in range(count)])
    assert importer(trace)["iops"] == pytest.approx(10_000)
    assert {float(step["iops"]) for step in importer.steps(trace)} == {10_000}
    assert mixes.read_timeline("steps.csv").steps[-1].seconds == pytest.approx(count % 10_000 / 1e4)


def test_depth_is_the_mean_while_busy(importer):
    bursts = [Io(n * 100_000, "read", k << 20, 512, 1000) for n in range(10) for k in range(8)]
    assert importer(w.msr(bursts))["qd"] == {"min": 8, "median": 8, "max": 8}


def test_too_many_steps_are_refused_only_for_a_timeline(importer):
    text = w.msr([Io(0, "read", 0, 512), Io(10**12, "read", 0, 512)])
    assert "use --step 10s" in importer.refusal(text, "--timeline", "t.csv")
    assert importer(text)["step_s"] == 10


def test_the_limits_are_the_engines(importer):
    def is_taken(text):
        try:
            mixes.read_timeline(importer.save(text))
        except BadInput as refusal:
            return refusal
        return True

    for over in (0, 1):
        names = ",".join(f"{n + 1}k:read" for n in range(workload.MAX_STREAMS + over))
        texts = [
            f"seconds,qd,iops,{names}\n1,1,{',1' * (workload.MAX_STREAMS + over)}\n",
            f"seconds,qd,iops,{workload.MAX_STREAM_BYTES + 512 * over}:read\n1,1,,1\n",
            f"seconds,qd,iops,{workload.MAX_TRIM_BYTES + 512 * over}:trim\n1,1,,1\n",
            f"seconds,qd,iops,4k:read\n1,{timeline.MAX_QD + over},,1\n",
        ]
        assert [is_taken(text) is True for text in texts] == [not over] * 4
    too_long = "seconds,qd,iops,4k:read\n" + "1,1,,1\n" * (MAX_STEPS + 1)
    assert str(MAX_STEPS) in str(is_taken(too_long)).replace(",", "")
    many = w.msr(of_sizes(*[1] * (workload.MAX_STREAMS + 1)))
    assert "the engine takes 1,024" in importer.refusal(many, "--top", 0, "--mix", "m.mix")


def test_the_stream_map_in_a_browser(importer):
    name = importer.save(w.msr(IOS).replace("web", "<i>web"), "<b>&amp;.csv")
    importer.json(name, "--map", "map.html", "--step", "500ms")
    steps = importer.steps(w.msr(IOS), "--step", "500ms")
    with open_page("map.html") as visit:
        assert visit.texts("h1") == [f"I/O stream map: {name}"]
        assert "<i>web_0" in visit.texts(".note")[0]
        names = [text.strip() for text in visit.texts("tbody td:first-child")]
        assert names == list(steps[0])[3:12]
        assert visit.texts(".legendtext") == ["all others", *names[::-1]]
        assert visit.page.locator(".fills .js-fill").count() == 10
        drawn = visit.page.evaluate(
            "document.querySelector('.figure')._fullData.map(line => [line.name, [...line.y]])"
        )
    drawn = {name: values[:-1] for name, values in drawn}
    assert drawn["Queue depth"] == w.depths(IOS, 500_000)
    assert drawn["IOPS"] == pytest.approx([float(step["iops"]) for step in steps], abs=1e-3)
    shares = [int(s[names[0]]) / float(s["iops"]) / float(s["seconds"]) * 100 for s in steps]
    assert drawn[names[0]] == pytest.approx(shares, abs=1e-3)


def test_a_terminal_gets_a_progress_bar(importer):
    ours, theirs = pty.openpty()
    command = [paths.CLI, "import", importer.save(w.msr(IOS))]
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, env=environment, check=True)
    shown = os.read(ours, 1 << 16).decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    assert "reading" in shown
    assert "%" in shown


def test_the_map_says_when_the_peak_was_and_folds_the_rare_streams(importer):
    ios = [Io(n * 10**6, "read", n << 20, 512 * (n % 30 + 1)) for n in range(90)]
    ios += [Io(75_500_000 + n, "write", 0, 512) for n in range(20)]
    found = importer(w.msr(ios), "--map", "map.html")
    assert (found["peak_iops"], found["peak_at_s"]) == (21, 75)
    shown, _, folded = (importer.folder / "map.html").read_text().partition("<summary>The other 22")
    assert "21, at 0:01:15 from the start" in shown
    assert (shown.count('class="swatch"'), folded.count('class="swatch"')) == (9, 22)
