"""The engine and the CLI read durations and write sizes alike."""

import pytest

from streammix import mixes, units


@pytest.mark.parametrize("text", ["20000usec", "20 MSEC", "0.02sec", "0.0005min", ".0005m"])
def test_a_duration_is_the_same_in_both(fio, tmp_path, text):
    (tmp_path / "one.csv").write_text("seconds,qd,4k:read\n1,1,1\n")
    run = fio.run(nvmf_target="null://1g", stream_timeline="one.csv", timeline_step=text)
    assert run.group["steps"][0]["seconds"] == pytest.approx(units.parse_seconds(text), rel=0.01)


def test_the_engine_takes_every_unit_of_the_cli(fio):
    jobs = [f"[{unit}x]\nnvmf_connect_timeout=100{unit}\n" for unit in units.SECONDS]
    fio.run("[global]\nnvmf_target=null://1g\nnumber_ios=1\n", *jobs)


def test_sizes_are_named_alike():
    sizes = [512, 1536, 4096, 64000, 1 << 20, (1 << 20) + 1024, 1 << 30]
    streams = mixes.parse(",".join(f"{size}:read:1" for size in sizes)).streams
    assert [s.name for s in streams] == [f"{units.size_text(size)}:read" for size in sizes]


def test_a_kib_is_1024_bytes(fio):
    run = fio.run(nvmf_target="null://1g", stream_mix="RND 64KiB R 50%", number_ios=1)
    assert run.group["total"]["bytes"] == 65536
    assert "warning" not in run.stderr
