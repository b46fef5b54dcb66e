"""No output of an import destroys a disk or an input. test/vm/test_capture.py has a real disk."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from streammix import files
from streammix.errors import BadInput
from traces import writers as w

TRACE = w.msr(w.workload(20))
FLAGS = ("--mix", "--timeline", "--replay", "--map")


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_by_another_name(importer, flag, link):
    link(importer.save(TRACE), "alias")
    status, _, err = importer.run("trace", flag, "alias")
    assert (status, Path("alias").read_text()) == (2, TRACE)
    assert "that file is an input" in err


def in_a_shell(script):
    env = os.environ | {"PYTHONPATH": str(Path(files.__file__).parents[1])}
    script = script.replace("streammix", f"'{sys.executable}' -m streammix")
    return subprocess.run(script, shell=True, env=env, capture_output=True, text=True)


def test_an_input_that_comes_as_standard_input(importer):
    importer.save(TRACE)
    done = in_a_shell("streammix import - --mix trace <trace")
    assert (done.returncode, Path("trace").read_text()) == (2, TRACE)


def test_too_little_address_space_is_a_message(importer):
    done = in_a_shell(f"ulimit -v {1 << 20}; streammix import {importer.save(TRACE)}")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "raise ulimit -v" in done.stderr


def test_a_file_that_the_input_includes(importer):
    importer.save("wd=w,sd=s\n", "part")
    assert "is an input" in importer.refusal("include=part\nrd=r,wd=w\n", "--mix", "part")
    assert Path("part").read_text() == "wd=w,sd=s\n"


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "f"
    files.write_file(path, "old")
    with pytest.raises(KeyboardInterrupt), files.replacing(path) as out:
        out.write("half")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("f", "old")]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"cannot write .*nowhere/f: No such file"):
        files.write_file(tmp_path / "nowhere" / "f", "")
