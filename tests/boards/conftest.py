import pytest

from sepbench_cli.connect import open_results
from tests.boards.lab import build


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    return build(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="session")
def results(lab):
    with open_results(lab / "store", None) as opened:
        yield opened
