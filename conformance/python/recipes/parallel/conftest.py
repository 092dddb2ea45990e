import os

import pytest
import redis


@pytest.fixture(scope="session")
def shared():
    with redis.from_url(os.environ["REDIS_URL"], socket_timeout=90) as shared:
        yield shared


@pytest.fixture
def client(shared, request):
    """A client of a yard that is this test's alone, with the clock stopped."""
    address = shared.execute_command("YARD.NEW", request.node.nodeid)[0].decode()
    try:
        with redis.from_url(f"redis://{address}", socket_timeout=30) as client:
            client.execute_command("YARD.CLOCK", "FREEZE")
            yield client
            client.execute_command("YARD.AUDIT", "CHECK")
    finally:
        shared.execute_command("YARD.DROP", request.node.nodeid)
