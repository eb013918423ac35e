import pytest

from sepbench_services.web.app import create_app
from tests.boards.conftest import lab, results  # noqa: F401 - fixtures


@pytest.fixture
def web(results):  # noqa: F811
    return create_app(results).test_client()
