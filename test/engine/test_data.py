"""Written data has the ratios that were asked for, by hashes and by real compressors."""

import subprocess

import pytest

from harness.fio import section

MIB = 1 << 20
SIZES = "512:randwrite:3,4k:randwrite:4,12k:write:1,64k:randwrite:1,8k:randread:1"
COMPRESSORS = (["lz4", "-1"], ["zstd", "-3", "--long=27"])


def compression(data, command):
    done = subprocess.run([*command, "-c"], input=data, capture_output=True, check=True)
    return len(data) / len(done.stdout)


def units(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def assert_ratios(data, compress, dedupe, unit=4096):
    stored = dict.fromkeys(units(data, unit))
    assert len(data) / unit / len(stored) == pytest.approx(dedupe, rel=0.03)
    for command in COMPRESSORS:
        assert compression(b"".join(stored), command) == pytest.approx(compress, rel=0.1)


@pytest.fixture
def medium(fio):
    """Writes to a file of 16 MiB, and returns all that is in it then."""

    def write(**options):
        fio.run(**{"filename": "./medium", "size": 16 * MIB, "direct": 0} | options)
        return (fio.folder / "medium").read_bytes()

    return write


@pytest.mark.parametrize("job", [{"rw": "write"}, {"stream_mix": "4k:write:1"}], ids=str)
def test_by_default_nothing_is_gained_within_a_run_or_between_two(medium, job):
    both = medium(**job, size=4 * MIB) + medium(**job, size=4 * MIB)
    assert len(set(units(both, 512))) == len(both) // 512
    for command in COMPRESSORS:
        assert compression(both, command) < 1.001


@pytest.mark.parametrize("compress, dedupe, unit", [(2.5, 3, 4096), (20, 1, 4096), (1, 2, 16384)])
def test_the_ratios_hold_after_the_fill_and_after_ten_overwrites(medium, compress, dedupe, unit):
    asked = {"stream_compress": compress, "stream_dedupe": dedupe, "stream_dedupe_unit": unit}
    filled = medium(rw="write", bs="128k", refill_buffers=True, **asked)
    assert_ratios(filled, compress, dedupe, unit)
    mix = f"compress={compress},dedupe={dedupe},dedupe_unit={unit},{SIZES}"
    overwritten = medium(stream_mix=mix, numjobs=2, iodepth=8, io_size=90 * MIB)
    assert overwritten != filled
    assert_ratios(overwritten, compress, dedupe, unit)
    assert all(any(sector[:16]) for sector in units(overwritten, 512))


def test_a_timeline_has_ratios_too(fio, medium):
    (fio.folder / "day.csv").write_text("compress=4\nseconds,qd,64k:write\n0.2,4,1\n")
    data = medium(stream_timeline="day.csv", size=MIB)
    assert_ratios(b"".join(filter(any, units(data, 4096))), 4, 1)


@pytest.mark.parametrize(
    "job, stated",
    [
        ({}, (1, 1, 4096)),
        ({"stream_mix": "compress=2,dedupe=4,4k:write:1", "stream_dedupe": 3}, (2, 3, 4096)),
        ({"zero_buffers": True}, (None, None, None)),
        ({"stream_mix": "4k:read:1", "stream_compress": 2}, None),
    ],
)
def test_the_report_states_the_ratios(fio, job, stated):
    data = fio.run(nvmf_target="null://1m", **{"stream_mix": "4k:write:1"} | job).group["data"]
    assert (data and (data["compress"], data["dedupe"], data["dedupe_unit"])) == stated


def test_jobs_that_differ_have_no_common_ratio(fio):
    job = {"nvmf_target": "null://1m", "rw": "write", "group_reporting": True}
    run = fio.run(section("a", **job, stream_compress=2), section("b", **job))
    assert run.group["data"] == {"compress": None, "dedupe": 1, "dedupe_unit": 4096}


@pytest.mark.parametrize(
    "job, words",
    [
        ({"stream_compress": "0.5"}, "stream_compress=0.5: write a factor from 1 to 20"),
        ({"stream_dedupe": "50%"}, "stream_dedupe=50%: write a factor"),
        ({"stream_dedupe_unit": "1000"}, "a multiple of 512"),
        ({"stream_mix": "dedupe=2,dedupe=3,4k:write:1"}, "given twice"),
        ({"stream_mix": "4k:write:1:compress=2"}, "holds for the whole mix"),
        ({"stream_compress": 2, "buffer_compress_percentage": 50}, "makes fio's own data"),
        ({"stream_dedupe": 2, "verify": "crc32c"}, "verify makes fio's own data"),
    ],
)
def test_refusals(fio, job, words):
    assert words in fio.refusal(nvmf_target="null://1m", **{"rw": "write"} | job)
