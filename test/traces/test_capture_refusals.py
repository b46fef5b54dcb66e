"""What `streammix capture` refuses before it records. test/vm/test_capture.py has the rest."""

import pytest

from streammix.main import main


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["absent"], "absent does not exist"),
        (["."], ". is not a block device"),
        (["absent", "--runtime", "0"], "--runtime must be more than 0"),
        (["absent", "--mix", "no/m.mix"], "there is no folder no"),
    ],
)
def test_refusals(args, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["capture", *args]) == 2
    assert message in capsys.readouterr().err
