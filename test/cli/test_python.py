"""The package's functions, as docs/python.md describes them."""

import os
import re
import signal
import subprocess
import sys

import pytest

import streammix as api
from cli.driver import READS
from harness import paths

NOWHERE = {"target": "null://1g", "runtime": "20ms"}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_example_in_the_manual(capfd):
    manual = (paths.ROOT / "docs/python.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    assert names["result"].points["load_iops"].to_list() == [1000, 2000]
    out, err = capfd.readouterr()
    assert (f"within the limit: {names['result'].passed}" in out, err) == (True, "")


def test_it_prints_nothing_and_leaves_nothing_behind(capfd):
    before = signal.getsignal(signal.SIGINT), os.listdir("/proc/self/fd")
    result = api.run(READS, qd=(1, 2), **NOWHERE)
    assert (signal.getsignal(signal.SIGINT), os.listdir("/proc/self/fd")) == before
    assert capfd.readouterr() == ("", "")
    assert result.points.equals(api.load(result.path).points)
    assert result.intervals["iops"].min() > 0


def test_it_raises_what_the_command_prints(call):
    with pytest.raises(api.BadInput) as refusal:
        api.run("retail-wbe")
    assert call("run", "retail-wbe")[2] == f"streammix: {refusal.value}\n"
    with pytest.raises(api.BadInput, match="did you mean runtime"):
        api.run(READS, runtim=1)
    with pytest.raises(api.Unfinished, match="no_such_option") as failure:
        api.run(READS, set={"no_such_option": 1}, **NOWHERE)
    assert (failure.value.result.status, failure.value.result.passed) == (1, None)


def test_a_watcher_hears_of_progress_and_can_stop_it():
    class Impatient(api.Watcher):
        def say(self, text):
            self.stop.requests += "IOPS" in text

    with pytest.raises(api.Unfinished, match="interrupted") as failure:
        api.run(READS, qd=[1, 2], watcher=Impatient(), **NOWHERE)
    assert failure.value.result.points.filter(status="ok")["qd"].to_list() == [1]


def test_the_functions_keep_their_names_and_slow_libraries_wait():
    script = """
import sys, streammix, streammix.commands.ask
assert all(callable(getattr(streammix, name)) for name in streammix._API)
print(*{"optuna", "plotly", "polars", "scipy"} & set(sys.modules))
"""
    env = {**os.environ, "PYTHONPATH": f"{paths.ROOT}/cli:{paths.ROOT}/rpc"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True) == "\n"
