"""Bad input gets an error that names the cause, and changes nothing."""

import json

import pytest

from harness import paths
from module.tuning import HAS_UNITS, Tuned, changes, reactors
from streammix_rpc import BAD_INPUT, LACKS_MEMORY, refused_key


@pytest.fixture(scope="module")
def target():
    with Tuned(*reactors(2)) as running:
        running.add_subsystem()
        yield running


def tcp(**options):
    return "nvmf_tune_set_transport", {"trtype": "TCP", "abort_timeout_sec": 5, **options}


def tcp_text(members):
    return "nvmf_tune_set_transport", f'{{"trtype": "TCP", {members}}}'


def scheduler(**options):
    return "nvmf_tune_set_scheduler", options


def profile(**sections):
    return "nvmf_tune_apply", {"profile": {"scheduler": {"cores": "1"}, **sections}}


CASES = [
    (tcp(max_queue_dept=1), "unknown key; the nearest is 'max_queue_depth'"),
    (tcp(disconect=True), "the nearest is 'disconnect'"),
    (tcp(**{"é" * 3000: 1}), "éé..."),
    (tcp(num_cqe=64), "num_cqe: TCP has no such option"),
    (tcp(trtype="FC"), "trtype: expected TCP or RDMA"),
    (tcp(trtype=7), "trtype: expected TCP or RDMA"),
    (tcp(tgt_name="other"), "only the application's own target, nvmf_tgt,"),
    (tcp(max_queue_depth="64"), "max_queue_depth: expected a whole number from 5 to 65535"),
    (tcp(max_queue_depth=-1), "expected a whole number"),
    (tcp(max_queue_depth=6.5), "expected a whole number"),
    (tcp(max_queue_depth=2**64 + 64), "expected a whole number"),
    (tcp(max_queue_depth=None), "expected a whole number"),
    (tcp_text('"max_queue_depth": 1e999999999'), "expected a whole number"),
    (tcp_text('"kas": 10, "kas": 20'), "kas: given twice"),
    (tcp(max_queue_depth=4), "4 is out of range (5 to 65535)"),
    (tcp(max_queue_depth=65536), "65536 is out of range"),
    (tcp(max_io_qpairs_per_ctrlr=65535), "out of range"),
    (tcp(max_aq_depth=31), "out of range"),
    (tcp(kas=0), "out of range"),
    (tcp(zcopy=1), "zcopy: expected true or false"),
    (tcp(masked_oncs=["nvmcmps", "x"]), "any of: all, nvmcmps, nvmdsmsv"),
    (tcp(masked_fuses="fcws"), "expected a list"),
    (tcp(in_capsule_data_size=1000), "1000 is not a multiple of 16"),
    (tcp(max_io_size=100000), "100000 is not a power of two"),
    (tcp(max_io_size=1 << 22), "above 16 x the largest io_unit_size"),
    (tcp(max_queue_depth=65535, in_capsule_data_size=131072), "more than the target can allocate"),
    (tcp(timeout_ms=0), "timeout_ms: 0 is out of range"),
    (("nvmf_tune_set_transport", []), "trtype"),
    (("nvmf_tune_set_scheduler", [1]), "params: expected an object"),
    *[(scheduler(cores=empty), "the set is empty") for empty in ("", "0x0", "[]", [])],
    (scheduler(cores="1-3"), "2-3 is outside the target's core mask (0-1)"),
    (scheduler(cores="0x4"), "2 is outside"),
    *[
        (scheduler(cores=bad), "expected a list such as")
        for bad in ("1-0", "0-0-1", "4294967296", "2000", "-1", "1,", "[0", "0xg", "a", True, [0.5])
    ],
    (scheduler(name="dinamic"), "there is no scheduler 'dinamic'; this target has"),
    (scheduler(name=3), "name: expected a name"),
    (scheduler(period=999), "999 is out of range (1000 to"),
    (scheduler(period=0), "0 is out of range (1000 to"),
    (scheduler(load_limit=101), "out of range (0 to 100)"),
    (scheduler(name="static", cores="1"), "cores: only dynamic takes this"),
    (scheduler(name="static", core_busy=50), "core_busy: only dynamic takes this"),
    (scheduler(name="static", period=5000), "static has no period"),
    (("nvmf_tune_apply", {}), "profile: this parameter is required"),
    (("nvmf_tune_apply", {"profile": []}), "profile: expected an object"),
    (("nvmf_tune_apply", {"profil": {}}), "the nearest is 'profile'"),
    (profile(format=2, novelty=1), "this profile has format 2"),
    (profile(format="1"), "format: expected a whole number"),
    (profile(transport={}), "the nearest is 'transports'"),
    (profile(transports=[]), "transports: expected an object"),
    (profile(transports={"TPC": {}}), "the nearest is 'TCP'"),
    (profile(transports={"TCP": {}, "tcp": {}}), "transports.TCP: given twice"),
    (profile(sock={"default_impl": "vpp"}), "there is no 'vpp'; this target has posix"),
    (profile(sock={"posix": {"quickack": True}}), "the nearest is 'enable_quickack'"),
    (profile(iobuf={"small_pool_count": 64}), f"caches alone take {768 if HAS_UNITS else 1536}"),
    (profile(iobuf={"small_bufsize": 1 << 20}), "cannot be above large_bufsize"),
    (("nvmf_tune_get", {"trtype": "TCP"}), "this method has no parameters"),
    (("nvmf_tune_get_stats", {"interval": 1}), "this method has no parameters"),
    (("nvmf_tune_get_latency", {"keep_ms": 0}), "keep_ms: 0 is out of range"),
    (("nvmf_tune_get_latency", {"keep": 1}), "the nearest is 'keep_ms'"),
]
if HAS_UNITS:
    CASES += [
        (tcp(io_unit_size=4096), "give an io_unit_size of at least 8192"),
        (tcp(max_io_size=1 << 20, io_unit_size=1 << 18), "above iobuf.large_bufsize"),
        (tcp(buf_cache_size=256), "num_shared_buffers of at least 512"),
    ]


