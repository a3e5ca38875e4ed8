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
