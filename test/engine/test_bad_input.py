"""One message that names the cause, a non-zero exit, no I/O and no stray file."""

import subprocess

import pytest

from engine.jobs import MIX, NULL
from harness import paths
from harness.fio import environment, section
from harness.process import free_port

NOTHING = dict.fromkeys(("read", "write", "trim"), (0, 0))


def assert_refused(fio, words, *sections, **options):
    before = set(fio.folder.iterdir())
    message = fio.refusal(*sections, **options)
    for word in words.split("|"):
        assert word in message
    assert {path.suffix for path in set(fio.folder.iterdir()) - before} == {".fio", ".out", ".err"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stream_mix": "4k:read:1,4k:rad:1"}, "stream 2|4k:rad:1"),
        ({"stream_mix": "4k:read:0"}, "stream 1|weight"),
        ({"stream_mix": "4k:read:-1"}, "stream 1|weight"),
        ({"stream_mix": "4k:read:nan"}, "stream 1|weight"),
        ({"stream_mix": "4k:read:1,700:write:1"}, "stream 2|512-byte|stream_round=up"),
        ({"stream_mix": "4k:read:1:range=1g-2g"}, "stream 1|range"),
        ({"stream_mix": "128m:read:1"}, "stream 1"),
        ({"stream_mix": None, "stream_mix_file": "missing.mix"}, "missing.mix|No such file"),
        ({"stream_mix": None, "stream_mix_data": "%%%%"}, "stream_mix_data|base64"),
        ({"stream_mix": None, "bs": 1000}, "bs=1000|512-byte"),
        ({"stream_mix": None, "offset": 100}, "offset 100|512-byte"),
        ({"stream_timeline": "day.csv"}, "stream_mix and stream_timeline"),
        ({"stream_round": "down"}, "stream_round=down|error or up"),
        ({"stream_report": "/nowhere/report.json"}, "/nowhere/report.json|No such file"),
        ({"stream_report": "."}, "Is a directory"),
        ({"nvmf_io_timeout": "soon"}, "nvmf_io_timeout=soon"),
        ({"nvmf_io_timeout": "0"}, "above 0"),
        ({"nvmf_keep_alive": "10ms"}, "nvmf_keep_alive"),
        ({"nvmf_hostnqn": "me"}, "host NQN 'me'"),
        ({"nvmf_memory": "1k"}, "nvmf_memory=1k"),
        ({"nvmf_memory": "16m", "nvmf_queue_size": 127, "nvmf_queue_pairs": 120}, "queue pair"),
        ({"nvmf_hugepages": "yes"}, "auto, on or off"),
        ({"nvmf_tls_key": "missing.key"}, "missing.key"),
        ({"filename": "/dev/null"}, "nvmf_target and filename"),
        ({"iodepth": 65536, "stream_mix": "1g:read:1"}, "1 TiB"),
        ({"args": ["--readonly"]}, "--readonly"),
        ({"create_serialize": 0}, "create_serialize"),
        ({"io_submit_mode": "offload"}, "offload"),
        ({"iomem": "mmap"}, "iomem"),
        ({"zonemode": "strided", "zonesize": "1m"}, "zonemode"),
        ({"read_iolog": "log"}, "read_iolog"),
        ({"verify": "md5", "experimental_verify": 1}, "experimental_verify"),
        ({"verify": "md5", "stream_mix": "4k:write:1,4k:trim:1"}, "trim stream"),
        ({"random_distribution": "zipf:1.2"}, "dist="),
        ({"blockalign": "8k"}, "align="),
    ],
    ids=str,
)
def test_options(fio, subsystem, counters, options, words):
    job = {"nvmf_target": subsystem.uri(), "stream_mix": MIX, "numjobs": 2}
    assert_refused(fio, words, **job | options)
    assert counters() == NOTHING


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ({}, "no target|nvmf_target=nvme+tcp://"),
        ({"nvmf_target": "127.0.0.1:{port}"}, "starts with nvme+tcp://"),
        ({"nvmf_target": "nvme+tcp://127.0.0.1:{closed}/{nqn}"}, "refused|nvmf_target=nvme+tcp://"),
        ({"nvmf_target": "nvme+tcp://127.0.0.1:99999/{nqn}"}, "port '99999'"),
        ({"nvmf_target": "nvme+tcp://::1:4420/{nqn}"}, "brackets"),
        ({"nvmf_target": "nvme+tcp:///{nqn}"}, "address (traddr) is missing"),
        ({"nvmf_target": "nvme+tcp://127.0.0.1:{port}/nqn.2016-06.io.spdk:no"}, "spdk:no|{nqn}"),
        ({"nvmf_target": "nvme+tcp://127.0.0.1:{port}/{nqn}/7"}, "no namespace 7|it has 1"),
        ({"nvmf_target": "nvme+tcp://127.0.0.1:{port}/{nqn}/0"}, "namespace '0'"),
        ({"nvmf_target": "nvme+tcp://127.0.0.1:{port}/{nqn},null://1g"}, "cannot mix"),
        ({"nvmf_target": "null://big"}, "null://64g"),
        ({"nvmf_target": "null://1g/1000"}, "power of two"),
        ({"filename": "trtype=TCP trsvcid={port}"}, "traddr"),
        ({"filename": "traddr=127.0.0.1 ns=1"}, "trtype is missing"),
        ({"filename": "trtype=FC traddr=1"}, "TCP, RDMA or PCIe"),
        ({"filename": "trtype=TCP adress=127.0.0.1"}, "unknown key 'adress'"),
        ({"filename": "trtype=TCP 127.0.0.1"}, "not key=value"),
        ({"filename": "trtype=TCP adrfam=IB traddr=1"}, "IPv4 or IPv6"),
        ({"filename": "trtype=TCP traddr=127.0.0.1 alt_traddr=127.0.0.2"}, "alt_traddr"),
        ({"filename": "Nvme0n1", "size": "1m"}, "Nvme0n1|no such device"),
        ({"filename": "/dev/nvme99n99", "size": "1m"}, "no such device"),
        ({"filename": "."}, "neither a block device nor a file"),
    ],
    ids=str,
)
def test_addresses(fio, subsystem, counters, where, words):
    names = vars(subsystem) | {"closed": free_port()}
    where = {option: value.format(**names) for option, value in where.items()}
    assert_refused(fio, words.format(**names), stream_mix=MIX, numjobs=2, **where)
    assert counters() == NOTHING


