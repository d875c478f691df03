import pytest

from benchmarks.apart import servers
from reviewapp.base.errors import SetupError


@pytest.fixture(scope="session")
def need():
    """need(name): the path of a program, without which the test is skipped."""

    def find(name):
        try:
            return servers.program(name)
        except SetupError as missing:
            pytest.skip(str(missing))

    return find
