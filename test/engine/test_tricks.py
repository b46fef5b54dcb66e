"""What the engine takes from SPDK without a promise. docs/architecture.md has the reasons."""

import subprocess

import pytest

from harness import paths
from harness.fio import section
from harness.wire import Relay

JOB = {"stream_mix": "4k:randread:1", "number_ios": 10}


def test_the_log_tells_of_a_missing_subsystem(fio, target):
    subsystem = target.add_subsystem()
    uri = subsystem.uri().replace(subsystem.nqn, f"{subsystem.nqn}-not")
    assert "the target has no subsystem" in fio.refusal(nvmf_target=uri, **JOB)


def test_the_log_tells_of_a_refused_host(fio, target):
    subsystem = target.add_subsystem(allow_any_host=False)
    assert "does not allow host" in fio.refusal(nvmf_target=subsystem.uri(), **JOB)


def test_the_log_tells_of_too_many_queue_pairs(fio, target):
    job = {"nvmf_target": target.add_subsystem().uri(), "nvmf_queue_pairs": 128, **JOB}
    assert "allows a controller 127 queue pairs" in fio.refusal(**job)


def test_spdk_still_has_the_words_for_silence_and_rejection():
    """Making these happen takes RDMA, or ten seconds."""
    library = (paths.SPDK / "build/lib/libspdk_nvme.a").read_bytes()
    for words in b"via correct icresp", b"RDMA connect error %d\n", b"RDMA_CM_EVENT_REJECTED":
        assert words in library


def test_a_padded_port_gets_a_controller_of_its_own(fio, target):
    """Without one, the second job would have the first's digests."""
    with Relay(target.add_subsystem()) as relay:
        job = {"nvmf_target": relay.uri(), **JOB}
        fio.run(section("plain", **job), section("checked", nvmf_header_digest=1, **job))
    assert sorted(one.header_digest for one in relay.io_connections) == [False, True]


@pytest.mark.parametrize(
    ("library", "names"),
    [("nvme", "spdk_sock_set_recvbuf spdk_sock_recv"), ("sock_posix", "readv sendmsg spdk_iovcpy")],
)
def test_spdk_calls_what_the_linker_wraps(library, names):
    """The linker diverts only calls from one object file to another."""
    archive = paths.SPDK / f"build/lib/libspdk_{library}.a"
    needed = subprocess.check_output(["nm", "-u", archive], text=True)
    assert set(names.split()) <= set(needed.split())
