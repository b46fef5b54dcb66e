"""The data's ratios, --check and fio's verify, as a user of the command line meets them."""

import json

import pytest

from cli import servers
from cli.driver import BRIEF
from engine.test_data import MIB, assert_ratios
from harness.model_array import ArrayTarget

WRITES = "4k:randwrite:3,512:randwrite:1,8k:randread:1"
JOB = "[v]\nrw=write\nbs=4k\nsize=1m\nverify=crc32c\nverify_state_save=0\n"


@pytest.fixture(scope="module")
def target():
    with ArrayTarget() as running:
        yield running


@pytest.fixture
def disk(streammix):
    path = streammix.folder / "disk"
    path.write_bytes(bytes(16 * MIB))
    return path


def on(place):
    return "--target", str(place), "--set", "direct=0", "--allow-writes", "--json"


def test_preconditioning_has_the_ratios_of_the_mix_and_the_flags(streammix, disk):
    words = "--dedupe", "3", "--precondition", *BRIEF
    command = streammix("run", f"compress=2,{WRITES}", *words, *on(disk))
    assert_ratios(disk.read_bytes(), 2, 3)
    stated = "compresses 2:1, deduplicates 3:1 in units of 4k"
    assert stated in json.loads(command.stdout)["answer"]
    assert stated in (command.out / "report.html").read_text()


def test_hosts_that_share_a_disk_raise_no_alarm_and_keep_the_ratios(streammix, disk):
    with servers.fio_server() as first, servers.fio_server() as second:
        hosts = f"--client={first.name}", f"--client={second.name}"
        words = "--check", "--dedupe", "2", "--precondition", *BRIEF
        answer = json.loads(streammix("run", WRITES, *words, *hosts, *on(disk)).stdout)
    check = answer["points"][-1]["check"]
    assert answer["answer"].startswith(f"no write was lost: {check['writes']:,} acknowledged")
    assert (answer["passed"], check["faults"], check["unchecked"]) == (True, [], 0)
    assert_ratios(disk.read_bytes(), 1, 2)


def test_a_fault_in_any_run_is_the_answer(streammix, target):
    array = target.add_array(keeps_data=True)
    array.plant("lost", after=5)
    words = "--check", "--iops", "1000", "--repeats", "2", "--limit", "mean=10s", *BRIEF
    command = streammix("run", "4k:write:1", *words, *on(array.uri), status=3)
    answer, (planted,) = json.loads(command.stdout), array.stats()["faults"]
    assert answer["answer"].startswith("data was lost: 1 bad block after")
    (fault,) = answer["points"][0]["check"]["faults"]
    assert (fault["kind"], fault["offset"]) == ("lost", planted["offset"])


def test_what_could_not_be_read_back_is_no_pass(streammix):
    command = streammix("run", "4k:write:1", "--check", *BRIEF, *on("null://1m"), status=1)
    assert "256 blocks could not be read back" in json.loads(command.stdout)["answer"]


@pytest.mark.parametrize(
    ("more", "fault", "status", "words"),
    [
        ("", None, 0, "256 blocks verified, with no mismatch; but the age of the verified"),
        ("time_based\nruntime=100ms\nrate_iops=200\n", None, 1, "has verified no block"),
        ("", "corrupt", 3, "the first fault is a mismatch, at offset 20480 of"),
    ],
    ids=["sound", "too short", "corrupt"],
)
def test_verify_earns_its_pass(streammix, target, more, fault, status, words):
    array = target.add_array(bytes=MIB, keeps_data=True)
    if fault:
        array.plant(fault, after=5)
    command = streammix("run", streammix.write("v.fio", JOB + more), *on(array.uri), status=status)
    assert words in json.loads(command.stdout)["answer"]


@pytest.mark.parametrize(
    ("first", "second", "status", "words"),
    [
        ("stream_check=1", "stats=0", 3, "data was lost: 1 bad block"),
        ("verify=crc32c", "stats=0", 3, "verify failed for 1 of"),
        ("verify=crc32c", "ramp_time=9\ntime_based\nruntime=9", 3, "verify failed for 1 of"),
        ("verify=crc32c\ngroup_reporting", "runtime=20ms\nrate_iops=99", 1, "verified no block"),
    ],
    ids=["check, no stats", "verify, no stats", "in the ramp", "idle in a group"],
)
def test_every_job_counts(streammix, target, first, second, status, words):
    good, bad = target.add_arrays(2, bytes=MIB, keeps_data=True)
    bad.plant("corrupt", after=5)
    job = f"[global]\nrw=write\nverify_state_save=0\n{first}\n[a]\nnvmf_target={good.uri}\n"
    path = streammix.write("v.fio", f"{job}[b]\nnvmf_target={bad.uri}\n{second}\n")
    command = streammix("run", path, "--allow-writes", "--json", status=status)
    assert words in json.loads(command.stdout)["answer"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("4k:write:1", "--compress", "0.5"), "a factor from 1 to 20"),
        (("4k:write:1", "--dedupe-unit", "1000"), "a multiple of 512"),
        (("4k:read:1", "--check"), "writes nothing"),
    ],
)
def test_refusals(call, words, cause):
    status, _, said = call("run", *words)
    assert status == 2
    assert cause in said
