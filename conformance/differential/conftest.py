from contextlib import ExitStack

import pytest
from rig.pair import start_pair


def pytest_collection_modifyitems(items):
    # The coverage test reads what all the others sent.
    items.sort(key=lambda item: "compared" in item.fixturenames and "has_a_case" in item.name)


@pytest.fixture(scope="session")
def compared():
    """The commands, and `command|subcommand`s, that the cases have sent so far."""
    return set()


@pytest.fixture(params=[2, 3], ids=["resp2", "resp3"])
def protocol(request):
    return request.param


@pytest.fixture(scope="session")
def shared_pair(compared):
    with start_pair(compared=compared) as pair:
        yield pair


@pytest.fixture(scope="module")
def private_pair():
    # Private, so that chance never counts as a command's case.
    with start_pair() as pair:
        yield pair


@pytest.fixture
def servers(shared_pair):
    """Both servers, empty. Its clients speak RESP2 unless told otherwise."""
    shared_pair.reset()
    shared_pair.protocol = 2
    return shared_pair


@pytest.fixture
def pair(servers, protocol):
    """Both servers, empty; the test runs once in each protocol."""
    servers.protocol = protocol
    return servers


@pytest.fixture
def both(pair):
    """A client of both servers."""
    return pair.connect()


@pytest.fixture
def start(compared, protocol):
    """Starts private servers with the given options, for a test that changes their settings."""
    with ExitStack() as stack:

        def start_with(*options):
            pair = stack.enter_context(start_pair(*options, compared=compared))
            pair.protocol = protocol
            return pair

        yield start_with
