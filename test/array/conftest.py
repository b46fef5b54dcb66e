import pytest

from harness.model_array import ArrayTarget


@pytest.fixture(scope="module")
def target():
    with ArrayTarget() as running:
        yield running
