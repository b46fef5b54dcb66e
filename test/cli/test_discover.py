"""What the CLI says of a whole target, and that it reads addresses as the engine does."""

import json
import os
import pty

import pytest

import streammix as api
from cli.driver import BRIEF
from harness.process import free_port

WRITES = ("run", "4k:write:1", *BRIEF)


@pytest.fixture(scope="module")
def offered(target):
    """Two subsystems; the first has two namespaces, and an inaccessible second listener."""
    bdevs = [target.add_bdev("null", 64), target.add_bdev("null", 32, 4096)]
    first = target.add_subsystem(*bdevs, ana_reporting=True, serial_number="FIRST")
    second = target.add_subsystem(target.add_bdev("null", 16), port=first.port)
    other = {"nqn": first.nqn, "listen_address": first.address | {"trsvcid": str(free_port())}}
    target.rpc("nvmf_subsystem_add_listener", **other)
    target.rpc("nvmf_subsystem_listener_set_ana_state", ana_state="inaccessible", **other)
    return first, second, other["listen_address"]["trsvcid"]


def test_discover(streammix, offered):
    first, second, port = offered
    host = f"{first.host}:{first.port}"
    found = json.loads(streammix("discover", host, "--json").stdout)["found"]
    assert {one["uri"]: (one["ana_state"], one["capacity"] >> 20) for one in found} == {
        first.uri(1): ("optimized", 64),
        first.uri(2): ("optimized", 32),
        first.uri(1, port): ("inaccessible", 64),
        first.uri(2, port): ("inaccessible", 32),
        second.uri(): ("", 16),
    }
    text = streammix("discover", host).stdout
    own = api.discover(f"{first.host}:{port}/{second.nqn}")
    assert [one.uri for one in own] == [second.uri()]
    assert ["2", "32", "MiB", "4096", "inaccessible", first.uri(2, port)] in [
        line.replace("32.0", "32").split() for line in text.splitlines()
    ]
    assert "3 namespaces (112 MiB) in 2 subsystems, behind 2 listeners." in text


def test_discover_where_nothing_listens(streammix):
    assert "cannot connect" in streammix("discover", f"127.0.0.1:{free_port()}", status=1).stderr
    assert "the port 'x'" in streammix("discover", "127.0.0.1:x", status=2).stderr


@pytest.mark.parametrize(("answer", "status"), [(b"\n", 2), (b"yes\n", 0)])
def test_a_star_is_listed_before_the_question(streammix, target, offered, answer, status):
    first, second, _ = offered
    before = [target.iostat(bdev)["bytes_written"] for bdev in first.bdevs + second.bdevs]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    uri = f"NVME+TCP://{first.host}:{first.port}/*"
    done = streammix(*WRITES, "--target", uri, stdin=terminal, status=status)
    os.close(keyboard)
    os.close(terminal)
    listed, _, _ = done.stderr.partition("Go on?")
    assert f"{first.uri(None)}: namespaces 1-2 (96" in listed
    assert f"{second.uri(None)}: namespace 1 (16" in listed
    after = [target.iostat(bdev)["bytes_written"] for bdev in first.bdevs + second.bdevs]
    assert [new > old for old, new in zip(before, after, strict=True)] == [status == 0] * 3
    if not status:
        assert done.point["stream_spread"] == "even"
        assert "namespaces in step" in done.stdout


@pytest.mark.parametrize(
    "place",
    ["NULL://1G", "null://1g,", "Nvme+Rdma://[::1]/nqn.a:b/2", "traddr=127.0.0.1 TRTYPE=tcp"],
)
def test_the_engines_spellings_are_taken(call, place):
    assert call("run", "4k:read:1", "--target", place, "--dry-run")[0] == 0


@pytest.mark.parametrize(
    ("place", "words"),
    [("nvme+tcp://[::1:4420/n/1", "brackets"), ("null://x", "capacity"), ("trtype=FC", "'FC'")],
)
def test_the_engines_refusals_come_before_a_run(call, place, words):
    status, _, stderr = call("run", "4k:read:1", "--target", place, "--dry-run")
    assert status == 2
    assert words in stderr


def test_a_load_by_namespace_needs_them_written_out(call):
    words = ("suite", "connections", "--target", "nvme+tcp://127.0.0.1:1/*", "--dry-run")
    status, _, stderr = call(*words)
    assert status == 2
    assert "streammix discover" in stderr
