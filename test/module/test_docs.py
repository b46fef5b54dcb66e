"""The tables of docs/tuning.md have the module's options, and say truly when each may change."""

import re

from harness import paths
from module.tuning import HAS_UNITS

PAGE = (paths.ROOT / "docs/tuning.md").read_text()


def rows(heading):
    """The cells of each row of the section's table, with the first column's names as a list."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n#")[0]
    lines = re.findall(r"^\|( `.*)\|$", section, re.MULTILINE)
    cells = [[cell.strip() for cell in line.split("|")] for line in lines]
    return [(names(first), *rest) for first, *rest in cells]


def names(text):
    return re.findall(r"`([\w.]+)`", text)


def test_the_transports_table_is_the_modules():
    source = (paths.ROOT / "spdk_module/transport.c").read_text()
    table = re.sub(r"#if SINCE_26_05.*?#endif", "", source, flags=re.DOTALL)
    row = r'^\t\{(?:NUMBER\(|BOOL\(|")(\w+).*?WHEN\((\w+), (\w+)\)'
    documented = {
        name: [when.upper().replace(" ", "_").replace("-", "_") or "ABSENT" for when in (tcp, rdma)]
        for (name,), _, tcp, rdma, _ in rows("Transports")
    }
    found = re.findall(row, table, re.MULTILINE | re.DOTALL)
    assert documented == {name: when for name, *when in found}


def test_a_target_lists_the_documented_options(small):
    small.rpc("nvmf_create_transport", trtype="TCP")
    listed = small.rpc("nvmf_tune_get")
    if HAS_UNITS:
        on_tcp = {name for (name,), _, tcp, *_ in rows("Transports") if tcp}
        assert set(listed["transports"]["TCP"]) == on_tcp

    sections = {first: names(options) for (first, *_), options in rows("Sockets and buffers")}
    assert set(listed["iobuf"]) == set(sections["iobuf"])
    assert set(listed["sock"]["posix"]) == set(sections["sock.posix"])

    taken = set()
    for name in "dynamic", "adaptive":
        small.rpc("nvmf_tune_set_scheduler", name=name)
        taken |= set(small.rpc("nvmf_tune_get")["scheduler"])
    assert taken == {name for (name,), *_ in rows("Scheduler")}
