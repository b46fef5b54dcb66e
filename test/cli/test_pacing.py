"""Verdicts that turn on whose time it was. test_fairness.py has the engine's figures."""

import pytest

from cli.driver import READS

NULL = ("--target", "null://1g")
SHARED = "[global]\nrw=randread\niodepth=8\ntime_based\nruntime=300ms\ngroup_reporting\n"


@pytest.mark.parametrize(
    ("jobs", "limit", "status", "words"),
    [
        ("rate_iops=1000\n[early]\n[late]\nstartdelay=600ms\n", "iops=1500", 3, "missed"),
        ("[bursty]\nrate_iops=4000\nthinktime=900ms\nthinktime_blocks=600\n", "max=500ms", 0, ""),
        ("[reader]\ngtod_reduce=1\n", "p99=20ms", 1, "gtod_reduce"),
    ],
    ids=["one after another", "thinktime", "no clock"],
)
def test_job_files(streammix, jobs, limit, status, words):
    job = streammix.write("job.fio", SHARED + jobs)
    done = streammix("run", job, *NULL, "--limit", limit, status=status)
    assert words in (done.stdout + done.stderr).lower()


@pytest.mark.parametrize(
    "load", [("--iops", "1000M", "--limit", "p99=1ms"), ("--limit", "iops=1000M")], ids=" ".join
)
def test_an_initiator_out_of_cpu_is_no_miss_of_the_targets(streammix, load):
    done = streammix("run", READS, *NULL, "--runtime", "200ms", *load, status=1)
    assert done.point["initiator_limited"]