def test_several_namespaces_and_no_choice(fio, target):
    subsystem = target.add_subsystem(target.add_bdev("null"), target.add_bdev("null"))
    assert_refused(fio, "/NSID|1, 2", nvmf_target=subsystem.uri(None), stream_mix=MIX)


def test_a_namespace_without_trim(fio, target):
    subsystem = target.add_subsystem(target.add_bdev("null"))
    job = {"nvmf_target": subsystem.uri(), "stream_mix": "4k:read:1,4k:trim:1"}
    assert_refused(fio, "stream 2|does not support trim", **job)


@pytest.mark.parametrize("mix", ["4k:wrote:1", "4k:read:1:range=1g-2g"])
def test_a_bad_later_job_stops_the_first(fio, subsystem, counters, mix):
    shared = section("global", nvmf_target=subsystem.uri(), stonewall=True)
    jobs = section("good", stream_mix=MIX), section("bad", stream_mix=mix)
    assert_refused(fio, "job bad: ", shared, *jobs)
    assert counters() == NOTHING


def test_jobs_that_disagree_on_an_option_of_the_process(fio):
    jobs = [section(word, nvmf_target=NULL, nvmf_hugepages=word) for word in ("on", "off")]
    assert_refused(fio, "nvmf_hugepages|[global]", *jobs)


def test_readonly_holds_for_a_mix_in_the_global_section(fio, subsystem, counters):
    shared = section("global", stream_mix="4k:read:9,4k:trim:1")
    job = section("job", nvmf_target=subsystem.uri())
    assert_refused(fio, "--readonly", shared, job, args=["--readonly"])
    assert counters() == NOTHING
    fio.run(nvmf_target=NULL, stream_mix="4k:read:1", number_ios=1, args=["--readonly"])


def test_another_fio_version(tmp_path):
    version = subprocess.check_output([paths.FIO, "--version"]).strip()
    other = version[:-2] + b"00"
    program = tmp_path / "fio"
    program.write_bytes(paths.FIO.read_bytes().replace(version + b"\0", other + b"\0"))
    program.chmod(0o755)
    command = [program, "--name=job", f"--ioengine={paths.ENGINE}"]
    done = subprocess.run(
        command, capture_output=True, env=environment(), cwd=tmp_path, check=False
    )
    assert done.returncode == 1
    assert b"built for " + version + b", and this is " + other in done.stderr
