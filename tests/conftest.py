import signal

import pytest
from hypothesis import settings

from tests.cluster import two_workers

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A cluster for each module, since its tests may kill parts of it."""
    with two_workers(tmp_path_factory.mktemp("cluster")) as client:
        yield client


@pytest.fixture
def write(tmp_path):
    """Save text or bytes, and return the path."""

    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
