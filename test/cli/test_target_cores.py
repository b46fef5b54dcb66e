"""The target's cores over time, and `streammix target` on a wildcard address."""

import re
import signal

import pytest

from cli import servers
from cli.driver import BRIEF, READS
from harness.target import JSONRPCClient


def test_the_cores_follow_the_load_in_the_results_and_on_the_page(streammix, target):
    uri = target.add_subsystem(target.add_bdev("null")).uri()
    target.rpc("nvmf_tune_set_scheduler", name="adaptive")
    day = streammix.write("day.csv", "seconds,qd,iops,4k:randread\n1.5,1,50,100\n1.5,32,,100\n")
    done = streammix("run", day, "--target", uri, "--rpc", target.socket)
    course, end = done.point["cores"]["over_time"], done.point["runtime_s"] + 0.01
    assert all(0 <= start < start + seconds <= end for start, seconds, *_ in course)
    quiet, busy = course[0], course[-1]
    assert quiet[0] < 1.5 < busy[0] + busy[1]
    assert quiet[3] < busy[3] <= busy[2] + 0.01 and quiet[2] < busy[2]
    mean = sum(one[1] * one[2] for one in course) / sum(one[1] for one in course)
    assert mean == pytest.approx(done.point["cores"]["occupied"], abs=0.05)
    assert re.search(r"The target\S+s cores", (done.out / "report.html").read_text())


def test_a_job_too_short_to_sample_leaves_the_next_its_cores(streammix):
    jobs = "[short]\nnumber_ios=10\n[long]\nstonewall\ntime_based\nruntime=2s\n"
    job_file = streammix.write("two.fio", f"[global]\nrw=randread\n{jobs}")
    short, long = streammix("run", job_file).cell["points"]
    assert short["cores"] is None
    assert long["cores"]["occupied"] > 0


def test_a_replay_is_sampled_at_each_of_its_speeds(streammix):
    rows = "".join(f"{i / 100},R,{4096 * i},4096\n" for i in range(500))
    trace = streammix.write("trace.csv", f"time_s,op,offset,size\n{rows}")
    slow, fast = streammix("run", trace, "--speed", "1,8").cell["points"]
    assert slow["cores"] and fast["cores"]


@pytest.mark.skipif(not servers.can_make_networks(), reason="network namespaces need root")
def test_a_wildcard_becomes_a_listener_on_each_address(streammix):
    with servers.star(1) as (hub, _):
        served = streammix.start("target", "--size-mb", "16", "--listen", "0.0.0.0", inside=hub)
        try:
            served.wait_for(lambda: "also listens" in served.stdout, "the target's addresses")
            uri, socket = (re.search(rf"--{f} (\S+)", served.stdout)[1] for f in ("target", "rpc"))
            with JSONRPCClient(socket) as client:
                found = client.call("nvmf_get_subsystems")[-1]["listen_addresses"]
            assert {one["traddr"] for one in found} == {servers.HUB_ADDRESS, "127.0.0.1"}
            assert servers.HUB_ADDRESS in uri
            streammix("run", READS, *BRIEF, "--target", uri, inside=hub)
        finally:
            served.process.send_signal(signal.SIGINT)
        served.ended()