@pytest.mark.parametrize(("call", "cause"), CASES, ids=[f"{n}" for n in range(len(CASES))])
def test_a_bad_call_names_the_cause_and_changes_nothing(target, call, cause):
    before = target.rpc("nvmf_tune_get")
    code, message = target.error(*call)
    assert (code, cause in message) == (BAD_INPUT, True), message
    assert target.rpc("nvmf_tune_get") == before


@pytest.mark.parametrize(
    ("key", "options", "code"),
    [
        ("transports.TCP.kass", {"kass": 1}, BAD_INPUT),
        ("transports.TCP.kas", {"kas": 0}, BAD_INPUT),
        ("scheduler.cores", {"cores": "9"}, BAD_INPUT),
        ("iobuf.small_bufsize", {"small_bufsize": 1 << 20}, BAD_INPUT),
        ("sched", {"sched": {}}, BAD_INPUT),
        (
            "transports.TCP.max_queue_depth",
            {"max_queue_depth": 65535, "in_capsule_data_size": 16384},
            LACKS_MEMORY,
        ),
    ],
)
def test_a_program_can_tell_the_refused_key_and_the_kind_of_fault(target, key, options, code):
    path = tuple(key.split("."))
    for section in reversed(path[:-1]):
        options = {section: options}
    found, message = target.error("nvmf_tune_apply", {"profile": options})
    assert (found, refused_key(message)[0]) == (code, path)


def test_a_misspelt_flag_gets_the_nearest_name(target):
    words = ["nvmf_tune_set_transport", "-t", "TCP"]
    assert "nearest is 'max_queue_depth'" in target.refusal(*words, "--max-queue-dept", 64)
    assert "expected a whole number" in target.refusal(*words, "--max-queue-depth", "deep")
    assert "nearest is 'cores'" in target.refusal("nvmf_tune_set_scheduler", "--core=1")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b'{"format": 1,}', "line 1 column 14"),
        (b"[]", "a profile is a JSON object"),
        (b'{"sock": {}, "sock": {}}', "'sock' is given twice"),
        (b'{"format": NaN}', "not a valid profile"),
        (json.dumps({"description": "x" * 20000}).encode(), "at most 16384 bytes"),
    ],
    ids=["missing", "comma", "array", "twice", "nan", "large"],
)
def test_a_bad_profile_file_is_named(target, tmp_path, content, cause):
    path = tmp_path / "profile.json"
    if content:
        path.write_bytes(content)
    message = target.refusal("nvmf_tune_apply", path)
    assert str(path) in message and cause in message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_saved_on_windows_is_read(target, tmp_path, encoding):
    path = tmp_path / "profile.json"
    path.write_text('{\r\n"transports": {"tcp": {"kas": 50.0}}\r\n}\r\n', encoding=encoding)
    assert changes(target.tune("nvmf_tune_apply", path, "--dry-run")) == {"kas": (100, 50, "ready")}


def test_against_a_stock_target_the_plugin_says_how_to_get_the_module(target):
    with Tuned(program=paths.STOCK_TARGET) as stock:
        for words in (["nvmf_tune_get"], ["nvmf_tune_set_scheduler"], ["nvmf_tune_sample"]):
            message = stock.refusal(*words)
            assert "does not have the streammix tuning module; run streammix_tgt" in message
        ours, theirs = (set(t.rpc("rpc_get_methods")) for t in (target, stock))
    names = ["set_transport", "set_scheduler", "apply", "get", "get_stats", "get_latency"]
    assert ours == theirs | {f"nvmf_tune_{name}" for name in names}
