import os
from pathlib import Path

import pytest

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def test_data():
    """The folder with `audio/` and `formats/`: recordings that the project does not ship."""
    folder = os.environ.get("SEPBENCH_TEST_DATA")
    if not folder:
        pytest.skip("SEPBENCH_TEST_DATA is not set")
    return Path(folder).resolve()
