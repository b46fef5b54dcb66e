import functools

import pytest

from cli.driver import Cli
from streammix.main import main


@pytest.fixture
def streammix(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """Runs a command once, for all the tests that look at its result."""
    return functools.cache(lambda *words: Cli(tmp_path_factory.mktemp("shared"))(*words))


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """A command that starts no fio, within this process: (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as refusal:
            status = refusal.code
        return status, *capsys.readouterr()

    return run
